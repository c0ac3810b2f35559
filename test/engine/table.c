/*
 * table.c
 *		The patterns of rows.
 */
#include "table.h"

#include <float.h>
#include <stdlib.h>

#include "common/distance.h"

#define ID_FACTOR 0x9e3779b97f4a7c15u
#define ID_INVERSE 0xf1de83e19937733du

const char *const pattern_names[PATTERN_COUNT] = {
	"uniform",    "skewed",    "clusters",     "lattice", "shell",     "duplicates",
	"equal",      "offset",    "far-clusters", "outlier", "norms",     "range",
	"under-half", "past-half", "tiny",         "huge",    "subnormal", "extreme",
	"globe",      "poles",     "antimeridian", "sorted"};

const char *const element_names[GJ_ELEMENT_COUNT] = {"f64", "f32", "f16", "bit"};

/* What the patterns take to be far, small and large, for each element. */
static const struct
{
	double far, tiny, huge, least, most;
} magnitudes[GJ_ELEMENT_COUNT] = {
	[GJ_ELEMENT_F64] = {1e9, 1e-300, 1e300, 0x1p-1074, DBL_MAX},
	[GJ_ELEMENT_F32] = {1e4, 1e-35, 1e35, 0x1p-149, FLT_MAX},
	[GJ_ELEMENT_F16] = {16, 1e-4, 1e4, 0x1p-24, 65504},
	[GJ_ELEMENT_BIT] = {4, 1, 1, 1, 1},
};

typedef struct Maker
{
	GjFormat format;
	Pattern pattern;
	int64_t count;
	uint64_t seed;
} Maker;

int64_t
id_of_row(int64_t row)
{
	return (int64_t) ((uint64_t) row * ID_FACTOR + (uint64_t) INT64_MIN);
}

uint64_t
row_of_id(int64_t id)
{
	return ((uint64_t) id - (uint64_t) INT64_MIN) * ID_INVERSE;
}

/* A number in (0, 1) that depends on nothing but its arguments. */
static double
draw(const Maker *maker, int purpose, int64_t index, int axis)
{
	Random random = {maker->seed};

	random.state =
		random_bits(&random) + (uint64_t) index * 0x100000 + (uint64_t) axis * 4 + purpose;
	return random_unit(&random);
}

static double
place_at(const Maker *maker, int64_t row, int axis, double noise)
{
	double spread = pow(10, -6 * draw(maker, 2, row, 0));

	if (maker->pattern == PATTERN_GLOBE)
		return axis == 0 ? 180 * noise : asin(noise) * 180 / GJ_PI;
	if (maker->pattern == PATTERN_POLES)
		return axis == 0 ? 180 * noise : (row % 2 ? -1 : 1) * (row % 37 ? 90 - spread : 90);

	/* Some longitudes are whole turns away from their meridian. */
	if (axis == 0)
		return (row % 2 ? -1 : 1) * (180 + (row % 37 ? noise * spread : 0)) + (row % 5 ? 0 : 720);
	return noise / 100;
}

