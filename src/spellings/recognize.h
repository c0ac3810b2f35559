/*
 * recognize.h
 *		Finding what the engine can do in a join's expressions.
 *
 * Each function takes bare expressions, and the relids of the two sides, indexed by GJ_INNER and
 * GJ_OUTER. It fills in its part of a GjMatchPlan, which begins as zeros, and only on success.
 */
#ifndef GPUJOIN_SPELLINGS_RECOGNIZE_H
#define GPUJOIN_SPELLINGS_RECOGNIZE_H

#include "nodes/pathnodes.h"

#include "spellings/match_plan.h"

typedef struct GjJoinSides
{
	PlannerInfo *root;
	Relids relids[GJ_SIDE_COUNT];
	bool outer_is_value; /* the outer side has no table: its position is one value for all rows */
} GjJoinSides;

/* A function or an operator, with its arguments. */
typedef struct GjCall
{
	Oid function; /* InvalidOid for any other expression */
	List *arguments;
} GjCall;

extern GjCall gj_call_of(Expr *expression);

/* An operator's strategy in the B-tree family of a type, or InvalidStrategy. */
extern int gj_comparison_strategy(Oid operator, Oid type);

/* Whether the first two arguments are one of each side, and which is which. */
extern bool gj_split_operands(const GjJoinSides *sides, List *arguments,
							  Expr *operands[GJ_SIDE_COUNT]);

/* Whether an expression has no volatile function and no subquery. */
extern bool gj_can_be_evaluated_early(Expr *expression);

/* The side whose rows alone an expression depends on, or -1. It must be safe to evaluate early. */
extern int gj_side_of(const GjJoinSides *sides, Expr *expression);

/*
 * Recognizes a distance between a position of each side, under any casts and arithmetic with
 * constants. Sets match's distance_expr and positions.
 */
extern bool gj_recognize_distance_expr(const GjJoinSides *sides, Expr *expression,
									   GjMatchPlan *match);

/* Whether a clause just compares a value of one side with another, as most join conditions do. */
extern bool gj_is_ordinary_comparison(const GjJoinSides *sides, Expr *clause);

/* Whether a call compares a distance with its third argument, as ST_DWithin does. */
extern bool gj_is_within_function(GjCall call);

/* Recognizes a condition that holds only up to some distance. Sets the bound as well. */
extern bool gj_recognize_threshold(const GjJoinSides *sides, Expr *clause, GjMatchPlan *match);

/*
 * Sets the groups and the keys from the conditions that are not barred. Returns those that the node
 * must still evaluate, in their order, except that equalities which were only hashed come first.
 */
extern List *gj_recognize_keys(const GjJoinSides *sides, List *clauses, List *barred,
							   GjMatchPlan *match);

/* Whether an expression, or a list of them, can raise an error for some rows. */
typedef bool (*GjCanFail)(PlannerInfo *root, void *expression);

typedef struct GjFoundBand
{
	GjBandPlan plan;
	Expr *operands[GJ_SIDE_COUNT];
	List *clauses;
} GjFoundBand;

/* Finds the first two conditions that make a band, of values that cannot fail. */
extern bool gj_find_band(const GjJoinSides *sides, List *clauses, GjCanFail can_fail,
						 GjFoundBand *band);

/*
 * Gives match that band, if there is one. match must have its positions and bound. Returns the
 * conditions, less the band's if that is exact.
 */
extern List *gj_recognize_band(const GjJoinSides *sides, List *clauses, GjCanFail can_fail,
							   GjMatchPlan *match);

/* Replaces the operands of a strict, hashable equality with their hashes, or returns false. */
extern bool gj_hash_operands(const OpExpr *clause, Expr *operands[GJ_SIDE_COUNT]);

/* Whether a function has this name and belongs to this extension. */
extern bool gj_function_is(Oid function, const char *extension, const char *name);

#endif
