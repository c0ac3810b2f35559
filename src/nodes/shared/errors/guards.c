/*
 * guards.c
 *		Which conditions run first, which filters last, and which joins are left to PostgreSQL.
 */
#include "postgres.h"

#include "catalog/pg_operator.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/pathnode.h"
#include "optimizer/tlist.h"
#include "parser/parsetree.h"
#include "utils/lsyscache.h"

#include "nodes/shared/errors/guards.h"
#include "nodes/shared/errors/srid.h"
#include "spellings/recognize.h"
#include "support/settings.h"

/* With this many rows on each side, PostgreSQL hashes or sorts both sides of an equi-join. */
#define HASHED_ROWS 20

const char gj_fails_beyond_limit[] =
	"A position, a radius or a key could fail for rows that a LIMIT or a cursor may never come to.";
const char gj_fails_before_join[] = "An expression could fail for rows that a later join removes.";
const char gj_fails_behind_index[] =
	"A condition could fail for rows that an index on a later one leaves out.";

static bool
is_equality(Expr *clause)
{
	const OpExpr *comparison = (const OpExpr *) clause;

	return IsA(clause, OpExpr) && list_length(comparison->args) == 2 &&
		   op_hashjoinable(comparison->opno, exprType(linitial(comparison->args)));
}

bool
gj_has_equality(List *clauses)
{
	ListCell *cell;

	foreach (cell, clauses)
		if (is_equality(lfirst(cell)))
			return true;
	return false;
}

bool
gj_is_risky_key(PlannerInfo *root, Expr *clause)
{
	return IsA(clause, OpExpr) && gj_can_fail(root, ((OpExpr *) clause)->args);
}

/* An index stores one operand of its condition for every row, so that operand cannot fail. */
static bool
may_be_index_condition(PlannerInfo *root, Expr *clause)
{
	List *operands = IsA(clause, ScalarArrayOpExpr) ? ((ScalarArrayOpExpr *) clause)->args
													: gj_call_of(clause).arguments;
	ListCell *cell;

	foreach (cell, operands)
		if (gj_varies_by_row(lfirst(cell)) && !gj_can_fail(root, lfirst(cell)))
			return true;
	return false;
}

bool
gj_index_may_reorder(PlannerInfo *root, List *conditions, List *threshold)
{
	bool is_after_risk = false;
	ListCell *cell;

	foreach (cell, conditions)
	{
		GjRisk risk = gj_risk(root, lfirst(cell));

		if (is_after_risk && risk > GJ_RISK_NONE && !list_member_ptr(threshold, lfirst(cell)) &&
			may_be_index_condition(root, lfirst(cell)))
			return true;
		is_after_risk |= risk == GJ_RISK_REAL;
	}
	return false;
}

static bool
stops_at_first_match(const GjOrientation *orientation)
{
	return orientation->type == JOIN_SEMI || orientation->type == JOIN_ANTI;
}

/* Whether PostgreSQL may skip rows of a side. It reads all of the side that an outer join keeps. */
static bool
may_be_spared(const GjOrientation *orientation, GjSide side)
{
	return side == GJ_INNER || !IS_OUTER_JOIN(orientation->type);
}

static List *
lookups_in(const GjOrientation *orientation, GjSide side)
{
	if (orientation->is_subquery)
		return side == GJ_INNER && orientation->subquery_is_indexed ? list_make1(NIL) : NIL;
	return may_be_spared(orientation, side)
			   ? gj_index_lookups(orientation->root, orientation->rels[side],
								  orientation->rels[!side])
			   : NIL;
}

/* The equalities between the two sides. */
static List *
equalities_of(const GjOrientation *orientation, List *conditions)
{
	GjJoinSides sides = gj_orientation_sides(orientation);
	Expr *operands[GJ_SIDE_COUNT];
	List *equalities = NIL;
	ListCell *cell;

	foreach (cell, conditions)
		if (is_equality(lfirst(cell)) &&
			gj_split_operands(&sides, ((OpExpr *) lfirst(cell))->args, operands))
			equalities = lappend(equalities, lfirst(cell));
	return equalities;
}

