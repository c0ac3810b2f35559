/*
 * records.c
 *		Turning rows into the engine's records, and a threshold's bound into radii.
 */
#include "postgres.h"

#include <math.h>

#include "nodes/shared/exec/records.h"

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

static GjRowClass
write_position(GjJoinState *join_state, GjSide which, GjValueFormat format)
{
	GjMatchSide *side = &join_state->sides[which];
	const GjSpec *spec = &join_state->spec;
	bool grouped = (spec->flags & GJ_GROUPED) != 0;

	if (unlikely(join_state->inner.format.dims == 0))
		adopt_format(join_state, which, format);
	if (format.dims != join_state->inner.format.dims ||
		format.srid != join_state->inner.format.srid)
		return GJ_ROW_UNSUPPORTED;
	if (unlikely(side->writer.job == NULL))
		gj_writer_init(&side->writer, join_state->job, which, format.dims,
					   gj_record_bytes(grouped, spec->element, format.dims) +
						   gj_trailer_bytes(spec->flags));
	return gj_position_reader_write(&side->position_reader, gj_writer_reserve(&side->writer, 0) +
																gj_position_offset(grouped));
}

GjRowClass
gj_record_begin(GjJoinState *join_state, GjSide which)
{
	GjMatchSide *side = &join_state->sides[which];
	GjBoundKind bound_kind = join_state->plan.options.bound_kind;
	MemoryContext outer = MemoryContextSwitchTo(side->context->ecxt_per_tuple_memory);
	GjValueFormat format;
	bool wanted =
		(which == GJ_INNER || gj_inner_rows(join_state) > 0) && gj_side_find_codes(side) &&
		(likely(!join_state->partners.is_guarded[which]) || gj_has_partner(join_state, which));
	GjRowClass class = gj_side_examine(side, wanted, &format);

	if (unlikely(!join_state->knows_bound) && wanted)
		gj_join_state_find_bound(join_state);
	if (class == GJ_ROW_USABLE)
		class = write_position(join_state, which, format);
	MemoryContextSwitchTo(outer);

	if (join_state->bound_is_null || (class == GJ_ROW_NULL && bound_kind != GJ_BOUND_NONE))
		return GJ_ROW_EXCLUDED;

	/* One call of the operator cannot decide all degenerate rows if each has its own bound. */
	return class == GJ_ROW_DEGENERATE && bound_kind == GJ_BOUND_INNER ? GJ_ROW_UNSUPPORTED : class;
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
		*(int64 *) (end - gj_trailer_bytes(flags)) = side->codes.key;
	if (flags & GJ_ROW_SURE)
		*(double *) (end - gj_trailer_bytes(flags & ~GJ_KEYED)) =
			join_state->inner.has_nulls ? -INFINITY : join_state->block.radii.sure;
	if (flags & GJ_ROW_RADIUS)
		((double *) end)[-1] = radius;
	gj_writer_commit(&side->writer, 0);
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

GjRadii
gj_row_radii(const GjJoinState *join_state, const GjOuterRow *row)
{
	const GjMatchOptions *options = &join_state->plan.options;
	double least = join_state->inner.least_bound;
	double greatest = join_state->inner.greatest_bound;

	if (options->bound_kind == GJ_BOUND_NONE)
		return (GjRadii){INFINITY, INFINITY};
	if (options->bound_kind != GJ_BOUND_INNER)
		least = greatest = gj_bound_distance(options, options->bound_kind == GJ_BOUND_FIXED
														  ? join_state->bound
														  : join_state->sides[GJ_OUTER].bound);
	return gj_threshold_radii(&options->distance_expr, gj_join_state_tolerance(join_state, row),
							  least, greatest);
}
