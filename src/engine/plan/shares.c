/*
 * shares.c
 *		Estimates, from pairs of sampled rows, how many pairs each index and each filter would let
 *		through.
 */
#include "engine/plan/estimates.h"

#define MIN_PAIRS 256
#define MAX_PAIRS 16384
#define MAX_PAIR_VALUES (1 << 20)

/* A count below this says little more than that the share is small. */
#define TRUSTED_COUNT 8

/* Two rows are in adjacent cells if they are closer than this many radii, on average. */
#define ADJACENT_RADII 1.5

/* A directory that leaves more than the first share splits fewer axes, if they leave the second. */
#define WELL_PRUNED_SHARE 0.01
#define FEWER_AXES_SHARE 0.85 /* of what it left */

/* The pairs looked at: each probe row of the sample with a few of its build rows. */
typedef struct Pairs
{
	const GjEstimates *estimates;
	const GjSample *sample;
	int count;
} Pairs;

static int
probe_row(const Pairs *pairs, int pair)
{
	return pair % pairs->sample->side_rows;
}

static int
build_row(const Pairs *pairs, int pair)
{
	int rows = pairs->sample->side_rows;

	return rows + (pair % rows + pair / rows) % rows;
}

static const double *
image(const Pairs *pairs, int row)
{
	return &pairs->sample->images[(size_t) row * pairs->estimates->dims];
}

/* The share that a count gives, or a guess if the count is too small to tell. */
static double
share(const Pairs *pairs, int count, double guess)
{
	if (count >= TRUSTED_COUNT)
		return (double) count / pairs->count;
	return fmax(fmin(guess, (count + 1.0) / pairs->count), count / 2.0 / pairs->count);
}

static Pairs
pairs_of(const GjEstimates *estimates, const GjSample *sample)
{
	double builds = (double) estimates->join->build.count;
	double values = estimates->dims + 1.0;

	/* Comparing pairs must cost little beside indexing the rows, or scanning all pairs. */
	double worthwhile =
		fmax((builds + estimates->probes) / 8, builds * estimates->probes * values / 2e5);
	double affordable =
		fmax(fmin(fmin(worthwhile, MAX_PAIRS), MAX_PAIR_VALUES / values), MIN_PAIRS);

	return (Pairs){estimates, sample,
				   (int) fmin(sample->side_rows * sample->side_rows, affordable)};
}

void
gj_estimate_groups(GjEstimates *estimates, const GjSample *sample)
{
	const GjJoin *join = estimates->join;
	Pairs pairs = pairs_of(estimates, sample);
	int same = join->grouped ? 0 : pairs.count;

	for (int pair = 0; join->grouped && pair < pairs.count; pair++)
		same += sample->groups[probe_row(&pairs, pair)] == sample->groups[build_row(&pairs, pair)];
	estimates->groups = 1 / share(&pairs, same, 16.0 / (double) join->build.count);
	estimates->pairs /= estimates->groups;
	estimates->group_rows = fmax((double) join->build.count / estimates->groups, 1);
	estimates->k = fmax(fmin((double) join->k, estimates->group_rows), 1);
}

static void
estimate_cells(GjEstimates *estimates, const Pairs *pairs, double radius)
{
	int axes = estimates->dims <= GJ_MAX_GRID_DIMS ? estimates->dims : GJ_MAX_GRID_DIMS + 1;
	int adjacent[GJ_MAX_GRID_DIMS + 1] = {0}; /* pairs in adjacent cells on axis k */
	int near[GJ_MAX_GRID_DIMS + 1] = {0};     /* the same on all axes up to k */
	int within[GJ_MAX_GRID_DIMS + 1] = {0};

	for (int pair = 0; pair < pairs->count; pair++)
	{
		const double *a = image(pairs, probe_row(pairs, pair));
		const double *b = image(pairs, build_row(pairs, pair));
		bool so_far = true;

		for (int k = 0; k < axes; k++)
		{
			double gap = fabs(a[k] - b[k]);

			within[k] += so_far & (gap <= radius);
			adjacent[k] += gap <= ADJACENT_RADII * radius;
			so_far &= gap <= ADJACENT_RADII * radius;
			near[k] += so_far;
		}
	}

	for (int k = 0; k <= GJ_MAX_GRID_DIMS; k++)
		estimates->in_window[k] = estimates->in_near_cells[k] = 1;
	for (int k = 0; k < axes; k++)
	{
		double finest = 3.0 / gj_grid_max_cells(estimates->join, k + 1);
		double alone = share(pairs, adjacent[k], 0);
		double before = estimates->in_near_cells[k];

		estimates->in_window[k] = share(pairs, within[k], before * alone / ADJACENT_RADII);
		if (k < GJ_MAX_GRID_DIMS)
			estimates->in_window[k + 1] = estimates->in_near_cells[k + 1] =
				fmin(before, fmax(share(pairs, near[k], before * alone), before * finest));
	}
}