static List *
keys_of(const GjGuardedJoin *join)
{
	return list_difference_ptr(equalities_of(&join->orientation, join->conditions),
							   join->barred_keys);
}

static bool
expects_hashing(const GjOrientation *orientation, List *conditions)
{
	return !orientation->is_subquery &&
		   Min(orientation->rels[GJ_INNER]->rows, orientation->rels[GJ_OUTER]->rows) >=
			   HASHED_ROWS &&
		   equalities_of(orientation, conditions) != NIL;
}

/* Whether every index lookup that PostgreSQL could make is by this clause. */
static bool
is_only_lookup(Expr *clause, List *lookups)
{
	List *columns = pull_var_clause((Node *) clause, PVC_INCLUDE_PLACEHOLDERS);
	ListCell *cell;

	foreach (cell, lookups)
		if (lfirst(cell) == NULL || list_difference(lfirst(cell), columns) != NIL)
			return false;
	return true;
}

/*
 * The conditions that can fail and may not be the engine's keys. The node computes a key for all
 * rows, which PostgreSQL does only for a hash join's keys or for the first condition.
 */
static List *
find_barred_keys(const GjOrientation *orientation, List *conditions, List *lookups)
{
	List *barred = NIL;
	ListCell *cell;

	foreach (cell, conditions)
		if (gj_is_risky_key(orientation->root, lfirst(cell)) &&
			!(is_equality(lfirst(cell)) && is_only_lookup(lfirst(cell), lookups) &&
			  (foreach_current_index(cell) == 0 || expects_hashing(orientation, conditions))))
			barred = lappend(barred, lfirst(cell));
	return barred;
}

/* Whether a position, or the bound if it is of that side, can fail. */
static bool
position_can_fail(PlannerInfo *root, const GjMatchPlan *match, GjSide side)
{
	GjBoundKind own_bound = side == GJ_INNER ? GJ_BOUND_INNER : GJ_BOUND_OUTER;

	return gj_can_fail(root, match->positions[side]) ||
		   gj_can_fail(root, match->bound_terms[side]) ||
		   (match->options.bound_kind == own_bound && gj_can_fail(root, match->bound));
}

/* Whether the node can stop reading the inner rows where a nested loop would. See partners.h. */
static bool
can_be_paced(const GjGuardedJoin *join)
{
	return join->threshold != NULL && equalities_of(&join->orientation, join->conditions) == NIL &&
		   !contain_volatile_functions((Node *) join->conditions);
}

/* Whether PostgreSQL may scan only a part of an input that we would read in full. */
static bool
may_scan_in_part(const GjGuardedJoin *join, GjSide side)
{
	const GjOrientation *orientation = &join->orientation;

	return lookups_in(orientation, side) != NIL ||
		   (side == GJ_INNER && stops_at_first_match(orientation) &&
			!expects_hashing(orientation, join->conditions) && !can_be_paced(join)) ||
		   gj_may_stop_early(orientation->root);
}

/*
 * Replaces a table with a copy that lacks the filters that can fail, and returns those, or NIL if
 * it cannot. The copy has only a sequential scan, and no other join knows of it.
 */
