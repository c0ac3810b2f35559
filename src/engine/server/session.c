/*
 * session.c
 *		Checks each request of a connection, and keeps track of the buffers lent to it.
 *
 * jobs/job.c has what a request does to its job.
 */
#include "engine/server/session.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/wire.h"
#include "engine/cache/cache.h"
#include "engine/gpu/gpu_search.h"
#include "engine/hash/hash.h"
#include "engine/jobs/job.h"
#include "engine/jobs/spec.h"
#include "engine/runtime/host.h"
#include "engine/runtime/ledger/ledger.h"
#include "engine/runtime/stall.h"

/* How often a wait for a batch looks whether the client is still there. */
#define HANG_UP_CHECK_SECONDS 0.01

/* A connection that only asks caches is closed after this long without a request. */
#define LINE_IDLE_SECONDS 1

/* The most that a client may charge: beyond any machine, and far from overflowing the ledger. */
#define MOST_CLIENT_BYTES ((int64_t) 1 << 50)

typedef struct Session
{
	int socket;
	GjJob *job;
	bool leader;
	GjBuffer *borrowed; /* a list */
	GjBuffer *batch;
	GjInput probe_rows; /* of a streamed job, until the next PROBE */
	GjProbe *probe;
	GjProbe *followed; /* whose batches NEXT takes: probe, or the stream's self probe */
	bool unfinished;   /* see gj_hash_probe() */

	/* Of the request in hand. */
	GjRequest request;
	char *payload; /* of GJ_PAYLOAD_BYTES, for the reply too */
	size_t payload_bytes;
	GjReply reply;
	GjBuffer *lent;   /* goes out with the reply */
	GjBuffer *filled; /* was put with rows */
} Session;

typedef enum Role
{
	ROLE_ANYONE,
	ROLE_NEWCOMER, /* has no job yet */
	ROLE_MEMBER,
	ROLE_LEADER
} Role;

static void
refuse(Session *session, GjStatus status, const char *detail)
{
	session->reply.error.status = status;
	snprintf(session->reply.error.detail, sizeof(session->reply.error.detail), "%s", detail);
}

static void
handle_devices(Session *session)
{
	int gpus = gj_list_gpus(session->reply.devices.list, GJ_MAX_DEVICES - 1);

	assert(gpus < GJ_MAX_DEVICES);
	session->reply.devices.list[gpus] = *gj_host();
	session->reply.devices.count = gpus + 1;
}

static void
handle_activity(Session *session)
{
	GjActivityReport *report = &session->reply.activity;

	report->engine_pid = getpid();
	gj_job_list(session->request.index, report);
	report->memory = gj_ledger_totals();
	report->stall = gj_find_stall(gj_job_quiet_seconds());
}

/* Refuses the request unless its spec can be served. */
static bool
admits_spec(Session *session)
{
	const GjSpec *spec = &session->request.spec;
	GjDeviceInfo gpu;

	if (!gj_spec_is_valid(spec))
		refuse(session, GJ_ERROR_PROTOCOL, "The description of the job is not valid.");
	else if (spec->device == GJ_DEVICE_GPU && !gj_open_gpu(spec->device, &gpu))
		refuse(session, gj_unusable_gpu_status(&gpu), gpu.reason);
	return session->reply.error.status == GJ_OK;
}

static void
handle_create(Session *session)
{
	if (!admits_spec(session))
		return;
	session->job =
		gj_job_create(&session->request.spec, session->request.owner, &session->reply.token);
	if (session->job == NULL)
		refuse(session, GJ_ERROR_SYSTEM, "Could not create a job.");
	else
		session->leader = true;
}

static void
handle_attach(Session *session)
{
	session->job = gj_job_attach(session->request.token);
	if (session->job == NULL)
		refuse(session, GJ_ERROR_NO_JOB, "No running job has this token.");
}

static void
handle_borrow(Session *session)
{
	GjRun *run = gj_job_run(session->job);

	if (!gj_job_charge_buffer(session->job) ||
		(session->lent = gj_ledger_take_buffer(run, gj_run_account(run))) == NULL)
		return;
	session->lent->next = session->borrowed;
	session->borrowed = session->lent;
}

static bool
is_streamed(const Session *session)
{
	return (gj_job_spec(session->job)->flags & GJ_STREAMED) != 0;
}

static const char *
keep_rows(Session *session, GjBuffer *buffer, GjRowsHeader rows)
{
	if (!is_streamed(session) || rows.side != GJ_SIDE_PROBE)
		return gj_job_put(session->job, buffer, rows);
	return gj_input_add(gj_job_run(session->job), gj_job_spec(session->job), &session->probe_rows,
						buffer, rows);
}

