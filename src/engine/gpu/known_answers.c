/*
 * known_answers.c
 *		Tiny joins that a GPU gets right only if it rounds as bounds.h assumes.
 *
 * NVIDIA does not document how tensor cores round, and it differs between cards. So the trials go
 * through the kernels that joins use. Each probe row's radius is exactly its distance to one build
 * row, and a filter that errs by more than its bound loses that pair. The answer is a brute force
 * on the CPU, which must also agree in every bit of every distance.
 */
#include "engine/gpu/known_answers.h"

#include <assert.h>
#include <stdio.h>

#include "engine/gpu/gpu.h"
#include "engine/runtime/run_control.h"

#define MOST_DIMS 256

/* Rows on each side: LEVELS for each of four kinds of sum, and as many with subnormal halves. */
#define LEVELS 16
#define ROWS (5 * LEVELS)

static_assert(sizeof(double) * (MOST_DIMS + 2) * ROWS * GJ_SIDE_COUNT <= GJ_BUFFER_BYTES,
			  "the records of a trial fit in one buffer");

#define TECHNIQUE(name) (1u << GJ_TECHNIQUE_##name)

typedef struct Trial
{
	GjMetric metric;
	int dims;
	GjFilter filter;
	uint32_t disabled;
	uint32_t at_stake; /* the technique to leave out if it fails, or 0 for the whole GPU */
	const char *subject;
} Trial;

static const Trial trials[] = {
	{GJ_METRIC_L2, 8, GJ_FILTER_FLOAT, 0, 0, "float32 differences"},
	{GJ_METRIC_COSINE, 96, GJ_FILTER_DOUBLE, 0, 0, "float64 differences"},
	{GJ_METRIC_HAVERSINE, 2, GJ_FILTER_FLOAT, 0, 0, "distances on the sphere"},
	{GJ_METRIC_SPHEROID, 2, GJ_FILTER_FLOAT, 0, 0, "distances on the spheroid"},
	{GJ_METRIC_INNER_PRODUCT, 16, GJ_FILTER_PRODUCT, 0, TECHNIQUE(PRODUCT_FILTER), "tensor cores"},
	{GJ_METRIC_INNER_PRODUCT, 64, GJ_FILTER_PRODUCT, 0, TECHNIQUE(PRODUCT_FILTER), "tensor cores"},
	{GJ_METRIC_INNER_PRODUCT, MOST_DIMS, GJ_FILTER_PRODUCT, TECHNIQUE(WGMMA),
	 TECHNIQUE(PRODUCT_FILTER), "tensor cores"},
	{GJ_METRIC_INNER_PRODUCT, MOST_DIMS, GJ_FILTER_PRODUCT, 0, TECHNIQUE(WGMMA),
	 "wgmma instructions"},
};

/* By probe row and build row. A pair that is not in the result is NaN. */
typedef struct Result
{
	double distances[ROWS][ROWS];
	bool has_stray; /* a pair that came twice, or of rows that do not exist */
} Result;

/*
 * A coordinate that is hard for tensor cores. Every value is a half, so the images are exact and
 * only the allowance for summing is left. The product of two rows of the same number has one term
 * of 2^10, first or last, and many small ones. At some level each of those is just under what a
 * short sum can hold beside the large one, so that it is dropped; or it is negative and just over
 * half of that, so that it is doubled.
 */
static double
hard_coordinate(GjSide side, int row, int axis, int dims)
{
	int kind = row / LEVELS;
	int level = row % LEVELS;

	if (kind == 4)
		return (side == GJ_SIDE_PROBE) == (level % 2 == 0) ? ldexp(1023 - level, -24) : 0x1p-6;
	if (axis == (kind % 2 == 0 ? 0 : dims - 1))
		return 32;
	if (side == GJ_SIDE_BUILD)
		return ldexp(1, -level / 2);
	return ldexp(kind < 2 ? 2047 : -1025, -10 - (level + 1) / 2);
}

/* Scattered from -90 to 90, with a build row near the probe row of its number. */
static double
plain_coordinate(GjSide side, int row, int axis)
{
	double spread = 89 * sin(1 + row * 977.0 + axis * (31.0 + row));

	return side == GJ_SIDE_PROBE ? spread : spread + cos(row + 7.0 * axis);
}

static const double *
position_of(const GjJoin *join, const GjRows *rows, int row)
{
	return gj_record_position(false, gj_rows_record(rows, join->stride, row));
}

static double
distance_of(const GjJoin *join, int probe, int build)
{
	return gj_distance(join->format, position_of(join, &join->probe, probe),
					   position_of(join, &join->build, build));
}

