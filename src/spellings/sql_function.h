/*
 * sql_function.h
 *		Looking into the SQL functions that PostgreSQL has not inlined.
 */
#ifndef GPUJOIN_SPELLINGS_SQL_FUNCTION_H
#define GPUJOIN_SPELLINGS_SQL_FUNCTION_H

#include "spellings/recognize.h"

/*
 * Copies an expression, with each call on both sides' rows replaced by its function's body, and
 * lists those functions. The copy is only for recognizing. Returns NULL if nothing was replaced.
 */
extern Expr *gj_open_functions(const GjJoinSides *sides, Expr *expression, List **functions);

/* Why a call cannot be replaced, as the end of a sentence about its function, or NULL. */
extern const char *gj_function_obstacle(const GjJoinSides *sides, Expr *call);

/* Whether an expression reads a row of each side. */
extern bool gj_reads_both_sides(const GjJoinSides *sides, Node *expression);

#endif
