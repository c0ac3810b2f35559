/*
 * self_probes.c
 *		Streamed jobs whose build rows probe themselves, for several connections together.
 */
#include <math.h>
#include <stdlib.h>

#include "engine.h"
#include "trial.h"

#define FOLLOWERS 3
#define K 6

typedef struct Job
{
	Oracle oracle;
	GjSpec spec;
	Client clients[FOLLOWERS]; /* the first is the leader */
} Job;

static Job
job_start(Trial *trial, Variant variant)
{
	const Oracle *plain = trial_oracle(trial);
	bool nearest = variant.kind == GJ_JOB_NEAREST;
	double eps = nearest && !trial->data.limited ? INFINITY : plain->eps;
	Table rows = table_with_trailer(&plain->build, variant.flags, plain->eps);
	Job job = {.oracle = oracle_make_nearest(rows, rows, eps, nearest ? K : 0, false)};

	job.spec = spec_for(variant.kind, trial->data.format, eps,
						variant.flags | GJ_STREAMED | (rows.grouped ? GJ_GROUPED : 0));
	job.spec.method = variant.method;
	job.spec.batch_rows = variant.batch_rows;
	job.spec.logical_devices = variant.devices;
	job.spec.device_memory_limit = variant.device_bytes;
	job.spec.k = nearest ? K : 0;
	job.clients[0] = client_open();
	client_create(job.clients, job.spec);
	for (int i = 1; i < FOLLOWERS; i++)
		client_attach(&job.clients[i], job.clients[0].reply.token);
	client_load(job.clients, GJ_SIDE_BUILD, &rows, 0, rows.count);
	client_op(job.clients, GJ_OP_START);
	return job;
}

static void
job_end(Job *job)
{
	for (int i = FOLLOWERS - 1; i >= 0; i--)
		client_close(&job->clients[i]);
	free(job->oracle.build.records);
	oracle_free(&job->oracle);
}

static void
follow(Client *client)
{
	client_do(client, (GjRequest){.op = GJ_OP_SELF_PROBE, .k = K});
}

static void
expect_end(Client *client, bool declined)
{
	if (client_next(client))
		test_fail("a batch came after the end");
	else if (client->reply.declined != declined)
		test_fail("the probe was %s", declined ? "not declined" : "declined");
}

/* An ordinary probe, of the first so many rows. */
static void
probe_rows(Job *job, Client *client, int64_t rows)
{
	Audit audit = audit_begin(&job->oracle, job->spec);

	audit.end = rows;
	client_load(client, GJ_SIDE_PROBE, &job->oracle.probe, 0, rows);
	client_do(client, (GjRequest){.op = GJ_OP_PROBE, .k = K});
	audit_rest(&audit, client);
	audit_end(&audit);
	expect_end(client, false);
}

/* Two take turns, while the leader makes a probe of its own and then comes too late. */
static void
share_batches(Job *job)
{
	Audit audit = audit_begin(&job->oracle, job->spec);

	follow(&job->clients[1]);
	probe_rows(job, job->clients, 50);
	follow(&job->clients[2]);
	for (int i = 1; !test_failed() && client_next(&job->clients[i]); i = FOLLOWERS - i)
		audit_batch(&audit, &job->clients[i]);
	audit_end(&audit);
	follow(job->clients);
	for (int i = 0; i < FOLLOWERS; i++)
		expect_end(&job->clients[i], false);
	probe_rows(job, &job->clients[1], job->oracle.probe.count);
}

static void
all_are_told_that_it_is_declined(Job *job)
{
	for (int i = 0; i < FOLLOWERS; i++)
	{
		follow(&job->clients[i]);
		expect_end(&job->clients[i], true);
	}
	probe_rows(job, job->clients, job->oracle.probe.count);
}

static void
its_starter_leaves(Job *job)
{
	Audit audit = audit_begin(&job->oracle, job->spec);

	follow(&job->clients[1]);
	if (client_next(&job->clients[1]))
		audit_batch(&audit, &job->clients[1]);
	client_close(&job->clients[1]);
	follow(job->clients);
	audit_rest(&audit, job->clients);
	audit_end(&audit);
}

static void
nobody_reads_it(Job *job)
{
	follow(job->clients);
	client_next(job->clients);
	probe_rows(job, job->clients, 50);
}

