/*
 * distances.c
 *		gj_distance() against textbook formulas in long double.
 *
 * The joins take gj_distance() on trust, and the filters count on the errors allowed here.
 */
#include <float.h>
#include <stdlib.h>

#include "common/distance.h"
#include "table.h"

#define ROWS 24

typedef struct Reference
{
	long double distance;
	long double error; /* that gj_distance() may have */
} Reference;

static Reference
on_sphere(GjFormat format, const void *a, const void *b)
{
	long double radian = acosl(-1) / 180;
	long double unit = format.metric == GJ_METRIC_ANGULAR ? 1 / radian : GJ_EARTH_RADIUS;
	long double lon = radian * ((long double) gj_coordinate(format.element, a, 0) -
								gj_coordinate(format.element, b, 0));
	long double lat_a = radian * gj_coordinate(format.element, a, 1);
	long double lat_b = radian * gj_coordinate(format.element, b, 1);
	long double across = hypotl(cosl(lat_b) * sinl(lon),
								cosl(lat_a) * sinl(lat_b) - sinl(lat_a) * cosl(lat_b) * cosl(lon));
	long double along = sinl(lat_a) * sinl(lat_b) + cosl(lat_a) * cosl(lat_b) * cosl(lon);
	long double distance = unit * atan2l(across, along);

	/* test/property/test_spheroid.py holds the spheroid to far less. */
	return (Reference){distance, unit * 0x1p-47 +
									 (format.metric == GJ_METRIC_SPHEROID ? distance * 0.0057 : 0)};
}

static Reference
in_bits(GjFormat format, const uint64_t *a, const uint64_t *b)
{
	long double differing = 0, either = 0;

	for (int i = 0; i < format.dims; i++)
	{
		differing += (a[i / 64] ^ b[i / 64]) >> i % 64 & 1;
		either += (a[i / 64] | b[i / 64]) >> i % 64 & 1;
	}
	if (format.metric == GJ_METRIC_HAMMING)
		return (Reference){differing, 0};
	return (Reference){either > 0 ? differing / either : 1, 0x1p-52};
}

static Reference
reference_of(GjFormat format, const void *a, const void *b)
{
	long double step = (format.dims + 16) * 0x1p-53L;
	long double gaps = 0, squares = 0, largest = 0, ab = 0, sizes = 0, aa = 0, bb = 0;

	if (gj_metric_on_bits(format.metric))
		return in_bits(format, a, b);
	if (gj_metric_on_globe(format.metric))
		return on_sphere(format, a, b);
	for (int i = 0; i < format.dims; i++)
	{
		long double x = gj_coordinate(format.element, a, i);
		long double y = gj_coordinate(format.element, b, i);

		gaps += fabsl(x - y);
		squares += (x - y) * (x - y);
		largest = fmaxl(largest, fabsl(x - y));
		ab += x * y;
		sizes += fabsl(x * y);
		aa += x * x;
		bb += y * y;
	}
	if (format.metric == GJ_METRIC_COSINE)
		return (Reference){1 - ab / sqrtl(aa * bb), 2 * step};
	if (format.metric == GJ_METRIC_INNER_PRODUCT)
		return (Reference){-ab, sizes * step + format.dims * 0x1p-1074L};
	gaps = gj_space_norm(format.metric) == GJ_NORM_L2 ? sqrtl(squares)
		   : format.metric == GJ_METRIC_L1            ? gaps
													  : largest;
	return (Reference){gaps, gaps * step / 4 + 0x1p-1074L};
}

static void
check_pair(GjFormat format, const void *a, const void *b)
{
	Reference reference = reference_of(format, a, b);
	double distance = gj_distance(format, a, b);

	if (!(distance >= (double) (reference.distance - reference.error) &&
		  distance <= (double) (reference.distance + reference.error)))
		test_fail("%a is not within %La of %La", distance, reference.error, reference.distance);
	if (distance != gj_distance(format, b, a))
		test_fail("%a one way, %a the other", distance, gj_distance(format, b, a));
	if (distance == 0 && signbit(distance))
		test_fail("minus zero");
	if (a == b && !gj_metric_is(format.metric, GJ_APART_FROM_ITSELF) && distance != 0)
		test_fail("a row is %a from itself", distance);
}

static void
check_pattern(GjFormat format, Pattern pattern)
{
	Table table = table_make(format, pattern, format.dims > 100 ? 2 : ROWS, 0, pattern);

	for (int64_t i = 0; i < table.count; i++)
		for (int64_t j = i; j < table.count; j++)
			check_pair(format, table_position(&table, i), table_position(&table, j));
	free(table.records);
	if (test_failed())
		test_note(" [%s, dims=%d]", pattern_names[pattern], format.dims);
}

static void
check_formats(GjMetric metric, GjElement element)
{
	static const int dims[] = {1, 2, 7, 8, 9, 65, 4099};

	for (int i = 0; i < COUNT_OF(dims); i++)
		for (Pattern pattern = 0; pattern < PATTERN_COUNT && !test_failed(); pattern++)
		{
			bool place = pattern >= PATTERN_GLOBE;

			if (gj_metric_on_globe(metric)
					? dims[i] == 2 && (place || pattern <= PATTERN_EQUAL)
					: !place && (dims[i] == 2 || !gj_metric_is(metric, GJ_TWO_DIMS)))
				check_pattern((GjFormat){metric, element, dims[i]}, pattern);
		}
}

static void
check_halves(void)
{
	for (int bits = 0; bits < 0x10000; bits++)
	{
		int exponent = bits >> 10 & 31;
		double size =
			exponent == 0 ? ldexp(bits & 1023, -24) : ldexp(1024 + (bits & 1023), exponent - 25);

		if (exponent != 31 && gj_half_value(bits) != (bits >> 15 ? -size : size))
			test_fail("%#x is not %a", bits, gj_half_value(bits));
	}
}

void
test_distances(void)
{
	/* Where long double is only a double, it is no reference. */
	for (GjMetric metric = 0; metric < GJ_METRIC_COUNT && LDBL_MAX_EXP > DBL_MAX_EXP; metric++)
		for (GjElement element = 0; element < GJ_ELEMENT_COUNT; element++)
			if (gj_metric_on_bits(metric) == (element == GJ_ELEMENT_BIT) &&
				test_begin("distance %s %s", gj_metrics[metric].name, element_names[element]))
			{
				check_formats(metric, element);
				test_end();
			}
	if (test_begin("distance: the value of every half"))
	{
		check_halves();
		test_end();
	}
}
