/*
 * privileges.h
 *		The checks that PostgreSQL would have made for the work that gpujoin does in its place.
 */
#ifndef GPUJOIN_SUPPORT_PRIVILEGES_H
#define GPUJOIN_SUPPORT_PRIVILEGES_H

#include "access/attnum.h"
#include "nodes/nodes.h"

extern bool gj_may_execute(Oid function);

/* Raises the error that a call of the function or aggregate would, and tells the access hook. */
extern void gj_check_execute(Oid function);

/* The same for every function, operator and aggregate of an expression, or of a list of them. */
extern void gj_check_calls(Node *expression);

/* Whether a role may see a column in every row, as it must to be shown statistics or a sample. */
extern bool gj_may_see_all(Oid relation, AttrNumber column, Oid role);

#endif
