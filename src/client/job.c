/*
 * job.c
 *		The engine's requests, and its failures as SQL errors.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/proc.h"
#include "utils/backend_status.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "client/job.h"
#include "settings.h"

/* Below this many bytes, faulting a batch in costs less than mapping it again. */
#define LARGE_BATCH_BYTES (128 * 1024)

typedef struct Failure
{
	int sqlstate;
	const char *message;
	const char *hint;
} Failure;

static const Failure failures[GJ_STATUS_COUNT] = {
	[GJ_ERROR_VERSION] = {ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
						  "the gpujoin engine refused this version of the library", NULL},
	[GJ_ERROR_PROTOCOL] = {ERRCODE_INTERNAL_ERROR, "the gpujoin engine refused a request", NULL},
	[GJ_ERROR_NO_JOB] = {ERRCODE_SYSTEM_ERROR, "the gpujoin engine no longer has this join",
						 "The server log may say why."},
	[GJ_ERROR_NO_GPU] = {ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, "no GPU is usable",
						 "See the view gpujoin_devices, or set gpujoin.device to auto."},
	[GJ_ERROR_GPU] = {ERRCODE_SYSTEM_ERROR, "the join failed on the GPU",
					  "Try again, or set gpujoin.device to cpu."},
	[GJ_ERROR_DEVICE_MEMORY] = {ERRCODE_OUT_OF_MEMORY, "the join does not fit in GPU memory",
								"Raise gpujoin.device_memory_limit, see whether another program "
								"has filled the GPU, or set gpujoin.device to cpu."},
	[GJ_ERROR_HOST_MEMORY] = {ERRCODE_OUT_OF_MEMORY, "the join does not fit in host memory",
							  "Raise gpujoin.host_memory_limit, or join fewer rows at a time."},
	[GJ_ERROR_TOO_MANY_ROWS] = {ERRCODE_PROGRAM_LIMIT_EXCEEDED, "the join has too many rows",
								"Join fewer rows at a time, through a view."},
	[GJ_ERROR_SYSTEM] = {ERRCODE_SYSTEM_ERROR, "the gpujoin engine could not run the join", NULL},
	[GJ_ERROR_TOTAL_MEMORY] =
		{ERRCODE_OUT_OF_MEMORY, "the join does not fit in the memory for all joins",
		 "See gpujoin_activity for what holds it, try again later, or raise gpujoin.total_memory_limit."},
	[GJ_ERROR_SYSTEM_MEMORY] =
		{ERRCODE_OUT_OF_MEMORY, "the system has no memory left for the join",
		 "Try again later, or lower gpujoin.total_memory_limit so that joins "
		 "wait for each other."},
};

void
gj_report_duplicate_id(const GjSideLabel *label, const char *id)
{
	ereport(ERROR, errcode(ERRCODE_CARDINALITY_VIOLATION),
			errmsg("table \"%s\" has a duplicate id", label->table),
			errdetail("More than one row has %s = %s.", label->id, id),
			errhint("Name columns that are unique in id_col."));
}

static void
report_failure(GjError *error)
{
	const Failure *failure =
		&failures[(unsigned) error->status < GJ_STATUS_COUNT ? error->status : GJ_ERROR_SYSTEM];

	error->detail[GJ_TEXT_BYTES - 1] = '\0';
	ereport(ERROR, errcode(failure->sqlstate), errmsg_internal("%s", failure->message),
			error->detail[0] != '\0' ? errdetail_internal("%s", error->detail) : 0,
			failure->hint != NULL ? errhint("%s", failure->hint) : 0);
}

static void
check_reply(const GjJob *job, GjReply *reply)
{
	if (reply->error.status == GJ_ERROR_DUPLICATE_ID)
		gj_report_duplicate_id(&job->ticket.labels[reply->error.side == GJ_SIDE_PROBE],
							   psprintf(INT64_FORMAT, (int64) reply->error.id));
	if (reply->error.status != GJ_OK)
		report_failure(&reply->error);
}

