/*
 * records.c
 *		Turning rows into the engine's records, and a threshold's bound into radii.
 */
#include "postgres.h"

#include <math.h>

#include "nodes/shared/exec/records.h"
#include "support/ensure.h"

/* A reach spans two buckets, or three where floats are coarse. */
#define MOST_BUCKETS 8

static void
adopt_format(GjJoinState *join_state, GjSide side, GjValueFormat format)
{
	GjSharedBuild *shared = join_state->shared;

	if (side == GJ_INNER)
	{
		GjGlobe globe = gj_position_reader_globe(&join_state->sides[side].position_reader, format);

		SpinLockAcquire(&shared->lock);
		if (shared->inner.format.dims == 0)
		{
			shared->inner.format = format;
			shared->inner.globe = globe;
		}
		format = shared->inner.format;
		join_state->plan.options.distance_expr.globe = shared->inner.globe;
		SpinLockRelease(&shared->lock);
	}
	join_state->inner.format = format;
}

static void
write_shape(GjJoinState *join_state, GjSide which, char *position)
{
	GjMatchSide *side = &join_state->sides[which];
	const GjPositionReader *reader = &side->position_reader;

	side->shape_writer.job = join_state->job;
	side->shape_writer.side = which;
	if (reader->is_boxed)
		gj_write_box(&side->shape_writer, reader->box, position);
	else
		gj_write_shape(&side->shape_writer, reader->position.values, position);
}

static GjRowClass
write_position(GjJoinState *join_state, GjSide which, GjValueFormat format)
{
	GjMatchSide *side = &join_state->sides[which];
	const GjSpec *spec = &join_state->spec;
	bool grouped = (spec->flags & GJ_GROUPED) != 0;
	char *position;
	GjRowClass class;

	if (unlikely(join_state->inner.format.dims == 0))
		adopt_format(join_state, which, format);
	if (format.dims != join_state->inner.format.dims ||
		format.srid != join_state->inner.format.srid)
		return GJ_ROW_UNSUPPORTED;
	if (unlikely(side->writer.job == NULL))
		gj_writer_init(&side->writer, join_state->job, which, format.dims,
					   gj_record_bytes(grouped, spec->element, format.dims) +
						   gj_trailer_bytes(spec->flags));
	position = gj_writer_reserve(&side->writer, 0) + gj_position_offset(grouped);
	class = gj_position_reader_write(&side->position_reader, position);
	if (side->position_reader.is_shape && class == GJ_ROW_USABLE)
		write_shape(join_state, which, position);
	else if (class == GJ_ROW_USABLE)
		gj_side_learn_point(side);
	return class;
}

static pg_noinline GjRowClass
examine_and_write(GjJoinState *join_state, GjSide which, bool wanted)
{
	GjValueFormat format;
	GjRowClass class = gj_side_examine(&join_state->sides[which], wanted, &format);

	if (unlikely(!join_state->knows_bound) && wanted)
		gj_join_state_find_bound(join_state);
	return class == GJ_ROW_USABLE ? write_position(join_state, which, format) : class;
}

GjRowClass
gj_record_begin(GjJoinState *join_state, GjSide which)
{
	GjMatchSide *side = &join_state->sides[which];
	GjBoundKind bound_kind = join_state->plan.options.bound_kind;
	MemoryContext outer = MemoryContextSwitchTo(side->context->ecxt_per_tuple_memory);
	size_t offset = gj_position_offset((join_state->spec.flags & GJ_GROUPED) != 0);
	bool wanted =
		(which == GJ_INNER || gj_inner_rows(join_state) > 0) && gj_side_find_codes(side) &&
		(likely(!join_state->partners.is_guarded[which]) || gj_has_partner(join_state, which));
	GjRowClass class = wanted && join_state->knows_bound &&
							   gj_side_repeat_point(side, join_state->inner.format, offset)
						   ? GJ_ROW_USABLE
						   : examine_and_write(join_state, which, wanted);

	MemoryContextSwitchTo(outer);

	if (join_state->bound_is_null || (class == GJ_ROW_NULL && bound_kind != GJ_BOUND_NONE))
		return GJ_ROW_EXCLUDED;

	/* One call of the operator cannot decide all degenerate rows if each has its own bound. */
	return class == GJ_ROW_DEGENERATE && gj_bound_varies_by_pair(bound_kind) ? GJ_ROW_UNSUPPORTED
																			 : class;
}

/* Completes the writer's next record, which lacks only its group and its GjBand, and sends it. */
static void
commit_to_bucket(GjMatchSide *side, uint32 flags, int64 bucket, GjReach reach)
{
	char *record = side->writer.record;

	((int64 *) record)[1] = gj_bucket_group(side->codes.group, bucket);
	*(GjBand *) (record + side->writer.record_bytes - gj_trailer_bytes(flags)) =
		(GjBand){bucket, side->band.code, reach.low, reach.high};
	gj_writer_commit(&side->writer, 0);
}

/*
 * Sends an inner row's record to each bucket whose outer rows may meet it. For a self probe it is
 * also the record of an outer row, but only in the row's own bucket, so that it probes once.
 */