/* The sample as a directory sees it. */
typedef struct Tiling
{
	const Pairs *pairs;
	int rows;
	double tiles;
	int halvings;      /* that lead from all rows to one tile */
	double *sorted;    /* the rows' coordinates on one axis after another, each in order */
	double *edges;     /* room for those of one axis */
	double *intervals; /* room for both ends of each row's slice on each axis */
} Tiling;

/* Shares the halvings out as cuda/tiles/directory.cu does. */
static void
cut_into_slices(const Tiling *tiling, int dims)
{
	int rows = tiling->rows;
	double *edges = tiling->edges;

	for (int k = 0; k < dims; k++)
	{
		int halvings = (tiling->halvings + dims - 1 - k) / dims;
		int slices = (int) fmin(exp2(halvings), rows);

		for (int edge = 0; edge < slices - 1; edge++)
			edges[edge] = tiling->sorted[k * rows + (edge + 1) * rows / slices];
		for (int row = 0; row < rows; row++)
		{
			int slice = gj_grid_cell(edges, slices, image(tiling->pairs, row)[k]);
			double *interval = &tiling->intervals[(size_t) 2 * (row * dims + k)];

			interval[0] = slice > 0 ? edges[slice - 1] : -INFINITY;
			interval[1] = slice < slices - 1 ? edges[slice] : INFINITY;
		}
	}
}

/*
 * The share of pairs in tiles that are near each other, if so many axes are split. It treats the
 * directory as a grid of the sample's quantiles, which is right if the axes are independent.
 */
static double
share_in_near_tiles(const Tiling *tiling, int dims)
{
	const Pairs *pairs = tiling->pairs;
	GjNorm norm = pairs->estimates->norm;
	int near = 0;

	cut_into_slices(tiling, dims);
	for (int pair = 0; pair < pairs->count; pair++)
	{
		const double *a = &tiling->intervals[(size_t) 2 * dims * probe_row(pairs, pair)];
		const double *b = &tiling->intervals[(size_t) 2 * dims * build_row(pairs, pair)];
		double sum = 0;

		for (int k = 0; k < 2 * dims; k += 2)
		{
			double up = a[k] - b[k + 1];
			double down = b[k] - a[k + 1];
			double gap = up > down ? up : down;

			sum = gj_norm_add(norm, sum, gap > 0 ? gap : 0);
		}
		near += gj_norm_finish(norm, sum) <= pairs->estimates->radius;
	}
	return share(pairs, near, 9 / tiling->tiles);
}

/*
 * Boxes that touch on every axis are never pruned, and two halves always touch. So thin slices of a
 * few axes may prune far more than halves of many. Those keep similar rows less well together.
 */
static void
try_fewer_axes(GjEstimates *estimates, const Tiling *tiling)
{
	double best = 1;
	int dims = 0;

	while (dims + 1 < estimates->directory_dims)
	{
		double near = share_in_near_tiles(tiling, dims + 1);

		if (near >= best)
			break;
		best = near;
		dims++;
	}
	if (best < FEWER_AXES_SHARE * estimates->in_near_tiles)
	{
		estimates->gpu_directory_dims = dims;
		estimates->in_near_tiles = best;
	}
}

static bool
estimate_tiles(GjRun *run, GjEstimates *estimates, const Pairs *pairs)
{
	const GjJoin *join = estimates->join;
	int rows = 2 * pairs->sample->side_rows;
	double tiles = (double) join->build.count / estimates->groups / GJ_ESTIMATED_TILE_ROWS;
	int halvings = (int) ceil(fmax(log2(tiles), 1));
	int dims = (int) fmin(fmin(estimates->dims, GJ_MAX_DIRECTORY_DIMS), halvings);
	double *room = gj_run_alloc(run, sizeof(double) * rows * (3 * dims + 1));
	Tiling tiling = {pairs, rows, tiles, halvings, room};

	if (room == NULL)
		return false;
	tiling.edges = room + rows * dims;
	tiling.intervals = tiling.edges + rows;
	for (int k = 0; k < dims; k++)
	{
		for (int row = 0; row < rows; row++)
			tiling.sorted[k * rows + row] = image(pairs, row)[k];
		gj_sort_doubles(&tiling.sorted[k * rows], rows);
	}
	estimates->directory_dims = estimates->gpu_directory_dims = dims;
	estimates->in_near_tiles = share_in_near_tiles(&tiling, dims);

	/* A kNN join needs similar rows together, for its first radii. */
	if (estimates->in_near_tiles > WELL_PRUNED_SHARE && join->kind != GJ_JOB_NEAREST &&
		gj_join_uses(join, GJ_TECHNIQUE_CHOOSE_DIMS))
		try_fewer_axes(estimates, &tiling);
	gj_run_free(run, room);
	return true;
}

