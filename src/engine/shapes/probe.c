/*
 * probe.c
 *		Walking the index for each probe row, and returning, counting, ranking or linking its pairs.
 */
#include "common/distance.h"
#include "engine/cpu/heap.h"
#include "engine/join/condition.h"
#include "engine/join/forest.h"
#include "engine/join/rows.h"
#include "engine/runtime/parallel.h"
#include "engine/runtime/run_control.h"
#include "engine/shapes/index.h"
#include "engine/shapes/verdict.h"

/* A large probe side is sorted and matched in slices, which bounds the memory for its copy. */
#define SLICE_ROWS (1 << 20)

#define MOST_TASK_ROWS 256
#define TASKS_PER_THREAD 16
#define CANDIDATES_BETWEEN_LOOKS 256

/* One thread's state. */
typedef struct Prober
{
	GjOutput output;
	GjHeap heap;
	uint32_t *last_met; /* by GjShape.split: the probe row, from 1, that last came upon it */
	bool has_group;
	int64_t group;
	bool group_has_entries;
	uint32_t first_entry;
	uint32_t last_entry;
	int64_t candidates;
	int64_t rechecks;
	int64_t pairs;
	int64_t counted;
} Prober;

typedef struct Slice
{
	GjRun *run;
	const GjShapeIndex *index;
	const GjJoin *join;
	const GjLayer *layer;
	int64_t task_rows;
	GjParent *forest; /* of the build rows, if those are linked among themselves */
	Prober *probers[GJ_MAX_THREADS];
} Slice;

/* One probe row on its way through the index. */
typedef struct Visit
{
	GjShapeProbe probe;
	const char *record;
	uint32_t row;
	float limit;
	int64_t count;
} Visit;

static Prober *
create_prober(const Slice *slice)
{
	size_t entries = slice->join->kind == GJ_JOB_NEAREST ? slice->join->k : 0;
	size_t stamp_bytes = ((size_t) slice->index->splits + 1) * sizeof(uint32_t);
	Prober *prober =
		gj_run_alloc(slice->run, sizeof(Prober) + entries * sizeof(GjEntry) + stamp_bytes);

	if (prober == NULL)
		return NULL;
	*prober = (Prober){{slice->run}, {(GjEntry *) (prober + 1), (int64_t) entries}};
	prober->last_met = memset(prober->heap.entries + entries, 0, stamp_bytes);
	return prober;
}

static void
put(Prober *prober, const void *row, size_t bytes)
{
	void *room = gj_output_row(&prober->output, bytes);

	if (room != NULL)
		memcpy(room, row, bytes);
}

/*
 * Under GJ_SHAPES_NEAREST a distance's sign is a mark, which must not count in its rank. There an
 * entry has twice the build's row in place of its id, plus one for the mark.
 */
static GjEntry
entry_of(const Slice *slice, uint32_t row, GjMatch match)
{
	if (slice->join->shape_test != GJ_SHAPES_NEAREST)
		return (GjEntry){match.distance, match.right_id};
	return (GjEntry){fabs(match.distance), 2 * (int64_t) row + (signbit(match.distance) != 0)};
}

static void
return_neighbors(const Slice *slice, Prober *prober, int64_t id)
{
	GjHeap *heap = &prober->heap;

	while (heap->count > 0)
	{
		GjEntry last = gj_heap_last(heap);
		GjNeighbor neighbor = {{id, last.id, last.distance}, heap->count};

		if (slice->join->shape_test == GJ_SHAPES_NEAREST)
			neighbor.match =
				(GjMatch){id, gj_record_id(gj_layer_record(&slice->index->layer, last.id / 2)),
						  last.id % 2 != 0 ? -last.distance : last.distance};
		put(prober, &neighbor, sizeof(neighbor));
		gj_heap_replace(heap, heap->entries[--heap->count]);
	}
}

