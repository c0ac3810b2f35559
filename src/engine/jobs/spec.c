/*
 * spec.c
 *		Which flags and values go with which kind of job.
 */
#include "engine/jobs/spec.h"

#include "engine/hash/hash.h"

static bool
flags_are_valid(const GjSpec *spec)
{
	uint32_t only_streamed = GJ_STREAMED | GJ_KEYED | GJ_ROW_RADIUS | GJ_ROW_SURE | GJ_BANDED;

	if (spec->kind == GJ_JOB_HASH)
		return gj_hash_spec_is_valid(spec);
	if ((spec->flags & GJ_COUNTED) != 0 ? spec->kind != GJ_JOB_PAIRS
										: (spec->flags & GJ_ROW_SURE) != 0)
		return false;
	if ((spec->flags & GJ_STREAMED) != 0)
		return (spec->flags & ~(only_streamed | GJ_GROUPED | GJ_COUNTED)) == 0 &&
			   spec->parts == 1 && (spec->kind == GJ_JOB_PAIRS || spec->kind == GJ_JOB_NEAREST);
	return (spec->flags & (~GJ_ALL_FLAGS | only_streamed)) == 0 &&
		   (spec->kind == GJ_JOB_PAIRS || spec->kind == GJ_JOB_NEAREST ||
			spec->kind == GJ_JOB_LINKS || (spec->flags & GJ_SELF_JOIN) != 0);
}

/* The functions' exact distances are known only on the plane. */
static bool
shape_test_is_valid(const GjSpec *spec)
{
	return spec->shape_test == GJ_SHAPES_NONE ||
		   ((unsigned) spec->shape_test < GJ_SHAPES_COUNT && spec->kind != GJ_JOB_HASH &&
			spec->element == GJ_ELEMENT_F64 && gj_metric_takes_shapes(spec->metric) &&
			!(spec->shape_test == GJ_SHAPES_DISTANCE && gj_metric_on_globe(spec->metric)));
}

bool
gj_spec_is_valid(const GjSpec *spec)
{
	return (unsigned) spec->kind < GJ_JOB_COUNT && (unsigned) spec->metric < GJ_METRIC_COUNT &&
		   (unsigned) spec->element < GJ_ELEMENT_COUNT &&
		   (unsigned) spec->device < GJ_DEVICE_COUNT && (unsigned) spec->method < GJ_METHOD_COUNT &&
		   flags_are_valid(spec) && shape_test_is_valid(spec) &&
		   (spec->element == GJ_ELEMENT_BIT) == gj_metric_on_bits(spec->metric) &&
		   gj_spheroid_is_valid(spec->spheroid) && (spec->kind != GJ_JOB_NEAREST || spec->k > 0) &&
		   (spec->kind != GJ_JOB_SUGGEST || spec->neighbors > 0) &&
		   (spec->kind != GJ_JOB_CLUSTERS || (spec->min_points > 0 && spec->parts == 1)) &&
		   (spec->kind != GJ_JOB_THIN || spec->parts == 1) &&
		   (spec->eps >= 0 || (spec->eps < 0 && gj_metrics[spec->metric].negative_eps)) &&
		   spec->part >= 0 && spec->part < spec->parts && spec->batch_rows >= 0 &&
		   spec->device_memory_limit >= 0 && spec->host_memory_limit >= 0 &&
		   spec->cpu_threads >= 0 && (unsigned) spec->logical_devices < GJ_MAX_DEVICES;
}
