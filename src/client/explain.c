/*
 * explain.c
 *		Printing a job's statistics. After a rescan, they are those of the last run.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "client/explain.h"
#include "support/compat.h"

static void
explain_name(const char *label, const char *name, ExplainState *es)
{
	if (name[0] != '\0')
		ExplainPropertyText(label, name, es);
}

void
gj_explain_memory(const char *label, int64 bytes, ExplainState *es)
{
	ExplainPropertyInteger(label, "kB", (bytes + 1023) / 1024, es);
}

void
gj_explain_index(Oid index, ExplainState *es)
{
	const char *name = get_rel_name(index);

	ExplainPropertyText("Index Name",
						es->format == EXPLAIN_FORMAT_TEXT ? quote_identifier(name) : name, es);
}

static void
explain_time(const char *phase, double seconds, ExplainState *es)
{
	if (es->timing)
		ExplainPropertyFloat(psprintf("%s Time", phase), "ms", seconds * 1000, 3, es);
}

void
gj_explain_job(const GjStats *stats, int readers, double read_seconds, ExplainState *es)
{
	bool hashed = stats->method == GJ_METHOD_HASH;

	ExplainPropertyText("Device", gj_device_names[stats->device], es);
	explain_name("Device Name", stats->device_name, es);
	ExplainPropertyText("Method", gj_method_names[stats->method], es);
	explain_name("Filter Arithmetic", stats->filter, es);
	if (!hashed)
		ExplainPropertyInteger("Indexed Dimensions", NULL, stats->indexed_dims, es);
	if (stats->devices > 1 || es->format != EXPLAIN_FORMAT_TEXT)
		ExplainPropertyInteger("Devices", NULL, Max(stats->devices, 1), es);
	if (hashed || stats->partitions > 1 || es->format != EXPLAIN_FORMAT_TEXT)
		ExplainPropertyInteger("Partitions", NULL, Max(stats->partitions, 1), es);
	ExplainPropertyInteger("Build Rows", NULL, stats->rows[GJ_SIDE_BUILD], es);
	ExplainPropertyInteger("Probe Rows", NULL, stats->rows[GJ_SIDE_PROBE], es);
	if (stats->early_rows > 0)
		ExplainPropertyInteger("Rows Matched Early", NULL, stats->early_rows, es);
	if (stats->cpu_rows > 0 || es->format != EXPLAIN_FORMAT_TEXT)
		ExplainPropertyInteger("CPU Rows", NULL, stats->cpu_rows, es);
	if (stats->cpu_pairs > 0)
		ExplainPropertyInteger("CPU Pairs", NULL, stats->cpu_pairs, es);
	ExplainPropertyInteger("Readers", NULL, readers, es);
	if (!hashed)
	{
		ExplainPropertyInteger("Candidates", NULL, stats->candidates, es);
		if (stats->sketched > 0)
		{
			ExplainPropertyInteger("First Pass Candidates", NULL, stats->sketched, es);
			ExplainPropertyInteger("First Pass Survivors", NULL, stats->shortlisted, es);
		}
		ExplainPropertyInteger("Rechecks", NULL, stats->rechecks, es);
	}
	ExplainPropertyInteger("Pairs", NULL, stats->pairs, es);
	if (stats->counted > 0 || es->format != EXPLAIN_FORMAT_TEXT)
		ExplainPropertyInteger("Pairs Only Counted", NULL, stats->counted, es);
	ExplainPropertyInteger("Batches", NULL, stats->batches, es);
	ExplainPropertyInteger("Suspensions", NULL, stats->suspensions, es);
	gj_explain_memory("Host Memory", stats->host_bytes, es);
	gj_explain_memory("Device Memory", stats->device_bytes, es);

	explain_time("Read", read_seconds, es);
	for (int phase = 0; phase < GJ_PHASE_COUNT; phase++)
		explain_time(gj_phase_names[phase], stats->seconds[phase], es);
}
