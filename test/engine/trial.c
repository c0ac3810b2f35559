/*
 * trial.c
 *		Running one join and judging it.
 */
#include "trial.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "engine.h"

/* A sharp filter leaves at most one in this many of the pairs that are not within eps. */
#define SHARPNESS 16

/* batch_rows is raised until a result has about this many batches at most. */
#define MAX_BATCHES (options.wrapper != NULL ? 30 : 200)

Trial
trial_begin(const char *suite, Data data)
{
	static const char *const rules[] = {"at", "below", "above", "="};
	Trial trial = {.data = data};

	snprintf(trial.name, sizeof(trial.name),
			 "%s %s %s %s dims=%d rows=%" PRId64 " probes=%" PRId64 " groups=%" PRId64 " eps-%s-%g",
			 suite, pattern_names[data.pattern], gj_metrics[data.format.metric].name,
			 element_names[data.format.element], data.format.dims, data.rows, data.probe_rows,
			 data.groups, rules[data.rule], data.rule == EPS_GIVEN ? data.eps : data.neighbors);
	for (const char *letter = trial.name; *letter != '\0'; letter++)
		trial.random.state = random_bits(&trial.random) + (unsigned char) *letter;
	trial.seed = random_bits(&trial.random);
	return trial;
}

const Oracle *
trial_oracle(Trial *trial)
{
	const Data *data = &trial->data;
	Table build;
	Table probe;
	double eps;

	if (trial->ready)
		return &trial->oracle;
	build = table_make(data->format, data->pattern, data->rows + data->probe_rows, data->groups,
					   trial->seed);
	probe = data->probe_rows > 0 ? table_split(&build, data->probe_rows) : build;
	eps = data->rule == EPS_GIVEN ? data->eps : eps_for(&build, &probe, data->neighbors);
	if (data->rule == EPS_ULP_ABOVE || (data->rule == EPS_ULP_BELOW && eps != 0))
		eps = nextafter(eps, data->rule == EPS_ULP_ABOVE ? INFINITY : -INFINITY);
	trial->oracle = oracle_make(build, probe, eps);
	trial->ready = true;
	return &trial->oracle;
}

const Oracle *
trial_answer(Trial *trial, GjJobKind kind)
{
	const Oracle *oracle = trial_oracle(trial);
	const Data *data = &trial->data;

	if (kind != GJ_JOB_NEAREST)
		return oracle;
	if (trial->nearest.k == 0)
		trial->nearest = oracle_make_nearest(oracle->build, oracle->probe,
											 data->limited ? oracle->eps : INFINITY, data->k,
											 data->others || data->probe_rows == 0);
	return &trial->nearest;
}

void
trial_end(Trial *trial)
{
	if (!trial->ready)
		return;
	free(trial->oracle.build.records);
	oracle_free(&trial->oracle);
	oracle_free(&trial->nearest);
}

GjSpec
trial_spec(Trial *trial, Variant variant)
{
	const Oracle *oracle = trial_answer(trial, variant.kind);
	int64_t rows =
		variant.kind == GJ_JOB_COUNTS ? oracle->probe.count : oracle->starts[oracle->probe.count];
	GjSpec spec = spec_for(variant.kind, trial->data.format, oracle->eps, variant.flags);

	spec.flags |= (trial->data.probe_rows == 0 ? GJ_SELF_JOIN : 0) |
				  (trial->data.groups > 0 ? GJ_GROUPED : 0);
	spec.flags |= oracle->others && trial->data.probe_rows > 0 ? GJ_EXCLUDE_SAME_ID : 0;
	spec.k = oracle->k;
	spec.method = variant.method;
	spec.disabled = variant.disabled;
	spec.parts = variant.parts > 0 ? variant.parts : 1;
	spec.batch_rows = variant.batch_rows > 0 ? variant.batch_rows + rows / MAX_BATCHES : 0;
	spec.cpu_threads = variant.threads;
	spec.logical_devices = variant.devices;
	spec.device_memory_limit = variant.device_bytes;
	spec.host_memory_limit = variant.host_bytes;
	return spec;
}

static bool
load_side(Client *client, GjSide side, const Table *table, int buffers)
{
	for (int i = 0; i < buffers; i++)
		if (!client_load(client, side, table, table->count * i / buffers,
						 table->count * (i + 1) / buffers))
			return false;
	return true;
}

bool
trial_start(Trial *trial, Client *client, GjSpec spec, int buffers)
{
	const Oracle *oracle = trial_oracle(trial);

	buffers = buffers > 0 ? buffers : 1;
	return client_create(client, spec) &&
		   load_side(client, GJ_SIDE_BUILD, &oracle->build, buffers) &&
		   (trial->data.probe_rows == 0 ||
			load_side(client, GJ_SIDE_PROBE, &oracle->probe, buffers)) &&
		   client_op(client, GJ_OP_START);
}

/* Only a large build shows whether a row's radius shrinks as it should. */
static void
check_nearest_rechecks(const Trial *trial, GjSpec spec, const GjStats *stats)
{
	int64_t builds = trial->oracle.build.count;

	if (builds >= 20000 && spec.k <= 10 && spec.parts == 1 &&
		stats->rechecks > builds / 4 * stats->rows[GJ_SIDE_PROBE])
		test_fail("%" PRId64 " pairs were rechecked", stats->rechecks);
}

