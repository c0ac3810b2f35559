/*
 * stored_views.c
 *		gpujoin_check_view(), with which an update warns of the views that it breaks or changes.
 *
 * It makes each call in a view go as far as a join goes before it matches rows. Only calls whose
 * outcome depends on the rows read their tables. Arguments and views can run users' functions, so
 * it works as the view's owner and under the restrictions of REFRESH MATERIALIZED VIEW.
 */
#include "postgres.h"

#include <math.h>

#include "access/htup_details.h"
#include "access/relation.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "rewrite/prs2lock.h"
#include "utils/guc.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "functions/call.h"
#include "functions/hidden_table.h"

PG_FUNCTION_INFO_V1(gpujoin_check_view);

/* How a view's rows can differ from those of 0.1.0. The upgrade script knows these numbers. */
#define GAINS_SHAPES 1      /* on_invalid => 'skip' used to leave out all but plain points */
#define MOVES_TO_SPHEROID 2 /* the default for geography used to be haversine */

static bool
depends_on_query(Node *node, void *unused)
{
	return node != NULL &&
		   (IsA(node, Var) || IsA(node, SubLink) || IsA(node, Aggref) || IsA(node, GroupingFunc) ||
			IsA(node, WindowFunc) || expression_tree_walker(node, depends_on_query, NULL));
}

static List *
arguments_in_order(const FuncExpr *call)
{
	HeapTuple declaration = SearchSysCache1(PROCOID, ObjectIdGetDatum(call->funcid));
	List *arguments;

	if (!HeapTupleIsValid(declaration))
		elog(ERROR, "cache lookup failed for function %u", call->funcid);
	arguments = expand_function_arguments(call->args, false, call->funcresulttype, declaration);
	ReleaseSysCache(declaration);
	return arguments;
}

/*
 * Evaluates a call's arguments. A number or a boolean that only the running query knows becomes
 * NULL. Returns false if any other argument, such as the table, is not known.
 */
static bool
evaluate_arguments(List *arguments, NullableDatum *values, EState *estate)
{
	ListCell *cell;

	foreach (cell, arguments)
	{
		Node *argument = lfirst(cell);
		NullableDatum *value = &values[foreach_current_index(cell)];
		Oid type = exprType(argument);

		*value = (NullableDatum){.isnull = true};
		if (!depends_on_query(argument, NULL) && !contain_volatile_functions(argument) &&
			!expression_returns_set(argument))
			value->value = ExecEvalExpr(ExecPrepareExpr((Expr *) argument, estate),
										GetPerTupleExprContext(estate), &value->isnull);
		else if (type != FLOAT8OID && type != INT8OID && type != BOOLOID)
			return false;
	}
	return true;
}

/* Runs a request as one of so many parts that it matches no row. Repeated ids are still found. */
static GjResultStream *
read_without_matching(GjJoinRequest request)
{
	GjSpec *spec = &request.spec;
	GjResultStream *join;

	if (spec->kind == GJ_JOB_CLUSTERS || spec->kind == GJ_JOB_THIN)
		spec->kind = GJ_JOB_COUNTS;
	spec->k = 1;
	spec->neighbors = 1;
	spec->part = 0;
	spec->parts = PG_INT64_MAX;
	join = gj_results_begin(&request, false);
	(void) gj_results_next(join);
	return join;
}

/* Returns the ways in which the call's rows have changed. */
static int
check_call(const GjFunction *function, const FuncExpr *call)
{
	List *arguments = arguments_in_order(call);
	NullableDatum *values = palloc(list_length(arguments) * sizeof(NullableDatum));
	EState *estate = CreateExecutorState();
	MemoryContext outer = MemoryContextSwitchTo(estate->es_query_cxt);
	int changes = 0;

	if (evaluate_arguments(arguments, values, estate))
	{
		GjJoinRequest request = gj_guess_call(function, call->funcid, values);
		GjRequestCheck check;

		if (isnan(request.spec.eps))
			request.spec.eps = INFINITY;
		check = gj_check_request(&request);
		if (check.depends_on_rows && read_without_matching(request)->input.non_points > 0 &&
			request.skip_invalid)
			changes |= GAINS_SHAPES;
		if (!request.metric_given && gj_metric_is(check.metric, GJ_ON_SPHEROID))
			changes |= MOVES_TO_SPHEROID;
	}
	MemoryContextSwitchTo(outer);
	FreeExecutorState(estate);
	return changes;
}

static bool
check_calls(Node *node, void *changes)
{
	const GjFunction *function;

	if (node == NULL)
		return false;
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, check_calls, changes, 0);
	if (IsA(node, FuncExpr) &&
		(function = gj_find_table_reader(((FuncExpr *) node)->funcid)) != NULL)
		*(int *) changes |= check_call(function, (FuncExpr *) node);
	return expression_tree_walker(node, check_calls, changes);
}

/* Raises any error that the view now would. Otherwise returns the ways in which its rows change. */
Datum
gpujoin_check_view(PG_FUNCTION_ARGS)
{
	Relation view = relation_open(PG_GETARG_OID(0), AccessShareLock);
	const RuleLock *rules = view->rd_rules;
	Oid owner = view->rd_rel->relowner;
	Query *query = NULL;
	int changes = 0;
	int nest_level = NewGUCNestLevel();
	Oid caller;
	int restrictions;

	for (int i = 0; rules != NULL && i < rules->numLocks; i++)
		if (rules->rules[i]->event == CMD_SELECT)
			query = copyObject(linitial(rules->rules[i]->actions));
	relation_close(view, NoLock);

	GetUserIdAndSecContext(&caller, &restrictions);
	SetUserIdAndSecContext(owner, restrictions | SECURITY_LOCAL_USERID_CHANGE |
									  SECURITY_RESTRICTED_OPERATION);

	/* Nothing is matched, so the check need not depend on a GPU. */
	(void) set_config_option("gpujoin.device", "cpu", PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE,
							 true, 0, false);
	gj_check_stored_hidden_tables(query);
	(void) check_calls((Node *) query, &changes);
	AtEOXact_GUC(false, nest_level);
	SetUserIdAndSecContext(caller, restrictions);
	PG_RETURN_INT32(changes);
}
