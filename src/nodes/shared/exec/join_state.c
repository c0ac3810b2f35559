/*
 * join_state.c
 *		A join state's life in a plan node: start, rescans, parallel query, EXPLAIN and end.
 *
 *	unbuilt  -> built     gj_join_state_build(), on the first row; build.c says who waits
 *	built    -> unbuilt   a rescan that changes the inner rows, or a parallel leader's shutdown
 *	built    -> finished  gj_join_state_release() frees the job and the rows
 *	finished -> unbuilt   any rescan
 *
 * If a parallel join is sure to use the engine, the leader creates the job before any worker is
 * launched. Otherwise the first process that wants it does. Nothing here waits for another process.
 */
#include "postgres.h"

#include "access/parallel.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "utils/memutils.h"
#include "utils/ruleutils.h"

#include "client/explain.h"
#include "nodes/shared/counters.h"
#include "nodes/shared/exec/records.h"
#include "support/compat.h"
#include "support/ensure.h"
#include "support/privileges.h"
#include "support/settings.h"

#define FIRST_CAPACITY 64

uint64 gj_nodes_begun;

static void
drop_block(GjJoinState *join_state)
{
	GjBlock *block = &join_state->block;

	*block = (GjBlock){.rows = block->rows,
					   .capacity = block->capacity,
					   .spare = block->spare,
					   .next_limit = join_state->plan.options.first_block_rows};
	gj_store_clear(&join_state->sides[GJ_OUTER].store);
	join_state->self.step = GJ_SELF_OFF;
	join_state->serving.has_matches = false;
}

/* Points the stores at a parallel query's memory or, if shared is NULL, at this process's. */
static void
use_memory(GjJoinState *join_state, GjSharedBuild *shared, dsa_area *area)
{
	join_state->shared = shared != NULL ? shared : &join_state->own;
	gj_store_use(&join_state->sides[GJ_INNER].store, &join_state->shared->store, area);
	gj_store_use(&join_state->partners.preread, &join_state->shared->preread, area);
}

static void
drop_build(GjJoinState *join_state)
{
	gj_store_clear(&join_state->sides[GJ_INNER].store);
	gj_partners_clear(&join_state->partners);
	gj_fallback_release(&join_state->fallback);
	memset(join_state->inner_by_group, 0, sizeof(join_state->inner_by_group));
	MemoryContextReset(join_state->job_context);
	for (int side = 0; side < GJ_SIDE_COUNT; side++)
	{
		join_state->sides[side].writer = (GjRowWriter){0};
		join_state->sides[side].shape_writer = (GjShapeWriter){0};
	}
	join_state->job = NULL;
	join_state->block_bytes = 0;
	join_state->built = false;
}

static void
begin_sides(GjJoinState *join_state, EState *estate, int eflags)
{
	CustomScanState *node = &join_state->css;
	List *plans = castNode(CustomScan, node->ss.ps.plan)->custom_plans;
	int first_column = 0;

	/* Only the outer plan is sure to be read again on a rescan. */
	for (int index = 0; index < GJ_SIDE_COUNT; index++)
	{
		GjSide side = index == 0 ? GJ_OUTER : GJ_INNER;
		PlanState *child = ExecInitNode(list_nth(plans, index), estate,
										side == GJ_INNER ? eflags & ~EXEC_FLAG_REWIND : eflags);

		node->custom_ps = lappend(node->custom_ps, child);
		gj_side_init(&join_state->sides[side], node, &join_state->plan, side, child, first_column);
		first_column += join_state->sides[side].store.columns->natts;
	}
	GJ_ENSURE(first_column <= node->ss.ss_ScanTupleSlot->tts_tupleDescriptor->natts);
	join_state->sides[GJ_INNER].store.limit = gj_host_memory_limit();
	join_state->sides[GJ_OUTER].store.index = &join_state->block.store;
}

/* The engine compares keys and computes aggregates, so the executor checks no EXECUTE on them. */
static void
check_privileges(const CustomScan *scan)
{
	ListCell *cell;

	gj_check_calls((Node *) scan->custom_exprs);
	foreach (cell, scan->custom_scan_tlist)
		if (IsA(lfirst_node(TargetEntry, cell)->expr, Aggref))
			gj_check_calls(lfirst(cell));
}

