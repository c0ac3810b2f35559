/*
 * compat.h
 *		All the differences between the supported versions of PostgreSQL.
 *
 * Where only a function's arguments differ, callers pass those of the newest version.
 */
#ifndef GPUJOIN_SUPPORT_COMPAT_H
#define GPUJOIN_SUPPORT_COMPAT_H

#if PG_VERSION_NUM < 150000
#error "gpujoin needs PostgreSQL 15 or later"
#endif

#include "access/amapi.h"
#include "access/genam.h"
#include "access/tableam.h"
#include "access/toast_internals.h"
#include "catalog/pg_proc.h"
#include "commands/explain.h"
#include "commands/vacuum.h"
#include "executor/executor.h"
#include "executor/instrument.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/plancat.h"
#include "optimizer/planner.h"
#include "rewrite/rewriteManip.h"
#include "tcop/tcopprot.h"
#include "utils/acl.h"
#include "utils/rel.h"
#include "utils/typcache.h"
#include "utils/wait_event.h"

#if PG_VERSION_NUM >= 160000
#include "utils/conffiles.h"
#include "varatt.h"
#else
extern void _PG_init(void);
#endif

#if PG_VERSION_NUM < 170000
#define WaitEventExtensionNew(name) ((void) (name), PG_WAIT_EXTENSION)
#endif

#if PG_VERSION_NUM >= 180000
#include "commands/explain_format.h"
#include "commands/explain_state.h"

/* What ExecutorRun_hook takes after the number of rows. */
#define GJ_RUN_PARAMETERS
#define GJ_RUN_ARGUMENTS
#else
#define GJ_RUN_PARAMETERS , bool once
#define GJ_RUN_ARGUMENTS , once
#endif

#if PG_VERSION_NUM >= 190000
/* What planner_hook takes after the parameters. */
#define GJ_PLANNER_PARAMETERS , ExplainState *es
#define GJ_PLANNER_ARGUMENTS , es

/* The hook that may change what the planner knows of a relation, which is root's rel. */
#define GJ_RELATION_HOOK build_simple_rel_hook
#define GJ_RELATION_HOOK_TYPE build_simple_rel_hook_type
#define GJ_RELATION_HOOK_PARAMETERS PlannerInfo *root, RelOptInfo *rel, RangeTblEntry *rte
#define GJ_RELATION_HOOK_ARGUMENTS root, rel, rte

#define GJ_SIGNAL_ARGUMENTS postgres_signal_arg, pg_siginfo
#define GJ_OLDER_PATHS(each)
typedef const Var GjReplacedVar;
#else
#define GJ_PLANNER_PARAMETERS
#define GJ_PLANNER_ARGUMENTS
#define GJ_RELATION_HOOK get_relation_info_hook
#define GJ_RELATION_HOOK_TYPE get_relation_info_hook_type
#define GJ_RELATION_HOOK_PARAMETERS PlannerInfo *root, Oid relation, bool is_parent, RelOptInfo *rel
#define GJ_RELATION_HOOK_ARGUMENTS root, relation, is_parent, rel
#define GJ_SIGNAL_ARGUMENTS postgres_signal_arg
#define GJ_OLDER_PATHS(each) each(UpperUniquePath)
typedef Var GjReplacedVar;

#define DomainHasConstraints(type, has_volatile) DomainHasConstraints(type)
#define ExecAllocTableSlot(table, type, ops, flags) ExecAllocTableSlot(table, type, ops)
#define ExecInitScanTupleSlot(estate, scan, type, ops, flags)                                      \
	ExecInitScanTupleSlot(estate, scan, type, ops)
#define IS_GROUPED_REL(rel) false
#define TupleDescFinalize(type)
#define pg_plan_query(query, text, options, parameters, es)                                        \
	pg_plan_query(query, text, options, parameters)
#define table_beginscan(table, snapshot, count, keys, flags)                                       \
	table_beginscan(table, snapshot, count, keys)
#define table_beginscan_parallel(table, scan, flags) table_beginscan_parallel(table, scan)
#define table_index_fetch_begin(table, flags) table_index_fetch_begin(table)
#endif

/* Whether a custom join may have a condition that mentions neither of its sides. */
#define GJ_GATES_CUSTOM_JOINS (PG_VERSION_NUM >= 170000)

/* Whether EXPLAIN looks for the definition of each window that a call names. */
#define GJ_EXPLAINS_WINDOWS (PG_VERSION_NUM >= 180000)

/* Whether the partial state of sum(bigint) is sent in the form of a numeric. */
#define GJ_SUMS_BIGINTS_AS_NUMERIC (PG_VERSION_NUM < 190000)

