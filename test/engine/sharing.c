/*
 * sharing.c
 *		Jobs that compete for the memory of all.
 */
#include <poll.h>
#include <string.h>

#include "common/wire.h"
#include "engine.h"
#include "client.h"

#define LIMIT_BUFFERS 40
#define LIMIT_BYTES (LIMIT_BUFFERS * (int64_t) GJ_BUFFER_BYTES)

static const GjFormat plane = {GJ_METRIC_L2, GJ_ELEMENT_F64, 2};

/* A job that holds so many buffers. With one thread, its allowance is nine. */
static Client
open_holder(int32_t pid, int buffers)
{
	GjRequest create = {.op = GJ_OP_CREATE, .owner.pid = pid};
	Client client = client_open();

	create.spec = spec_for(GJ_JOB_PAIRS, plane, 1, GJ_SELF_JOIN);
	create.spec.cpu_threads = 1;
	client_do(&client, create);
	while (buffers-- > 0)
		client_op(&client, GJ_OP_BORROW);
	return client;
}

static bool
find_job(int32_t pid, GjActivity *activity)
{
	GjActivityReport report;

	if (!client_expect_report(&report))
		return false;
	for (int i = 0; i < report.count; i++)
		if (report.list[i].owner.pid == pid)
		{
			*activity = report.list[i];
			return true;
		}
	return CHECK(false, "the job of %d is not listed", pid);
}

static void
ask_for_buffer(Client *client)
{
	GjRequest borrow = {.version = GJ_PROTOCOL_VERSION, .op = GJ_OP_BORROW};

	gj_wire_send(client->socket, &borrow, sizeof(borrow), -1);
}

static void
begin_waiting(Client *client, int32_t pid)
{
	double deadline = now() + patience();
	GjActivity job;

	ask_for_buffer(client);
	while (find_job(pid, &job) && job.holdup != GJ_HOLDUP_MEMORY &&
		   CHECK(now() < deadline, "the job of %d does not wait", pid))
		poll(NULL, 0, 1);
}

static void
expect_buffer(Client *client)
{
	if (client_receive(client))
		CHECK(client->buffer != NULL, "no buffer came: %s", client->reply.error.detail);
}

static void
expect_refusal(Client *client, const char *words)
{
	const GjError *error = &client->reply.error;

	if (client_receive(client))
		CHECK(error->status == GJ_ERROR_TOTAL_MEMORY && strstr(error->detail, words) != NULL,
			  "status %d: %s", error->status, error->detail);
}

/* Keeps a job busy for longer than another takes to give up. */
static void
expect_still_waiting(Client *waiter, Client *busy)
{
	struct pollfd answer = {.fd = waiter->socket, .events = POLLIN};

	for (int turn = 0; turn < 15 && client_op(busy, GJ_OP_STATS); turn++)
		CHECK(poll(&answer, 1, 100) == 0, "it did not wait");
}

static void
too_large_alone(Client *clients)
{
	clients[0] = open_holder(1, LIMIT_BUFFERS);
	ask_for_buffer(&clients[0]);
	expect_refusal(&clients[0], "at least 167936 kB, and all joins together may use 163840 kB.");
}

/* A newcomer waits too. */
static void
waits_for_busy(Client *clients)
{
	clients[0] = open_holder(1, 1);
	clients[1] = open_holder(2, LIMIT_BUFFERS - 1);
	begin_waiting(&clients[0], 1);
	clients[2] = open_holder(3, 0);
	begin_waiting(&clients[2], 3);
	expect_still_waiting(&clients[0], &clients[1]);
	client_close(&clients[1]);
	expect_buffer(&clients[0]);
	expect_buffer(&clients[2]);
}

static void
gives_up_on_idle(Client *clients)
{
	clients[0] = open_holder(1, LIMIT_BUFFERS);
	clients[1] = open_holder(2, 0);
	ask_for_buffer(&clients[1]);
	expect_refusal(&clients[1], "nobody is fetching");
	client_op(&clients[0], GJ_OP_START);
}

static void
youngest_gives_way(Client *clients)
{
	clients[0] = open_holder(1, LIMIT_BUFFERS / 2);
	clients[1] = open_holder(2, LIMIT_BUFFERS / 2);
	begin_waiting(&clients[0], 1);
	ask_for_buffer(&clients[1]);
	expect_refusal(&clients[1], "earlier joins");
	client_close(&clients[1]);
	expect_buffer(&clients[0]);
}

/* There is room for a buffer, but not for an allowance. */
static void
sibling_skips_the_queue(Client *clients)
{
	clients[0] = open_holder(1, LIMIT_BUFFERS - 4);
	clients[1] = open_holder(2, 0);
	begin_waiting(&clients[1], 2);
	clients[2] = open_holder(1, 1);
	expect_still_waiting(&clients[1], &clients[0]);
}

static void
waiter_hangs_up(Client *clients)
{
	double deadline = now() + patience();
	GjActivityReport report;

	clients[0] = open_holder(1, LIMIT_BUFFERS);
	clients[1] = open_holder(2, 0);
	begin_waiting(&clients[1], 2);
	client_close(&clients[1]);
	while (client_op(&clients[0], GJ_OP_STATS) && client_expect_report(&report) &&
		   report.jobs > 1 && CHECK(now() < deadline, "its job stays"))
		poll(NULL, 0, 1);
}

static void
limit_is_changed(Client *clients)
{
	GjActivityReport report;

	clients[0] = open_holder(1, 1);
	clients[1] = open_holder(2, LIMIT_BUFFERS - 1);
	begin_waiting(&clients[0], 1);
	shared_engine_limit_memory(2 * LIMIT_BYTES);
	expect_buffer(&clients[0]);
	client_close(&clients[1]);
	shared_engine_limit_memory(LIMIT_BYTES / 4);
	client_close(&clients[0]);
	if (client_expect_rest() && client_expect_report(&report))
		CHECK(report.memory.idle <= LIMIT_BYTES / 4, "the pool did not shrink");
}

static void
run_contest(const char *name, void (*contest)(Client *clients))
{
	Client clients[] = {{.socket = -1}, {.socket = -1}, {.socket = -1}};
	GjActivityReport report;

	if (!test_claim() || !engine_test_begin("memory: %s", name))
		return;
	client_expect_rest();
	shared_engine_limit_memory(LIMIT_BYTES);
	contest(clients);
	if (contest != limit_is_changed && client_expect_report(&report))
		CHECK(report.memory.peak <= LIMIT_BYTES, "the limit was passed");
	for (int i = 0; i < COUNT_OF(clients); i++)
		client_close(&clients[i]);
	shared_engine_limit_memory(0);
	engine_test_end();
}

void
test_sharing(void)
{
	run_contest("a job that is too large alone", too_large_alone);
	run_contest("a job waits for a busy one", waits_for_busy);
	run_contest("a job gives up on an idle one", gives_up_on_idle);
	run_contest("of two that wait, the younger gives way", youngest_gives_way);
	run_contest("a session's second job does not queue", sibling_skips_the_queue);
	run_contest("a waiting job's client hangs up", waiter_hangs_up);
	run_contest("the limit is raised and lowered", limit_is_changed);
}