static GjMapping *
call(GjJob *job, GjRequest request, GjReply *reply)
{
	GjMapping *buffer = gj_exchange(job->connection, &request, reply);

	check_reply(job, reply);
	return buffer;
}

/* The session as pg_stat_activity has it, also when the job is a parallel worker's. */
static GjOwner
this_session(void)
{
	return (GjOwner){
		.started = GetCurrentTimestamp(),
		.pid = MyProc->lockGroupLeader != NULL ? MyProc->lockGroupLeader->pid : MyProcPid,
		.role = MyBEEntry != NULL ? MyBEEntry->st_userid : InvalidOid,
	};
}

GjJob *
gj_job_create(const GjSpec *spec, const GjSideLabel labels[GJ_SIDE_COUNT])
{
	GjJob *job = palloc0(sizeof(GjJob));
	GjRequest request = {.op = GJ_OP_CREATE, .spec = *spec, .owner = this_session()};
	GjReply reply;

	memcpy(job->ticket.labels, labels, sizeof(job->ticket.labels));

	/* Only plan nodes stream, and a query that never asked for one must not fail because of it. */
	job->connection = gj_connect(&request, &reply, (spec->flags & GJ_STREAMED) != 0 && !gj_force);
	check_reply(job, &reply);
	job->ticket.socket = gj_socket_name(job->connection);
	job->ticket.token = reply.token;
	job->ticket.kind = spec->kind;
	job->ticket.result_bytes = gj_spec_result_bytes(spec);
	return job;
}

GjJob *
gj_job_attach(const GjTicket *ticket)
{
	GjJob *job = palloc0(sizeof(GjJob));
	GjRequest request = {.op = GJ_OP_ATTACH, .token = ticket->token};
	GjReply reply;

	job->ticket = *ticket;
	job->connection = gj_connect_again(ticket->socket, &request, &reply);
	check_reply(job, &reply);
	return job;
}

void
gj_job_close(GjJob *job)
{
	gj_disconnect(job->connection);
	job->batch = NULL;
}

GjMapping *
gj_job_borrow(GjJob *job)
{
	GjReply reply;
	GjMapping *buffer = call(job, (GjRequest){.op = GJ_OP_BORROW}, &reply);

	if (buffer == NULL)
		elog(ERROR, "the gpujoin engine lent no buffer");
	return buffer;
}

void
gj_job_put_rows(GjJob *job, GjMapping *buffer, GjRowsHeader rows)
{
	GjReply reply;

	call(job, (GjRequest){.op = GJ_OP_PUT_ROWS, .buffer = buffer->name, .rows = rows}, &reply);
	gj_prefault(buffer, 0);
	buffer->held = false;
}

char *
gj_job_reopen(GjJob *job, int64 index, GjRowsHeader *rows)
{
	GjReply reply;
	GjMapping *buffer = call(job, (GjRequest){.op = GJ_OP_REOPEN, .index = index}, &reply);

	if (buffer == NULL)
		return NULL;
	gj_prefault(buffer, 0);
	buffer->held = false;
	*rows = reply.rows;
	return buffer->data;
}

void
gj_job_start(GjJob *job)
{
	GjReply reply;

	call(job, (GjRequest){.op = GJ_OP_START}, &reply);
}

void
gj_job_start_with_eps(GjJob *job, double eps)
{
	GjReply reply;

	call(job, (GjRequest){.op = GJ_OP_START, .sets_eps = true, .spec.eps = eps}, &reply);
}

void
gj_job_probe(GjJob *job, int64 k)
{
	GjReply reply;

	call(job, (GjRequest){.op = GJ_OP_PROBE, .k = k}, &reply);
}

void
gj_job_self_probe(GjJob *job, int64 k)
{
	GjReply reply;

	call(job, (GjRequest){.op = GJ_OP_SELF_PROBE, .k = k}, &reply);
}

