/*
 * hash_jobs.c
 *		What a hash job refuses, how it ends early, and the work that it must avoid.
 */
#include <string.h>

#include "engine.h"
#include "keyed.h"

static const GjEquality pairs = {.key_bytes = 4, .formats = {{.id_bytes = 4}, {.id_bytes = 4}}};

/* count(*), and the sum of a column of each side. */
static const GjEquality sums = {
	.key_bytes = 4,
	.aggregate_count = 3,
	.formats = {{.column_count = 1, .column_bytes = {8}}, {.column_count = 1, .column_bytes = {4}}},
	.aggregates = {{GJ_FUNCTION_COUNT_ROWS, {0}},
				   {GJ_FUNCTION_SUM, {GJ_SIDE_BUILD, 0}},
				   {GJ_FUNCTION_SUM, {GJ_SIDE_PROBE, 0}}}};

static void
bad_specs(void)
{
	Client client = client_open();
	GjSpec specs[23];

	for (int i = 0; i < COUNT_OF(specs); i++)
		specs[i] = keyed_spec(i < 10 ? pairs : sums);
	specs[0].flags = 0;
	specs[1].flags |= GJ_GROUPED;
	specs[2].parts = 2;
	specs[3].equality.key_bytes = 12;
	specs[4].equality.type = GJ_JOIN_LEFT;
	specs[5].equality.formats[GJ_SIDE_PROBE].id_bytes = 8;
	specs[6].equality.formats[GJ_SIDE_BUILD].id_bytes = 2;
	specs[7].equality.formats[GJ_SIDE_BUILD].nullable = 1;
	specs[8].equality.formats[GJ_SIDE_PROBE].column_count = 1;
	specs[9].method = GJ_METHOD_HASH;
	specs[10].equality.type = GJ_JOIN_TYPE_COUNT;
	specs[11].equality.type = GJ_JOIN_ANTI; /* with a build column */
	specs[12].equality.formats[GJ_SIDE_PROBE].id_bytes = 4;
	specs[13].equality.formats[GJ_SIDE_PROBE].nullable = 2;
	specs[14].equality.formats[GJ_SIDE_PROBE].column_count = GJ_MAX_COLUMNS + 1;
	specs[15].equality.formats[GJ_SIDE_BUILD].column_bytes[0] = 2;
	specs[16].equality.group_count = GJ_MAX_GROUP_COLUMNS + 1;
	specs[17].equality.aggregate_count = GJ_MAX_AGGREGATES + 1;
	specs[18].equality.aggregates[1].function = GJ_FUNCTION_COUNT;
	specs[19].equality.aggregates[1].of.side = GJ_SIDE_COUNT;
	specs[20].equality.aggregates[1].of.column = 1;
	specs[21].equality.group_count = 1;
	specs[21].equality.groups[0].column = 1;
	specs[22].expected_probe_rows = -1;
	for (int i = 0; i < COUNT_OF(specs) && !test_failed(); i++)
	{
		test_note(" [spec %d]", i);
		client_expect(&client, (GjRequest){.op = GJ_OP_CREATE, .spec = specs[i]},
					  GJ_ERROR_PROTOCOL);
	}
	client_create(&client, keyed_spec(sums));
	client_close(&client);
}

static void
bad_requests(void)
{
	/* The sides' records are of 12 and 8 bytes. */
	static const GjRowsHeader headers[] = {{GJ_SIDE_COUNT, 0, 1},
										   {GJ_SIDE_BUILD, 0, -1},
										   {GJ_SIDE_BUILD, 0, GJ_BUFFER_BYTES / 12 + 1},
										   {GJ_SIDE_PROBE, 0, GJ_BUFFER_BYTES / 8 + 1}};
	Client client = client_open();
	GjRequest put = {.op = GJ_OP_PUT_ROWS};

	client_create(&client, keyed_spec(sums));
	client_op(&client, GJ_OP_BORROW);
	put.buffer = client.reply.buffer;
	for (int i = 0; i < COUNT_OF(headers); i++)
	{
		put.rows = headers[i];
		client_expect(&client, put, GJ_ERROR_PROTOCOL);
	}
	client_expect(&client, (GjRequest){.op = GJ_OP_PROBE}, GJ_ERROR_PROTOCOL);
	client_op(&client, GJ_OP_START);
	client_expect(&client, (GjRequest){.op = GJ_OP_PROBE, .k = -1}, GJ_ERROR_PROTOCOL);
	client_expect(&client, (GjRequest){.op = GJ_OP_PROBE, .k = 2}, GJ_ERROR_PROTOCOL);
	client_expect(&client, (GjRequest){.op = GJ_OP_SELF_PROBE}, GJ_ERROR_PROTOCOL);
	put.rows.count--;
	client_do(&client, put);
	client_close(&client);
}

static bool
probe_all(KeyedJoin *join, Client *client, int64_t k)
{
	join->next = 0;
	return keyed_put_block(join, client, join->counts[GJ_SIDE_PROBE]) &&
		   client_do(client, (GjRequest){.op = GJ_OP_PROBE, .k = k});
}

