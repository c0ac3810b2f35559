/*
 * segments.c
 *		Planning for the one method of a join with shapes, from the counts of its rows and corners.
 */
#include "engine/geometry/space.h"
#include "engine/plan/method.h"

/* Nanoseconds of one CPU thread. */
#define CPU_ROW 200.0
#define CPU_CELL 40.0
#define CPU_SEARCH 400.0 /* for a probe row, on top of the two above */
#define CPU_NEIGHBOR 300.0
#define COPIED_CELL 12.0 /* to copy a shape for the GPU */

/* Threads mostly wait for memory, so n of them do the work of n to this power. */
#define SCALING 0.8

/* Nanoseconds of the GPU. */
#define GPU_LAUNCHES 1.5e6 /* for the build, and again for the probe */
#define GPU_ROW 2.0
#define GPU_CELL 2.0
#define GPU_SEARCH 10.0
#define GPU_NEIGHBOR 3.0

/* The GPU leaves many pairs to the CPU if both shapes have so many cells. */
#define LARGE_SHAPE_CELLS 500

static double
cells_of_build_row(const GjJoin *join)
{
	return gj_count_cells(join, GJ_SIDE_BUILD) / (double) join->build.count;
}

static double
cells_of_probe_row(const GjJoin *join)
{
	return join->probe.chunks == join->build.chunks
			   ? cells_of_build_row(join)
			   : gj_count_cells(join, GJ_SIDE_PROBE) / (double) join->probe.count;
}

/* The cost of holding both sides and searching, from those of a row, a cell and a search. */
static GjCost
cost_at(const GjEstimates *estimates, double row, double cell, double search)
{
	const GjJoin *join = estimates->join;

	return (GjCost){(double) join->build.count * (row + cell * cells_of_build_row(join)),
					gj_other_probes(estimates) * (row + cell * cells_of_probe_row(join)) +
						estimates->probes * search};
}

static GjCost
cpu_cost(const GjEstimates *estimates)
{
	double speed = pow(estimates->join->threads, SCALING);

	return cost_at(estimates, CPU_ROW / speed, CPU_CELL / speed,
				   (CPU_SEARCH + CPU_NEIGHBOR * (estimates->k - 1)) / speed);
}

static GjCost
gpu_cost(const GjEstimates *estimates)
{
	const GjJoin *join = estimates->join;
	GjCost cost =
		cost_at(estimates, GPU_ROW, GPU_CELL + COPIED_CELL / pow(join->threads, SCALING),
				(GPU_SEARCH + GPU_NEIGHBOR * (estimates->k - 1)) * gj_gpu_slowdown(GJ_GPU_BYTES));

	cost.build += GPU_LAUNCHES;
	cost.probe += GPU_LAUNCHES;
	if (cells_of_probe_row(join) >= LARGE_SHAPE_CELLS &&
		(join->kind == GJ_JOB_NEAREST || cells_of_build_row(join) >= LARGE_SHAPE_CELLS))
		cost.probe += cpu_cost(estimates).build + cpu_cost(estimates).probe;
	return cost;
}

GjChoice
gj_choose_for_shapes(const GjEstimates *estimates, GjDevice device)
{
	GjCost cost = device == GJ_DEVICE_GPU ? gpu_cost(estimates) : cpu_cost(estimates);

	return (GjChoice){.device = device,
					  .method = GJ_METHOD_SEGMENTS,
					  .dims = gj_shape_axes(estimates->join),
					  .seconds = (cost.build + cost.probe) * 1e-9,
					  .build_seconds = cost.build * 1e-9,
					  .weight = gj_guess_weight(estimates->join)};
}
