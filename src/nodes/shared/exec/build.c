/*
 * build.c
 *		Creating the job, and reading the inner rows into it with the other processes.
 *
 * The build goes through the phases below. At the end of each, a process waits on a barrier for all
 * that have attached; a latecomer joins the current phase. Every wait is over before a process
 * returns another row, so none waits for one that is blocked on a full tuple queue. If one process
 * must give the build up, all go through the remaining phases idly, and are then stopped.
 */
#include "postgres.h"

#include <math.h>

#include "access/parallel.h"
#include "utils/wait_event.h"

#include "nodes/shared/exec/duplicates.h"
#include "nodes/shared/exec/outliers.h"
#include "nodes/shared/exec/records.h"
#include "support/clock.h"
#include "support/settings.h"

/* The first block of the process that starts a parallel job. See start_job(). */
#define FIRST_PROBE_ROWS 8192

enum
{
	PHASE_CREATE,      /* the first process to come creates the job, unless the leader has */
	PHASE_PEEK,        /* look for a row on one side */
	PHASE_PEEK_SECOND, /* if there is one, look for a row on the other side */
	PHASE_PREREAD,     /* store outer rows ahead, if partners.h needs them */
	PHASE_READ,        /* store and send the inner rows */
	PHASE_START,       /* one elected process starts the job, and all map the slabs */
	PHASE_PROBE        /* all have detached, and probe on their own */
};

static const GjInnerSummary no_rows = {.least_bound = INFINITY,
									   .greatest_bound = -INFINITY,
									   .least_key = PG_INT64_MAX,
									   .greatest_key = PG_INT64_MIN};

static void
describe_positions(GjJoinState *join_state)
{
	const GjMatchOptions *options = &join_state->plan.options;
	const GjDistanceExpr *distance_expr = &options->distance_expr;
	GjSpec *spec = &join_state->spec;
	bool tolerance_varies = gj_tolerance_varies(distance_expr);

	spec->metric = distance_expr->metric;
	spec->element = join_state->sides[GJ_INNER].position_reader.position.element;
	spec->shape_test = distance_expr->shapes;
	for (int side = 0; side < GJ_SIDE_COUNT; side++)
		join_state->sides[side].position_reader.takes_shapes = spec->shape_test != GJ_SHAPES_NONE;
	spec->flags |=
		options->key_relation | (join_state->plan.groups[GJ_INNER] != NIL ? GJ_GROUPED : 0);
	if (options->band.axis != GJ_AXIS_NONE)
	{
		spec->flags |= GJ_BANDED | GJ_GROUPED;
		gj_sides_cut_buckets(join_state->sides);
	}
	spec->flags |= options->counted ? GJ_COUNTED | GJ_ROW_SURE : 0;
	spec->eps = INFINITY;
	spec->k = Max(options->typical_k, 1);
	if (options->bound_kind != GJ_BOUND_NONE &&
		(options->bound_kind != GJ_BOUND_FIXED || tolerance_varies))
		spec->flags |= GJ_ROW_RADIUS;
}

void
gj_join_state_find_bound(GjJoinState *join_state)
{
	Assert(join_state->fixed_bound != NULL);
	join_state->bound_is_null = !gj_evaluate_bound(
		join_state->fixed_bound, join_state->css.ss.ps.ps_ExprContext, &join_state->bound);
	join_state->knows_bound = true;
}

/* Sets spec.eps from a fixed bound, once the inner rows have told which globe it is measured on. */
static void
find_eps(GjJoinState *join_state)
{
	const GjMatchOptions *options = &join_state->plan.options;
	const GjDistanceExpr *distance_expr = &options->distance_expr;
	double distance;

	if (join_state->fixed_bound == NULL || !join_state->knows_bound || join_state->bound_is_null ||
		(join_state->spec.flags & GJ_ROW_RADIUS) != 0)
		return;

	/* eps must be the same in every process, so it cannot depend on the rows that one has seen. */
	distance = gj_bound_distance(options, join_state->bound);
	join_state->spec.eps =
		gj_threshold_radii(
			distance_expr,
			gj_distance_expr_tolerance(
				distance_expr, distance_expr->dims > 0 ? distance_expr->dims : GJ_MAX_DIMS, 0),
			distance, distance)
			.possible;
}

