/*
 * switch.c
 *		The states of a node that has PostgreSQL's own plan at hand.
 *
 *	START    -> NATIVE or ENGINE   at the first row of a scan
 *	NATIVE   -> ENGINE     choice.c says so; JoinInput feigns its end, and the native plan finishes
 *	ENGINE   -> NATIVE     the node is stopped, and has given back its unfinished outer rows
 *	ENGINE   -> DIVERTED   the node has handed over some rows; once those are done, it goes on
 *	NATIVE, ENGINE -> DONE the outer rows have ended
 *
 * Each process switches by itself, and each outer row is joined wholly one way or wholly the other.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "nodes/adaptive/exec/choice.h"
#include "nodes/adaptive/exec/consumers.h"
#include "nodes/adaptive/exec/foresight.h"
#include "nodes/adaptive/exec/inner_copy.h"
#include "nodes/adaptive/exec/input.h"
#include "nodes/adaptive/exec/slow_row.h"
#include "nodes/adaptive/exec/switch.h"
#include "nodes/shared/exec/project.h"
#include "support/clock.h"
#include "support/compat.h"
#include "support/settings.h"

/* The first block, where the engine may prove slower, and where its matches must be held. */
#define WARY_BLOCK_ROWS 1024
#define HELD_BLOCK_ROWS 16384
#define HEAVY_BLOCK_ROWS 2

/* So many of the native plan's first rows may be given up, each from so many pairs on. */
#define WATCHED_ROWS 16
#define WATCHED_PAIRS 256
#define WATCHED_PAIRS_IN_TESTS 4

typedef enum State
{
	STATE_START,
	STATE_NATIVE,
	STATE_DIVERTED,
	STATE_ENGINE,
	STATE_DONE
} State;

typedef struct GjAdaptive
{
	GjRowSource outer_rows; /* for the native plan */
	GjJoinState *join_state;
	const CustomExecMethods *node_methods;
	CustomExecMethods methods; /* the node's, but for those that this file wraps */
	const GjNativeResults *results;
	PlanState *native; /* NULL in a node that serves a subquery, which has that plan itself */
	int *columns;      /* for each of the native plan's, the index in the scan tuple */
	GjInnerCopy *inner_copy;
	GjRowWatch *watch;      /* or NULL */
	GjForesight *foresight; /* or NULL */
	GjTrial choice;

	State state;
	bool native_has_run; /* since its last rescan */
	bool input_has_ended;
	bool is_handing_over; /* that end was feigned */
	bool has_given_up_row;
	bool watches_no_more;
	double clock_started;
} GjAdaptive;

static const char *const reasons[] = {
	[GJ_NATIVE_TRIAL] = "the first rows are timed in PostgreSQL's plan",
	[GJ_NATIVE_FEW_ROWS] = "too few rows to repay the engine",
	[GJ_NATIVE_FIRST_ROWS] = "the query may want only its first rows",
	[GJ_NATIVE_FASTER] = "PostgreSQL's plan is faster",
	[GJ_NATIVE_MANY_MATCHES] = "a row has too many matches to hold",
	[GJ_NATIVE_STRAY_ROWS] = "the engine cannot hold some outer rows",
	[GJ_NATIVE_DEBUG] = "gpujoin.debug_switch_rows is set",
	[GJ_NATIVE_NO_BUILD] = "a worker came too late for the build",
	[GJ_NATIVE_STRAY_BUILD] = "the engine cannot hold some inner rows",
	[GJ_NATIVE_REFUSED] = "the engine failed or refused the join; see the server log",
};

StaticAssertDecl(lengthof(reasons) == GJ_NATIVE_REFUSED + 1, "each reason has its words");

/* Whether another process has begun a build, which this one should help with and can then use. */
static inline bool
is_called_to_build(const GjJoinState *join_state)
{
	return join_state->shared != &join_state->own && join_state->shared->is_wanted &&
		   !join_state->built && join_state->fallback.stop == GJ_NATIVE_NONE;
}

static bool
wants_engine(GjAdaptive *adaptive)
{
	GjJoinState *join_state = adaptive->join_state;

	if (adaptive->state == STATE_DIVERTED)
		return join_state->fallback.diverted-- == 0;
	if (unlikely(adaptive->has_given_up_row) || is_called_to_build(join_state))
		return true;
	if (likely(adaptive->choice.untimed_rows > 0))
	{
		adaptive->choice.untimed_rows--;
		return false;
	}
	return gj_engine_pays(&adaptive->choice, join_state);
}

