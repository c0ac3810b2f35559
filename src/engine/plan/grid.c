/*
 * grid.c
 *		Plans the grid method: its costs, its GPU memory and the edges of its cells.
 *
 * For a kNN join on the CPU, this method is a k-d tree.
 */
#include <assert.h>

#include "engine/plan/method.h"

/* Nanoseconds. A visit is a look at one neighbouring cell. */
#define CPU_SEARCH_ROW 150.0
#define CPU_VISIT 40.0
#define GPU_VISIT 0.15

/* The probe rows of one cell that share a visit. */
#define CPU_VISIT_ROWS 8
#define GPU_VISIT_ROWS 32

/* The GPU keeps this many axes in registers, and reads the rest at twice the cost. */
#define REGISTER_DIMS 16

/* In doubles the GPU is this many times slower, and pads a row to this many axes. */
#define DOUBLE_SLOWDOWN 2.5
#define DOUBLE_DIMS 8

/* In a kNN join, the GPU passes about this share of the rows on to the directory. */
#define PASSED_ON 0.1

/* What cuda/grid allocates: a lane's candidates, and a bookmark for each warp. */
#define LANE_CANDIDATES 4096
#define WARP_BYTES 96
#define MOST_WARPS 16384

/* The edges of the cells come from a sample of about one build row in this many. */
#define ROWS_PER_EDGE_SAMPLE 256
#define MIN_EDGE_SAMPLE 128
#define MAX_EDGE_SAMPLE 65536

static const GjRate cpu_filter_rate = {0.4, 0.045};
static const GjRate cpu_search_rate = {1.6, 0.05}; /* with the boxes on the way */
static const GjRate gpu_filter_rate = {5e-4, 1.3e-4};

/* Cells are cut for one eps, so probe rows cannot each have their own. */
static bool
applies(const GjEstimates *estimates)
{
	return gj_axes_bound_distance(estimates) && estimates->join->radius_offset == 0;
}

static bool
is_tree(const GjEstimates *estimates, GjDevice device)
{
	return device == GJ_DEVICE_CPU && estimates->join->kind == GJ_JOB_NEAREST;
}

static GjDimsRange
dims_range(const GjEstimates *estimates, GjDevice device)
{
	bool tree = is_tree(estimates, device);
	int most = (int) fmin(estimates->dims, tree ? GJ_MAX_DIRECTORY_DIMS : GJ_MAX_GRID_DIMS);
	bool choose = !tree && gj_join_uses(estimates->join, GJ_TECHNIQUE_CHOOSE_DIMS);

	return (GjDimsRange){choose ? 0 : most, most};
}

/* The share of pairs that a grid of dims dimensions leaves for the filter. */
static double
filtered_share(const GjEstimates *estimates, int dims)
{
	return gj_join_uses(estimates->join, GJ_TECHNIQUE_SORTIDU) ? estimates->in_window[dims]
															   : estimates->in_near_cells[dims];
}

/* The visits of a whole join, if up to run_rows probe rows of one cell share each. */
static double
visits(const GjEstimates *estimates, int dims, double run_rows)
{
	double neighbours = pow(3, dims);
	double cells = estimates->groups * neighbours / estimates->in_near_cells[dims];

	/* In skewed data most cells hold far fewer rows than the mean. */
	double runs = fmin(estimates->probes, estimates->probes / run_rows + cells * exp2(dims / 2.0));

	return runs * (estimates->join->symmetric ? (neighbours + 1) / 2 : neighbours);
}

static GjCost
cpu_cost(const GjEstimates *estimates, GjChoice choice)
{
	bool tree = is_tree(estimates, choice.device);
	double near = tree ? gj_cpu_leaf_share(estimates) : filtered_share(estimates, choice.dims);
	double width = choice.filter == GJ_FILTER_DOUBLE ? 2 : 1;
	double rate = gj_rate_at(tree ? cpu_search_rate : cpu_filter_rate, estimates->dims);
	double rechecks =
		gj_rechecks(estimates, choice, near, tree || estimates->join->kind == GJ_JOB_COUNTS);
	double finding = tree ? estimates->probes * CPU_SEARCH_ROW
						  : visits(estimates, choice.dims, CPU_VISIT_ROWS) * CPU_VISIT;
	double work =
		finding + estimates->pairs * near * width * rate + gj_cpu_rechecking(estimates, rechecks);

	if (tree)
		work += gj_cpu_ranking(estimates, estimates->k * (estimates->k > 32 ? 4 : 1.5));
	return gj_cpu_total(estimates, work, tree ? 0 : 2, tree);
}