void
check_layout(GjSpec spec, const GjStats *stats)
{
	if (spec.logical_devices == 0 && spec.device_memory_limit == 0)
		return;
	test_note(" [%d devices, %" PRId64 " partitions, %" PRId64 " kB]", stats->devices,
			  stats->partitions, stats->device_bytes / 1024);
	if (spec.logical_devices > 0 && stats->devices != spec.logical_devices)
		test_fail("%d devices took part", stats->devices);
	if (spec.device_memory_limit > 0 &&
		(stats->partitions < 2 || stats->device_bytes > spec.device_memory_limit))
		test_fail("the limit was not what shaped it");
}

static void
check_stats(const Trial *trial, GjSpec spec, const GjStats *stats)
{
	const Oracle *oracle = &trial->oracle;
	bool indexable = spec.metric != GJ_METRIC_INNER_PRODUCT && !gj_metric_on_bits(spec.metric);
	GjMethod method = indexable ? spec.method : GJ_METHOD_SCAN;
	int64_t within = oracle->starts[oracle->probe.count];
	int64_t all = oracle->build.count * stats->rows[GJ_SIDE_PROBE];

	if (!CHECK(stats->device == spec.device, "it ran on device %d", stats->device) ||
		!CHECK(stats->rows[GJ_SIDE_BUILD] == oracle->build.count,
			   "the build rows are miscounted") ||
		stats->rows[GJ_SIDE_PROBE] == 0)
		return;
	if (stats->method == GJ_METHOD_AUTO || (method != GJ_METHOD_AUTO && stats->method != method))
		test_fail("it ran by method %d", stats->method);
	check_layout(spec, stats);
	if (stats->filter[0] == '\0')
		test_fail("it names no filter");
	if (stats->cpu_rows != 0 && (spec.kind != GJ_JOB_NEAREST || spec.device == GJ_DEVICE_CPU ||
								 (spec.disabled >> GJ_TECHNIQUE_HYBRID & 1)))
		test_fail("%" PRId64 " rows were left to the CPU", stats->cpu_rows);
	if (spec.kind == GJ_JOB_NEAREST)
	{
		check_nearest_rechecks(trial, spec, stats);
		return;
	}
	if (trial->data.sharp && stats->rechecks > within + all / SHARPNESS)
		test_fail("%" PRId64 " of %" PRId64 " pairs were rechecked, and %" PRId64 " are within eps",
				  stats->rechecks, all, within);
}

void
trial_check(Trial *trial, Variant variant)
{
	GjSpec spec = trial_spec(trial, variant);
	Audit audit = audit_begin(trial_answer(trial, spec.kind), spec);
	int64_t reported_pairs = 0;
	int64_t reported_counted = 0;

	for (; spec.part < spec.parts && !test_failed(); spec.part++)
	{
		Client client = client_open();
		const GjStats *stats = &client.reply.stats;

		if (trial_start(trial, &client, spec, variant.buffers))
			audit_rest(&audit, &client);
		if (client.socket >= 0 && client_op(&client, GJ_OP_STATS))
		{
			test_note(" [%s %d, %s, %" PRId64 " candidates, %" PRId64 " rechecks, %" PRId64
					  " pairs, %" PRId64 " batches]",
					  gj_method_names[stats->method], stats->indexed_dims, stats->filter,
					  stats->candidates, stats->rechecks, stats->pairs, stats->batches);
			check_stats(trial, spec, stats);
			reported_pairs += stats->pairs;
			reported_counted += stats->counted;
		}
		client_close(&client);
	}
	audit_end(&audit);
	if (reported_pairs != audit.pairs)
		test_fail("the statistics report %" PRId64 " of %" PRId64 " pairs", reported_pairs,
				  audit.pairs);
	if (reported_counted != audit.counted)
		test_fail("the statistics report %" PRId64 " of %" PRId64 " counted pairs",
				  reported_counted, audit.counted);
}

void
trial_run(Trial *trial, Variant variant)
{
	char disabled[256] = "";
	char kind[64];

	for (int technique = 0; technique < GJ_TECHNIQUE_COUNT; technique++)
		if (variant.disabled >> technique & 1)
			snprintf(disabled + strlen(disabled), sizeof(disabled) - strlen(disabled), " no-%s",
					 gj_technique_names[technique]);
	if (variant.kind == GJ_JOB_NEAREST)
		snprintf(kind, sizeof(kind), "nearest k=%" PRId64 "%s", trial->data.k,
				 trial->data.limited ? " limited" : "");
	else
		snprintf(kind, sizeof(kind), "%s",
				 variant.kind == GJ_JOB_COUNTS ? "counts"
				 : variant.flags & GJ_COUNTED  ? "counted"
											   : "pairs");
	if (!engine_test_begin("%s %s %s flags=%#x parts=%d batch=%" PRId64 " threads=%d buffers=%d%s",
						   trial->name, gj_method_names[variant.method], kind, variant.flags,
						   variant.parts, variant.batch_rows, variant.threads, variant.buffers,
						   disabled))
		return;
	trial_check(trial, variant);
	engine_test_end();
}
