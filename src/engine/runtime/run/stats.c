/*
 * stats.c
 *		What EXPLAIN ANALYZE tells of a job. The times of probes that overlap are added up.
 */
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "engine/runtime/run/state.h"

static_assert(GJ_STAGE_PLAN + GJ_PHASE_MATCH == GJ_STAGE_MATCH, "a phase names its stage");

double
gj_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double) now.tv_sec + (double) now.tv_nsec * 1e-9;
}

bool
gj_wait_at_most(pthread_cond_t *condition, pthread_mutex_t *lock, double seconds)
{
	double until = gj_now() + seconds;
	struct timespec deadline = {(time_t) until, (long) ((until - (double) (time_t) until) * 1e9)};

	return pthread_cond_clockwait(condition, lock, CLOCK_MONOTONIC, &deadline) == 0;
}

/* Returns the statistics with the lock held. */
static GjStats *
lock_stats(GjRun *run)
{
	gj_run_lock(run);
	return &run->family->stats;
}

static void
add_running_time(GjStats *stats, const GjRun *run, double now)
{
	if (run->phase != GJ_PHASE_COUNT)
		stats->seconds[run->phase] += now - run->phase_start;
}

void
gj_run_phase(GjRun *run, GjPhase phase)
{
	double now = gj_now();

	if (run->helper)
		return;
	add_running_time(lock_stats(run), run->owner, now);
	run->owner->phase = phase;
	run->owner->phase_start = now;
	if (phase != GJ_PHASE_COUNT)
		run->family->stage = GJ_STAGE_PLAN + phase;
	gj_run_unlock(run);
}

void
gj_run_pause(GjRun *run)
{
	gj_run_phase(run, GJ_PHASE_COUNT);
}

void
gj_run_count(GjRun *run, int64_t candidates, int64_t rechecks, int64_t pairs)
{
	GjStats *stats = lock_stats(run);

	stats->candidates += candidates;
	stats->rechecks += rechecks;
	stats->pairs += pairs;
	gj_run_unlock(run);
}

void
gj_run_count_sketched(GjRun *run, int64_t sketched, int64_t shortlisted)
{
	GjStats *stats = lock_stats(run);

	stats->sketched += sketched;
	stats->shortlisted += shortlisted;
	gj_run_unlock(run);
}

void
gj_run_count_unreturned(GjRun *run, int64_t pairs)
{
	GjStats *stats = lock_stats(run);

	stats->pairs += pairs;
	stats->counted += pairs;
	gj_run_unlock(run);
}

void
gj_run_count_suspension(GjRun *run)
{
	lock_stats(run)->suspensions++;
	gj_run_unlock(run);
}

void
gj_run_count_input(GjRun *run, GjSide side, int64_t rows)
{
	lock_stats(run)->rows[side] += rows;
	gj_run_unlock(run);
}

void
gj_run_count_early_rows(GjRun *run, int64_t rows)
{
	lock_stats(run)->early_rows += rows;
	gj_run_unlock(run);
}

void
gj_run_count_cpu_rows(GjRun *run, int64_t rows)
{
	lock_stats(run)->cpu_rows += rows;
	gj_run_unlock(run);
}

void
gj_run_count_cpu_pairs(GjRun *run, int64_t pairs)
{
	lock_stats(run)->cpu_pairs += pairs;
	gj_run_unlock(run);
}

void
gj_run_name_filter(GjRun *run, const char *name)
{
	if (run->helper)
		return;
	snprintf(lock_stats(run)->filter, GJ_NAME_BYTES, "%s", name);
	gj_run_unlock(run);
}

void
gj_run_note_device_bytes(GjRun *run, int64_t bytes)
{
	GjStats *stats = lock_stats(run);

	if (bytes > stats->device_bytes)
		stats->device_bytes = bytes;
	gj_run_unlock(run);
}

void
gj_run_note_plan(GjRun *run, const GjDeviceInfo *device, GjMethod method, int indexed_dims,
				 double estimated_pairs)
{
	GjStats *stats = lock_stats(run);

	stats->device = device->kind;
	memcpy(stats->device_name, device->name, sizeof(device->name));
	stats->method = method;
	stats->indexed_dims = indexed_dims;
	stats->estimated_pairs = (int64_t) estimated_pairs;
	gj_run_unlock(run);
}

void
gj_run_note_layout(GjRun *run, int devices, int64_t partitions)
{
	GjStats *stats = lock_stats(run);

	if (devices > stats->devices)
		stats->devices = devices;
	if (partitions > 1 && partitions > stats->partitions)
		stats->partitions = partitions;
	gj_run_unlock(run);
}

GjStats
gj_run_stats(GjRun *run)
{
	GjStats stats = *lock_stats(run);

	for (const GjRun *member = run->family->runs; member != NULL; member = member->next)
		add_running_time(&stats, member, gj_now());
	gj_run_unlock(run);
	return stats;
}