/* How a filter rounds its images and its sums. */
typedef struct Arithmetic
{
	double rounding; /* typical, relative */
	double smallest_step;
	double limit;
	double unit;
} Arithmetic;

static Arithmetic
arithmetic_of(GjDevice device, GjFilter filter)
{
	if (filter == GJ_FILTER_DOUBLE)
		return (Arithmetic){0x1p-51, 0, GJ_WIDE_LIMIT, GJ_DOUBLE_UNIT};
	if (filter == GJ_FILTER_PRODUCT && device == GJ_DEVICE_GPU)
		return (Arithmetic){0x1p-12, 0x1p-26, GJ_HALF_LIMIT, GJ_TENSOR_UNIT};
	return (Arithmetic){0x1p-25, 0, GJ_WIDE_LIMIT, GJ_FLOAT_UNIT};
}

double
gj_balance_for(const GjEstimates *estimates, double rounding)
{
	if (estimates->norm == GJ_NORM_DOT)
		return rounding;
	return fmin(fmax(rounding * estimates->length / estimates->radius, rounding), 1);
}

double
gj_estimate_balance(const GjEstimates *estimates, GjDevice device, GjFilter filter)
{
	return gj_balance_for(estimates, arithmetic_of(device, filter).rounding);
}

/* The size of an image whose coordinates are clamped to some limit. */
typedef struct ImageSize
{
	GjImageSums sums;
	double length; /* under the norm */
} ImageSize;

/* What a filter knows about a pair of images. */
typedef struct Comparison
{
	double distance;
	double length; /* of the first */
	GjImageSums a;
	GjImageSums b;
} Comparison;

static double
clamp(double value, double limit)
{
	return value > limit ? limit : value < -limit ? -limit : value;
}

static ImageSize
size_of(const GjEstimates *estimates, const double *image, double limit)
{
	ImageSize size = {0};

	for (int k = 0; k < estimates->dims; k++)
	{
		double magnitude = fabs(clamp(image[k], limit));

		size.length = gj_norm_add(estimates->norm, size.length, magnitude);
		size.sums.squared += magnitude * magnitude;
		size.sums.clamped |= magnitude == limit;
	}
	size.length = gj_norm_finish(estimates->norm, size.length);
	return size;
}

/* Compares two images that are too large for halves, as clamped. room must hold two images. */
static Comparison
compare_clamped(const GjEstimates *estimates, const double *a, const double *b, double *room)
{
	ImageSize first = size_of(estimates, a, GJ_HALF_LIMIT);

	for (int k = 0; k < estimates->dims; k++)
	{
		room[k] = clamp(a[k], GJ_HALF_LIMIT);
		room[estimates->dims + k] = clamp(b[k], GJ_HALF_LIMIT);
	}
	return (Comparison){gj_sample_distance(estimates, room, room + estimates->dims), first.length,
						first.sums, size_of(estimates, b, GJ_HALF_LIMIT).sums};
}

static bool
passes(const GjEstimates *estimates, GjDevice device, GjFilter filter, Comparison sums)
{
	Arithmetic arithmetic = arithmetic_of(device, filter);
	GjProductBound bound = {estimates->norm, gj_summing_error(estimates->dims, arithmetic.unit),
							gj_estimate_balance(estimates, device, filter)};
	double underflow = estimates->dims * arithmetic.smallest_step * arithmetic.smallest_step;
	double product = estimates->norm == GJ_NORM_DOT
						 ? -sums.distance
						 : (sums.a.squared + sums.b.squared - sums.distance * sums.distance) / 2;

	if (filter != GJ_FILTER_PRODUCT && estimates->norm != GJ_NORM_DOT)
		return sums.distance <=
			   gj_gap_out_above(estimates->radius, sums.length, estimates->dims, arithmetic.unit);
	sums.a.moved = sums.a.squared * arithmetic.rounding * arithmetic.rounding + underflow;
	sums.b.moved = sums.b.squared * arithmetic.rounding * arithmetic.rounding + underflow;
	return product - gj_build_constant(bound, sums.b) >=
		   gj_probe_constant(bound, sums.a, estimates->radius);
}

