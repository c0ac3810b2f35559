/*
 * default_id.h
 *		The columns that name a table's rows when a call has no id_col.
 */
#ifndef GPUJOIN_TABLES_DEFAULT_ID_H
#define GPUJOIN_TABLES_DEFAULT_ID_H

#include "nodes/pg_list.h"
#include "utils/relcache.h"

/*
 * Returns the names of a table's default id columns, or NIL if it has none. With is_returned, which
 * says that the user will see the ids, raises an error if the key and a column "id" compete.
 */
extern List *gj_default_id(Relation table, bool is_returned);

#endif
