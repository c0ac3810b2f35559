/*
 * read.c
 *		The query that reads a table, from the leader's side.
 *
 * Its text is made only of names from the catalogs, quoted and qualified.
 */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_aggregate.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "parser/parse_agg.h"
#include "parser/parse_expr.h"
#include "parser/parser.h"
#include "storage/dsm.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "support/compat.h"
#include "support/ensure.h"
#include "support/privileges.h"
#include "tables/read.h"
#include "tables/read_plan.h"
#include "tables/read_rows.h"
#include "tables/reader.h"

#define AGGREGATE_NAME "gpujoin_read"
#define ORDER_TYPE_NAME "gpujoin_read_order"

/* The transition function also takes its state, the GjReadOrder and the guard. */
#define MAX_COLUMN_ARGUMENTS (FUNC_MAX_ARGS - 3)

/* A call of the aggregate gpujoin_read, which read_aggregate.c implements. */
typedef struct ReadCall
{
	Oid aggregate;
	Const *order;
	const char *columns; /* a SELECT of the other arguments, without a FROM */
} ReadCall;

char *
gj_qualified_name(Oid relation)
{
	return quote_qualified_identifier(get_namespace_name(get_rel_namespace(relation)),
									  get_rel_name(relation));
}

char *
gj_column_list(Oid relation, const GjColumn *columns, int count)
{
	StringInfoData list;

	initStringInfo(&list);
	for (int i = 0; i < count; i++)
	{
		const GjColumn *column = &columns[i];

		appendStringInfo(&list, "%st.%s", i > 0 ? ", " : "",
						 quote_identifier(get_attname(relation, column->number, false)));
		if (column->cast)
			appendStringInfo(
				&list, "::%s",
				format_type_extended(column->type, -1,
									 FORMAT_TYPE_TYPEMOD_GIVEN | FORMAT_TYPE_FORCE_QUALIFY));
	}
	return list.data;
}

static char *
column_list(const GjReadOrder *order)
{
	return gj_column_list(order->relation, order->columns, gj_column_count(&order->layout));
}

static ReadCall
describe_call(dsm_segment *segment, Oid schema)
{
	const GjReadOrder *order = dsm_segment_address(segment);
	Oid type = GetSysCacheOid2(TYPENAMENSP, Anum_pg_type_oid, CStringGetDatum(ORDER_TYPE_NAME),
							   ObjectIdGetDatum(schema));
	Oid aggregate = GetSysCacheOid3(
		PROCNAMEARGSNSP, Anum_pg_proc_oid, CStringGetDatum(AGGREGATE_NAME),
		PointerGetDatum(buildoidvector((Oid[]){type, ANYOID}, 2)), ObjectIdGetDatum(schema));

	if (!OidIsValid(aggregate))
		elog(ERROR, "aggregate %s is not in the schema of gpujoin's functions", AGGREGATE_NAME);

	/* The guard's collation keeps postgres_fdw from running the aggregate on another server. */
	return (ReadCall){aggregate,
					  makeConst(type, -1, InvalidOid, sizeof(dsm_handle),
								UInt32GetDatum(dsm_segment_handle(segment)), false, true),
					  psprintf("SELECT '' COLLATE pg_catalog.\"C\", %s%s%s",
							   order->packed ? "ROW(" : "", column_list(order),
							   order->packed ? ")" : "")};
}

/*
 * Replaces the query's $1 by the call of the aggregate, by OID. If it were called by name, anyone
 * who could create an overload in our schema would have it run by every role that joins.
 */
static Node *
replace_parameter(ParseState *state, ParamRef *reference)
{
	const ReadCall *call = state->p_ref_hook_state;
	RawStmt *columns = linitial(raw_parser(call->columns, RAW_PARSE_DEFAULT));
	List *arguments = list_make1(copyObject(call->order));
	Aggref *result = makeNode(Aggref);
	ListCell *cell;

	foreach (cell, castNode(SelectStmt, columns->stmt)->targetList)
		arguments = lappend(arguments, transformExpr(state, lfirst_node(ResTarget, cell)->val,
													 EXPR_KIND_SELECT_TARGET));
	result->aggfnoid = call->aggregate;
	result->aggtype = BYTEAOID;
	result->aggkind = AGGKIND_NORMAL;
	result->aggsplit = AGGSPLIT_SIMPLE;
	result->aggno = result->aggtransno = result->location = -1;
	transformAggregateCall(state, result, arguments, NIL, false);
	return (Node *) result;
}

