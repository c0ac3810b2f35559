/*
 * joins.c
 *		Which joins are compared with brute force.
 *
 * Each suite goes through all values of what it is about, and draws the rest at random. Everything
 * follows from fixed seeds, so the name of a test is enough to run it again.
 */
#include <math.h>

#include "variants.h"

static const GjElement real_elements[] = {GJ_ELEMENT_F64, GJ_ELEMENT_F32, GJ_ELEMENT_F16};
static const GjMetric vector_metrics[] = {GJ_METRIC_L2, GJ_METRIC_L1, GJ_METRIC_LINF,
										  GJ_METRIC_COSINE, GJ_METRIC_INNER_PRODUCT};

/* The nearest shape that the metric takes. */
static GjFormat
format_of(GjMetric metric, GjElement element, int dims)
{
	return (GjFormat){metric, gj_metric_on_bits(metric) ? GJ_ELEMENT_BIT : element,
					  gj_metric_is(metric, GJ_TWO_DIMS) ? 2 : dims};
}

/* An odd number of rows that brute force gets through in about a hundredth of a second. */
static int64_t
affordable_rows(GjFormat format)
{
	int cost = format.metric == GJ_METRIC_SPHEROID ? 1500
			   : gj_metric_on_globe(format.metric) ? 250
			   : gj_metric_on_bits(format.metric)  ? 20 + format.dims / 8
			   : format.metric == GJ_METRIC_COSINE ? 40 + 3 * format.dims
												   : 20 + format.dims;

	return (int64_t) sqrt(2e7 / cost) | 1;
}

static Data
data_of(GjFormat format, Pattern pattern, Random *random)
{
	Data data = {format, pattern, affordable_rows(format), .neighbors = 4};

	data.rule = (EpsRule) random_below(random, EPS_GIVEN);
	if (one_in(random, 3))
		data.probe_rows = data.rows / 2 + random_below(random, data.rows / 2);
	if (one_in(random, 4))
		data.groups = one_in(random, 3) ? data.rows / 4 : 3;
	return data;
}

static void
test_dimensions(void)
{
	static const int dims[] = {1,  2,  3,  5,   6,   8,   9,   16,   17,
							   33, 50, 64, 100, 200, 768, 784, 4096, 16000};
	static const Pattern patterns[] = {PATTERN_UNIFORM, PATTERN_SKEWED, PATTERN_CLUSTERS};
	Random random = {1};

	for (int i = 0; i < COUNT_OF(dims); i++)
		for (GjMetric metric = 0; metric < GJ_METRIC_COUNT; metric++)
			if (!gj_metric_is(metric, GJ_TWO_DIMS))
				try_methods("dims",
							data_of(format_of(metric, real_elements[(i + metric) % 3], dims[i]),
									PICK(&random, patterns), &random));
}

static void
test_sizes(void)
{
	static const int sizes[] = {1, 2, 31, 33, 64, 127, 129, 256, 257, 1025, 4097};
	static const int dims[] = {2, 3, 9, 40};
	Random random = {2};

	for (int i = 0; i < COUNT_OF(sizes); i++)
		for (int j = 0; j < COUNT_OF(dims); j++)
		{
			GjMetric metric =
				j % 2 == 0 ? GJ_METRIC_L2 : (GjMetric) random_below(&random, GJ_METRIC_COUNT);
			Data data = {format_of(metric, PICK(&random, real_elements), dims[j]), PATTERN_UNIFORM,
						 sizes[i], .neighbors = 6};

			if (sizes[i] <= 5 * affordable_rows(data.format))
				try_methods("sizes", data);
			data.probe_rows = sizes[random_below(&random, COUNT_OF(sizes) - 2)];
			try_methods("sizes", data);
			data.rows = data.probe_rows;
			data.probe_rows = sizes[i];
			if (j == 0 && data.rows != data.probe_rows)
				try_methods("sizes", data);
		}
}

/* Whether the pattern leaves a filter anything to go by under the metric. */
static bool
allows_sharpness(GjMetric metric, Pattern pattern)
{
	if (pattern < PATTERN_OFFSET || pattern > PATTERN_HUGE)
		return false;

	/* Far from the origin, cosines are all within rounding of 1. */
	if (metric == GJ_METRIC_COSINE)
		return pattern != PATTERN_OFFSET && pattern != PATTERN_FAR_CLUSTERS;

	/* Tiny and huge products are all zero or infinite. */
	return metric != GJ_METRIC_INNER_PRODUCT ||
		   (pattern != PATTERN_TINY && pattern != PATTERN_HUGE);
}