/* Queries */

/* The outer joins that can make a column NULL. Before 16 a column does not say. */
static inline Bitmapset *
gj_nulling_rels(const Var *column)
{
#if PG_VERSION_NUM >= 160000
	return column->varnullingrels;
#else
	return NULL;
#endif
}

static inline void
gj_set_nulling_rels(Var *column, Bitmapset *joins)
{
#if PG_VERSION_NUM >= 160000
	column->varnullingrels = joins;
#endif
}

/* Gives a level the permissions to check of another, or none. Before 16 its entries have them. */
static inline void
gj_set_permissions(Query *level, const Query *from)
{
#if PG_VERSION_NUM >= 160000
	level->rteperminfos = from != NULL ? from->rteperminfos : NIL;
#endif
}

/* Whether an entry of a range table stands for the columns of GROUP BY. */
static inline bool
gj_is_group_entry(const RangeTblEntry *entry)
{
#if PG_VERSION_NUM >= 180000
	return entry->rtekind == RTE_GROUP;
#else
	return false;
#endif
}

static inline List *
gj_group_entry_expressions(const RangeTblEntry *entry)
{
#if PG_VERSION_NUM >= 180000
	return entry->groupexprs;
#else
	return NIL;
#endif
}

static inline void
gj_set_reverse_sort(SortGroupClause *order, bool descends)
{
#if PG_VERSION_NUM >= 180000
	order->reverse_sort = descends;
#endif
}

/*
 * Folds the constants of an expression whose columns need not be those of root's range table. From
 * 19 on, the planner looks up whether a column can be NULL, unless it is of an outer level.
 */
static inline Node *
gj_fold_constants(PlannerInfo *root, Node *expression)
{
#if PG_VERSION_NUM >= 190000
	expression = copyObject(expression);
	IncrementVarSublevelsUp(expression, 1, 0);
	expression = copyObject(eval_const_expressions(root, expression));
	IncrementVarSublevelsUp(expression, -1, 1);
	return expression;
#else
	return eval_const_expressions(root, expression);
#endif
}

/* Planning */

/* Gives a join its inputs' count of disabled nodes. Before 18, their costs carry that instead. */
static inline void
gj_inherit_disabled_nodes(Path *join, const Path *outer, const Path *inner)
{
#if PG_VERSION_NUM >= 180000
	join->disabled_nodes = outer->disabled_nodes + inner->disabled_nodes;
#endif
}

static inline void
gj_copy_disabled_nodes(Path *to, const Path *from)
{
#if PG_VERSION_NUM >= 180000
	to->disabled_nodes = from->disabled_nodes;
#endif
}

/* The items of GROUP BY that an Agg compares. */
static inline List *
gj_group_clauses(const PlannerInfo *root)
{
#if PG_VERSION_NUM >= 160000
	return root->processed_groupClause;
#else
	return root->parse->groupClause;
#endif
}

static inline bool
gj_pathkey_descends(const PathKey *key)
{
#if PG_VERSION_NUM >= 180000
	return key->pk_cmptype == COMPARE_GT;
#else
	return key->pk_strategy == BTGreaterStrategyNumber;
#endif
}

/* See GJ_GATES_CUSTOM_JOINS. */
static inline void
gj_set_gates(CustomPath *join, List *restrictions)
{
#if PG_VERSION_NUM >= 170000
	join->custom_restrictinfo = restrictions;
#endif
}

static inline List *
gj_run_condition(const WindowAggPath *window)
{
#if PG_VERSION_NUM >= 170000
	return window->runCondition;
#else
	return window->winclause->runCondition;
#endif
}

static inline bool
gj_sorts_outer_incrementally(const MergePath *merge)
{
#if PG_VERSION_NUM >= 180000
	return merge->outer_presorted_keys > 0;
#else
	return false;
#endif
}

/* Before 19, enable_mergejoin is looked at for each join. */
static inline void
gj_forbid_merge_joins(RelOptInfo *join)
{
#if PG_VERSION_NUM >= 190000
	join->pgs_mask &= ~PGS_MERGEJOIN_ANY;
#endif
}

/* Drops what the planner has made from a relation's paths. */
static inline void
gj_forget_derived_rels(RelOptInfo *rel)
{
#if PG_VERSION_NUM >= 190000
	rel->unique_rel = rel->grouped_rel = NULL;
#else
	rel->cheapest_unique_path = NULL;
#endif
}

