/*
 * path.c
 *		Matches the query's first sort key, or else a threshold, with the column of an index.
 *
 * A threshold may be a join's condition, whose value a nested loop gives for each outer row.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/restrictinfo.h"
#include "utils/fmgroids.h"
#include "utils/typcache.h"

#include "index/access_method.h"
#include "nodes/index_scan/exec/index_scan.h"
#include "nodes/index_scan/plan/cost.h"
#include "nodes/index_scan/plan/path.h"
#include "nodes/shared/node_names.h"
#include "nodes/shared/plan/cost.h"
#include "nodes/shared/plan/tree.h"
#include "spellings/recognize.h"
#include "support/compat.h"
#include "support/ensure.h"
#include "support/settings.h"

/* What an index can do for a query. */
typedef struct Use
{
	GjIndexScanOptions options;
	Expr *value;
	Expr *key;
	Expr *bound;
	RestrictInfo *threshold; /* that has the bound */
	ParamPathInfo *join;     /* if that is a join's condition */
} Use;

/* The operand without a cast from real[] to double precision[], which changes no coordinate. */
static Node *
without_widening(Node *operand)
{
	const ArrayCoerceExpr *cast = (const ArrayCoerceExpr *) operand;

	return IsA(operand, ArrayCoerceExpr) && IsA(cast->elemexpr, FuncExpr) &&
				   castNode(FuncExpr, cast->elemexpr)->funcid == F_FLOAT8_FLOAT4 &&
				   exprType((Node *) cast->arg) == FLOAT4ARRAYOID
			   ? (Node *) cast->arg
			   : operand;
}

/* The same for pgvector's cast from vector to real[]. */
static Node *
without_unwrapping(Node *operand)
{
	const FuncExpr *cast = (const FuncExpr *) operand;

	return IsA(operand, FuncExpr) && gj_function_is(cast->funcid, "vector", "vector_to_float4")
			   ? linitial(cast->args)
			   : operand;
}

/* Whether the index has the positions of a recognized distance, as the distance reads them. */
static bool
covers(IndexOptInfo *index, const GjMatchPlan *match)
{
	const GjDistanceExpr *distance_expr = &match->options.distance_expr;
	Node *operand = (Node *) match->positions[GJ_INNER];
	Node *stored = (Node *) linitial_node(TargetEntry, index->indextlist)->expr;

	if (distance_expr->arithmetic > GJ_ARITHMETIC_FLOAT32 ||
		gj_metric_is(distance_expr->metric, GJ_TWO_DIMS))
		return false;
	if (!match_index_to_operand(operand, 0, index))
		operand = without_widening(operand);
	if (!match_index_to_operand(operand, 0, index))
		operand = without_unwrapping(operand);
	return match_index_to_operand(operand, 0, index) &&
		   gj_column_element(gj_column_type(exprType(operand))) ==
			   gj_column_element(gj_column_type(exprType(stored)));
}

/* Whether no node above a scan in the key's order can look at the key. */
static bool
is_only_for_order(const PlannerInfo *root, const RelOptInfo *rel, const Expr *key)
{
	const Query *query = root->parse;
	int uses = 0;
	ListCell *cell;

	if (rel->reloptkind != RELOPT_BASEREL || bms_membership(root->all_baserels) != BMS_SINGLETON ||
		list_length(query->sortClause) != 1 || query->limitOption == LIMIT_OPTION_WITH_TIES ||
		query->hasAggs || query->groupClause != NIL || query->groupingSets != NIL ||
		query->hasWindowFuncs || query->hasTargetSRFs || query->distinctClause != NIL)
		return false;
	foreach (cell, root->processed_tlist)
		if (equal(lfirst_node(TargetEntry, cell)->expr, key))
			uses += lfirst_node(TargetEntry, cell)->resjunk ? 1 : 2;
	return uses == 1;
}

static void
find_order(const GjJoinSides *sides, IndexOptInfo *index, Use *use)
{
	const PathKey *order =
		sides->root->query_pathkeys != NIL ? linitial(sides->root->query_pathkeys) : NULL;
	const RelOptInfo *rel = index->rel;
	const EquivalenceMember *member;
	GjMatchPlan match = {0};

	if (order == NULL || order->pk_eclass->ec_has_volatile)
		return;
	member = find_computable_ec_member(sides->root, order->pk_eclass, rel->reltarget->exprs,
									   rel->relids, false);
	if (member == NULL || !gj_recognize_distance_expr(sides, member->em_expr, &match) ||
		!covers(index, &match) ||
		order->pk_opfamily !=
			lookup_type_cache(exprType((Node *) member->em_expr), TYPECACHE_BTREE_OPFAMILY)
				->btree_opf ||
		gj_pathkey_descends(order) != (match.options.distance_expr.factor < 0))
		return;
	use->options.searched = match.options.distance_expr;
	use->options.nulls_first = order->pk_nulls_first;
	use->value = match.positions[GJ_OUTER];
	use->key = member->em_expr;
	use->options.key_is_unused = is_only_for_order(sides->root, rel, use->key);
}

/* Takes a condition if it is a threshold: on the key's distance, if there is a key. */
static bool
take_threshold(const GjJoinSides *sides, IndexOptInfo *index, RestrictInfo *condition, Use *use)
{
	const GjDistanceExpr *searched = &use->options.searched;
	GjMatchPlan match = {0};
	const GjDistanceExpr *bounded = &match.options.distance_expr;

	if (!gj_recognize_threshold(sides, condition->clause, &match) ||
		(match.options.bound_kind != GJ_BOUND_FIXED &&
		 match.options.bound_kind != GJ_BOUND_OUTER) ||
		!covers(index, &match) ||
		(use->key != NULL &&
		 (bounded->metric != searched->metric || bounded->arithmetic != searched->arithmetic ||
		  !equal(match.positions[GJ_OUTER], use->value))))
		return false;
	if (use->key == NULL)
		use->options.searched = *bounded;
	use->options.bounded = *bounded;
	use->value = match.positions[GJ_OUTER];
	use->bound = match.bound;
	use->threshold = condition;
	return true;
}

