/*
 * matcher.c
 *		A matcher's life as part of a plan node: start, rescans, parallel query, EXPLAIN and end.
 *
 * In a parallel query the leader creates the job before any worker is launched, and holds it until
 * the node ends, which is after the workers have.
 */
#include "postgres.h"

#include "access/parallel.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "utils/memutils.h"
#include "utils/ruleutils.h"

#include "compat.h"
#include "executor/explain.h"
#include "executor/match/records.h"
#include "executor/privileges.h"
#include "executor/release.h"
#include "settings.h"

#define FIRST_CAPACITY 64

static void
drop_block(GjMatcher *matcher)
{
	GjBlock *block = &matcher->block;

	*block = (GjBlock){.rows = block->rows,
					   .capacity = block->capacity,
					   .spare = block->spare,
					   .next_limit = matcher->plan.options.first_block_rows};
	gj_store_clear(&matcher->sides[GJ_OUTER].store);
	matcher->self.step = GJ_SELF_OFF;
}

/* Points the inner store at the memory of a parallel query, or with NULL at our own. */
static void
use_memory(GjMatcher *matcher, GjSharedBuild *shared, dsa_area *area)
{
	matcher->shared = shared != NULL ? shared : &matcher->own;
	gj_store_use(&matcher->sides[GJ_INNER].store, &matcher->shared->store, area);
	gj_store_use(&matcher->partners.surveyed, &matcher->shared->surveyed, area);
}

static void
drop_build(GjMatcher *matcher)
{
	gj_store_clear(&matcher->sides[GJ_INNER].store);
	gj_partners_clear(&matcher->partners);
	MemoryContextReset(matcher->job_context);
	for (int side = 0; side < GJ_SIDE_COUNT; side++)
		matcher->sides[side].writer = (GjRowWriter){0};
	matcher->job = NULL;
	matcher->block_bytes = 0;
	matcher->built = false;
}

static void
begin_sides(GjMatcher *matcher, EState *estate, int eflags)
{
	CustomScanState *node = &matcher->css;
	int first_column = 0;
	ListCell *cell;

	/* Only the outer plan is sure to be read again on a rescan. */
	foreach (cell, castNode(CustomScan, node->ss.ps.plan)->custom_plans)
	{
		GjSide side = foreach_current_index(cell) == 0 ? GJ_OUTER : GJ_INNER;
		PlanState *child = ExecInitNode(lfirst(cell), estate,
										side == GJ_INNER ? eflags & ~EXEC_FLAG_REWIND : eflags);

		node->custom_ps = lappend(node->custom_ps, child);
		gj_side_init(&matcher->sides[side], node, &matcher->plan, side, child, first_column);
		first_column += matcher->sides[side].store.columns->natts;
	}
	matcher->sides[GJ_INNER].store.limit = gj_host_memory_limit();
	matcher->sides[GJ_OUTER].store.index = &matcher->block.store;
}

/* The engine compares the keys and computes the aggregates, so nothing else would check those. */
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

