/*
 * fuzz.c
 *		Seeded jobs whose requests are now and then changed, cut, reordered or hung up on.
 *
 * Nothing is known of what such a job returns. The engine has to answer, to let go of everything
 * once the connections have closed, and to do a proper join afterwards.
 */
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/wire.h"
#include "engine.h"
#include "hostile.h"
#include "trial.h"

#define ROUNDS 8
#define CONNECTIONS 3
#define MOST_ROWS 700
#define MOST_BATCHES 12

/* How long to wait for a join that may rightly take hours. */
#define VAST_MILLISECONDS 30

typedef struct Episode
{
	Random random;
	GjSpec spec; /* as the engine has accepted it */
	int32_t dims;
	uint64_t token;
	Client clients[CONNECTIONS]; /* the first is the leader */
	bool vast;                   /* the engine has accepted a count of rows that was changed */
	int batches;
} Episode;

/* Returns whether there is a reply and it is no error. */
static bool
await_reply(Episode *episode, Client *client)
{
	struct pollfd answer = {.fd = client->socket, .events = POLLIN};

	if (episode->vast && poll(&answer, 1, VAST_MILLISECONDS) == 0)
	{
		client_close(client);
		return false;
	}
	return client_receive(client) &&
		   CHECK((unsigned) client->reply.error.status < GJ_STATUS_COUNT,
				 "the status is unknown") &&
		   CHECK(client->reply.error.status != GJ_ERROR_GPU, "%s", client->reply.error.detail) &&
		   client->reply.error.status == GJ_OK;
}

static void
send_wrong_size(Episode *episode, Client *client, GjRequest request)
{
	GjRequest twice[2] = {request, request};
	size_t size = 1 + random_below(&episode->random, sizeof(twice));

	if (size != sizeof(request) && client_exchange(client, twice, size))
		CHECK(client->reply.error.status != GJ_OK, "a request of %zu bytes was accepted", size);
}

/* Sends it as it is, or with a descriptor that nobody asked for. */
static bool
send_request(Episode *episode, Client *client, GjRequest request)
{
	int stray = one_in(&episode->random, 20) ? memfd_create("stray", MFD_CLOEXEC) : -1;
	int failed = gj_wire_send(client->socket, &request, sizeof(request), stray);

	if (stray >= 0)
		close(stray);
	if (!CHECK(failed == 0, "the engine closed the connection"))
		shared_engine_broke(false);
	return failed == 0;
}

static bool
exchange(Episode *episode, Client *client, GjRequest request)
{
	if (client->socket < 0 || !send_request(episode, client, request))
		return false;
	if (one_in(&episode->random, 150))
	{
		client_close(client);
		return false;
	}
	if (!await_reply(episode, client))
		return false;
	if (request.op == GJ_OP_CREATE && client == episode->clients)
	{
		episode->spec = request.spec;
		episode->token = client->reply.token;
	}
	episode->vast |= request.op == GJ_OP_PUT_ROWS && request.rows.count > MOST_ROWS;
	episode->batches += request.op == GJ_OP_NEXT && client->buffer != NULL;
	return true;
}

/* One step of a job. Returns whether the engine accepted it, changed or not. */
static bool
step(Episode *episode, Client *client, GjRequest request)
{
	Random *random = &episode->random;
	GjRequest stranger;

	request.version = GJ_PROTOCOL_VERSION;
	stranger = request;
	stranger.op = random_below(random, GJ_OP_COUNT);
	if (one_in(random, 40) && stranger.op != GJ_OP_DEVICES)
		exchange(episode, client, stranger);
	if (one_in(random, 40) && client->socket >= 0)
		send_wrong_size(episode, client, request);
	while (one_in(random, request.op == GJ_OP_CREATE ? 3 : 20))
		hostile_change(random, &request);
	return exchange(episode, client, request);
}

static Client *
any_client(Episode *episode)
{
	int number = (int) random_below(&episode->random, CONNECTIONS);
	Client *client = &episode->clients[number];

	if (client->socket < 0 && number > 0)
	{
		*client = client_open();
		step(episode, client, (GjRequest){.op = GJ_OP_ATTACH, .token = episode->token});
	}
	return client;
}

static void
put_rows(Episode *episode, Client *client, GjSide side)
{
	Random *random = &episode->random;
	GjRowsHeader rows = {.side = side, .dims = one_in(random, 12) ? 0 : episode->dims};

	rows.count = (int32_t) random_below(random, one_in(random, 4) ? 4 : MOST_ROWS);
	if (!step(episode, client, (GjRequest){.op = GJ_OP_BORROW}) || client->buffer == NULL)
		return;
	hostile_rows(random, &episode->spec, rows, client->buffer);
	step(episode, client,
		 (GjRequest){.op = GJ_OP_PUT_ROWS, .buffer = client->reply.buffer, .rows = rows});
}

