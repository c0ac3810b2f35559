/*
 * join.c
 *		Turning a lookup into a lateral subquery of its driver, and that into a join with a path.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/tlist.h"
#include "parser/parse_relation.h"
#include "rewrite/rewriteManip.h"

#include "nodes/distance/plan/serve.h"
#include "nodes/index_scan/plan/path.h"
#include "nodes/knn/plan/native_plan.h"
#include "nodes/knn/plan/plan.h"
#include "nodes/lookup/plan/ahead.h"
#include "nodes/lookup/plan/join.h"
#include "nodes/shared/errors/sparing.h"
#include "nodes/shared/plan/tree.h"
#include "support/settings.h"

typedef struct Binder
{
	const GjSite *site;
	int inside;
	GjService *service;
} Binder;

static Node *
number_of(int param)
{
	return (Node *) makeConst(INT4OID, -1, InvalidOid, sizeof(int32), Int32GetDatum(param), false,
							  true);
}

/*
 * A placeholder is known by its number. The outer side computes it, so a copy needs no expression.
 */
static void
empty_placeholder(PlaceHolderVar *placeholder)
{
	Node *value = (Node *) placeholder->phexpr;

	placeholder->phexpr =
		(Expr *) makeNullConst(exprType(value), exprTypmod(value), exprCollation(value));
}

/* Replaces the site's Params with its arguments, and lists those that are used in the service. */
static Node *
bind_arguments(Node *node, Binder *binder)
{
	GjService *service = binder->service;
	Node *result;
	ListCell *param;
	ListCell *argument;

	if (node == NULL)
		return NULL;
	forboth (param, binder->site->params, argument, binder->site->arguments)
	{
		if (!IsA(node, Param) || ((Param *) node)->paramkind != PARAM_EXEC ||
			((Param *) node)->paramid != lfirst_int(param))
			continue;
		if (!list_member(service->params, number_of(lfirst_int(param))))
		{
			service->params = lappend(service->params, number_of(lfirst_int(param)));
			service->arguments = lappend(service->arguments, lfirst(argument));
		}
		result = copyObject(lfirst(argument));
		if (IsA(result, PlaceHolderVar))
			empty_placeholder((PlaceHolderVar *) result);
		IncrementVarSublevelsUp(result, binder->inside + 1, 0);
		return result;
	}
	if (!IsA(node, Query))
		return expression_tree_mutator(node, bind_arguments, binder);
	binder->inside++;
	result = (Node *) query_tree_mutator((Query *) node, bind_arguments, binder, 0);
	binder->inside--;
	return result;
}

/* Adds the subquery to the driver's range table. Only the relation that is returned knows of it. */
static RelOptInfo *
add_lateral(const GjLookup *lookup, Query *subquery)
{
	RelOptInfo *lateral = makeNode(RelOptInfo);
	RangeTblEntry *entry = addRangeTableEntryForSubquery(make_parsestate(NULL), subquery,
														 makeAlias("found", NIL), true, true)
							   ->p_rte;

	*lateral = *lookup->native;
	lateral->relid = gj_add_range_entry(lookup->driver, entry);
	lateral->reltarget = create_empty_pathtarget();
	if (lookup->kind != GJ_LOOKUP_COUNT)
		lateral->reltarget->exprs = copyObject(lookup->native->reltarget->exprs);
	ChangeVarNodes((Node *) lateral->reltarget->exprs, (int) lookup->native->relid,
				   (int) lateral->relid, 0);
	return lateral;
}

/*
 * The driver as the guards against new errors should see it. The node's place is settled, so it
 * awaits no other join, and other paths are of no account. A row for which the subquery is not run
 * is as good as one beyond a LIMIT. ahead.c has judged the outer side's own expressions.
 */
