/*
 * projected.c
 *		Projects a few rows at a time, so that their images stay in a core's cache.
 */
#include "engine/cpu/projected.h"

#include "engine/bounds/matrix.h"
#include "engine/runtime/parallel.h"

#define BLOCK_ROWS 32

typedef struct Projecting
{
	const GjJoin *join;
	const GjPlan *plan;
	GjOrder *order;
	float *images; /* a block for each thread */
} Projecting;

/* The last block is filled up with the last row. */
static void
project_block(void *context, int thread, int64_t begin, int64_t end)
{
	const Projecting *work = context;
	const GjJoin *join = work->join;
	const GjProjection *projection = work->plan->projection;
	size_t dims = projection->dims;
	float *images = work->images + (size_t) thread * BLOCK_ROWS * dims;

	for (int64_t row = begin; row < begin + BLOCK_ROWS; row++)
	{
		GjPoint point =
			gj_order_point(work->order, join->format, join->grouped, gj_least(row, end - 1));
		float *image = images + (row - begin) * dims;

		gj_float_image(join->format, &point, work->plan->centre, work->plan->scale, GJ_WIDE_LIMIT,
					   image);
		work->order->image_lengths[row] = gj_float_above(gj_float_length(image, projection->dims));
	}
	gj_multiply(images, projection->matrix, BLOCK_ROWS, projection->dims, projection->axes,
				work->order->projected + begin * projection->axes);
}

bool
gj_order_project(GjRun *run, const GjJoin *join, const GjPlan *plan, GjOrder *order)
{
	const GjProjection *projection = plan->projection;
	size_t rows = (size_t) order->count + BLOCK_ROWS;
	Projecting work = {join, plan, order};

	if (projection == NULL)
		return true;
	order->projected = gj_run_alloc(run, sizeof(float) * rows * (projection->axes + 1));
	work.images = gj_run_alloc(run, sizeof(float) * join->threads * BLOCK_ROWS * projection->dims);
	if (order->projected == NULL || work.images == NULL)
		return false;
	order->image_lengths = order->projected + rows * projection->axes;
	gj_parallel_for(run, join->threads, order->count, BLOCK_ROWS, project_block, &work);
	gj_run_free(run, work.images);
	return !gj_run_stopped(run);
}