static void
report_fallback(GjJob *job)
{
	GjStats stats;

	gj_job_stats(job, &stats);
	ereport(NOTICE, errmsg("the join moved from the GPU to the CPU"),
			errdetail_internal("%s", stats.fallback));
}

int64
gj_job_next(GjJob *job, const char **rows)
{
	size_t row_bytes = job->ticket.result_bytes;
	GjReply reply;
	size_t bytes;

	if (job->batch != NULL)
		job->batch->held = false;
	job->batch = call(job, (GjRequest){.op = GJ_OP_NEXT}, &reply);
	job->declined = reply.declined;
	if (reply.moved)
		report_fallback(job);
	if (job->batch == NULL)
		return 0;
	if (reply.batch_rows < 1 || reply.batch_rows > (int64) (GJ_BUFFER_BYTES / row_bytes))
		elog(ERROR, "the gpujoin engine sent a batch of " INT64_FORMAT " rows",
			 (int64) reply.batch_rows);

	bytes = reply.batch_rows * row_bytes;
	gj_prefault(job->batch, bytes < LARGE_BATCH_BYTES ? 0 : bytes);
	*rows = job->batch->data;
	return reply.batch_rows;
}

void
gj_job_charge(GjJob *job, int64 bytes)
{
	GjReply reply;

	call(job, (GjRequest){.op = GJ_OP_CHARGE, .bytes = bytes}, &reply);
}

bool
gj_job_ask_room(GjJob *job, int64 bytes)
{
	GjReply reply;

	call(job, (GjRequest){.op = GJ_OP_ASK_ROOM, .bytes = bytes}, &reply);
	return reply.granted;
}

static char **
slabs_of(GjJob *job)
{
	if (job->slabs == NULL)
		job->slabs =
			MemoryContextAllocZero(GetMemoryChunkContext(job), GJ_MAX_SLABS * sizeof(char *));
	return job->slabs;
}

int64
gj_job_add_slab(GjJob *job)
{
	GjRequest request = {.op = GJ_OP_ADD_SLAB};
	GjReply reply;
	char *slab = gj_exchange_for_good(job->connection, &request, &reply);

	check_reply(job, &reply);
	if (slab == NULL)
		return -1;
	if (reply.slab < 0 || reply.slab >= GJ_MAX_SLABS)
		elog(ERROR, "the gpujoin engine sent slab number " INT64_FORMAT, (int64) reply.slab);
	slabs_of(job)[reply.slab] = slab;
	return reply.slab;
}

char *
gj_job_map_slab(GjJob *job, int64 number)
{
	GjRequest request = {.op = GJ_OP_SLAB, .index = number};
	GjReply reply;
	char *slab = gj_exchange_for_good(job->connection, &request, &reply);

	check_reply(job, &reply);
	return slabs_of(job)[number] = slab;
}

void
gj_job_stats(GjJob *job, GjStats *stats)
{
	GjReply reply;

	call(job, (GjRequest){.op = GJ_OP_STATS}, &reply);
	*stats = reply.stats;
}

int
gj_list_devices(GjDeviceInfo devices[GJ_MAX_DEVICES])
{
	GjRequest request = {.op = GJ_OP_DEVICES};
	GjReply reply;

	gj_disconnect(gj_connect(&request, &reply, false));
	if (reply.error.status != GJ_OK)
		report_failure(&reply.error);
	memcpy(devices, reply.devices.list, sizeof(reply.devices.list));
	return Min(reply.devices.count, GJ_MAX_DEVICES);
}

bool
gj_ask_activity(GjSocketName engine, int64 below, GjActivityReport *report)
{
	GjRequest request = {.op = GJ_OP_ACTIVITY, .index = below};
	GjReply reply;

	if (!gj_ask_once(engine, &request, &reply))
		return false;
	if (reply.error.status != GJ_OK)
		report_failure(&reply.error);
	*report = reply.activity;
	return true;
}
