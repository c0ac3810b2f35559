/*
 * split_join.c
 *		Sorting the tables and the conditions of a level into two sides.
 *
 * Inner joins are taken apart freely. A left join stays whole, or moves to the one side that its
 * condition mentions, or is itself the join of the two sides.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"

#include "rewrites/columns.h"
#include "rewrites/split_join.h"
#include "spellings/nearest_subquery.h"
#include "support/compat.h"

static List *
children_of(Node *tree)
{
	if (IsA(tree, JoinExpr))
		return list_make2(((JoinExpr *) tree)->larg, ((JoinExpr *) tree)->rarg);
	return IsA(tree, FromExpr) ? ((FromExpr *) tree)->fromlist : NIL;
}

static List *
conditions_of(Node *tree)
{
	if (IsA(tree, JoinExpr))
		return gj_conjuncts(((JoinExpr *) tree)->quals);
	return IsA(tree, FromExpr) ? gj_conjuncts(((FromExpr *) tree)->quals) : NIL;
}

static Bitmapset *
collect_members(Node *tree, bool with_joins)
{
	Bitmapset *members = NULL;
	ListCell *cell;

	check_stack_depth();
	if (IsA(tree, RangeTblRef))
		return bms_make_singleton(((RangeTblRef *) tree)->rtindex);
	if (IsA(tree, JoinExpr) && with_joins)
		members = bms_make_singleton(((JoinExpr *) tree)->rtindex);
	foreach (cell, children_of(tree))
		members = bms_join(members, collect_members(lfirst(cell), with_joins));
	return members;
}

Bitmapset *
gj_members_of(Node *tree)
{
	return collect_members(tree, true);
}

List *
gj_grouped_expressions(const Query *level)
{
	ListCell *cell;

	foreach (cell, level->rtable)
		if (gj_group_entry_expressions(lfirst(cell)) != NIL)
			return gj_group_entry_expressions(lfirst(cell));
	return NIL;
}

/* An entry, and those that it refers to with LATERAL. */
static Bitmapset *
with_lateral_sources(const Query *level, int index)
{
	const RangeTblEntry *entry = rt_fetch(index, level->rtable);
	Bitmapset *sources =
		gj_relations_in(list_make5(entry->subquery, entry->functions, entry->tablefunc,
								   entry->values_lists, entry->tablesample));

	return bms_add_member(sources, index);
}

/* The sets of entries that a condition or a lateral reference ties together. */
static List *
links_in(const Query *level, Node *tree)
{
	List *links = NIL;
	ListCell *cell;

	if (IsA(tree, RangeTblRef))
		return list_make1(with_lateral_sources(level, ((RangeTblRef *) tree)->rtindex));
	foreach (cell, conditions_of(tree))
		links = lappend(links, gj_relations_in(lfirst(cell)));
	foreach (cell, children_of(tree))
		links = list_concat(links, links_in(level, lfirst(cell)));
	return links;
}

/* Adds to the inner side the tables that are tied to it, and not bound to be outer. */
static Bitmapset *
grow_inner_side(List *links, const Bitmapset *outer, Bitmapset *inner)
{
	int before;
	ListCell *cell;

	do
	{
		before = bms_num_members(inner);
		foreach (cell, links)
			if (bms_overlap(lfirst(cell), inner) && !bms_overlap(lfirst(cell), outer))
				inner = bms_add_members(inner, lfirst(cell));
	} while (bms_num_members(inner) > before);
	return inner;
}

/* The side that has all of some entries, or -1. */
static int
side_of(const GjSplitJoin *split, const Bitmapset *entries)
{
	if (!bms_overlap(entries, split->inner))
		return GJ_OUTER;
	return bms_is_subset(entries, split->inner) ? GJ_INNER : -1;
}

/* Conditions above a left join of the two sides are of use only if they make it an inner join. */
static bool
place_conditions(GjSplitJoin *split, List *conditions)
{
	ListCell *cell;

	foreach (cell, conditions)
		if (split->keeps_unmatched &&
			bms_overlap(find_nonnullable_rels(lfirst(cell)), split->inner))
			split->keeps_unmatched = false;
	foreach (cell, conditions)
	{
		GjSide side =
			bms_overlap(gj_relations_in(lfirst(cell)), split->inner) ? GJ_INNER : GJ_OUTER;

		if (side == GJ_INNER && split->keeps_unmatched)
			return false;
		split->conditions[side] = lappend(split->conditions[side], lfirst(cell));
	}
	return true;
}

