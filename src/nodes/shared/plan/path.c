/*
 * path.c
 *		Making the path and the plan of a node that has a join state.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "parser/parsetree.h"

#include "functions/citus.h"
#include "nodes/shared/counters.h"
#include "nodes/shared/errors/sparing.h"
#include "nodes/shared/node_names.h"
#include "nodes/shared/plan/orientation.h"
#include "nodes/shared/plan/records.h"
#include "nodes/shared/plan/writes.h"
#include "support/compat.h"

/* Launching a worker pays if it gets this much to do. */
#define SECONDS_PER_WORKER 20e-3

#define MOST_PARALLEL_JOINS 32

#define FAST_START_ROWS 1024

uint64 gj_distance_joins_planned;
uint64 gj_paying_joins_planned;

const char *
gj_match_obstacle(PlannerInfo *root, RelOptInfo *join)
{
	if (!IsUnderPostmaster || max_worker_processes == 0)
		return "The server has no background workers, and so cannot start the engine.";
	if (gj_citus_forbids_nodes)
		return "The join is in a subplan of Citus that calls a join function.";
	if (!bms_is_empty(join->lateral_relids))
		return "The join refers to a table outside it.";
	if (gj_hides_record_fields(root, join))
		return "The query takes a field of a subquery's record. Cast that to a named type.";
	return gj_write_obstacle(root);
}

bool
gj_is_for_cursor(const PlannerInfo *root)
{
	while (root->parent_root != NULL)
		root = root->parent_root;
	return root->tuple_fraction > 0;
}

double
gj_parallel_divisor(int workers)
{
	return workers + (parallel_leader_participation ? Max(1 - 0.3 * workers, 0) : workers == 0);
}

bool
gj_is_one_of_many(const PlannerInfo *root, const RelOptInfo *rel)
{
	int siblings = IS_OTHER_REL(rel) ? list_length(root->append_rel_list) / 2 : 0;
	ListCell *cell;

	for (root = root->parent_root; root != NULL; root = root->parent_root)
		foreach (cell, root->parse->rtable)
			siblings += lfirst_node(RangeTblEntry, cell)->rtekind == RTE_SUBQUERY;
	return siblings > MOST_PARALLEL_JOINS;
}

int
gj_choose_workers(const PlannerInfo *root, const GjMatchTime *time, RelOptInfo *outer)
{
	double workers = (time->build + time->probe) / SECONDS_PER_WORKER;

	if (outer->partial_pathlist != NIL)
		workers = Max(workers, ((Path *) linitial(outer->partial_pathlist))->parallel_workers);
	if (IS_SIMPLE_REL(outer) && outer->rel_parallel_workers >= 0 && outer->rtekind == RTE_RELATION)
		workers = outer->rel_parallel_workers;
	return outer->consider_parallel && !gj_is_one_of_many(root, outer)
			   ? (int) Min(workers, max_parallel_workers_per_gather)
			   : 0;
}

bool
gj_is_plain_table(PlannerInfo *root, const RelOptInfo *rel)
{
	const RangeTblEntry *entry = IS_SIMPLE_REL(rel) ? planner_rt_fetch(rel->relid, root) : NULL;

	return entry != NULL && entry->rtekind == RTE_RELATION && !entry->inh &&
		   (entry->relkind == RELKIND_RELATION || entry->relkind == RELKIND_MATVIEW) &&
		   entry->tablesample == NULL;
}

/* Whether a partial path might come to rows that an index keeps from a filter that can fail. */
static bool
may_bypass_index(PlannerInfo *root, const RelOptInfo *rel)
{
	const Path *whole = rel->cheapest_total_path;
	const Path *partial = rel->partial_pathlist != NIL ? linitial(rel->partial_pathlist) : NULL;
	bool is_index_scan = IsA(whole, IndexPath) || IsA(whole, BitmapHeapPath);

	return (IsA(whole, NestPath) ||
			(is_index_scan && (partial == NULL || partial->pathtype != whole->pathtype))) &&
		   gj_input_risk(root, rel) == GJ_RISK_REAL;
}