static int *
plain_columns(List *targets)
{
	int *columns = palloc(list_length(targets) * sizeof(int));
	ListCell *cell;

	foreach (cell, targets)
	{
		const Var *column = (const Var *) lfirst_node(TargetEntry, cell)->expr;

		if (!IsA(column, Var) || column->varno != INDEX_VAR || column->varattno <= 0)
			return NULL;
		columns[foreach_current_index(cell)] = column->varattno - 1;
	}
	return columns;
}

Node *
gj_join_state_create(Size size, const CustomExecMethods *methods)
{
	CustomScanState *node = (CustomScanState *) newNode(size, T_CustomScanState);

	node->methods = methods;
	return (Node *) node;
}

void
gj_join_state_begin(GjJoinState *join_state, const GjMatchMethods *methods, EState *estate,
					int eflags)
{
	PlanState *state = &join_state->css.ss.ps;
	TupleTableSlot *slot = join_state->css.ss.ss_ScanTupleSlot;
	const CustomScan *scan = castNode(CustomScan, state->plan);
	GjMatchPlan *plan = &join_state->plan;

	check_privileges(scan);
	join_state->methods = methods;
	*plan = gj_unpack_match(linitial(scan->custom_private), linitial(scan->custom_exprs));
	join_state->fallback.exists =
		list_length(scan->custom_plans) > GJ_SIDE_COUNT || plan->options.serves;
	join_state->fallback.is_forced =
		gj_force && (!plan->options.forecast.searches_index || gj_debug_switch_rows != 0);
	state->ps_ExprContext->ecxt_scantuple = ExecStoreAllNullTuple(slot);

	/* A parent may materialize the slot that it gets, which would disturb a row kept loaded. */
	if (state->ps_ProjInfo == NULL)
	{
		ExecInitResultSlot(state, &TTSOpsVirtual);
		ExecAssignProjectionInfo(state, slot->tts_tupleDescriptor);
	}
	join_state->result_columns = plain_columns(state->plan->targetlist);

	begin_sides(join_state, estate, eflags);
	gj_partners_init(join_state);
	if (plan->options.bound_kind == GJ_BOUND_FIXED)
		join_state->fixed_bound = ExecInitExpr(plan->bound, state);
	join_state->build_parameters = pull_paramids(
		(Expr *) list_make5(plan->positions[GJ_INNER], plan->groups[GJ_INNER], plan->keys[GJ_INNER],
							plan->bands[GJ_INNER], plan->bound));
	join_state->job_context =
		AllocSetContextCreate(CurrentMemoryContext, "gpujoin join", ALLOCSET_SMALL_SIZES);
	gj_nodes_begun++;
	join_state->block.capacity = FIRST_CAPACITY;
	join_state->block.rows = palloc(FIRST_CAPACITY * sizeof(GjOuterRow));
	join_state->block.spare = (GjSpareBlock){
		palloc(FIRST_CAPACITY * sizeof(GjOuterRow)), FIRST_CAPACITY,
		AllocSetContextCreate(CurrentMemoryContext, "gpujoin rows", ALLOCSET_DEFAULT_SIZES)};
	use_memory(join_state, NULL, NULL);
	drop_block(join_state);
}

void
gj_join_state_rescan(GjJoinState *join_state)
{
	Bitmapset *changed = join_state->css.ss.ps.chgParam;
	GjMatchSide *inner = &join_state->sides[GJ_INNER];

	for (int side = 0; changed != NULL && side < GJ_SIDE_COUNT; side++)
		UpdateChangedParamSet(join_state->sides[side].child, changed);
	drop_block(join_state);
	join_state->is_finished = false;
	join_state->partners.taken = join_state->partners.own_count;
	for (int side = 0; side < GJ_SIDE_COUNT; side++)
		join_state->sides[side].peeked = false;
	gj_side_rescan(&join_state->sides[GJ_OUTER]);

	/* gj_join_state_share_again() drops a shared build, and may have done so already. */
	if (join_state->shared != &join_state->own)
		gj_side_rescan(inner);
	else if (!join_state->built || join_state->serves_one_scan || inner->child->chgParam != NULL ||
			 bms_overlap(changed, join_state->build_parameters))
	{
		drop_build(join_state);
		gj_side_rescan(inner);
	}
}