static void
rank_neighbor(const Slice *slice, Prober *prober, Visit *visit, GjEntry entry)
{
	double last;

	if (!gj_heap_offer(&prober->heap, entry))
		return;
	last = fmax(gj_heap_last(&prober->heap).distance, 0);
	if (last >= visit->probe.eps)
		return;
	visit->probe.eps = last;
	visit->limit = gj_probe_gap_limit(&visit->probe, slice->index->layer.largest_size);
}

static void
accept_pair(const Slice *slice, Prober *prober, Visit *visit, uint32_t row, double distance)
{
	const GjJoin *join = slice->join;
	GjMatch match = {gj_record_id(visit->record),
					 gj_record_id(gj_layer_record(&slice->index->layer, row)), distance};

	if (join->kind == GJ_JOB_NEAREST)
		rank_neighbor(slice, prober, visit, entry_of(slice, row, match));
	else if (join->kind == GJ_JOB_COUNTS ||
			 (join->counted && gj_record_is_sure(join, visit->record, distance)))
		visit->count++;
	else if (slice->forest == NULL || gj_forest_unite(slice->forest, visit->row, row))
	{
		put(prober, &match, gj_result_bytes(join->kind));
		prober->pairs++;
	}
}

static void
meet_row(const Slice *slice, Prober *prober, Visit *visit, uint32_t row)
{
	const GjLayer *build = &slice->index->layer;
	const GjJoin *join = slice->join;
	const char *record = gj_layer_record(build, row);
	const GjShape *shape = gj_layer_own_shape(build, record);
	GjPointShape point;
	double distance;

	if (!gj_records_related(join, visit->record, record) ||
		(slice->forest != NULL &&
		 gj_forest_root(slice->forest, visit->row) == gj_forest_root(slice->forest, row)))
		return;
	if (shape != NULL && shape->split != 0)
	{
		if (prober->last_met[shape->split] == visit->row + 1)
			return;
		prober->last_met[shape->split] = visit->row + 1;
	}
	prober->rechecks++;
	if (shape == NULL && visit->probe.shape->size == 0)
	{
		distance = gj_distance(join->format, gj_record_position(join->grouped, visit->record),
							   gj_record_position(join->grouped, record));
		if (distance <= visit->probe.eps)
			accept_pair(slice, prober, visit, row, distance);
	}
	else if (gj_shapes_match(&visit->probe, gj_layer_shape(build, record, &point), &distance))
		accept_pair(slice, prober, visit, row, distance);
}

/* The distance below which a pair's true one does not matter. */
static double
enough_for(const GjJoin *join, const char *record)
{
	if (join->kind == GJ_JOB_COUNTS || join->kind == GJ_JOB_LINKS)
		return join->eps;
	if (join->counted)
		return join->sure_offset != 0 ? *(const double *) (record + join->sure_offset)
									  : gj_record_eps(join, record);

	/* With one eps for all rows, a client's sure radius is within a few hundredths of it. */
	return join->shape_test == GJ_SHAPES_WITHIN && join->kind == GJ_JOB_PAIRS &&
				   join->radius_offset == 0
			   ? 0.95 * join->eps
			   : 0;
}

static bool
find_group(const Slice *slice, Prober *prober, const char *record)
{
	int64_t group = gj_record_group(slice->join->grouped, record);

	if (!prober->has_group || prober->group != group)
		prober->group_has_entries =
			gj_shape_index_group(slice->index, group, &prober->first_entry, &prober->last_entry);
	prober->has_group = true;
	prober->group = group;
	return prober->group_has_entries && (slice->join->band_offset == 0 ||
										 !gj_band_is_empty(gj_record_band(slice->join, record)));
}