static double
value_at(const Maker *maker, int64_t row, int axis)
{
	GjElement element = maker->format.element;
	double noise = 2 * draw(maker, 0, row, axis) - 1;

	switch (maker->pattern)
	{
		case PATTERN_UNIFORM:
		case PATTERN_SHELL:
			return noise;
		case PATTERN_SKEWED:
			return (-log(fabs(noise)) - 0.25) / (1 + axis % 7);
		case PATTERN_CLUSTERS:
			return 8 * draw(maker, 1, row % 11, axis) - 4 + noise;
		case PATTERN_LATTICE:
			return round(noise * pow((double) maker->count, 1.0 / maker->format.dims) * 0.7);
		case PATTERN_DUPLICATES:
			return 2 * draw(maker, 1, row % (maker->count / 9 + 1), axis) - 1;
		case PATTERN_EQUAL:
			return 2 * draw(maker, 1, 0, axis) - 1;
		case PATTERN_OFFSET:
			return magnitudes[element].far + noise;
		case PATTERN_FAR_CLUSTERS:
			return magnitudes[element].far * (2 * draw(maker, 1, row % 3, axis) - 1) + noise;
		case PATTERN_OUTLIER:
			return row == 0 ? magnitudes[element].huge * noise : noise;
		case PATTERN_NORMS:
			return noise * pow(10, 6 * draw(maker, 2, row, 0) - 3);
		case PATTERN_RANGE:
			return magnitudes[element].far * (2 * draw(maker, 1, row / 2, axis) - 1) + noise / 1000;
		case PATTERN_UNDER_HALF:
			return noise * 1e-9;
		case PATTERN_PAST_HALF:
			return noise * 1e7;
		case PATTERN_TINY:
			return noise * magnitudes[element].tiny;
		case PATTERN_HUGE:
			return noise * magnitudes[element].huge;
		case PATTERN_SUBNORMAL:
			return round(noise * 200) * magnitudes[element].least;
		case PATTERN_EXTREME:
			return noise * magnitudes[element].most;
		case PATTERN_SORTED:
			return (double) row + noise / 4;
		default:
			return place_at(maker, row, axis, noise);
	}
}

static uint16_t
half_of(double value)
{
	int exponent = fabs(value) < 0x1p-14 ? -14 : ilogb(value);
	int steps = (int) ldexp(fabs(value), 10 - exponent);

	return (uint16_t) ((value < 0 ? 0x8000 : 0) + ((exponent + 14) << 10) + steps);
}

/* Stores the nearest position that the metric can use. */
static void
store(GjFormat format, const double *values, char *position)
{
	double most = magnitudes[format.element].most;
	bool zero = true;

	memset(position, 0, gj_position_bytes(format.element, format.dims));
	for (int axis = 0; axis < format.dims; axis++)
	{
		double limit = gj_metric_on_globe(format.metric) && axis == 1 ? 90 : most;
		double value = values[axis] > limit ? limit : values[axis] < -limit ? -limit : values[axis];

		zero &= fabs(value) < magnitudes[format.element].least;
		if (zero && axis == format.dims - 1 && format.metric == GJ_METRIC_COSINE)
			value = magnitudes[format.element].least;
		if (format.element == GJ_ELEMENT_F64)
			((double *) position)[axis] = value;
		else if (format.element == GJ_ELEMENT_F32)
			((float *) position)[axis] = (float) value;
		else if (format.element == GJ_ELEMENT_F16)
			((uint16_t *) position)[axis] = half_of(value);
		else
			((uint64_t *) position)[axis / 64] |= (uint64_t) (value > 0) << axis % 64;
	}
}

double
shell_distance(GjMetric metric)
{
	return metric == GJ_METRIC_INNER_PRODUCT      ? -0.9999
		   : gj_radian(metric) == GJ_EARTH_RADIUS ? 100
												  : 0.001;
}

static void
normalize(int dims, double *values)
{
	double length = sqrt(gj_sum(GJ_TERM_PRODUCT, GJ_ELEMENT_F64, dims, values, values, 1, 1));

	for (int axis = 0; axis < dims; axis++)
		values[axis] /= length;
}

/* Slides a position toward the origin's, until it is one of the two that straddle the shell. */
static void
slide_to_shell(GjFormat format, const double *origin, double *values, bool inside)
{
	double *trial = allocate(format.dims, sizeof(double));
	double ends[2] = {1, 0};

	format.element = GJ_ELEMENT_F64;
	for (int step = 0; step <= 64; step++)
	{
		double share = step < 64 ? (ends[0] + ends[1]) / 2 : ends[inside];

		for (int axis = 0; axis < format.dims; axis++)
			trial[axis] = origin[axis] + share * (values[axis] - origin[axis]);
		ends[gj_distance(format, origin, trial) <= shell_distance(format.metric)] = share;
	}
	memcpy(values, trial, format.dims * sizeof(double));
	free(trial);
}

