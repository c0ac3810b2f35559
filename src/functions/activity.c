/*
 * activity.c
 *		gpujoin_activity() and gpujoin_engine(), which ask a running engine and never start one.
 */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_authid.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"
#include "utils/tuplestore.h"

#include "client/job.h"

#define MAX_COLUMNS 14

StaticAssertDecl(GJ_STAGE_RETURN - GJ_STAGE_PLAN == GJ_PHASE_COUNT, "each phase is a stage");

PG_FUNCTION_INFO_V1(gpujoin_activity);
PG_FUNCTION_INFO_V1(gpujoin_engine);

typedef struct Row
{
	int count;
	Datum values[MAX_COLUMNS];
	bool nulls[MAX_COLUMNS];
} Row;

static const char *const kind_names[GJ_JOB_COUNT] = {
	[GJ_JOB_PAIRS] = "pairs",       [GJ_JOB_COUNTS] = "counts", [GJ_JOB_SUGGEST] = "suggest",
	[GJ_JOB_NEAREST] = "nearest",   [GJ_JOB_HASH] = "hash",     [GJ_JOB_LINKS] = "links",
	[GJ_JOB_CLUSTERS] = "clusters", [GJ_JOB_THIN] = "thin",
};

static const char *const stage_names[GJ_STAGE_COUNT] = {
	[GJ_STAGE_READ] = "read",     [GJ_STAGE_PLAN] = "plan",   [GJ_STAGE_UPLOAD] = "upload",
	[GJ_STAGE_BUILD] = "build",   [GJ_STAGE_MATCH] = "match", [GJ_STAGE_RETURN] = "return",
	[GJ_STAGE_FAILED] = "failed",
};

static const char *const holdup_names[GJ_HOLDUP_COUNT] = {
	[GJ_HOLDUP_MEMORY] = "memory",
	[GJ_HOLDUP_CONSUMER] = "consumer",
};

static void
add_value(Row *row, Datum value, bool known)
{
	Assert(row->count < MAX_COLUMNS);
	row->values[row->count] = value;
	row->nulls[row->count++] = !known;
}

static void
add_text(Row *row, const char *text)
{
	add_value(row, text != NULL ? CStringGetTextDatum(text) : (Datum) 0, text != NULL);
}

/* Adds a row to the result. Unless it is visible, only its pid shows, as in pg_stat_activity. */
static void
put_row(ReturnSetInfo *result, Row *row, bool visible)
{
	for (int column = 1; column < row->count && !visible; column++)
		row->nulls[column] = true;
	tuplestore_putvalues(result->setResult, result->setDesc, row->values, row->nulls);
}

static bool
reads_all_stats(void)
{
	return has_privs_of_role(GetUserId(), ROLE_PG_READ_ALL_STATS);
}

static void
put_job(ReturnSetInfo *result, const GjActivity *job)
{
	bool counted = job->stage != GJ_STAGE_READ;
	Row row = {0};

	add_value(&row, Int32GetDatum(job->owner.pid), true);
	add_value(&row, Int64GetDatum(job->number), true);
	add_text(&row, kind_names[job->kind]);
	add_value(&row, TimestampTzGetDatum(job->owner.started), true);
	add_text(&row, stage_names[job->stage]);
	add_text(&row, holdup_names[job->holdup]);
	add_text(&row, job->device != GJ_DEVICE_AUTO ? gj_device_names[job->device] : NULL);
	add_text(&row, job->method != GJ_METHOD_AUTO ? gj_method_names[job->method] : NULL);
	add_value(&row, Float8GetDatum(job->fraction_done), !isnan(job->fraction_done));
	add_value(&row, Int64GetDatum(job->rows[GJ_SIDE_BUILD]), counted);
	add_value(&row, Int64GetDatum(job->rows[GJ_SIDE_PROBE]), counted);
	add_value(&row, Int64GetDatum(job->pairs), true);
	add_value(&row, Int64GetDatum(job->host_bytes), true);
	add_value(&row, Int64GetDatum(job->device_bytes), true);
	put_row(result, &row, reads_all_stats() || has_privs_of_role(GetUserId(), job->owner.role));
}

static void
put_jobs(ReturnSetInfo *result)
{
	GjActivityReport report;

	for (int64 below = PG_INT64_MAX; gj_ask_activity(below, &report);
		 below = report.list[GJ_MAX_ACTIVITIES - 1].number)
	{
		for (int i = 0; i < report.count; i++)
			put_job(result, &report.list[i]);
		if (report.count < GJ_MAX_ACTIVITIES)
			break;
	}
}

static void
put_engine(ReturnSetInfo *result)
{
	GjActivityReport report;
	Row row = {0};

	if (!gj_ask_activity(0, &report))
		return;
	add_value(&row, Int32GetDatum(report.engine_pid), true);
	add_value(&row, Int32GetDatum(report.jobs), true);
	add_value(&row, Int64GetDatum(report.memory.held), true);
	add_value(&row, Int64GetDatum(report.memory.idle), true);
	add_value(&row, Int64GetDatum(report.memory.peak), true);
	add_value(&row, Int64GetDatum(report.memory.limit), true);
	put_row(result, &row, reads_all_stats());
}

Datum
gpujoin_activity(PG_FUNCTION_ARGS)
{
	InitMaterializedSRF(fcinfo, 0);
	put_jobs((ReturnSetInfo *) fcinfo->resultinfo);
	return (Datum) 0;
}

Datum
gpujoin_engine(PG_FUNCTION_ARGS)
{
	InitMaterializedSRF(fcinfo, 0);
	put_engine((ReturnSetInfo *) fcinfo->resultinfo);
	return (Datum) 0;
}
