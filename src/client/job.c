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
#include "support/ensure.h"
#include "support/settings.h"

/* Below this many bytes, faulting a batch in costs less than mapping it again. */
#define LARGE_BATCH_BYTES (128 * 1024)

static const GjFailure failures[GJ_STATUS_COUNT] = {
	[GJ_ERROR_VERSION] = {ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
						  "the gpujoin engine refused this version of the library"},
	[GJ_ERROR_PROTOCOL] = {ERRCODE_INTERNAL_ERROR, "the gpujoin engine refused a request"},
	[GJ_ERROR_NO_JOB] = {ERRCODE_SYSTEM_ERROR, "the gpujoin engine no longer has this join", NULL,
						 "The server log may say why."},
	[GJ_ERROR_NO_GPU] = {ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, "no GPU is usable", NULL,
						 "See the view gpujoin_devices, or set gpujoin.device to auto."},
	[GJ_ERROR_GPU] = {ERRCODE_SYSTEM_ERROR, "the join failed on the GPU", NULL,
					  "Try again, or set gpujoin.device to cpu."},
	[GJ_ERROR_DEVICE_MEMORY] = {ERRCODE_OUT_OF_MEMORY, "the join does not fit in GPU memory", NULL,
								"Raise gpujoin.device_memory_limit, see whether another program "
								"has filled the GPU, or set gpujoin.device to cpu."},
	[GJ_ERROR_HOST_MEMORY] = {ERRCODE_OUT_OF_MEMORY, "the join does not fit in host memory", NULL,
							  "Raise gpujoin.host_memory_limit, or join fewer rows at a time."},
	[GJ_ERROR_TOO_MANY_ROWS] = {ERRCODE_PROGRAM_LIMIT_EXCEEDED, "the join has too many rows", NULL,
								"Join fewer rows at a time, through a view."},
	[GJ_ERROR_SYSTEM] = {ERRCODE_SYSTEM_ERROR, "the gpujoin engine could not run the join"},
	[GJ_ERROR_TOTAL_MEMORY] =
		{ERRCODE_OUT_OF_MEMORY, "the join does not fit in the memory for all joins", NULL,
		 "See gpujoin_activity for what holds it, try again later, or raise gpujoin.total_memory_limit."},
	[GJ_ERROR_SYSTEM_MEMORY] =
		{ERRCODE_OUT_OF_MEMORY, "the system has no memory left for the join", NULL,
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

/* Fails the connection if a reply has an error. */
static void
check_status(GjConnection *connection, GjError *error)
{
	GjFailure failure =
		failures[(unsigned) error->status < GJ_STATUS_COUNT ? error->status : GJ_ERROR_SYSTEM];

	if (error->status == GJ_OK)
		return;
	Assert(failure.message != NULL);
	error->detail[GJ_TEXT_BYTES - 1] = '\0';
	failure.detail = error->detail[0] != '\0' ? error->detail : NULL;
	gj_connection_fail(connection, failure);
}

static void
check_reply(GjJobHandle *job, GjReply *reply)
{
	if (reply->error.status == GJ_ERROR_DUPLICATE_ID)
		gj_report_duplicate_id(&job->ticket.labels[reply->error.side == GJ_SIDE_PROBE],
							   psprintf(INT64_FORMAT, (int64) reply->error.id));
	check_status(job->connection, &reply->error);
	job->failure = gj_connection_failure(job->connection);
	if (job->failure != NULL)
		memset(reply, 0, sizeof(*reply));
}

/* Makes a request and checks its reply. Returns the reply's buffer, held, or NULL. */
static GjMapping *
call(GjJobHandle *job, GjRequest request, GjReply *reply)
{
	GjMapping *buffer = gj_exchange(job->connection, &request, reply);

	check_reply(job, reply);
	return buffer;
}

/* Like call(), for a request whose reply carries nothing. */
static void
tell(GjJobHandle *job, GjRequest request)
{
	GjReply reply;

	call(job, request, &reply);
}

/* The owner of a new job, as pg_stat_activity shows it. A parallel worker gives its leader. */
static GjOwner
this_session(void)
{
	return (GjOwner){
		.started = GetCurrentTimestamp(),
		.pid = MyProc->lockGroupLeader != NULL ? MyProc->lockGroupLeader->pid : MyProcPid,
		.role = MyBEEntry != NULL ? MyBEEntry->st_userid : InvalidOid,
	};
}

static GjJobHandle *
create_job(const GjSpec *spec, const GjSideLabel labels[GJ_SIDE_COUNT], bool is_soft)
{
	GjJobHandle *job = palloc0(sizeof(GjJobHandle));
	GjRequest request = {.op = GJ_OP_CREATE, .spec = *spec, .owner = this_session()};
	GjReply reply;

	memcpy(job->ticket.labels, labels, sizeof(job->ticket.labels));
	request.owner.is_shared = job->ticket.is_soft = is_soft;
	job->connection = gj_connect(&request, &reply, is_soft);
	check_reply(job, &reply);
	job->ticket.token = reply.token;
	job->ticket.kind = spec->kind;
	job->ticket.result_bytes = gj_spec_result_bytes(spec);
	return job;
}

GjJobHandle *
gj_client_create(const GjSpec *spec, const GjSideLabel labels[GJ_SIDE_COUNT])
{
	return create_job(spec, labels, false);
}

GjJobHandle *
gj_client_create_soft(const GjSpec *spec)
{
	return create_job(spec, (GjSideLabel[GJ_SIDE_COUNT]){0}, true);
}

GjJobHandle *
gj_client_attach(const GjTicket *ticket)
{
	GjJobHandle *job = palloc0(sizeof(GjJobHandle));
	GjRequest request = {.op = GJ_OP_ATTACH, .token = ticket->token};
	GjReply reply;

	job->ticket = *ticket;
	job->connection = gj_connect_again(&request, &reply, ticket->is_soft);
	check_reply(job, &reply);
	return job;
}

void
gj_client_close(GjJobHandle *job)
{
	gj_disconnect(job->connection);
	job->batch = NULL;
}

GjMapping *
gj_client_borrow(GjJobHandle *job)
{
	GjReply reply;
	GjMapping *buffer = call(job, (GjRequest){.op = GJ_OP_BORROW}, &reply);

	if (buffer != NULL)
		return buffer;
	if (job->failure == NULL)
		elog(ERROR, "the gpujoin engine lent no buffer");
	if (job->scrap.data == NULL)
		job->scrap =
			(GjMapping){.data = MemoryContextAlloc(GetMemoryChunkContext(job), GJ_BUFFER_BYTES),
						.descriptor = -1};
	return &job->scrap;
}

void
gj_client_put_rows(GjJobHandle *job, GjMapping *buffer, GjRowsHeader rows)
{
	tell(job, (GjRequest){.op = GJ_OP_PUT_ROWS, .buffer = buffer->name, .rows = rows});
	gj_prefault(buffer, 0);
	buffer->held = false;
}

char *
gj_client_reopen(GjJobHandle *job, int64 index, GjRowsHeader *rows)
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

GjIdTable
gj_client_sort_ids(GjJobHandle *job, const GjIdSort *sort)
{
	GjReply reply;

	call(job, (GjRequest){.op = GJ_OP_SORT_IDS, .id_sort = *sort}, &reply);
	return reply.id_table;
}

void
gj_client_start(GjJobHandle *job)
{
	tell(job, (GjRequest){.op = GJ_OP_START});
}

void
gj_client_start_with_eps(GjJobHandle *job, double eps)
{
	tell(job, (GjRequest){.op = GJ_OP_START, .sets_eps = true, .spec.eps = eps});
}

void
gj_client_probe(GjJobHandle *job, int64 k)
{
	tell(job, (GjRequest){.op = GJ_OP_PROBE, .k = k});
}

void
gj_client_self_probe(GjJobHandle *job, int64 k)
{
	tell(job, (GjRequest){.op = GJ_OP_SELF_PROBE, .k = k});
}

int64
gj_client_next(GjJobHandle *job, const char **rows)
{
	size_t row_bytes = job->ticket.result_bytes;
	GjReply reply;
	size_t bytes;

	if (job->batch != NULL)
		job->batch->held = false;
	job->batch = call(job, (GjRequest){.op = GJ_OP_NEXT}, &reply);
	job->declined = reply.declined;
	if (reply.moved)
	{
		GjStats stats;

		gj_client_stats(job, &stats);
		ereport(NOTICE, errmsg("the join moved from the GPU to the CPU"),
				errdetail_internal("%s", stats.fallback));
	}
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
gj_client_charge(GjJobHandle *job, int64 bytes)
{
	Assert(bytes >= 0);
	tell(job, (GjRequest){.op = GJ_OP_CHARGE, .bytes = bytes});
}

bool
gj_client_ask_room(GjJobHandle *job, int64 bytes)
{
	GjReply reply;

	call(job, (GjRequest){.op = GJ_OP_ASK_ROOM, .bytes = bytes}, &reply);
	return reply.granted;
}

void
gj_client_hold(GjJobHandle *job, int64 bytes)
{
	tell(job, (GjRequest){.op = GJ_OP_HOLD, .bytes = bytes});
}

static char **
slabs_of(GjJobHandle *job)
{
	if (job->slabs == NULL)
		job->slabs =
			MemoryContextAllocZero(GetMemoryChunkContext(job), GJ_MAX_SLABS * sizeof(char *));
	return job->slabs;
}

static int64
ask_for_slab(GjJobHandle *job, GjOp op)
{
	GjRequest request = {.op = op};
	GjReply reply;
	char *slab = gj_exchange_for_slab(job->connection, &request, &reply);

	check_reply(job, &reply);
	if (slab == NULL)
		return -1;
	if (reply.slab < 0 || reply.slab >= GJ_MAX_SLABS)
		elog(ERROR, "the gpujoin engine sent slab number " INT64_FORMAT, (int64) reply.slab);
	slabs_of(job)[reply.slab] = slab;
	return reply.slab;
}

int64
gj_client_add_slab(GjJobHandle *job)
{
	return ask_for_slab(job, GJ_OP_ADD_SLAB);
}

int64
gj_client_need_slab(GjJobHandle *job)
{
	int64 number = ask_for_slab(job, GJ_OP_NEED_SLAB);

	GJ_ENSURE(number >= 0);
	return number;
}

char *
gj_client_map_slab(GjJobHandle *job, int64 number)
{
	GjRequest request = {.op = GJ_OP_SLAB, .index = number};
	GjReply reply;
	char *slab = gj_exchange_for_slab(job->connection, &request, &reply);

	check_reply(job, &reply);
	GJ_ENSURE(slab != NULL || job->failure != NULL);
	return slabs_of(job)[number] = slab;
}

void
gj_client_stats(GjJobHandle *job, GjStats *stats)
{
	GjReply reply;

	call(job, (GjRequest){.op = GJ_OP_STATS}, &reply);
	*stats = reply.stats;
}

GjCacheReply
gj_client_ask_cache(GjJobHandle *job, const GjMapping *buffer, const GjCacheRequest *request)
{
	GjReply reply;

	call(job, (GjRequest){.op = GJ_OP_CACHE, .buffer = buffer->name, .cache = *request}, &reply);
	return reply.cache;
}

bool
gj_ask_cache(const GjCacheRequest *request, GjCacheReply *cache)
{
	GjRequest whole = {.op = GJ_OP_CACHE, .cache = *request};
	GjReply reply;

	if (!gj_ask_once(&whole, &reply))
		return false;
	*cache = reply.cache;
	return true;
}

int
gj_list_devices(GjDeviceInfo devices[GJ_MAX_DEVICES])
{
	GjRequest request = {.op = GJ_OP_DEVICES};
	GjReply reply;
	GjConnection *connection = gj_connect(&request, &reply, false);

	gj_disconnect(connection);
	check_status(connection, &reply.error);
	memcpy(devices, reply.devices.list, sizeof(reply.devices.list));
	return Min(reply.devices.count, GJ_MAX_DEVICES);
}

bool
gj_ask_activity(int64 below, GjActivityReport *report)
{
	GjRequest request = {.op = GJ_OP_ACTIVITY, .index = below};
	GjReply reply;

	if (!gj_ask_once(&request, &reply))
		return false;
	*report = reply.activity;
	return true;
}
