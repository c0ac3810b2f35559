/*
 * frame.c
 *		Turning a plan into the arithmetic and the layout of its filter.
 */
#include "engine/cpu/frame.h"

#include <assert.h>
#include <unistd.h>

#include "engine/cpu/method.h"

#define MIN_TILE_ROWS 16

static GjFold
choose_fold(GjNorm norm, const GjPlan *plan)
{
	if (norm == GJ_NORM_L2)
		return plan->filter == GJ_FILTER_PRODUCT ? GJ_FOLD_PRODUCTS : GJ_FOLD_SQUARES;
	return norm == GJ_NORM_L1     ? GJ_FOLD_GAPS
		   : norm == GJ_NORM_LINF ? GJ_FOLD_LARGEST
		   : norm == GJ_NORM_DOT  ? GJ_FOLD_PRODUCTS
								  : GJ_FOLD_BITS;
}

/* A tile is read again for every few build rows, so it has to stay in the core's own cache. */
static int
choose_tile_rows(const GjFrame *frame)
{
	int64_t cache = 512 << 10;
	int rows = GJ_MAX_TILE_ROWS;

#ifdef _SC_LEVEL2_CACHE_SIZE
	cache = gj_most(cache, sysconf(_SC_LEVEL2_CACHE_SIZE));
#endif
	while (rows > MIN_TILE_ROWS && (int64_t) rows * frame->axes * frame->slot_bytes > cache / 5 * 4)
		rows /= 2;
	return rows;
}

double
gj_frame_radius(const GjFrame *frame, double eps)
{
	if (frame->norm != GJ_NORM_DOT && eps < 0)
		eps = 0;
	return frame->norm == GJ_NORM_BITS
			   ? eps
			   : gj_image_radius(frame->join->format, eps, frame->plan->scale);
}

GjFrame
gj_frame(const GjJoin *join, const GjPlan *plan)
{
	GjFrame frame = {.join = join, .plan = plan, .norm = gj_space_norm(join->format.metric)};
	bool bits = frame.norm == GJ_NORM_BITS;
	bool products;

	frame.fold = choose_fold(frame.norm, plan);
	products = frame.fold == GJ_FOLD_PRODUCTS;
	frame.counting = join->kind == GJ_JOB_COUNTS && !products &&
					 !(bits && gj_metric_is(join->format.metric, GJ_APART_FROM_ITSELF));
	frame.slot_bytes = plan->filter == GJ_FILTER_DOUBLE && !bits ? sizeof(double) : sizeof(float);
	frame.axes = bits ? (join->format.dims + 63) / 64 * 2 : gj_space_dims(join->format);
	if (plan->projection != NULL)
		frame.axes = plan->projection->axes;
	frame.stage_axes = frame.axes;
	if (gj_join_uses(join, GJ_TECHNIQUE_SHORTC) &&
		(frame.norm != GJ_NORM_DOT || plan->projection != NULL))
		frame.stage_axes = (int) gj_most(products ? 32 : 8, (frame.axes - 1) / GJ_MAX_STAGES + 1);
	frame.stages = (frame.axes - 1) / frame.stage_axes + 1;
	frame.box_axes = plan->directory_dims;
	frame.packets = join->kind == GJ_JOB_NEAREST && gj_cpu_method(plan->method)->packets;
	frame.tile_rows = choose_tile_rows(&frame);
	frame.outer_radius = gj_frame_radius(&frame, join->eps);
	frame.zero_radius = gj_frame_radius(&frame, 0);
	frame.inner_radius = gj_inner_radius(join->format, join->eps) * (bits ? 1 : plan->scale);

	frame.build_slots = frame.axes + (products ? frame.stages : 0);
	frame.probe_slots = frame.axes + frame.stages + frame.counting;
	assert(frame.stages <= GJ_MAX_STAGES && frame.box_axes <= frame.axes);
	assert(plan->projection == NULL || (products && frame.box_axes == 0));
	assert(!frame.packets || (frame.box_axes > 0 && !products));
	return frame;
}

const char *
gj_frame_arithmetic(const GjFrame *frame)
{
	bool wide = frame->slot_bytes == sizeof(double);

	if (frame->fold == GJ_FOLD_BITS)
		return "bit counts";
	if (frame->fold == GJ_FOLD_PRODUCTS)
		return wide ? "float64 products" : "float32 products";
	return wide ? "float64 differences" : "float32 differences";
}
