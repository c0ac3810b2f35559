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
	PHASE_PEEK,        /* whether one side has a row */
	PHASE_PEEK_SECOND, /* and if so, whether the other has */
	PHASE_SURVEY,      /* see partners.h */
	PHASE_READ,
	PHASE_START,
	PHASE_PROBE
};

static const GjInnerSummary no_rows = {.least_bound = INFINITY,
									   .greatest_bound = -INFINITY,
									   .least_key = PG_INT64_MAX,
									   .greatest_key = PG_INT64_MIN};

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
	if (options->bound_kind != GJ_BOUND_NONE &&
		(options->bound_kind != GJ_BOUND_FIXED || slack_varies))
		spec->flags |= GJ_ROW_RADIUS;
}

void
gj_matcher_find_bound(GjMatcher *matcher)
{
	const GjMatchOptions *options = &matcher->plan.options;
	const GjMeasure *measure = &options->measure;
	double distance;

	matcher->bound_is_null = !gj_evaluate_bound(matcher->fixed_bound,
												matcher->css.ss.ps.ps_ExprContext, &matcher->bound);
	matcher->knows_bound = true;
	if (matcher->bound_is_null || (matcher->spec.flags & GJ_ROW_RADIUS) != 0)
		return;

	/* It must come out the same in every participant, whichever rows that has seen. */
	distance = gj_bound_distance(options, matcher->bound);
	matcher->spec.eps =
		gj_reach(measure,
				 gj_measure_slack(measure, measure->dims > 0 ? measure->dims : GJ_MAX_DIMS, 0),
				 distance, distance)
			.possible;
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
	matcher->knows_bound = matcher->fixed_bound == NULL;
	matcher->bound_is_null = false;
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
	gj_store_index_init(&shared->surveyed);
	shared->has_row[GJ_INNER] = shared->has_row[GJ_OUTER] = shared->has_partner = false;
	shared->inner = no_rows;
	shared->probed_itself = false;

	describe_job(matcher);
	matcher->job = gj_job_create(&matcher->spec, labels);
	matcher->sides[GJ_INNER].store.job = matcher->partners.surveyed.job = matcher->job;
	shared->ticket = matcher->job->ticket;
	MemoryContextSwitchTo(outer);
}

