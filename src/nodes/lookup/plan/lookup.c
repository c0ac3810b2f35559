/*
 * lookup.c
 *		Noting a lookup while the subquery around it is planned, and making its JoinMatches node.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/paramassign.h"
#include "optimizer/pathnode.h"
#include "optimizer/subselect.h"
#include "optimizer/tlist.h"
#include "rewrite/rewriteManip.h"

#include "nodes/knn/plan/native_plan.h"
#include "nodes/lookup/exec/matches.h"
#include "nodes/lookup/plan/lookup.h"
#include "nodes/shared/errors/sparing.h"
#include "nodes/shared/node_names.h"
#include "nodes/shared/plan/path.h"
#include "support/settings.h"

GjLookups gj_lookups;

typedef struct Parameterizer
{
	PlannerInfo *root; /* the level that has the subquery in its FROM */
	Index inside;
	bool has_outer_aggregate;
} Parameterizer;

/* Replaces the columns of outer rows with the Params that PostgreSQL's own plan has for them. */
static Node *
parameterize(Node *node, Parameterizer *context)
{
	Node *result;

	if (node == NULL)
		return NULL;
	if ((IsA(node, Var) && ((Var *) node)->varlevelsup > context->inside) ||
		(IsA(node, PlaceHolderVar) && ((PlaceHolderVar *) node)->phlevelsup > context->inside))
	{
		result = copyObject(node);
		IncrementVarSublevelsUp(result, -1 - (int) context->inside, (int) context->inside + 1);
		return SS_replace_correlation_vars(context->root, result);
	}
	context->has_outer_aggregate |=
		(IsA(node, Aggref) && ((Aggref *) node)->agglevelsup > context->inside) ||
		(IsA(node, GroupingFunc) && ((GroupingFunc *) node)->agglevelsup > context->inside);
	if (!IsA(node, Query))
		return expression_tree_mutator(node, parameterize, context);
	context->inside++;
	result = (Node *) query_tree_mutator((Query *) node, parameterize, context, 0);
	context->inside--;
	return result;
}

/*
 * Whether a level reads one subquery in FROM, and nothing can keep it from starting to. A source,
 * which is still being planned, must be that subquery.
 */
static bool
always_reads(const PlannerInfo *level, const PlannerInfo *source)
{
	int index;

	return level->simple_rel_array != NULL && !level->hasPseudoConstantQuals &&
		   bms_get_singleton_member(level->all_baserels, &index) &&
		   level->simple_rte_array[index]->rtekind == RTE_SUBQUERY &&
		   (source == NULL || level->simple_rel_array[index]->subroot == NULL);
}

/* Sets the driver and the anchor. depth is 2 if root is the anchor itself. */
static void
climb(GjLookup *lookup, PlannerInfo *root, Index depth)
{
	lookup->anchor = root;
	lookup->is_certain =
		always_reads(root, NULL) && (lookup->kind != GJ_LOOKUP_WITHIN || !gj_may_stop_early(root));
	for (; depth > 2; depth--)
	{
		lookup->is_certain &= always_reads(lookup->anchor->parent_root, lookup->anchor);
		lookup->anchor = lookup->anchor->parent_root;
	}
	lookup->driver = lookup->anchor->parent_root;
}

/* A copy of the relation that only returns its columns, since JoinMatches does the rest. */
static RelOptInfo *
bare_copy(const RelOptInfo *rel)
{
	RelOptInfo *copy = makeNode(RelOptInfo);
	List *used = list_copy(rel->reltarget->exprs);
	ListCell *cell;

	*copy = *rel;
	copy->baserestrictinfo = copy->pathlist = NIL;
	copy->reltarget = create_empty_pathtarget();
	copy->reltarget->width = rel->reltarget->width;
	foreach (cell, rel->baserestrictinfo)
		used = lappend(used, lfirst_node(RestrictInfo, cell)->clause);
	add_new_columns_to_pathtarget(copy->reltarget,
								  pull_var_clause((Node *) used, PVC_RECURSE_PLACEHOLDERS));
	foreach (cell, rel->pathlist)
	{
		SubqueryScanPath *scan = makeNode(SubqueryScanPath);

		*scan = *lfirst_node(SubqueryScanPath, cell);
		scan->path.parent = copy;
		scan->path.pathtarget = copy->reltarget;
		copy->pathlist = lappend(copy->pathlist, scan);
	}
	set_cheapest(copy);
	return copy;
}

