/*
 * sparing.c
 *		Looking through the planner's relations for limits, indexes and other joins.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/paths.h"

#include "nodes/shared/errors/sparing.h"
#include "spellings/recognize.h"

static GjRisk relids_risk(PlannerInfo *root, Relids relids);

static GjRisk
greater(GjRisk one, GjRisk other)
{
	return Max(one, other);
}

static GjRisk
subquery_risk(PlannerInfo *subroot)
{
	GjRisk risk =
		gj_risk(subroot, list_make2(subroot->processed_tlist, subroot->parse->havingQual));

	/* To lock a row that the query never reads does as much harm as an error. */
	if (subroot->parse->rowMarks != NIL)
		return GJ_RISK_REAL;
	return greater(
		risk, relids_risk(subroot, bms_add_range(NULL, 1, subroot->simple_rel_array_size - 1)));
}

/* The planner's state for a WITH query, or NULL where a recursive one reads itself. */
static PlannerInfo *
root_of_cte(PlannerInfo *root, const RangeTblEntry *entry)
{
	ListCell *cell;

	if (entry->self_reference)
		return NULL;
	for (Index up = 0; up < entry->ctelevelsup; up++)
		root = root->parent_root;
	foreach (cell, root->cte_plan_ids)
		if (lfirst_int(cell) > 0 &&
			strcmp(list_nth_node(CommonTableExpr, root->parse->cteList, foreach_current_index(cell))
					   ->ctename,
				   entry->ctename) == 0)
			return list_nth(root->glob->subroots, lfirst_int(cell) - 1);
	return NULL;
}

/* The risk of one table, subquery or WITH query, and of its joins with others among relids. */
static GjRisk
scan_risk(PlannerInfo *root, const RelOptInfo *rel, Relids relids)
{
	const RangeTblEntry *entry = root->simple_rte_array[rel->relid];
	PlannerInfo *subroot = entry->rtekind == RTE_CTE ? root_of_cte(root, entry) : rel->subroot;
	GjRisk risk = greater(gj_risk(root, rel->reltarget->exprs),
						  subroot != NULL ? subquery_risk(subroot) : GJ_RISK_NONE);
	ListCell *cell;

	foreach (cell, list_concat_copy(rel->baserestrictinfo, rel->joininfo))
		if (bms_is_subset(lfirst_node(RestrictInfo, cell)->clause_relids, relids))
			risk = greater(risk, gj_risk(root, lfirst_node(RestrictInfo, cell)->clause));

	/* The branches of a UNION ALL. Partitions only repeat their table's conditions. */
	foreach (cell, entry->inh && entry->rtekind == RTE_SUBQUERY ? root->append_rel_list : NIL)
	{
		const AppendRelInfo *branch = lfirst(cell);

		if (branch->parent_relid == rel->relid)
			risk = greater(risk, relids_risk(root, bms_make_singleton((int) branch->child_relid)));
	}
	return risk;
}

/* The risk of the equalities among relids, which the planner keeps only as equivalence classes. */
static GjRisk
equalities_risk(PlannerInfo *root, Relids relids)
{
	GjRisk risk = GJ_RISK_NONE;
	ListCell *class;
	ListCell *member;

	foreach (class, root->eq_classes)
	{
		List *inside = NIL;

		foreach (member, lfirst_node(EquivalenceClass, class)->ec_members)
			if (bms_is_subset(lfirst_node(EquivalenceMember, member)->em_relids, relids))
				inside = lappend(inside, lfirst_node(EquivalenceMember, member)->em_expr);
		if (list_length(inside) > 1)
			risk = greater(risk, gj_risk(root, inside));
	}
	return risk;
}

