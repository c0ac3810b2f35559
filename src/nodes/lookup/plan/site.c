/*
 * site.c
 *		Finding the SubPlans and the lateral subqueries that have a lookup in them.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"

#include "nodes/lookup/plan/ahead.h"
#include "nodes/lookup/plan/site.h"
#include "nodes/shared/plan/path.h"

typedef struct Search
{
	List *lookups;
	List *computed;
	bool is_certain;
	List *sites;
} Search;

static void
add_sites(Search *search, SubPlan *subplan)
{
	ListCell *cell;

	foreach (cell, search->lookups)
	{
		GjLookup *lookup = lfirst(cell);
		GjSite *site;

		if (list_nth(lookup->driver->glob->subroots, subplan->plan_id - 1) != lookup->anchor)
			continue;
		site = palloc(sizeof(GjSite));
		*site = (GjSite){lookup, subplan, subplan->parParam, subplan->args, search->is_certain};
		search->sites = lappend(search->sites, site);
	}
}

/* The one operand that an expression is sure to evaluate, itself if it is sure of all, or NULL. */
static Node *
sure_part(Node *node)
{
	const CaseExpr *choice = (const CaseExpr *) node;

	switch (nodeTag(node))
	{
		case T_BoolExpr:
			return linitial(((BoolExpr *) node)->args);
		case T_RowCompareExpr:
			return linitial(((RowCompareExpr *) node)->largs);
		case T_SubscriptingRef:
			return (Node *) ((SubscriptingRef *) node)->refexpr;
		case T_CoalesceExpr:
			return linitial(((CoalesceExpr *) node)->args);
		case T_CaseExpr:
			return choice->arg != NULL ? (Node *) choice->arg
									   : (Node *) linitial_node(CaseWhen, choice->args)->expr;
		case T_Aggref:
			return ((Aggref *) node)->aggfilter != NULL ? (Node *) ((Aggref *) node)->aggfilter
														: node;
		case T_ArrayCoerceExpr:
			return (Node *) ((ArrayCoerceExpr *) node)->arg;
		case T_ArrayExpr:
		case T_BooleanTest:
		case T_CoerceToDomain:
		case T_CoerceViaIO:
		case T_DistinctExpr:
		case T_FieldSelect:
		case T_FuncExpr:
		case T_List:
		case T_MinMaxExpr:
		case T_NullIfExpr:
		case T_NullTest:
		case T_OpExpr:
		case T_PlaceHolderVar:
		case T_RelabelType:
		case T_RowExpr:
		case T_ScalarArrayOpExpr:
		case T_TargetEntry:
			return node;
		default:
			return NULL;
	}
}

/* A window function's arguments are not evaluated with the expression around it. */
static bool
find_sites(Node *node, Search *search)
{
	bool was_certain = search->is_certain;
	Node *sure;

	if (node == NULL || IsA(node, WindowFunc) || gj_is_among(node, search->computed))
		return false;
	if (IsA(node, SubPlan))
		add_sites(search, (SubPlan *) node);
	sure = sure_part(node);
	if (sure != NULL && sure != node)
		(void) find_sites(sure, search);
	search->is_certain &= sure == node;
	(void) expression_tree_walker(node, find_sites, search);
	search->is_certain = was_certain;
	return false;
}

List *
gj_sites_in(List *lookups, List *expressions, List *computed, bool is_certain)
{
	Search search = {lookups, computed, is_certain};
	List *sites = NIL;
	List *seen = NIL;
	ListCell *cell;

	(void) find_sites((Node *) expressions, &search);

	/* A lookup that has several sites is served for a certain one, if there is any. */
	for (int certain = 1; certain >= 0; certain--)
		foreach (cell, search.sites)
		{
			GjSite *site = lfirst(cell);

			if (site->is_certain == (certain == 1) && !list_member_ptr(seen, site->lookup))
			{
				seen = lappend(seen, site->lookup);
				sites = lappend(sites, site);
			}
		}
	return sites;
}

static GjSite *
lateral_site(GjLookup *lookup, const RelOptInfo *lateral)
{
	GjSite *site = palloc(sizeof(GjSite));
	ListCell *cell;

	*site = (GjSite){lookup};
	foreach (cell, lateral->subplan_params)
	{
		site->params = lappend_int(site->params, lfirst_node(PlannerParamItem, cell)->paramId);
		site->arguments = lappend(site->arguments, lfirst_node(PlannerParamItem, cell)->item);
	}
	return site;
}

List *
gj_lateral_sites(List *lookups, Relids relids)
{
	List *sites = NIL;
	ListCell *cell;

	foreach (cell, lookups)
	{
		GjLookup *lookup = lfirst(cell);

		for (int index = -1; (index = bms_next_member(relids, index)) >= 0;)
		{
			const RelOptInfo *rel = lookup->driver->simple_rel_array[index];

			if (rel != NULL && rel->subroot == lookup->anchor)
				sites = lappend(sites, lateral_site(lookup, rel));
		}
	}
	return sites;
}

List *
gj_sites_fed_by(List *sites, const PathTarget *target)
{
	List *fed = NIL;
	ListCell *cell;

	foreach (cell, sites)
		if (gj_site_is_fed_by(lfirst(cell), target))
			fed = lappend(fed, lfirst(cell));
	return fed;
}

bool
gj_site_is_fed_by(const GjSite *site, const PathTarget *target)
{
	ListCell *cell;

	foreach (cell, site->arguments)
		if (!gj_shares_column(list_make1(lfirst(cell)), target->exprs))
			return false;
	return true;
}