/* The link to the buffer that the request names, which leads to NULL if that is not borrowed. */
static GjBuffer **
borrowed_link(Session *session)
{
	GjBuffer **link = &session->borrowed;

	while (*link != NULL && (*link)->name != session->request.buffer)
		link = &(*link)->next;
	return link;
}

static void
handle_put_rows(Session *session)
{
	GjBuffer **link = borrowed_link(session);
	const char *problem = "The connection has not borrowed this buffer.";
	GjBuffer *rest;

	if (*link != NULL)
	{
		rest = (*link)->next;
		problem = keep_rows(session, *link, session->request.rows);
	}
	if (problem != NULL)
	{
		refuse(session, GJ_ERROR_PROTOCOL, problem);
		return;
	}
	session->filled = *link;
	*link = rest;
}

static void
handle_reopen(Session *session)
{
	if (gj_job_started(session->job) || session->request.index < 0)
		refuse(session, GJ_ERROR_PROTOCOL, "The job has started, or the index is negative.");
	else
		session->lent = gj_job_reopen(session->job, session->request.index, &session->reply.rows);
}

static void
handle_sort_ids(Session *session)
{
	if (!gj_job_sort_ids(session->job, &session->request.id_sort, &session->reply.id_table))
		refuse(session, GJ_ERROR_PROTOCOL, "The job has started, or its records have no such ids.");
}

static void
handle_start(Session *session)
{
	const GjRequest *request = &session->request;
	GjSpec spec = gj_job_copy_spec(session->job);

	spec.eps = request->spec.eps;
	if (!session->leader && !is_streamed(session))
		refuse(session, GJ_ERROR_PROTOCOL, "Only the leader starts a job that is not streamed.");
	else if (request->sets_eps && !(is_streamed(session) && gj_spec_is_valid(&spec)))
		refuse(session, GJ_ERROR_PROTOCOL, "The job is not streamed, or eps is not valid.");
	else if (!gj_job_start(session->job, request->sets_eps ? &spec.eps : NULL))
		refuse(session, GJ_ERROR_PROTOCOL, "The job has already started.");
}

static void
return_batch(Session *session)
{
	if (session->batch != NULL)
		gj_ledger_give_back(session->batch);
	session->batch = NULL;
}

static const char *
check_probe(const GjSpec *spec, const GjRequest *request)
{
	if (spec->kind == GJ_JOB_NEAREST && request->k < 1)
		return "k is below 1.";
	if (spec->kind == GJ_JOB_HASH && request->op == GJ_OP_SELF_PROBE)
		return "A hash join does not probe itself.";
	if (spec->kind == GJ_JOB_HASH && !gj_hash_k_is_valid(spec, request->k))
		return "A hash join does not take this k.";
	return NULL;
}

/* The connection's own probe is dropped, even if its batches were not all fetched. */
static void
handle_probe(Session *session)
{
	GjStream *stream = gj_job_stream(session->job);
	const char *problem = stream != NULL ? check_probe(gj_job_spec(session->job), &session->request)
										 : "The job is not streamed, or has not started.";

	if (problem != NULL)
	{
		refuse(session, GJ_ERROR_PROTOCOL, problem);
		return;
	}
	return_batch(session);
	gj_probe_close(session->probe);
	session->probe = NULL;
	if (session->request.op == GJ_OP_SELF_PROBE)
		session->followed = gj_self_probe(stream, session->request.k);
	else
		session->followed = session->probe =
			gj_probe_start(stream, &session->probe_rows, session->request.k, &session->unfinished);
}

static void
handle_next(Session *session)
{
	struct pollfd peer = {.fd = session->socket, .events = POLLRDHUP};
	const GjProbe *probe = session->followed;
	GjRun *run = probe != NULL ? gj_probe_run(probe) : gj_job_run(session->job);
	GjFetch outcome;

	return_batch(session);
	if (is_streamed(session) ? probe == NULL : !gj_job_started(session->job))
	{
		refuse(session, GJ_ERROR_PROTOCOL, "The job, or a probe, has not started.");
		return;
	}
	while ((outcome = gj_run_fetch(run, HANG_UP_CHECK_SECONDS, &session->batch)) == GJ_FETCH_LATER)
		if (poll(&peer, 1, 0) > 0)
		{
			refuse(session, GJ_ERROR_PROTOCOL, "The connection was shut down.");
			return;
		}
	assert((outcome == GJ_FETCH_BATCH) == (session->batch != NULL));
	session->lent = session->batch;
	session->reply.moved = gj_run_announce_fallback(run);
	session->reply.declined =
		outcome == GJ_FETCH_END && probe != NULL && gj_probe_was_declined(probe);
	session->reply.batch_rows = session->batch != NULL ? session->batch->rows : 0;
}

