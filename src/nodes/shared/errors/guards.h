/*
 * guards.h
 *		Arranging a join so that its node raises no error that PostgreSQL's plan would not.
 *
 * README.md has the rules. A function that returns a string returns why the join cannot be arranged
 * so, as a sentence, or NULL.
 */
#ifndef GPUJOIN_NODES_SHARED_ERRORS_GUARDS_H
#define GPUJOIN_NODES_SHARED_ERRORS_GUARDS_H

#include "nodes/shared/errors/sparing.h"
#include "nodes/shared/plan/orientation.h"

/* An ordinary join, with what a node would evaluate. The lists are of bare clauses. */
typedef struct GjGuardedJoin
{
	GjOrientation orientation; /* an input is replaced if one of its filters is postponed */
	List *conditions;          /* in the order in which to evaluate them */
	Expr *threshold;           /* the condition on the distance, or NULL */
	List *barred_keys;         /* conditions that the engine must not apply as keys */
	bool is_indexed;           /* PostgreSQL may look one input up in an index of the other */
	GjRisk input_risks[GJ_SIDE_COUNT];
} GjGuardedJoin;

/* Reasons that more than one node gives. */
extern const char gj_fails_beyond_limit[];
extern const char gj_fails_before_join[];
extern const char gj_fails_behind_index[];

/* Orders a join's conditions and bars risky keys. match needs only its positions and bound. */
extern GjGuardedJoin gj_begin_guards(const GjOrientation *orientation, List *conditions,
									 Expr *threshold, const GjMatchPlan *match);

/* Sets match's guards, once it has its keys. earlier has the conditions before the distance. */
extern const char *gj_finish_guards(const GjGuardedJoin *join, List *earlier, GjMatchPlan *match);

/* Whether the comparison of a key can fail in one of its operands. */
extern bool gj_is_risky_key(PlannerInfo *root, Expr *clause);

/*
 * Whether an index could test one of these conditions before an earlier one, and both can fail. An
 * index on those of the threshold does not count, as gj_nearness_conditions() stands in for it.
 */
extern bool gj_index_may_reorder(PlannerInfo *root, List *conditions, List *threshold);

/* Whether any of the clauses is an equality that PostgreSQL could hash. */
extern bool gj_has_equality(List *clauses);

/* Sets options.peeks if anything can fail. match->options.can_fail must be set already. */
extern void gj_note_risks(PlannerInfo *root, bool has_risky_input, GjMatchPlan *match);

/* Makes the earlier conditions guard the positions that match->options.can_fail marks. */
extern const char *gj_guard_positions(const GjJoinSides *sides, List *earlier, bool is_indexed,
									  GjMatchPlan *match);

/*
 * Conditions that hold for every pair that a spatial index would find for the threshold, and that
 * do not fail for the pairs that it would not. NIL if the threshold is as good.
 */
extern List *gj_nearness_conditions(Expr *threshold, const GjMatchPlan *match,
									bool must_test_distance);

#endif