static void
describe_job(GjJoinState *join_state)
{
	join_state->spec = (GjSpec){.kind = join_state->plan.options.kind,
								.flags = GJ_STREAMED,
								.expected_probe_rows = join_state->plan.options.outer_rows,
								.parts = 1};
	gj_apply_settings(&join_state->spec);
	join_state->methods->describe_job(join_state);
	join_state->knows_bound = join_state->fixed_bound == NULL;
	join_state->bound_is_null = false;
}

void
gj_build_init(GjSharedBuild *shared)
{
	BarrierInit(&shared->barrier, 0);
	gj_vote_init(&shared->vote);
	pg_atomic_init_flag(&shared->job_taken);
	pg_atomic_init_flag(&shared->inner_taken);
	pg_atomic_init_u64(&shared->operator_calls, 0);
	SpinLockInit(&shared->lock);
	gj_store_index_init(&shared->store);
	gj_store_index_init(&shared->preread);
	shared->has_row[GJ_INNER] = shared->has_row[GJ_OUTER] = shared->has_partner = false;
	shared->is_wanted = shared->probed_itself = shared->has_stats = false;
	shared->refusal = shared->native_reason = GJ_NATIVE_NONE;
	shared->slabs = shared->native_rows = 0;
	shared->inner = no_rows;
	shared->self_progress = (GjSelfProgress){0};
}

/* Whether the build has been given up. Tells the other processes if that happened here. */
static bool
is_given_up(GjJoinState *join_state)
{
	if (gj_is_stopped(join_state) && join_state->shared->refusal == GJ_NATIVE_NONE)
		join_state->shared->refusal = join_state->fallback.stop;
	return join_state->shared->refusal != GJ_NATIVE_NONE;
}

static void
open_job(GjJoinState *join_state, bool creates)
{
	MemoryContext outer = MemoryContextSwitchTo(join_state->job_context);

	describe_job(join_state);
	if (!creates)
		join_state->job = gj_client_attach(&join_state->shared->ticket);
	else if (join_state->fallback.is_soft)
		join_state->job = gj_client_create_soft(&join_state->spec);
	else
		join_state->job = gj_client_create(&join_state->spec, (GjSideLabel[GJ_SIDE_COUNT]){0});
	join_state->sides[GJ_INNER].store.job = join_state->partners.preread.job = join_state->job;
	MemoryContextSwitchTo(outer);
}

void
gj_build_create_job(GjJoinState *join_state)
{
	if (!pg_atomic_test_set_flag(&join_state->shared->job_taken))
		return;
	open_job(join_state, true);
	join_state->shared->ticket = join_state->job->ticket;
	(void) is_given_up(join_state);
}

/* Attaches to the job, unless this process has it already. */
static void
join_job(GjJoinState *join_state)
{
	if (join_state->job == NULL)
		open_job(join_state, false);
	gj_self_join_prepare(join_state);
}

/* A lost engine lends no slabs, so a process that may outlive it maps them before it needs them. */
static void
map_slabs(GjJoinState *join_state, int64 count)
{
	for (int64 number = 0; join_state->fallback.is_soft && number < count; number++)
		(void) gj_client_slab(join_state->job, number);
}

bool
gj_build_map_slabs(GjJoinState *join_state)
{
	map_slabs(join_state, join_state->shared->slabs);
	return !gj_job_has_failed(join_state);
}

static int64
count_slabs(const GjStoreIndex *index)
{
	return index->slab_bytes / (int64) GJ_BUFFER_BYTES;
}