static void
handle_stats(Session *session)
{
	session->reply.stats = gj_run_stats(gj_job_run(session->job));
}

static void
handle_add_slab(Session *session)
{
	session->lent =
		gj_slabs_add(gj_job_slabs(session->job), gj_job_run(session->job), &session->reply.slab);
}

static void
handle_need_slab(Session *session)
{
	session->lent =
		gj_slabs_need(gj_job_slabs(session->job), gj_job_run(session->job), &session->reply.slab);
}

static void
handle_slab(Session *session)
{
	session->lent = gj_slabs_find(gj_job_slabs(session->job), session->request.index);
	if (session->lent == NULL)
		refuse(session, GJ_ERROR_PROTOCOL, "The job has no slab of this number.");
}

static void
handle_client_memory(Session *session)
{
	const GjRequest *request = &session->request;

	if (request->bytes < 0 || request->bytes > MOST_CLIENT_BYTES)
		refuse(session, GJ_ERROR_PROTOCOL, "The number of bytes is out of range.");
	else
		session->reply.granted =
			gj_job_charge_client(session->job, request->bytes, request->op == GJ_OP_CHARGE);
}

static void
handle_hold(Session *session)
{
	if (session->request.bytes > MOST_CLIENT_BYTES ||
		!gj_job_hold(session->job, session->request.bytes))
		refuse(session, GJ_ERROR_PROTOCOL, "The number of bytes is out of range.");
}

static void
handle_cache(Session *session)
{
	const GjRequest *request = &session->request;
	const GjBuffer *lent = *borrowed_link(session);
	bool needs_buffer = request->cache.action == GJ_CACHE_COPY;
	const char *problem = "The request cannot have, or cannot do without, a borrowed buffer.";

	if (request->cache.action == GJ_CACHE_SEARCH && !admits_spec(session))
		return;
	if (needs_buffer == (lent != NULL) || request->cache.action == GJ_CACHE_FEED)
		problem = gj_cache_answer(
			&request->cache, &request->spec, lent != NULL ? lent->memory : session->payload,
			lent != NULL ? GJ_BUFFER_BYTES : session->payload_bytes, &session->reply.cache);
	if (problem != NULL)
		refuse(session, GJ_ERROR_PROTOCOL, problem);
}

static const struct
{
	void (*handle)(Session *session);
	Role role;
} operations[GJ_OP_COUNT] = {
	[GJ_OP_DEVICES] = {handle_devices, ROLE_ANYONE},
	[GJ_OP_CREATE] = {handle_create, ROLE_NEWCOMER},
	[GJ_OP_ATTACH] = {handle_attach, ROLE_NEWCOMER},
	[GJ_OP_BORROW] = {handle_borrow, ROLE_MEMBER},
	[GJ_OP_PUT_ROWS] = {handle_put_rows, ROLE_MEMBER},
	[GJ_OP_REOPEN] = {handle_reopen, ROLE_LEADER},
	[GJ_OP_START] = {handle_start, ROLE_MEMBER},
	[GJ_OP_NEXT] = {handle_next, ROLE_MEMBER},
	[GJ_OP_STATS] = {handle_stats, ROLE_MEMBER},
	[GJ_OP_PROBE] = {handle_probe, ROLE_MEMBER},
	[GJ_OP_ACTIVITY] = {handle_activity, ROLE_NEWCOMER},
	[GJ_OP_ADD_SLAB] = {handle_add_slab, ROLE_MEMBER},
	[GJ_OP_SLAB] = {handle_slab, ROLE_MEMBER},
	[GJ_OP_SELF_PROBE] = {handle_probe, ROLE_MEMBER},
	[GJ_OP_CHARGE] = {handle_client_memory, ROLE_MEMBER},
	[GJ_OP_ASK_ROOM] = {handle_client_memory, ROLE_MEMBER},
	[GJ_OP_SORT_IDS] = {handle_sort_ids, ROLE_LEADER},
	[GJ_OP_HOLD] = {handle_hold, ROLE_LEADER},
	[GJ_OP_NEED_SLAB] = {handle_need_slab, ROLE_LEADER},
	[GJ_OP_CACHE] = {handle_cache, ROLE_ANYONE},
};

static bool
has_role(const Session *session, Role role)
{
	if (role == ROLE_LEADER)
		return session->leader;
	return role == ROLE_ANYONE || (role == ROLE_MEMBER) == (session->job != NULL);
}

/* Puts the job's failure, if it has one, in place of the reply. */
static bool
report_failure(Session *session)
{
	if (session->job == NULL || session->request.op == GJ_OP_STATS ||
		!gj_run_failed(gj_job_run(session->job), &session->reply.error))
		return false;
	session->lent = NULL;
	return true;
}