static void
walk_index(const Slice *slice, Prober *prober, Visit *visit)
{
	const GjShapeIndex *index = slice->index;
	GjWalk walk;
	uint32_t entry;

	visit->limit = gj_probe_gap_limit(&visit->probe, index->layer.largest_size);
	gj_walk_range(&walk, index->tree, index->layer.space.axes, &visit->probe.shape->box,
				  prober->first_entry, prober->last_entry);
	while (gj_walk_next(&walk, visit->limit, &entry))
	{
		if (++prober->candidates % CANDIDATES_BETWEEN_LOOKS == 0)
		{
			if (gj_run_stopped(slice->run))
				return;
			gj_output_offer(&prober->output);
		}
		meet_row(slice, prober, visit, index->rows[entry]);
	}
}

static void
probe_row(const Slice *slice, Prober *prober, uint32_t row)
{
	const GjJoin *join = slice->join;
	const char *record = gj_layer_record(slice->layer, row);
	int64_t id = gj_record_id(record);
	GjPointShape point;
	Visit visit = {{slice->run, join, &slice->layer->space,
					gj_layer_shape(slice->layer, record, &point), gj_record_eps(join, record),
					enough_for(join, record)},
				   record,
				   row};

	prober->heap.count = 0;
	prober->heap.ordered = false;
	if (find_group(slice, prober, record))
		walk_index(slice, prober, &visit);
	prober->counted += visit.count;
	prober->pairs += prober->heap.count;
	if (prober->heap.count > 0)
		return_neighbors(slice, prober, id);
	else if (join->kind == GJ_JOB_COUNTS)
		put(prober, &(GjCount){id, visit.count}, sizeof(GjCount));
	else if (visit.count > 0)
	{
		GjMatch count = gj_count_match(id, visit.count);

		put(prober, &count, sizeof(count));
	}
}

static void
probe_task(void *context, int thread, int64_t task, int64_t end)
{
	Slice *slice = context;
	Prober *prober;

	if (slice->probers[thread] == NULL)
		slice->probers[thread] = create_prober(slice);
	if ((prober = slice->probers[thread]) == NULL)
		return;
	for (int64_t row = task * slice->task_rows;
		 row < end * slice->task_rows && row < slice->layer->count && !gj_run_stopped(slice->run);
		 row++)
		probe_row(slice, prober, row);
	gj_output_offer(&prober->output);
}

/* Matches a layer, which is a share of all probe rows. */
static void
probe_layer(Slice slice, double share)
{
	int64_t rows = slice.layer->count / ((int64_t) slice.join->threads * TASKS_PER_THREAD) + 1;

	slice.task_rows = rows < MOST_TASK_ROWS ? rows : MOST_TASK_ROWS;
	gj_run_phase(slice.run, GJ_PHASE_MATCH);
	gj_parallel_match(slice.run, slice.join->threads,
					  (slice.layer->count - 1) / slice.task_rows + 1, share, probe_task, &slice);
	for (int thread = 0; thread < GJ_MAX_THREADS; thread++)
	{
		Prober *prober = slice.probers[thread];

		if (prober == NULL)
			continue;
		gj_output_flush(&prober->output);
		gj_run_count(slice.run, prober->candidates, prober->rechecks, prober->pairs);
		gj_run_count_unreturned(slice.run, prober->counted);
		gj_run_free(slice.run, prober);
	}
}

static void
probe_rows(Slice slice, int64_t begin, int64_t end)
{
	const GjJoin *join = slice.join;
	GjRun *memory = gj_run_branch(slice.run, GJ_BRANCH_STEP);
	GjRows rows;
	GjLayer layer;

	if (memory == NULL)
		return;
	slice.layer = &layer;
	if (gj_rows_slice(memory, &join->probe, join->stride, begin, end, &rows) &&
		gj_layer_make(memory, join, &rows, &slice.index->layer, &layer))
		probe_layer(slice, (double) (end - begin) / (double) join->probe.count);
	gj_run_destroy(memory);
}

void
gj_shapes_probe(GjRun *run, const GjShapeIndex *index, const GjJoin *join)
{
	Slice slice = {run, index, join, &index->layer};
	int64_t count = join->probe.count;

	gj_run_name_filter(run, "float32 boxes");
	if (join->probe.chunks != join->build.chunks || count != join->build.count)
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
