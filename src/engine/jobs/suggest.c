/*
 * suggest.c
 *		The eps that gives a row about so many neighbours.
 *
 * If m sampled rows are to have m * neighbors pairs with the whole table, eps is the distance of
 * the last of those. The same rank among the pairs with a part of the table is an upper bound. So
 * the sample is joined with ever larger parts, each time at the eps that the one before gave, and
 * no join returns more than a few times the pairs that are wanted.
 */
#include "engine/jobs/suggest.h"

#include "engine/gpu/fallback.h"
#include "engine/join/ids.h"
#include "engine/join/rows.h"
#include "engine/match/match.h"
#include "engine/runtime/writer.h"

#define GROWTH 16

/* The smallest distances seen, as a heap with the largest on top. */
typedef struct Smallest
{
	double *heap;
	int64_t count;
	int64_t capacity;
} Smallest;

static void
offer(Smallest *smallest, double distance)
{
	double *heap = smallest->heap;
	int64_t at = 0;

	if (smallest->count < smallest->capacity)
	{
		for (at = smallest->count++; at > 0 && heap[(at - 1) / 2] < distance; at = (at - 1) / 2)
			heap[at] = heap[(at - 1) / 2];
		heap[at] = distance;
	}
	else if (distance < heap[0])
	{
		for (int64_t child = 1; child < smallest->count; at = child, child = 2 * at + 1)
		{
			child += child + 1 < smallest->count && heap[child + 1] > heap[child];
			if (heap[child] <= distance)
				break;
			heap[at] = heap[child];
		}
		heap[at] = distance;
	}
}

static void
take_batch(void *context, const void *rows, int64_t count)
{
	for (int64_t i = 0; i < count; i++)
		offer(context, ((const GjMatch *) rows)[i].distance);
}

static bool
is_sampled(const void *fraction, const char *record)
{
	return (double) gj_id_hash(gj_record_id(record)) <= *(const double *) fraction * 0x1p64;
}

/* The rows to sample: enough for a steady mean of rare pairs, but not so many that it is slow. */
static double
sample_rows(double neighbors)
{
	return fmax(64, fmin(fmax(4096, 2048 / neighbors), 1e6 / neighbors));
}

/* Sets *part to a fraction of all: the first rows of each chunk, so it is spread over the table. */
static bool
take_fraction(GjRun *run, const GjRows *all, double fraction, GjRows *part)
{
	if (!gj_rows_init(run, part, all->chunk_count))
		return false;
	for (int32_t i = 0; i < all->chunk_count; i++)
		gj_rows_append(part, all->chunks[i].buffer,
					   (int32_t) ceil(all->chunks[i].count * fraction));
	return true;
}

typedef struct Step
{
	GjSpec spec;
	const GjJoin *join;
	Smallest *smallest;
} Step;

static void
match_part(GjRun *run, void *context)
{
	Step *step = context;

	step->smallest->count = 0;
	gj_match_into(run, &step->spec, step->join, take_batch, step->smallest);
}

static void
narrow_down(GjRun *run, const GjSpec *spec, GjJoin *join, Smallest *smallest)
{
	Step step = {*spec, join, smallest};
	GjRows all = join->build;
	double fraction = 1;

	while ((double) all.count * fraction / GROWTH >= fmax(2 * spec->neighbors, 16))
		fraction /= GROWTH;
	while (fraction <= 1 && take_fraction(run, &all, fraction, &join->build))
	{
		gj_fallback_step(run, &step.spec, match_part, &step);
		if (smallest->count == smallest->capacity)
			join->eps = smallest->heap[0];
		if (gj_run_stopped(run) || (join->eps == 0 && !gj_metrics[spec->metric].negative_eps))
			return;
		fraction *= GROWTH;
	}
}

void
gj_suggest(GjRun *run, const GjSpec *spec, const GjJoin *self_join)
{
	GjJoin join = *self_join;
	double fraction = sample_rows(spec->neighbors) / (double) join.build.count;
	GjWriter writer = gj_writer(run, sizeof(GjMatch));
	Smallest smallest = {0};

	join.kind = GJ_JOB_PAIRS;
	join.symmetric = false;
	join.eps = INFINITY;
	for (int64_t row = 0; row < join.build.count; row++)
		memcpy(gj_rows_record(&join.build, join.stride, row), &row, sizeof(row));
	if (join.build.count < 2 || !gj_rows_select(run, &join, &join.probe, is_sampled, &fraction))
		return;

	smallest.capacity = llround(
		fmax(1, (double) join.probe.count * fmin(spec->neighbors, (double) join.build.count - 1)));
	assert(smallest.capacity > 0);
	smallest.heap = gj_run_alloc(run, smallest.capacity * sizeof(double));
	if (smallest.heap == NULL)
		return;
	narrow_down(run, spec, &join, &smallest);

	if (smallest.count > 0)
		gj_writer_put(&writer, &(GjMatch){.distance = smallest.heap[0]});
	gj_writer_finish(&writer);
}