static List *
postpone_filters(PlannerInfo *root, RelOptInfo **input)
{
	RelOptInfo *copy;
	List *columns;
	List *postponed = NIL;
	ListCell *cell;

	if (!gj_is_plain_table(root, *input) ||
		planner_rt_fetch((*input)->relid, root)->securityQuals != NIL)
		return NIL;
	copy = memcpy(palloc(sizeof(RelOptInfo)), *input, sizeof(RelOptInfo));
	copy->baserestrictinfo = copy->pathlist = copy->partial_pathlist = NIL;
	foreach (cell, (*input)->baserestrictinfo)
	{
		Expr *filter = lfirst_node(RestrictInfo, cell)->clause;

		if (gj_can_fail(root, filter))
			postponed = gj_insert_by_cost(root, postponed, filter);
		else
			copy->baserestrictinfo = lappend(copy->baserestrictinfo, lfirst(cell));
	}
	columns = pull_var_clause((Node *) list_make2(copy->reltarget->exprs, postponed),
							  PVC_INCLUDE_PLACEHOLDERS);
	foreach (cell, columns)
		if (!IsA(lfirst(cell), Var))
			return NIL;
	if (postponed == NIL || contain_volatile_functions((Node *) postponed))
		return NIL;

	copy->reltarget = copy_pathtarget(copy->reltarget);
	add_new_columns_to_pathtarget(copy->reltarget, columns);
	set_baserel_size_estimates(root, copy);
	add_path(copy, create_seqscan_path(root, copy, NULL, 0));
	set_cheapest(copy);
	*input = copy;
	return postponed;
}

/*
 * A postponed filter no longer guards the positions and keys, nor shows that its side is empty, so
 * nothing else may be able to fail before it.
 */
static List *
postpone_where_needed(GjGuardedJoin *join, const GjMatchPlan *match)
{
	GjOrientation *orientation = &join->orientation;
	PlannerInfo *root = orientation->root;
	List *postponed = NIL;
	ListCell *cell;

	foreach (cell, keys_of(join))
		if (gj_is_risky_key(root, lfirst(cell)))
			return NIL;
	if (position_can_fail(root, match, GJ_INNER) || position_can_fail(root, match, GJ_OUTER))
		return NIL;
	for (GjSide side = 0; side < GJ_SIDE_COUNT; side++)
	{
		List *filters;

		if (join->input_risks[side] == GJ_RISK_NONE || !may_be_spared(orientation, side) ||
			!(postponed != NIL || may_scan_in_part(join, side) ||
			  (join->input_risks[!side] > GJ_RISK_NONE && may_scan_in_part(join, !side))) ||
			(filters = postpone_filters(root, &orientation->rels[side])) == NIL)
			continue;
		join->input_risks[side] = GJ_RISK_NONE;
		postponed = list_concat(filters, postponed);
	}
	return postponed;
}

GjGuardedJoin
gj_begin_guards(const GjOrientation *orientation, List *conditions, Expr *threshold,
				const GjMatchPlan *match)
{
	PlannerInfo *root = orientation->root;
	List *lookups =
		list_concat(lookups_in(orientation, GJ_INNER), lookups_in(orientation, GJ_OUTER));
	GjGuardedJoin join = {*orientation, conditions, threshold,
						  find_barred_keys(orientation, conditions, lookups), lookups != NIL};
	List *postponed;
	List *safe = NIL;
	List *risky = NIL;
	ListCell *cell;

	for (GjSide side = 0; side < GJ_SIDE_COUNT; side++)
		join.input_risks[side] = gj_input_risk(root, orientation->rels[side]);
	postponed = postpone_where_needed(&join, match);
	if (!join.is_indexed && postponed == NIL)
		return join;

	/* An index may apply any condition first, and it is never wrong to be early with a safe one. */
	foreach (cell, conditions)
	{
		List **list = lfirst(cell) == threshold || gj_can_fail(root, lfirst(cell)) ? &risky : &safe;

		*list = lappend(*list, lfirst(cell));
	}
	if (list_length(risky) > (threshold != NULL) || postponed != NIL ||
		gj_can_fail(root, threshold))
		join.conditions = list_concat(list_concat(safe, postponed), risky);
	return join;
}

