/*
 * job.c
 *		The list of jobs, and each one's life from its first row to its last connection.
 *
 * execute.c and stream.c do the matching.
 */
#include "engine/jobs/job.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/random.h>

#include "engine/gpu/gpu.h"
#include "engine/gpu/gpu_search.h"
#include "engine/jobs/execute.h"
#include "engine/jobs/ids/sort_ids.h"
#include "engine/runtime/ledger/ledger.h"
#include "engine/runtime/parallel.h"

/* A job with this much input may well want the GPU, so that is started while the rest is read. */
#define WARM_UP_BYTES ((int64_t) 8 << 20)

struct GjJob
{
	GjSpec spec;
	GjRun *run;
	uint64_t token;
	int64_t number;
	GjOwner owner;
	GjSlabs slabs;
	_Atomic int64_t client_bytes; /* memory that backends hold for the job, as charged */
	int64_t leader_bytes;         /* the part of it that is in the job's own limit too */
	atomic_int references;
	int connections; /* this and next are guarded by list_lock */
	GjJob *next;

	/* Guards the fields below, even while a stream waits for memory. The start fixes the input. */
	pthread_mutex_t lock;
	bool started;
	GjInput input;
	GjHeadStart *head_start;
	GjStream *stream;
};

static pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER;
static GjJob *jobs; /* those that have not ended, the youngest first */
static int64_t last_number;

GjJob *
gj_job_create(const GjSpec *spec, GjOwner owner, uint64_t *token)
{
	GjJob *job = calloc(1, sizeof(GjJob));

	if (job == NULL || getrandom(token, sizeof(*token), 0) != sizeof(*token) ||
		(job->run = gj_run_create(spec, owner.pid)) == NULL)
	{
		free(job);
		return NULL;
	}
	job->spec = *spec;
	job->token = *token;
	job->owner = owner;
	job->references = job->connections = 1;
	pthread_mutex_init(&job->slabs.lock, NULL);
	pthread_mutex_init(&job->lock, NULL);

	pthread_mutex_lock(&list_lock);
	job->number = ++last_number;
	job->next = jobs;
	jobs = job;
	pthread_mutex_unlock(&list_lock);
	return job;
}

GjJob *
gj_job_attach(uint64_t token)
{
	GjJob *job;

	pthread_mutex_lock(&list_lock);
	job = jobs;
	while (job != NULL && job->token != token)
		job = job->next;
	if (job != NULL)
	{
		job->references++;
		job->connections++;
	}
	pthread_mutex_unlock(&list_lock);
	return job;
}

bool
gj_job_depart(GjJob *job, bool leader)
{
	bool ends;

	pthread_mutex_lock(&list_lock);
	job->connections--;
	ends = job->owner.is_shared ? job->connections == 0 : leader;
	if (ends)
	{
		GjJob **link = &jobs;

		while (*link != job)
			link = &(*link)->next;
		*link = job->next;
	}
	pthread_mutex_unlock(&list_lock);
	return ends;
}

void
gj_job_leave(GjJob *job)
{
	bool last;

	pthread_mutex_lock(&list_lock);
	assert(job->references > 0);
	last = --job->references == 0;
	pthread_mutex_unlock(&list_lock);
	if (!last)
		return;

	gj_head_start_close(job->head_start);
	gj_stream_close(job->stream);
	gj_input_clear(job->run, &job->input);
	gj_slabs_free(&job->slabs);
	gj_ledger_release(gj_run_account(job->run), job->client_bytes);
	gj_run_destroy(job->run);
	pthread_mutex_destroy(&job->lock);
	free(job);
}

void
gj_job_list(int64_t below, GjActivityReport *report)
{
	pthread_mutex_lock(&list_lock);
	for (const GjJob *job = jobs; job != NULL; job = job->next, report->jobs++)
		if (job->number < below && report->count < GJ_MAX_ACTIVITIES)
		{
			GjActivity *activity = &report->list[report->count++];

			activity->number = job->number;
			activity->owner = job->owner;
			activity->kind = job->spec.kind;
			gj_run_describe(job->run, &job->spec, activity);
		}
	pthread_mutex_unlock(&list_lock);
}

double
gj_job_quiet_seconds(void)
{
	double longest = 0;

	pthread_mutex_lock(&list_lock);
	for (const GjJob *job = jobs; job != NULL; job = job->next)
		longest = fmax(longest, gj_run_quiet_seconds(job->run));
	pthread_mutex_unlock(&list_lock);
	return longest;
}

GjRun *
gj_job_run(GjJob *job)
{
	return job->run;
}

const GjSpec *
gj_job_spec(const GjJob *job)
{
	return &job->spec;
}

GjSpec
gj_job_copy_spec(GjJob *job)
{
	GjSpec spec;

	pthread_mutex_lock(&job->lock);
	spec = job->spec;
	pthread_mutex_unlock(&job->lock);
	return spec;
}

GjSlabs *
gj_job_slabs(GjJob *job)
{
	return &job->slabs;
}

/* A job fails before all its input is read, so the error can only estimate what it would need. */
bool
gj_job_charge_buffer(GjJob *job)
{
	double expected = job->spec.expected_rows;
	double rows;
	double bytes;

	pthread_mutex_lock(&job->lock);
	rows = (double) (job->input.rows[GJ_SIDE_BUILD] + job->input.rows[GJ_SIDE_PROBE]);
	bytes = (double) job->input.bytes;
	pthread_mutex_unlock(&job->lock);
	if (rows == 0 || !(expected > rows) || gj_run_has_room(job->run, GJ_BUFFER_BYTES))
		return gj_run_charge(job->run, GJ_BUFFER_BYTES);

	gj_run_fail(job->run, GJ_ERROR_HOST_MEMORY,
				"The join may use %lld kB of host memory. Its tables have about %.0f rows, which "
				"take %.0f kB, and an index on the CPU takes as much again or more.",
				(long long) gj_run_memory_limit(job->run) / 1024, expected,
				ceil(expected * bytes / rows / 1024));
	return false;
}