static void
answer(Session *session, ssize_t size)
{
	GjOp op = session->request.op;

	if (size >= (ssize_t) sizeof(uint32_t) && session->request.version != GJ_PROTOCOL_VERSION)
		refuse(session, GJ_ERROR_VERSION, "The engine is of another version than the library.");
	else if (session->payload_bytes > (op == GJ_OP_CACHE ? GJ_PAYLOAD_BYTES : 0) ||
			 (unsigned) op >= GJ_OP_COUNT)
		refuse(session, GJ_ERROR_PROTOCOL, "The request is malformed.");
	else if (!has_role(session, operations[op].role))
		refuse(session, GJ_ERROR_PROTOCOL, "The request is out of turn.");
	else if (!report_failure(session))
	{
		assert(operations[op].handle != NULL);
		operations[op].handle(session);
		report_failure(session);
	}
}

/* Answers a request, and tells the ledger, which waits only for jobs whose clients are active. */
static void
attend(Session *session, ssize_t size)
{
	GjAccount *account = session->job != NULL ? gj_run_account(gj_job_run(session->job)) : NULL;

	if (account != NULL)
		gj_account_begin_request(account);
	answer(session, size);
	if (account != NULL)
		gj_account_end_request(account);
}

static void
leave_job(Session *session)
{
	GjRun *run = gj_job_run(session->job);

	/* First, so that a probe that is building the index for everyone stops too. */
	if (gj_job_depart(session->job, session->leader))
		gj_run_cancel(run);

	/* Closing counts as a request, so that other jobs wait for the memory that it will free. */
	gj_account_begin_request(gj_run_account(run));
	gj_probe_close(session->probe);
	gj_account_end_request(gj_run_account(run));
	gj_input_clear(run, &session->probe_rows);
	return_batch(session);
	while (session->borrowed != NULL)
	{
		GjBuffer *buffer = session->borrowed;

		session->borrowed = buffer->next;
		gj_ledger_give_back(buffer);
		gj_run_charge(run, -(int64_t) GJ_BUFFER_BYTES);
	}
	gj_job_leave(session->job);
}

/* Waits for a request, and returns its size: 0 or less once the connection has ended. */
static ssize_t
receive(Session *session)
{
	ssize_t size = gj_wire_receive_parts(session->socket,
										 (struct iovec[]){{&session->request, sizeof(GjRequest)},
														  {session->payload, GJ_PAYLOAD_BYTES}},
										 NULL);

	session->payload_bytes = (size_t) size - sizeof(GjRequest);
	return size;
}

static bool
send_reply(Session *session)
{
	GjReply *reply = &session->reply;
	bool has_matches = session->request.op == GJ_OP_CACHE && reply->error.status == GJ_OK &&
					   session->request.cache.action != GJ_CACHE_COPY;
	size_t bytes = has_matches ? reply->cache.count * sizeof(GjCacheMatch) : 0;

	reply->buffer = session->lent != NULL ? session->lent->name : 0;
	return gj_wire_send_parts(session->socket,
							  (struct iovec[]){{reply, sizeof(GjReply)}, {session->payload, bytes}},
							  session->lent != NULL ? session->lent->fd : -1) == 0;
}

/* A backend keeps its connection to the caches between queries, and can always make another. */
static void
note_line(const Session *session, atomic_bool *is_line)
{
	bool is_now = session->job == NULL && session->request.op == GJ_OP_CACHE;
	struct timeval patience = {is_now ? LINE_IDLE_SECONDS : 0};

	if (atomic_exchange(is_line, is_now) != is_now)
		setsockopt(session->socket, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
}

bool
gj_session_serve(int socket, atomic_bool *is_line)
{
	Session session = {.socket = socket, .payload = malloc(GJ_PAYLOAD_BYTES)};
	ssize_t size;

	gj_ledger_watch(socket);
	while (session.payload != NULL && (size = receive(&session)) > 0)
	{
		memset(&session.reply, 0, sizeof(GjReply));
		session.reply.version = GJ_PROTOCOL_VERSION;
		session.lent = session.filled = NULL;
		attend(&session, size);
		note_line(&session, is_line);
		if (!send_reply(&session))
			break;

		/* This follows the reply, so that it overlaps the client's filling of its next buffer. */
		if (session.filled != NULL)
			gj_job_work_ahead(session.job, session.filled, session.request.rows);
	}

	if (session.job != NULL)
		leave_job(&session);
	free(session.payload);
	return session.job != NULL ||
		   (session.request.op == GJ_OP_CACHE ? session.request.cache.action != GJ_CACHE_DESCRIBE
											  : session.request.op != GJ_OP_ACTIVITY);
}
