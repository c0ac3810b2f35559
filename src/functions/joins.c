/*
 * joins.c
 *		The table of join functions, and how they run when they are simply called.
 *
 * In FROM, GpuJoinScan usually takes their place. Elsewhere they return one row for each call.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "funcapi.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "functions/call.h"

static Datum return_next_row(const GjFunction *function, FunctionCallInfo fcinfo);

static const GjResultColumn match_columns[] = {
	{GJ_COLUMN_PROBE_ID, offsetof(GjMatch, left_id)},
	{GJ_COLUMN_BUILD_ID, offsetof(GjMatch, right_id)},
	{GJ_COLUMN_NUMBER, offsetof(GjMatch, distance)},
};

static const GjResultColumn neighbor_columns[] = {
	{GJ_COLUMN_PROBE_ID, offsetof(GjNeighbor, match.left_id)},
	{GJ_COLUMN_BUILD_ID, offsetof(GjNeighbor, match.right_id)},
	{GJ_COLUMN_NUMBER, offsetof(GjNeighbor, match.distance)},
	{GJ_COLUMN_NUMBER, offsetof(GjNeighbor, rank)},
};

static const GjResultColumn count_columns[] = {
	{GJ_COLUMN_BUILD_ID, offsetof(GjCount, id)},
	{GJ_COLUMN_COUNT, offsetof(GjCount, neighbors)},
};

static const GjResultColumn member_columns[] = {
	{GJ_COLUMN_BUILD_ID, offsetof(GjMember, id)},
	{GJ_COLUMN_CLUSTER_ID, offsetof(GjMember, cluster_id)},
	{GJ_COLUMN_IS_CORE, offsetof(GjMember, role)},
};

static const GjResultColumn keeper_columns[] = {
	{GJ_COLUMN_BUILD_ID, offsetof(GjLink, left_id)},
	{GJ_COLUMN_BUILD_ID, offsetof(GjLink, right_id)},
};

/* Defines the GjFunction "name" and its C entry point, gpujoin_name(). */
#define JOIN_FUNCTION(name, kind, flags, columns)                                                  \
	PG_FUNCTION_INFO_V1(gpujoin_##name);                                                           \
	static const GjFunction name = {gpujoin_##name, kind, flags, lengthof(columns), columns};      \
	Datum gpujoin_##name(PG_FUNCTION_ARGS)                                                         \
	{                                                                                              \
		return return_next_row(&(name), fcinfo);                                                   \
	}                                                                                              \
	StaticAssertDecl(lengthof(columns) <= GJ_MAX_RESULT_COLUMNS, "too many result columns")

JOIN_FUNCTION(eps_selfjoin, GJ_JOB_PAIRS, GJ_SELF_JOIN, match_columns);
JOIN_FUNCTION(eps_join, GJ_JOB_PAIRS, 0, match_columns);
JOIN_FUNCTION(knn_selfjoin, GJ_JOB_NEAREST, GJ_SELF_JOIN, neighbor_columns);
JOIN_FUNCTION(knn_join, GJ_JOB_NEAREST, 0, neighbor_columns);
JOIN_FUNCTION(eps_count, GJ_JOB_COUNTS, GJ_SELF_JOIN, count_columns);
JOIN_FUNCTION(eps_cluster, GJ_JOB_CLUSTERS, GJ_SELF_JOIN, member_columns);
JOIN_FUNCTION(eps_thin, GJ_JOB_THIN, GJ_SELF_JOIN, keeper_columns);

PG_FUNCTION_INFO_V1(gpujoin_eps_suggest);
static const GjFunction eps_suggest = {gpujoin_eps_suggest, GJ_JOB_SUGGEST, GJ_SELF_JOIN, 0, NULL};

static const GjFunction *const functions[] = {&eps_selfjoin, &eps_join,   &knn_selfjoin,
											  &knn_join,     &eps_count,  &eps_cluster,
											  &eps_thin,     &eps_suggest};

const GjFunction *
gj_find_table_reader(Oid function)
{
	FmgrInfo info;

	/* With SECURITY DEFINER or a SET, a function has another address, so no node replaces it. */
	fmgr_info(function, &info);
	for (size_t i = 0; i < lengthof(functions); i++)
		if (functions[i]->entry == info.fn_addr)
			return functions[i];
	return NULL;
}

const GjFunction *
gj_find_function(Oid function)
{
	const GjFunction *found =
		OidIsValid(get_func_support(function)) ? gj_find_table_reader(function) : NULL;

	return found != &eps_suggest ? found : NULL;
}

static GjResultStream *
begin_join(const GjFunction *function, FunctionCallInfo fcinfo)
{
	GjJoinRequest request = gj_parse_call(function, fcinfo->flinfo->fn_oid, fcinfo->args);

	return gj_results_begin(&request, false);
}

static Datum
return_next_row(const GjFunction *function, FunctionCallInfo fcinfo)
{
	FuncCallContext *call;
	Datum values[GJ_MAX_RESULT_COLUMNS];
	bool nulls[GJ_MAX_RESULT_COLUMNS];
	const char *row;

	if (SRF_IS_FIRSTCALL())
	{
		MemoryContext outer;

		call = SRF_FIRSTCALL_INIT();
		outer = MemoryContextSwitchTo(call->multi_call_memory_ctx);
		if (get_call_result_type(fcinfo, NULL, &call->tuple_desc) != TYPEFUNC_COMPOSITE)
			elog(ERROR, "a join must return rows");
		call->tuple_desc = BlessTupleDesc(call->tuple_desc);
		call->user_fctx = begin_join(function, fcinfo);
		MemoryContextSwitchTo(outer);
	}

	call = SRF_PERCALL_SETUP();
	row = gj_results_next(call->user_fctx);
	if (row == NULL)
		SRF_RETURN_DONE(call);
	gj_results_values(call->user_fctx, row, function->columns, function->column_count, values,
					  nulls);
	SRF_RETURN_NEXT(call, HeapTupleGetDatum(heap_form_tuple(call->tuple_desc, values, nulls)));
}

/* Returns the suggested eps, or NULL if no two rows can match. */
Datum
gpujoin_eps_suggest(PG_FUNCTION_ARGS)
{
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "gpujoin join", ALLOCSET_DEFAULT_SIZES);
	MemoryContext outer = MemoryContextSwitchTo(context);
	const GjMatch *answer = (const GjMatch *) gj_results_next(begin_join(&eps_suggest, fcinfo));
	double eps = answer != NULL ? answer->distance : 0;

	MemoryContextSwitchTo(outer);
	MemoryContextDelete(context);
	fcinfo->isnull = answer == NULL;
	PG_RETURN_FLOAT8(eps);
}
