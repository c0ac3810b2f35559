/*
 * plan.c
 *		Works out what a matcher needs for a choice, above all the edges of the grid's cells.
 *
 * choice.c makes the choice.
 */
#include "engine/plan/plan.h"

/* The edges come from a sample with a row for about this many. */
#define ROWS_PER_EDGE_SAMPLE 256
#define MIN_EDGE_SAMPLE 128
#define MAX_EDGE_SAMPLE 65536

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
 * unless it has to reach further to hold its share of the sample. Returns the number of cells,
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
plan_grid(GjRun *run, const GjEstimates *estimates, int dims, GjGrid *grid)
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

double
gj_plan_estimate(const GjEstimates *estimates)
{
	return estimates->join->kind == GJ_JOB_NEAREST ? estimates->probes * estimates->k
												   : estimates->pairs * estimates->matching;
}

bool
gj_plan_make(GjRun *run, const GjEstimates *estimates, GjChoice choice, GjPlan *plan)
{
	bool nearest = estimates->join->kind == GJ_JOB_NEAREST;
	bool grid = choice.method == GJ_METHOD_GRID && !(nearest && choice.device == GJ_DEVICE_CPU);

	*plan = (GjPlan){
		.method = choice.method,
		.filter = choice.filter,
		.axes = estimates->axes,
		.centre = estimates->centre,
		.scale = estimates->scale,
		.balance = gj_estimate_balance(estimates, choice.device, choice.filter),
		.grid = {.sort_axis = -1},
		.directory_dims = grid ? estimates->directory_dims : choice.dims,
		.eps = estimates->eps,
		.estimated_pairs = gj_plan_estimate(estimates),
	};
	return !grid || plan_grid(run, estimates, choice.dims, &plan->grid);
}