const char *
gj_guard_positions(const GjJoinSides *sides, List *earlier, bool is_indexed, GjMatchPlan *match)
{
	GjMatchOptions *options = &match->options;
	PlannerInfo *root = sides->root;
	int loose = 0;
	ListCell *cell;

	if (!options->can_fail[GJ_INNER] && !options->can_fail[GJ_OUTER])
		return NULL;
	if (is_indexed)
	{
		List *safe = NIL;
		List *risky = NIL;

		foreach (cell, earlier)
			if (gj_can_fail(root, lfirst(cell)))
				risky = lappend(risky, lfirst(cell));
			else
				safe = lappend(safe, lfirst(cell));
		earlier = list_concat(safe, risky);
	}
	foreach (cell, earlier)
	{
		Expr *clause = lfirst(cell);
		bool is_safe = !gj_can_fail(root, clause);

		if (contain_volatile_functions((Node *) clause) ||
			(is_indexed && !is_safe && !is_equality(clause)))
			return "A position or a radius could fail for rows that another condition leaves out, and "
				   "that condition cannot be tested first.";
		if (gj_side_of(sides, clause) == GJ_OUTER && (is_safe || match->pair_guards == NIL))
			match->row_guards = lappend(match->row_guards, clause);
		else
		{
			match->pair_guards = lappend(match->pair_guards, clause);
			loose += is_equality(clause) ? 0
					 : IsA(clause, OpExpr) && get_negator(((OpExpr *) clause)->opno) != InvalidOid
						 ? 1
						 : 2;
		}
	}

	/* Under one comparison a row finds a partner in a few tries. Under a range it may try all. */
	if (is_indexed && loose > 1 && !gj_force)
		return "A position or a radius could fail for rows that only an index can leave out quickly.";
	return NULL;
}

static Node *
hide_positions(Node *node, void *context)
{
	const GjMatchPlan *match = context;
	CaseTestExpr *value;

	if (node == NULL ||
		!(equal(node, match->positions[GJ_INNER]) || equal(node, match->positions[GJ_OUTER])))
		return expression_tree_mutator(node, hide_positions, context);
	value = makeNode(CaseTestExpr);
	value->typeId = exprType(node);
	value->typeMod = exprTypmod(node);
	return (Node *) value;
}

/*
 * The risk of the conditions that the node evaluates for single pairs, in an order of its own. The
 * positions have rules of their own, also where a condition repeats them.
 */
static GjRisk
pair_risk(const GjGuardedJoin *join, GjMatchPlan *match)
{
	PlannerInfo *root = join->orientation.root;
	List *others = list_difference_ptr(join->conditions, lappend(keys_of(join), join->threshold));

	return Min(gj_risk(root, others), gj_risk(root, hide_positions((Node *) others, match)));
}

/* Whether one side's operand can fail in an equality that the engine may take as a key. */
static bool
key_can_fail(const GjGuardedJoin *join, GjSide side)
{
	GjJoinSides sides = gj_orientation_sides(&join->orientation);
	Expr *operands[GJ_SIDE_COUNT];
	ListCell *cell;

	foreach (cell, keys_of(join))
		if (gj_split_operands(&sides, ((OpExpr *) lfirst(cell))->args, operands) &&
			gj_can_fail(sides.root, operands[side]))
			return true;
	return false;
}

static const char *
check_side(const GjGuardedJoin *join, GjMatchPlan *match, GjSide side)
{
	const GjOrientation *orientation = &join->orientation;
	PlannerInfo *root = orientation->root;
	RelOptInfo *input = orientation->rels[side];
	bool has_risky_input = join->input_risks[side] > GJ_RISK_NONE;
	bool has_risky_key = key_can_fail(join, side);
	GjRisk risk = gj_risk(root, join->conditions);

	match->options.needs_whole_read |=
		has_risky_input || has_risky_key || match->options.can_fail[side];
	if (has_risky_input && may_scan_in_part(join, side))
		return "A filter or a column of one side could fail for rows that PostgreSQL may never read.";
	if ((match->options.can_fail[side] || has_risky_key) && gj_may_stop_early(root))
		return gj_fails_beyond_limit;
	if (side == GJ_INNER && stops_at_first_match(orientation) && !can_be_paced(join) &&
		(match->options.can_fail[side] ||
		 (has_risky_key && !expects_hashing(orientation, join->conditions))))
		return "A position, a radius or a key could fail for rows after the first match.";
	if ((side == GJ_OUTER || orientation->type == JOIN_INNER) &&
		(risk > GJ_RISK_NONE || (has_risky_input && gj_index_lookups(root, input, NULL) != NIL)) &&
		gj_awaits_filtering_join(root, input, orientation->rels[!side], risk < GJ_RISK_REAL))
		return gj_fails_before_join;
	return NULL;
}