/* Rows are not read ahead for a native plan that must have all of them, such as a recheck's. */
static pg_noinline bool
wants_engine_with_foresight(GjAdaptive *adaptive)
{
	GjTrial *choice = &adaptive->choice;
	double seconds = gj_foresight_settle(adaptive->foresight);

	if (choice->is_timing)
		choice->seconds += seconds;
	if (wants_engine(adaptive))
		return true;
	if (adaptive->state == STATE_NATIVE &&
		(choice->untimed_rows <= PG_INT32_MAX || choice->reason > GJ_NATIVE_NO_BUILD))
		gj_foresight_advance(adaptive->foresight, adaptive->join_state);
	return false;
}

/* Decides whether the next outer row is the engine's. */
static inline bool
hands_over(GjAdaptive *adaptive)
{
	return adaptive->is_handing_over = likely(adaptive->foresight == NULL)
										   ? wants_engine(adaptive)
										   : wants_engine_with_foresight(adaptive);
}

/* Counts an outer row as the native plan's, or notes that the plan gets no more. */
static inline bool
give_to_native_plan(GjAdaptive *adaptive, bool is_row)
{
	GjJoinState *join_state = adaptive->join_state;

	adaptive->input_has_ended = !is_row;
	join_state->native_rows += is_row;
	if (is_row)
		join_state->native_reason = Max(join_state->native_reason, adaptive->choice.reason);
	return is_row;
}

static bool
gives_up_row(GjJoinState *join_state, double seconds)
{
	GjAdaptive *adaptive = join_state->adaptive;

	adaptive->has_given_up_row = is_called_to_build(join_state) ||
								 gj_engine_pays_in_row(&adaptive->choice, join_state, seconds);
	join_state->native_rows -= adaptive->has_given_up_row;
	return adaptive->has_given_up_row;
}

/* Only a row that the engine could still take is watched. */
static pg_noinline TupleTableSlot *
watch_row(GjAdaptive *adaptive, TupleTableSlot *row)
{
	const GjJoinState *join_state = adaptive->join_state;
	bool is_suspect =
		!join_state->fallback.is_forced && gj_any_row_may_be_slow(&adaptive->choice, join_state);

	adaptive->watches_no_more |=
		!join_state->fallback.is_forced && !is_suspect && join_state->native_rows > WATCHED_ROWS;
	if (!adaptive->watches_no_more && adaptive->state == STATE_NATIVE &&
		(join_state->fallback.is_forced ? adaptive->choice.reason == GJ_NATIVE_DEBUG
										: adaptive->choice.is_timing || is_suspect))
		return gj_row_watch_begin(adaptive->watch, row,
								  join_state->fallback.is_forced ? WATCHED_PAIRS_IN_TESTS
																 : WATCHED_PAIRS);
	gj_row_watch_skip(adaptive->watch, adaptive->watches_no_more);
	return row;
}

/* Reading the outer rows costs the same either way, so the clock stands still for it. */
static TupleTableSlot *
next_outer_row(GjRowSource *source)
{
	GjAdaptive *adaptive = (GjAdaptive *) source;
	TupleTableSlot *slot = NULL;

	if (adaptive->input_has_ended)
		return NULL;
	if (adaptive->choice.is_timing)
		adaptive->choice.seconds += gj_seconds() - adaptive->clock_started;
	if (!hands_over(adaptive))
		slot = gj_side_next_slot(&adaptive->join_state->sides[GJ_OUTER]);
	if (adaptive->choice.is_timing)
		adaptive->clock_started = gj_seconds();
	if (!give_to_native_plan(adaptive, !TupIsNull(slot)))
		return NULL;
	return likely(adaptive->watch == NULL) ? slot : watch_row(adaptive, slot);
}

static void
begin_native(GjAdaptive *adaptive, State state)
{
	if (adaptive->native_has_run && adaptive->native != NULL)
		ExecReScan(adaptive->native);
	if (adaptive->watch != NULL)
		gj_row_watch_reset(adaptive->watch);
	if (adaptive->foresight != NULL)
		gj_foresight_forget(adaptive->foresight);
	gj_join_state_load_nulls(adaptive->join_state, GJ_INNER);
	adaptive->native_has_run = true;
	adaptive->input_has_ended = adaptive->is_handing_over = adaptive->has_given_up_row = false;
	adaptive->state = state;
}

