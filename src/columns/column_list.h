/*
 * column_list.h
 *		Parsing a list of column names, given as identifiers with commas or as an array.
 */
#ifndef GPUJOIN_COLUMNS_COLUMN_LIST_H
#define GPUJOIN_COLUMNS_COLUMN_LIST_H

#include "nodes/bitmapset.h"
#include "nodes/pg_list.h"

/* The names in a gpujoin_columns, as C strings. Returns false if it is malformed. */
extern bool gj_parse_column_list(Datum columns, List **names);

/* The same, where ASC or DESC may follow a name. Adds the indexes of those with DESC to a set. */
extern bool gj_parse_sort_list(Datum columns, List **names, Bitmapset **descending);

/* Whether a text has ASCII punctuation that is neither in identifiers nor among "allowed". */
extern bool gj_looks_like_expression(const char *text, const char *allowed);

extern const char gj_expression_hint[];

#endif
