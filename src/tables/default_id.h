/*
 * default_id.h
 *		The columns that name a table's rows when a call has no id_col.
 */
#ifndef GPUJOIN_TABLES_DEFAULT_ID_H
#define GPUJOIN_TABLES_DEFAULT_ID_H

#include "nodes/pg_list.h"
#include "utils/relcache.h"

/*
 * Returns their names, or NIL if there are none. If the ids will be returned, it raises an error
 * where the caller could take them for those of another column.
 */
extern List *gj_default_id(Relation table, bool is_returned);

#endif
