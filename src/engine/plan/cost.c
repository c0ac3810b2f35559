/*
 * cost.c
 *		Prices each way to do a join, and picks the cheapest.
 *
 * The rates were fitted to `make bench JOBS=auto` on an H100 and its host. They only have to rank
 * the choices, which mostly differ by far more than one machine does from another.
 */
#include "engine/plan/plan.h"

/* Nanoseconds for one item: fixed + per_dim * dimensions. */
typedef struct Rate
{
	double fixed;
	double per_dim;
} Rate;

/* The CPU's are for one thread. */
typedef struct Rates
{
	double launch;    /* once a join, whatever the threads */
	double per_index; /* the same, for each pass that builds an index */
	Rate load;        /* a row */
	double sort;      /* a row, once a pass */
	double visit;     /* a run of probe rows looks at one neighbouring cell */
	double run_rows;  /* the most rows in such a run */
	Rate grid_filter; /* a pair, as are the rest */
	Rate tile_filter[GJ_FILTER_COUNT];
	Rate recheck;
} Rates;

static const Rates rates_of[GJ_DEVICE_COUNT] = {
	[GJ_DEVICE_GPU] =
		{
			.launch = 300e3,
			.per_index = 150e3,
			.load = {0.3, 0.2},
			.sort = 0.3,
			.visit = 0.15,
			.run_rows = 32,
			.grid_filter = {3e-4, 1e-4},
			.tile_filter = {{5e-5, 3.4e-6}, {1e-4, 8e-5}, {2e-4, 2e-4}},
			.recheck = {0.08, 0.008},
		},
	[GJ_DEVICE_CPU] =
		{
			.launch = 20e3,
			.per_index = 20e3,
			.load = {20, 3},
			.sort = 30,
			.visit = 40,
			.run_rows = 8,
			.grid_filter = {0.2, 0.08},
			.tile_filter = {{0.05, 0.03}, {0.05, 0.06}, {0.1, 0.12}},
			.recheck = {10, 0.7},
		},
};

/* Where SHORTC leaves most pairs, if it is used. */
#define SHORT_CIRCUIT_DIMS 16

static double
at(Rate rate, double dims)
{
	return rate.fixed + rate.per_dim * dims;
}

/* Adds what every method pays, given how often it sorts and the rest of its work. */
static double
total_seconds(const GjSurvey *survey, GjChoice choice, int sorts, double nanoseconds)
{
	const GjJoin *join = survey->join;
	const Rates *rates = &rates_of[choice.device];
	double rows = (double) (join->build.count + (join->symmetric ? 0 : join->probe.count));
	double dims = survey->norm == GJ_NORM_BITS ? join->shape.dims / 32.0 : survey->dims;

	/* Threads take about a tenth of a millisecond to be of use. */
	nanoseconds += rows * (at(rates->load, dims) + sorts * rates->sort);
	if (choice.device == GJ_DEVICE_CPU)
		nanoseconds = fmin(nanoseconds, nanoseconds / join->threads + 100e3 * (2 + sorts));
	return (nanoseconds + rates->launch + sorts * rates->per_index) * 1e-9;
}

/* A recheck on the sphere is mostly trigonometry. */
static double
recheck_nanoseconds(const GjSurvey *survey, GjDevice device)
{
	GjShape shape = survey->join->shape;

	return at(rates_of[device].recheck, gj_metric_on_sphere(shape.metric)   ? 64
										: shape.metric == GJ_METRIC_HAMMING ? shape.dims / 32.0
																			: shape.dims);
}

