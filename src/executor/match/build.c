/*
 * build.c
 *		Creating the job, and reading the inner rows into it with whoever else is there.
 *
 * Every wait is over before a participant returns its first row, so none waits for one that is
 * blocked on a full queue.
 */
#include "postgres.h"

#include <math.h>

#include "portability/instr_time.h"
#include "utils/wait_event.h"

#include "executor/match/crowds.h"
#include "executor/match/records.h"
#include "settings.h"

#define SCOUT_ROWS 8192

enum
{
	PHASE_READ,
	PHASE_START,
	PHASE_PROBE
};

static const GjInnerSummary no_rows = {.least_bound = INFINITY,
									   .greatest_bound = -INFINITY,
									   .least_key = PG_INT64_MAX,
									   .greatest_key = PG_INT64_MIN};

/* Also evaluates a fixed bound. */
static void
describe_positions(GjMatcher *matcher)
{
	const GjMatchOptions *options = &matcher->plan.options;
	const GjMeasure *measure = &options->measure;
	GjSpec *spec = &matcher->spec;
	bool slack_varies =
		measure->metric == GJ_METRIC_INNER_PRODUCT && measure->arithmetic == GJ_ARITHMETIC_FLOAT32;

	spec->metric = measure->metric;
	spec->element = matcher->sides[GJ_INNER].gauge.position.element;
	spec->flags |= options->key_relation | (matcher->plan.groups[GJ_INNER] != NIL ? GJ_GROUPED : 0);
	spec->flags |= options->counted ? GJ_COUNTED | GJ_ROW_SURE : 0;
	spec->eps = INFINITY;
	spec->k = Max(options->typical_k, 1);
	matcher->bound_is_null = matcher->fixed_bound != NULL &&
							 !gj_evaluate_bound(matcher->fixed_bound,
												matcher->css.ss.ps.ps_ExprContext, &matcher->bound);

	if (options->bound_kind == GJ_BOUND_FIXED && !slack_varies)
	{
		/* No row has shown its dimensions yet. */
		GjSlack slack =
			gj_measure_slack(measure, measure->dims > 0 ? measure->dims : GJ_MAX_DIMS, 0);
		double distance = gj_bound_distance(options, matcher->bound);

		spec->eps = gj_reach(measure, slack, distance, distance).possible;
	}
	else if (options->bound_kind != GJ_BOUND_NONE)
		spec->flags |= GJ_ROW_RADIUS;
}

static void
describe_job(GjMatcher *matcher)
{
	matcher->spec = (GjSpec){.kind = matcher->plan.options.kind,
							 .flags = GJ_STREAMED,
							 .expected_probe_rows = matcher->plan.options.outer_rows,
							 .parts = 1};
	gj_apply_settings(&matcher->spec);
	matcher->methods->describe_job(matcher);
}

void
gj_matcher_open_job(GjMatcher *matcher)
{
	GjSharedBuild *shared = matcher->shared;
	GjSideLabel labels[GJ_SIDE_COUNT] = {0};
	MemoryContext outer = MemoryContextSwitchTo(matcher->job_context);

	BarrierInit(&shared->barrier, 0);
	pg_atomic_init_flag(&shared->inner_taken);
	pg_atomic_init_u64(&shared->operator_calls, 0);
	SpinLockInit(&shared->lock);
	gj_store_index_init(&shared->store);
	shared->inner = no_rows;
	shared->probed_itself = false;

	describe_job(matcher);
	matcher->job = gj_job_create(&matcher->spec, labels);
	matcher->sides[GJ_INNER].store.job = matcher->job;
	shared->ticket = matcher->job->ticket;
	MemoryContextSwitchTo(outer);
}

static void
attach_job(GjMatcher *matcher)
{
	MemoryContext outer = MemoryContextSwitchTo(matcher->job_context);

	describe_job(matcher);
	matcher->job = gj_job_attach(&matcher->shared->ticket);
	matcher->sides[GJ_INNER].store.job = matcher->job;
	MemoryContextSwitchTo(outer);
}

static void
widen_bounds(GjInnerSummary *summary, double least, double greatest)
{
	summary->least_bound = isnan(least) ? -INFINITY : Min(summary->least_bound, least);
	summary->greatest_bound = isnan(greatest) ? INFINITY : Max(summary->greatest_bound, greatest);
}

static void
widen_keys(GjInnerSummary *summary, int64 least, int64 greatest)
{
	summary->least_key = Min(summary->least_key, least);
	summary->greatest_key = Max(summary->greatest_key, greatest);
}

static void
publish(GjSharedBuild *shared, const GjInnerSummary *mine)
{
	SpinLockAcquire(&shared->lock);
	for (int list = 0; list < GJ_STORE_LISTS; list++)
		shared->inner.rows[list] += mine->rows[list];
	shared->inner.longest = Max(shared->inner.longest, mine->longest);
	widen_bounds(&shared->inner, mine->least_bound, mine->greatest_bound);
	widen_keys(&shared->inner, mine->least_key, mine->greatest_key);
	shared->inner.has_nulls |= mine->has_nulls;
	shared->inner.readers++;
	SpinLockRelease(&shared->lock);
}