/*
 * Whether to map all slabs with the build. A node that only counts checks each row that it reads,
 * and a nearest self probe maps them while the engine is at work.
 */
static bool
maps_slabs_early(const GjJoinState *join_state)
{
	const GjInnerSummary *inner = &join_state->shared->inner;

	if (join_state->self.may_probe && join_state->spec.kind == GJ_JOB_NEAREST)
		return false;
	return !join_state->plan.options.counted || join_state->partners.is_guarded[GJ_OUTER] ||
		   inner->rows[GJ_ROW_DEGENERATE] + inner->rows[GJ_ROW_UNSUPPORTED] > 0;
}

static void
widen_bounds(GjInnerSummary *summary, double least, double greatest)
{
	summary->least_bound = isnan(least) ? -INFINITY : Min(summary->least_bound, least);
	summary->greatest_bound = isnan(greatest) ? INFINITY : Max(summary->greatest_bound, greatest);
}

static void
widen_terms(GjInnerSummary *summary, const GjValueRange *terms, int count)
{
	for (int term = 0; term < count; term++)
		summary->terms[term] = gj_range_union(summary->terms[term], terms[term]);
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
	widen_terms(&shared->inner, mine->terms, GJ_MOST_TERMS);
	widen_keys(&shared->inner, mine->least_key, mine->greatest_key);
	shared->inner.has_nulls |= mine->has_nulls;
	shared->inner.readers++;
	SpinLockRelease(&shared->lock);
}

/* Whether the usable inner row last begun is a duplicate that the node can do without. */
static bool
is_surplus(GjJoinState *join_state, GjDuplicateFilter **duplicates)
{
	const GjMatchSide *side = &join_state->sides[GJ_INNER];
	const GjSpec *spec = &join_state->spec;

	if (join_state->duplicates_kept == 0 || (spec->flags & (GJ_KEYS_LESS | GJ_BANDED)) ||
		join_state->plan.options.distance_expr.formula.merges || side->position_reader.is_shape)
		return false;
	if (unlikely(*duplicates == NULL))
		*duplicates = gj_duplicate_filter_create(
			join_state->duplicates_kept, (spec->flags & GJ_KEYED) != 0,
			gj_position_bytes(spec->element, join_state->inner.format.dims));
	return !gj_duplicate_filter_admit(
		*duplicates, side->writer.record + gj_position_offset((spec->flags & GJ_GROUPED) != 0),
		side->codes);
}

/* Sends the usable inner row last begun, and adds it to this process's summary. */
static void
send_position(GjJoinState *join_state, int64 handle)
{
	const GjMatchOptions *options = &join_state->plan.options;
	const GjMatchSide *side = &join_state->sides[GJ_INNER];
	GjInnerSummary *mine = &join_state->inner;

	/* A self probe needs the sure radius in each record. The first row's dimensions fix it. */
	if (unlikely(mine->rows[GJ_ROW_USABLE] == 1) && join_state->self.may_probe)
		join_state->block.radii = gj_row_radii(join_state, &(GjOuterRow){0});
	gj_record_commit(join_state, GJ_INNER, handle, 0);
	mine->longest = Max(mine->longest, side->position_reader.length);
	widen_terms(mine, side->terms, list_length(side->term_states));
	widen_keys(mine, side->codes.key, side->codes.key);
	if (options->counted && memchr(side->nulls, true, side->store.columns->natts) != NULL)
		mine->has_nulls = true;
	if (options->bound_kind == GJ_BOUND_INNER)
	{
		double distance = gj_bound_distance(options, side->bound);

		widen_bounds(mine, distance, distance);
	}
}

/*
 * Whether comparing an outer row with the unsupported rows so far takes longer than the native
 * plan.
 */
static bool
has_too_many_strays(const GjJoinState *join_state)
{
	return join_state->fallback.exists && !join_state->fallback.is_forced &&
		   (double) join_state->inner.rows[GJ_ROW_UNSUPPORTED] *
				   join_state->plan.options.forecast.stray_pair >
			   join_state->fallback.native_row;
}

