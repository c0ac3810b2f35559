/*
 * layout.c
 *		Chooses the devices of a join, and the largest partitions that they can hold.
 */
#include "engine/match/split/layout.h"

#include "engine/gpu/gpu.h"

/* Every probe row is uploaded once for each partition, so those get most of the memory. */
#define BATCHES_PER_PARTITION 4

/* The launches for a smaller batch take longer than its work. */
#define USEFUL_BATCH_ROWS 4096

/* With several batches each, devices finish at about the same time. */
#define BATCHES_PER_DEVICE 4

#define MIN_PARTITION_ROWS GJ_ESTIMATED_TILE_ROWS

/* What is left goes to the pipeline's buffers, and to the driver's rounding. */
#define FILLED_SHARE 0.9

/* A join below this share of a GPU's memory is tried without asking how much is free. */
#define SMALL_SHARE (1.0 / 16)

/* The most rows that a connection of a streamed job probes with at a time. */
#define STREAMED_ROWS 131072

/* The fixed cost of one block. */
#define BLOCK_SECONDS 0.0015

/* A join has to save this much to be worth another GPU's context, and its share of the link. */
#define SHARING_SECONDS 0.1

static bool
is_streamed(const GjSpec *spec)
{
	return (spec->flags & GJ_STREAMED) != 0;
}

static double
whole_bytes(const GjSpec *spec, const GjEstimates *estimates, GjChoice choice)
{
	const GjJoin *join = estimates->join;
	double probes = is_streamed(spec) ? fmin(estimates->probes, STREAMED_ROWS)
					: join->probe.chunks == join->build.chunks ? 0
															   : estimates->probes;

	return gj_footprint(join, choice, (double) join->build.count, probes);
}

static void
lower_budget(GjLayout *layout, int64_t bytes)
{
	if (layout->budget == 0 || bytes < layout->budget)
		layout->budget = bytes > 0 ? bytes : 1;
}

/*
 * Of GPUs 0 to count - 1, takes those with at least half as much free memory as the emptiest. One
 * that has none may have failed its check, which only GPU 0 is known to have passed.
 */
static void
take_gpus(GjLayout *layout, int count)
{
	int64_t free_bytes[GJ_MAX_DEVICES];
	int64_t most = 0;

	for (int gpu = 0; gpu < count; gpu++)
	{
		free_bytes[gpu] = gj_gpu_free_bytes(gpu);
		most = free_bytes[gpu] > most ? free_bytes[gpu] : most;
	}
	layout->devices = 0;
	for (int gpu = 0; gpu < count; gpu++)
		if (free_bytes[gpu] >= most / 2 && (free_bytes[gpu] > 0 || gpu == 0))
		{
			layout->gpus[layout->devices++] = gpu;
			lower_budget(layout, free_bytes[gpu]);
		}
}

static void
take_logical_devices(GjLayout *layout, int count)
{
	if (layout->choice.device == GJ_DEVICE_GPU)
	{
		int gpus;

		take_gpus(layout, gj_gpu_count());
		gpus = layout->devices > 0 ? layout->devices : 1;
		for (int device = 0; device < count; device++)
		{
			layout->gpus[device] = layout->gpus[device % gpus];
			lower_budget(layout,
						 gj_gpu_free_bytes(layout->gpus[device]) / ((count - 1) / gpus + 1));
		}
	}
	layout->devices = count;
}

static double
batch_for(const GjEstimates *estimates, double partition_rows)
{
	if (gj_join_has_shapes(estimates->join))
		return estimates->probes;
	return fmin(ceil(partition_rows / BATCHES_PER_PARTITION), estimates->probes);
}

/* The most build rows that fit in bytes beside their batch, or 0 if that is too few to use. */
static int64_t
largest_partition(const GjEstimates *estimates, GjChoice choice, double bytes)
{
	int64_t count = estimates->join->build.count;
	int64_t fitting = 0;

	for (int64_t step = (int64_t) 1 << 31; step > 0; step /= 2)
	{
		double rows = (double) (fitting + step);

		if (fitting + step <= count &&
			gj_footprint(estimates->join, choice, rows, batch_for(estimates, rows)) <= bytes)
			fitting += step;
	}
	return fitting == count || fitting >= MIN_PARTITION_ROWS || gj_join_has_shapes(estimates->join)
			   ? fitting
			   : 0;
}

/* Enlarges a small batch into the room that a partition leaves, as that grows by whole tiles. */
static double
largest_batch(const GjEstimates *estimates, GjChoice choice, double partition_rows, double bytes)
{
	double batch = batch_for(estimates, partition_rows);

	while (batch < fmin(estimates->probes, USEFUL_BATCH_ROWS) &&
		   gj_footprint(estimates->join, choice, partition_rows, 2 * batch) <= bytes)
		batch *= 2;
	return batch;
}