/* Of the usable row last begun. */
static bool
is_surplus(GjMatcher *matcher, GjCrowds **crowds)
{
	const GjMatchSide *side = &matcher->sides[GJ_INNER];
	const GjSpec *spec = &matcher->spec;

	if (matcher->crowd_k == 0 || (spec->flags & GJ_KEYS_LESS))
		return false;
	if (unlikely(*crowds == NULL))
		*crowds = gj_crowds_create(matcher->crowd_k, (spec->flags & GJ_KEYED) != 0,
								   gj_position_bytes(spec->element, matcher->inner.shape.dims));
	return !gj_crowds_admit(
		*crowds, side->writer.record + gj_position_offset((spec->flags & GJ_GROUPED) != 0),
		side->codes);
}

/* Of the usable row last begun. */
static void
send_position(GjMatcher *matcher, int64 handle)
{
	const GjMatchOptions *options = &matcher->plan.options;
	const GjMatchSide *side = &matcher->sides[GJ_INNER];
	GjInnerSummary *mine = &matcher->inner;

	/* A record that may probe needs its sure radius, and that the dimensions. */
	if (unlikely(mine->rows[GJ_ROW_USABLE] == 1) && matcher->self.may_probe)
		matcher->block.reach = gj_row_reach(matcher, &(GjOuterRow){0});
	gj_record_commit(matcher, GJ_INNER, handle, 0);
	mine->longest = Max(mine->longest, side->gauge.length);
	widen_keys(mine, side->codes.key, side->codes.key);
	if (options->counted && memchr(side->nulls, true, side->store.columns->natts) != NULL)
		mine->has_nulls = true;
	if (options->bound_kind == GJ_BOUND_INNER)
	{
		double distance = gj_bound_distance(options, side->bound);

		widen_bounds(mine, distance, distance);
	}
}

static void
read_positions(GjMatcher *matcher)
{
	GjMatchSide *side = &matcher->sides[GJ_INNER];
	GjCrowds *crowds = NULL;

	/* A row that the engine does not get may have neighbours all the same. */
	bool defers = matcher->self.may_probe && matcher->spec.kind == GJ_JOB_NEAREST;

	while (gj_side_fetch(side))
	{
		GjRowClass class = gj_record_begin(matcher, GJ_INNER);
		int64 handle;

		if (class == GJ_ROW_USABLE && is_surplus(matcher, &crowds))
			class = GJ_ROW_EXCLUDED;
		if (class == GJ_ROW_EXCLUDED && !defers)
			continue;
		handle = gj_side_store(side, class);
		matcher->inner.rows[class]++;
		if (class == GJ_ROW_USABLE)
			send_position(matcher, handle);
		else if (defers)
			gj_self_join_defer(&matcher->self, handle);
	}
	if (crowds != NULL)
		gj_crowds_destroy(crowds);
}

const GjMatchMethods gj_position_methods = {describe_positions, read_positions};

static void
read_inner(GjMatcher *matcher)
{
	GjMatchSide *side = &matcher->sides[GJ_INNER];

	matcher->inner = no_rows;

	/* As in a hash join, no participant can tell that the others have no outer row either. */
	matcher->inner_skipped = matcher->shared == &matcher->own && !matcher->self.may_probe &&
							 !gj_side_peek(&matcher->sides[GJ_OUTER]);
	if (!matcher->inner_skipped)
		matcher->methods->read_inner(matcher);
	gj_side_pause(side);
	gj_store_seal(&side->store);
	gj_writer_flush(&side->writer);
	publish(matcher->shared, &matcher->inner);
}

/* The first probe builds the index, so one participant sends it while the others still read. */
static void
start_job(GjMatcher *matcher)
{
	gj_job_start(matcher->job);
	if (matcher->shared != &matcher->own && matcher->plan.options.kind != GJ_JOB_HASH)
		matcher->block.next_limit = Min(matcher->block.next_limit, SCOUT_ROWS);
}

void
gj_matcher_build(GjMatcher *matcher)
{
	GjSharedBuild *shared = matcher->shared;
	instr_time began;
	instr_time elapsed;

	if (matcher->built)
		return;
	INSTR_TIME_SET_CURRENT(began);
	if (shared == &matcher->own)
		gj_matcher_open_job(matcher);
	else if (matcher->job == NULL)
		attach_job(matcher);
	gj_self_join_prepare(matcher);

	if (BarrierAttach(&shared->barrier) == PHASE_READ)
	{
		if (matcher->plan.options.inner_is_partial || pg_atomic_test_set_flag(&shared->inner_taken))
			read_inner(matcher);
		if (BarrierArriveAndWait(&shared->barrier, PG_WAIT_EXTENSION))
			start_job(matcher);
	}
	if (BarrierPhase(&shared->barrier) == PHASE_START)
		BarrierArriveAndWait(&shared->barrier, PG_WAIT_EXTENSION);
	Assert(BarrierPhase(&shared->barrier) == PHASE_PROBE);
	BarrierDetach(&shared->barrier);

	matcher->inner = shared->inner;
	matcher->built = true;
	INSTR_TIME_SET_CURRENT(elapsed);
	INSTR_TIME_SUBTRACT(elapsed, began);
	matcher->read_seconds = INSTR_TIME_GET_DOUBLE(elapsed);
}