static void
try_job(Trial *trial, Variant variant, const char *name, void (*run)(Job *job))
{
	Job job;

	if (!engine_test_begin("%s %s %s flags=%#x: %s", trial->name, gj_method_names[variant.method],
						   variant.kind == GJ_JOB_NEAREST ? "nearest" : "pairs", variant.flags,
						   name))
		return;
	job = job_start(trial, variant);
	run(&job);
	if (client_op(job.clients, GJ_OP_STATS) && job.clients->reply.stats.device != options.device)
		test_fail("it ran on device %d", job.clients->reply.stats.device);
	job_end(&job);
	engine_test_end();
}

static void
try_variants(Data data)
{
	static const Variant variants[] = {
		{GJ_JOB_PAIRS, .batch_rows = 500},
		{GJ_JOB_PAIRS, .flags = GJ_KEYS_LESS},
		{GJ_JOB_PAIRS, .flags = GJ_KEYS_DIFFERENT | GJ_COUNTED | GJ_ROW_SURE},
		{GJ_JOB_PAIRS, .flags = GJ_BANDED | GJ_KEYS_DIFFERENT | GJ_COUNTED | GJ_ROW_SURE},
		{GJ_JOB_NEAREST, .batch_rows = 500},
		{GJ_JOB_NEAREST, .flags = GJ_BANDED | GJ_KEYS_DIFFERENT},
		{GJ_JOB_NEAREST, .flags = GJ_KEYS_DIFFERENT, .batch_rows = 500},
		{GJ_JOB_NEAREST, .flags = GJ_KEYS_DIFFERENT | GJ_ROW_RADIUS},
	};
	Trial trial = trial_begin("self probe", data);

	for (int i = 0; i < COUNT_OF(variants); i++)
		for (GjMethod method = GJ_METHOD_GRID; method < GJ_METHOD_COUNT; method++)
		{
			Variant variant = variants[i];

			variant.method = method;
			try_job(&trial, variant, "its batches are shared", share_batches);
		}
	trial_end(&trial);
}

static void
try_events(void)
{
	Trial trial = trial_begin(
		"self probe",
		(Data){{GJ_METRIC_L2, GJ_ELEMENT_F64, 2}, PATTERN_SKEWED, 1001, .neighbors = 8});

	for (int i = 0; i < 2; i++)
	{
		Variant variant = {i ? GJ_JOB_NEAREST : GJ_JOB_PAIRS, GJ_METHOD_SCAN, .batch_rows = 50};

		try_job(&trial, variant, "its starter leaves", its_starter_leaves);
		try_job(&trial, variant, "nobody reads it", nobody_reads_it);
		variant.devices = 2;
		try_job(&trial, variant, "two devices", all_are_told_that_it_is_declined);
		variant.devices = 1;
		variant.device_bytes = 3 << 20;
		try_job(&trial, variant, "partitions", all_are_told_that_it_is_declined);
	}
	trial_end(&trial);
}

void
test_self_probes(void)
{
	/* The first has rows enough for two stages of the GPU's triangle. */
	static const Data sets[] = {
		{{GJ_METRIC_L2, GJ_ELEMENT_F64, 2}, PATTERN_SKEWED, 4301, .neighbors = 8},
		{{GJ_METRIC_L2, GJ_ELEMENT_F32, 70}, PATTERN_CLUSTERS, 1801, 0, 2, .neighbors = 8},
		{{GJ_METRIC_L1, GJ_ELEMENT_F32, 3}, PATTERN_LATTICE, 901, .neighbors = 1},
		{{GJ_METRIC_COSINE, GJ_ELEMENT_F16, 20},
		 PATTERN_DUPLICATES,
		 701,
		 .neighbors = 12,
		 .limited = true},
		{{GJ_METRIC_INNER_PRODUCT, GJ_ELEMENT_F32, 17}, PATTERN_NORMS, 601, .neighbors = 8},
		{{GJ_METRIC_HAMMING, GJ_ELEMENT_BIT, 70}, PATTERN_UNIFORM, 601, .neighbors = 8},
	};

	if (test_claim())
		try_events();
	for (int i = 0; i < (options.wrapper != NULL ? 1 : COUNT_OF(sets)); i++)
		if (test_claim())
			try_variants(sets[i]);
}