/*
 * Only a filter's surplus is estimated by itself. Two whole counts on either side of TRUSTED_COUNT
 * would give shares that lie much further apart than the counts do.
 */
static double
passing_share(const Pairs *pairs, int passed, int matching)
{
	return pairs->estimates->matching + share(pairs, passed > matching ? passed - matching : 0, 0);
}

static void
estimate_filters(GjRun *run, GjEstimates *estimates, const Pairs *pairs, double guess)
{
	int rows = 2 * pairs->sample->side_rows;
	ImageSize *sizes =
		gj_run_alloc(run, rows * sizeof(ImageSize) + sizeof(double) * 2 * estimates->dims);
	int passed[GJ_DEVICE_COUNT][GJ_FILTER_COUNT] = {{0}};
	int matching = 0;

	if (sizes == NULL)
		return;
	for (int row = 0; row < rows; row++)
		sizes[row] = size_of(estimates, image(pairs, row), GJ_WIDE_LIMIT);
	for (int pair = 0; pair < pairs->count; pair++)
	{
		int left = probe_row(pairs, pair);
		int right = build_row(pairs, pair);
		const double *a = image(pairs, left);
		const double *b = image(pairs, right);
		Comparison wide = {gj_sample_distance(estimates, a, b), sizes[left].length,
						   sizes[left].sums, sizes[right].sums};
		bool large = wide.a.squared + wide.b.squared >= GJ_HALF_LIMIT * GJ_HALF_LIMIT;
		Comparison narrow =
			large ? compare_clamped(estimates, a, b, (double *) (sizes + rows)) : wide;
		bool on_tensor_cores = passes(estimates, GJ_DEVICE_GPU, GJ_FILTER_PRODUCT, narrow);

		/* The other filters are sharper than the tensor cores, so they reject the pair too. */
		if (!on_tensor_cores && (estimates->norm == GJ_NORM_L2 || estimates->norm == GJ_NORM_DOT))
			continue;
		passed[GJ_DEVICE_GPU][GJ_FILTER_PRODUCT] += on_tensor_cores;
		for (GjFilter filter = 0; filter < GJ_FILTER_COUNT; filter++)
			passed[GJ_DEVICE_CPU][filter] += passes(estimates, GJ_DEVICE_CPU, filter, wide);
		matching += wide.distance <= estimates->radius;
	}
	gj_run_free(run, sizes);

	estimates->matching = share(pairs, matching, guess);
	for (GjFilter filter = 0; filter < GJ_FILTER_COUNT; filter++)
	{
		estimates->passing[GJ_DEVICE_CPU][filter] = estimates->passing[GJ_DEVICE_GPU][filter] =
			passing_share(pairs, passed[GJ_DEVICE_CPU][filter], matching);
	}
	estimates->passing[GJ_DEVICE_GPU][GJ_FILTER_PRODUCT] =
		passing_share(pairs, passed[GJ_DEVICE_GPU][GJ_FILTER_PRODUCT], matching);
}

bool
gj_estimate_shares(GjRun *run, GjEstimates *estimates, const GjSample *sample)
{
	Pairs pairs = pairs_of(estimates, sample);

	/* A few neighbours a row, unless the sample says otherwise. */
	double guess = 4 / (double) estimates->join->build.count;

	if (estimates->norm == GJ_NORM_BITS)
	{
		estimates->matching = estimates->passing[GJ_DEVICE_CPU][GJ_FILTER_FLOAT] =
			estimates->passing[GJ_DEVICE_GPU][GJ_FILTER_FLOAT] = guess;
		return true;
	}
	if (estimates->norm != GJ_NORM_DOT)
	{
		estimate_cells(estimates, &pairs, estimates->radius);
		estimates->in_finest_window =
			estimates->in_window[(int) fmin(estimates->dims, GJ_MAX_GRID_DIMS)];
		if (estimates->dims <= GJ_MAX_GRID_DIMS)
			guess = estimates->in_window[estimates->dims - 1] / estimates->dims;
		if (estimates->join->kind == GJ_JOB_NEAREST)
			estimate_cells(
				estimates, &pairs,
				gj_image_radius(estimates->join->format, estimates->eps, estimates->scale));
		if (!estimate_tiles(run, estimates, &pairs))
			return false;
	}
	estimate_filters(run, estimates, &pairs, guess);
	return !gj_run_stopped(run);
}
