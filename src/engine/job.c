/*
 * job.c
 *		The list of jobs, and each one's life from its first row to its last connection.
 *
 * execute.c does the work in between.
 */
#include "engine/job.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/random.h>

#include "cuda/gpu.h"
#include "engine/execute.h"
#include "engine/parallel.h"

/* Input of this size is likely to want the GPU, and to take as long to read as that to start. */
#define WARM_UP_BYTES ((int64_t) 8 << 20)

struct GjJob
{
	GjSpec spec;
	GjRun *run;
	uint64_t token;

	/* Guarded by lock. The input is fixed once the job has started. */
	GjJob *next;
	int references;
	bool started;
	GjInput input;
	int32_t capacity;
	int64_t rows[GJ_SIDE_COUNT];
	int64_t bytes;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static GjJob *jobs; /* those that have a leader */

GjJob *
gj_job_create(const GjSpec *spec, uint64_t *token)
{
	GjJob *job = calloc(1, sizeof(GjJob));

	if (job == NULL || getrandom(token, sizeof(*token), 0) != sizeof(*token) ||
		(job->run = gj_run_create(spec)) == NULL)
	{
		free(job);
		return NULL;
	}
	job->spec = *spec;
	job->token = *token;
	job->references = 1;

	pthread_mutex_lock(&lock);
	job->next = jobs;
	jobs = job;
	pthread_mutex_unlock(&lock);
	return job;
}

GjJob *
gj_job_attach(uint64_t token)
{
	GjJob *job;

	pthread_mutex_lock(&lock);
	job = jobs;
	while (job != NULL && job->token != token)
		job = job->next;
	if (job != NULL)
		job->references++;
	pthread_mutex_unlock(&lock);
	return job;
}

void
gj_job_leave(GjJob *job, bool leader)
{
	bool last;

	if (leader)
		gj_run_cancel(job->run);

	pthread_mutex_lock(&lock);
	if (leader)
	{
		GjJob **link = &jobs;

		while (*link != job)
			link = &(*link)->next;
		*link = job->next;
	}
	last = --job->references == 0;
	pthread_mutex_unlock(&lock);
	if (!last)
		return;

	gj_run_destroy(job->run);
	for (int32_t i = 0; i < job->input.count; i++)
		gj_buffer_give_back(job->input.deliveries[i].buffer);
	free(job->input.deliveries);
	free(job);
}

GjRun *
gj_job_run(GjJob *job)
{
	return job->run;
}

static int64_t
delivery_bytes(const GjSpec *spec, GjRowsHeader rows)
{
	return rows.count *
		   (int64_t) gj_record_bytes((spec->flags & GJ_GROUPED) != 0, spec->element, rows.dims);
}

static const char *
check_rows(const GjJob *job, GjRowsHeader rows)
{
	if (job->started)
		return "The job has already started.";
	if (rows.side != GJ_SIDE_BUILD &&
		(rows.side != GJ_SIDE_PROBE || (job->spec.flags & GJ_SELF_JOIN) != 0))
		return "The job has no such side.";
	if (rows.dims < 0 || rows.dims > GJ_MAX_DIMS ||
		(gj_metric_on_sphere(job->spec.metric) && rows.dims != 0 && rows.dims != 2))
		return "The metric does not take this number of dimensions.";
	if (rows.count < 0 || delivery_bytes(&job->spec, rows) > (int64_t) GJ_BUFFER_BYTES)
		return "So many rows do not fit in a buffer.";
	return NULL;
}

static const char *
append_rows(GjJob *job, GjBuffer *buffer, GjRowsHeader rows)
{
	GjInput *input = &job->input;

	if (input->count == job->capacity)
	{
		int32_t capacity = 2 * job->capacity + 16;
		GjDelivery *larger = realloc(input->deliveries, capacity * sizeof(GjDelivery));

		if (larger == NULL)
			return "The engine is out of memory.";
		input->deliveries = larger;
		job->capacity = capacity;
	}
	input->deliveries[input->count++] = (GjDelivery){buffer, rows};
	job->bytes += delivery_bytes(&job->spec, rows);
	job->rows[rows.side] += rows.count;
	if (job->rows[rows.side] > GJ_MAX_ROWS)
		gj_run_fail(job->run, GJ_ERROR_TOO_MANY_ROWS, "One side of a join may have %lld rows.",
					(long long) GJ_MAX_ROWS);
	return NULL;
}

const char *
gj_job_put(GjJob *job, GjBuffer *buffer, GjRowsHeader rows)
{
	const char *problem;

	pthread_mutex_lock(&lock);
	problem = check_rows(job, rows);
	if (problem == NULL)
		problem = append_rows(job, buffer, rows);
	pthread_mutex_unlock(&lock);
	return problem;
}

static void *
warm_up_gpu(void *unused)
{
	GjDeviceInfo gpu;

	gj_gpu_start(&gpu);
	return unused;
}

void
gj_job_prepare_upload(GjJob *job, GjBuffer *buffer)
{
	static atomic_flag warming = ATOMIC_FLAG_INIT;
	bool large;

	pthread_mutex_lock(&lock);
	large = job->bytes >= WARM_UP_BYTES;
	pthread_mutex_unlock(&lock);
	if (!large || job->spec.device == GJ_DEVICE_CPU)
		return;

	if (!atomic_flag_test_and_set(&warming))
		gj_thread_start(warm_up_gpu, NULL);
	gj_gpu_pin(buffer);
}

GjBuffer *
gj_job_reopen(GjJob *job, int64_t index, GjRowsHeader *rows)
{
	GjBuffer *buffer = NULL;

	pthread_mutex_lock(&lock);
	if (index < job->input.count)
	{
		buffer = job->input.deliveries[index].buffer;
		*rows = job->input.deliveries[index].rows;
	}
	pthread_mutex_unlock(&lock);
	return buffer;
}

static void *
execute_job(void *argument)
{
	GjJob *job = argument;

	if (!gj_run_stopped(job->run))
		gj_execute(job->run, &job->spec, &job->input);
	gj_run_end(job->run);
	gj_job_leave(job, false);
	return NULL;
}

bool
gj_job_start(GjJob *job)
{
	bool first;

	pthread_mutex_lock(&lock);
	first = !job->started;
	job->started = true;
	job->references += first;
	pthread_mutex_unlock(&lock);
	if (!first)
		return false;

	gj_run_begin(job->run);
	if (!gj_thread_start(execute_job, job))
	{
		gj_run_fail(job->run, GJ_ERROR_SYSTEM, "Could not start a thread.");
		execute_job(job);
	}
	return true;
}

bool
gj_job_started(GjJob *job)
{
	bool started;

	pthread_mutex_lock(&lock);
	started = job->started;
	pthread_mutex_unlock(&lock);
	return started;
}
