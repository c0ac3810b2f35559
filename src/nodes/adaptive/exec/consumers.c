/*
 * consumers.c
 *		A walk down the plan that tells each node how eagerly those above it read.
 */
#include "postgres.h"

#include <math.h>

#include "access/parallel.h"
#include "nodes/nodeFuncs.h"

#include "nodes/adaptive/exec/consumers.h"
#include "support/compat.h"
#include "support/settings.h"

/* A client that insists on one row asks for two. */
#define ROWS_FOR_ONE 2

typedef enum Appetite
{
	READS_ALL,
	READS_LIKE_CLIENT,
	MAY_STOP
} Appetite;

typedef struct Readers
{
	Appetite appetite;
	GjDemand demand;
} Readers;

typedef struct Walk
{
	PlanState *parent;
	Readers readers;  /* of the parent */
	Readers *of_ctes; /* by plan_id: the least eager of each WITH query's scans so far */
	bool *has_changed;
} Walk;

/* The innermost call of ExecutorRun(). After an error it is stale, so estate is only compared. */
typedef struct Fetch
{
	const EState *estate;
	uint64 rows; /* 0 for all */
} Fetch;

static Fetch fetch;
static ExecutorRun_hook_type next_executor_run;

static const SubPlan *
find_subplan(const PlanState *parent, const PlanState *node)
{
	ListCell *cell;

	foreach (cell, list_concat_copy(parent->initPlan, parent->subPlan))
		if (lfirst_node(SubPlanState, cell)->planstate == node)
			return lfirst_node(SubPlanState, cell)->subplan;
	return NULL;
}

static Appetite
appetite_for(const PlanState *node, const SubPlan *subplan, const Walk *above)
{
	const PlanState *parent = above->parent;

	if (subplan != NULL)
		return subplan->subLinkType <= ANY_SUBLINK && !subplan->useHashTable ? MAY_STOP : READS_ALL;
	if (IsA(parent, SortState) || IsA(parent, HashState) || IsA(parent, ModifyTableState) ||
		(IsA(parent, AggState) && ((const Agg *) parent->plan)->aggstrategy != AGG_SORTED))
		return READS_ALL;
	if (IsA(parent, LimitState) || IsA(parent, MergeJoinState) ||
		(IsA(parent, NestLoopState) && node == innerPlanState(parent) &&
		 ((const JoinState *) parent)->single_match))
		return MAY_STOP;
	return above->readers.appetite;
}

/* A demand passes down through the nodes that return no more rows than they read. */
static GjDemand
demand_for(const Walk *above)
{
	const PlanState *parent = above->parent;
	GjDemand demand = above->readers.demand;

	if (IsA(parent, LimitState))
		return above->readers.appetite != MAY_STOP
				   ? (GjDemand){(const LimitState *) parent, demand.is_clients}
				   : (GjDemand){0};
	if (IsA(parent, SubqueryScanState) || IsA(parent, ResultState) || IsA(parent, MaterialState) ||
		IsA(parent, UniqueState) || IsA(parent, LockRowsState) || IsA(parent, WindowAggState) ||
		IsA(parent, AggState) || IsA(parent, IncrementalSortState) || IsA(parent, GatherState))
		return demand;
	return (GjDemand){0};
}

static Readers
readers_of(const PlanState *node, const Walk *above)
{
	const SubPlan *subplan;
	Appetite appetite;

	if (above->parent == NULL)
		return (Readers){READS_LIKE_CLIENT, {.is_clients = !IsParallelWorker()}};
	subplan = find_subplan(above->parent, node);
	if (subplan != NULL && subplan->subLinkType == CTE_SUBLINK)
		return above->of_ctes[subplan->plan_id];
	appetite = appetite_for(node, subplan, above);
	return (Readers){appetite,
					 subplan != NULL || appetite == READS_ALL ? (GjDemand){0} : demand_for(above)};
}

static bool
visit(PlanState *node, void *context)
{
	Walk walk = *(Walk *) context;

	walk.readers = readers_of(node, context);
	walk.parent = node;
	if (IsA(node, CteScanState) &&
		walk.of_ctes[((CteScan *) node->plan)->ctePlanId].appetite < walk.readers.appetite)
	{
		walk.of_ctes[((CteScan *) node->plan)->ctePlanId] = walk.readers;
		*walk.has_changed = true;
	}
	if (gj_has_join_state(node))
	{
		GjJoinState *join_state = (GjJoinState *) node;
		const GjMatchOptions *options = &join_state->plan.options;

		join_state->is_read_whole =
			walk.readers.appetite == READS_ALL ||
			(walk.readers.appetite == READS_LIKE_CLIENT && !options->forecast.is_for_cursor);
		join_state->demand = walk.readers.demand;
		join_state->follows_client =
			walk.readers.appetite != READS_ALL && !join_state->fallback.is_all_or_nothing;
		if (!join_state->fallback.is_forced && !join_state->fallback.is_all_or_nothing)
			join_state->fallback.starts_in_engine &= join_state->is_read_whole;
	}
	return planstate_tree_walker(node, visit, &walk);
}

/* A WITH query is visited before its scans, so the walk is repeated until it learns nothing new. */
void
gj_find_consumers(QueryDesc *query)
{
	bool has_changed = true;
	Walk walk = {.of_ctes =
					 palloc0((list_length(query->plannedstmt->subplans) + 1) * sizeof(Readers)),
				 .has_changed = &has_changed};

	while (has_changed)
	{
		has_changed = false;
		(void) visit(query->planstate, &walk);
	}
	pfree(walk.of_ctes);
}

double
gj_rows_demanded(const GjJoinState *join_state)
{
	const EState *estate = join_state->css.ss.ps.state;
	const LimitState *limit = join_state->demand.limit;
	double rows = INFINITY;

	if (join_state->demand.is_clients && fetch.estate != estate)
		return 0;
	if (join_state->demand.is_clients && fetch.rows > 0)
		rows = (double) fetch.rows - (double) estate->es_processed;
	if (limit != NULL && !limit->noCount)
		rows = Min(rows, (double) limit->offset + (double) limit->count - (double) limit->position);
	return limit != NULL || join_state->demand.is_clients ? rows : 0;
}

bool
gj_client_may_stop(const GjJoinState *join_state)
{
	return join_state->follows_client && fetch.estate == join_state->css.ss.ps.state &&
		   fetch.rows > 0 && !join_state->plan.options.forecast.is_for_cursor;
}

bool
gj_client_takes_one_row(const GjJoinState *join_state)
{
	return gj_client_may_stop(join_state) && join_state->demand.is_clients &&
		   fetch.rows <= ROWS_FOR_ONE;
}

static void
run_executor(QueryDesc *query, ScanDirection direction, uint64 rows GJ_RUN_PARAMETERS)
{
	Fetch outer = fetch;

	fetch = (Fetch){query->estate, rows};
	next_executor_run(query, direction, rows GJ_RUN_ARGUMENTS);
	fetch = outer;
}

void
gj_watch_fetches(void)
{
	next_executor_run = ExecutorRun_hook != NULL ? ExecutorRun_hook : standard_ExecutorRun;
	ExecutorRun_hook = run_executor;
}