bool
gj_job_charge_client(GjJob *job, int64_t bytes, bool needed)
{
	GjAccount *account = gj_run_account(job->run);
	bool granted = needed ? gj_ledger_charge(job->run, account, bytes)
						  : gj_ledger_charge_spare(account, bytes);

	job->client_bytes += granted ? bytes : 0;
	return granted;
}

bool
gj_job_hold(GjJob *job, int64_t bytes)
{
	GjAccount *account = gj_run_account(job->run);

	if (bytes < -job->leader_bytes)
		return false;
	if (!gj_run_charge(job->run, bytes) ||
		(bytes > 0 && !gj_ledger_charge(job->run, account, bytes)))
		return true;
	if (bytes < 0)
		gj_ledger_release(account, -bytes);
	job->leader_bytes += bytes;
	job->client_bytes += bytes;
	return true;
}

const char *
gj_job_put(GjJob *job, GjBuffer *buffer, GjRowsHeader rows)
{
	const char *problem = "The job has already started.";

	pthread_mutex_lock(&job->lock);
	if (!job->started)
		problem = gj_input_add(job->run, &job->spec, &job->input, buffer, rows);
	pthread_mutex_unlock(&job->lock);
	return problem;
}

static void *
warm_up_gpu(void *unused)
{
	GjDeviceInfo gpu;

	gj_open_gpu(GJ_DEVICE_AUTO, &gpu);
	return unused;
}

/* The lock keeps the job from starting, after which its records may be moved. */
static void
overlap_reading(GjJob *job, const GjBuffer *buffer, GjRowsHeader rows, bool wants_gpu)
{
	pthread_mutex_lock(&job->lock);
	if (!job->started && gj_input_may_overlap(&job->spec, rows))
	{
		if (wants_gpu && job->spec.device_memory_limit == 0)
			gj_gpu_upload_early(buffer);
		if (job->head_start == NULL)
			job->head_start = gj_head_start_open(job->run, &job->spec);
		if (job->head_start != NULL)
			gj_head_start_offer(job->head_start, &job->input);
	}
	pthread_mutex_unlock(&job->lock);
}

void
gj_job_work_ahead(GjJob *job, GjBuffer *buffer, GjRowsHeader rows)
{
	static atomic_flag warming = ATOMIC_FLAG_INIT;
	bool wants_gpu;

	pthread_mutex_lock(&job->lock);
	wants_gpu = job->input.bytes >= WARM_UP_BYTES && job->spec.device != GJ_DEVICE_CPU;
	pthread_mutex_unlock(&job->lock);

	if (wants_gpu && !atomic_flag_test_and_set(&warming))
		gj_thread_start(warm_up_gpu, NULL);
	if (wants_gpu)
		gj_gpu_pin(buffer);
	overlap_reading(job, buffer, rows, wants_gpu);
}

GjBuffer *
gj_job_reopen(GjJob *job, int64_t index, GjRowsHeader *rows)
{
	GjBuffer *buffer = NULL;

	pthread_mutex_lock(&job->lock);
	if (index < job->input.count)
	{
		buffer = job->input.deliveries[index].buffer;
		*rows = job->input.deliveries[index].rows;
	}
	pthread_mutex_unlock(&job->lock);
	return buffer;
}

bool
gj_job_sort_ids(GjJob *job, const GjIdSort *request, GjIdTable *table)
{
	bool allowed;

	pthread_mutex_lock(&job->lock);
	allowed = !job->started && (job->spec.flags & GJ_STREAMED) == 0 &&
			  job->spec.kind != GJ_JOB_HASH && request->side < GJ_SIDE_COUNT;
	if (allowed)
		*table = gj_sort_ids(job->run, &job->spec, &job->input, request, &job->slabs);
	pthread_mutex_unlock(&job->lock);
	return allowed;
}

static void *
execute_job(void *argument)
{
	GjJob *job = argument;

	gj_run_phase(job->run, GJ_PHASE_PLAN);
	gj_execute(job->run, &job->spec, &job->input, job->head_start);
	gj_run_end(job->run);
	gj_job_leave(job);
	return NULL;
}

bool
gj_job_start(GjJob *job, const double *eps)
{
	bool streamed = (job->spec.flags & GJ_STREAMED) != 0;
	bool first;

	pthread_mutex_lock(&job->lock);
	first = !job->started;
	job->started = true;
	if (first && eps != NULL)
		job->spec.eps = *eps;
	if (first && streamed)
		job->stream = gj_stream_open(job->run, &job->spec, &job->input);
	else if (first)
		job->references++;
	pthread_mutex_unlock(&job->lock);

	if (first && !streamed && !gj_thread_start(execute_job, job))
	{
		gj_run_fail(job->run, GJ_ERROR_SYSTEM, "Could not start a thread.");
		gj_job_leave(job);
	}
	return first;
}

GjStream *
gj_job_stream(GjJob *job)
{
	return gj_job_started(job) ? job->stream : NULL;
}

bool
gj_job_started(GjJob *job)
{
	bool started;

	pthread_mutex_lock(&job->lock);
	started = job->started;
	pthread_mutex_unlock(&job->lock);
	return started;
}