static double
seconds_in_blocks(const GjLayout *layout, const GjEstimates *estimates, GjChoice whole)
{
	const GjJoin *join = estimates->join;
	bool halves = gj_join_halves(join);
	double probed = estimates->probes * (double) layout->partitions / (halves ? 2 : 1);
	double matching = (whole.seconds - whole.build_seconds) * (join->symmetric && !halves ? 2 : 1);
	double feeding = probed * (whole.build_seconds / (double) join->build.count +
							   BLOCK_SECONDS / (double) layout->batch_rows);

	return whole.build_seconds + (matching + feeding) / layout->devices;
}

/* Sets the partitions and batches so that the footprint is at most bytes. False if none fit. */
static bool
cut(GjLayout *layout, const GjEstimates *estimates, GjChoice whole, double bytes)
{
	int64_t count = estimates->join->build.count;
	double room = layout->budget > 0 ? fmin(bytes, FILLED_SHARE * (double) layout->budget) : bytes;
	int64_t rows = largest_partition(estimates, whole, room);
	double batch;

	if (rows == 0)
		return false;
	batch = largest_batch(estimates, whole, (double) rows, room);
	layout->partitions = (count - 1) / rows + 1;

	/* A partition with itself is one block, so each device needs one. */
	if (gj_join_halves(estimates->join) && layout->partitions < layout->devices)
		layout->partitions = count < layout->devices ? count : layout->devices;
	if (layout->devices > 1)
		batch = fmin(batch, ceil(estimates->probes / (BATCHES_PER_DEVICE * layout->devices)));
	layout->batch_rows = (int64_t) batch;
	layout->choice.seconds = seconds_in_blocks(layout, estimates, whole);
	return true;
}

static bool
fits_whole(const GjLayout *layout, const GjSpec *spec, const GjEstimates *estimates)
{
	return layout->budget == 0 ||
		   whole_bytes(spec, estimates, layout->choice) <= (double) layout->budget;
}

/*
 * Cuts the layout into blocks if need be. If none is small enough, it stays whole, to fail with the
 * true figures.
 */
static GjLayout
fit(GjLayout layout, const GjSpec *spec, const GjEstimates *estimates)
{
	GjLayout in_blocks;

	if (!fits_whole(&layout, spec, estimates) && gj_join_has_shapes(estimates->join))
		layout.choice.weight = gj_weigh_rows(estimates->join);
	in_blocks = layout;
	if (fits_whole(&layout, spec, estimates) && (layout.devices == 1 || is_streamed(spec)))
	{
		layout.choice.seconds =
			layout.devices * layout.choice.build_seconds +
			(layout.choice.seconds - layout.choice.build_seconds) / layout.devices;
		return layout;
	}
	layout.devices = 1;
	return cut(&in_blocks, estimates, layout.choice, INFINITY) ? in_blocks : layout;
}

GjLayout
gj_layout(const GjSpec *spec, const GjEstimates *estimates, GjChoice choice, int64_t device_bytes)
{
	GjLayout one = {choice, .devices = 1, .budget = spec->device_memory_limit, .partitions = 1};
	GjLayout all = one;

	if (spec->logical_devices > 0)
	{
		take_logical_devices(&all, spec->logical_devices);
		return fit(all, spec, estimates);
	}
	if (choice.device == GJ_DEVICE_CPU)
		return one;
	if (whole_bytes(spec, estimates, choice) > SMALL_SHARE * (double) device_bytes)
		take_gpus(&one, 1);
	one = fit(one, spec, estimates);
	if (gj_gpu_count() == 1 || one.choice.seconds < 2 * SHARING_SECONDS)
		return one;

	take_gpus(&all, gj_gpu_count());
	all = fit(all, spec, estimates);
	return all.choice.seconds + SHARING_SECONDS < one.choice.seconds ? all : one;
}

bool
gj_layout_halve(GjLayout *layout, const GjSpec *spec, const GjEstimates *estimates, GjChoice choice)
{
	double rows = ceil((double) estimates->join->build.count / (double) layout->partitions);
	double tried;

	if (gj_join_has_shapes(estimates->join))
		choice.weight = gj_weigh_rows(estimates->join);
	tried = layout->batch_rows > 0
				? gj_footprint(estimates->join, choice, rows, (double) layout->batch_rows)
				: whole_bytes(spec, estimates, choice);
	if (layout->devices == 1 && choice.device == GJ_DEVICE_GPU)
		lower_budget(layout, gj_gpu_free_bytes(layout->gpus[0]));
	return cut(layout, estimates, choice, tried / 2);
}