Path *
gj_partial_input(PlannerInfo *root, RelOptInfo *rel, int workers)
{
	if (may_bypass_index(root, rel))
		return NULL;
	if (rel->partial_pathlist != NIL)
		return linitial(rel->partial_pathlist);
	if (!gj_is_plain_table(root, rel) || !rel->consider_parallel ||
		rel->rel_parallel_workers == 0 || !bms_is_empty(rel->lateral_relids) || IS_DUMMY_REL(rel))
		return NULL;
	return create_seqscan_path(root, rel, NULL, workers);
}

Path *
gj_whole_input(const RelOptInfo *rel, bool keeps_order)
{
	/* A path with a Gather in it is never parallel safe. */
	Path *serial = keeps_order ? get_cheapest_parallel_safe_total_inner(rel->pathlist) : NULL;

	return serial != NULL ? serial : rel->cheapest_total_path;
}

/* A child path's cost to one process. A partial child gets as many workers as the node has. */
static Cost
child_cost(const Path *child, bool partial, int workers)
{
	return child->startup_cost + (child->total_cost - child->startup_cost) *
									 (partial ? gj_parallel_divisor(child->parallel_workers) /
													gj_parallel_divisor(workers)
											  : 1);
}

CustomPath *
gj_make_match_path(PlannerInfo *root, RelOptInfo *join, Path *outer, Path *inner,
				   const GjMatchPlan *match, const GjMatchTime *time, int workers,
				   const CustomPathMethods *methods)
{
	CustomPath *custom = makeNode(CustomPath);
	Path *path = &custom->path;
	GjMatchPlan plan = *match;
	GjMatchOptions *options = &plan.options;
	double divisor = gj_parallel_divisor(workers);
	double outer_rows = IS_UPPER_REL(outer->parent) ? join->rows : outer->parent->rows;
	double share = Min(Max(outer_rows / divisor, FAST_START_ROWS), PG_INT32_MAX);

	/* A Gather's path is not parallel safe, so one that has workers is partial. */
	options->inner_is_partial = workers > 0 && inner->parallel_workers > 0;
	options->outer_rows = outer_rows;
	options->wants_first_rows = root->tuple_fraction > 0;
	options->first_block_rows = options->wants_first_rows ? FAST_START_ROWS : (int32) share;

	path->pathtype = T_CustomScan;
	path->parent = join;
	path->pathtarget = join->reltarget;
	path->rows = clamp_row_est(join->rows / divisor);
	gj_inherit_disabled_nodes(path, outer, inner);

	/* A worker that ran the node alone might find no slot free to start the engine. */
	path->parallel_aware = path->parallel_safe = workers > 0;
	path->parallel_workers = workers;

	path->startup_cost = child_cost(inner, options->inner_is_partial, workers) +
						 outer->startup_cost +
						 (time->fixed + time->build / (options->inner_is_partial ? divisor : 1)) /
							 GJ_SECONDS_PER_COST +
						 path->pathtarget->cost.startup;
	path->total_cost = path->startup_cost + child_cost(outer, workers > 0, workers) -
					   outer->startup_cost +
					   (time->probe / divisor + time->engine) / GJ_SECONDS_PER_COST +
					   (GJ_ROW_COST + path->pathtarget->cost.per_tuple) * path->rows;

	custom->flags = CUSTOMPATH_SUPPORT_PROJECTION;
	custom->custom_paths = list_make2(outer, inner);
	custom->custom_private = list_make2(gj_pack_options(&plan), gj_pack_expressions(&plan));
	custom->methods = methods;
	return custom;
}