/* Its pairs are far too many to visit in the time that a test may take. */
static void
heavy_key(void)
{
	int64_t rows = options.wrapper != NULL ? 4000 : 1000000;
	KeyedJoin join = keyed_join(sums, KEYS_HEAVY, rows, rows);
	const KeyedRow *build = join.rows[GJ_SIDE_BUILD];
	const KeyedRow *probe = join.rows[GJ_SIDE_PROBE];
	__int128 expected[3] = {0};
	__int128 heavy_sum = 0;
	uint64_t token;
	Client client;

	for (int64_t i = 0, end; i < rows; i++)
	{
		int64_t begin = keyed_range(&join, &probe[i], &end);

		for (int64_t row = begin; end - begin > 1 && expected[0] < rows / 4 && row < end; row++)
			heavy_sum += build[row].columns[0];
		expected[0] += end - begin;
		expected[1] += end - begin > 1 ? heavy_sum : (end - begin) * build[begin].columns[0];
		expected[2] += (end - begin) * probe[i].columns[0];
	}

	/* Twice, because a build serves again once its groups have come back. */
	keyed_start(&join, &client, &token);
	for (int round = 0; round < 2 && !test_failed(); round++)
		if (probe_all(&join, &client, GJ_LAST_PROBE) &&
			CHECK(client_next(&client) && client.reply.batch_rows == 1, "not one row came") &&
			CHECK(memcmp(client.buffer + sizeof(GjPartialRow), expected, sizeof(expected)) == 0,
				  "the totals are wrong") &&
			client_next(&client))
			test_fail("another row came");
	client_close(&client);
	keyed_free(&join);
}

/* Starts a probe with far more results than it may be ahead of its consumer. */
static bool
start_long_probe(KeyedJoin *join, GjEquality equality, Client *client, int64_t k)
{
	uint64_t token;

	*join = keyed_join(equality, KEYS_HEAVY, 1000, 1000);
	join->spec.batch_rows = 1;
	return keyed_start(join, client, &token) && probe_all(join, client, k) &&
		   CHECK(client_next(client), "nothing came");
}

static void
dropped_pairs(void)
{
	KeyedJoin join;
	Client client;

	if (start_long_probe(&join, pairs, &client, 0) && client_op(&client, GJ_OP_PROBE) &&
		CHECK(!client_next(&client), "the dropped probe's pairs came") &&
		probe_all(&join, &client, 0) && !client_next(&client))
		test_fail("the job no longer matches");
	client_close(&client);
	keyed_free(&join);
}

static void
dropped_groups(void)
{
	GjEquality equality = sums;
	GjRequest last = {.version = GJ_PROTOCOL_VERSION, .op = GJ_OP_PROBE, .k = GJ_LAST_PROBE};
	KeyedJoin join;
	Client client;

	equality.group_count = 1;
	if (start_long_probe(&join, equality, &client, GJ_LAST_PROBE) &&
		client_exchange(&client, &last, sizeof(last)))
		client_expect(&client, (GjRequest){.op = GJ_OP_NEXT}, GJ_ERROR_PROTOCOL);
	client_close(&client);
	keyed_free(&join);
}

static void
check_too_small(GjSpec spec, GjStatus status)
{
	GjRequest probe = {.version = GJ_PROTOCOL_VERSION, .op = GJ_OP_PROBE};
	KeyedJoin join = keyed_join(pairs, KEYS_UNIQUE, 400000, 10);
	uint64_t token;
	Client client;

	join.spec = spec;
	if (keyed_start(&join, &client, &token) && keyed_put_block(&join, &client, 5) &&
		client_exchange(&client, &probe, sizeof(probe)))
		client_expect(&client, (GjRequest){.op = GJ_OP_NEXT}, status);
	client_close(&client);
	keyed_free(&join);
}

/* The host has room for the seven buffers of rows, but not for the table. */
static void
little_memory(void)
{
	GjSpec spec = keyed_spec(pairs);

	if (options.device == GJ_DEVICE_GPU)
		spec.device_memory_limit = 1024;
	else
		spec.host_memory_limit = 8 * GJ_BUFFER_BYTES;
	check_too_small(spec, options.device == GJ_DEVICE_GPU ? GJ_ERROR_DEVICE_MEMORY
														  : GJ_ERROR_HOST_MEMORY);
}

/* With so many probe rows to come and one thread, a GPU is worth trying. */
static void
moves_to_cpu(void)
{
	KeyedJoin join = keyed_join(pairs, KEYS_REPEATED, 1000, 1000);
	GjStats stats;

	join.spec.device = GJ_DEVICE_AUTO;
	join.spec.expected_probe_rows = 1e9;
	join.spec.cpu_threads = 1;
	if (options.device == GJ_DEVICE_GPU && keyed_check_pairs(&join).device != GJ_DEVICE_GPU)
		test_fail("the GPU was not chosen");
	join.spec.device_memory_limit = 1024;
	stats = keyed_check_pairs(&join);
	if (stats.device != GJ_DEVICE_CPU ||
		(options.device == GJ_DEVICE_GPU && stats.fallback[0] == '\0'))
		test_fail("it did not run on the CPU, or does not say why");
	keyed_free(&join);
}

void
test_hash_jobs(void)
{
	static const struct
	{
		const char *name;
		void (*run)(void);
	} tests[] = {
		{"refuses a bad description", bad_specs},
		{"refuses bad rows and a bad k", bad_requests},
		{"totals a heavy key without its pairs", heavy_key},
		{"goes on after a dropped probe for pairs", dropped_pairs},
		{"fails after a dropped probe for groups", dropped_groups},
		{"fails when memory is too small", little_memory},
		{"moves to the CPU when the GPU is too small", moves_to_cpu},
	};

	for (int i = 0; i < COUNT_OF(tests); i++)
		if (engine_test_begin("a hash job %s", tests[i].name))
		{
			tests[i].run();
			engine_test_end();
		}
}