/* The native plan has applied all the conditions, so its row is only projected. */
static inline TupleTableSlot *
take_native_row(GjAdaptive *adaptive, TupleTableSlot *row)
{
	GjJoinState *join_state = adaptive->join_state;
	TupleTableSlot *scan = join_state->css.ss.ss_ScanTupleSlot;

	adaptive->choice.results++;
	slot_getallattrs(row);
	for (int i = 0; i < row->tts_nvalid; i++)
	{
		scan->tts_values[adaptive->columns[i]] = row->tts_values[i];
		scan->tts_isnull[adaptive->columns[i]] = row->tts_isnull[i];
	}
	gj_reset_row_memory(join_state->css.ss.ps.ps_ExprContext);
	if (adaptive->results != NULL)
		return adaptive->results->take_row(join_state);
	return gj_join_state_can_copy(join_state) ? gj_join_state_copy_result(join_state)
											  : ExecProject(join_state->css.ss.ps.ps_ProjInfo);
}

static void
end_native(GjAdaptive *adaptive)
{
	adaptive->join_state->fallback.diverted = 0;
	adaptive->state = adaptive->is_handing_over ? STATE_ENGINE : STATE_DONE;
	if (adaptive->is_handing_over)
		gj_choice_resume(&adaptive->choice, GJ_NATIVE_TRIAL);
}

/* Returns an outer row without matches, or NULL. The subquery runs its own plan, and times it. */
static TupleTableSlot *
pass_outer_row(GjAdaptive *adaptive)
{
	GjJoinState *join_state = adaptive->join_state;

	if (!give_to_native_plan(adaptive,
							 !hands_over(adaptive) && gj_side_fetch(&join_state->sides[GJ_OUTER])))
		end_native(adaptive);
	join_state->serving.native_seconds =
		adaptive->choice.is_timing ? &adaptive->choice.seconds : NULL;
	adaptive->choice.results++;
	return adaptive->input_has_ended ? NULL : gj_serve_row(join_state, false);
}

/* Returns the native plan's next result, or NULL. At the plan's end it changes the state. */
static TupleTableSlot *
run_native(GjAdaptive *adaptive)
{
	GjJoinState *join_state = adaptive->join_state;
	TupleTableSlot *row;

	if (adaptive->choice.is_timing)
		adaptive->clock_started = gj_seconds();
	if (unlikely(adaptive->watch != NULL) && gj_row_watch_is_over(adaptive->watch))
		adaptive->watch = NULL;
	row = likely(adaptive->watch == NULL) ? ExecProcNode(adaptive->native)
										  : gj_row_watch_next(adaptive->watch);
	if (adaptive->choice.is_timing)
		adaptive->choice.seconds += gj_seconds() - adaptive->clock_started;
	if (!TupIsNull(row))
		return take_native_row(adaptive, row);

	end_native(adaptive);
	return adaptive->results != NULL && adaptive->results->flush != NULL
			   ? adaptive->results->flush(join_state)
			   : NULL;
}

static void
give_engine_up(GjJoinState *join_state)
{
	if (gj_job_has_failed(join_state))
		ereport(LOG, errmsg("gpujoin leaves the rest of a join to PostgreSQL's own plan"),
				errdetail_internal("The cause: %s", join_state->job->failure));
	gj_join_state_abandon(join_state);
}

/* Finds out why the node has returned no row, and changes the state. */
static void
leave_engine(GjAdaptive *adaptive)
{
	GjJoinState *join_state = adaptive->join_state;
	GjFallback *fallback = &join_state->fallback;
	GjNativeReason stop = fallback->stop;

	if (fallback->diverted > 0)
	{
		gj_row_queue_publish(&fallback->queue);
		gj_choice_resume(&adaptive->choice,
						 stop == GJ_NATIVE_MANY_MATCHES ? stop : GJ_NATIVE_STRAY_ROWS);
		begin_native(adaptive, STATE_DIVERTED);
		return;
	}
	if (stop == GJ_NATIVE_NONE)
	{
		adaptive->state = STATE_DONE;
		return;
	}

	join_state->block.count = 0;
	gj_give_back_unblocked_rows(join_state);
	gj_row_queue_publish(&fallback->queue);
	if (stop >= GJ_NATIVE_NO_BUILD)
		give_engine_up(join_state);
	else
		fallback->stop = GJ_NATIVE_NONE;

	/* A block with too many matches is tried again, in smaller ones. */
	if (stop == GJ_NATIVE_MANY_MATCHES)
		return;
	gj_choice_resume(&adaptive->choice, stop);
	begin_native(adaptive, STATE_NATIVE);
}

/*
 * PostgreSQL's own plan may have the sides the other way round, and never read one that fails if
 * the other is empty. So the native plan starts only once that other side has shown a row.
 */
