/*
 * stream.c
 *		Runs each probe of a streamed job on a thread of its own. The first builds the index.
 */
#include "engine/jobs/stream.h"

#include <pthread.h>
#include <stdatomic.h>

#include "engine/hash/hash.h"
#include "engine/join/rows.h"
#include "engine/match/match.h"
#include "engine/runtime/run_control.h"

typedef struct Indexes
{
	GjIndex *first;
	GjIndex *on_cpu; /* once the GPU has failed a probe; others may still be using the first */
} Indexes;

struct GjStream
{
	GjRun *run;
	const GjSpec *spec;
	GjJoin join; /* with no probe side */
	pthread_mutex_t build_lock;
	Indexes for_points;
	Indexes for_shapes; /* for the probes in which either side has shapes */
	GjHashJoin *hash;   /* a hash join has this, and no index and no rows in join */
	atomic_int busy_probes;
	pthread_mutex_t self_lock;
	GjProbe *self;
};

struct GjProbe
{
	GjStream *stream;
	GjRun *run; /* holds this struct */
	GjInput rows;
	bool of_build; /* a self probe, which matches the build rows and not rows */
	bool declined;
	int64_t k;
	bool *unfinished;
	pthread_t thread;
};

GjStream *
gj_stream_open(GjRun *run, const GjSpec *spec, const GjInput *build)
{
	GjStream *stream = gj_run_alloc(run, sizeof(GjStream));
	GjSideRows side;

	if (stream == NULL)
		return NULL;
	*stream = (GjStream){.run = run,
						 .spec = spec,
						 .join = gj_join_of(spec),
						 .build_lock = PTHREAD_MUTEX_INITIALIZER,
						 .self_lock = PTHREAD_MUTEX_INITIALIZER};
	if (spec->kind == GJ_JOB_HASH)
		return (stream->hash = gj_hash_open(run, spec, build)) != NULL ? stream : NULL;
	if (!gj_input_collect(run, spec, build, GJ_SIDE_BUILD, &stream->join, &side))
		return NULL;
	stream->join.build = side.placed;
	gj_run_count_input(run, GJ_SIDE_BUILD, side.placed.count);
	gj_match_nothing(run, spec);
	return stream;
}

void
gj_stream_close(GjStream *stream)
{
	if (stream == NULL)
		return;
	gj_probe_close(stream->self);
	assert(stream->busy_probes == 0);
	gj_index_free(stream->for_points.first);
	gj_index_free(stream->for_points.on_cpu);
	gj_index_free(stream->for_shapes.first);
	gj_index_free(stream->for_shapes.on_cpu);
	gj_hash_close(stream->hash);
}

static int64_t
at_most_all(const GjJoin *join, int64_t k)
{
	return k < join->build.count ? k : join->build.count;
}

/* The index for a probe, built on first use; the CPU's after_failure. NULL if the run stopped. */
static GjIndex *
shared_index(GjStream *stream, GjJoin join, bool after_failure)
{
	GjSpec spec = *stream->spec;
	Indexes *indexes = gj_join_has_shapes(&join) ? &stream->for_shapes : &stream->for_points;
	GjIndex **kept = &indexes->first;
	GjIndex *index;

	join.k = at_most_all(&join, stream->spec->k);
	join.expected_probe_rows = fmax(stream->spec->expected_probe_rows, (double) join.probe.count);
	pthread_mutex_lock(&stream->build_lock);
	if (after_failure || indexes->on_cpu != NULL)
	{
		kept = &indexes->on_cpu;
		spec.device = GJ_DEVICE_CPU;
	}
	if (*kept == NULL && !gj_run_stopped(stream->run))
	{
		*kept = gj_index_build(stream->run, &spec, &join);
		gj_run_pause(stream->run);
	}
	index = *kept;
	pthread_mutex_unlock(&stream->build_lock);
	return index;
}

/* The threads for one probe: the job's, divided among the probes that are running. */
static int
share_of_threads(const GjStream *stream)
{
	int probes = stream->busy_probes;

	assert(probes > 0);
	return (stream->join.threads + probes - 1) / probes;
}

static GjOutcome
try_rows(GjProbe *probe, GjJoin join, bool after_failure)
{
	GjIndex *index = shared_index(probe->stream, join, after_failure);

	join.threads = share_of_threads(probe->stream);
	join.k = at_most_all(&join, probe->k);
	if (probe->of_build && join.kind == GJ_JOB_NEAREST)
		gj_run_deal_evenly(probe->run, join.k * join.build.count, join.k);
	else if (probe->of_build)
		gj_run_deal_evenly(
			probe->run, join.counted ? join.build.count : gj_run_stats(probe->run).estimated_pairs,
			1);
	return index != NULL ? gj_index_probe(probe->run, index, &join) : GJ_OUTCOME_DONE;
}