static bool split_tree(GjSplitJoin *split, Node *tree, Node *parts[GJ_SIDE_COUNT]);

static bool
split_outer_join(GjSplitJoin *split, const JoinExpr *join, Node *parts[GJ_SIDE_COUNT])
{
	Node *kept = join->jointype == JOIN_LEFT ? join->larg : join->rarg;
	Node *padded = join->jointype == JOIN_LEFT ? join->rarg : join->larg;
	int side = side_of(split, collect_members(padded, false));
	JoinExpr *moved = makeNode(JoinExpr);

	if (join->jointype == JOIN_FULL || side < 0 || !split_tree(split, kept, parts) ||
		!split_tree(split, padded, (Node *[GJ_SIDE_COUNT]){0}))
		return false;
	if (side == GJ_INNER && bms_is_subset(split->inner, gj_members_of(padded)))
	{
		parts[GJ_INNER] = padded;
		split->conditions[GJ_INNER] = gj_conjuncts(join->quals);
		split->left_join = join->rtindex;
		split->keeps_unmatched = true;
		return true;
	}
	if (parts[side] == NULL ||
		side_of(split, bms_join(gj_relations_in(join->quals), gj_members_of(padded))) != side)
		return false;
	*moved = *join;
	moved->larg = join->jointype == JOIN_LEFT ? parts[side] : padded;
	moved->rarg = join->jointype == JOIN_LEFT ? padded : parts[side];
	parts[side] = (Node *) moved;
	if (side == GJ_INNER)
		split->inner = bms_add_member(split->inner, join->rtindex);
	return true;
}

/* Sets parts, which begin as NULL, to what each side has of a tree. */
static bool
split_tree(GjSplitJoin *split, Node *tree, Node *parts[GJ_SIDE_COUNT])
{
	int whole = side_of(split, collect_members(tree, false));
	List *items[GJ_SIDE_COUNT] = {NIL, NIL};
	ListCell *cell;

	if (whole == GJ_INNER)
		split->inner = bms_join(split->inner, gj_members_of(tree));
	if (whole >= 0)
	{
		parts[whole] = tree;
		return true;
	}
	if (IsA(tree, JoinExpr))
	{
		split->cut_joins = bms_add_member(split->cut_joins, ((JoinExpr *) tree)->rtindex);
		if (((JoinExpr *) tree)->jointype != JOIN_INNER)
			return split_outer_join(split, (JoinExpr *) tree, parts);
	}
	foreach (cell, children_of(tree))
	{
		Node *of_child[GJ_SIDE_COUNT] = {0};

		if (!split_tree(split, lfirst(cell), of_child))
			return false;
		for (int side = 0; side < GJ_SIDE_COUNT; side++)
			if (of_child[side] != NULL)
				items[side] = lappend(items[side], of_child[side]);
	}
	for (int side = 0; side < GJ_SIDE_COUNT; side++)
		if (items[side] != NIL)
			parts[side] = list_length(items[side]) == 1 ? linitial(items[side])
														: (Node *) makeFromExpr(items[side], NULL);
	return place_conditions(split, conditions_of(tree));
}

const char *
gj_split_join(Query *level, List *extra, const Bitmapset *outer, const Bitmapset *inner,
			  GjSplitJoin *split)
{
	List *conditions = list_concat(conditions_of((Node *) level->jointree), extra);
	Node *tree =
		(Node *) makeFromExpr(level->jointree->fromlist,
							  conditions != NIL ? (Node *) make_ands_explicit(conditions) : NULL);
	Bitmapset *tables = collect_members(tree, false);
	Bitmapset *used = gj_relations_in(
		list_make4(tree, level->targetList, level->havingQual, gj_grouped_expressions(level)));

	*split = (GjSplitJoin){.inner = grow_inner_side(links_in(level, tree), outer, bms_copy(inner))};
	if (!split_tree(split, tree, split->trees) || split->trees[GJ_INNER] == NULL ||
		split->trees[GJ_OUTER] == NULL || bms_overlap(split->inner, outer))
		return "An outer join, or a condition above one, needs the farther pairs too.";
	for (int index = -1; (index = bms_next_member(tables, index)) >= 0;)
	{
		Bitmapset *sources = with_lateral_sources(level, index);

		if (side_of(split, sources) < 0)
			return "One side of the join refers to the other with LATERAL.";
		used = bms_join(used, sources);
	}
	if (bms_overlap(used, split->cut_joins))
		return "The query uses the whole row of the join, or a column that USING converts.";
	return NULL;
}
