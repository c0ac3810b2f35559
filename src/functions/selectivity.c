/*
 * selectivity.c
 *		What ANALYZE's statistics say about the pairs of a join.
 *
 * For a position made of number columns, each column's statistics give the distribution of the gap
 * between two rows. Taking the columns as independent, a convolution gives that of the distance.
 * The right table stands in for both, since tables that are joined cover much the same ground.
 */
#include "postgres.h"

#include <math.h>

#include "access/htup_details.h"
#include "catalog/pg_statistic.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "columns/position.h"
#include "functions/estimate.h"
#include "support/privileges.h"

#define MAX_COLUMNS 32
#define STEPS 32      /* into which the convolution cuts eps, or its square under L2 */
#define MAX_SLICES 32 /* of a histogram */
#define MAX_COMMON_VALUES 100

/* A share of the rows, spread evenly from low to high. */
typedef struct Slice
{
	double low;
	double high;
	double share;
} Slice;

typedef struct Distribution
{
	int count;
	Slice slices[MAX_SLICES + MAX_COMMON_VALUES];
} Distribution;

/* A column's statistics, or NULL. They show values, so the user must be able to read every row. */
static HeapTuple
find_statistics(Oid relation, const char *column)
{
	AttrNumber number = get_attnum(relation, column);
	HeapTuple tuple = NULL;

	if (number <= 0 || !gj_may_see_all(relation, number, GetUserId()))
		return NULL;
	for (int inherited = 1; inherited >= 0 && tuple == NULL; inherited--)
		tuple = SearchSysCacheCopy(STATRELATTINH, ObjectIdGetDatum(relation), Int16GetDatum(number),
								   BoolGetDatum(inherited), 0);
	return tuple;
}

/* Adds a slice from low to high, unless one of them is not finite and so matches nothing. */
static void
add_slice(Distribution *distribution, Oid type, Datum low, Datum high, double share)
{
	NullableDatum ends[] = {{low, false}, {high, false}};
	double values[lengthof(ends)];
	GjPosition position;
	int column;

	Assert(distribution->count < (int) lengthof(distribution->slices));
	gj_position_init(&position, GJ_METRIC_L2, GJ_ELEMENT_F64, lengthof(ends), (Oid[]){type, type});
	if (gj_position_open(&position, ends, &column) == GJ_FLAW_NONE &&
		gj_position_write(&position, lengthof(ends), (char *) values) == GJ_FLAW_NONE)
		distribution->slices[distribution->count++] = (Slice){values[0], values[1], share};
}

static bool
load_distribution(Oid relation, const char *column, Distribution *distribution)
{
	HeapTuple statistics = find_statistics(relation, column);
	const GjColumnType *type =
		statistics != NULL ? gj_column_type(get_atttype(relation, get_attnum(relation, column)))
						   : NULL;
	AttStatsSlot slot;
	double rest;

	if (type == NULL || type->dims != 1)
		return false;
	distribution->count = 0;
	rest = 1 - ((Form_pg_statistic) GETSTRUCT(statistics))->stanullfrac;

	if (get_attstatsslot(&slot, statistics, STATISTIC_KIND_MCV, InvalidOid,
						 ATTSTATSSLOT_VALUES | ATTSTATSSLOT_NUMBERS))
		for (int i = 0; i < Min(slot.nvalues, MAX_COMMON_VALUES); i++)
		{
			add_slice(distribution, type->oid, slot.values[i], slot.values[i], slot.numbers[i]);
			rest -= slot.numbers[i];
		}
	if (!get_attstatsslot(&slot, statistics, STATISTIC_KIND_HISTOGRAM, InvalidOid,
						  ATTSTATSSLOT_VALUES))
		return rest < 0.5;

	for (int i = 0, bins = slot.nvalues - 1, slices = Min(bins, MAX_SLICES); i < slices; i++)
	{
		int first = i * bins / slices;
		int last = (i + 1) * bins / slices;

		add_slice(distribution, type->oid, slot.values[first], slot.values[last],
				  rest * (last - first) / bins);
	}
	return true;
}

/* The chance that two rows differ by at most a gap, taking one from the middle of each slice. */
static double
chance_within(const Distribution *distribution, double gap)
{
	const Slice *end = distribution->slices + distribution->count;
	double chance = 0;

	for (const Slice *a = distribution->slices; a < end; a++)
		for (const Slice *b = distribution->slices; b < end; b++)
		{
			double middle = a->low / 2 + a->high / 2;
			double overlap = Min(b->high, middle + gap) - Max(b->low, middle - gap);

			if (overlap >= 0)
				chance += a->share * b->share *
						  (overlap < b->high - b->low ? overlap / (b->high - b->low) : 1);
		}
	return chance;
}

/* Convolves in one column. used[i] is the chance that the columns so far use up i of the STEPS. */
static void
add_column(double used[STEPS + 1], const Distribution *distribution, double eps, double power)
{
	double sum[STEPS + 1] = {0};
	double below = 0;

	for (int step = 0; step <= STEPS; step++)
	{
		double upto =
			chance_within(distribution, eps * pow(Min((step + 0.5) / STEPS, 1), 1 / power));

		for (int i = 0; i + step <= STEPS; i++)
			sum[i + step] += used[i] * (upto - below);
		below = upto;
	}
	memcpy(used, sum, sizeof(sum));
}

double
gj_distance_selectivity(const GjJoinRequest *request)
{
	const GjTableRequest *table = &request->tables[GJ_SIDE_BUILD];
	GjMetric metric = request->spec.metric;
	GjNorm norm = gj_space_norm(metric);
	double eps = request->spec.eps;
	double used[STEPS + 1] = {1};
	double selectivity = 0;
	ListCell *cell;

	if (gj_metric_on_globe(metric))
		eps *= 180 / GJ_PI / gj_radian(metric);
	else if (norm == GJ_NORM_DOT || norm == GJ_NORM_BITS || gj_metric_is(metric, GJ_BY_DIRECTION))
		return -1;
	if (!(eps >= 0) || table->coordinates == NIL || list_length(table->coordinates) > MAX_COLUMNS)
		return -1;

	foreach (cell, table->coordinates)
	{
		Distribution distribution;

		if (!load_distribution(table->relation, lfirst(cell), &distribution))
			return -1;
		if (norm == GJ_NORM_LINF)
			used[0] *= chance_within(&distribution, eps);
		else
			add_column(used, &distribution, eps, norm == GJ_NORM_L1 ? 1 : 2);
	}
	for (int step = 0; step <= STEPS; step++)
		selectivity += used[step];
	return selectivity;
}

double
gj_group_selectivity(const GjTableRequest *table, double rows)
{
	double groups = 1;
	ListCell *cell;

	foreach (cell, table->groups)
	{
		HeapTuple statistics = find_statistics(table->relation, lfirst(cell));
		double distinct =
			statistics != NULL ? ((Form_pg_statistic) GETSTRUCT(statistics))->stadistinct : 0;

		if (distinct == 0)
			return -1;
		groups *= distinct < 0 ? -distinct * rows : distinct;
	}
	return 1 / Max(Min(groups, rows), 1);
}