static void
try_pattern(GjFormat format, Pattern pattern, Random *random)
{
	Data data = data_of(format, pattern, random);

	if (pattern == PATTERN_SHELL)
	{
		data.rule = EPS_GIVEN;
		data.eps = shell_distance(format.metric);
	}
	if (pattern == PATTERN_EQUAL)
		data.rows = data.rows / 4 + 1;
	if (pattern == PATTERN_RANGE)
		data.neighbors = 0.25;
	data.sharp = allows_sharpness(format.metric, pattern);
	if (data.sharp)
		data.groups = 0;

	/* In a smaller join, rechecking a whole cluster can be cheaper than a sharper filter. */
	if (data.sharp && pattern == PATTERN_FAR_CLUSTERS)
	{
		data.rows *= 4;
		data.probe_rows *= 4;
	}
	try_methods("nasty", data);
}

static void
test_patterns(void)
{
	static const int few[] = {2, 3, 6};
	static const int many[] = {16, 33, 100, 200};
	static const Pattern on_sphere[] = {PATTERN_GLOBE,      PATTERN_POLES,    PATTERN_ANTIMERIDIAN,
										PATTERN_LATTICE,    PATTERN_SHELL,    PATTERN_EQUAL,
										PATTERN_DUPLICATES, PATTERN_SUBNORMAL};
	Random random = {3};

	for (Pattern pattern = PATTERN_LATTICE; pattern < PATTERN_GLOBE; pattern++)
		for (int i = 0; i < COUNT_OF(vector_metrics); i++)
		{
			bool halves =
				pattern != PATTERN_UNDER_HALF && pattern != PATTERN_PAST_HALF && one_in(&random, 2);
			bool wide_few = one_in(&random, 2);

			try_pattern(format_of(vector_metrics[i], GJ_ELEMENT_F64,
								  wide_few ? PICK(&random, few) : PICK(&random, many)),
						pattern, &random);
			try_pattern(format_of(vector_metrics[i], halves ? GJ_ELEMENT_F16 : GJ_ELEMENT_F32,
								  wide_few ? PICK(&random, many) : PICK(&random, few)),
						pattern, &random);
			if (vector_metrics[i] == GJ_METRIC_L2)
				try_pattern(format_of(GJ_METRIC_L2, GJ_ELEMENT_F64, wide_few ? 50 : 2), pattern,
							&random);
		}
	for (int i = 0; i < COUNT_OF(vector_metrics); i++)
	{
		try_pattern(format_of(vector_metrics[i], GJ_ELEMENT_F32, 768), PATTERN_SHELL, &random);
		try_pattern(format_of(vector_metrics[i], GJ_ELEMENT_F64, 16000), PATTERN_SHELL, &random);
	}
	for (int i = 0; i < COUNT_OF(on_sphere); i++)
	{
		try_pattern(format_of(GJ_METRIC_HAVERSINE, GJ_ELEMENT_F64, 2), on_sphere[i], &random);
		try_pattern(format_of(GJ_METRIC_SPHEROID, real_elements[i % 3], 2), on_sphere[i], &random);
		try_pattern((GjFormat){GJ_METRIC_SPHEROID, GJ_ELEMENT_F64, 2, {3396190, GJ_MAX_FLATTENING}},
					on_sphere[i], &random);
		try_pattern(format_of(GJ_METRIC_ANGULAR, real_elements[i % 3], 2), on_sphere[i], &random);
	}
	try_pattern(format_of(GJ_METRIC_HAMMING, GJ_ELEMENT_BIT, 256), PATTERN_DUPLICATES, &random);
	try_pattern(format_of(GJ_METRIC_JACCARD, GJ_ELEMENT_BIT, 256), PATTERN_DUPLICATES, &random);
	try_pattern(format_of(GJ_METRIC_JACCARD, GJ_ELEMENT_BIT, 3), PATTERN_UNIFORM, &random);
	try_pattern(format_of(GJ_METRIC_HAMMING, GJ_ELEMENT_BIT, 65), PATTERN_EQUAL, &random);
}

