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
#include "engine/shapes/packet.h"
#include "engine/shapes/verdict.h"

/* A large probe side is sorted and matched in slices, which bounds the memory for its copy. */
#define SLICE_ROWS (1 << 20)

/* Where even the smallest packet has too many entries, so many rows walk the index each alone. */
#define UNPACKED_ROWS 32

#define MOST_TASK_ROWS 1024
#define TASKS_PER_THREAD 16
#define CANDIDATES_BETWEEN_LOOKS 256

/* One thread's state. */
typedef struct Prober
{
	GjOutput output;
	GjHeap heap;
	uint32_t *last_met; /* by GjShape.split: the search that last came upon it */
	uint32_t searches;
	GjClearings clearings;
	GjEntryPacket packet;
	int64_t packet_end; /* the row before which the packet has all entries, if is_packed */
	bool is_packed;
	GjBox last_box; /* of the last row that found k neighbours, and the k-th's distance */
	double last_radius;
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
	uint32_t search; /* its number in the thread, from 1 */
	float limit;
	int64_t count;
	GjPointShape point;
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
set_eps(const Slice *slice, Visit *visit, double eps)
{
	visit->probe.eps = eps;
	visit->limit = gj_probe_gap_limit(&visit->probe, slice->index->layer.largest_size);
}

static void
rank_neighbor(const Slice *slice, Prober *prober, Visit *visit, GjEntry entry)
{
	double last;

	if (!gj_heap_offer(&prober->heap, entry))
		return;
	last = fmax(gj_heap_last(&prober->heap).distance, 0);
	if (last < visit->probe.eps)
		set_eps(slice, visit, last);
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
		if (prober->last_met[shape->split] == visit->search)
			return;
		prober->last_met[shape->split] = visit->search;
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

static inline void
begin_visit(const Slice *slice, Prober *prober, uint32_t row, Visit *visit)
{
	const GjJoin *join = slice->join;
	const char *record = gj_layer_record(slice->layer, row);

	visit->probe = (GjShapeProbe){slice->run,
								  join,
								  &slice->layer->space,
								  &prober->clearings,
								  gj_layer_shape(slice->layer, record, &visit->point),
								  gj_record_eps(join, record),
								  enough_for(join, record)};
	visit->record = record;
	visit->row = row;
	visit->limit = gj_probe_gap_limit(&visit->probe, slice->index->layer.largest_size);
	visit->count = 0;
}

/* Forgets what any earlier search has met. */
static void
begin_search(Prober *prober, Visit *visit)
{
	prober->heap.count = 0;
	prober->heap.ordered = false;
	visit->search = ++prober->searches;
}

static void
walk_index(const Slice *slice, Prober *prober, Visit *visit)
{
	const GjShapeIndex *index = slice->index;
	GjWalk walk;
	uint32_t entry;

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

/* Tries to find the entries for a visit's row and the next of its group, up to end, in one walk. */
static void
pack_rows(const Slice *slice, Prober *prober, const Visit *visit, int64_t end)
{
	const GjLayer *layer = slice->layer;
	GjShape all = *visit->probe.shape;
	GjShapeProbe probe = visit->probe;
	int64_t row = visit->row + 1;
	GjWalk walk;

	for (; row < end && row < visit->row + gj_packet_rows(&prober->packet); row++)
	{
		const char *record = gj_layer_record(layer, row);
		GjPointShape point;
		const GjShape *shape = gj_layer_shape(layer, record, &point);
		double eps = gj_record_eps(slice->join, record);

		if (gj_record_group(layer->grouped, record) != prober->group)
			break;
		gj_box_widen(&all.box, &shape->box);
		all.size = shape->size > all.size ? shape->size : all.size;
		probe.eps = eps > probe.eps ? eps : probe.eps;
	}
	probe.shape = &all;
	gj_walk_range(&walk, slice->index->tree, layer->space.axes, &all.box, prober->first_entry,
				  prober->last_entry);
	prober->is_packed = gj_packet_fill(
		&prober->packet, &walk, gj_probe_gap_limit(&probe, slice->index->layer.largest_size));
	prober->packet_end =
		prober->is_packed || prober->packet.doublings > 0 ? row : row + UNPACKED_ROWS;
}

/*
 * A row's k-th neighbour is at most as far as the last row's, plus the step between the rows. To
 * begin with that radius spares the far entries that a walk would meet first. It is only a guess,
 * since keys and bands differ by row, so a row that finds too few within it is searched again.
 */
static void
find_nearest(const Slice *slice, Prober *prober, Visit *visit)
{
	GjShapeProbe whole = visit->probe;
	double step = sqrtf(gj_box_gap(&prober->last_box, &whole.shape->box));
	double guess = 1.001 * (prober->last_radius + step);
	bool guesses = prober->last_radius > 0 && whole.space->axes == 2 && guess < whole.eps;

	if (guesses)
	{
		set_eps(slice, visit, guess);
		walk_index(slice, prober, visit);
		guesses = prober->heap.count == prober->heap.capacity &&
				  gj_heap_last(&prober->heap).distance <= guess;
	}
	if (!guesses)
	{
		begin_search(prober, visit);
		set_eps(slice, visit, whole.eps);
		walk_index(slice, prober, visit);
	}
	prober->last_box = whole.shape->box;
	prober->last_radius =
		prober->heap.count == prober->heap.capacity ? gj_heap_last(&prober->heap).distance : 0;
}

static void
find_matches(const Slice *slice, Prober *prober, Visit *visit, int64_t end)
{
	bool may_pack = prober->first_entry < prober->last_entry;

	if (slice->join->kind == GJ_JOB_NEAREST)
	{
		find_nearest(slice, prober, visit);
		return;
	}
	if (may_pack && visit->row >= prober->packet_end)
		pack_rows(slice, prober, visit, end);
	if (!may_pack || !prober->is_packed)
	{
		walk_index(slice, prober, visit);
		return;
	}
	for (uint64_t near = gj_packet_near(&prober->packet, slice->layer->space.axes,
										&visit->probe.shape->box, visit->limit);
		 near != 0; near &= near - 1, prober->candidates++)
		meet_row(slice, prober, visit,
				 slice->index->rows[prober->packet.entries[__builtin_ctzll(near)]]);
}

/* end is that of the thread's task. */
static void
probe_row(const Slice *slice, Prober *prober, uint32_t row, int64_t end)
{
	const GjJoin *join = slice->join;
	const char *record = gj_layer_record(slice->layer, row);
	int64_t id = gj_record_id(record);
	Visit visit;

	begin_visit(slice, prober, row, &visit);
	begin_search(prober, &visit);
	if (find_group(slice, prober, record))
		find_matches(slice, prober, &visit, end);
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
	end =
		end * slice->task_rows < slice->layer->count ? end * slice->task_rows : slice->layer->count;
	for (int64_t row = task * slice->task_rows; row < end && !gj_run_stopped(slice->run); row++)
		probe_row(slice, prober, row, end);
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

static bool
may_match(const void *context, const char *record)
{
	const GjShapeIndex *index = context;
	const double *position = gj_record_position(index->layer.grouped, record);
	GjBox box = gj_box_of_corner(&index->layer.space, position);

	return gj_position_is_shape(position) || gj_occupancy_has(index->occupancy, &box);
}

static void
probe_rows(Slice slice, int64_t begin, int64_t end)
{
	const GjJoin *join = slice.join;
	GjRun *memory = gj_run_branch(slice.run, GJ_BRANCH_STEP);
	double share = (double) (end - begin) / (double) join->probe.count;
	GjRows rows;
	GjLayer layer;

	if (memory == NULL)
		return;
	slice.layer = &layer;
	if (gj_rows_slice(memory, &join->probe, join->stride, begin, end, &rows) &&
		(slice.index->occupancy == NULL ||
		 gj_rows_select(memory, join, &rows, may_match, slice.index)))
	{
		if (rows.count == 0)
			gj_run_advance(slice.run, share);
		else if (gj_layer_make(memory, join, &rows, &slice.index->layer, &layer))
			probe_layer(slice, share);
	}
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
