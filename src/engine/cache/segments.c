/*
 * segments.c
 *		Keeps the CPU's indexes over a cache's records, and probes them with a batch of positions.
 */
#include "engine/cache/state.h"
#include "engine/join/rows.h"
#include "engine/match/match.h"

/* Records that are in no segment, times the positions of a batch. */
#define LOOSE_BYTES (1 << 20)
#define LOOSE_ROWS 4096

/* Each segment is at least this many times as large as the next, which bounds their number. */
#define GROWTH 4
#define MOST_SEGMENTS 17

/* An index serves many searches, so it is planned as for so many probe rows. */
#define EXPECTED_SEARCHES 1000

typedef struct Segment
{
	GjRun *run;
	GjRows rows;
	GjIndex *index;
} Segment;

typedef struct GjSegments
{
	struct GjSegments *next;
	GjMetric metric;
	GjDevice device; /* that the searches asked for */
	Segment list[MOST_SEGMENTS];
	int count;
	int64_t first; /* record of the first */
	int64_t end;
} GjSegments;

static void
free_last(GjSegments *segments)
{
	Segment *last = &segments->list[--segments->count];

	segments->end -= last->rows.count;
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
		   (segments->metric != spec->metric || segments->device != spec->device))
		segments = segments->next;
	if (segments != NULL || (segments = gj_run_alloc(cache->run, sizeof(GjSegments))) == NULL)
		return segments;
	*segments = (GjSegments){cache->segments, spec->metric, spec->device};
	return cache->segments = segments;
}

static GjJoin
over(GjJoin join, GjRows rows)
{
	join.build = rows;
	join.k = join.k < rows.count ? join.k : rows.count;
	join.expected_probe_rows = EXPECTED_SEARCHES;
	return join;
}

/* Puts the loose records in a segment, if measuring them would take long. */
static void
catch_up(GjCache *cache, GjSegments *segments, GjJoin join)
{
	GjSpec spec = {GJ_JOB_NEAREST,           join.format.metric,
				   join.format.element,      .device = GJ_DEVICE_CPU,
				   .method = GJ_METHOD_SCAN, .flags = GJ_STREAMED,
				   .eps = INFINITY,          .parts = 1};
	int64_t end = join.build.count;
	int64_t pairs = (end - segments->end) * join.probe.count;
	Segment *segment;

	if (pairs <= LOOSE_ROWS && pairs * join.stride <= LOOSE_BYTES)
		return;
	while (segments->count > 0 &&
		   segments->list[segments->count - 1].rows.count < GROWTH * (end - segments->end))
		free_last(segments);
	assert(segments->count < MOST_SEGMENTS);
	segment = &segments->list[segments->count];
	*segment = (Segment){gj_run_branch(cache->run, GJ_BRANCH_STEP)};
	if (segment->run == NULL)
		return;
	segments->count++;
	if (!gj_rows_slice(segment->run, &join.build, join.stride, segments->end, end, &segment->rows))
		return;
	segments->end = end;
	join = over(join, segment->rows);
	segment->index = gj_index_build(segment->run, &spec, &join);
}

static void
take_neighbors(void *batch, const void *rows, int64_t count)
{
	for (const GjNeighbor *neighbor = rows; count-- > 0; neighbor++)
		gj_cache_offer(batch, neighbor->match.left_id, neighbor->match.right_id,
					   neighbor->match.distance);
}

static void
probe(const GjCacheBatch *batch, const Segment *segment)
{
	GjJoin join = over(batch->join, segment->rows);
	GjRun *step = gj_run_collect(segment->run, sizeof(GjNeighbor), take_neighbors, (void *) batch);

	if (step == NULL)
		return;
	gj_index_probe(step, segment->index, &join);
	gj_run_destroy(step);
}

static void
measure_loose(const GjCacheBatch *batch, int64_t first)
{
	const GjJoin *join = &batch->join;

	for (int64_t row = first; row < join->build.count; row++)
	{
		const char *record = gj_rows_record(&join->build, join->stride, row);

		for (int64_t i = 0; i < join->probe.count; i++)
			gj_cache_offer(batch, i, gj_record_id(record),
						   gj_distance(join->format,
									   gj_record_position(
										   false, gj_rows_record(&join->probe, join->stride, i)),
									   gj_record_position(false, record)));
	}
}

void
gj_cache_search_cpu(const GjCacheBatch *batch, int64_t first)
{
	GjCache *cache = batch->cache;
	GjSegments *segments = segments_for(cache, batch->spec);

	if (segments == NULL || batch->join.probe.count == 0)
		return;
	if (segments->first != first)
	{
		while (segments->count > 0)
			free_last(segments);
		segments->first = segments->end = first;
	}
	catch_up(cache, segments, batch->join);
	for (int i = 0; i < segments->count && !gj_run_stopped(cache->run); i++)
		probe(batch, &segments->list[i]);
	if (!gj_run_stopped(cache->run))
		measure_loose(batch, segments->end);
}