void
gj_join_state_end(CustomScanState *node)
{
	GjJoinState *join_state = (GjJoinState *) node;

	use_memory(join_state, NULL, NULL);
	drop_build(join_state);
	drop_block(join_state);
	for (int side = 0; side < GJ_SIDE_COUNT; side++)
		ExecEndNode(join_state->sides[side].child);
}

Size
gj_join_state_estimate_shared(CustomScanState *node, ParallelContext *parallel)
{
	return sizeof(GjSharedBuild);
}

/* Readies the shared memory for a scan, and creates the job if that scan is sure to need it. */
static void
prepare_shared(GjJoinState *join_state)
{
	GjSharedBuild *shared = join_state->shared;

	gj_build_init(shared);
	shared->is_read_whole = join_state->is_read_whole;
	shared->starts_in_engine = join_state->fallback.starts_in_engine;
	if (join_state->fallback.stop >= GJ_NATIVE_NO_BUILD)
		shared->refusal = join_state->fallback.stop;
	else if (!join_state->fallback.is_soft || shared->starts_in_engine)
		gj_build_create_job(join_state);
}

void
gj_join_state_share(CustomScanState *node, ParallelContext *parallel, void *shared)
{
	GjJoinState *join_state = (GjJoinState *) node;

	Assert(!IsParallelWorker());
	use_memory(join_state, NULL, NULL);
	drop_build(join_state);

	/* Without a segment there are no workers, and the leader does it all. */
	if (parallel->seg == NULL)
		return;
	use_memory(join_state, shared, node->ss.ps.state->es_query_dsa);
	gj_spill_folder_init(&join_state->shared->store.folder, parallel->seg);
	if (join_state->partners.is_guarded[GJ_INNER])
		gj_spill_folder_init(&join_state->shared->preread.folder, parallel->seg);
	prepare_shared(join_state);
}

void
gj_join_state_share_again(CustomScanState *node, ParallelContext *parallel, void *shared)
{
	GjJoinState *join_state = (GjJoinState *) node;

	if (join_state->shared == &join_state->own)
		return;
	drop_build(join_state);
	prepare_shared(join_state);
}

void
gj_join_state_begin_worker(CustomScanState *node, shm_toc *toc, void *shared)
{
	GjJoinState *join_state = (GjJoinState *) node;

	use_memory(join_state, shared, node->ss.ps.state->es_query_dsa);
	join_state->is_read_whole = join_state->shared->is_read_whole;
	join_state->fallback.starts_in_engine = join_state->shared->starts_in_engine;
}

static bool
ask_for_stats(GjJoinState *join_state, GjStats *stats)
{
	if (join_state->job == NULL || join_state->css.ss.ps.instrument == NULL)
		return false;
	gj_client_stats(join_state->job, stats);
	return !gj_job_has_failed(join_state);
}

/* Copies what EXPLAIN ANALYZE shows, before the job and the shared memory go. */
static void
take_stats(GjJoinState *join_state)
{
	GjSharedBuild *shared = join_state->shared;
	GjStats stats;
	bool has_own = ask_for_stats(join_state, &stats);

	SpinLockAcquire(&shared->lock);
	if (has_own || shared->has_stats)
	{
		join_state->has_stats = true;
		join_state->stats = has_own ? stats : shared->stats;
		join_state->readers = shared->inner.readers;
		join_state->probed_itself = shared->probed_itself;
		join_state->stored_bytes = shared->store.bytes;
		join_state->spilled_bytes = shared->store.spilled_bytes;
	}
	join_state->native_rows += shared->native_rows;
	join_state->native_reason = Max(join_state->native_reason, shared->native_reason);
	shared->native_rows = 0;
	SpinLockRelease(&shared->lock);
	join_state->operator_calls += (int64) pg_atomic_exchange_u64(&shared->operator_calls, 0);
}

/* Moves a worker's figures to the shared memory. */
static void
leave_stats(GjJoinState *join_state)
{
	GjSharedBuild *shared = join_state->shared;
	GjStats stats;
	bool has_stats = join_state->fallback.is_soft && ask_for_stats(join_state, &stats);

	SpinLockAcquire(&shared->lock);
	if (has_stats)
		shared->stats = stats;
	shared->has_stats |= has_stats;
	shared->native_rows += join_state->native_rows;
	shared->native_reason = Max(shared->native_reason, join_state->native_reason);
	SpinLockRelease(&shared->lock);
	pg_atomic_fetch_add_u64(&shared->operator_calls, join_state->operator_calls);
	join_state->operator_calls = join_state->native_rows = 0;
}

