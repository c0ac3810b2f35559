/*
 * estimate.c
 *		How many rows a join function reads and returns.
 *
 * Nothing here reads a table or starts the engine. selectivity.c uses the column statistics.
 */
#include "postgres.h"

#include <math.h>

#include "access/relation.h"
#include "access/xlog.h"
#include "catalog/pg_proc.h"
#include "miscadmin.h"
#include "optimizer/clauses.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/plancat.h"
#include "tcop/tcopprot.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "functions/call.h"
#include "functions/estimate.h"
#include "support/compat.h"
#include "tables/read.h"

#define DEFAULT_ROWS 1000
#define CHEAP_OPERATORS 1000

/* People choose an eps that gives a row a few neighbours. */
#define DEFAULT_NEIGHBORS 10

/*
 * The least estimate of a row's neighbours. The statistics treat columns as independent, and so
 * miss clusters and duplicates. An underestimate brings nested loops, and is the costlier mistake.
 */
#define FEWEST_NEIGHBORS 0.5

/* Folds stable functions, but not one as costly as eps_suggest(), which would start the engine. */
static Node *
guess_value(PlannerInfo *root, Node *argument)
{
	QualCost cost;

	if (root == NULL)
		return argument;
	cost_qual_eval_node(&cost, argument, root);
	return cost.per_tuple < CHEAP_OPERATORS * cpu_operator_cost
			   ? estimate_expression_value(root, argument)
			   : argument;
}

/* Parses a call at plan time. Arguments not yet known are left out, and an unknown eps is NaN. */
static GjJoinRequest
guess_request(PlannerInfo *root, FuncExpr *call)
{
	NullableDatum *arguments = palloc(list_length(call->args) * sizeof(NullableDatum));
	ListCell *cell;

	foreach (cell, call->args)
	{
		Node *value = guess_value(root, lfirst(cell));

		arguments[foreach_current_index(cell)] =
			IsA(value, Const)
				? (NullableDatum){((Const *) value)->constvalue, ((Const *) value)->constisnull}
				: (NullableDatum){.isnull = true};
	}
	return gj_guess_call(gj_find_function(call->funcid), call->funcid, arguments);
}

/* A query that reads a relation, with its views and row security expanded. */
static Query *
reading_query(Oid relation)
{
	const char *text = psprintf("SELECT FROM %s", gj_qualified_name(relation));

	check_stack_depth();
	return linitial(
		pg_analyze_and_rewrite_fixedparams(linitial(pg_parse_query(text)), text, NULL, 0, NULL));
}

/* Whether reading_query() can be made and planned. If not, the join itself will say why. */
static bool
is_readable(Oid relation)
{
	return gj_is_table_kind(get_rel_relkind(relation)) &&
		   (pg_class_aclcheck(relation, GetUserId(), ACL_SELECT) == ACLCHECK_OK ||
			pg_attribute_aclcheck_all(relation, GetUserId(), ACL_SELECT, ACLMASK_ANY) ==
				ACLCHECK_OK);
}

static double
table_rows(Oid relation)
{
	Relation table = OidIsValid(relation) ? try_relation_open(relation, AccessShareLock) : NULL;
	double rows = DEFAULT_ROWS;
	char kind;

	if (table == NULL)
		return rows;
	kind = table->rd_rel->relkind;

	/* An unlogged table has no file on a standby, and the planner has an error that says so. */
	if ((kind == RELKIND_RELATION || kind == RELKIND_MATVIEW) && !table->rd_rel->relhassubclass &&
		(RelationIsPermanent(table) || !RecoveryInProgress()))
	{
		BlockNumber pages;
		double all_visible;

		estimate_rel_size(table, NULL, &pages, &rows, &all_visible);
	}
	else if (is_readable(relation))
		rows = pg_plan_query(reading_query(relation), "", 0, NULL, NULL)->planTree->plan_rows;
	relation_close(table, NoLock);
	return rows;
}

double
gj_estimate_input_rows(PlannerInfo *root, FuncExpr *call)
{
	GjJoinRequest request = guess_request(root, call);
	double rows = 0;

	for (int side = 0; side < gj_side_count(&request.spec); side++)
		rows += table_rows(request.tables[side].relation);
	return rows;
}

bool
gj_input_allows_parallel(PlannerInfo *root, FuncExpr *call)
{
	GjJoinRequest request = guess_request(root, call);

	for (int side = 0; side < gj_side_count(&request.spec); side++)
	{
		Oid relation = request.tables[side].relation;

		if (!is_readable(relation) ||
			max_parallel_hazard(reading_query(relation)) == PROPARALLEL_UNSAFE)
			return false;
	}
	return true;
}

/* How many of the right table's rows a left row meets. */
static double
neighbors_per_row(const GjJoinRequest *request, double right_rows)
{
	double near = request->spec.eps == INFINITY ? 1 : gj_distance_selectivity(request);
	double same_group = gj_group_selectivity(&request->tables[GJ_SIDE_BUILD], right_rows);
	double candidates = right_rows * (same_group >= 0 ? same_group : 1);

	return Min(near >= 0 ? Max(near * candidates, FEWEST_NEIGHBORS) : DEFAULT_NEIGHBORS,
			   candidates);
}

double
gj_estimate_result_rows(PlannerInfo *root, FuncExpr *call)
{
	GjJoinRequest request = guess_request(root, call);
	uint32 flags = request.spec.flags;
	double right_rows = table_rows(request.tables[GJ_SIDE_BUILD].relation);
	double left_rows =
		flags & GJ_SELF_JOIN ? right_rows : table_rows(request.tables[GJ_SIDE_PROBE].relation);
	double per_row = 1;

	if (request.spec.kind == GJ_JOB_PAIRS)
	{
		per_row = neighbors_per_row(&request, right_rows);
		if ((flags & GJ_SELF_JOIN) && !(flags & GJ_BOTH_DIRECTIONS))
			per_row /= 2;
		if (flags & GJ_INCLUDE_SELF)
			per_row += 1;
	}
	if (request.spec.kind == GJ_JOB_NEAREST)
		per_row = Min(request.spec.k > 0 ? request.spec.k : DEFAULT_NEIGHBORS,
					  neighbors_per_row(&request, right_rows));
	return clamp_row_est(left_rows * per_row / (double) request.spec.parts);
}