static void
fetch_some(Episode *episode, Client *client)
{
	for (int64_t left = 1 + random_below(&episode->random, MOST_BATCHES); left > 0; left--)
		if (!step(episode, client, (GjRequest){.op = GJ_OP_NEXT}) || client->buffer == NULL)
			return;
}

static void
probe_some(Episode *episode)
{
	for (int64_t left = 1 + random_below(&episode->random, 4); left > 0; left--)
	{
		Client *client = any_client(episode);
		int64_t k = random_below(&episode->random, episode->spec.kind == GJ_JOB_HASH ? 2 : 30);
		GjOp op = one_in(&episode->random, 4) ? GJ_OP_SELF_PROBE : GJ_OP_PROBE;

		put_rows(episode, client, GJ_SIDE_PROBE);
		step(episode, client, (GjRequest){.op = op, .k = k});
		if (!one_in(&episode->random, 4))
			fetch_some(episode, client);
	}
}

static void
play(Episode *episode)
{
	Random *random = &episode->random;
	Client *leader = episode->clients;
	bool streamed;

	if (!step(episode, leader, (GjRequest){.op = GJ_OP_CREATE, .spec = hostile_spec(random)}) ||
		episode->token == 0)
		return;
	streamed = (episode->spec.flags & GJ_STREAMED) != 0;
	episode->dims = hostile_dims(random, &episode->spec);
	for (int64_t left = 1 + random_below(random, 3); left > 0; left--)
	{
		put_rows(episode, any_client(episode), GJ_SIDE_BUILD);
		if (!streamed && (episode->spec.flags & GJ_SELF_JOIN) == 0)
			put_rows(episode, any_client(episode), GJ_SIDE_PROBE);
	}
	step(episode, leader, (GjRequest){.op = GJ_OP_REOPEN, .index = random_below(random, 4)});
	step(episode, any_client(episode), (GjRequest){.op = GJ_OP_ADD_SLAB});
	step(episode, leader, (GjRequest){.op = GJ_OP_SLAB, .index = random_below(random, 2)});
	step(episode, leader, (GjRequest){.op = GJ_OP_HOLD, .bytes = random_below(random, 9999) - 999});
	if (one_in(random, 8))
		step(episode, leader,
			 (GjRequest){.op = GJ_OP_SORT_IDS, .id_sort.fixed_bytes = random_below(random, 20)});
	step(episode, leader, (GjRequest){.op = GJ_OP_START});
	if (streamed)
		probe_some(episode);
	else
		fetch_some(episode, any_client(episode));
	step(episode, leader, (GjRequest){.op = GJ_OP_STATS});
}

/* Returns whether the job came as far as returning rows. */
static bool
run_episode(uint64_t number)
{
	Episode episode = {.random = {number}, .clients = {client_open()}};

	for (int i = 1; i < CONNECTIONS; i++)
		episode.clients[i].socket = -1;
	play(&episode);
	client_expect_report(NULL);
	for (int i = 0; i < CONNECTIONS; i++)
		client_close(&episode.clients[(i + number) % CONNECTIONS]);
	client_expect_rest();
	if (test_failed())
		test_note(", in episode %" PRIu64 " (kind %d, metric %d, method %d, flags %#x)", number,
				  episode.spec.kind, episode.spec.metric, episode.spec.method, episode.spec.flags);
	return episode.batches > 0;
}

static void
run_round(int round)
{
	Trial trial = trial_begin(
		"fuzz", (Data){{GJ_METRIC_L2, GJ_ELEMENT_F64, 2}, PATTERN_UNIFORM, 500, .neighbors = 8});
	int64_t episodes = 0;
	int64_t fruitful = 0;

	for (int64_t i = round; i < options.fuzz_episodes && !test_failed(); i += ROUNDS, episodes++)
		fruitful += run_episode(options.fuzz_first + i);
	if (!test_failed())
	{
		CHECK(episodes < 100 || fruitful > episodes / 10, "too few jobs reach the matchers");
		trial_check(&trial, (Variant){0});
		test_note(", %" PRId64 " of %" PRId64 " jobs returned rows", fruitful, episodes);
	}
	trial_end(&trial);
}

void
test_fuzz(void)
{
	for (int round = 0; round < ROUNDS; round++)
		if (test_claim() && engine_test_begin("fuzz: round %d", round + 1))
		{
			run_round(round);
			engine_test_end();
		}
}
