/*
 * streams.c
 *		Streamed jobs: one build, probed again and again by several connections.
 */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "engine.h"
#include "trial.h"

#define PROBERS 3
#define ROUNDS 3
#define MOST_K 40

typedef struct Stream
{
	Oracle oracle;
	GjSpec spec;
	Client leader;
	uint64_t token;
} Stream;

/* Starts a job with the first so many of the trial's build rows. */
static Stream
stream_start(Trial *trial, Variant variant, int64_t builds)
{
	const Oracle *plain = trial_oracle(trial);
	bool nearest = variant.kind == GJ_JOB_NEAREST;
	double eps = nearest && !trial->data.limited ? INFINITY : plain->eps;
	Table build = table_with_trailer(&plain->build, variant.flags, plain->eps);
	Stream stream = {.leader = client_open()};

	build.count = builds;
	stream.oracle =
		oracle_make_nearest(build, table_with_trailer(&plain->probe, variant.flags, plain->eps),
							eps, nearest ? MOST_K : 0, false);
	stream.spec = spec_for(variant.kind, trial->data.format, eps,
						   variant.flags | GJ_STREAMED | (build.grouped ? GJ_GROUPED : 0));
	stream.spec.method = variant.method;
	stream.spec.batch_rows = variant.batch_rows;
	stream.spec.logical_devices = variant.devices;
	stream.spec.device_memory_limit = variant.device_bytes;
	stream.spec.k = nearest ? 5 : 0;
	stream.spec.expected_probe_rows = (double) plain->probe.count;
	client_create(&stream.leader, stream.spec);
	stream.token = stream.leader.reply.token;
	client_load(&stream.leader, GJ_SIDE_BUILD, &build, 0, builds);
	client_op(&stream.leader, GJ_OP_START);
	return stream;
}

static void
stream_end(Stream *stream)
{
	client_close(&stream->leader);
	free(stream->oracle.build.records);
	free(stream->oracle.probe.records);
	oracle_free(&stream->oracle);
}

/* Sends probe rows begin to end, in two buffers, and returns the audit of their results. */
static Audit
probe(const Stream *stream, Client *client, int64_t begin, int64_t end, int64_t k)
{
	Audit audit = audit_begin(&stream->oracle, stream->spec);

	audit.spec.k = stream->spec.kind == GJ_JOB_NEAREST ? k : 0;
	audit.begin = begin;
	audit.end = end;
	client_load(client, GJ_SIDE_PROBE, &stream->oracle.probe, begin, (begin + end) / 2);
	client_load(client, GJ_SIDE_PROBE, &stream->oracle.probe, (begin + end) / 2, end);
	client_do(client, (GjRequest){.op = GJ_OP_PROBE, .k = audit.spec.k});
	return audit;
}

static void
probe_and_audit(const Stream *stream, Client *client, int64_t begin, int64_t end)
{
	Audit audit = probe(stream, client, begin, end, 3);

	audit_rest(&audit, client);
	audit_end(&audit);
}

/* In each round every connection probes other rows with another k. They then fetch in turns. */
static void
probe_together(Stream *stream, Random *random)
{
	static const int counts[] = {5, 1, MOST_K, 2};
	int64_t rows = stream->oracle.probe.count;
	Client clients[PROBERS];
	Audit audits[PROBERS];

	for (int i = 0; i < PROBERS; i++)
		client_attach(&clients[i], stream->token);
	for (int round = 0; round < ROUNDS && !test_failed(); round++)
	{
		bool done[PROBERS] = {0};

		for (int i = 0; i < PROBERS; i++)
		{
			int64_t begin = random_below(random, rows / 2);
			int64_t end = i == round ? begin + 1 + round : rows - random_below(random, rows / 2);

			audits[i] =
				probe(stream, &clients[i], begin, end, counts[(i + round) % COUNT_OF(counts)]);
		}
		for (int i = 0, left = PROBERS; left > 0; i = (i + 1) % PROBERS)
			if (!done[i] && client_next(&clients[i]))
				audit_batch(&audits[i], &clients[i]);
			else if (!done[i])
			{
				audit_end(&audits[i]);
				done[i] = true;
				left--;
			}
	}
	for (int i = 0; i < PROBERS; i++)
		client_close(&clients[i]);
	probe_and_audit(stream, &stream->leader, 0, rows);
}

static void
check_choice(Stream *stream)
{
	const GjStats *stats = &stream->leader.reply.stats;

	if (!client_op(&stream->leader, GJ_OP_STATS))
		return;
	test_note(" [%s, %s, %" PRId64 " pairs]", gj_method_names[stats->method], stats->filter,
			  stats->pairs);
	check_layout(stream->spec, stats);
	if (stats->device != options.device)
		test_fail("it ran on device %d", stats->device);
	if ((stream->spec.flags & GJ_ROW_RADIUS) != 0 && stats->method == GJ_METHOD_GRID)
		test_fail("a grid served rows with their own radii");
}