/* Stores the inner row last begun, and sends it if it is usable. */
static inline void
add_inner_row(GjJoinState *join_state, GjRowClass class)
{
	/* In a nearest self probe, rows that are not sent are still outer rows, so are deferred. */
	bool defers = join_state->self.may_probe && join_state->spec.kind == GJ_JOB_NEAREST;
	int64 handle;

	if (class == GJ_ROW_EXCLUDED && !defers)
		return;
	handle = gj_side_store(&join_state->sides[GJ_INNER], class);
	join_state->inner.rows[class]++;
	if (class == GJ_ROW_USABLE)
		send_position(join_state, handle);
	else if (defers)
		gj_self_join_defer(&join_state->self, handle);
	if (unlikely(class == GJ_ROW_UNSUPPORTED) && has_too_many_strays(join_state))
		gj_stop(join_state, GJ_NATIVE_STRAY_BUILD);
}

static inline bool
must_stop_reading(const GjJoinState *join_state)
{
	return gj_job_has_failed(join_state) || join_state->fallback.stop != GJ_NATIVE_NONE ||
		   join_state->shared->refusal != GJ_NATIVE_NONE;
}

/* How far the usable inner row last begun makes probes look. Its largest term stands for that. */
static double
own_radius(const GjJoinState *join_state)
{
	const GjMatchSide *side = &join_state->sides[GJ_INNER];
	double radius = 0;

	if (join_state->plan.options.bound_kind == GJ_BOUND_INNER)
		radius = gj_bound_distance(&join_state->plan.options, side->bound);
	for (int term = 0; term < list_length(side->term_states); term++)
		if (side->terms[term].has_number)
			radius = Max(radius, fabs(side->terms[term].high));
	return isnan(radius) ? INFINITY : radius;
}

static void
add_held_row(GjJoinState *join_state, GjOutliers *outliers, bool is_outlier)
{
	GjRowClass class;

	gj_outliers_release(outliers, &join_state->sides[GJ_INNER]);
	class = gj_record_begin(join_state, GJ_INNER);
	add_inner_row(join_state, is_outlier && class == GJ_ROW_USABLE ? GJ_ROW_UNSUPPORTED : class);
}

static void
read_positions(GjJoinState *join_state)
{
	GjMatchSide *side = &join_state->sides[GJ_INNER];
	GjDuplicateFilter *duplicates = NULL;
	GjOutliers outliers = {.context = join_state->job_context};
	bool is_paced = join_state->partners.pacing != NULL;

	/* A paced join looks for matches among the rows stored so far, so none may be held back. */
	bool has_radii = gj_bound_varies_by_pair(join_state->plan.options.bound_kind) && !is_paced;

	while ((!is_paced || gj_find_pacer(join_state)) && gj_side_fetch(side))
	{
		GjRowClass class = is_paced && !gj_pace_inner_row(join_state)
							   ? gj_side_leave_unsupported(side)
							   : gj_record_begin(join_state, GJ_INNER);

		if (class == GJ_ROW_USABLE && is_surplus(join_state, &duplicates))
			class = GJ_ROW_EXCLUDED;
		if (!has_radii || class != GJ_ROW_USABLE ||
			!gj_outliers_hold(&outliers, side, own_radius(join_state)))
			add_inner_row(join_state, class);
		else if (outliers.count > GJ_MOST_OUTLIERS)
			add_held_row(join_state, &outliers, false);
		if (unlikely(must_stop_reading(join_state)))
			break;
	}
	for (int apart = gj_outliers_count(&outliers);
		 outliers.count > 0 && !must_stop_reading(join_state);)
		add_held_row(join_state, &outliers, outliers.count <= apart);
	if (duplicates != NULL)
		gj_duplicate_filter_destroy(duplicates);
}

const GjMatchMethods gj_position_methods = {describe_positions, read_positions};