/* Lays both sides out in the buffer. chunks has room for two. */
static GjJoin
make_join(const Trial *trial, GjBuffer *buffer, GjChunk *chunks)
{
	size_t radius_offset = gj_record_bytes(false, GJ_ELEMENT_F64, trial->dims);
	GjJoin join = {.kind = GJ_JOB_PAIRS,
				   .format = {trial->metric, GJ_ELEMENT_F64, trial->dims},
				   .stride = radius_offset + sizeof(double),
				   .build = {&chunks[GJ_SIDE_BUILD], 1, ROWS},
				   .probe = {&chunks[GJ_SIDE_PROBE], 1, ROWS},
				   .eps = INFINITY,
				   .radius_offset = radius_offset,
				   .expected_probe_rows = ROWS,
				   .disabled = trial->disabled,
				   .threads = 1};

	assert(trial->dims <= MOST_DIMS);
	for (GjSide side = 0; side < GJ_SIDE_COUNT; side++)
		chunks[side] = (GjChunk){buffer, buffer->memory + join.stride * ROWS * side, 0, ROWS};
	for (int row = 0; row < ROWS; row++)
	{
		for (GjSide side = 0; side < GJ_SIDE_COUNT; side++)
		{
			int64_t *record = (int64_t *) (chunks[side].records + row * join.stride);
			double *values = (double *) (record + 1);

			record[0] = row;
			for (int axis = 0; axis < trial->dims; axis++)
				values[axis] = trial->filter == GJ_FILTER_PRODUCT
								   ? hard_coordinate(side, row, axis, trial->dims)
								   : plain_coordinate(side, row, axis);
			values[trial->dims] = 0;
		}
		*(double *) (gj_rows_record(&join.probe, join.stride, row) + radius_offset) =
			distance_of(&join, row, row);
	}
	return join;
}

static void
take_matches(void *context, const void *rows, int64_t count)
{
	Result *result = context;

	for (const GjMatch *match = rows; count-- > 0; match++)
		if ((uint64_t) match->left_id >= ROWS || (uint64_t) match->right_id >= ROWS ||
			!isnan(result->distances[match->left_id][match->right_id]))
			result->has_stray = true;
		else
			result->distances[match->left_id][match->right_id] = match->distance;
}

/* Joins on the GPU, with the positions as their own images and the tightest possible bound. */
static void
run_on_gpu(GjRun *run, const Trial *trial, const GjJoin *join, Result *result)
{
	int axes[MOST_DIMS];
	double centre[MOST_DIMS] = {0};
	GjPlan plan = {.method = GJ_METHOD_SCAN,
				   .filter = trial->filter,
				   .axes = axes,
				   .centre = centre,
				   .scale = 1,
				   .balance = 0x1p-24,
				   .grid = {.sort_axis = -1},
				   .eps = INFINITY,
				   .estimated_pairs = ROWS * ROWS};
	GjRun *step = gj_run_collect(run, sizeof(GjMatch), take_matches, result);
	GjGpuIndex *index;

	if (step == NULL)
		return;
	for (int axis = 0; axis < MOST_DIMS; axis++)
		axes[axis] = axis;
	for (int pair = 0; pair < ROWS * ROWS; pair++)
		result->distances[pair / ROWS][pair % ROWS] = NAN;
	result->has_stray = false;
	if ((index = gj_gpu_build(step, join, &plan, &plan)) != NULL)
		gj_gpu_probe(step, index, join);
	gj_gpu_free(index);
	gj_run_destroy(step);
}

static bool
is_right(const GjJoin *join, const Result *result)
{
	for (int probe = 0; probe < ROWS; probe++)
		for (int build = 0; build < ROWS; build++)
		{
			double distance = distance_of(join, probe, build);
			double found = result->distances[probe][build];
			double eps = gj_record_eps(join, gj_rows_record(&join->probe, join->stride, probe));

			if (distance <= eps ? found != distance : !isnan(found))
				return false;
		}
	return !result->has_stray;
}

static GjGpuCheck
run_trials(GjRun *run, GjBuffer *buffer, Result *result)
{
	GjGpuCheck check = {.fitness = GJ_FITNESS_FIT};

	for (size_t i = 0; i < sizeof(trials) / sizeof(*trials) && check.reason[0] == '\0'; i++)
	{
		GjChunk chunks[GJ_SIDE_COUNT];
		GjJoin join = make_join(&trials[i], buffer, chunks);

		run_on_gpu(run, &trials[i], &join, result);
		if (gj_run_stopped(run))
			break;
		if (is_right(&join, result))
			continue;
		check.left_out = trials[i].at_stake;
		check.fitness = check.left_out != 0 ? GJ_FITNESS_FIT : GJ_FITNESS_UNFIT;
		snprintf(check.reason, sizeof(check.reason), "Its %s failed a check with known answers%s.",
				 trials[i].subject, check.left_out != 0 ? ", and are not used" : "");
	}
	return check;
}

GjGpuCheck
gj_check_gpu(void)
{
	GjRun *run = gj_run_create_exempt(&(GjSpec){.kind = GJ_JOB_PAIRS});
	GjGpuCheck check = {.reason = "There was no memory to check the GPU.", .lacks_memory = true};
	GjBuffer *buffer;
	Result *result;
	GjError error;

	if (run == NULL)
		return check;
	if ((result = gj_run_alloc(run, sizeof(Result))) != NULL &&
		(buffer = gj_run_acquire(run)) != NULL)
	{
		check = run_trials(run, buffer, result);
		gj_run_publish(run, buffer, 0);
	}
	if (gj_run_failed(run, &error))
	{
		check = (GjGpuCheck){.lacks_memory = error.status == GJ_ERROR_SYSTEM_MEMORY};
		snprintf(check.reason, sizeof(check.reason), "The GPU could not be checked. %.220s",
				 error.detail);
	}
	gj_run_destroy(run);
	return check;
}