static void
set_up_parser(ParseState *state, void *call)
{
	state->p_paramref_hook = replace_parameter;
	state->p_ref_hook_state = call;
}

SPIPlanPtr
gj_prepare_select(const char *targets, Oid relation, const char *clauses,
				  const SPIPrepareOptions *options)
{
	SPIPlanPtr plan = SPI_prepare_extended(psprintf("SELECT %s FROM %s t%s%s", targets,
													gj_qualified_name(relation),
													*clauses != '\0' ? " " : "", clauses),
										   options);
	const CachedPlanSource *source;

	if (plan == NULL)
		elog(ERROR, "could not prepare to read a table: %s", SPI_result_code_string(SPI_result));

	/* The table's lock does not keep its schema from being renamed. */
	source = linitial(SPI_plan_get_plan_sources(plan));
	if (!list_member_oid(source->relationOids, relation))
		ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("the schema of table \"%s\" was renamed during the join",
					   get_rel_name(relation)));
	return plan;
}

SPIPlanPtr
gj_prepare_rows(const GjSource *source)
{
	return gj_prepare_select(
		gj_column_list(source->relation, source->columns, gj_column_count(&source->layout)),
		source->relation, "", &(SPIPrepareOptions){0});
}

bool
gj_delivers(const GjSource *source, TupleDesc columns)
{
	bool same = columns->natts == gj_column_count(&source->layout);

	for (int i = 0; same && i < columns->natts; i++)
		same = getBaseType(TupleDescAttr(columns, i)->atttypid) == source->columns[i].type;
	return same;
}

/*
 * Whether a plan runs the aggregate on this server. Citus sends it to others, or has them compute
 * its arguments, the order among them. Only PostgreSQL's own parallel plan splits the aggregate.
 */
static bool
aggregates_here(SPIPlanPtr plan, Oid aggregate)
{
	CachedPlan *cached = SPI_plan_get_cached_plan(plan);
	const Plan *top = linitial_node(PlannedStmt, cached->stmt_list)->planTree;
	const Aggref *call =
		IsA(top, Agg) ? (Aggref *) linitial_node(TargetEntry, top->targetlist)->expr : NULL;
	bool here = call != NULL && IsA(call, Aggref) && call->aggfnoid == aggregate &&
				(call->aggsplit != AGGSPLIT_SIMPLE ||
				 IsA(linitial_node(TargetEntry, call->args)->expr, Const));

	ReleaseCachedPlan(cached, NULL);
	return here;
}

static bytea *
run_aggregate(SPIPlanPtr plan, Oid relation)
{
	bool is_null;

	if (SPI_execute_plan(plan, NULL, NULL, true, 0) != SPI_OK_SELECT || SPI_processed != 1)
		elog(ERROR, "could not read table \"%s\"", get_rel_name(relation));
	return DatumGetByteaPP(
		SPI_getbinval(SPI_tuptable->vals[0], SPI_tuptable->tupdesc, 1, &is_null));
}

/* Plans the query with the aggregate. NULL if the user may not call it, or it runs remotely. */
static SPIPlanPtr
plan_aggregate(ReadCall *call, Oid relation)
{
	SPIPrepareOptions options = {
		.parserSetup = set_up_parser,
		.parserSetupArg = call,
		.cursorOptions = CURSOR_OPT_PARALLEL_OK,
	};
	SPIPlanPtr plan;

	if (!gj_may_execute(call->aggregate))
		return NULL;
	plan = gj_prepare_select("$1 AS " AGGREGATE_NAME, relation, "", &options);
	gj_plan_read(plan);
	return aggregates_here(plan, call->aggregate) ? plan : NULL;
}