/* Whether this process reads inner rows. Only the first to ask reads a plan that is not partial. */
static bool
takes_inner(GjJoinState *join_state)
{
	if (!join_state->takes_inner)
		join_state->takes_inner = join_state->plan.options.inner_is_partial ||
								  pg_atomic_test_set_flag(&join_state->shared->inner_taken);
	return join_state->takes_inner;
}

/*
 * Peeking makes the participants wait for each other, so they do it only if something can fail. One
 * process alone always looks for an outer row, which may save it the build.
 */
static bool
peeks_at(const GjJoinState *join_state, GjSide side)
{
	return !join_state->self.may_probe &&
		   (join_state->plan.options.peeks ||
			(side == GJ_OUTER && join_state->shared == &join_state->own));
}

static bool
may_have_rows(const GjJoinState *join_state, GjSide side)
{
	return !peeks_at(join_state, side) || join_state->shared->has_row[side];
}

static void
peek(GjJoinState *join_state, GjSide side)
{
	if (!may_have_rows(join_state, side) && (side == GJ_OUTER || takes_inner(join_state)) &&
		gj_side_peek(&join_state->sides[side]))
		join_state->shared->has_row[side] = true;
}

static bool
may_have_pairs(const GjJoinState *join_state)
{
	return may_have_rows(join_state, GJ_INNER) && may_have_rows(join_state, GJ_OUTER);
}

static void
read_inner(GjJoinState *join_state)
{
	GjMatchSide *side = &join_state->sides[GJ_INNER];
	const GjPartners *partners = &join_state->partners;
	bool is_needed = may_have_pairs(join_state) &&
					 (!partners->is_guarded[GJ_INNER] || join_state->shared->has_partner);

	join_state->inner = no_rows;
	join_state->serves_one_scan = !is_needed || partners->pacing != NULL ||
								  (partners->is_guarded[GJ_INNER] && partners->pair_guards != NULL);
	if (side->toastable_count > 0)
		side->cached =
			gj_cached_values_create(join_state->job_context, side->child, join_state->job, false);
	if (is_needed)
		join_state->methods->read_inner(join_state);
	side->cached = NULL;
	gj_side_pause(side);
	gj_store_seal(&side->store);
	gj_store_seal(&join_state->partners.preread);
	gj_writer_flush(&side->writer);
	gj_shape_writer_flush(&side->shape_writer);
	publish(join_state->shared, &join_state->inner);
}

static void
work_in_phase(GjJoinState *join_state, int phase)
{
	GjSide first = join_state->plan.options.peeks_inner_first ? GJ_INNER : GJ_OUTER;

	if (phase == PHASE_CREATE)
	{
		gj_build_create_job(join_state);
		return;
	}
	if (phase == PHASE_READ)
		map_slabs(join_state, count_slabs(&join_state->shared->preread));
	if (gj_job_has_failed(join_state))
		return;

	if (phase == PHASE_PEEK)
		peek(join_state, first);
	else if (phase == PHASE_PEEK_SECOND && may_have_rows(join_state, first))
		peek(join_state, !first);
	else if (phase == PHASE_PREREAD && join_state->partners.is_guarded[GJ_INNER] &&
			 may_have_pairs(join_state))
	{
		if (gj_preread_outer_rows(join_state))
			join_state->shared->has_partner = true;
		gj_store_seal(&join_state->partners.preread);
	}
	else if (phase == PHASE_READ && takes_inner(join_state))
		read_inner(join_state);
	else if (phase == PHASE_START)
	{
		join_state->shared->slabs =
			count_slabs(&join_state->shared->store) + count_slabs(&join_state->shared->preread);
		map_slabs(join_state, maps_slabs_early(join_state) ? join_state->shared->slabs : 0);
	}
}

