/*
 * outliers.c
 *		Choosing the inner rows whose radius would widen every probe.
 */
#include "postgres.h"

#include "nodes/shared/exec/outliers.h"

/* A radius up to so many times the usual one is not worth holding back. */
#define LEAST_EXCESS 1.5

/* Fewer rows than this say little of what is usual, and a wide probe of them costs little. */
#define LEAST_USUAL_ROWS 100

bool
gj_outliers_hold(GjOutliers *outliers, const GjMatchSide *side, double radius)
{
	int index = outliers->count;
	MemoryContext outer;

	Assert(!isnan(radius) && outliers->count <= GJ_MOST_OUTLIERS);
	if (radius <= LEAST_EXCESS * outliers->usual)
	{
		outliers->usual = Max(outliers->usual, radius);
		outliers->usual_rows++;
		return false;
	}
	for (; index > 0 && outliers->rows[index - 1].radius < radius; index--)
		outliers->rows[index] = outliers->rows[index - 1];
	outer = MemoryContextSwitchTo(outliers->context);
	outliers->rows[index] =
		(GjHeldRow){radius, heap_form_tuple(side->store.columns, side->values, side->nulls)};
	MemoryContextSwitchTo(outer);
	outliers->count++;
	return true;
}

void
gj_outliers_release(GjOutliers *outliers, GjMatchSide *side)
{
	GjHeldRow row;

	Assert(outliers->count > 0);
	row = outliers->rows[--outliers->count];
	if (outliers->loaded != NULL)
		heap_freetuple(outliers->loaded);
	outliers->loaded = row.tuple;
	outliers->usual = Max(outliers->usual, row.radius);
	outliers->usual_rows++;
	ResetExprContext(side->context);
	heap_deform_tuple(row.tuple, side->store.columns, side->values, side->nulls);
}

/*
 * An unsupported row costs each outer row one call of the operator. A probe is taken to cost one
 * call at the usual radius, and to grow with its area. The cheapest sum wins.
 */
int
gj_outliers_count(const GjOutliers *outliers)
{
	double least_calls = outliers->count + 1;
	int best = outliers->count;

	if (outliers->usual_rows < LEAST_USUAL_ROWS || isinf(outliers->usual))
		return 0;
	for (int count = outliers->count - 1; count >= 0 && outliers->usual > 0; count--)
	{
		double excess = outliers->rows[count].radius / outliers->usual;
		double calls = count + excess * excess;

		if (calls <= least_calls)
		{
			least_calls = calls;
			best = count;
		}
	}
	return best;
}
