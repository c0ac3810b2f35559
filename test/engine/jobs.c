/*
 * jobs.c
 *		Jobs with several connections, jobs that fail, and jobs that are left unfinished.
 */
#include <inttypes.h>
#include <math.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "engine.h"
#include "trial.h"

#define WORKERS 3

static const GjFormat plane = {GJ_METRIC_L2, GJ_ELEMENT_F64, 2};

/* One worker takes a batch and never comes back. The others share the rest. */
static void
several_connections(Trial *trial, Client *leader)
{
	GjSpec spec = trial_spec(trial, (Variant){.batch_rows = 50});
	Audit audit = audit_begin(&trial->oracle, spec);
	const Table *table = &trial->oracle.build;
	Client workers[WORKERS];
	uint64_t token;

	client_create(leader, spec);
	token = leader->reply.token;
	for (int i = 0; i < WORKERS; i++)
	{
		client_attach(&workers[i], token);
		client_load(&workers[i], GJ_SIDE_BUILD, table, table->count * i / WORKERS,
					table->count * (i + 1) / WORKERS);
	}

	/* Its rows stay, and the buffer that it leaves with is not part of the job. */
	client_op(&workers[0], GJ_OP_BORROW);
	client_close(&workers[0]);
	client_op(leader, GJ_OP_START);
	client_attach(&workers[0], token);
	for (int turn = 0; !test_failed(); turn++)
	{
		Client *worker = &workers[turn == 0 ? 0 : 1 + turn % (WORKERS - 1)];

		if (!client_next(worker))
			break;
		audit_batch(&audit, worker);
	}
	audit_rest(&audit, leader);
	audit_end(&audit);
	for (int i = 0; i < WORKERS; i++)
		client_close(&workers[i]);
}

/* The rows arrive without ids and groups, which the leader then writes in place. */
static void
reopen(Trial *trial, Client *leader)
{
	GjSpec spec = trial_spec(trial, (Variant){.flags = GJ_CHECK_BUILD_IDS});
	Audit audit = audit_begin(&trial->oracle, spec);
	const Table *table = &trial->oracle.build;
	size_t key_bytes = gj_position_offset(table->grouped);
	Table blank = *table;
	int64_t row = 0;

	blank.records = allocate(table->count, table->stride);
	for (int64_t i = 0; i < table->count; i++)
		memcpy(table_position(&blank, i), table_position(table, i), table->stride - key_bytes);
	client_create(leader, spec);
	client_load(leader, GJ_SIDE_BUILD, &blank, 0, 100);
	client_load(leader, GJ_SIDE_BUILD, &blank, 100, table->count);
	free(blank.records);

	for (int64_t index = 0;
		 client_do(leader, (GjRequest){.op = GJ_OP_REOPEN, .index = index}) &&
		 leader->buffer != NULL &&
		 CHECK(row + leader->reply.rows.count <= table->count, "too many rows were reopened");
		 index++)
		for (int32_t i = 0; i < leader->reply.rows.count; i++)
			memcpy(leader->buffer + i * table->stride, table_record(table, row++), key_bytes);
	client_op(leader, GJ_OP_START);
	audit_rest(&audit, leader);
	audit_end(&audit);
}

static void
expect_repeat(Client *leader, GjSide side, int64_t id)
{
	const GjError *error = &leader->reply.error;

	if (client_fails(leader, GJ_ERROR_DUPLICATE_ID) && (error->side != side || error->id != id))
		test_fail("id %" PRId64 " of side %d is blamed", error->id, error->side);
	client_expect(leader, (GjRequest){.op = GJ_OP_BORROW}, GJ_ERROR_DUPLICATE_ID);
	client_op(leader, GJ_OP_STATS);
}

static void
repeated_probe_id(Trial *trial, Client *leader)
{
	const Table *table = &trial_oracle(trial)->build;

	client_create(leader, spec_for(GJ_JOB_PAIRS, plane, 1,
								   GJ_GROUPED | GJ_CHECK_BUILD_IDS | GJ_CHECK_PROBE_IDS));
	client_load(leader, GJ_SIDE_BUILD, table, 0, table->count);
	client_load(leader, GJ_SIDE_PROBE, table, 0, table->count);
	client_load(leader, GJ_SIDE_PROBE, table, 77, 78);
	expect_repeat(leader, GJ_SIDE_PROBE, id_of_row(77));
}

static void
repeated_id_without_position(Trial *trial, Client *leader)
{
	GjCount unplaced = {id_of_row(0), 0};

	client_create(leader, trial_spec(trial, (Variant){.flags = GJ_CHECK_BUILD_IDS}));
	client_load(leader, GJ_SIDE_BUILD, &trial->oracle.build, 0, trial->oracle.build.count);
	client_put(leader, (GjRowsHeader){GJ_SIDE_BUILD, 0, 1}, &unplaced, sizeof(unplaced));
	expect_repeat(leader, GJ_SIDE_BUILD, unplaced.id);
}

