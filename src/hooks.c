/*
 * hooks.c
 *		The tables of nodes and of rewrites, and the hooks that go through them.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "jit/jit.h"
#include "optimizer/paths.h"
#include "parser/parsetree.h"

#include "functions/citus.h"
#include "functions/hidden_table.h"
#include "hooks.h"
#include "nodes/adaptive/exec/consumers.h"
#include "nodes/adaptive/exec/input.h"
#include "nodes/adaptive/plan/native_join.h"
#include "nodes/distance/exec/distance_join.h"
#include "nodes/distance/plan/path.h"
#include "nodes/function/exec/join_scan.h"
#include "nodes/function/plan/path.h"
#include "nodes/hash/exec/hash_join.h"
#include "nodes/hash/plan/path.h"
#include "nodes/index_scan/exec/index_scan.h"
#include "nodes/index_scan/plan/path.h"
#include "nodes/knn/exec/knn_join.h"
#include "nodes/knn/plan/path.h"
#include "nodes/lookup/exec/matches.h"
#include "nodes/lookup/plan/lookup.h"
#include "nodes/lookup/plan/place.h"
#include "nodes/lookup/plan/workers.h"
#include "nodes/shared/counters.h"
#include "nodes/shared/plan/aggregate_hook.h"
#include "nodes/shared/plan/cost.h"
#include "nodes/shared/node_names.h"
#include "nodes/shared/plan/tree.h"
#include "release.h"
#include "rewrites/lookups.h"
#include "rewrites/outer_product.h"
#include "rewrites/ranked_paths.h"
#include "rewrites/ranks.h"
#include "rewrites/replan.h"
#include "rewrites/unexplained.h"
#include "support/compat.h"
#include "support/settings.h"
#include "tables/read_plan.h"

/* A node offers paths for joins, or for single items of FROM. */
typedef struct PlanNode
{
	const CustomScanMethods *methods;
	const bool *is_enabled; /* its setting, or NULL if it has none */
	set_join_pathlist_hook_type add_join_paths;
	void (*add_scan_paths)(PlannerInfo *root, RelOptInfo *rel, RangeTblEntry *entry);
} PlanNode;

/* Nodes are asked in this order. The hash join is last, since it gives way to the others' paths. */
static const PlanNode nodes[] = {
	{&gj_join_scan_methods, .add_scan_paths = gj_add_join_scan_paths},
	{&gj_join_input_methods},
	{&gj_join_matches_methods, .add_scan_paths = gj_add_lookup_paths},
	{&gj_index_scan_methods, &gj_enable_distance_join, .add_scan_paths = gj_add_index_scan_paths},
	{&gj_distance_join_methods, &gj_enable_distance_join, gj_add_distance_paths},
	{&gj_knn_join_methods, &gj_enable_distance_join, gj_add_knn_paths},
	{&gj_hash_join_methods, &gj_enable_hash_join, gj_add_hash_paths},
};

static const GjRewrite rewrites[] = {gj_limit_ranked_pairs, gj_isolate_lookups, NULL};

/* What gpujoin.explain_choice says of a distance that no node and no rewrite has explained. */
static const char unoffered_distance[] =
	"PostgreSQL offers no join that limits the distance. Write JOIN ... ON distance <= r with "
	"nothing of a third table in it, or LATERAL (SELECT ... ORDER BY distance LIMIT k).";

static planner_hook_type next_planner;
static GJ_RELATION_HOOK_TYPE next_relation_info;
static set_rel_pathlist_hook_type next_scan_paths;
static set_join_pathlist_hook_type next_join_paths;
static create_upper_paths_hook_type next_upper_paths;
static ExecutorStart_hook_type next_executor_start;

static bool has_citus;

static bool
is_enabled(const PlanNode *node)
{
	return node->is_enabled == NULL || *node->is_enabled;
}