/* The item of a list that is the same column, whichever outer joins have made it nullable. */
static Node *
find_column(const Node *node, List *columns)
{
	ListCell *cell;

	foreach (cell, columns)
	{
		Node *column = lfirst(cell);

		if (IsA(node, Var) && IsA(column, Var)
				? ((const Var *) node)->varno == ((Var *) column)->varno &&
					  ((const Var *) node)->varattno == ((Var *) column)->varattno
				: IsA(node, PlaceHolderVar) && IsA(column, PlaceHolderVar) &&
					  ((const PlaceHolderVar *) node)->phid == ((PlaceHolderVar *) column)->phid)
			return column;
	}
	return NULL;
}

bool
gj_shares_column(List *these, List *those)
{
	ListCell *cell;

	foreach (cell, these)
		if (find_column(lfirst(cell), those) != NULL)
			return true;
	return false;
}

/* Replaces each Var with its column, since the planner wants their nulling marks to be equal. */
static Node *
conform(Node *node, void *columns)
{
	Node *column = node != NULL ? find_column(node, columns) : NULL;

	return column != NULL ? copyObject(column) : expression_tree_mutator(node, conform, columns);
}

/* Takes filters away from a scan, which may be under a one-time filter and other serving nodes. */
static void
take_over_filters(Plan *scan, List *filters)
{
	while (filters != NIL && (IsA(scan, Result) || IsA(scan, CustomScan)))
		scan = IsA(scan, Result) ? outerPlan(scan) : linitial(((CustomScan *) scan)->custom_plans);
	scan->qual = list_difference(scan->qual, filters);
}

List *
gj_order_filters(PlannerInfo *root, List *restrictions)
{
	List *filters = NIL;
	Index level = 0;
	ListCell *cell;

	for (int left = list_length(restrictions); left > 0; level++)
	{
		List *of_level = NIL;

		foreach (cell, restrictions)
		{
			const RestrictInfo *restriction = lfirst(cell);

			left -= restriction->security_level == level;
			if (restriction->security_level == level && !restriction->pseudoconstant)
				of_level = gj_insert_by_cost(root, of_level, restriction->clause);
		}
		filters = list_concat(filters, of_level);
	}
	return filters;
}

CustomScan *
gj_make_match_plan(CustomPath *path, List *targets, List *children, List *columns,
				   List *expressions, List *quals, const CustomScanMethods *methods)
{
	CustomScan *plan = makeNode(CustomScan);
	List *outputs = pull_var_clause((Node *) path->path.pathtarget->exprs,
									PVC_INCLUDE_PLACEHOLDERS | PVC_RECURSE_AGGREGATES |
										PVC_RECURSE_WINDOWFUNCS);
	GjMatchOptions options =
		gj_unpack_match(linitial(path->custom_private), lsecond(path->custom_private)).options;
	List *scanned = NIL;
	ListCell *cell;

	if (options.serves)
		take_over_filters(linitial(children), quals);
	gj_paying_joins_planned += options.forecast.pays;
	gj_distance_joins_planned += strcmp(methods->CustomName, GJ_HASH_JOIN_NAME) != 0;
	foreach (cell, list_concat_copy(((Plan *) linitial(children))->targetlist,
									((Plan *) lsecond(children))->targetlist))
		scanned = lappend(scanned, lfirst_node(TargetEntry, cell)->expr);
	scanned = list_concat(scanned, columns);
	foreach (cell, scanned)
	{
		Node *output = find_column(lfirst(cell), outputs);

		lfirst(cell) = output != NULL ? output : lfirst(cell);
		plan->custom_scan_tlist =
			lappend(plan->custom_scan_tlist,
					makeTargetEntry(copyObject((Expr *) lfirst(cell)),
									(AttrNumber) (foreach_current_index(cell) + 1), NULL, false));
	}

	plan->scan.plan.targetlist = targets;
	plan->scan.plan.qual = (List *) conform((Node *) quals, scanned);
	plan->flags = path->flags;
	plan->custom_plans = children;
	plan->custom_exprs = (List *) conform(
		(Node *) lcons(lsecond(path->custom_private), list_copy(expressions)), scanned);
	plan->custom_private = list_delete_nth_cell(list_copy(path->custom_private), 1);
	plan->methods = methods;
	return plan;
}