/* The ends of the range of eps, and the largest distances that metrics have. */
static void
test_radii(void)
{
	static const double radii[] = {0,     0x1p-1074, 1e-200,  2,        180, 20015114.442035925,
								   1e300, INFINITY,  -1e-300, -INFINITY};
	Random random = {4};

	for (GjMetric metric = 0; metric < GJ_METRIC_COUNT; metric++)
		for (int i = 0; i < COUNT_OF(radii); i++)
		{
			Data data = {format_of(metric, PICK(&random, real_elements), i % 2 ? 2 : 20),
						 radii[i] < 1 ? PATTERN_DUPLICATES : PATTERN_LATTICE, 161,
						 .rule = EPS_GIVEN, .eps = radii[i]};

			if (gj_metric_on_globe(metric) && radii[i] >= 1)
				data.pattern = PATTERN_POLES;
			if (radii[i] >= 0 || gj_metrics[metric].negative_eps)
				try_methods("radii", data);
		}
}

/* Each technique off, alone, and then all of them. */
static void
test_techniques(void)
{
	static const Data sets[] = {
		{{GJ_METRIC_L2, GJ_ELEMENT_F64, 2}, PATTERN_SKEWED, 3001, .neighbors = 20},
		{{GJ_METRIC_L2, GJ_ELEMENT_F32, 12}, PATTERN_SKEWED, 2049, .groups = 2, .neighbors = 10},
		{{GJ_METRIC_COSINE, GJ_ELEMENT_F32, 130}, PATTERN_CLUSTERS, 777, 391, .neighbors = 10}};

	for (int i = 0; i < (options.wrapper != NULL ? 1 : COUNT_OF(sets)); i++)
	{
		Trial trial = trial_begin("techniques", sets[i]);

		if (!test_claim())
			continue;
		for (int technique = 0; technique <= GJ_TECHNIQUE_COUNT; technique++)
			for (GjMethod method = GJ_METHOD_GRID; method < GJ_METHOD_COUNT; method++)
			{
				Variant variant = {GJ_JOB_PAIRS, method,
								   .disabled =
									   (1u << technique) - (technique == GJ_TECHNIQUE_COUNT)};

				trial_run(&trial, variant);
				variant.kind = GJ_JOB_COUNTS;
				if (sets[i].probe_rows == 0 && options.wrapper == NULL)
					trial_run(&trial, variant);
			}
		trial_end(&trial);
	}
}

/* Small enough that batch_rows really is 1. */
static void
test_single_rows(void)
{
	for (int dims = 2; dims < 100; dims *= 6)
	{
		Trial trial = trial_begin("single", (Data){{GJ_METRIC_L2, GJ_ELEMENT_F32, dims},
												   PATTERN_UNIFORM,
												   options.wrapper != NULL ? 9 : 33,
												   .neighbors = 2,
												   .k = 2});

		if (!test_claim())
			continue;
		for (GjMethod method = GJ_METHOD_GRID; method < GJ_METHOD_COUNT; method++)
		{
			trial_run(&trial, (Variant){GJ_JOB_PAIRS, method, GJ_BOTH_DIRECTIONS, .batch_rows = 1});
			trial_run(&trial, (Variant){GJ_JOB_COUNTS, method, .batch_rows = 1});
			trial_run(&trial, (Variant){GJ_JOB_NEAREST, method, .batch_rows = 1});
		}
		trial_end(&trial);
	}
}

/* Results that fill many buffers, and inputs that do. */
static void
test_large(void)
{
	static const Data sets[] = {
		{{GJ_METRIC_L2, GJ_ELEMENT_F64, 2}, PATTERN_SKEWED, 4097, .neighbors = 500},
		{{GJ_METRIC_L2, GJ_ELEMENT_F32, 3}, PATTERN_EQUAL, 1501, .neighbors = 1},
		{{GJ_METRIC_L2, GJ_ELEMENT_F32, 24}, PATTERN_CLUSTERS, 2500, 2049, .neighbors = 600},
		{{GJ_METRIC_HAMMING, GJ_ELEMENT_BIT, 128}, PATTERN_UNIFORM, 2049, .neighbors = 500},
		{{GJ_METRIC_L2, GJ_ELEMENT_F64, 2}, PATTERN_UNIFORM, 70001, .neighbors = 3},
		{{GJ_METRIC_L1, GJ_ELEMENT_F64, 4}, PATTERN_SKEWED, 20001, .groups = 2, .neighbors = 3},
		{{GJ_METRIC_L2, GJ_ELEMENT_F64, 2},
		 PATTERN_UNIFORM,
		 200001,
		 .groups = 100000,
		 .rule = EPS_GIVEN,
		 .eps = 0.3},
		{{GJ_METRIC_COSINE, GJ_ELEMENT_F32, 5},
		 PATTERN_UNIFORM,
		 90001,
		 70001,
		 50000,
		 .neighbors = 1},
		{{GJ_METRIC_LINF, GJ_ELEMENT_F64, 3}, PATTERN_SKEWED, 200001, 3, .neighbors = 2000},
		{{GJ_METRIC_L2, GJ_ELEMENT_F64, 3}, PATTERN_SKEWED, 5, 200001, .neighbors = 1},
		{{GJ_METRIC_L2, GJ_ELEMENT_F16, 400},
		 PATTERN_UNIFORM,
		 12001,
		 .groups = 1000,
		 .neighbors = 3}};

	for (int i = 0; i < (options.wrapper != NULL ? 3 : COUNT_OF(sets)); i++)
	{
		Data data = sets[i];

		if (options.wrapper != NULL)
			data.rows /= 4;
		try_methods("large", data);
	}
}

