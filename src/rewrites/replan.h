/*
 * replan.h
 *		Planning a statement as it was written and as it was rewritten, and keeping the better plan.
 */
#ifndef GPUJOIN_REWRITES_REPLAN_H
#define GPUJOIN_REWRITES_REPLAN_H

#include "optimizer/planner.h"

#include "support/compat.h"

/*
 * Returns a changed copy of a statement that has the same result, or NULL if it has nothing to
 * change. options are the planner's. It must not change a query level that has a row lock, since a
 * concurrent update would then recheck other expressions.
 */
typedef Query *(*GjRewrite)(Query *statement, int options);

/*
 * Calls the planner once, and again if any of the rewrites, which end with NULL, changes the
 * statement. The second plan is kept only if it costs little more, and has more joins on a distance
 * or one that spares it most pairs.
 */
extern PlannedStmt *gj_plan_with_rewrites(const GjRewrite *rewrites, planner_hook_type planner,
										  Query *statement, const char *text, int options,
										  ParamListInfo parameters GJ_PLANNER_PARAMETERS);

#endif