static void
commit_to_buckets(GjJoinState *join_state, GjMatchSide *side)
{
	const GjBuckets *buckets = &side->buckets;
	uint32 flags = join_state->spec.flags;
	size_t bytes = side->writer.record_bytes;
	GjReach wanted_by = gj_band_reach(buckets, GJ_INNER, side->band);
	bool probes = join_state->self.may_probe;
	int64 first = gj_bucket_of(buckets, wanted_by.low);
	int64 last = wanted_by.low > wanted_by.high ? first - 1 : gj_bucket_of(buckets, wanted_by.high);
	int64 own = probes ? gj_bucket_of(buckets, side->band.code) : first;

	GJ_ENSURE(last - first < MOST_BUCKETS);
	if (first != own || last != own)
	{
		/* The width of a record may change when the join is built again. */
		if (side->spare_bytes < bytes)
		{
			side->spare_record = MemoryContextAlloc(side->context->ecxt_per_query_memory, bytes);
			side->spare_bytes = bytes;
		}
		memcpy(side->spare_record, side->writer.record, bytes);
	}
	commit_to_bucket(side, flags, own,
					 probes ? gj_band_reach(buckets, GJ_OUTER, side->band) : GJ_NO_REACH);
	for (int64 bucket = first; bucket <= last; bucket++)
		if (bucket != own)
		{
			memcpy(gj_writer_reserve(&side->writer, 0), side->spare_record, bytes);
			commit_to_bucket(side, flags, bucket, GJ_NO_REACH);
		}
}

void
gj_record_commit(GjJoinState *join_state, GjSide which, int64 id, double radius)
{
	GjMatchSide *side = &join_state->sides[which];
	uint32 flags = join_state->spec.flags;
	int64 *record = (int64 *) side->writer.record;
	char *end = side->writer.record + side->writer.record_bytes;

	Assert(side->writer.job != NULL);
	record[0] = id;
	if (flags & GJ_GROUPED)
		record[1] = side->codes.group;
	if (flags & GJ_KEYED)
		*(int64 *) (end - gj_key_from_end(flags)) = side->codes.key;
	if (flags & GJ_ROW_SURE)
		*(double *) (end - gj_sure_from_end(flags)) =
			join_state->inner.has_nulls ? -INFINITY : join_state->block.radii.sure;
	if (flags & GJ_ROW_RADIUS)
		((double *) end)[-1] = radius;
	if (!(flags & GJ_BANDED))
		gj_writer_commit(&side->writer, 0);
	else if (which == GJ_INNER)
		commit_to_buckets(join_state, side);
	else
		commit_to_bucket(side, flags, gj_bucket_of(&side->buckets, side->band.code),
						 gj_band_reach(&side->buckets, GJ_OUTER, side->band));
}

double
gj_bound_distance(const GjMatchOptions *options, double bound)
{
	return options->negative_bound_fails && bound < 0
			   ? NAN
			   : gj_distance_expr_invert(&options->distance_expr, bound);
}

GjRadii
gj_threshold_radii(const GjDistanceExpr *distance_expr, GjTolerance tolerance, double least,
				   double greatest)
{
	GjRadii radii = {greatest + gj_tolerance_at(tolerance, greatest),
					 least - gj_tolerance_at(tolerance, least)};

	if (isnan(radii.possible))
		radii.possible = INFINITY;
	if (isnan(radii.sure))
		radii.sure = -INFINITY;
	if (!gj_metrics[distance_expr->metric].negative_eps && !(radii.possible > 0))
		radii.possible = 0;
	return radii;
}

/*
 * Finds the least and the greatest threshold of the outer row last examined, over all usable inner
 * rows, in the engine's units. No pair is sure if its bound may be NULL, as it is for any NULL
 * argument of a STRICT function.
 */
static void
find_pair_thresholds(const GjJoinState *join_state, double *least, double *greatest)
{
	const GjMatchOptions *options = &join_state->plan.options;
	const GjMatchSide *outer = &join_state->sides[GJ_OUTER];
	const GjValueRange *terms[] = {[GJ_INNER] = join_state->inner.terms, [GJ_OUTER] = outer->terms};
	GjValueRange range = gj_pair_bound_range(outer->pair_bound, terms);
	double one = gj_bound_distance(options, range.has_number ? range.low : 0);
	double other = gj_bound_distance(options, range.has_number ? range.high : 0);

	*least = *greatest = NAN;
	if (isnan(one) || isnan(other) || (range.has_number && isinf(range.high)))
		return;
	*greatest = Max(one, other);
	if (!range.has_null && !options->distance_expr.is_in_strict_call)
		*least = Min(one, other);
}

GjRadii
gj_row_radii(const GjJoinState *join_state, const GjOuterRow *row)
{
	const GjMatchOptions *options = &join_state->plan.options;
	double least = join_state->inner.least_bound;
	double greatest = join_state->inner.greatest_bound;

	if (options->bound_kind == GJ_BOUND_NONE)
		return (GjRadii){INFINITY, INFINITY};
	if (options->bound_kind == GJ_BOUND_PAIR)
		find_pair_thresholds(join_state, &least, &greatest);
	else if (options->bound_kind != GJ_BOUND_INNER)
		least = greatest = gj_bound_distance(options, options->bound_kind == GJ_BOUND_FIXED
														  ? join_state->bound
														  : join_state->sides[GJ_OUTER].bound);
	return gj_threshold_radii(&options->distance_expr, gj_join_state_tolerance(join_state, row),
							  least, greatest);
}
