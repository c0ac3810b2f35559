/*
 * joins.c
 *		The table of join functions, and how they run when they are simply called.
 *
 * In FROM, GpuJoinScan usually takes their place. Elsewhere they return a row a call.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "funcapi.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "functions/call.h"

PG_FUNCTION_INFO_V1(gpujoin_eps_selfjoin);
PG_FUNCTION_INFO_V1(gpujoin_eps_join);
PG_FUNCTION_INFO_V1(gpujoin_knn_selfjoin);
PG_FUNCTION_INFO_V1(gpujoin_knn_join);
PG_FUNCTION_INFO_V1(gpujoin_eps_count);
PG_FUNCTION_INFO_V1(gpujoin_eps_cluster);
PG_FUNCTION_INFO_V1(gpujoin_eps_suggest);

static const GjResultColumn match_fields[] = {
	{GJ_FIELD_PROBE_ID, offsetof(GjMatch, left_id)},
	{GJ_FIELD_BUILD_ID, offsetof(GjMatch, right_id)},
	{GJ_FIELD_NUMBER, offsetof(GjMatch, distance)},
};

static const GjResultColumn neighbor_fields[] = {
	{GJ_FIELD_PROBE_ID, offsetof(GjNeighbor, match.left_id)},
	{GJ_FIELD_BUILD_ID, offsetof(GjNeighbor, match.right_id)},
	{GJ_FIELD_NUMBER, offsetof(GjNeighbor, match.distance)},
	{GJ_FIELD_NUMBER, offsetof(GjNeighbor, rank)},
};

static const GjResultColumn count_fields[] = {
	{GJ_FIELD_BUILD_ID, offsetof(GjCount, id)},
	{GJ_FIELD_COUNT, offsetof(GjCount, neighbors)},
};

static const GjResultColumn member_fields[] = {
	{GJ_FIELD_BUILD_ID, offsetof(GjMember, id)},
	{GJ_FIELD_CLUSTER_ID, offsetof(GjMember, cluster_id)},
	{GJ_FIELD_IS_CORE, offsetof(GjMember, role)},
};

static const GjFunction eps_selfjoin = {gpujoin_eps_selfjoin, GJ_JOB_PAIRS, GJ_SELF_JOIN,
										lengthof(match_fields), match_fields};
static const GjFunction eps_join = {gpujoin_eps_join, GJ_JOB_PAIRS, 0, lengthof(match_fields),
									match_fields};
static const GjFunction knn_selfjoin = {gpujoin_knn_selfjoin, GJ_JOB_NEAREST, GJ_SELF_JOIN,
										lengthof(neighbor_fields), neighbor_fields};
static const GjFunction knn_join = {gpujoin_knn_join, GJ_JOB_NEAREST, 0, lengthof(neighbor_fields),
									neighbor_fields};
static const GjFunction eps_count = {gpujoin_eps_count, GJ_JOB_COUNTS, GJ_SELF_JOIN,
									 lengthof(count_fields), count_fields};
static const GjFunction eps_cluster = {gpujoin_eps_cluster, GJ_JOB_CLUSTERS, GJ_SELF_JOIN,
									   lengthof(member_fields), member_fields};
static const GjFunction eps_suggest = {gpujoin_eps_suggest, GJ_JOB_SUGGEST, GJ_SELF_JOIN, 0, NULL};

static const GjFunction *const functions[] = {&eps_selfjoin, &eps_join,    &knn_selfjoin, &knn_join,
											  &eps_count,    &eps_cluster, &eps_suggest};

const GjFunction *
gj_find_table_reader(Oid function)
{
	FmgrInfo info;

	/* A function altered to SECURITY DEFINER or given a SET has another address, and is called. */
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
	Datum values[GJ_MAX_FIELDS];
	bool nulls[GJ_MAX_FIELDS];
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
	gj_results_values(call->user_fctx, row, function->fields, function->field_count, values, nulls);
	SRF_RETURN_NEXT(call, HeapTupleGetDatum(heap_form_tuple(call->tuple_desc, values, nulls)));
}

Datum
gpujoin_eps_selfjoin(PG_FUNCTION_ARGS)
{
	return return_next_row(&eps_selfjoin, fcinfo);
}

Datum
gpujoin_eps_join(PG_FUNCTION_ARGS)
{
	return return_next_row(&eps_join, fcinfo);
}

Datum
gpujoin_knn_selfjoin(PG_FUNCTION_ARGS)
{
	return return_next_row(&knn_selfjoin, fcinfo);
}

Datum
gpujoin_knn_join(PG_FUNCTION_ARGS)
{
	return return_next_row(&knn_join, fcinfo);
}

Datum
gpujoin_eps_count(PG_FUNCTION_ARGS)
{
	return return_next_row(&eps_count, fcinfo);
}

Datum
gpujoin_eps_cluster(PG_FUNCTION_ARGS)
{
	return return_next_row(&eps_cluster, fcinfo);
}

/* NULL if no two rows can meet. */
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
