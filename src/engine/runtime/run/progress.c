/*
 * progress.c
 *		How far a job has come, and the rest of what gpujoin_activity shows of it.
 *
 * A run's work goes from 0 to 1, and counts in its parent's times its weight. An attempt that is
 * given up takes its work back. The fraction shown never falls, but waits for the work to catch up.
 */
#include <math.h>

#include "engine/runtime/run/state.h"

/* The planner's estimate of a streamed job's rows is believed until it is off by this factor. */
#define ESTIMATE_TOLERANCE 1.25

void
gj_progress_add(GjRun *run, double part)
{
	GjFamily *family = run->family;

	for (; run != NULL; run = run->parent)
	{
		run->done += part;
		part *= run->weight;
	}
	family->done += part;
}

void
gj_run_advance(GjRun *run, double part)
{
	gj_run_lock(run);
	gj_progress_add(run, part);
	gj_run_unlock(run);
}

void
gj_run_weigh(GjRun *run, double weight)
{
	gj_run_lock(run);
	run->weight = weight;
	gj_run_unlock(run);
}

/* The job's fraction done, or NaN if unknown. A streamed job's work is counted in probe rows. */
static double
fraction_done(const GjRun *run, const GjSpec *spec)
{
	const GjFamily *family = run->family;
	double rows = (double) family->stats.rows[GJ_SIDE_PROBE];
	double expected = spec->expected_probe_rows;

	if ((spec->flags & GJ_STREAMED) != 0)
		return expected > 0 && rows <= expected * ESTIMATE_TOLERANCE
				   ? family->done / fmax(expected, rows)
				   : NAN;
	if (run->queue.ended && !run->stopped)
		return 1;
	return spec->kind == GJ_JOB_SUGGEST ? NAN : family->done;
}

/* Whether any run of the job is waiting for room in its queue. The caller holds the lock. */
static bool
waits_for_consumer(const GjFamily *family)
{
	for (const GjRun *member = family->runs; member != NULL; member = member->next)
		if (member->queue.waiting_producers > 0)
			return true;
	return false;
}

/* A thread that waits for memory keeps asking gj_run_stopped(), and so is never quiet. */
double
gj_run_quiet_seconds(GjRun *run)
{
	GjFamily *family = run->family;
	double now = gj_now();
	double seconds;

	gj_run_lock(run);
	if (atomic_exchange(&family->looked_up, false) || waits_for_consumer(family))
		family->last_sign = now;
	seconds = fmin(now - family->last_sign, gj_account_request_seconds(&family->account));
	gj_run_unlock(run);
	return seconds;
}

void
gj_run_describe(GjRun *run, const GjSpec *spec, GjActivity *activity)
{
	GjFamily *family = run->family;
	bool short_of_memory;
	double fraction;

	activity->host_bytes = gj_account_held(&family->account, &short_of_memory);
	gj_run_lock(run);
	activity->holdup = short_of_memory              ? GJ_HOLDUP_MEMORY
					   : waits_for_consumer(family) ? GJ_HOLDUP_CONSUMER
													: GJ_HOLDUP_NONE;
	activity->stage = run->stopped       ? GJ_STAGE_FAILED
					  : run->queue.ended ? GJ_STAGE_RETURN
										 : family->stage;

	fraction = fraction_done(run, spec);
	if (fraction > family->shown)
		family->shown = fmin(fraction, 1);
	activity->fraction_done = isnan(fraction) ? NAN : family->shown;

	activity->device = family->stats.device;
	activity->method = family->stats.method;
	activity->rows[GJ_SIDE_BUILD] = family->stats.rows[GJ_SIDE_BUILD];
	activity->rows[GJ_SIDE_PROBE] = family->stats.rows[GJ_SIDE_PROBE];
	activity->pairs = family->stats.pairs;
	activity->device_bytes = family->stats.device_bytes;
	gj_run_unlock(run);
}
