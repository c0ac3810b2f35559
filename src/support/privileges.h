/*
 * privileges.h
 *		The checks that PostgreSQL would have made for the work that gpujoin does in its place.
 */
#ifndef GPUJOIN_SUPPORT_PRIVILEGES_H
#define GPUJOIN_SUPPORT_PRIVILEGES_H

#include "access/attnum.h"
#include "nodes/nodes.h"

extern bool gj_may_execute(Oid function);

/* Raises an error unless the user may execute a function or aggregate. Runs the access hook. */
extern void gj_check_execute(Oid function);

/* Calls gj_check_execute() on each function, operator and aggregate in an expression or a list. */
extern void gj_check_calls(Node *expression);

/* Whether a role may see a column in every row, as it must to be shown its statistics. */
extern bool gj_may_see_all(Oid relation, AttrNumber column, Oid role);

#endif
