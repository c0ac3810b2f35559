/*
 * blunt.c
 *		Stands in for a GPU that rounds badly, while the engine checks it with known answers.
 *
 * An order is a file in the data directory, whose size is the number of bits that are kept.
 *
 *		blunt-tensor	of each term that tensor cores add, counted from the top of the largest
 *		blunt-wgmma		the same, in wgmma instructions only
 *		blunt-distance	of each distance
 *
 * With no order a real GPU answers for itself, and the mock answers as an H100 would.
 */
#include <sys/stat.h>

#include "engine/gpu/gpu.h"
#include "engine/gpu/known_answers.h"
#include "stages.h"

#define TENSOR_BITS 24
#define DOUBLE_BITS 53
#define WGMMA_LEAST_DIMS 128

WRAPPED(gj_check_gpu);
WRAPPED(gj_gpu_build);
WRAPPED(gj_gpu_probe);

static _Thread_local bool checking;
static _Thread_local const GjPlan *trial_plan;

bool
is_checking_gpu(void)
{
	return checking;
}

static int
ordered_bits(const char *file, int otherwise)
{
	struct stat status;

	return stat(file, &status) == 0 ? (int) status.st_size : otherwise;
}

static double
keep_bits(double value, double largest, int bits)
{
	double step = largest != 0 ? ldexp(1, ilogb(largest) + 1 - bits) : 1;

	return trunc(value / step) * step;
}

/* The filter of bounds.h for inner products, on positions that are their own images. */
static bool
passes_filter(const GjJoin *join, const double *a, const double *b, double eps, int bits)
{
	int dims = join->format.dims;
	GjProductBound bound = {GJ_NORM_DOT, gj_summing_error(dims, GJ_TENSOR_UNIT),
							trial_plan->balance};
	GjImageSums a_sums = {0};
	GjImageSums b_sums = {0};
	double largest = 0;
	double product = 0;

	for (int axis = 0; axis < dims; axis++)
	{
		a_sums.squared += a[axis] * a[axis];
		b_sums.squared += b[axis] * b[axis];
		largest = fmax(largest, fabs(a[axis] * b[axis]));
	}
	for (int axis = 0; axis < dims; axis++)
		product += keep_bits(a[axis] * b[axis], largest, bits);
	return product - gj_build_constant(bound, b_sums) >=
		   gj_probe_constant(bound, a_sums, gj_image_radius(join->format, eps, 1));
}

static void
answer(GjRun *run, const GjJoin *join, int tensor_bits, int distance_bits)
{
	GjBuffer *batch = gj_run_acquire(run);
	int64_t count = 0;

	if (batch == NULL)
		return;
	for (int64_t pair = 0; pair < join->probe.count * join->build.count; pair++)
	{
		GjMatch match = {pair / join->build.count, pair % join->build.count, 0};
		const char *probe = gj_rows_record(&join->probe, join->stride, match.left_id);
		const char *build = gj_rows_record(&join->build, join->stride, match.right_id);
		const double *a = gj_record_position(false, probe);
		const double *b = gj_record_position(false, build);
		double eps = gj_record_eps(join, probe);
		double distance = gj_distance(join->format, a, b);

		match.distance = keep_bits(distance, distance, distance_bits);
		if (distance <= eps && (trial_plan->filter != GJ_FILTER_PRODUCT ||
								passes_filter(join, a, b, eps, tensor_bits)))
			((GjMatch *) batch->memory)[count++] = match;
	}
	gj_run_publish(run, batch, count);
}

GjGpuCheck
__wrap_gj_check_gpu(void)
{
	GjGpuCheck check;

	checking = true;
	check = __real_gj_check_gpu();
	checking = false;
	return check;
}

GjGpuIndex *
__wrap_gj_gpu_build(GjRun *run, const GjJoin *join, const GjPlan *plan, const GjPlan *rest_plan)
{
	trial_plan = plan;
	return __real_gj_gpu_build(run, join, plan, rest_plan);
}

void
__wrap_gj_gpu_probe(GjRun *run, GjGpuIndex *index, const GjJoin *join)
{
	bool uses_wgmma =
		join->format.dims >= WGMMA_LEAST_DIMS && gj_join_uses(join, GJ_TECHNIQUE_WGMMA);
	int tensor_bits = ordered_bits("blunt-tensor", uses_wgmma ? ordered_bits("blunt-wgmma", 0) : 0);
	int distance_bits = ordered_bits("blunt-distance", 0);

	if (checking && (is_mock() || tensor_bits > 0 || distance_bits > 0))
		answer(run, join, tensor_bits > 0 ? tensor_bits : TENSOR_BITS,
			   distance_bits > 0 ? distance_bits : DOUBLE_BITS);
	else
		__real_gj_gpu_probe(run, index, join);
}