const char *
gj_finish_guards(const GjGuardedJoin *join, List *earlier, GjMatchPlan *match)
{
	const GjOrientation *orientation = &join->orientation;
	PlannerInfo *root = orientation->root;
	GjJoinSides sides = gj_orientation_sides(orientation);
	GjMatchOptions *options = &match->options;
	const GjRisk *inputs = join->input_risks;
	const char *obstacle = NULL;

	for (GjSide side = 0; side < GJ_SIDE_COUNT && obstacle == NULL; side++)
	{
		options->can_fail[side] = position_can_fail(root, match, side);
		obstacle = check_side(join, match, side);
	}
	if (obstacle != NULL)
		return obstacle;
	if (join->is_indexed &&
		gj_index_may_reorder(root, list_difference_ptr(join->conditions, keys_of(join)),
							 list_make1(join->threshold)))
		return gj_fails_behind_index;
	if (pair_risk(join, match) == GJ_RISK_REAL)
	{
		if (stops_at_first_match(orientation) || gj_may_stop_early(root))
			return "A condition could fail for pairs that PostgreSQL may never come to.";
		options->needs_whole_read = true;
	}

	gj_note_risks(root, inputs[GJ_INNER] + inputs[GJ_OUTER] > GJ_RISK_NONE, match);
	if (stops_at_first_match(orientation) && can_be_paced(join) &&
		(options->can_fail[GJ_INNER] || inputs[GJ_INNER] > GJ_RISK_NONE))
		match->pacing = join->conditions;
	options->peeks_inner_first = match->pacing == NIL && !IS_OUTER_JOIN(orientation->type) &&
								 inputs[GJ_OUTER] > inputs[GJ_INNER];
	options->shields[GJ_INNER] = options->peeks_inner_first && inputs[GJ_OUTER] == GJ_RISK_REAL;
	options->shields[GJ_OUTER] =
		inputs[GJ_INNER] == GJ_RISK_REAL && inputs[GJ_OUTER] < GJ_RISK_REAL;
	return gj_guard_positions(&sides, earlier, join->is_indexed, match);
}

void
gj_note_risks(PlannerInfo *root, bool has_risky_input, GjMatchPlan *match)
{
	GjMatchOptions *options = &match->options;
	Expr *bound = match->bound;

	options->peeks =
		has_risky_input || options->can_fail[GJ_INNER] || options->can_fail[GJ_OUTER] ||
		gj_can_fail(root, list_make2(match->groups[GJ_INNER], match->groups[GJ_OUTER])) ||
		options->bound_kind == GJ_BOUND_PAIR ||
		(options->bound_kind == GJ_BOUND_FIXED && !IsA(bound, Const) && !IsA(bound, Param));
}

List *
gj_nearness_conditions(Expr *threshold, const GjMatchPlan *match, bool must_test_distance)
{
	const Const *radius = (const Const *) match->bound;
	Expr *tolerant = gj_ignore_srid(threshold, match);
	List *conditions = NIL;

	/* Only functions like ST_DWithin use an index, which finds nothing for a negative radius. */
	if (!IsA(threshold, FuncExpr) || match->options.bound_kind == GJ_BOUND_PAIR)
		return NIL;
	if (match->options.negative_bound_fails &&
		(!IsA(radius, Const) || (!radius->constisnull && DatumGetFloat8(radius->constvalue) < 0)))
	{
		Expr *zero = (Expr *) makeConst(FLOAT8OID, -1, InvalidOid, sizeof(float8),
										Float8GetDatum(0), false, true);

		conditions = list_make1(make_notclause(make_opclause(
			Float8LessOperator, BOOLOID, false, match->bound, zero, InvalidOid, InvalidOid)));
	}
	return tolerant != threshold || must_test_distance ? lappend(conditions, tolerant) : conditions;
}
