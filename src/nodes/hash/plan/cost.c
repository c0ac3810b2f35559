/*
 * cost.c
 *		GpuHashJoin against PostgreSQL's own hash join, in seconds.
 *
 * Both read the same rows and return the same rows. The node gains only where PostgreSQL's table
 * outgrows the processor's cache or work_mem, and the planner's costs know nothing of the cache.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"
#include "utils/selfuncs.h"

#include "nodes/adaptive/plan/forecast.h"
#include "nodes/hash/exec/hash_join.h"
#include "nodes/hash/exec/key.h"
#include "nodes/hash/plan/candidate.h"
#include "nodes/shared/exec/store.h"
#include "support/settings.h"

/* The engine may have to start, and the GPU to wake. */
#define FIXED_SECONDS 100e-3

/* The node's times for a row or a pair, in a backend. */
#define SEND_SECONDS 15e-9
#define STORE_SECONDS 70e-9
#define PAIR_SECONDS 20e-9
#define LOAD_SECONDS 40e-9     /* of a stored row */
#define PARTIAL_SECONDS 100e-9 /* of a row of fused aggregates */

/* The time of a record or a pair on the bus, with room for a GPU that others use too. */
#define ENGINE_SECONDS 1e-9

/* The times of PostgreSQL's own hash join, while its table is in the processor's cache. */
#define NATIVE_BUILD_SECONDS 50e-9
#define NATIVE_PROBE_SECONDS 25e-9
#define NATIVE_PAIR_SECONDS 25e-9
#define NATIVE_AGGREGATE_SECONDS 15e-9 /* of a pair, which counts only against fused aggregates */

/* What PostgreSQL adds for each row if its table outgrows the cache, and if it needs batches. */
#define MISS_SECONDS 200e-9
#define BATCH_SECONDS 150e-9
#define CACHE_BYTES (16.0 * 1024 * 1024)

/* The overhead of a row in PostgreSQL's table: its bucket and its headers. */
#define NATIVE_ROW_BYTES 48

/* Two columns that are passed by value nearly always fit in an id. */
#define MOST_ID_COLUMNS 2

static double
rows_of(const GjHashCandidate *candidate, GjSide side)
{
	return candidate->orientation.rels[side]->rows;
}

/* Whether the planner knows how many values some key has, on either side. */
static bool
has_key_statistics(const GjHashCandidate *candidate)
{
	ListCell *equality;
	ListCell *operand;

	foreach (equality, candidate->keys.equalities)
		foreach (operand, lfirst_node(OpExpr, equality)->args)
		{
			VariableStatData statistics;
			bool is_guess;

			examine_variable(candidate->orientation.root, lfirst(operand), 0, &statistics);
			(void) get_variable_numdistinct(&statistics, &is_guess);
			ReleaseVariableStats(statistics);
			if (!is_guess)
				return true;
		}
	return false;
}

/*
 * The pairs with equal keys. join->rows is after other conditions, and has unmatched rows too.
 * Without statistics the planner assumes 200 keys, which nobody would join large tables on. Here
 * each row of the larger side is taken to have one partner.
 */
static double
estimate_pairs(const GjHashCandidate *candidate)
{
	const GjOrientation *orientation = &candidate->orientation;
	double outer = rows_of(candidate, GJ_OUTER);
	double inner = rows_of(candidate, GJ_INNER);
	double each = inner * gj_pair_share(orientation->root, orientation->rels[GJ_OUTER],
										orientation->rels[GJ_INNER], candidate->keys.equalities);

	if (!has_key_statistics(candidate))
		each = Min(each, Max(inner / outer, 1));
	return outer *
		   (orientation->type == JOIN_SEMI || orientation->type == JOIN_ANTI ? Min(each, 1) : each);
}

static double
stored_bytes(const GjHashCandidate *candidate)
{
	const PathTarget *inner = candidate->orientation.rels[GJ_INNER]->reltarget;
	List *uses = list_make4(candidate->orientation.join->reltarget->exprs, candidate->keys.rechecks,
							candidate->keys.others, candidate->filters);
	List *used = pull_var_clause((Node *) uses, PVC_INCLUDE_PLACEHOLDERS);
	int count = 0;
	bool by_value = true;
	ListCell *cell;

	foreach (cell, inner->exprs)
		if (gj_shares_column(list_make1(lfirst(cell)), used))
		{
			count++;
			by_value &= get_typbyval(exprType(lfirst(cell)));
		}
	if (by_value && count <= MOST_ID_COLUMNS)
		return 0;
	return (double) (sizeof(GjStoredRow) + MAXALIGN(SizeofMinimalTupleHeader) +
					 MAXALIGN(inner->width));
}

