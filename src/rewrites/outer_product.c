/*
 * outer_product.c
 *		A condition that is always true, between tables that no other condition joins.
 *
 * For "homes h, kinds k, LATERAL (... WHERE kind = k.id ORDER BY p <-> h.p LIMIT 1)", PostgreSQL
 * joins the subquery to one table, and runs that join for each row of the other. A node needs all
 * the outer rows as one input, and the planner forms that product only if a condition asks for it.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "optimizer/joininfo.h"
#include "optimizer/pathnode.h"
#include "optimizer/restrictinfo.h"

#include "nodes/lookup/plan/lookup.h"
#include "rewrites/outer_product.h"
#include "spellings/nearest_subquery.h"
#include "support/settings.h"

static bool
has_lone_table(PlannerInfo *root, Relids tables)
{
	for (int one = -1; (one = bms_next_member(tables, one)) >= 0;)
	{
		bool is_joined = false;

		for (int other = -1; (other = bms_next_member(tables, other)) >= 0;)
			is_joined |= other != one && have_relevant_joinclause(root, find_base_rel(root, one),
																  find_base_rel(root, other));
		if (!is_joined)
			return true;
	}
	return false;
}

void
gj_allow_outer_product(PlannerInfo *root, const RelOptInfo *rel, const RangeTblEntry *entry)
{
	Relids tables;
	RestrictInfo *always;

	if (!gj_enable_distance_join || rel->reloptkind != RELOPT_BASEREL ||
		entry->rtekind != RTE_SUBQUERY || bms_membership(rel->lateral_relids) != BMS_MULTIPLE ||
		!(gj_lookups.are_wanted || gj_knn_resembles(entry->subquery)))
		return;
	tables = bms_intersect(rel->lateral_relids, root->all_baserels);
	if (bms_membership(tables) != BMS_MULTIPLE || !has_lone_table(root, tables))
		return;
	always = make_simple_restrictinfo(root, (Expr *) makeBoolConst(true, false));
	always->required_relids = tables;
	add_join_clause_to_rels(root, always, tables);
}
