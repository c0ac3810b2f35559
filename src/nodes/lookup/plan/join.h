/*
 * join.h
 *		Planning the join node that serves one site.
 */
#ifndef GPUJOIN_NODES_LOOKUP_PLAN_JOIN_H
#define GPUJOIN_NODES_LOOKUP_PLAN_JOIN_H

#include "nodes/lookup/plan/site.h"

/* What is known of a path from those above it. */
typedef struct GjPlace
{
	bool is_in_worker;
	bool may_go_unread; /* in part */
	bool
		is_cursors; /* a cursor could move backwards over it, or name its row in WHERE CURRENT OF */
} GjPlace;

/*
 * A path that returns the rows of outer, as target, and serves the site's lookup meanwhile. It
 * takes over the filters from the scan that outer is, or reads. Returns NULL, and says why under
 * gpujoin.explain_choice, if there can be none.
 */
extern Path *gj_plan_lookup_join(const GjSite *site, Path *outer, PathTarget *target, List *filters,
								 GjPlace place);

#endif
