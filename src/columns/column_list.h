/*
 * column_list.h
 *		The spellings of a list of column names.
 */
#ifndef GPUJOIN_COLUMNS_COLUMN_LIST_H
#define GPUJOIN_COLUMNS_COLUMN_LIST_H

#include "nodes/pg_list.h"

/* The names in a gpujoin_columns, as C strings. Returns false if it is malformed. */
extern bool gj_parse_column_list(Datum columns, List **names);

#endif
