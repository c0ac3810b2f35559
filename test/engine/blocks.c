/*
 * blocks.c
 *		Joins in partitions, and on several devices. Logical devices stand in for more GPUs.
 */
#include <inttypes.h>

#include "engine.h"
#include "variants.h"

typedef struct Case
{
	Data data;
	int64_t grid_kilobytes; /* limits at which the build side does not fit */
	int64_t tile_kilobytes;
} Case;

/* With room for the build on several devices, and without on one and on several. */
static void
try_layouts(Trial *trial, Variant variant, int64_t kilobytes)
{
	variant.buffers = one_in(&trial->random, 2) ? 1 : 5;
	variant.batch_rows = one_in(&trial->random, 3);
	for (int layout = 0; layout < 3; layout++)
	{
		variant.devices = layout == 1 ? options.device == GJ_DEVICE_CPU : 2 + layout / 2;
		variant.device_bytes = layout == 0 ? 0 : kilobytes * 1024;
		if (options.wrapper == NULL || one_in(&trial->random, 4))
			trial_run(trial, variant);
	}
}

static void
try_kinds(Trial *trial, GjMethod method, int64_t kilobytes, int64_t nearest_kilobytes)
{
	bool self = trial->data.probe_rows == 0;
	uint32_t other = self ? GJ_BOTH_DIRECTIONS | GJ_INCLUDE_SELF : GJ_EXCLUDE_SAME_ID;

	try_layouts(trial, (Variant){GJ_JOB_PAIRS, .method = method}, kilobytes);
	try_layouts(trial, (Variant){GJ_JOB_PAIRS, method, .flags = other}, kilobytes);
	try_layouts(trial, (Variant){GJ_JOB_PAIRS, method, .flags = GJ_COUNTED}, kilobytes);
	try_layouts(trial, (Variant){GJ_JOB_PAIRS, method, .parts = 2}, kilobytes);
	try_layouts(trial, (Variant){GJ_JOB_NEAREST, .method = method}, nearest_kilobytes);
	if (self)
	{
		kilobytes /= method == GJ_METHOD_GRID ? 1 : 3;
		try_layouts(trial, (Variant){GJ_JOB_COUNTS, .method = method}, kilobytes);
		try_layouts(trial, (Variant){GJ_JOB_COUNTS, method, .parts = 2}, kilobytes);
	}
}

static void
try_case(const Case *one)
{
	Trial trial = trial_begin("blocks", one->data);

	if (one->grid_kilobytes > 0)
	{
		try_kinds(&trial, GJ_METHOD_GRID, one->grid_kilobytes, one->tile_kilobytes / 2);
		try_kinds(&trial, GJ_METHOD_DIRECTORY, one->tile_kilobytes, one->tile_kilobytes / 2);
	}
	try_kinds(&trial, GJ_METHOD_SCAN, one->tile_kilobytes, one->tile_kilobytes / 2);
	trial_end(&trial);
}

/* The heaps of all the rows would pass the host's limit, so the rows are merged a part at a time.
 */
static void
try_many_neighbors(void)
{
	Trial trial = trial_begin(
		"blocks", (Data){{GJ_METRIC_L2, GJ_ELEMENT_F32, 2}, PATTERN_UNIFORM, 1201, .k = 1000});

	trial_run(&trial, (Variant){GJ_JOB_NEAREST, GJ_METHOD_DIRECTORY, .threads = 2, .devices = 2,
								.device_bytes = 4 << 20, .host_bytes = 18 << 20});
	trial_end(&trial);
}

void
test_blocks(void)
{
	static const Case cases[] = {
		{{{GJ_METRIC_L2, GJ_ELEMENT_F64, 2}, PATTERN_SKEWED, 3001, .neighbors = 9, .k = 7},
		 1100,
		 9000},
		{{{GJ_METRIC_L2, GJ_ELEMENT_F64, 3},
		  PATTERN_SORTED,
		  3001,
		  1501,
		  .neighbors = 3,
		  .k = 2,
		  .others = true},
		 1100,
		 9000},
		{{{GJ_METRIC_COSINE, GJ_ELEMENT_F32, 100},
		  PATTERN_CLUSTERS,
		  1001,
		  .groups = 3,
		  .neighbors = 5,
		  .k = 4,
		  .limited = true},
		 1400,
		 7000},
		{{{GJ_METRIC_L1, GJ_ELEMENT_F16, 2},
		  PATTERN_LATTICE,
		  3001,
		  .groups = 700,
		  .neighbors = 1,
		  .k = 5},
		 1100,
		 9000},
		{{{GJ_METRIC_INNER_PRODUCT, GJ_ELEMENT_F32, 17},
		  PATTERN_NORMS,
		  801,
		  .neighbors = 8,
		  .k = 300},
		 0,
		 5000},
		{{{GJ_METRIC_HAMMING, GJ_ELEMENT_BIT, 70}, PATTERN_DUPLICATES, 801, .neighbors = 8, .k = 3},
		 0,
		 5000},
	};

	for (int i = 0; i < (options.wrapper != NULL ? 1 : COUNT_OF(cases)); i++)
		if (test_claim())
			try_case(&cases[i]);
	if (options.wrapper == NULL && test_claim())
		try_many_neighbors();
}