static void
begin_native_scan(GjAdaptive *adaptive)
{
	GjJoinState *join_state = adaptive->join_state;
	const bool *shields = join_state->plan.options.shields;

	begin_native(adaptive, STATE_NATIVE);
	if (shields[GJ_OUTER])
	{
		gj_row_queue_read_ahead(&join_state->fallback.queue, 1);
		if (join_state->fallback.queue.count == 0)
			adaptive->state = STATE_DONE;
	}
	else if (shields[GJ_INNER] && !join_state->built)
	{
		if (!gj_side_peek(&join_state->sides[GJ_INNER]))
			adaptive->state = STATE_DONE;
		gj_side_rescan(&join_state->sides[GJ_INNER]);
	}
}

static void
start_scan(GjAdaptive *adaptive)
{
	GjJoinState *join_state = adaptive->join_state;
	GjFallback *fallback = &join_state->fallback;
	int32 *first_rows = &join_state->block.next_limit;
	bool takes_one = !join_state->fallback.is_forced && gj_client_takes_one_row(join_state);

	if (takes_one)
		join_state->is_read_whole = fallback->starts_in_engine = false;
	if (fallback->drops_matches || !join_state->is_read_whole)
		*first_rows = Min(*first_rows, WARY_BLOCK_ROWS);
	if (fallback->holds_matches)
		*first_rows = Min(*first_rows, HELD_BLOCK_ROWS);

	/* Or the first process to finish the build would take them all. */
	if (join_state->plan.options.forecast.has_heavy_rows)
		*first_rows = Min(*first_rows, HEAVY_BLOCK_ROWS);

	/* To recheck a row after a concurrent update, PostgreSQL's scans stand in for their tables. */
	if (join_state->css.ss.ps.state->es_epq_active != NULL)
	{
		gj_choice_resume(&adaptive->choice, GJ_NATIVE_NO_BUILD);
		begin_native(adaptive, STATE_NATIVE);
	}
	else if (join_state->plan.options.needs_whole_read && !join_state->fallback.is_forced &&
			 gj_client_may_stop(join_state))
	{
		/* The planner did not guard against errors in rows that will never be read. */
		gj_choice_resume(&adaptive->choice, GJ_NATIVE_FIRST_ROWS);
		adaptive->choice.untimed_rows = PG_INT64_MAX;
		begin_native_scan(adaptive);
	}
	else if (fallback->stop == GJ_NATIVE_NONE &&
			 (fallback->starts_in_engine || gj_kept_build_pays(&adaptive->choice, join_state)))
		adaptive->state = STATE_ENGINE;
	else
		begin_native_scan(adaptive);
}

static pg_noinline TupleTableSlot *
switch_until_row(GjAdaptive *adaptive)
{
	GjJoinState *join_state = adaptive->join_state;
	TupleTableSlot *slot = NULL;

	while (slot == NULL)
	{
		CHECK_FOR_INTERRUPTS();
		switch (adaptive->state)
		{
			case STATE_START:
				start_scan(adaptive);
				break;
			case STATE_NATIVE:
			case STATE_DIVERTED:
				slot = adaptive->native != NULL ? run_native(adaptive) : pass_outer_row(adaptive);
				break;
			case STATE_ENGINE:
				if ((slot = adaptive->methods.ExecCustomScan(&join_state->css)) == NULL)
					leave_engine(adaptive);
				break;
			case STATE_DONE:
				return gj_join_state_finish(join_state);
		}
	}
	return slot;
}

static TupleTableSlot *
next_row(PlanState *node)
{
	GjAdaptive *adaptive = ((GjJoinState *) node)->adaptive;

	((GjJoinState *) node)->serving.has_matches = false;
	if (adaptive->state == STATE_ENGINE)
	{
		TupleTableSlot *slot = adaptive->methods.ExecCustomScan((CustomScanState *) node);

		if (likely(slot != NULL))
			return slot;
		leave_engine(adaptive);
	}
	return switch_until_row(adaptive);
}

static void
rescan(CustomScanState *node)
{
	GjJoinState *join_state = (GjJoinState *) node;
	GjAdaptive *adaptive = join_state->adaptive;

	if (node->ss.ps.chgParam != NULL && adaptive->native != NULL)
		UpdateChangedParamSet(adaptive->native, node->ss.ps.chgParam);
	adaptive->node_methods->ReScanCustomScan(node);
	join_state->fallback.diverted = 0;
	if (join_state->fallback.stop < GJ_NATIVE_NO_BUILD)
		join_state->fallback.stop = GJ_NATIVE_NONE;
	else
		gj_choice_resume(&adaptive->choice, join_state->fallback.stop);
	adaptive->state = STATE_START;
}