void
gj_matcher_begin(GjMatcher *matcher, const GjMatchMethods *methods, EState *estate, int eflags)
{
	PlanState *state = &matcher->css.ss.ps;
	TupleTableSlot *slot = matcher->css.ss.ss_ScanTupleSlot;
	const CustomScan *scan = castNode(CustomScan, state->plan);
	GjMatchPlan *plan = &matcher->plan;

	check_privileges(scan);
	matcher->methods = methods;
	*plan = gj_unpack_match(linitial(scan->custom_private), linitial(scan->custom_exprs));
	state->ps_ExprContext->ecxt_scantuple = ExecStoreAllNullTuple(slot);

	/* A parent may materialize the slot that it gets, which would disturb a row kept loaded. */
	if (state->ps_ProjInfo == NULL)
	{
		ExecInitResultSlot(state, &TTSOpsVirtual);
		ExecAssignProjectionInfo(state, slot->tts_tupleDescriptor);
	}
	matcher->result_columns = plain_columns(state->plan->targetlist);

	begin_sides(matcher, estate, eflags);
	gj_partners_init(matcher);
	if (plan->options.bound_kind == GJ_BOUND_FIXED)
		matcher->fixed_bound = ExecInitExpr(plan->bound, state);
	matcher->build_parameters = pull_paramids((Expr *) list_make4(
		plan->positions[GJ_INNER], plan->groups[GJ_INNER], plan->keys[GJ_INNER], plan->bound));
	matcher->job_context =
		AllocSetContextCreate(CurrentMemoryContext, "gpujoin join", ALLOCSET_SMALL_SIZES);
	gj_nodes_begun++;
	matcher->block.capacity = FIRST_CAPACITY;
	matcher->block.rows = palloc(FIRST_CAPACITY * sizeof(GjOuterRow));
	matcher->block.spare = (GjSpareBlock){
		palloc(FIRST_CAPACITY * sizeof(GjOuterRow)), FIRST_CAPACITY,
		AllocSetContextCreate(CurrentMemoryContext, "gpujoin rows", ALLOCSET_DEFAULT_SIZES)};
	pg_atomic_init_u64(&matcher->own.operator_calls, 0);
	use_memory(matcher, NULL, NULL);
	drop_block(matcher);
}

/* With changed parameters, the child's next row does the rescan. */
static void
rescan_child(PlanState *child)
{
	if (child->chgParam == NULL)
		ExecReScan(child);
}

void
gj_matcher_rescan(GjMatcher *matcher)
{
	Bitmapset *changed = matcher->css.ss.ps.chgParam;
	PlanState *inner = matcher->sides[GJ_INNER].child;

	for (int side = 0; changed != NULL && side < GJ_SIDE_COUNT; side++)
		UpdateChangedParamSet(matcher->sides[side].child, changed);
	drop_block(matcher);
	matcher->is_finished = false;
	matcher->partners.taken = matcher->partners.own_count;
	for (int side = 0; side < GJ_SIDE_COUNT; side++)
		matcher->sides[side].peeked = false;
	rescan_child(matcher->sides[GJ_OUTER].child);

	/* gj_matcher_share_again() drops a shared build, and may have done so already. */
	if (matcher->shared != &matcher->own)
		rescan_child(inner);
	else if (!matcher->built || matcher->serves_one_scan || inner->chgParam != NULL ||
			 bms_overlap(changed, matcher->build_parameters))
	{
		drop_build(matcher);
		rescan_child(inner);
	}
}

void
gj_matcher_end(CustomScanState *node)
{
	GjMatcher *matcher = (GjMatcher *) node;

	use_memory(matcher, NULL, NULL);
	drop_build(matcher);
	drop_block(matcher);
	for (int side = 0; side < GJ_SIDE_COUNT; side++)
		ExecEndNode(matcher->sides[side].child);
}

Size
gj_matcher_estimate_shared(CustomScanState *node, ParallelContext *parallel)
{
	return sizeof(GjSharedBuild);
}

void
gj_matcher_share(CustomScanState *node, ParallelContext *parallel, void *shared)
{
	GjMatcher *matcher = (GjMatcher *) node;

	use_memory(matcher, NULL, NULL);
	drop_build(matcher);

	/* Without a segment there are no workers, and the leader does it all. */
	if (parallel->seg == NULL)
		return;
	use_memory(matcher, shared, node->ss.ps.state->es_query_dsa);
	gj_spill_folder_init(&matcher->shared->store.folder, parallel->seg);
	if (matcher->partners.is_guarded[GJ_INNER])
		gj_spill_folder_init(&matcher->shared->surveyed.folder, parallel->seg);
	gj_matcher_open_job(matcher);
}

void
gj_matcher_share_again(CustomScanState *node, ParallelContext *parallel, void *shared)
{
	GjMatcher *matcher = (GjMatcher *) node;

	if (matcher->shared == &matcher->own)
		return;
	drop_build(matcher);
	gj_matcher_open_job(matcher);
}

void
gj_matcher_begin_worker(CustomScanState *node, shm_toc *toc, void *shared)
{
	use_memory((GjMatcher *) node, shared, node->ss.ps.state->es_query_dsa);
}