static void
try_variant(Trial *trial, Variant variant, int seed)
{
	Random random = {seed};
	Stream stream;

	if (!engine_test_begin("%s %s %s flags=%#x", trial->name, gj_method_names[variant.method],
						   variant.kind == GJ_JOB_NEAREST ? "nearest"
						   : variant.flags & GJ_COUNTED   ? "counted"
														  : "pairs",
						   variant.flags))
		return;
	stream = stream_start(trial, variant, trial->data.rows);
	probe_together(&stream, &random);
	check_choice(&stream);
	stream_end(&stream);
	engine_test_end();
}

static void
try_variants(Data data)
{
	static const uint32_t trailers[] = {0,
										GJ_KEYS_DIFFERENT,
										GJ_KEYS_LESS,
										GJ_ROW_RADIUS,
										GJ_ROW_RADIUS | GJ_KEYS_LESS,
										GJ_BANDED,
										GJ_BANDED | GJ_ROW_RADIUS | GJ_KEYS_LESS};
	static const GjJobKind kinds[] = {GJ_JOB_PAIRS, GJ_JOB_NEAREST};
	Trial trial = trial_begin("stream", data);

	for (int i = 0; i < COUNT_OF(kinds) * COUNT_OF(trailers) * (GJ_METHOD_COUNT - 1); i++)
	{
		Variant variant = {kinds[i % 2], 1 + i % 3, trailers[i % 7], .batch_rows = i % 4 ? 0 : 500};

		try_variant(&trial, variant, i);
		variant.flags |= GJ_COUNTED | (i % 5 ? GJ_ROW_SURE : 0);
		if (variant.kind == GJ_JOB_PAIRS)
			try_variant(&trial, variant, i);
	}
	trial_end(&trial);
}

/* A copy of the index on each of two devices, and a build that fits on neither. */
static void
try_layouts(void)
{
	Trial trial = trial_begin(
		"stream in blocks",
		(Data){{GJ_METRIC_L2, GJ_ELEMENT_F64, 2}, PATTERN_SKEWED, 1001, 300, .neighbors = 8});
	static const Variant variants[] = {
		{GJ_JOB_PAIRS, GJ_METHOD_DIRECTORY, .flags = GJ_ROW_RADIUS | GJ_KEYS_LESS},
		{GJ_JOB_PAIRS, GJ_METHOD_SCAN, .flags = GJ_COUNTED | GJ_ROW_SURE},
		{GJ_JOB_PAIRS, GJ_METHOD_SCAN, .flags = GJ_BANDED},
		{GJ_JOB_NEAREST, GJ_METHOD_GRID, .flags = GJ_BANDED},
		{GJ_JOB_NEAREST, GJ_METHOD_GRID, .flags = GJ_KEYS_DIFFERENT}};

	for (int i = 0; i < 2 * COUNT_OF(variants); i++)
	{
		Variant variant = variants[i / 2];

		variant.devices = 2;
		variant.batch_rows = 20;
		variant.device_bytes = i % 2 * (int64_t) (variant.kind == GJ_JOB_NEAREST ? 3 : 6) << 20;
		try_variant(&trial, variant, i);
	}
	trial_end(&trial);
}

/* Before the index is built, and after. */
static void
empty_probes(Stream *stream)
{
	for (int turn = 0; turn < 2; turn++)
	{
		probe_and_audit(stream, &stream->leader, 0, 0);
		probe_and_audit(stream, &stream->leader, 0, 100);
	}
}

/* The first to leave may be the one whose probe builds the index. */
static void
leaving_in_mid_probe(Stream *stream)
{
	int64_t rows = stream->oracle.probe.count;
	Client client;

	for (int batches = 0; batches < 3; batches++)
	{
		client_attach(&client, stream->token);
		free(probe(stream, &client, 0, rows, MOST_K).seen);
		for (int i = 0; i < batches; i++)
			client_next(&client);
		client_close(&client);
		probe_and_audit(stream, &stream->leader, 0, 50);
	}
}

static void
unread_probe(Stream *stream)
{
	Client client;
	Audit audit;

	client_attach(&client, stream->token);
	audit = probe(stream, &client, 0, stream->oracle.probe.count, MOST_K);
	probe_and_audit(stream, &stream->leader, 0, 100);
	audit_rest(&audit, &client);
	audit_end(&audit);
	client_close(&client);
}

