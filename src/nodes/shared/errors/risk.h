/*
 * risk.h
 *		Whether an expression can raise an error for some rows, as a cast or a division can.
 *
 * A node evaluates expressions for more rows than PostgreSQL's own plan may. That is harmless only
 * for an expression that cannot fail. The catalogs do not say which those are, so this knows the
 * common ones, and suspects all others. README.md says what the planner does about the rest.
 */
#ifndef GPUJOIN_NODES_SHARED_ERRORS_RISK_H
#define GPUJOIN_NODES_SHARED_ERRORS_RISK_H

#include "nodes/pathnodes.h"

#include "spellings/match_plan.h"

typedef enum GjRisk
{
	GJ_RISK_NONE,
	GJ_RISK_REMOTE, /* a sum can overflow, and a distance can meet another SRID or dimension */
	GJ_RISK_REAL    /* it fails for values that people do store */
} GjRisk;

/*
 * The greatest risk in an expression or a list of them. With a root, an expression that an index
 * stores for every row of its table is known not to fail. A part that is the same for all rows is
 * not counted.
 */
extern GjRisk gj_risk(PlannerInfo *root, void *expression);

/*
 * Lets gj_risk() remember its answers for a root's expressions, until the next call. NULL ends
 * that, and must come before any of them can be changed or freed, also after an error.
 */
extern void gj_remember_risks(const PlannerInfo *root);

static inline bool
gj_can_fail(PlannerInfo *root, void *expression)
{
	return gj_risk(root, expression) > GJ_RISK_NONE;
}

/*
 * Why a node must not take a distance that it has recognized in an expression, or NULL. stops_early
 * says that PostgreSQL may not try every pair. Sets needs_whole_read if that would matter.
 */
extern const char *gj_distance_risk(void *expression, GjMatchPlan *match, bool stops_early);

/* False for an expression, or a list of them, that has one value for all rows. */
extern bool gj_varies_by_row(void *expression);

/* The risk of a function or an operator itself, apart from that of its arguments. In calls.c. */
extern GjRisk gj_call_risk(Expr *call);

#endif