static GjCost
gpu_cost(const GjEstimates *estimates, GjChoice choice)
{
	GjJobKind kind = estimates->join->kind;
	double near = filtered_share(estimates, choice.dims);
	double dims = estimates->dims + fmax(estimates->dims - REGISTER_DIMS, 0);
	double rate = choice.filter == GJ_FILTER_DOUBLE
					  ? DOUBLE_SLOWDOWN * gj_rate_at(gpu_filter_rate, fmax(dims, DOUBLE_DIMS)) *
							gj_gpu_slowdown(GJ_GPU_DOUBLES)
					  : gj_rate_at(gpu_filter_rate, dims) * gj_gpu_slowdown(GJ_GPU_FLOATS);
	double pass =
		visits(estimates, choice.dims, GPU_VISIT_ROWS) * GPU_VISIT * gj_gpu_slowdown(GJ_GPU_BYTES) +
		estimates->pairs * near * rate;
	double rechecks =
		gj_rechecks(estimates, choice, near, kind == GJ_JOB_COUNTS || kind == GJ_JOB_NEAREST);
	GjCost cost = gj_gpu_indexing(estimates, 2);

	cost.probe += pass + gj_gpu_rechecking(estimates, rechecks);
	if (kind == GJ_JOB_NEAREST)
	{
		GjChoice rest = {GJ_DEVICE_GPU, GJ_METHOD_DIRECTORY, GJ_FILTER_FLOAT,
						 .dims = estimates->gpu_directory_dims};

		cost.probe += pass + gj_gpu_ranking(estimates, 2 * estimates->k) + GJ_GPU_NEAREST_ROUNDS +
					  PASSED_ON * gj_directory_method.gpu_cost(estimates, rest).probe;
	}
	return cost;
}

static GjFootprint
footprint(const GjJoin *join, double builds, double probes)
{
	GjFootprint directory = gj_directory_method.footprint(join, builds, probes);

	/* A kNN join may build a directory too, with images of its own and larger buffers. */
	directory.images++;
	if (join->kind == GJ_JOB_NEAREST)
		return directory;
	return (GjFootprint){1, LANE_CANDIDATES, 0, fmin(probes, MOST_WARPS) * WARP_BYTES};
}

static int
edge_sample_rows(const GjJoin *join)
{
	double rows = (double) join->build.count;

	return (int) fmin(fmax(fmin(rows / ROWS_PER_EDGE_SAMPLE, 4 * sqrt(rows)), MIN_EDGE_SAMPLE),
					  MAX_EDGE_SAMPLE);
}

int
gj_grid_max_cells(const GjJoin *join, int dims)
{
	double room = floor(exp2((join->grouped ? 30.9 : 61.9) / dims)) - 1;

	return (int) fmin(room, edge_sample_rows(join));
}

/*
 * Cuts an axis, given sorted coordinates of a sample. A cell is as narrow as the radius allows,
 * unless it has to extend further to hold its share of the sample. Returns the number of cells,
 * and leaves the edges in place of the coordinates.
 */
static int
cut_axis(double *values, int count, int max_cells, double radius)
{
	int share = (count + max_cells - 1) / max_cells;
	double edge = values[0];
	int edges = 0;

	for (int first = 0; first + share <= count && edges < max_cells - 1;)
	{
		/* The step past the rounded sum makes the true difference exceed the radius. */
		edge = nextafter(fmax(edge + radius, values[first + share - 1]), INFINITY);
		while (first < count && values[first] < edge)
			first++;
		if (first < count)
			values[edges++] = edge;
	}
	return edges + 1;
}

static bool
cut_grid(GjRun *run, const GjEstimates *estimates, int dims, GjGrid *grid)
{
	const GjJoin *join = estimates->join;
	int count = edge_sample_rows(join);
	double *values = gj_run_alloc(run, sizeof(double) * count * dims);

	if (values == NULL)
		return false;
	for (int row = 0; row < count && dims > 0; row++)
	{
		const char *record = gj_sample_record(join, &join->build, row);
		GjPoint point = gj_point(join->format, gj_record_position(join->grouped, record));

		for (int k = 0; k < dims; k++)
			values[k * count + row] = gj_point_at(join->format, &point, estimates->axes[k]);
	}

	grid->dims = dims;
	for (int k = 0; k < dims; k++, values += count)
	{
		gj_sort_doubles(values, count);
		grid->axis[k] = estimates->axes[k];
		grid->edges[k] = values;
		grid->cells[k] = cut_axis(values, count, gj_grid_max_cells(join, dims),
								  gj_outer_radius(join->format, estimates->eps));
	}
	grid->sort_axis = !gj_join_uses(join, GJ_TECHNIQUE_SORTIDU)
						  ? -1
						  : estimates->axes[dims < estimates->dims ? dims : dims - 1];
	return true;
}

static bool
complete(GjRun *run, const GjEstimates *estimates, GjChoice choice, GjPlan *plan)
{
	if (is_tree(estimates, choice.device))
		return gj_directory_method.complete(run, estimates, choice, plan);
	assert(choice.dims <= GJ_MAX_GRID_DIMS && choice.dims <= estimates->dims);
	return cut_grid(run, estimates, choice.dims, &plan->grid);
}

const GjPlanMethod gj_grid_method = {
	.applies = applies,
	.fallback = GJ_METHOD_DIRECTORY,
	.dims = dims_range,
	.cpu_cost = cpu_cost,
	.gpu_cost = gpu_cost,
	.footprint = footprint,
	.complete = complete,
	.gpu_rest = GJ_METHOD_DIRECTORY,
	.cpu_rest = GJ_METHOD_GRID,
};