static double
grid_seconds(const GjSurvey *survey, GjChoice choice)
{
	const GjJoin *join = survey->join;
	const Rates *rates = &rates_of[choice.device];
	double rows = (double) join->probe.count;
	double near = gj_join_uses(join, GJ_TECHNIQUE_SORTIDU) ? survey->in_window[choice.dims]
														   : survey->in_near_cells[choice.dims];
	double neighbours = pow(3, choice.dims);

	/* Rows of a cell share their visits. In skewed data most cells hold far fewer than the mean. */
	double cells = survey->groups * neighbours / survey->in_near_cells[choice.dims];
	double runs = fmin(rows, rows / rates->run_rows + cells * exp2(choice.dims / 2.0));
	double visits = runs * (join->symmetric ? (neighbours + 1) / 2 : neighbours);

	/* A count needs no recheck of a pair that is surely in. */
	double passing = fmin(survey->passing[choice.device][GJ_FILTER_FLOAT], near);
	double rechecks = join->kind == GJ_JOB_COUNTS ? fmax(passing - survey->matching, 0) : passing;
	double dims = survey->dims;

	/* Past the first axes the filter is slower, as rows no longer sit in registers. */
	if (dims > SHORT_CIRCUIT_DIMS)
		dims = SHORT_CIRCUIT_DIMS + 2 * (dims - SHORT_CIRCUIT_DIMS);
	return total_seconds(survey, choice, 2,
						 visits * rates->visit +
							 survey->pairs *
								 (near * at(rates->grid_filter, dims) +
								  rechecks * recheck_nanoseconds(survey, choice.device)));
}

static double
tile_seconds(const GjSurvey *survey, GjChoice choice)
{
	const GjJoin *join = survey->join;
	const Rates *rates = &rates_of[choice.device];
	bool bits = survey->norm == GJ_NORM_BITS;
	double near = choice.method == GJ_METHOD_DIRECTORY ? survey->in_near_tiles : 1;
	double passing = bits ? survey->matching : survey->passing[choice.device][choice.filter];

	/* A tile costs the same however little of it a small group, or a small side, fills. */
	double filled = survey->pairs * near +
					(double) (join->probe.count + join->build.count) / 2 * GJ_SURVEY_TILE_ROWS;

	return total_seconds(survey, choice, choice.dims + join->grouped,
						 filled * at(rates->tile_filter[choice.filter],
									 bits ? join->shape.dims / 16.0 : survey->dims) +
							 survey->pairs * fmin(passing, near) *
								 recheck_nanoseconds(survey, choice.device));
}

static void
consider(const GjSurvey *survey, GjChoice choice, GjChoice *best)
{
	choice.seconds = choice.method == GJ_METHOD_GRID ? grid_seconds(survey, choice)
													 : tile_seconds(survey, choice);
	if (best->method == GJ_METHOD_AUTO || choice.seconds < best->seconds)
		*best = choice;
}

static void
consider_grids(const GjSurvey *survey, GjDevice device, GjChoice *best)
{
	int most = survey->dims < GJ_MAX_GRID_DIMS ? survey->dims : GJ_MAX_GRID_DIMS;
	int least = gj_join_uses(survey->join, GJ_TECHNIQUE_CHOOSE_DIMS) ? 0 : most;

	for (int dims = least; dims <= most; dims++)
		consider(survey, (GjChoice){device, GJ_METHOD_GRID, GJ_FILTER_FLOAT, dims, 0}, best);
}

static void
consider_tiles(const GjSurvey *survey, GjDevice device, GjMethod method, GjChoice *best)
{
	bool products = (survey->norm == GJ_NORM_L2 || survey->norm == GJ_NORM_DOT) &&
					gj_join_uses(survey->join, GJ_TECHNIQUE_PRODUCT_FILTER);
	GjFilter last = survey->norm == GJ_NORM_BITS ? GJ_FILTER_FLOAT : GJ_FILTER_DOUBLE;
	int dims = method == GJ_METHOD_DIRECTORY ? survey->directory_dims : 0;

	for (GjFilter filter = products ? GJ_FILTER_PRODUCT : GJ_FILTER_FLOAT; filter <= last; filter++)
		consider(survey, (GjChoice){device, method, filter, dims, 0}, best);
}

GjChoice
gj_plan_choose(const GjSurvey *survey, GjDevice device, GjMethod method)
{
	GjChoice best = {.method = GJ_METHOD_AUTO};

	if (survey->norm == GJ_NORM_DOT || survey->norm == GJ_NORM_BITS)
		method = GJ_METHOD_SCAN;
	if (method == GJ_METHOD_AUTO || method == GJ_METHOD_GRID)
		consider_grids(survey, device, &best);
	if (method == GJ_METHOD_AUTO || method == GJ_METHOD_DIRECTORY)
		consider_tiles(survey, device, GJ_METHOD_DIRECTORY, &best);
	if (method == GJ_METHOD_AUTO || method == GJ_METHOD_SCAN)
		consider_tiles(survey, device, GJ_METHOD_SCAN, &best);
	return best;
}