/* A path's custom_private has the options, the expressions and the threshold. */
static Plan *
make_plan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *columns, List *conditions,
		  List *children)
{
	CustomScan *plan = makeNode(CustomScan);
	GjIndexScanOptions options;
	ListCell *cell;

	plan->scan.scanrelid = rel->relid;
	plan->scan.plan.targetlist = columns;
	plan->scan.plan.qual = extract_actual_clauses(conditions, false);
	plan->flags = path->flags;
	plan->methods = &gj_index_scan_methods;
	plan->custom_exprs = copyObject(lsecond(path->custom_private));

	gj_unpack_bytes(linitial(path->custom_private), &options, sizeof(options));
	options.threshold = -1;
	foreach (cell, plan->scan.plan.qual)
		if (equal(lfirst(cell), lthird(path->custom_private)))
			options.threshold = foreach_current_index(cell);
	GJ_ENSURE((options.threshold >= 0) == (lthird(path->custom_private) != NULL));
	plan->custom_private = list_make1(gj_pack_bytes(&options, sizeof(options)));
	return &plan->scan.plan;
}

static const CustomPathMethods path_methods = {.CustomName = GJ_INDEX_SCAN_NAME,
											   .PlanCustomPath = make_plan};

static void
add_use(PlannerInfo *root, IndexOptInfo *index, Use *use)
{
	RelOptInfo *rel = index->rel;
	CustomPath *path = makeNode(CustomPath);

	/* How many rows the node passes over would tell how near the hidden ones are. */
	if (root->qual_security_level > 0)
	{
		gj_explain_choice(GJ_INDEX_SCAN_NAME, false,
						  "Row security or a security barrier hides some rows.");
		return;
	}
	path->path.pathtype = T_CustomScan;
	path->path.parent = rel;
	path->path.pathtarget = rel->reltarget;
	path->path.param_info = use->join;
	path->path.parallel_safe = rel->consider_parallel && is_parallel_safe(root, (Node *) use->key);
	path->path.rows = use->join != NULL ? use->join->ppi_rows : rel->rows;
	path->path.pathkeys = use->key != NULL ? list_make1(linitial(root->query_pathkeys)) : NIL;
	path->flags = CUSTOMPATH_SUPPORT_PROJECTION;
	path->methods = &path_methods;
	use->options.wanted = gj_expected_entries(root, index, use->threshold, &path->path);
	path->custom_private = list_make3(gj_pack_bytes(&use->options, sizeof(use->options)),
									  list_make3(use->value, use->key, use->bound),
									  use->threshold != NULL ? use->threshold->clause : NULL);
	if (!gj_force)
		gj_cost_index_scan(root, index, use->threshold, &path->path);
	add_path(rel, &path->path);
}

static void
add_use_for_value(PlannerInfo *root, IndexOptInfo *index)
{
	GjJoinSides sides = {root, {[GJ_INNER] = index->rel->relids}, .outer_is_value = true};
	Use use = {.options.index = index->indexoid};
	ListCell *cell;

	find_order(&sides, index, &use);
	foreach (cell, index->rel->baserestrictinfo)
		if (take_threshold(&sides, index, lfirst(cell), &use))
			break;
	if (use.value != NULL)
		add_use(root, index, &use);
}

/* A join by partitions would have to put its own columns in the path's expressions. */
static void
add_uses_for_joins(PlannerInfo *root, IndexOptInfo *index)
{
	RelOptInfo *rel = index->rel;
	ListCell *cell;

	foreach (cell, IS_OTHER_REL(rel) && enable_partitionwise_join ? NIL : rel->joininfo)
	{
		RestrictInfo *condition = lfirst(cell);
		Relids outer = bms_difference(condition->clause_relids, rel->relids);
		GjJoinSides sides = {root, {[GJ_INNER] = rel->relids, [GJ_OUTER] = outer}};
		Use use = {.options.index = index->indexoid};

		if (bms_is_empty(outer) || !join_clause_is_movable_to(condition, rel) ||
			!take_threshold(&sides, index, condition, &use))
			continue;
		use.join = get_baserel_parampathinfo(root, rel, outer);
		if (list_member_ptr(use.join->ppi_clauses, condition))
			add_use(root, index, &use);
	}
}

void
gj_add_index_scan_paths(PlannerInfo *root, RelOptInfo *rel, RangeTblEntry *entry)
{
	ListCell *cell;

	if (rel->indexlist == NIL || entry->inh || entry->tablesample != NULL || !enable_indexscan ||
		!bms_is_empty(rel->lateral_relids) || IS_DUMMY_REL(rel))
		return;
	foreach (cell, rel->indexlist)
	{
		IndexOptInfo *index = lfirst(cell);

		if (!gj_is_our_index(index) || (index->indpred != NIL && !index->predOK))
			continue;
		add_use_for_value(root, index);
		add_uses_for_joins(root, index);
	}
}

bool
gj_searches_index(Path *path)
{
	ListCell *cell;

	if (IsA(path, CustomPath) && ((CustomPath *) path)->methods == &path_methods)
		return true;
	if (IsA(path, SubqueryScanPath))
		return gj_searches_index(((SubqueryScanPath *) path)->subpath);
	foreach (cell, gj_path_inputs(path))
		if (gj_searches_index(*(Path **) lfirst(cell)))
			return true;
	return false;
}