static GjRisk
relids_risk(PlannerInfo *root, Relids relids)
{
	GjRisk risk =
		bms_membership(relids) == BMS_MULTIPLE ? equalities_risk(root, relids) : GJ_RISK_NONE;
	ListCell *cell;

	for (int relid = -1; (relid = bms_next_member(relids, relid)) >= 0;)
		if (relid < root->simple_rel_array_size && root->simple_rel_array[relid] != NULL)
			risk = greater(risk, scan_risk(root, root->simple_rel_array[relid], relids));
	foreach (cell, root->placeholder_list)
		if (bms_is_subset(lfirst_node(PlaceHolderInfo, cell)->ph_eval_at, relids))
			risk = greater(risk, gj_risk(root, lfirst_node(PlaceHolderInfo, cell)->ph_var->phexpr));
	return risk;
}

GjRisk
gj_input_risk(PlannerInfo *root, const RelOptInfo *input)
{
	return relids_risk(root, input->relids);
}

/* Whether an index, a subquery or a merge join may give a query level its order without a sort. */
static bool
may_come_in_order(const PlannerInfo *root)
{
	bool any_key = root->parse->groupClause != NIL || root->parse->distinctClause != NIL;
	ListCell *key;
	ListCell *cell;

	foreach (key, root->query_pathkeys)
	{
		if (list_length(lfirst_node(PathKey, key)->pk_eclass->ec_sources) > 0)
			return true;
		for (int relid = 1; relid < root->simple_rel_array_size; relid++)
		{
			const RelOptInfo *rel = root->simple_rel_array[relid];

			/* A lateral subquery starts its order afresh for each outer row. */
			foreach (cell, rel != NULL && bms_is_empty(rel->lateral_relids) ? rel->pathlist : NIL)
				if (list_member_ptr(((Path *) lfirst(cell))->pathkeys, lfirst(key)))
					return true;
		}
		if (!any_key)
			break;
	}
	return false;
}

/* Whether a query level reads all its input before its first row, unless that comes sorted. */
static bool
sorts_or_groups(const Query *query)
{
	return query->hasAggs || query->groupClause != NIL || query->sortClause != NIL;
}

static bool
limits_or_tests(Node *node, void *top)
{
	if (node == NULL)
		return false;
	if (IsA(node, SubLink) && ((SubLink *) node)->subLinkType != EXPR_SUBLINK &&
		((SubLink *) node)->subLinkType != ARRAY_SUBLINK)
		return true;
	if (!IsA(node, Query))
		return expression_tree_walker(node, limits_or_tests, top);
	return (node != top && ((Query *) node)->limitCount != NULL) ||
		   query_tree_walker((Query *) node, limits_or_tests, top, 0);
}

/* Whether a level that is read to its end may still leave one of its subqueries unfinished. */
static bool
may_leave_unread(const PlannerInfo *parent, bool comes_in_order)
{
	ListCell *cell;

	/* A WITH query is planned before the joins that read it, from any depth. */
	if (parent->simple_rel_array == NULL)
		return parent->parse->cteList != NIL &&
			   limits_or_tests((Node *) parent->parse, parent->parse);
	foreach (cell, parent->join_info_list)
		if (lfirst_node(SpecialJoinInfo, cell)->jointype == JOIN_SEMI ||
			lfirst_node(SpecialJoinInfo, cell)->jointype == JOIN_ANTI)
			return true;

	/* A merge join ends with the shorter of its inputs. */
	return comes_in_order && bms_membership(parent->all_baserels) == BMS_MULTIPLE;
}

bool
gj_may_stop_early(PlannerInfo *root)
{
	bool in_order = may_come_in_order(root);

	for (const PlannerInfo *level = root; level != NULL; level = level->parent_root)
	{
		const Query *query = level->parse;

		if ((query->hasAggs && query->groupClause == NIL) || (sorts_or_groups(query) && !in_order))
			return false;
		if (query->limitCount != NULL || level->tuple_fraction > 0 ||
			(level->parent_root != NULL && may_leave_unread(level->parent_root, in_order)))
			return true;
	}
	return false;
}

