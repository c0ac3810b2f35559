/*
 * function_body.h
 *		The value of a SELECT that reads no table, as one expression.
 */
#ifndef GPUJOIN_SPELLINGS_FUNCTION_BODY_H
#define GPUJOIN_SPELLINGS_FUNCTION_BODY_H

#include "nodes/parsenodes.h"

/*
 * Returns a function's one result, with the arguments in place of its parameters. Returns NULL if
 * body is NULL, or does anything but compute values in subqueries of one row.
 */
extern Node *gj_body_as_expression(const Query *body, List *arguments);

#endif