/* PostgreSQL also calls this between a cursor's fetches and while workers run, so the job stays. */
void
gj_join_state_shut_down(CustomScanState *node)
{
	GjJoinState *join_state = (GjJoinState *) node;

	if (join_state->shared == &join_state->own)
	{
		if (join_state->built)
			take_stats(join_state);
	}
	else if (IsParallelWorker())
		leave_stats(join_state);
	else
	{
		take_stats(join_state);
		use_memory(join_state, NULL, NULL);
		join_state->built = false;
	}
}

/* Other processes may still read a shared store's rows, so those stay until the query ends. */
void
gj_join_state_abandon(GjJoinState *join_state)
{
	if (join_state->shared == &join_state->own)
	{
		gj_join_state_shut_down(&join_state->css);
		drop_build(join_state);
	}
	else if (join_state->job != NULL && join_state->fallback.is_soft)
	{
		gj_client_close(join_state->job);
		join_state->job = NULL;
		use_memory(join_state, join_state->shared, join_state->css.ss.ps.state->es_query_dsa);
	}
	drop_block(join_state);
}

void
gj_join_state_release(GjJoinState *join_state)
{
	GjBlock *block = &join_state->block;

	if (join_state->job == NULL)
		return;
	gj_join_state_shut_down(&join_state->css);
	use_memory(join_state, NULL, NULL);
	drop_build(join_state);
	drop_block(join_state);
	MemoryContextReset(block->spare.context);
	block->capacity = block->spare.capacity = FIRST_CAPACITY;
	block->rows = repalloc(block->rows, FIRST_CAPACITY * sizeof(GjOuterRow));
	block->spare.rows = repalloc(block->spare.rows, FIRST_CAPACITY * sizeof(GjOuterRow));
	if (join_state->release_memory != NULL)
		join_state->release_memory(join_state);
	join_state->is_finished = true;
}

/* A parallel leader must hold the job until its workers end, so release.c releases it instead. */
TupleTableSlot *
gj_join_state_finish(GjJoinState *join_state)
{
	if (join_state->fallback.stop != GJ_NATIVE_NONE || join_state->fallback.diverted > 0)
		return NULL;
	if (join_state->runs_once && (join_state->shared == &join_state->own || IsParallelWorker()))
		gj_join_state_release(join_state);
	return NULL;
}

void
gj_join_state_explain(GjJoinState *join_state, ExplainState *es)
{
	const GjBandPlan *band = &join_state->plan.options.band;

	if (join_state->plan.options.serves)
		ExplainPropertyInteger("Serves Subquery", NULL, join_state->plan.options.service_param, es);
	if (band->axis != GJ_AXIS_NONE)
		ExplainPropertyText("Band", band->is_exact ? "exact" : "rechecked", es);
	if (!es->analyze || !join_state->has_stats)
		return;
	gj_explain_job(&join_state->stats, join_state->readers, join_state->read_seconds, es);
	if (join_state->probed_itself || es->format != EXPLAIN_FORMAT_TEXT)
		ExplainPropertyBool("Self Probe", join_state->probed_itself, es);
	gj_explain_memory("Inner Row Memory", join_state->stored_bytes, es);
	gj_explain_memory("Inner Row Disk", join_state->spilled_bytes, es);
	ExplainPropertyInteger("Operator Calls", NULL, join_state->operator_calls, es);
}

void
gj_explain_join_type(JoinType type, ExplainState *es)
{
	static const char *const names[] = {
		[JOIN_INNER] = "Inner", [JOIN_LEFT] = "Left", [JOIN_SEMI] = "Semi", [JOIN_ANTI] = "Anti"};

	Assert(type < lengthof(names) && names[type] != NULL);
	ExplainPropertyText("Join Type", names[type], es);
}

void
gj_explain_expression(GjJoinState *join_state, const char *label, Node *expression, List *ancestors,
					  ExplainState *es)
{
	List *context;

	if (expression == NULL)
		return;
	context = set_deparse_context_plan(es->deparse_cxt, join_state->css.ss.ps.plan, ancestors);
	if (IsA(expression, List) && exprType(linitial((List *) expression)) == BOOLOID)
		expression = (Node *) make_ands_explicit((List *) expression);
	ExplainPropertyText(label, deparse_expression(expression, context, true, false), es);
}
