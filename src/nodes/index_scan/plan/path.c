/*
 * path.c
 *		Matches the query's first sort key, or else a threshold, with the column of an index.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/cost.h"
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
#include "spellings/recognize.h"
#include "support/compat.h"
#include "support/settings.h"

/* What an index can do for a query. */
typedef struct Use
{
	GjIndexScanOptions options;
	Expr *value;
	Expr *key;
	Expr *bound;
	RestrictInfo *threshold; /* that has the bound */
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
	return match_index_to_operand(operand, 0, index) &&
		   gj_column_element(gj_column_type(exprType(operand))) ==
			   gj_column_element(gj_column_type(exprType(stored)));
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
}

/* Finds a threshold: on the key's distance, if there is a key. */
static void
find_threshold(const GjJoinSides *sides, IndexOptInfo *index, Use *use)
{
	const GjDistanceExpr *searched = &use->options.searched;
	ListCell *cell;

	foreach (cell, index->rel->baserestrictinfo)
	{
		GjMatchPlan match = {0};
		const GjDistanceExpr *bounded = &match.options.distance_expr;

		if (!gj_recognize_threshold(sides, lfirst_node(RestrictInfo, cell)->clause, &match) ||
			match.options.bound_kind != GJ_BOUND_FIXED || !covers(index, &match) ||
			(use->key != NULL &&
			 (bounded->metric != searched->metric || bounded->arithmetic != searched->arithmetic ||
			  !equal(match.positions[GJ_OUTER], use->value))))
			continue;
		if (use->key == NULL)
			use->options.searched = *bounded;
		use->options.bounded = *bounded;
		use->value = match.positions[GJ_OUTER];
		use->bound = match.bound;
		use->threshold = lfirst(cell);
		return;
	}
}

static Plan *
make_plan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *columns, List *conditions,
		  List *children)
{
	CustomScan *plan = makeNode(CustomScan);

	plan->scan.scanrelid = rel->relid;
	plan->scan.plan.targetlist = columns;
	plan->scan.plan.qual = extract_actual_clauses(conditions, false);
	plan->flags = path->flags;
	plan->methods = &gj_index_scan_methods;
	plan->custom_private = list_make1(linitial(path->custom_private));
	plan->custom_exprs = copyObject(lsecond(path->custom_private));
	return &plan->scan.plan;
}

static const CustomPathMethods path_methods = {.CustomName = GJ_INDEX_SCAN_NAME,
											   .PlanCustomPath = make_plan};

static void
add_use(PlannerInfo *root, IndexOptInfo *index, const Use *use)
{
	RelOptInfo *rel = index->rel;
	CustomPath *path = makeNode(CustomPath);

	path->path.pathtype = T_CustomScan;
	path->path.parent = rel;
	path->path.pathtarget = rel->reltarget;
	path->path.parallel_safe = rel->consider_parallel && is_parallel_safe(root, (Node *) use->key);
	path->path.rows = rel->rows;
	path->path.pathkeys = use->key != NULL ? list_make1(linitial(root->query_pathkeys)) : NIL;
	path->flags = CUSTOMPATH_SUPPORT_PROJECTION;
	path->methods = &path_methods;
	path->custom_private = list_make2(gj_pack_bytes(&use->options, sizeof(use->options)),
									  list_make3(use->value, use->key, use->bound));
	if (!gj_force)
		gj_cost_index_scan(root, index, use->threshold, &path->path);
	add_path(rel, &path->path);
}

void
gj_add_index_scan_paths(PlannerInfo *root, RelOptInfo *rel, RangeTblEntry *entry)
{
	GjJoinSides sides = {root, {[GJ_INNER] = rel->relids}, .outer_is_value = true};
	ListCell *cell;

	if (rel->indexlist == NIL || entry->inh || entry->tablesample != NULL ||
		!bms_is_empty(rel->lateral_relids) || IS_DUMMY_REL(rel))
		return;
	foreach (cell, rel->indexlist)
	{
		IndexOptInfo *index = lfirst(cell);
		Use use = {.options.index = index->indexoid};

		if (!gj_is_our_index(index) || (index->indpred != NIL && !index->predOK))
			continue;
		find_order(&sides, index, &use);
		find_threshold(&sides, index, &use);
		if (use.value == NULL)
			continue;

		/* How many rows the node passes over would tell how near the hidden ones are. */
		if (root->qual_security_level > 0)
			gj_explain_choice(GJ_INDEX_SCAN_NAME, false,
							  "Row security or a security barrier hides some rows.");
		else
			add_use(root, index, &use);
	}
}
