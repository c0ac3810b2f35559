/*
 * stack.c
 *		Choosing which sites are run early, since a node holds the matches of only its last row.
 */
#include "postgres.h"

#include "optimizer/tlist.h"

#include "nodes/lookup/plan/ahead.h"
#include "nodes/lookup/plan/stack.h"

static bool
can_run_early(const GjSite *site)
{
	return site->is_certain && site->subplan != NULL &&
		   site->subplan->subLinkType != MULTIEXPR_SUBLINK &&
		   !gj_calls_volatile(site->lookup->driver, site->subplan);
}

/* The first site of each anchor. One node can serve an anchor, since one row is ready at a time. */
static List *
one_for_each_anchor(List *sites)
{
	List *kept = NIL;
	List *anchors = NIL;
	ListCell *cell;

	foreach (cell, sites)
	{
		GjSite *site = lfirst(cell);

		if (list_member_ptr(anchors, site->lookup->anchor))
			gj_explain_lookup(site->lookup,
							  "The subquery around it has another search by distance. Give each a "
							  "subquery of its own.");
		else
			kept = lappend(kept, site);
		anchors = lappend(anchors, site->lookup->anchor);
	}
	return kept;
}

Path *
gj_serve_early(List *sites, Path *input, GjPlace above)
{
	ListCell *cell;

	foreach (cell, one_for_each_anchor(sites))
	{
		const GjSite *site = lfirst(cell);
		PathTarget *target = copy_pathtarget(input->pathtarget);
		Path *node;

		if (above.may_go_unread || !can_run_early(site))
		{
			gj_explain_lookup(
				site->lookup,
				"The subquery would have to be run early, and perhaps for other rows. Put "
				"it in the select list of a subquery in FROM that ends with OFFSET 0.");
			continue;
		}
		add_column_to_pathtarget(target, (Expr *) site->subplan, 0);
		if ((node = gj_plan_lookup_join(site, input, target, NIL, above)) != NULL)
			input = node;
	}
	return input;
}

Path *
gj_serve_sites(List *sites, Path *input, List *filters, PathTarget *target, GjPlace above)
{
	List *others = one_for_each_anchor(sites);
	GjSite *top = llast(others);
	Path *node;
	ListCell *cell;

	foreach (cell, others)
		if (can_run_early(top) && !can_run_early(lfirst(cell)))
			top = lfirst(cell);
	input = gj_serve_early(list_delete_ptr(others, top), input, above);
	node = gj_plan_lookup_join(top, input, target != NULL ? target : input->pathtarget, filters,
							   above);
	return node != NULL || filters != NIL ? node : input;
}