static void
counts_without_positions(Trial *trial, Client *leader)
{
	static const GjCount unplaced[] = {{5, GJ_NULL_COUNT}, {6, 0}};

	client_create(leader, trial_spec(trial, (Variant){.kind = GJ_JOB_COUNTS}));
	client_put(leader, (GjRowsHeader){GJ_SIDE_BUILD, 0, 2}, unplaced, sizeof(unplaced));
	client_op(leader, GJ_OP_START);
	if (!client_next(leader) || leader->reply.batch_rows != 2 ||
		memcmp(leader->buffer, unplaced, sizeof(unplaced)) != 0 || client_next(leader))
		test_fail("the rows did not come back as they were sent");
}

static void
empty_side(Trial *trial, Client *leader)
{
	const Table *table = &trial_oracle(trial)->build;

	for (GjSide side = 0; side < GJ_SIDE_COUNT; side++)
	{
		client_create(leader, spec_for(GJ_JOB_PAIRS, plane, INFINITY, GJ_GROUPED));
		client_load(leader, side, table, 0, table->count);
		client_op(leader, GJ_OP_START);
		if (client_next(leader))
			test_fail("there is a result");
		client_close(leader);
		*leader = client_open();
	}
}

/* Wherever in the job the limit is reached, the answer is that error or the whole result. */
static void
host_memory_limit(Trial *trial, Client *leader)
{
	GjSpec spec = trial_spec(trial, (Variant){0});
	const Table *table = &trial->oracle.build;
	bool enough = false;

	spec.host_memory_limit = 1024;
	client_create(leader, spec);
	client_expect(leader, (GjRequest){.op = GJ_OP_BORROW}, GJ_ERROR_HOST_MEMORY);
	for (int64_t spare = 64; !enough && !test_failed(); spare += spare / 2)
	{
		Audit audit = audit_begin(&trial->oracle, spec);
		GjRequest request = {.version = GJ_PROTOCOL_VERSION, .op = GJ_OP_START};
		Client client = client_open();

		spec.host_memory_limit = (int64_t) GJ_BUFFER_BYTES + spare;
		client_create(&client, spec);
		client_load(&client, GJ_SIDE_BUILD, table, 0, table->count);
		client_exchange(&client, &request, sizeof(request));
		request.op = GJ_OP_NEXT;
		while (client_exchange(&client, &request, sizeof(request)) && client.buffer != NULL)
			audit_batch(&audit, &client);
		enough = client.reply.error.status != GJ_ERROR_HOST_MEMORY;
		if (enough)
			audit_end(&audit);
		else
			free(audit.seen);
		if (enough && client_op(&client, GJ_OP_STATS) &&
			client.reply.stats.host_bytes > spec.host_memory_limit)
			test_fail("it used %" PRId64 " bytes", client.reply.stats.host_bytes);
		client_close(&client);
	}
}

static void
device_memory_limit(Trial *trial, Client *leader)
{
	GjSpec spec = trial_spec(trial, (Variant){0});
	Audit audit = audit_begin(&trial->oracle, spec);

	spec.device_memory_limit = 1024;
	if (options.device == GJ_DEVICE_GPU)
	{
		client_create(leader, spec);
		client_load(leader, GJ_SIDE_BUILD, &trial->oracle.build, 0, trial->oracle.build.count);
		client_fails(leader, GJ_ERROR_DEVICE_MEMORY);
		client_close(leader);
		*leader = client_open();
	}
	spec.device = GJ_DEVICE_AUTO;
	trial_start(trial, leader, spec, 1);
	audit_rest(&audit, leader);
	audit_end(&audit);
}

/* Starts a join of equal rows, whose result nobody could wait for. Returns its token. */
static uint64_t
start_endless(Client *leader, GjJobKind kind, GjMethod method)
{
	Table table = table_make(plane, PATTERN_EQUAL, options.wrapper != NULL ? 3000 : 200000, 0, 1);
	GjSpec spec = spec_for(kind, plane, 1, GJ_SELF_JOIN);
	uint64_t token;

	spec.method = method;
	client_create(leader, spec);
	token = leader->reply.token;
	client_load(leader, GJ_SIDE_BUILD, &table, 0, table.count);
	client_op(leader, GJ_OP_START);
	free(table.records);
	return token;
}

