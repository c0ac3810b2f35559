/*
 * stages.c
 *		Lets a test stop the engine, or fault its GPU, at a chosen point of a join.
 *
 * The linker puts these wrappers around the engine's own calls, so the installed engine has none of
 * this. An order is a file in the data directory. The first thread to reach its point renames
 * it to "reached".
 *
 *		stall-POINT		waits until "reached" is removed, or the join stops
 *		freeze-POINT	waits until "reached" is removed, with no sign of life
 *		spin-POINT		the same, but keeps a core busy, as long work does
 *		hang-POINT		makes the GPU seem never to answer again
 *		trap-POINT		makes CUDA fail from there on, as if a kernel had trapped
 *		skip-POINT		loses a byte each time, and with none left is as trap-POINT
 *
 * A point is a phase, or listen, read, publish or fetch. A fused hash join also has drain, whenever
 * its groups leave the GPU, and finish, before they do for the last time.
 *
 * To stall at fetch lets one batch through, and from then on is hold-batches: while that file is
 * there, no consumer gets a batch or the end. While there is a file no-pages, the kernel seems to
 * have no page for a shared buffer. While there is a file slow-gpu, the GPU reports absurdly low
 * rates.
 */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/wire.h"
#include "engine/gpu/gpu.h"
#include "engine/hash/gpu.h"
#include "engine/hash/offload.h"
#include "engine/jobs/job.h"
#include "engine/match/match.h"
#include "engine/plan/plan.h"
#include "stages.h"

#define REACHED "reached"
#define HOLD "hold-batches"

/* More than any join of the tests takes. */
#define CPU_HANDICAP_SECONDS 1000

WRAPPED(gj_wire_listen);
WRAPPED(gj_job_put);
WRAPPED(gj_run_phase);
WRAPPED(gj_run_publish);
WRAPPED(gj_run_fetch);
WRAPPED(gj_plan_choose);
WRAPPED(gj_gpu_pays);
WRAPPED(gj_gpu_rates);
WRAPPED(gj_gpu_hash_drain);
WRAPPED(gj_offload_finish);
WRAPPED(fallocate);

typedef struct Order
{
	char file[GJ_NAME_BYTES];
} Order;

static Order
order(const char *action, const char *point)
{
	Order result;

	snprintf(result.file, sizeof(result.file), "%s-%s", action, point);
	return result;
}

/* A build without CUDA has no GPU, and so gets no such order. */
__attribute__((weak)) void
trap_gpu(void)
{
}

__attribute__((weak)) void
hang_gpu(void)
{
}

__attribute__((weak)) bool
is_mock(void)
{
	return false;
}

static void
hold(const char *action, const char *point, const GjRun *run, int sleep_milliseconds)
{
	if (rename(order(action, point).file, REACHED) == 0)
		while (access(REACHED, F_OK) == 0 && (run == NULL || !gj_run_stopped(run)))
			poll(NULL, 0, sleep_milliseconds);
}

static void
count_down(const char *point)
{
	Order skip = order("skip", point);
	struct stat status;

	if (stat(skip.file, &status) != 0)
		return;
	if (status.st_size == 0)
		rename(skip.file, order("trap", point).file);
	else if (truncate(skip.file, status.st_size - 1) != 0)
		perror(skip.file);
}

static void
reach(const char *point, const GjRun *run)
{
	static pthread_mutex_t trapping = PTHREAD_MUTEX_INITIALIZER;

	if (is_checking_gpu())
		return;
	hold("stall", point, run, 2);
	hold("freeze", point, NULL, 20);
	hold("spin", point, NULL, 0);
	if (rename(order("hang", point).file, REACHED) == 0)
		hang_gpu();

	/* No other probe gets past the point before the trap has done its harm. */
	pthread_mutex_lock(&trapping);
	count_down(point);
	if (rename(order("trap", point).file, REACHED) == 0)
		trap_gpu();
	pthread_mutex_unlock(&trapping);
}

int
__wrap_gj_wire_listen(const char *path)
{
	reach("listen", NULL);
	return __real_gj_wire_listen(path);
}

const char *
__wrap_gj_job_put(GjJob *job, GjBuffer *buffer, GjRowsHeader rows)
{
	reach("read", gj_job_run(job));
	return __real_gj_job_put(job, buffer, rows);
}

void
__wrap_gj_run_phase(GjRun *run, GjPhase phase)
{
	static const char *const points[GJ_PHASE_COUNT] = {"plan", "upload", "build", "match"};

	__real_gj_run_phase(run, phase);
	if (phase < GJ_PHASE_COUNT)
		reach(points[phase], run);
}

void
__wrap_gj_run_publish(GjRun *run, GjBuffer *buffer, int64_t rows)
{
	__real_gj_run_publish(run, buffer, rows);
	if (rows > 0)
		reach("publish", run);
}

GjFetch
__wrap_gj_run_fetch(GjRun *run, double seconds, GjBuffer **batch)
{
	GjFetch outcome;

	if (access(HOLD, F_OK) == 0 && !gj_run_stopped(run))
	{
		close(open(REACHED, O_CREAT | O_RDONLY | O_CLOEXEC, S_IRUSR));
		poll(NULL, 0, (int) (seconds * 1000));
		return GJ_FETCH_LATER;
	}
	outcome = __real_gj_run_fetch(run, seconds, batch);
	if (outcome == GJ_FETCH_BATCH)
		rename(order("stall", "fetch").file, HOLD);
	return outcome;
}

const uint64_t *
__wrap_gj_gpu_hash_drain(GjRun *run, GjGpuHash *hash)
{
	reach("drain", run);
	return __real_gj_gpu_hash_drain(run, hash);
}

void
__wrap_gj_offload_finish(GjOffload *offload, const GjHashScan *probe)
{
	reach("finish", probe->run);
	__real_gj_offload_finish(offload, probe);
}

int
__wrap_fallocate(int fd, int mode, off_t offset, off_t bytes)
{
	if (access("no-pages", F_OK) != 0)
		return __real_fallocate(fd, mode, offset, bytes);
	errno = ENOSPC;
	return -1;
}

/* With these two, auto means even the smallest join for the GPU. */

GjChoice
__wrap_gj_plan_choose(const GjEstimates *estimates, GjDevice device, GjMethod method)
{
	GjChoice choice = __real_gj_plan_choose(estimates, device, method);

	choice.seconds += device == GJ_DEVICE_CPU ? CPU_HANDICAP_SECONDS : 0;
	return choice;
}

bool
__wrap_gj_gpu_pays(double saving)
{
	return __real_gj_gpu_pays(saving + CPU_HANDICAP_SECONDS);
}

GjGpuRates
__wrap_gj_gpu_rates(void)
{
	return access("slow-gpu", F_OK) == 0 ? (GjGpuRates){{1, 1, 1, 1, 1}} : __real_gj_gpu_rates();
}