/* From 19 on, the join hook may get a copy of a semi join's side, whose paths make it unique. */
static inline RelOptInfo *
gj_rel_with_duplicates(PlannerInfo *root, RelOptInfo *rel)
{
#if PG_VERSION_NUM >= 190000
	RelOptInfo *plain =
		IS_SIMPLE_REL(rel) ? root->simple_rel_array[rel->relid] : find_join_rel(root, rel->relids);

	if (plain != NULL && plain->unique_rel == rel)
		return plain;
#endif
	return rel;
}

/* Whether a table's own conditions fix all the columns of a unique index. */
static inline bool
gj_has_unique_restrictions(PlannerInfo *root, RelOptInfo *rel)
{
#if PG_VERSION_NUM >= 190000
	return relation_has_unique_index_for(root, rel, NIL, NULL);
#else
	return relation_has_unique_index_for(root, rel, NIL, NIL, NIL);
#endif
}

static inline Path *
gj_append_path(PlannerInfo *root, RelOptInfo *rel, List *paths)
{
#if PG_VERSION_NUM >= 190000
	return (Path *) create_append_path(root, rel, (AppendPathInput){paths}, NIL, NULL, 0, false,
									   rel->rows);
#else
	return (Path *) create_append_path(root, rel, paths, NIL, NIL, NULL, 0, false, rel->rows);
#endif
}

static inline Path *
gj_subquery_scan_path(PlannerInfo *root, RelOptInfo *rel, Path *subpath)
{
#if PG_VERSION_NUM >= 160000
	return (Path *) create_subqueryscan_path(root, rel, subpath, true, NIL, NULL);
#else
	return (Path *) create_subqueryscan_path(root, rel, subpath, NIL, NULL);
#endif
}

static inline PlannerInfo *
gj_plan_subquery(PlannerInfo *root, Query *subquery)
{
#if PG_VERSION_NUM >= 190000
	return subquery_planner(root->glob, subquery, choose_plan_name(root->glob, "gpujoin", true),
							root, NULL, false, 0, NULL);
#elif PG_VERSION_NUM >= 170000
	return subquery_planner(root->glob, subquery, root, false, 0, NULL);
#else
	return subquery_planner(root->glob, subquery, root, false, 0);
#endif
}

/* Execution and storage */

static inline AclResult
gj_function_aclcheck(Oid function, Oid role)
{
#if PG_VERSION_NUM >= 160000
	return object_aclcheck(ProcedureRelationId, function, role, ACL_EXECUTE);
#else
	return pg_proc_aclcheck(function, role, ACL_EXECUTE);
#endif
}

/* The states of pruning that all instances of an Append share. */
static inline List *
gj_shared_prunings(const EState *estate)
{
#if PG_VERSION_NUM >= 180000
	return estate->es_part_prune_states;
#else
	return NIL;
#endif
}

/* The path of a relation's first file, from the data directory. */
static inline void
gj_relation_file(Relation relation, char *path, size_t size)
{
#if PG_VERSION_NUM >= 180000
	strlcpy(path, relpathbackend(relation->rd_locator, relation->rd_backend, MAIN_FORKNUM).str,
			size);
#else
#if PG_VERSION_NUM >= 160000
	char *made = relpathbackend(relation->rd_locator, relation->rd_backend, MAIN_FORKNUM);
#else
	char *made = relpathbackend(relation->rd_node, relation->rd_backend, MAIN_FORKNUM);
#endif

	strlcpy(path, made, size);
	pfree(made);
#endif
}

static inline void
gj_vacuum_delay_point(void)
{
#if PG_VERSION_NUM >= 180000
	vacuum_delay_point(false);
#else
	vacuum_delay_point();
#endif
}

/* What an index's handler returns. Before 19 the caller frees it. */
static inline const IndexAmRoutine *
gj_handed_routine(const IndexAmRoutine *routine)
{
#if PG_VERSION_NUM >= 190000
	return routine;
#else
	return memcpy(palloc(sizeof(IndexAmRoutine)), routine, sizeof(IndexAmRoutine));
#endif
}

/* Begins a scan of a TOAST table with one key. *snapshot is scratch space that must outlast it. */
static inline IndexScanDesc
gj_begin_toast_scan(Relation table, Relation index, SnapshotData *snapshot)
{
#if PG_VERSION_NUM >= 190000
	return index_beginscan(table, index, get_toast_snapshot(), NULL, 1, 0, 0);
#elif PG_VERSION_NUM >= 180000
	return index_beginscan(table, index, get_toast_snapshot(), NULL, 1, 0);
#else
	init_toast_snapshot(snapshot);
	return index_beginscan(table, index, snapshot, 1, 0);
#endif
}

#endif
