/*
 * segments.c
 *		Keeps indexes over a cache's records, and probes them with a batch of positions.
 */
#include "engine/cache/state.h"
#include "engine/join/input.h"
#include "engine/join/rows.h"
#include "engine/match/match.h"

/* Records that are in no segment. */
#define LOOSE_BYTES (1 << 20)
#define LOOSE_ROWS 4096

/* Each segment is at least this many times as large as the next, which bounds their number. */
#define GROWTH 4
#define MOST_SEGMENTS 16

/* An index serves many searches, so it is planned as for so many probe rows. */
#define EXPECTED_SEARCHES 1000

static_assert(MOST_SEGMENTS * GJ_CACHE_MOST_NEAREST + LOOSE_ROWS <=
				  GJ_BUFFER_BYTES / sizeof(GjCacheMatch),
			  "a search's matches fit in its buffer");

typedef struct Segment
{
	GjRun *run;
	GjRows rows;
	GjIndex *index;
} Segment;

typedef struct GjSegments
{
	struct GjSegments *next;
	GjSpec spec;
	Segment list[MOST_SEGMENTS];
	int count;
	int64_t rows; /* in all of them */
} GjSegments;

/* Searches that are done together, and the segment that they are going through. */
typedef struct Batch
{
	const GjCache *cache;
	GjCacheSearch *const *searches;
	const GjJoin *join;
} Batch;

static void
free_last(GjSegments *segments)
{
	Segment *last = &segments->list[--segments->count];

	segments->rows -= last->rows.count;
	gj_index_free(last->index);
	gj_run_destroy(last->run);
}

void
gj_cache_free_segments(GjCache *cache)
{
	for (GjSegments *segments = cache->segments; segments != NULL; segments = segments->next)
		while (segments->count > 0)
			free_last(segments);
}

/* NULL if the run has stopped. */
static GjSegments *
segments_for(GjCache *cache, const GjSpec *spec)
{
	GjSegments *segments = cache->segments;

	while (segments != NULL &&
		   (segments->spec.metric != spec->metric || segments->spec.device != spec->device))
		segments = segments->next;
	if (segments != NULL || (segments = gj_run_alloc(cache->run, sizeof(GjSegments))) == NULL)
		return segments;

	/* One session's limits and switches must not outlast it. */
	*segments = (GjSegments){cache->segments,
							 {.kind = GJ_JOB_NEAREST,
							  .metric = spec->metric,
							  .element = cache->key.element,
							  .device = spec->device,
							  .method = GJ_METHOD_SCAN,
							  .flags = GJ_STREAMED,
							  .eps = INFINITY,
							  .parts = 1}};
	return cache->segments = segments;
}

static GjJoin
over(GjJoin join, GjRows rows)
{
	join.build = rows;
	join.k = join.k < rows.count ? join.k : rows.count;
	return join;
}

/* Puts the loose records in a segment, if they are many. */
static void
catch_up(GjCache *cache, GjSegments *segments, GjJoin join)
{
	const GjCacheEntries *entries = &cache->entries;
	int64_t end = entries->rows.count;
	Segment *segment;

	if (end - segments->rows <= LOOSE_ROWS &&
		(end - segments->rows) * entries->stride <= LOOSE_BYTES)
		return;
	while (segments->count > 0 &&
		   segments->list[segments->count - 1].rows.count < GROWTH * (end - segments->rows))
		free_last(segments);
	assert(segments->count < MOST_SEGMENTS);
	segment = &segments->list[segments->count];
	*segment = (Segment){gj_run_branch(cache->run, GJ_BRANCH_STEP)};
	if (segment->run == NULL)
		return;
	segments->count++;
	if (!gj_rows_slice(segment->run, &entries->rows, entries->stride, segments->rows, end,
					   &segment->rows))
		return;
	segments->rows = end;
	join = over(join, segment->rows);
	segment->index = gj_index_build(segment->run, &segments->spec, &join);
}