static PlannerInfo *
root_for_guards(const PlannerInfo *driver, Relids outer, bool may_spare_rows)
{
	PlannerInfo *root = makeNode(PlannerInfo);
	ListCell *cell;

	*root = *driver;
	root->initial_rels = root->query_pathkeys = NIL;
	root->parse = makeNode(Query);
	*root->parse = *driver->parse;
	root->parse->hasAggs = !may_spare_rows;
	root->parse->groupClause = root->parse->sortClause = NIL;
	root->parse->limitCount = number_of(1);
	root->placeholder_list = copyObject(driver->placeholder_list);
	foreach (cell, root->placeholder_list)
		empty_placeholder(lfirst_node(PlaceHolderInfo, cell)->ph_var);
	root->simple_rel_array = palloc0(driver->simple_rel_array_size * sizeof(RelOptInfo *));
	for (int index = 1; index < driver->simple_rel_array_size; index++)
	{
		RelOptInfo *rel = driver->simple_rel_array[index];

		if (rel == NULL)
			continue;
		rel = root->simple_rel_array[index] =
			memcpy(palloc(sizeof(RelOptInfo)), rel, sizeof(RelOptInfo));
		rel->pathlist = NIL;
		if (bms_is_member(index, outer))
		{
			rel->baserestrictinfo = rel->joininfo = NIL;
			rel->reltarget = create_empty_pathtarget();
		}
	}
	return root;
}

/* A relation whose rows are those of a path, in all processes. */
static RelOptInfo *
relation_of(PlannerInfo *root, Path *path)
{
	RelOptInfo *rel = makeNode(RelOptInfo);

	rel->reloptkind = RELOPT_JOINREL;
	rel->relids = path->parent->relids;
	if (IS_UPPER_REL(path->parent))
		rel->relids = bms_add_range(NULL, 1, root->simple_rel_array_size - 1);
	rel->rows = clamp_row_est(path->rows * gj_parallel_divisor(path->parallel_workers));
	rel->reltarget = path->pathtarget;
	rel->cheapest_total_path = path;
	return rel;
}

static const char *
find_obstacle(const GjSite *site, Path *outer, List *filters, GjPlace place)
{
	PlannerInfo *root = site->lookup->driver;
	const char *obstacle = gj_match_obstacle(root, outer->parent);

	if (obstacle != NULL)
		return obstacle;
	if (outer->param_info != NULL || !gj_site_is_fed_by(site, outer->pathtarget))
		return "The subquery needs a value that its outer rows do not have yet. Compute that in a subquery in FROM that ends with OFFSET 0.";
	if (place.is_in_worker &&
		(outer->parallel_workers == 0 || gj_is_one_of_many(root, outer->parent)))
		return "The subquery is run by a parallel worker that could not share the join. Set max_parallel_workers_per_gather to 0.";
	return gj_read_ahead_obstacle(root, outer, filters, place.may_go_unread);
}

/* The lookup as a lateral subquery that returns all the rows that the node is to find. */
static Query *
bound_subquery(const GjSite *site, GjService *service)
{
	Binder binder = {site, 0, service};
	Query *subquery = query_tree_mutator(site->lookup->subquery, bind_arguments, &binder, 0);

	if (site->lookup->kind == GJ_LOOKUP_COUNT)
	{
		subquery->targetList = NIL;
		subquery->hasAggs = false;
	}
	return subquery;
}

static const char *
choose_inner_path(GjService *service, const GjKnnQuery *query)
{
	RelOptInfo *table = service->join.rels[GJ_INNER];
	List *expressions =
		list_make5(query->sort_keys, query->filters, query->outputs, query->offset, query->count);

	service->inner = table->cheapest_total_path;
	if (service->workers == 0)
		return NULL;
	service->inner = table->partial_pathlist != NIL
						 ? linitial(table->partial_pathlist)
						 : get_cheapest_parallel_safe_total_inner(table->pathlist);
	return service->inner != NULL && is_parallel_safe(service->join.root, (Node *) expressions)
			   ? NULL
			   : "The subquery's table cannot be read by parallel workers.";
}

