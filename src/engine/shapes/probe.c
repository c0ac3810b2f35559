/*
 * probe.c
 *		Cutting a probe side into slices, and sharing each among threads.
 */
#include "engine/join/rows.h"
#include "engine/runtime/run_control.h"
#include "engine/shapes/visit.h"

/* A large probe side is sorted and matched in slices, which bounds the memory for its copy. */
#define SLICE_ROWS (1 << 20)

#define SIFTED_ROWS 32768
#define MOST_TASK_ROWS 1024
#define TASKS_PER_THREAD 16

static GjProber *
create_prober(const GjProbeSlice *slice)
{
	size_t entries = slice->join->kind == GJ_JOB_NEAREST ? slice->join->k : 0;
	size_t stamp_bytes = ((size_t) slice->index->splits + 1) * sizeof(uint32_t);
	GjProber *prober =
		gj_run_alloc(slice->run, sizeof(GjProber) + entries * sizeof(GjEntry) + stamp_bytes);

	if (prober == NULL)
		return NULL;
	*prober = (GjProber){{slice->run}, {(GjEntry *) (prober + 1), (int64_t) entries}};
	prober->last_met = memset(prober->heap.entries + entries, 0, stamp_bytes);
	return prober;
}

static void
probe_task(void *context, int thread, int64_t task, int64_t end)
{
	GjProbeSlice *slice = context;
	GjProber *prober;

	if (slice->probers[thread] == NULL)
		slice->probers[thread] = create_prober(slice);
	if ((prober = slice->probers[thread]) == NULL)
		return;
	end =
		end * slice->task_rows < slice->layer->count ? end * slice->task_rows : slice->layer->count;
	for (int64_t row = task * slice->task_rows; row < end && !gj_run_stopped(slice->run); row++)
		gj_visit_row(slice, prober, row, end);
	gj_output_offer(&prober->output);
}

/* Matches a layer, which is a share of all probe rows. */
static void
probe_layer(GjProbeSlice slice, double share)
{
	int64_t rows = slice.layer->count / ((int64_t) slice.join->threads * TASKS_PER_THREAD) + 1;

	slice.task_rows = rows < MOST_TASK_ROWS ? rows : MOST_TASK_ROWS;
	gj_run_phase(slice.run, GJ_PHASE_MATCH);
	gj_parallel_match(slice.run, slice.join->threads,
					  (slice.layer->count - 1) / slice.task_rows + 1, share, probe_task, &slice);
	for (int thread = 0; thread < GJ_MAX_THREADS; thread++)
	{
		GjProber *prober = slice.probers[thread];

		if (prober == NULL)
			continue;
		gj_output_flush(&prober->output);
		gj_run_count(slice.run, prober->candidates, prober->rechecks, prober->pairs);
		gj_run_count_unreturned(slice.run, prober->counted);
		gj_run_free(slice.run, prober);
	}
}

typedef struct Sifting
{
	const GjProbeSlice *slice;
	const GjRows *rows;
	uint32_t *numbers;
} Sifting;

static void
sift_rows(void *context, int thread, int64_t begin, int64_t end)
{
	const Sifting *sifting = context;
	const GjShapeIndex *index = sifting->slice->index;
	const GjLayer *layer = &index->layer;

	(void) thread;
	for (int64_t row = begin; row < end; row++)
	{
		const double *position =
			gj_record_position(layer->grouped, gj_rows_record(sifting->rows, layer->stride, row));
		GjBox box = gj_box_of_corner(&layer->space, position);

		sifting->numbers[row] =
			gj_position_is_shape(position) || gj_occupancy_has(index->occupancy, &box);
	}
}

/* Picks the rows that the index's bitmap, if any, does not rule out. */
static GjChosenRows
pick_possible_rows(const GjProbeSlice *slice, GjRun *memory, const GjRows *rows)
{
	Sifting sifting = {slice, rows};
	int64_t count = 0;

	if (slice->index->occupancy == NULL)
		return (GjChosenRows){rows, NULL, rows->count};
	if ((sifting.numbers = gj_run_alloc(memory, rows->count * sizeof(uint32_t))) == NULL ||
		!gj_parallel_for(memory, slice->join->threads, rows->count, SIFTED_ROWS, sift_rows,
						 &sifting))
		return (GjChosenRows){0};
	for (int64_t row = 0; row < rows->count; row++)
	{
		uint32_t is_picked = sifting.numbers[row];

		sifting.numbers[count] = row;
		count += is_picked;
	}
	return (GjChosenRows){rows, sifting.numbers, count};
}

/* Matches the probe rows, or the join's picks of them, from begin to before end. */
static void
probe_rows(GjProbeSlice slice, int64_t begin, int64_t end)
{
	const GjJoin *join = slice.join;
	GjRun *memory = gj_run_branch(slice.run, GJ_BRANCH_STEP);
	double share = (double) (end - begin) / (double) join->probe.count;
	GjChosenRows picks = {0};
	GjRows rows;
	GjLayer layer;

	if (memory == NULL)
		return;
	slice.layer = &layer;
	if (join->picks != NULL)
		picks = (GjChosenRows){&join->probe, join->picks + begin, end - begin};
	else if (gj_rows_slice(memory, &join->probe, join->stride, begin, end, &rows))
		picks = pick_possible_rows(&slice, memory, &rows);
	if (picks.count == 0)
		gj_run_advance(slice.run, share);
	else if (gj_layer_make(memory, join, picks, &slice.index->layer.space, &layer))
		probe_layer(slice, share);
	gj_run_destroy(memory);
}

void
gj_shapes_probe(GjRun *run, const GjShapeIndex *index, const GjJoin *join)
{
	GjProbeSlice slice = {run, index, join, &index->layer};
	int64_t count = join->picks != NULL ? join->pick_count : join->probe.count;

	gj_run_name_filter(run, "float32 boxes");
	if (join->picks != NULL || join->probe.chunks != join->build.chunks ||
		count != join->build.count)
	{
		for (int64_t first = 0; first < count && !gj_run_stopped(run); first += SLICE_ROWS)
			probe_rows(slice, first, count - first < SLICE_ROWS ? count : first + SLICE_ROWS);
		return;
	}
	if (join->kind == GJ_JOB_LINKS)
		slice.forest = gj_forest_create(run, join->threads, count);
	if (!gj_run_stopped(run))
		probe_layer(slice, 1);
	gj_run_free(run, slice.forest);
}