static Plan *
make_plan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *targets, List *clauses,
		  List *children)
{
	CustomScan *plan = makeNode(CustomScan);

	plan->scan.plan.targetlist = targets;
	plan->scan.plan.qual = gj_order_filters(root, clauses);
	plan->flags = path->flags;
	plan->custom_plans = children;
	plan->custom_private = path->custom_private;
	plan->custom_scan_tlist = copyObject(((Plan *) linitial(children))->targetlist);
	plan->methods = &gj_join_matches_methods;
	return &plan->scan.plan;
}

static const CustomPathMethods path_methods = {
	.CustomName = GJ_JOIN_MATCHES_NAME,
	.PlanCustomPath = make_plan,
};

static Path *
make_path(RelOptInfo *rel, const GjLookup *lookup, Path *native)
{
	CustomPath *custom = makeNode(CustomPath);

	custom->path = *native;
	custom->path.type = T_CustomPath;
	custom->path.pathtype = T_CustomScan;
	custom->path.parent = rel;
	custom->path.pathtarget = rel->reltarget;

	/*
	 * An index may happen to give the rows within a radius in some order, but the engine does not.
	 */
	if (lookup->kind != GJ_LOOKUP_NEAREST)
		custom->path.pathkeys = NIL;
	custom->flags = CUSTOMPATH_SUPPORT_PROJECTION;
	custom->custom_paths = list_make1(native);
	custom->custom_private =
		list_make2(makeInteger(lookup->param), makeBoolean(lookup->kind == GJ_LOOKUP_COUNT));
	custom->methods = &path_methods;
	return &custom->path;
}

/* Fills in the rest of a lookup whose kind is known. Returns why it cannot be served, or NULL. */
static const char *
describe(GjLookup *lookup, PlannerInfo *root, RelOptInfo *rel, Query *subquery, Index depth)
{
	Parameterizer parameterizer = {root};

	if (gj_outer_depth(subquery, true) < depth)
		return "The subquery reads a WITH query of the subquery around it. Move that further out.";
	lookup->written = subquery;
	lookup->native = bare_copy(rel);
	if (!gj_force && gj_native_plan_is_approximate(lookup->native))
		return "The subquery uses an approximate index, which may return other rows. For exact rows, set gpujoin.force.";
	lookup->subquery = query_tree_mutator(subquery, parameterize, &parameterizer, 0);
	if (parameterizer.has_outer_aggregate)
		return "The subquery uses an aggregate of the query around it. Compute that in FROM.";
	IncrementVarSublevelsUp((Node *) lookup->subquery, 1 - (int) depth, 1);
	climb(lookup, root, depth);
	lookup->param = assign_special_exec_param(root);
	return NULL;
}

static bool
has_only_subquery_scans(const RelOptInfo *rel)
{
	ListCell *cell;

	foreach (cell, rel->pathlist)
		if (!IsA(lfirst(cell), SubqueryScanPath))
			return false;
	return rel->reloptkind == RELOPT_BASEREL && bms_is_empty(rel->lateral_relids);
}

void
gj_explain_lookup(GjLookup *lookup, const char *obstacle)
{
	lookup->was_tried = true;
	gj_explain_choice(lookup->kind == GJ_LOOKUP_NEAREST ? GJ_KNN_JOIN_NAME : GJ_DISTANCE_JOIN_NAME,
					  obstacle == NULL, "%s",
					  obstacle != NULL ? obstacle
									   : "It can find the subquery's rows ahead of time.");
}

void
gj_add_lookup_paths(PlannerInfo *root, RelOptInfo *rel, RangeTblEntry *entry)
{
	GjLookup *lookup;
	const char *obstacle;
	Index depth;
	ListCell *cell;

	if (!gj_lookups.are_wanted || entry->rtekind != RTE_SUBQUERY || !has_only_subquery_scans(rel) ||
		(depth = gj_outer_depth(entry->subquery, false)) < 2)
		return;
	lookup = palloc0(sizeof(GjLookup));
	if ((lookup->kind = gj_lookup_kind(entry->subquery)) == GJ_LOOKUP_NONE)
		return;
	if ((obstacle = describe(lookup, root, rel, entry->subquery, depth)) != NULL)
	{
		gj_explain_lookup(lookup, obstacle);
		return;
	}
	gj_lookups.found = lappend(gj_lookups.found, lookup);
	rel->pathlist = rel->partial_pathlist = NIL;
	foreach (cell, lookup->native->pathlist)
		add_path(rel, make_path(rel, lookup, lfirst(cell)));
}