static List *
lookups_of(Path *path)
{
	List *lookups = NIL;
	List *parts = NIL;
	ListCell *cell;

	if (IsA(path, IndexPath))
	{
		foreach (cell, ((IndexPath *) path)->indexclauses)
			if (bms_membership(lfirst_node(IndexClause, cell)->rinfo->clause_relids) ==
				BMS_MULTIPLE)
				lookups = lappend(
					lookups, pull_var_clause((Node *) lfirst_node(IndexClause, cell)->rinfo->clause,
											 PVC_INCLUDE_PLACEHOLDERS));
		return lookups;
	}
	if (IsA(path, BitmapHeapPath))
		parts = list_make1(((BitmapHeapPath *) path)->bitmapqual);
	else if (IsA(path, BitmapAndPath))
		parts = ((BitmapAndPath *) path)->bitmapquals;
	else if (IsA(path, BitmapOrPath))
		parts = ((BitmapOrPath *) path)->bitmapquals;
	else
		return list_make1(NIL); /* partitions or a foreign table, by columns that are not known */
	foreach (cell, parts)
		lookups = list_concat(lookups, lookups_of(lfirst(cell)));
	return lookups;
}

List *
gj_index_lookups(PlannerInfo *root, const RelOptInfo *input, const RelOptInfo *other)
{
	Relids others = other == NULL         ? NULL
					: IS_OTHER_REL(other) ? other->top_parent_relids
										  : other->relids;
	List *lookups = NIL;
	ListCell *cell;

	for (int relid = -1; (relid = bms_next_member(input->relids, relid)) >= 0;)
		foreach (cell, root->simple_rel_array[relid] != NULL
						   ? root->simple_rel_array[relid]->pathlist
						   : NIL)
		{
			Path *path = lfirst(cell);
			Relids needed = bms_difference(PATH_REQ_OUTER(path), path->parent->lateral_relids);

			if (other == NULL ? !bms_is_subset(needed, input->relids) : bms_overlap(needed, others))
				lookups = list_concat(lookups, lookups_of(path));
		}
	return lookups;
}

/* Whether the join to third removes no input row first: it is an outer join, or must come later. */
static bool
is_harmless(PlannerInfo *root, const RelOptInfo *input, Relids mine, Relids third)
{
	ListCell *cell;

	foreach (cell, root->join_info_list)
	{
		const SpecialJoinInfo *join = lfirst(cell);
		bool is_outer = join->jointype == JOIN_LEFT || join->jointype == JOIN_FULL;

		if (is_outer && bms_is_subset(third, join->syn_righthand) &&
			!bms_overlap(mine, join->syn_righthand))
			return true;
		if (bms_is_subset(mine, join->syn_righthand) && !bms_overlap(third, join->syn_righthand))
			return gj_index_lookups(root, input, NULL) == NIL;
	}
	return false;
}

static bool
is_joined_to(PlannerInfo *root, RelOptInfo *input, RelOptInfo *third, Relids other,
			 bool skip_distances)
{
	GjJoinSides sides = {root, {input->relids, third->relids}};
	ListCell *cell;

	foreach (cell, input->joininfo)
	{
		const RestrictInfo *condition = lfirst(cell);

		if (bms_overlap(condition->clause_relids, third->relids) &&
			!bms_overlap(condition->required_relids, other) &&
			!(skip_distances &&
			  gj_recognize_threshold(&sides, condition->clause, &(GjMatchPlan){0})))
			return true;
	}
	return input->has_eclass_joins && !IS_OTHER_REL(input) &&
		   have_relevant_eclass_joinclause(root, input, third);
}

bool
gj_awaits_filtering_join(PlannerInfo *root, RelOptInfo *input, const RelOptInfo *other,
						 bool skip_distances)
{
	Relids mine = IS_OTHER_REL(input) ? input->top_parent_relids : input->relids;
	Relids others = IS_OTHER_REL(other) ? other->top_parent_relids : other->relids;
	ListCell *cell;

	foreach (cell, root->initial_rels)
	{
		RelOptInfo *third = lfirst(cell);

		if (!bms_overlap(third->relids, mine) && !bms_overlap(third->relids, others) &&
			!bms_overlap(third->lateral_relids, others) &&
			is_joined_to(root, input, third, others, skip_distances) &&
			!is_harmless(root, input, mine, third->relids))
			return true;
	}
	return false;
}
