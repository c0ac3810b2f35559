/*
 * variants.c
 *		Drawing the options of each join.
 */
#include "variants.h"

/* Under a wrapper, which is slow, one trial in this many runs. */
#define WRAPPED_SHARE 7

bool
is_indexable(GjMetric metric)
{
	return metric != GJ_METRIC_INNER_PRODUCT && !gj_metric_on_bits(metric);
}

Variant
random_variant(Trial *trial, GjMethod method, GjJobKind kind)
{
	static const int batches[] = {0, 0, 0, 0, 0, 1, 1000};
	static const int threads[] = {0, 0, 1, 3, 16};
	Random *random = &trial->random;
	bool self = trial->data.probe_rows == 0;
	uint32_t choices = kind == GJ_JOB_NEAREST  ? 0
					   : !self                 ? GJ_EXCLUDE_SAME_ID | GJ_CHECK_PROBE_IDS
					   : kind == GJ_JOB_COUNTS ? 0
											   : GJ_BOTH_DIRECTIONS | GJ_INCLUDE_SELF;
	Variant variant = {self || kind == GJ_JOB_NEAREST ? kind : GJ_JOB_PAIRS, method, .parts = 1};

	variant.flags = random_bits(random) & (choices | GJ_CHECK_BUILD_IDS);
	if (one_in(random, 8))
		variant.parts = 3;
	variant.batch_rows = PICK(random, batches);
	variant.threads = PICK(random, threads);
	variant.buffers = one_in(random, 4) ? 3 : 1;

	/* So that every kernel of the device gets its share. */
	if (one_in(random, 3))
		variant.disabled = 1u << GJ_TECHNIQUE_AVX512 | 1u << GJ_TECHNIQUE_WGMMA;
	if (one_in(random, 5))
		variant.disabled |= 1u << GJ_TECHNIQUE_AVX2;
	if (one_in(random, 6))
		variant.disabled |= 1u << GJ_TECHNIQUE_PRODUCT_FILTER;
	if (one_in(random, 4))
		variant.disabled |= 1u << random_below(random, GJ_TECHNIQUE_COUNT);
	return variant;
}

void
try_nearest(Trial *trial)
{
	for (GjMethod method = options.wrapper != NULL; method < GJ_METHOD_COUNT; method++)
		if (is_indexable(trial->data.format.metric) || method == GJ_METHOD_SCAN)
		{
			Variant variant = random_variant(trial, method, GJ_JOB_NEAREST);

			trial_run(trial, variant);
			variant.disabled ^= 1u << GJ_TECHNIQUE_HYBRID;
			if (method == GJ_METHOD_GRID && options.device == GJ_DEVICE_GPU)
				trial_run(trial, variant);
		}
}

static void
choose_nearest(Trial *trial)
{
	static const int counts[] = {1, 1, 2, 5, 10, 10, 32, 33, 100};
	Data *data = &trial->data;

	if (data->k == 0)
		data->k = data->rows > 5000                               ? 3
				  : data->rows < 300 && one_in(&trial->random, 5) ? 3000
																  : PICK(&trial->random, counts);
	data->limited = one_in(&trial->random, data->rule == EPS_GIVEN ? 2 : 4);
	data->others = one_in(&trial->random, 2);
}

/* Counting differs only after the filter, so one method is enough for a set of rows. */
static void
try_counted(Trial *trial)
{
	GjMethod method = GJ_METHOD_GRID + random_below(&trial->random, GJ_METHOD_COUNT - 1);
	Variant variant = random_variant(trial, method, GJ_JOB_PAIRS);

	variant.flags |= GJ_COUNTED;
	trial_run(trial, variant);
}

void
try_methods(const char *suite, Data data)
{
	Trial trial = trial_begin(suite, data);

	if ((options.wrapper != NULL && !one_in(&trial.random, WRAPPED_SHARE)) || !test_claim())
		return;
	for (GjMethod method = GJ_METHOD_GRID; method < GJ_METHOD_COUNT; method++)
		if (is_indexable(data.format.metric) || method == GJ_METHOD_SCAN)
		{
			trial_run(&trial, random_variant(&trial, method, GJ_JOB_PAIRS));
			if (data.probe_rows == 0)
				trial_run(&trial, random_variant(&trial, method, GJ_JOB_COUNTS));
		}
	if (options.wrapper == NULL)
		trial_run(&trial,
				  random_variant(&trial,
								 is_indexable(data.format.metric) ? GJ_METHOD_AUTO : GJ_METHOD_GRID,
								 one_in(&trial.random, 2) ? GJ_JOB_PAIRS : GJ_JOB_COUNTS));
	choose_nearest(&trial);
	try_nearest(&trial);
	try_counted(&trial);
	trial_end(&trial);
}