/* The codes include both ends of int64, and pairs that differ only in their high bits. */
static int64_t
group_code(int64_t group)
{
	return group == 1       ? INT64_MAX
		   : group % 2 == 0 ? id_of_row(group)
							: (int64_t) ((uint64_t) group << 40);
}

Table
table_make(GjFormat format, Pattern pattern, int64_t count, int64_t groups, uint64_t seed)
{
	Maker maker = {format, pattern, count, seed};
	Table table = {format, groups > 0, gj_record_bytes(groups > 0, format.element, format.dims),
				   count,  NULL,       0};
	double *two_rows = allocate((size_t) 2 * format.dims, sizeof(double));
	int64_t *places = allocate(count, sizeof(int64_t));
	Random random = {seed};

	/* Shuffled, so that a split separates rows that were made together. */
	for (int64_t row = 0; row < count; row++)
	{
		int64_t other = pattern == PATTERN_SORTED ? row : random_below(&random, row + 1);

		places[row] = places[other];
		places[other] = row;
	}

	table.records = allocate(count, table.stride);
	for (int64_t row = 0; row < count; row++)
	{
		int64_t *keys = (int64_t *) table_record(&table, places[row]);
		double *values = two_rows + row % 2 * format.dims;

		for (int axis = 0; axis < format.dims; axis++)
			values[axis] = value_at(&maker, row, axis);
		if (pattern == PATTERN_SHELL && format.metric == GJ_METRIC_INNER_PRODUCT)
			normalize(format.dims, values);
		if (pattern == PATTERN_SHELL && row % 2 == 1)
			slide_to_shell(format, two_rows, values, row % 4 == 1);
		store(format, values, table_position(&table, places[row]));

		/* Squaring makes the groups uneven. */
		keys[0] = id_of_row(places[row]);
		if (table.grouped)
			keys[1] = group_code((int64_t) (pow(draw(&maker, 3, row / 2, 0), 2) * (double) groups));
	}
	free(two_rows);
	free(places);
	return table;
}

Table
table_split(Table *table, int64_t count)
{
	Table rest = *table;

	table->count -= count;
	rest.count = count;
	rest.records = table_record(table, table->count);
	for (int64_t row = 0; row < count; row++)
		*(int64_t *) table_record(&rest, row) = id_of_row(row);
	return rest;
}

Table
table_with_trailer(const Table *table, uint32_t flags, double eps)
{
	const double radii[] = {
		eps, eps,  eps,    eps,      eps / 2, eps * 1.25, nextafter(eps, -INFINITY),
		0,   -eps, -1e300, -INFINITY};
	Table copy = *table;
	Random random = {table->count};

	copy.trailer = flags;
	copy.stride += gj_trailer_bytes(flags);
	copy.records = allocate(copy.count, copy.stride);
	for (int64_t row = 0; row < copy.count; row++)
	{
		char *end = mempcpy(table_record(&copy, row), table_record(table, row), table->stride);

		if (flags & GJ_BANDED)
		{
			int64_t low = random_below(&random, 9) - 6;
			GjBand band = {random_below(&random, 5) / 4, random_below(&random, 9) - 4, low,
						   low + random_below(&random, 10) - 1};

			end = mempcpy(end, &band, sizeof(band));
		}
		if (flags & GJ_KEYED)
			*(int64_t *) end = group_code(random_below(&random, 7));
		if (flags & GJ_ROW_SURE)
			*(double *) (end + gj_trailer_bytes(flags & GJ_KEYED)) =
				row % 5 == 0 ? INFINITY : radii[random_below(&random, COUNT_OF(radii))];
		if (flags & GJ_ROW_RADIUS)
			((double *) table_record(&copy, row + 1))[-1] =
				row % 97 == 5 ? INFINITY : radii[random_below(&random, COUNT_OF(radii))];
	}
	return copy;
}