static void
leader_leaves(Stream *stream)
{
	GjRequest next = {.version = GJ_PROTOCOL_VERSION, .op = GJ_OP_NEXT};
	double deadline = now() + patience();
	Client client;

	client_attach(&client, stream->token);
	free(probe(stream, &client, 0, stream->oracle.probe.count, MOST_K).seen);
	client_close(&stream->leader);
	while (client_exchange(&client, &next, sizeof(next)) && client.reply.error.status == GJ_OK &&
		   now() < deadline)
		continue;
	if (client.reply.error.status != GJ_ERROR_NO_JOB)
		test_fail("a probe of a closed job got status %d", client.reply.error.status);
	client_close(&client);
}

static void
probe_during_probe(Stream *stream)
{
	free(probe(stream, &stream->leader, 0, stream->oracle.probe.count, MOST_K).seen);
	client_next(&stream->leader);
	probe_and_audit(stream, &stream->leader, 0, 50);
}

static void
late_build_rows(Stream *stream)
{
	GjRowsHeader rows = {GJ_SIDE_BUILD, stream->oracle.build.format.dims, 1};

	if (client_op(&stream->leader, GJ_OP_BORROW))
		client_expect(
			&stream->leader,
			(GjRequest){.op = GJ_OP_PUT_ROWS, .buffer = stream->leader.reply.buffer, .rows = rows},
			GJ_ERROR_PROTOCOL);
}

static void
probe_before_start(Stream *stream)
{
	Client client = client_open();

	client_create(&client, stream->spec);
	client_expect(&client, (GjRequest){.op = GJ_OP_PROBE, .k = 1}, GJ_ERROR_PROTOCOL);
	client_close(&client);
}

static void
probe_of_plain_job(Stream *stream)
{
	Client client = client_open();

	stream->spec.flags &= ~GJ_STREAMED;
	client_create(&client, stream->spec);
	client_op(&client, GJ_OP_START);
	client_expect(&client, (GjRequest){.op = GJ_OP_PROBE, .k = 1}, GJ_ERROR_PROTOCOL);
	client_close(&client);
}

static void
try_events(void)
{
	static const struct
	{
		const char *name;
		void (*run)(Stream *stream);
		int64_t builds;
	} tests[] = {{"probes are empty", empty_probes, 500},
				 {"the build is empty", empty_probes, 0},
				 {"the build has fewer rows than k", unread_probe, 2},
				 {"connections leave in mid-probe", leaving_in_mid_probe, 500},
				 {"an unread probe blocks no other", unread_probe, 500},
				 {"the leader leaves in mid-probe", leader_leaves, 500},
				 {"a probe drops the unread one before it", probe_during_probe, 500},
				 {"build rows come after the start", late_build_rows, 500},
				 {"a probe comes before the start", probe_before_start, 0},
				 {"a job that is not streamed is probed", probe_of_plain_job, 0}};
	Trial trial = trial_begin(
		"stream",
		(Data){{GJ_METRIC_L2, GJ_ELEMENT_F64, 2}, PATTERN_UNIFORM, 500, 200, .neighbors = 30});

	for (int i = 0; i < 2 * COUNT_OF(tests); i++)
		if (engine_test_begin("stream of %s: %s", i % 2 ? "nearest" : "pairs", tests[i / 2].name))
		{
			Variant variant = {i % 2 ? GJ_JOB_NEAREST : GJ_JOB_PAIRS, .batch_rows = 50};
			Stream stream = stream_start(&trial, variant, tests[i / 2].builds);

			tests[i / 2].run(&stream);
			stream_end(&stream);
			engine_test_end();
		}
	trial_end(&trial);
}

void
test_streams(void)
{
	static const Data sets[] = {
		{{GJ_METRIC_L2, GJ_ELEMENT_F64, 2}, PATTERN_SKEWED, 1501, 400, .neighbors = 8},
		{{GJ_METRIC_L2, GJ_ELEMENT_F32, 40}, PATTERN_CLUSTERS, 701, 300, 3, .neighbors = 8},
		{{GJ_METRIC_L1, GJ_ELEMENT_F32, 3}, PATTERN_LATTICE, 901, 400, 300, .neighbors = 1},
		{{GJ_METRIC_COSINE, GJ_ELEMENT_F16, 20},
		 PATTERN_DUPLICATES,
		 401,
		 150,
		 .neighbors = 12,
		 .limited = true},
		{{GJ_METRIC_HAVERSINE, GJ_ELEMENT_F64, 2}, PATTERN_POLES, 401, 150, .neighbors = 8},
		{{GJ_METRIC_INNER_PRODUCT, GJ_ELEMENT_F32, 17}, PATTERN_NORMS, 601, 200, .neighbors = 8},
		{{GJ_METRIC_HAMMING, GJ_ELEMENT_BIT, 70}, PATTERN_UNIFORM, 601, 200, 2, .neighbors = 8},
	};

	if (test_claim())
		try_events();
	if (test_claim())
		try_layouts();
	for (int i = 0; i < (options.wrapper != NULL ? 1 : COUNT_OF(sets)); i++)
		if (test_claim())
			try_variants(sets[i]);
}