static void
abandoned_job(Trial *trial, Client *leader)
{
	double deadline = now() + patience();

	start_endless(leader, GJ_JOB_PAIRS, GJ_METHOD_AUTO);
	while (client_op(leader, GJ_OP_STATS) && leader->reply.stats.suspensions == 0 &&
		   CHECK(now() < deadline, "the join was never suspended"))
		poll(NULL, 0, 2);
	trial_check(trial, (Variant){0});
	if (client_op(leader, GJ_OP_STATS) && leader->reply.stats.batches > 300)
		test_fail("%" PRId64 " batches are waiting", leader->reply.stats.batches);
	for (int batch = 0; batch < 20; batch++)
		if (!client_next(leader))
			test_fail("the join did not resume");
}

static void
closed_mid_join(Trial *trial, Client *unused)
{
	(void) unused;
	for (GjMethod method = GJ_METHOD_GRID; method < GJ_METHOD_COUNT; method++)
	{
		GjRequest next = {.version = GJ_PROTOCOL_VERSION, .op = GJ_OP_NEXT};
		double deadline = now() + patience();
		Client leader = client_open();
		Client worker;

		client_attach(&worker, start_endless(&leader, GJ_JOB_PAIRS, method));
		client_next(&worker);
		client_close(&leader);
		while (client_exchange(&worker, &next, sizeof(next)) && worker.buffer != NULL &&
			   now() < deadline)
			continue;
		if (worker.reply.error.status != GJ_ERROR_NO_JOB)
			test_fail("a worker of a closed job got status %d", worker.reply.error.status);
		client_close(&worker);

		leader = client_open();
		start_endless(&leader, GJ_JOB_COUNTS, method);
		poll(NULL, 0, 30);
		client_close(&leader);
	}
	trial_check(trial, (Variant){0});
}

/* As when one query reads two joins in step. */
static void
interleaved_jobs(Trial *trial, Client *unused)
{
	Client clients[GJ_METHOD_COUNT];
	Audit audits[GJ_METHOD_COUNT];
	bool more = true;

	(void) unused;
	for (GjMethod method = 0; method < GJ_METHOD_COUNT; method++)
	{
		GjSpec spec = trial_spec(trial, (Variant){.method = method, .batch_rows = 50});

		clients[method] = client_open();
		audits[method] = audit_begin(&trial->oracle, spec);
		trial_start(trial, &clients[method], spec, 1);
	}
	for (int turn = 0; more && !test_failed(); turn = (turn + 1) % GJ_METHOD_COUNT)
		if ((more = client_next(&clients[turn])))
			audit_batch(&audits[turn], &clients[turn]);
	for (int i = 0; i < GJ_METHOD_COUNT; i++)
	{
		audit_rest(&audits[i], &clients[i]);
		audit_end(&audits[i]);
		client_close(&clients[i]);
	}
}

static void
suggested_eps(Trial *trial, Client *leader)
{
	GjSpec spec = trial_spec(trial, (Variant){.kind = GJ_JOB_SUGGEST});
	Oracle at_eps;
	double neighbors;

	spec.neighbors = 10;
	if (!trial_start(trial, leader, spec, 1) || !CHECK(client_next(leader), "nothing is suggested"))
		return;
	at_eps = oracle_make(trial->oracle.build, trial->oracle.build,
						 ((const GjMatch *) leader->buffer)->distance);
	neighbors = (double) at_eps.starts[at_eps.probe.count] / (double) at_eps.probe.count - 1;
	if (fabs(neighbors - spec.neighbors) > 2)
		test_fail("eps %g gives a row %g neighbors", at_eps.eps, neighbors);
	oracle_free(&at_eps);
}

void
test_jobs(void)
{
	static const struct
	{
		const char *name;
		void (*run)(Trial *trial, Client *leader);
	} tests[] = {{"several connections load and fetch", several_connections},
				 {"ids are written after loading", reopen},
				 {"a probe id repeats", repeated_probe_id},
				 {"a row without a position repeats an id", repeated_id_without_position},
				 {"rows without positions are counted", counts_without_positions},
				 {"one side is empty", empty_side},
				 {"the host memory limit", host_memory_limit},
				 {"the device memory limit", device_memory_limit},
				 {"an abandoned job blocks no other", abandoned_job},
				 {"the leader closes in mid-join", closed_mid_join},
				 {"jobs are read in turns", interleaved_jobs},
				 {"an eps is suggested", suggested_eps}};
	Trial trial =
		trial_begin("job", (Data){plane, PATTERN_UNIFORM, 1001, .groups = 2, .neighbors = 8});

	for (int i = 0; i < COUNT_OF(tests); i++)
		if (engine_test_begin("job: %s", tests[i].name))
		{
			Client leader = client_open();

			tests[i].run(&trial, &leader);
			client_close(&leader);
			engine_test_end();
		}
	trial_end(&trial);
}