/* Takes down what EXPLAIN shows. */
static void
take_stats(GjMatcher *matcher)
{
	GjSharedBuild *shared = matcher->shared;

	gj_job_stats(matcher->job, &matcher->stats);
	matcher->has_stats = true;
	SpinLockAcquire(&shared->lock);
	matcher->readers = shared->inner.readers;
	matcher->probed_itself = shared->probed_itself;
	matcher->stored_bytes = shared->store.bytes;
	matcher->spilled_bytes = shared->store.spilled_bytes;
	SpinLockRelease(&shared->lock);
}

/* Also called between the fetches of a cursor, and while workers still run, so it ends nothing. */
void
gj_matcher_shut_down(CustomScanState *node)
{
	GjMatcher *matcher = (GjMatcher *) node;
	GjSharedBuild *shared = matcher->shared;

	if (IsParallelWorker())
		pg_atomic_fetch_add_u64(&shared->operator_calls, matcher->operator_calls);
	else if (shared != &matcher->own)
	{
		take_stats(matcher);
		matcher->operator_calls += (int64) pg_atomic_read_u64(&shared->operator_calls);
		use_memory(matcher, NULL, NULL);
		matcher->built = false;
	}
	else if (matcher->built && (matcher->block.last || node->ss.ps.instrument != NULL))
		take_stats(matcher);
}

void
gj_matcher_release(GjMatcher *matcher)
{
	GjBlock *block = &matcher->block;

	if (matcher->job == NULL)
		return;
	gj_matcher_shut_down(&matcher->css);
	if (IsParallelWorker())
		matcher->operator_calls = 0; /* they are in the shared count */
	use_memory(matcher, NULL, NULL);
	drop_build(matcher);
	drop_block(matcher);
	MemoryContextReset(block->spare.context);
	block->capacity = block->spare.capacity = FIRST_CAPACITY;
	block->rows = repalloc(block->rows, FIRST_CAPACITY * sizeof(GjOuterRow));
	block->spare.rows = repalloc(block->spare.rows, FIRST_CAPACITY * sizeof(GjOuterRow));
	if (matcher->release_memory != NULL)
		matcher->release_memory(matcher);
	matcher->is_finished = true;
}

/* The leader of a shared job must hold it until its workers are done, which its Gather finds out.
 */
TupleTableSlot *
gj_matcher_finish(GjMatcher *matcher)
{
	if (matcher->runs_once && (matcher->shared == &matcher->own || IsParallelWorker()))
		gj_matcher_release(matcher);
	return NULL;
}

void
gj_matcher_explain(GjMatcher *matcher, ExplainState *es)
{
	if (!es->analyze || !matcher->has_stats)
		return;
	gj_explain_job(&matcher->stats, matcher->readers, matcher->read_seconds, es);
	if (matcher->probed_itself || es->format != EXPLAIN_FORMAT_TEXT)
		ExplainPropertyBool("Self Probe", matcher->probed_itself, es);
	gj_explain_memory("Inner Row Memory", matcher->stored_bytes, es);
	gj_explain_memory("Inner Row Disk", matcher->spilled_bytes, es);
	ExplainPropertyInteger("Operator Calls", NULL, matcher->operator_calls, es);
}

void
gj_explain_join_type(JoinType type, ExplainState *es)
{
	static const char *const names[] = {
		[JOIN_INNER] = "Inner", [JOIN_LEFT] = "Left", [JOIN_SEMI] = "Semi", [JOIN_ANTI] = "Anti"};

	ExplainPropertyText("Join Type", names[type], es);
}

void
gj_explain_expression(GjMatcher *matcher, const char *label, Node *expression, List *ancestors,
					  ExplainState *es)
{
	List *context = set_deparse_context_plan(es->deparse_cxt, matcher->css.ss.ps.plan, ancestors);

	if (expression == NULL)
		return;
	if (IsA(expression, List) && exprType(linitial((List *) expression)) == BOOLOID)
		expression = (Node *) make_ands_explicit((List *) expression);
	ExplainPropertyText(label, deparse_expression(expression, context, true, false), es);
}