static void
add_match(const GjCache *cache, const GjCacheSearch *search, int64_t number, double distance)
{
	if (cache->entries.kinds[number] != GJ_ENTRY_DEAD)
		((GjCacheMatch *) search->buffer)[search->reply->count++] =
			(GjCacheMatch){cache->entries.tids[number], distance};
}

static void
take_neighbors(void *context, const void *rows, int64_t count)
{
	const Batch *batch = context;

	for (const GjNeighbor *neighbor = rows; count-- > 0; neighbor++)
	{
		const GjCacheSearch *search = batch->searches[neighbor->match.left_id];

		add_match(batch->cache, search, neighbor->match.right_id, neighbor->match.distance);
		if (neighbor->rank == batch->join->k && batch->join->k < batch->join->build.count)
			search->reply->frontier = fmin(search->reply->frontier, neighbor->match.distance);
	}
}

static void
probe(GjCache *cache, const Segment *segment, GjJoin join, GjCacheSearch *const *searches)
{
	Batch batch = {cache, searches, &join};
	GjRun *step = gj_run_collect(segment->run, sizeof(GjNeighbor), take_neighbors, &batch);

	if (step == NULL)
		return;
	if (gj_index_probe(step, segment->index, &join) != GJ_OUTCOME_DONE)
		gj_run_fail(cache->run, GJ_ERROR_GPU, "The GPU failed a search.");
	gj_run_destroy(step);
}

static void
measure_loose(const GjCache *cache, int64_t first, const GjJoin *join,
			  GjCacheSearch *const *searches)
{
	for (int64_t row = first; row < cache->entries.rows.count; row++)
	{
		const char *record = gj_rows_record(&cache->entries.rows, join->stride, row);

		for (int64_t i = 0; i < join->probe.count; i++)
			add_match(cache, searches[i], gj_record_id(record),
					  gj_distance(
						  join->format,
						  gj_record_position(false, gj_rows_record(&join->probe, join->stride, i)),
						  gj_record_position(false, record)));
	}
}

/* Makes the positions probe rows, whose ids number the searches. False if one is not plain. */
static bool
write_questions(const GjCache *cache, const GjJoin *join, GjCacheSearch *const *searches)
{
	GjFormat format = join->format;

	for (int64_t i = 0; i < join->probe.count; i++)
	{
		char *record = cache->questions->memory + i * join->stride;
		char *position = record + gj_position_offset(false);

		*(int64_t *) record = i;
		memcpy(position, searches[i]->buffer, gj_position_bytes(format.element, format.dims));
		if (gj_kind_of_length(gj_length_value(
				gj_entry_length(format.element, format.dims, position))) != GJ_ENTRY_PLAIN)
			return false;
		searches[i]->reply->frontier = INFINITY;
	}
	return true;
}

void
gj_cache_search(GjCache *cache, GjCacheSearch *const *searches, int count)
{
	GjSegments *segments = segments_for(cache, searches[0]->spec);
	GjChunk questions;
	GjJoin join;

	if (segments == NULL ||
		(cache->questions == NULL && (cache->questions = gj_cache_take_buffer(cache)) == NULL))
		return;
	questions = (GjChunk){cache->questions, cache->questions->memory, 0, count};
	join = gj_join_of(&segments->spec);
	join.format.dims = cache->entries.dims;
	join.stride = cache->entries.stride;
	join.probe = (GjRows){&questions, 1, count};
	join.expected_probe_rows = EXPECTED_SEARCHES;
	join.k = searches[0]->k;
	join.threads = gj_join_of(searches[0]->spec).threads;
	if (!write_questions(cache, &join, searches))
	{
		gj_run_fail(cache->run, GJ_ERROR_PROTOCOL, "A position is not usable.");
		return;
	}

	catch_up(cache, segments, join);
	for (int i = 0; i < segments->count && !gj_run_stopped(cache->run); i++)
		probe(cache, &segments->list[i], over(join, segments->list[i].rows), searches);
	if (!gj_run_stopped(cache->run))
		measure_loose(cache, segments->rows, &join, searches);
}
