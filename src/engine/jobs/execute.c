/*
 * execute.c
 *		Turns a job into a join that a matcher can run, and returns the rows that need no matching.
 *
 * Everything here is the same for every device and method.
 */
#include "engine/jobs/execute.h"

#include "engine/jobs/cluster/cluster.h"
#include "engine/jobs/duplicates.h"
#include "engine/jobs/suggest.h"
#include "engine/jobs/thin/thin.h"
#include "engine/join/ids.h"
#include "engine/join/rows.h"
#include "engine/match/match.h"
#include "engine/runtime/run_control.h"
#include "engine/runtime/writer.h"

static bool
check_ids(GjRun *run, const GjJoin *join, const GjSideRows *side, GjSide which)
{
	GjIdSource sources[] = {{&side->placed, join->stride}, {&side->unplaced, sizeof(GjCount)}};
	int64_t repeated;

	if (gj_ids_find_repeat(run, join->threads, sources, 2, &repeated))
		gj_run_fail_on_id(run, GJ_ERROR_DUPLICATE_ID, which, repeated);
	return !gj_run_stopped(run);
}

/* A row of the result belongs to the part of its left id. Users rely on this never changing. */
static bool
in_part(const void *context, const char *record)
{
	const GjSpec *spec = context;

	return gj_id_hash(gj_record_id(record)) % (uint64_t) spec->parts == (uint64_t) spec->part;
}

static void
return_self_pairs(GjRun *run, const GjJoin *join)
{
	GjWriter writer = gj_writer(run, sizeof(GjMatch));
	int64_t pairs = 0;

	for (int64_t row = 0; row < join->probe.count && !gj_run_stopped(run); row++)
	{
		const char *record = gj_rows_record(&join->probe, join->stride, row);
		const void *position = gj_record_position(join->grouped, record);
		GjMatch match = {gj_record_id(record), gj_record_id(record),
						 gj_join_has_shapes(join) ? 0
												  : gj_distance(join->format, position, position)};

		if (match.distance > join->eps)
			continue;
		if (join->counted)
			match = gj_count_match(match.left_id, 1);
		pairs += gj_writer_put(&writer, &match);
	}
	gj_writer_finish(&writer);
	if (join->counted)
		gj_run_count_unreturned(run, pairs);
	else
		gj_run_count(run, 0, 0, pairs);
}

static void
return_unplaced_counts(GjRun *run, const GjSpec *spec, const GjRows *unplaced)
{
	GjWriter writer = gj_writer(run, sizeof(GjCount));

	for (int64_t row = 0; row < unplaced->count && !gj_run_stopped(run); row++)
	{
		const char *record = gj_rows_record(unplaced, sizeof(GjCount), row);

		if (((const GjCount *) record)->neighbors != GJ_SKIPPED_COUNT && in_part(spec, record))
			gj_writer_put(&writer, record);
	}
	gj_writer_finish(&writer);
}

void
gj_execute(GjRun *run, const GjSpec *spec, const GjInput *input, GjHeadStart *head)
{
	bool self = (spec->flags & GJ_SELF_JOIN) != 0;
	GjJoin join = gj_join_of(spec);
	GjKeptAxes axes = {run};
	GjSideRows build;
	GjSideRows probe;

	assert((spec->flags & GJ_STREAMED) == 0 && spec->kind != GJ_JOB_HASH);
	if (!gj_input_collect(run, spec, input, GJ_SIDE_BUILD, &join, &build) ||
		!gj_input_collect(run, spec, input, GJ_SIDE_PROBE, &join, &probe))
		return;
	join.kept_axes = spec->kind == GJ_JOB_CLUSTERS || spec->kind == GJ_JOB_THIN ? &axes : NULL;
	join.build = build.placed;
	join.probe = self ? build.placed : probe.placed;
	join.k = spec->k < join.build.count ? spec->k : join.build.count;
	join.symmetric = self && spec->kind != GJ_JOB_NEAREST && spec->parts == 1 &&
					 gj_join_uses(&join, GJ_TECHNIQUE_UNICOMP);
	gj_run_count_input(run, GJ_SIDE_BUILD, join.build.count);

	if (spec->kind == GJ_JOB_SUGGEST)
	{
		gj_suggest(run, spec, &join);
		return;
	}

	if (((spec->flags & GJ_CHECK_PROBE_IDS) != 0 &&
		 !check_ids(run, &join, &probe, GJ_SIDE_PROBE)) ||
		((spec->flags & GJ_CHECK_BUILD_IDS) != 0 &&
		 !check_ids(run, &join, &build, GJ_SIDE_BUILD)) ||
		(spec->parts > 1 && !gj_rows_select(run, &join, &join.probe, in_part, spec)))
		return;
	gj_run_count_input(run, GJ_SIDE_PROBE, join.probe.count);
	if (spec->kind == GJ_JOB_CLUSTERS)
	{
		gj_cluster(run, spec, &join, &build.unplaced);
		return;
	}
	if (spec->kind == GJ_JOB_THIN)
	{
		gj_thin(run, spec, &join, &build.unplaced);
		return;
	}
	if (spec->kind == GJ_JOB_NEAREST && !gj_drop_surplus_duplicates(run, &join))
		return;

	/* Matching comes first, because a join can move to the CPU only until a row has gone out. */
	if (!gj_head_start_finish(head, &join))
		gj_match(run, spec, &join);
	if (spec->kind == GJ_JOB_COUNTS)
		return_unplaced_counts(run, spec, &build.unplaced);
	else if (spec->kind == GJ_JOB_PAIRS && self && (spec->flags & GJ_INCLUDE_SELF) != 0)
		return_self_pairs(run, &join);
}