static const char *
serve_radius(GjService *service, const GjLookup *lookup, const GjKnnQuery *query, CustomPath **path)
{
	ListCell *cell;

	service->columns = query->outputs;
	foreach (cell, query->outputs)
		if (!IsA(lfirst(cell), Var))
			return "The subquery returns an expression or its whole row. Select plain columns.";
	add_new_columns_to_pathtarget(service->join.join->reltarget, query->outputs);
	return gj_distance_serve(service, query->filters, lookup->kind == GJ_LOOKUP_FIRST, path);
}

static const char *
plan_join(const GjSite *site, GjService *service, GjPlace place, CustomPath **path)
{
	const GjLookup *lookup = site->lookup;
	PlannerInfo *driver = lookup->driver;
	GjOrientation *join = &service->join;
	Query *subquery = bound_subquery(site, service);
	const char *obstacle = gj_knn_obstacle(subquery);
	RelOptInfo *lateral;
	GjKnnQuery *query;

	if (obstacle != NULL)
		return obstacle;
	join->rels[GJ_OUTER] = relation_of(driver, service->outer);
	lateral = add_lateral(lookup, subquery);
	if (!gj_knn_has_plain_target(lateral))
		return "The query needs the subquery's whole row as a named type.";
	query = gj_knn_decorrelate(driver, lateral);
	join->rels[GJ_INNER] = gj_knn_plan_table(driver, query);
	join->root = root_for_guards(driver, join->rels[GJ_OUTER]->relids,
								 !service->is_certain || place.may_go_unread);
	join->join = relation_of(driver, service->outer);
	join->join->relids = bms_union(join->rels[GJ_OUTER]->relids, join->rels[GJ_INNER]->relids);
	join->join->reltarget = create_empty_pathtarget();
	join->join->reltarget->width = service->target->width;
	join->join->reltarget->exprs = pull_var_clause(
		(Node *) service->target->exprs,
		PVC_INCLUDE_PLACEHOLDERS | PVC_RECURSE_AGGREGATES | PVC_RECURSE_WINDOWFUNCS);
	join->is_subquery = true;
	join->subquery_is_indexed = gj_native_plan_is_indexed(lateral);
	join->subquery_searches_index = gj_searches_index(lateral->cheapest_total_path);

	/* Unforced, a job starts only after PostgreSQL's plan has been run. */
	if (gj_force && !service->is_certain &&
		gj_input_risk(driver, join->rels[GJ_INNER]) > GJ_RISK_NONE)
		return "The subquery may never be run, and a filter or a column of its table could fail.";
	if ((obstacle = choose_inner_path(service, query)) != NULL)
		return obstacle;
	return lookup->kind == GJ_LOOKUP_NEAREST ? gj_knn_serve(service, query, lateral, path)
											 : serve_radius(service, lookup, query, path);
}

Path *
gj_plan_lookup_join(const GjSite *site, Path *outer, PathTarget *target, List *filters,
					GjPlace place)
{
	GjLookup *lookup = site->lookup;
	GjService service = {.outer = outer,
						 .workers = place.is_in_worker ? outer->parallel_workers : 0,
						 .target = target,
						 .filters = filters,
						 .param = lookup->param,
						 .is_certain = site->is_certain && lookup->is_certain};
	const char *obstacle = find_obstacle(site, outer, filters, place);
	CustomPath *path = NULL;

	service.may_reorder = !place.may_go_unread && gj_order_is_unnoticed(lookup->driver, outer);
	service.needs_whole_read =
		obstacle == NULL && gj_read_ahead_obstacle(lookup->driver, outer, filters, true) != NULL;
	if (obstacle == NULL)
		obstacle = plan_join(site, &service, place, &path);
	gj_explain_lookup(lookup, obstacle);
	if (obstacle != NULL)
		return NULL;

	/* The plans above find columns, sort keys and partitions by their input's relation. */
	*path->path.parent = *outer->parent;
	path->path.parent->baserestrictinfo = NIL;
	return &path->path;
}