/* Large k, few probe rows, sorted rows, ties, and tiny groups. */
static void
test_nearest(void)
{
	static const Data sets[] = {
		{{GJ_METRIC_L2, GJ_ELEMENT_F32, 20}, PATTERN_UNIFORM, 60001, 10, .k = 10},
		{{GJ_METRIC_L2, GJ_ELEMENT_F64, 2}, PATTERN_SKEWED, 8001, 40, .k = 3000},
		{{GJ_METRIC_L2, GJ_ELEMENT_F64, 2}, PATTERN_DUPLICATES, 2001, .k = 4},
		{{GJ_METRIC_L1, GJ_ELEMENT_F32, 3}, PATTERN_UNIFORM, 70001, 3, .k = INT64_MAX / 4},
		{{GJ_METRIC_COSINE, GJ_ELEMENT_F16, 40}, PATTERN_CLUSTERS, 4001, 33, .k = 3000},
		{{GJ_METRIC_HAMMING, GJ_ELEMENT_BIT, 64}, PATTERN_UNIFORM, 50001, 10, .k = 3000},
		{{GJ_METRIC_INNER_PRODUCT, GJ_ELEMENT_F32, 30}, PATTERN_NORMS, 60001, 1, .k = 1},
		{{GJ_METRIC_L2, GJ_ELEMENT_F64, 2}, PATTERN_SORTED, 100001, 300, .k = 10},
		{{GJ_METRIC_L2, GJ_ELEMENT_F64, 12}, PATTERN_SORTED, 100001, 5, .k = 10},
		{{GJ_METRIC_L2, GJ_ELEMENT_F64, 2}, PATTERN_EQUAL, 20001, 100, .k = 3},
		{{GJ_METRIC_LINF, GJ_ELEMENT_F32, 2}, PATTERN_EQUAL, 3001, .groups = 3, .k = 5},
		{{GJ_METRIC_L2, GJ_ELEMENT_F32, 2}, PATTERN_LATTICE, 30001, .k = 6},
		{{GJ_METRIC_HAVERSINE, GJ_ELEMENT_F64, 2}, PATTERN_GLOBE, 20001, 200, .k = 10},
		{{GJ_METRIC_L2, GJ_ELEMENT_F64, 2}, PATTERN_FAR_CLUSTERS, 20001, .k = 2},
		{{GJ_METRIC_L2, GJ_ELEMENT_F32, 3}, PATTERN_UNIFORM, 100001, .groups = 30000, .k = 3000},
	};

	for (int i = 0; i < (options.wrapper != NULL ? 3 : COUNT_OF(sets)); i++)
	{
		Data data = sets[i];
		Trial trial;

		data.rule = EPS_GIVEN;
		data.others = i % 2;
		trial = trial_begin("ranks", data);
		if (!test_claim())
			continue;
		try_nearest(&trial);

		/* Dropping surplus copies moves records, and so does picking a part. */
		if (data.pattern == PATTERN_EQUAL)
			trial_run(&trial, (Variant){GJ_JOB_NEAREST, .parts = 3, .buffers = 3});
		trial_end(&trial);
	}
}

void
test_joins(void)
{
	test_large();
	test_nearest();
	test_single_rows();
	test_sizes();
	test_dimensions();
	test_radii();
	test_patterns();
	test_techniques();
}