/* Reads the table of the GjReadOrder in a segment. Returns the readers' reports, end to end. */
static bytea *
run_query(dsm_segment *segment, Oid schema)
{
	GjReadOrder *order = dsm_segment_address(segment);
	ReadCall call = describe_call(segment, schema);
	SPIPlanPtr plan;
	bytea *reports;

	SPI_connect();
	plan = plan_aggregate(&call, order->relation);
	if (plan != NULL)
		reports = run_aggregate(plan, order->relation);
	else
		reports = gj_read_rows(
			gj_prepare_select(column_list(order), order->relation, "", &(SPIPrepareOptions){0}),
			order);

	reports = DatumGetByteaPP(SPI_datumTransfer(PointerGetDatum(reports), false, -1));
	SPI_finish();
	return reports;
}

static void
add_reports(GjTableRead *read, const bytea *reports, int coordinate_count)
{
	size_t size = VARSIZE_ANY_EXHDR(reports);
	const char *next = memcpy(palloc(size), VARDATA_ANY(reports), size);
	const char *end = next + size;

	for (; next < end; read->readers++)
	{
		const GjReadReport *report = (const GjReadReport *) next;

		read->records += report->records;
		read->key_bytes += report->key_bytes;
		read->non_points += report->non_points;
		for (int flaw = 0; flaw < GJ_FLAW_COUNT; flaw++)
			read->flaws[flaw] += report->flaws[flaw];
		next += sizeof(GjReadReport);
		for (int64 i = 0; i < report->format_count; i++, next += gj_format_bytes(coordinate_count))
		{
			const GjRowFormat *format = (const GjRowFormat *) next;

			CHECK_FOR_INTERRUPTS();
			gj_format_enter(&read->formats, format)->rows += format->rows;
		}
	}
	GJ_ENSURE(next == end);
}

/* How coarsely a coordinate may be rounded: not at all for the nearest, freely for an estimate. */
static double
widest_step(const GjSpec *spec)
{
	return spec->kind == GJ_JOB_SUGGEST   ? INFINITY
		   : spec->kind == GJ_JOB_NEAREST ? 0
										  : Max(spec->eps, 0) / GJ_LEAST_STEPS_IN_EPS;
}

GjTableRead
gj_read_table(GjJobHandle *job, const GjJoinRequest *request, const GjSource *source, GjSide side,
			  const GjRowFormat *format, const GjOutline *other)
{
	const GjRowLayout *layout = &source->layout;
	size_t format_bytes = gj_format_bytes(layout->coordinate_count);
	size_t bytes = gj_order_format_offset(layout) + format_bytes;
	dsm_segment *segment = dsm_create(bytes, 0);
	GjReadOrder *order = memset(dsm_segment_address(segment), 0, bytes);
	GjTableRead read = {0};

	*order = (GjReadOrder){
		.magic = GJ_READ_ORDER_MAGIC,
		.leader_pid = MyProcPid,
		.leader_job = job,
		.ticket = job->ticket,
		.side = side,
		.metric = request->spec.metric,
		.element = request->spec.element,
		.metric_given = request->metric_given,
		.skip_invalid = request->skip_invalid,
		.widest_step = widest_step(&request->spec),
		.packed = gj_column_count(layout) > MAX_COLUMN_ARGUMENTS,
		.relation = source->relation,
		.layout = *layout,
	};
	SpinLockInit(&order->format_lock);
	memcpy(order->columns, source->columns, gj_column_count(layout) * sizeof(GjColumn));
	if (other != NULL)
		order->other = *other;
	if (format != NULL)
		memcpy(gj_order_format(order), format, format_bytes);

	add_reports(&read, run_query(segment, request->schema), layout->coordinate_count);
	if (gj_order_format(order)->outline.dims != 0)
		read.format = gj_format_enter(&read.formats, gj_order_format(order));
	dsm_detach(segment);
	return read;
}
