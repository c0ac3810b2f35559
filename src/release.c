/*
 * release.c
 *		Finding the joins that will not be rescanned, and the nodes that can leave them unread.
 *
 * A join marked runs_once releases itself after its last row. That leaves joins that are stopped
 * early, as by a LIMIT, and parallel ones, which must outlast their workers. So a Limit, a Gather,
 * an initplan or a branch of an Append above them gets a wrapper. When that node has no more rows,
 * the wrapper waits for any workers below to end, and releases every join below. A rescan that was
 * not foreseen only has to build again.
 */
#include "postgres.h"

#include "access/parallel.h"
#include "executor/executor.h"
#include "lib/ilist.h"
#include "nodes/nodeFuncs.h"

#include "nodes/function/exec/join_scan.h"
#include "nodes/shared/exec/join_state.h"
#include "release.h"

typedef struct Wrapper
{
	dlist_node link;
	MemoryContextCallback forget;
	PlanState *node;
	ExecProcNodeMtd next_row; /* the node's own ExecProcNode */
	bool needs_one_row;       /* it is the subquery of an EXISTS */
	List *joins;
} Wrapper;

/* What is known of a node from those above it. */
typedef struct Walk
{
	PlanState *parent;
	bool is_rescanned;
	bool may_wrap;
	List *joins; /* found so far under the parent */
} Walk;

/* The wrappers of all running queries, with the most recently used first. */
static dlist_head wrappers = DLIST_STATIC_INIT(wrappers);

static void
release_joins(Wrapper *wrapper)
{
	ListCell *cell;

	Assert(!IsParallelWorker());

	/* This ends any parallel workers below. */
	(void) ExecShutdownNode(wrapper->node);
	foreach (cell, wrapper->joins)
		if (gj_has_join_state(lfirst(cell)))
			gj_join_state_release(lfirst(cell));
		else
			gj_join_scan_release(lfirst(cell));
}

static Wrapper *
find_wrapper(const PlanState *node)
{
	dlist_iter iterator;

	dlist_foreach (iterator, &wrappers)
	{
		Wrapper *wrapper = dlist_container(Wrapper, link, iterator.cur);

		if (wrapper->node == node)
		{
			dlist_move_head(&wrappers, &wrapper->link);
			return wrapper;
		}
	}
	elog(ERROR, "a plan node has lost its gpujoin wrapper");
}

static TupleTableSlot *
next_row_or_release(PlanState *node)
{
	Wrapper *wrapper = find_wrapper(node);
	TupleTableSlot *row;

	/* A node replaces its ExecProcNode on the first call, so that is read back afterwards. */
	node->ExecProcNode = wrapper->next_row;
	row = ExecProcNode(node);
	wrapper->next_row = node->ExecProcNode;
	if (TupIsNull(row) || wrapper->needs_one_row)
		release_joins(wrapper);
	else
		node->ExecProcNode = next_row_or_release;
	return row;
}

static void
forget_wrapper(void *wrapper)
{
	dlist_delete(&((Wrapper *) wrapper)->link);
}

static void
wrap(PlanState *node, List *joins, bool needs_one_row)
{
	Wrapper *wrapper = palloc(sizeof(Wrapper));

	*wrapper = (Wrapper){.forget = {forget_wrapper, wrapper},
						 .node = node,
						 .next_row = node->ExecProcNode,
						 .needs_one_row = needs_one_row,
						 .joins = joins};
	dlist_push_tail(&wrappers, &wrapper->link);
	MemoryContextRegisterResetCallback(CurrentMemoryContext, &wrapper->forget);
	node->ExecProcNode = next_row_or_release;
}

static const SubPlan *
find_subplan(List *subplans, const PlanState *node)
{
	ListCell *cell;

	foreach (cell, subplans)
		if (lfirst_node(SubPlanState, cell)->planstate == node)
			return lfirst_node(SubPlanState, cell)->subplan;
	return NULL;
}

static bool
is_gather(const PlanState *node)
{
	return IsA(node, GatherState) || IsA(node, GatherMergeState);
}

/* Whether the nodes under this one may be run more than once. */
static bool
is_rescanned(const PlanState *node, const Walk *above, bool is_initplan)
{
	const PlanState *parent = above->parent;
	bool is_subplan = parent != NULL && find_subplan(parent->subPlan, node) != NULL;
	bool keeps_rows = is_initplan || is_subplan || IsA(node, MaterialState) ||
					  IsA(node, SortState) || IsA(node, HashState);

	if (keeps_rows && bms_is_empty(node->plan->extParam))
		return false;
	return above->is_rescanned || is_subplan ||
		   (parent != NULL && innerPlanState(parent) == node &&
			(IsA(parent, NestLoopState) || IsA(parent, RecursiveUnionState)));
}

static bool
visit(PlanState *node, void *context)
{
	Walk *above = context;
	const PlanState *parent = above->parent;
	const SubPlan *initplan = parent != NULL ? find_subplan(parent->initPlan, node) : NULL;
	Walk walk = {node, is_rescanned(node, above, initplan != NULL),
				 above->may_wrap && !is_gather(node)};
	bool is_branch = parent != NULL && (IsA(parent, AppendState) || IsA(parent, MergeAppendState));

	(void) planstate_tree_walker(node, visit, &walk);
	if (gj_has_join_state(node))
		((GjJoinState *) node)->runs_once = !walk.is_rescanned;
	if (gj_has_join_state(node) || gj_is_join_scan(node))
		walk.joins = lappend(walk.joins, node);

	if (walk.joins != NIL && above->may_wrap && !walk.is_rescanned &&
		(initplan != NULL || is_branch || is_gather(node) || IsA(node, LimitState)))
		wrap(node, walk.joins, initplan != NULL && initplan->subLinkType == EXISTS_SUBLINK);
	above->joins = list_concat(above->joins, walk.joins);
	return false;
}

/* A WITH query that writes is run to its end after the plan above it has finished. */
void
gj_plan_releases(QueryDesc *query)
{
	Walk walk = {.may_wrap = !IsParallelWorker() && !query->plannedstmt->hasModifyingCTE};
	MemoryContext outer = MemoryContextSwitchTo(query->estate->es_query_cxt);

	(void) visit(query->planstate, &walk);
	MemoryContextSwitchTo(outer);
}
