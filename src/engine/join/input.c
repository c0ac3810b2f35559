/*
 * input.c
 *		Checks buffers of rows, and describes them to the matchers.
 */
#include "engine/join/input.h"

#include <stdlib.h>

#include "engine/join/condition.h"
#include "engine/join/rows.h"
#include "engine/runtime/host.h"
#include "engine/runtime/ledger/ledger.h"
#include "engine/runtime/run_control.h"

/* Narrower rows are uploaded and matched in too short a time for any overlap to show. */
#define LONG_POSITION_BYTES 256

static size_t
rows_bytes(const GjSpec *spec, GjRowsHeader rows)
{
	if (rows.dims == GJ_CORNER_DIMS)
		return rows.count * sizeof(GjShapeCell);
	return rows.count * (spec->kind == GJ_JOB_HASH
							 ? gj_equality_record_bytes(&spec->equality, rows.side)
							 : gj_condition_record_bytes(spec, rows.dims));
}

static const char *
check_rows(const GjSpec *spec, GjRowsHeader rows)
{
	if (rows.side != GJ_SIDE_BUILD &&
		(rows.side != GJ_SIDE_PROBE || (spec->flags & GJ_SELF_JOIN) != 0))
		return "The job has no such side.";
	if (rows.dims == GJ_CORNER_DIMS
			? spec->shape_test == GJ_SHAPES_NONE
			: rows.dims < 0 || rows.dims > GJ_MAX_DIMS ||
				  (gj_metric_is(spec->metric, GJ_TWO_DIMS) && rows.dims != 0 && rows.dims != 2))
		return "The metric does not take this number of dimensions.";
	if (rows.count < 0 || rows_bytes(spec, rows) > GJ_BUFFER_BYTES)
		return "So many rows do not fit in a buffer.";
	return NULL;
}

const char *
gj_input_add(GjRun *run, const GjSpec *spec, GjInput *input, GjBuffer *buffer, GjRowsHeader rows)
{
	const char *problem = check_rows(spec, rows);

	if (problem != NULL)
		return problem;
	if (input->count == input->capacity)
	{
		int32_t capacity = 2 * input->capacity + 16;
		GjDelivery *larger = realloc(input->deliveries, capacity * sizeof(GjDelivery));

		if (larger == NULL)
			return "The engine is out of memory.";
		input->deliveries = larger;
		input->capacity = capacity;
	}
	input->deliveries[input->count++] = (GjDelivery){buffer, rows};
	input->bytes += (int64_t) rows_bytes(spec, rows);
	input->rows[rows.side] += rows.dims != GJ_CORNER_DIMS ? rows.count : 0;
	if (input->rows[rows.side] > GJ_MAX_ROWS)
		gj_run_fail(run, GJ_ERROR_TOO_MANY_ROWS, "One side of a join may have %lld rows.",
					(long long) GJ_MAX_ROWS);
	return NULL;
}

bool
gj_input_may_overlap(const GjSpec *spec, GjRowsHeader rows)
{
	return (spec->disabled >> GJ_TECHNIQUE_OVERLAP & 1) == 0 && spec->kind != GJ_JOB_HASH &&
		   rows.dims > 0 && gj_position_bytes(spec->element, rows.dims) >= LONG_POSITION_BYTES;
}

void
gj_input_clear(GjRun *run, GjInput *input)
{
	for (int32_t i = 0; i < input->count; i++)
	{
		gj_gpu_forget_upload(input->deliveries[i].buffer);
		gj_ledger_give_back(input->deliveries[i].buffer);
	}
	gj_run_charge(run, -input->count * (int64_t) GJ_BUFFER_BYTES);
	free(input->deliveries);
	*input = (GjInput){0};
}

GjJoin
gj_join_of(const GjSpec *spec)
{
	return (GjJoin){
		.kind = spec->kind,
		.format = {spec->metric, spec->element, 0, spec->spheroid},
		.grouped = (spec->flags & GJ_GROUPED) != 0,
		.counted = (spec->flags & GJ_COUNTED) != 0,
		.shape_test = spec->shape_test,
		.eps = spec->eps,
		.relation = gj_condition_relation(spec),
		.disabled = spec->disabled,
		.threads = gj_host_threads(spec->cpu_threads),
		.device_memory_limit = spec->device_memory_limit,
	};
}

static bool
settle_dims(GjRun *run, const GjSpec *spec, GjJoin *join, int32_t dims)
{
	if (join->format.dims != 0 && join->format.dims != dims)
	{
		gj_run_fail(run, GJ_ERROR_PROTOCOL, "Rows came with %d and with %d dimensions.",
					join->format.dims, dims);
		return false;
	}
	join->format.dims = dims;
	gj_condition_set_offsets(spec, join);
	return true;
}

static int
compare_names(const void *a, const void *b)
{
	uint64_t first = ((const GjCornerBuffer *) a)->name;
	uint64_t second = ((const GjCornerBuffer *) b)->name;

	return (first > second) - (first < second);
}

static bool
collect_corners(GjRun *run, const GjSpec *spec, const GjInput *input, GjSide which, GjJoin *join)
{
	GjCornerBuffers corners = {gj_run_alloc(run, input->count * sizeof(GjCornerBuffer))};

	if (corners.buffers == NULL)
		return false;
	for (int32_t i = 0; i < input->count; i++)
	{
		const GjDelivery *delivery = &input->deliveries[i];

		if (delivery->rows.side == which && delivery->rows.dims == GJ_CORNER_DIMS)
			corners.buffers[corners.count++] = (GjCornerBuffer){
				delivery->buffer->name, (const GjShapeCell *) delivery->buffer->memory,
				delivery->rows.count};
	}
	qsort(corners.buffers, corners.count, sizeof(GjCornerBuffer), compare_names);
	join->corners[which] = corners;
	return corners.count == 0 || settle_dims(run, spec, join, 2);
}

bool
gj_input_collect(GjRun *run, const GjSpec *spec, const GjInput *input, GjSide which, GjJoin *join,
				 GjSideRows *side)
{
	if (!gj_rows_init(run, &side->placed, input->count) ||
		!gj_rows_init(run, &side->unplaced, input->count) ||
		(spec->shape_test != GJ_SHAPES_NONE && !collect_corners(run, spec, input, which, join)))
		return false;
	for (int32_t i = 0; i < input->count; i++)
	{
		GjRowsHeader rows = input->deliveries[i].rows;

		if (rows.side != which || rows.count == 0 || rows.dims == GJ_CORNER_DIMS)
			continue;
		if (rows.dims != 0 && !settle_dims(run, spec, join, rows.dims))
			return false;
		gj_rows_append(rows.dims != 0 ? &side->placed : &side->unplaced,
					   input->deliveries[i].buffer, rows.count);
	}
	return true;
}
