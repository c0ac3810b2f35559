/*
 * records.c
 *		From rows to the engine's records.
 */
#include "postgres.h"

#include <math.h>

#include "executor/match/records.h"

static void
adopt_shape(GjMatcher *matcher, GjSide side, GjValueShape shape)
{
	GjSharedBuild *shared = matcher->shared;

	if (side == GJ_INNER)
	{
		SpinLockAcquire(&shared->lock);
		if (shared->inner.shape.dims == 0)
			shared->inner.shape = shape;
		shape = shared->inner.shape;
		SpinLockRelease(&shared->lock);
	}
	matcher->inner.shape = shape;
}

static GjRowClass
write_position(GjMatcher *matcher, GjSide which, GjValueShape shape)
{
	GjMatchSide *side = &matcher->sides[which];
	const GjSpec *spec = &matcher->spec;
	bool grouped = (spec->flags & GJ_GROUPED) != 0;

	if (unlikely(matcher->inner.shape.dims == 0))
		adopt_shape(matcher, which, shape);
	if (shape.dims != matcher->inner.shape.dims || shape.srid != matcher->inner.shape.srid)
		return GJ_ROW_DOUBTFUL;
	if (unlikely(side->writer.job == NULL))
		gj_writer_init(&side->writer, matcher->job, which, shape.dims,
					   gj_record_bytes(grouped, spec->element, shape.dims) +
						   gj_trailer_bytes(spec->flags));
	return gj_gauge_write(&side->gauge,
						  gj_writer_reserve(&side->writer, 0) + gj_position_offset(grouped));
}

GjRowClass
gj_record_begin(GjMatcher *matcher, GjSide which)
{
	GjMatchSide *side = &matcher->sides[which];
	GjBoundKind bound_kind = matcher->plan.options.bound_kind;
	MemoryContext outer = MemoryContextSwitchTo(side->context->ecxt_per_tuple_memory);
	GjValueShape shape;
	bool wanted = (which == GJ_INNER || gj_inner_rows(matcher) > 0) && gj_side_find_codes(side) &&
				  (likely(!matcher->partners.is_guarded[which]) || gj_has_partner(matcher, which));
	GjRowClass class = gj_side_examine(side, wanted, &shape);

	if (unlikely(!matcher->knows_bound) && wanted)
		gj_matcher_find_bound(matcher);
	if (class == GJ_ROW_USABLE)
		class = write_position(matcher, which, shape);
	MemoryContextSwitchTo(outer);

	if (matcher->bound_is_null || (class == GJ_ROW_NULL && bound_kind != GJ_BOUND_NONE))
		return GJ_ROW_EXCLUDED;

	/* No one pair speaks for inner rows whose bounds differ. */
	return class == GJ_ROW_UNIFORM && bound_kind == GJ_BOUND_INNER ? GJ_ROW_DOUBTFUL : class;
}

void
gj_record_commit(GjMatcher *matcher, GjSide which, int64 id, double radius)
{
	GjMatchSide *side = &matcher->sides[which];
	uint32 flags = matcher->spec.flags;
	int64 *record = (int64 *) side->writer.record;
	char *end = side->writer.record + side->writer.record_bytes;

	record[0] = id;
	if (flags & GJ_GROUPED)
		record[1] = side->codes.group;
	if (flags & GJ_KEYED)
		*(int64 *) (end - gj_trailer_bytes(flags)) = side->codes.key;
	if (flags & GJ_ROW_SURE)
		*(double *) (end - gj_trailer_bytes(flags & ~GJ_KEYED)) =
			matcher->inner.has_nulls ? -INFINITY : matcher->block.reach.sure;
	if (flags & GJ_ROW_RADIUS)
		((double *) end)[-1] = radius;
	gj_writer_commit(&side->writer, 0);
}

double
gj_bound_distance(const GjMatchOptions *options, double bound)
{
	return options->negative_bound_fails && bound < 0 ? NAN
													  : gj_measure_invert(&options->measure, bound);
}

GjReach
gj_reach(const GjMeasure *measure, GjSlack slack, double least, double greatest)
{
	GjReach reach = {greatest + gj_slack_at(slack, greatest), least - gj_slack_at(slack, least)};

	if (isnan(reach.possible))
		reach.possible = INFINITY;
	if (isnan(reach.sure))
		reach.sure = -INFINITY;
	if (!gj_metrics[measure->metric].negative_eps && !(reach.possible > 0))
		reach.possible = 0;
	return reach;
}

GjReach
gj_row_reach(const GjMatcher *matcher, const GjOuterRow *row)
{
	const GjMatchOptions *options = &matcher->plan.options;
	double least = matcher->inner.least_bound;
	double greatest = matcher->inner.greatest_bound;

	if (options->bound_kind == GJ_BOUND_NONE)
		return (GjReach){INFINITY, INFINITY};
	if (options->bound_kind != GJ_BOUND_INNER)
		least = greatest = gj_bound_distance(options, options->bound_kind == GJ_BOUND_FIXED
														  ? matcher->bound
														  : matcher->sides[GJ_OUTER].bound);
	return gj_reach(&options->measure, gj_matcher_slack(matcher, row), least, greatest);
}