/* The seconds of PostgreSQL's hash join, over all processes, if it builds on the given side. */
static GjForecast
native_forecast(const GjHashCandidate *candidate, GjSide built, double processes)
{
	double build = rows_of(candidate, built);
	double bytes =
		build * (NATIVE_ROW_BYTES + candidate->orientation.rels[built]->reltarget->width);
	double memory = (double) get_hash_memory_limit() * processes;
	double besides = MISS_SECONDS * Max(1 - CACHE_BYTES / Min(bytes, memory), 0) +
					 BATCH_SECONDS * Max(1 - memory / bytes, 0);
	double pair = NATIVE_PAIR_SECONDS + (candidate->fused_rows > 0 ? NATIVE_AGGREGATE_SECONDS : 0);

	return (GjForecast){.native_start = build * (NATIVE_BUILD_SECONDS + besides),
						.native_row = NATIVE_PROBE_SECONDS + besides +
									  candidate->pairs / rows_of(candidate, !built) * pair};
}

static double
native_seconds(const GjHashCandidate *candidate, GjSide built, double processes)
{
	GjForecast forecast = native_forecast(candidate, built, processes);

	return gj_native_seconds(&forecast, candidate->orientation.rels[!built]);
}

void
gj_estimate_hash_join(GjHashCandidate *candidate)
{
	double inner = rows_of(candidate, GJ_INNER);
	double outer = rows_of(candidate, GJ_OUTER);
	double pairs = candidate->pairs = estimate_pairs(candidate);
	bool fused = candidate->fused_rows > 0;
	bool stores = (candidate->stored_bytes = fused ? 0 : stored_bytes(candidate)) > 0;

	candidate->time = (GjMatchTime){
		.fixed = gj_force ? 0 : FIXED_SECONDS,
		.build = inner * (SEND_SECONDS + stores * STORE_SECONDS),
		.probe = outer * SEND_SECONDS + (fused ? candidate->fused_rows * PARTIAL_SECONDS
											   : pairs * (PAIR_SECONDS + stores * LOAD_SECONDS)),
		.engine = (inner + outer + pairs) * ENGINE_SECONDS,
	};
	candidate->forecast = native_forecast(candidate, GJ_INNER, 1);
	candidate->forecast.native_start += gj_read_seconds(candidate->orientation.rels[GJ_INNER]);
	gj_forecast_engine(&candidate->forecast, candidate->orientation.root,
					   candidate->orientation.rels[GJ_OUTER], candidate->orientation.rels[GJ_INNER],
					   &candidate->time);
	candidate->workers = gj_choose_workers(candidate->orientation.root, &candidate->time,
										   candidate->orientation.rels[GJ_OUTER]);
}

bool
gj_hash_inner_fits(const GjHashCandidate *candidate, bool shared)
{
	double rows = rows_of(candidate, GJ_INNER);
	double record = (double) gj_key_bytes(candidate->keys.widths) + sizeof(int64);

	/* The engine holds each record, and on the CPU a table of twice their size. */
	if (rows > GJ_MAX_ROWS ||
		rows * Max(candidate->stored_bytes, 3 * record) > (double) gj_host_memory_limit())
		return false;

	/* A shared area may be twice what it holds. */
	return !shared || 3 * rows * candidate->stored_bytes <= (double) gj_free_shared_bytes();
}

/* A lower bound on the planner's cost for its own hash join, apart from the inputs. */
static double
native_cost(const GjHashCandidate *candidate)
{
	double inner = rows_of(candidate, GJ_INNER);
	double outer = rows_of(candidate, GJ_OUTER);
	double returned = Min(candidate->pairs, candidate->orientation.join->rows);

	return (inner + outer) * cpu_operator_cost + (Min(inner, outer) + returned) * cpu_tuple_cost;
}

bool
gj_hash_join_pays(GjHashCandidate *candidate)
{
	RelOptInfo *const *rels = candidate->orientation.rels;
	GjMatchTime *time = &candidate->time;
	double processes = gj_parallel_divisor(
		candidate->orientation.join->consider_parallel ? candidate->workers : 0);
	double reading =
		(gj_read_seconds(rels[GJ_INNER]) + gj_read_seconds(rels[GJ_OUTER])) / processes;
	double ours = time->fixed + time->engine + (time->build + time->probe) / processes;
	double native = Min(native_seconds(candidate, GJ_INNER, processes),
						native_seconds(candidate, GJ_OUTER, processes));
	double theirs = native / processes;
	double scale = Min(native_cost(candidate) * GJ_SECONDS_PER_COST / native, 1);
	bool faster = (reading + ours) * GJ_LEAST_GAIN < reading + theirs;

	gj_explain_estimates(GJ_HASH_JOIN_NAME, faster, rels, reading + ours, reading + theirs);
	*time = (GjMatchTime){time->fixed * scale, time->build * scale, time->probe * scale,
						  time->engine * scale};
	return faster;
}