static void
attach_job(GjMatcher *matcher)
{
	MemoryContext outer = MemoryContextSwitchTo(matcher->job_context);

	describe_job(matcher);
	matcher->job = gj_job_attach(&matcher->shared->ticket);
	matcher->sides[GJ_INNER].store.job = matcher->partners.surveyed.job = matcher->job;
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
	bool is_paced = matcher->partners.pacing != NULL;

	while ((!is_paced || gj_find_pacer(matcher)) && gj_side_fetch(side))
	{
		GjRowClass class = is_paced && !gj_pace_inner_row(matcher)
							   ? gj_side_leave_doubtful(side)
							   : gj_record_begin(matcher, GJ_INNER);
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

/* The first participant to ask reads an inner plan that is not partial. */
static bool
takes_inner(GjMatcher *matcher)
{
	if (!matcher->takes_inner)
		matcher->takes_inner = matcher->plan.options.inner_is_partial ||
							   pg_atomic_test_set_flag(&matcher->shared->inner_taken);
	return matcher->takes_inner;
}

/*
 * Peeking makes the participants wait for each other, so they do it only if something can fail. One
 * process alone always looks for an outer row, which may save it the build.
 */
static bool
peeks_at(const GjMatcher *matcher, GjSide side)
{
	return !matcher->self.may_probe &&
		   (matcher->plan.options.peeks || (side == GJ_OUTER && matcher->shared == &matcher->own));
}

static bool
may_have_rows(const GjMatcher *matcher, GjSide side)
{
	return !peeks_at(matcher, side) || matcher->shared->has_row[side];
}

static void
peek(GjMatcher *matcher, GjSide side)
{
	if (!may_have_rows(matcher, side) && (side == GJ_OUTER || takes_inner(matcher)) &&
		gj_side_peek(&matcher->sides[side]))
		matcher->shared->has_row[side] = true;
}

static bool
may_have_pairs(const GjMatcher *matcher)
{
	return may_have_rows(matcher, GJ_INNER) && may_have_rows(matcher, GJ_OUTER);
}

static void
read_inner(GjMatcher *matcher)
{
	GjMatchSide *side = &matcher->sides[GJ_INNER];
	const GjPartners *partners = &matcher->partners;
	bool is_needed = may_have_pairs(matcher) &&
					 (!partners->is_guarded[GJ_INNER] || matcher->shared->has_partner);

	matcher->inner = no_rows;
	matcher->serves_one_scan = !is_needed || partners->pacing != NULL ||
							   (partners->is_guarded[GJ_INNER] && partners->pair_guards != NULL);
	if (is_needed)
		matcher->methods->read_inner(matcher);
	gj_side_pause(side);
	gj_store_seal(&side->store);
	gj_store_seal(&matcher->partners.surveyed);
	gj_writer_flush(&side->writer);
	publish(matcher->shared, &matcher->inner);
}

static void
work_in_phase(GjMatcher *matcher, int phase)
{
	GjSide first = matcher->plan.options.peeks_inner_first ? GJ_INNER : GJ_OUTER;

	if (phase == PHASE_PEEK)
		peek(matcher, first);
	else if (phase == PHASE_PEEK_SECOND && may_have_rows(matcher, first))
		peek(matcher, !first);
	else if (phase == PHASE_SURVEY && matcher->partners.is_guarded[GJ_INNER] &&
			 may_have_pairs(matcher))
	{
		if (gj_survey_outer_rows(matcher))
			matcher->shared->has_partner = true;
		gj_store_seal(&matcher->partners.surveyed);
	}
	else if (phase == PHASE_READ && takes_inner(matcher))
		read_inner(matcher);
}

/* For a participant that has read none of the inner rows, but needs the bound if there are any. */
static void
learn_build(GjMatcher *matcher)
{
	matcher->inner = matcher->shared->inner;
	if (!matcher->knows_bound && gj_inner_rows(matcher) > 0)
		gj_matcher_find_bound(matcher);
}

/* The first probe builds the index, so one participant sends it while the others still read. */
static void
start_job(GjMatcher *matcher)
{
	learn_build(matcher);
	gj_job_start_with_eps(matcher->job, matcher->spec.eps);
	if (matcher->shared != &matcher->own && matcher->plan.options.kind != GJ_JOB_HASH)
		matcher->block.next_limit = Min(matcher->block.next_limit, SCOUT_ROWS);
}

bool
gj_matcher_build(GjMatcher *matcher)
{
	GjSharedBuild *shared = matcher->shared;
	instr_time began;
	instr_time elapsed;

	if (matcher->built || matcher->is_finished)
		return matcher->built;
	INSTR_TIME_SET_CURRENT(began);
	if (shared == &matcher->own)
		gj_matcher_open_job(matcher);
	else if (matcher->job == NULL)
		attach_job(matcher);
	gj_self_join_prepare(matcher);
	matcher->takes_inner = false;

	for (int phase = BarrierAttach(&shared->barrier); phase < PHASE_PROBE; phase++)
	{
		work_in_phase(matcher, phase);
		if (BarrierArriveAndWait(&shared->barrier, PG_WAIT_EXTENSION) && phase == PHASE_READ)
			start_job(matcher);
	}
	Assert(BarrierPhase(&shared->barrier) == PHASE_PROBE);
	BarrierDetach(&shared->barrier);

	learn_build(matcher);
	matcher->built = true;
	INSTR_TIME_SET_CURRENT(elapsed);
	INSTR_TIME_SUBTRACT(elapsed, began);
	matcher->read_seconds = INSTR_TIME_GET_DOUBLE(elapsed);
	return true;
}