static void
end(CustomScanState *node)
{
	GjAdaptive *adaptive = ((GjJoinState *) node)->adaptive;

	ExecEndNode(adaptive->native);
	gj_row_queue_clear(&adaptive->join_state->fallback.queue);
	if (adaptive->inner_copy != NULL)
		gj_inner_copy_end(adaptive->inner_copy);
	adaptive->node_methods->EndCustomScan(node);
}

static void
explain(CustomScanState *node, List *ancestors, ExplainState *es)
{
	GjJoinState *join_state = (GjJoinState *) node;

	join_state->adaptive->node_methods->ExplainCustomScan(node, ancestors, es);
	if (!es->analyze)
		return;
	ExplainPropertyInteger("Native Rows", NULL, join_state->native_rows, es);
	if (join_state->native_rows > 0)
		ExplainPropertyText("Native Reason", reasons[join_state->native_reason], es);
}

/* The native plan may never run, so none of its expressions is worth compiling. */
static PlanState *
begin_native_plan(CustomScanState *node, int eflags)
{
	EState *estate = node->ss.ps.state;
	int jit_flags = estate->es_jit_flags;
	PlanState *native;

	estate->es_jit_flags = 0;
	native = ExecInitNode(lthird(((CustomScan *) node->ss.ps.plan)->custom_plans), estate, eflags);
	estate->es_jit_flags = jit_flags;
	node->custom_ps = lappend(node->custom_ps, native);
	return native;
}

static int *
find_columns(List *columns)
{
	int *indexes = palloc(list_length(columns) * sizeof(int));
	ListCell *cell;

	foreach (cell, columns)
		indexes[foreach_current_index(cell)] = lfirst_node(Var, cell)->varattno - 1;
	return indexes;
}

void
gj_switch_foresee_for(GjJoinState *join_state, PlanState *native)
{
	GjForesight *foresight = join_state->adaptive->foresight;

	if (foresight != NULL)
		gj_announce_values(native, &join_state->plan.options.distance_expr, &foresight->coming);
}

void
gj_switch_begin(GjJoinState *join_state, const GjNativeResults *results, bool starts_if_sure,
				int eflags)
{
	CustomScanState *node = &join_state->css;
	const GjForecast *forecast = &join_state->plan.options.forecast;
	GjFallback *fallback = &join_state->fallback;
	GjAdaptive *adaptive;
	GjSpec settings;

	/* A plain EXPLAIN leaves out a plan that is not expected to run, and shows the one that is. */
	if (!fallback->exists ||
		((eflags & EXEC_FLAG_EXPLAIN_ONLY) && forecast->is_sure && !forecast->searches_index))
		return;
	gj_apply_settings(&settings);
	fallback->is_soft = (!join_state->fallback.is_forced && settings.device != GJ_DEVICE_GPU) ||
						gj_debug_switch_rows != 0;
	fallback->starts_in_engine =
		fallback->is_all_or_nothing ||
		(join_state->fallback.is_forced
			 ? gj_debug_switch_rows <= 0
			 : starts_if_sure && forecast->is_sure && !forecast->searches_index);
	fallback->native_row = forecast->native_row;
	fallback->engine_row = forecast->engine_row;
	gj_row_queue_init(&fallback->queue, &join_state->sides[GJ_OUTER]);

	adaptive = join_state->adaptive = palloc(sizeof(GjAdaptive));
	*adaptive = (GjAdaptive){.outer_rows = {next_outer_row},
							 .join_state = join_state,
							 .node_methods = node->methods,
							 .methods = *node->methods,
							 .results = results,
							 .columns = find_columns(join_state->plan.native_columns),
							 .foresight = gj_foresight_create(join_state),
							 .choice = {.reason = GJ_NATIVE_TRIAL}};
	if (!join_state->plan.options.serves)
	{
		adaptive->native = begin_native_plan(node, eflags);
		gj_connect_input(adaptive->native, GJ_OUTER, &adaptive->outer_rows);
		adaptive->watch = gj_row_watch_create(join_state, adaptive->native, gives_up_row);
		gj_switch_foresee_for(join_state, adaptive->native);
	}
	if (forecast->shares_inner)
		adaptive->inner_copy = gj_inner_copy_begin(&join_state->sides[GJ_INNER], adaptive->native);

	adaptive->methods.ReScanCustomScan = rescan;
	adaptive->methods.EndCustomScan = end;
	adaptive->methods.ExplainCustomScan = explain;
	node->methods = &adaptive->methods;
	node->ss.ps.ExecProcNode = next_row;
}
