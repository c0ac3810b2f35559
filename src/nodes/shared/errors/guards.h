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
	Expr *threshold;           /* the one on the distance, or NULL */
	List *barred_keys;         /* those that the engine must not apply */
	bool is_indexed;           /* PostgreSQL may look one input up in an index of the other */
	GjRisk input_risks[GJ_SIDE_COUNT];
} GjGuardedJoin;

/* Reasons that more than one node gives. */
extern const char gj_fails_beyond_limit[];
extern const char gj_fails_before_join[];
extern const char gj_fails_behind_index[];

/* The first step. The match has its positions and its bound, if it has any. */
extern GjGuardedJoin gj_begin_guards(const GjOrientation *orientation, List *conditions,
									 Expr *threshold, const GjMatchPlan *match);

/* The second, once the match has its keys. earlier has the conditions that come before its
 * distance. */
extern const char *gj_finish_guards(const GjGuardedJoin *join, List *earlier, GjMatchPlan *match);

/* Whether the comparison of a key can fail in one of its operands. */
extern bool gj_is_risky_key(PlannerInfo *root, Expr *clause);

/*
 * Whether an index could test one of these conditions before an earlier one, and both can fail. An
 * index on those of the threshold does not count, as gj_nearness_conditions() stands in for it.
 */
extern bool gj_index_may_reorder(PlannerInfo *root, List *conditions, List *threshold);

/* Whether leaving those clauses to the backend would give up an equality that PostgreSQL can hash.
 */
extern bool gj_has_equality(List *clauses);

/*
 * These two are for any kind of join, once options.can_fail is set. The first decides whether the
 * node must look for a row on each side before it evaluates anything. The second has it test the
 * earlier conditions before it evaluates a position that can fail.
 */
extern void gj_note_risks(PlannerInfo *root, bool has_risky_input, GjMatchPlan *match);
extern const char *gj_guard_positions(const GjJoinSides *sides, List *earlier, bool is_indexed,
									  GjMatchPlan *match);

/*
 * Conditions that hold for every pair that a spatial index would find for the threshold, and that
 * do not fail for the pairs that it would not. NIL if the threshold is as good.
 */
extern List *gj_nearness_conditions(Expr *threshold, const GjMatchPlan *match,
									bool must_test_distance);

#endif