/* Takes the summary of all inner rows, and evaluates the bound if there are any. */
static void
learn_build(GjJoinState *join_state)
{
	join_state->inner = join_state->shared->inner;
	join_state->plan.options.distance_expr.globe = join_state->inner.globe;
	if (!join_state->knows_bound && gj_inner_rows(join_state) > 0)
		gj_join_state_find_bound(join_state);
	find_eps(join_state);
}

/* The first probe builds the index, so this process sends a short block while others read on. */
static void
start_job(GjJoinState *join_state)
{
	Assert(BarrierPhase(&join_state->shared->barrier) == PHASE_START);
	learn_build(join_state);
	gj_client_start_with_eps(join_state->job, join_state->spec.eps);
	if (join_state->shared != &join_state->own && join_state->plan.options.kind != GJ_JOB_HASH)
		join_state->block.next_limit = Min(join_state->block.next_limit, FIRST_PROBE_ROWS);
}

/* Takes part in the phases that are left. Returns the first of them. */
static int
go_through_phases(GjJoinState *join_state)
{
	Barrier *barrier = &join_state->shared->barrier;
	int first = BarrierAttach(barrier);

	for (int phase = first; phase < PHASE_PROBE; phase++)
	{
		if (phase == Max(first, PHASE_PEEK) && !is_given_up(join_state))
			join_job(join_state);
		if (!is_given_up(join_state))
			work_in_phase(join_state, phase);
		(void) is_given_up(join_state);
		if (BarrierArriveAndWait(barrier, PG_WAIT_EXTENSION) && phase == PHASE_READ &&
			!is_given_up(join_state))
			start_job(join_state);
	}
	Assert(BarrierPhase(barrier) == PHASE_PROBE);
	BarrierDetach(barrier);
	return first;
}

/*
 * Whether the build may have left out inner rows, for want of outer rows that only a latecomer can
 * read: those in its queue, and the rest of the pages that its scan has claimed.
 */
static bool
misses_own_rows(const GjJoinState *join_state, int first_phase)
{
	const GjPartners *partners = &join_state->partners;

	if (join_state->fallback.queue.count == 0 && join_state->native_rows == 0)
		return false;
	return (first_phase > PHASE_PREREAD && partners->is_guarded[GJ_INNER] &&
			(partners->pair_guards != NULL || !join_state->shared->has_partner)) ||
		   (first_phase > PHASE_PEEK && !may_have_rows(join_state, GJ_OUTER));
}

/* Joins a build that others have finished. Those will read any outer rows that are left. */
static void
join_late(GjJoinState *join_state)
{
	join_job(join_state);
	map_slabs(join_state, maps_slabs_early(join_state) ? join_state->shared->slabs : 0);
	if (gj_is_stopped(join_state) && join_state->fallback.starts_in_engine)
		gj_row_queue_close(&join_state->fallback.queue);
}

bool
gj_join_state_build(GjJoinState *join_state)
{
	GjSharedBuild *shared = join_state->shared;
	GjFallback *fallback = &join_state->fallback;
	double began;
	int first_phase;

	if (join_state->built || join_state->is_finished)
		return join_state->built;
	began = gj_seconds();
	if (shared == &join_state->own)
		gj_build_init(shared);
	shared->is_wanted = true;
	join_state->takes_inner = false;
	first_phase = go_through_phases(join_state);

	if (shared->refusal != GJ_NATIVE_NONE)
		gj_stop(join_state, shared->refusal);
	else if (!fallback->starts_in_engine && misses_own_rows(join_state, first_phase))
		gj_stop(join_state, GJ_NATIVE_NO_BUILD);
	else if (first_phase == PHASE_PROBE)
		join_late(join_state);
	if (gj_is_stopped(join_state))
		return false;

	learn_build(join_state);
	fallback->engine_row += (double) join_state->inner.rows[GJ_ROW_UNSUPPORTED] *
							join_state->plan.options.forecast.stray_pair;
	join_state->built = true;
	join_state->read_seconds = gj_seconds() - began;
	return true;
}