static GjOutcome
match_somewhere(GjProbe *probe, GjJoin join)
{
	GjOutcome outcome = join.probe.count > 0 ? try_rows(probe, join, false) : GJ_OUTCOME_DONE;

	return outcome == GJ_OUTCOME_MOVE ? try_rows(probe, join, true) : outcome;
}

static bool
is_point(const void *join, const char *record)
{
	return !gj_position_is_shape(gj_record_position(((const GjJoin *) join)->grouped, record));
}

/* If the build has only points, a few shapes among the probe rows must not slow the others down. */
static void
match_points_and_shapes(GjProbe *probe, GjJoin join)
{
	GjJoin points = join;
	int64_t rows = join.probe.count;

	points.corners[GJ_SIDE_PROBE].count = 0;
	if (!gj_rows_split(probe->run, &join, &points.probe, &join.probe, is_point, &join))
		return;
	gj_run_weigh(probe->run, (double) points.probe.count);
	match_somewhere(probe, points);
	gj_run_weigh(probe->run, (double) (rows - points.probe.count));
	match_somewhere(probe, join);
}

static void
match_rows(GjProbe *probe)
{
	GjStream *stream = probe->stream;
	GjJoin join = stream->join;
	GjSideRows side = {.placed = join.build};

	if (!probe->of_build &&
		!gj_input_collect(probe->run, stream->spec, &probe->rows, GJ_SIDE_PROBE, &join, &side))
		return;
	join.probe = side.placed;
	gj_run_count_input(probe->run, GJ_SIDE_PROBE, join.probe.count);
	if (join.probe.count == 0 || join.build.count == 0)
		return;
	if (gj_join_has_shapes(&join) && join.corners[GJ_SIDE_BUILD].count == 0)
		match_points_and_shapes(probe, join);
	else if (match_somewhere(probe, join) == GJ_OUTCOME_DECLINED)
	{
		probe->declined = true;
		gj_run_weigh(probe->run, 0);
		gj_run_count_input(probe->run, GJ_SIDE_PROBE, -join.probe.count);
	}
}

static void *
run_probe(void *argument)
{
	GjProbe *probe = argument;

	gj_run_weigh(probe->run, (double) (probe->of_build ? probe->stream->join.build.count
													   : probe->rows.rows[GJ_SIDE_PROBE]));
	probe->stream->busy_probes++;
	if (probe->stream->hash != NULL)
		gj_hash_probe(probe->run, probe->stream->hash, &probe->rows, probe->k,
					  share_of_threads(probe->stream), probe->unfinished);
	else
		match_rows(probe);
	probe->stream->busy_probes--;
	gj_input_clear(probe->run, &probe->rows);
	gj_run_end(probe->run);
	return NULL;
}

static GjProbe *
start_probe(GjProbe wanted)
{
	GjRun *run = gj_run_branch(wanted.stream->run, GJ_BRANCH_PROBE);
	GjProbe *probe = run != NULL ? gj_run_alloc(run, sizeof(GjProbe)) : NULL;

	if (probe != NULL)
	{
		*probe = wanted;
		probe->run = run;
		if (pthread_create(&probe->thread, NULL, run_probe, probe) == 0)
			return probe;
		gj_run_fail(run, GJ_ERROR_SYSTEM, "Could not start a thread.");
	}
	if (run != NULL)
		gj_run_destroy(run);
	return NULL;
}

GjProbe *
gj_probe_start(GjStream *stream, GjInput *rows, int64_t k, bool *unfinished)
{
	GjProbe wanted = {.stream = stream, .rows = *rows, .k = k};
	GjProbe *probe;

	wanted.unfinished = unfinished;
	if ((probe = start_probe(wanted)) != NULL)
		*rows = (GjInput){0};
	return probe;
}

GjProbe *
gj_self_probe(GjStream *stream, int64_t k)
{
	GjProbe *probe;

	assert(stream->hash == NULL);
	pthread_mutex_lock(&stream->self_lock);
	if (stream->self == NULL)
		stream->self = start_probe((GjProbe){.stream = stream, .of_build = true, .k = k});
	probe = stream->self;
	pthread_mutex_unlock(&stream->self_lock);
	return probe;
}

bool
gj_probe_was_declined(const GjProbe *probe)
{
	return probe->declined;
}

GjRun *
gj_probe_run(const GjProbe *probe)
{
	return probe->run;
}

void
gj_probe_close(GjProbe *probe)
{
	if (probe == NULL)
		return;
	gj_run_cancel(probe->run);
	pthread_join(probe->thread, NULL);
	if (probe->stream->hash != NULL && gj_run_stopped(probe->run))
		gj_hash_note_dropped_probe(probe->stream->hash);
	gj_run_destroy(probe->run);
}