/* Planning nests, so the globals that describe the statement are put back afterwards. */
static PlannedStmt *
plan_statement(Query *statement, const char *text, int options,
			   ParamListInfo parameters GJ_PLANNER_PARAMETERS)
{
	const char *outer_text = gj_planned_text;
	bool outer_forbids_nodes = gj_citus_forbids_nodes;
	GjLookups outer_lookups = gj_lookups;
	uint64 paying_joins = gj_paying_joins_planned;
	uint64 explained = gj_choices_explained;
	bool owes_answer =
		gj_explain_choices && gj_enable_distance_join && gj_measures_between_relations(statement);
	PlannedStmt *plan = NULL;

	if (has_citus)
		gj_prepare_for_citus(statement, text, &options);
	gj_planned_text = text;
	gj_lookups = (GjLookups){.parameters = parameters};
	PG_TRY();
	{
		plan = gj_plan_with_rewrites(rewrites, next_planner, statement, text, options,
									 parameters GJ_PLANNER_ARGUMENTS);
	}
	PG_FINALLY();
	{
		gj_planned_text = outer_text;
		gj_lookups = outer_lookups;
		gj_citus_forbids_nodes = outer_forbids_nodes;
	}
	PG_END_TRY();

	if (owes_answer && gj_choices_explained == explained)
		gj_explain_choice(
			GJ_DISTANCE_JOIN_NAME, false, "%s%s", unoffered_distance,
			GJ_GATES_CUSTOM_JOINS ? "" : " Leave out any condition that mentions neither table.");

	/* Such a join is charged like PostgreSQL's own, which would ask for far too much compiling. */
	if (gj_paying_joins_planned != paying_joins)
		plan->jitFlags = PGJIT_NONE;
	return plan;
}

static void
adjust_relation_info(GJ_RELATION_HOOK_PARAMETERS)
{
	const RangeTblEntry *entry = planner_rt_fetch(rel->relid, root);

	if (next_relation_info != NULL)
		next_relation_info(GJ_RELATION_HOOK_ARGUMENTS);
	if (entry->rtekind != RTE_RELATION)
		return;
	gj_choose_table_readers(entry->relid, entry->inh, rel);
	gj_keep_order_exact(root, rel);
	gj_choose_lookup_workers(root, rel);
}

static void
add_scan_paths(PlannerInfo *root, RelOptInfo *rel, Index index, RangeTblEntry *entry)
{
	/* Check calls from subqueries that were merged into this level against its WITH queries. */
	gj_check_hidden_tables(root, (Node *) entry->functions);
	gj_allow_outer_product(root, rel, entry);
	for (const PlanNode *node = nodes; node < nodes + lengthof(nodes); node++)
		if (node->add_scan_paths != NULL && is_enabled(node))
			node->add_scan_paths(root, rel, entry);
	if (next_scan_paths != NULL)
		next_scan_paths(root, rel, index, entry);
}

static void
add_join_paths(PlannerInfo *root, RelOptInfo *join, RelOptInfo *outer, RelOptInfo *inner,
			   JoinType type, JoinPathExtraData *extra)
{
	if (gj_is_native_join(outer))
		return;
	if (next_join_paths != NULL)
		next_join_paths(root, join, outer, inner, type, extra);
	if (IS_GROUPED_REL(join))
		return;
	for (const PlanNode *node = nodes; node < nodes + lengthof(nodes); node++)
		if (node->add_join_paths != NULL && is_enabled(node))
			node->add_join_paths(root, join, outer, inner, type, extra);
	gj_weigh_ranked_join(root, join, outer, inner);
}

static void
add_upper_paths(PlannerInfo *root, UpperRelationKind stage, RelOptInfo *input, RelOptInfo *output,
				void *extra)
{
	if (stage == UPPERREL_GROUP_AGG)
		gj_add_fused_paths(root, input, output, extra);
	if (next_upper_paths != NULL)
		next_upper_paths(root, stage, input, output, extra);
	if (stage == UPPERREL_FINAL)
	{
		gj_place_lookup_joins(root, output);
		gj_let_workers_look_up(root, output);
		gj_name_row_identities(root, output);
	}
}

static void
start_executor(QueryDesc *query, int flags)
{
	uint64 before = gj_nodes_begun;

	next_executor_start(query, flags);
	if (gj_nodes_begun == before || query->planstate == NULL || (flags & EXEC_FLAG_EXPLAIN_ONLY))
		return;
	gj_find_consumers(query);
	gj_plan_releases(query);
}

void
gj_install_hooks(void)
{
	for (const PlanNode *node = nodes; node < nodes + lengthof(nodes); node++)
		RegisterCustomScanMethods(node->methods);
	has_citus = gj_citus_is_loaded();

	next_planner = planner_hook != NULL ? planner_hook : standard_planner;
	planner_hook = plan_statement;
	next_relation_info = GJ_RELATION_HOOK;
	GJ_RELATION_HOOK = adjust_relation_info;
	next_scan_paths = set_rel_pathlist_hook;
	set_rel_pathlist_hook = add_scan_paths;
	next_join_paths = set_join_pathlist_hook;
	set_join_pathlist_hook = add_join_paths;
	next_upper_paths = create_upper_paths_hook;
	create_upper_paths_hook = add_upper_paths;
	next_executor_start = ExecutorStart_hook != NULL ? ExecutorStart_hook : standard_ExecutorStart;
	ExecutorStart_hook = start_executor;
}
