/*
 * site.h
 *		The places in a level's expressions and joins that run a lookup.
 */
#ifndef GPUJOIN_NODES_LOOKUP_PLAN_SITE_H
#define GPUJOIN_NODES_LOOKUP_PLAN_SITE_H

#include "nodes/lookup/plan/lookup.h"

typedef struct GjSite
{
	GjLookup *lookup;
	SubPlan *subplan; /* NULL for an item of FROM */
	List *params;     /* the numbers of the anchor's parameters, as integers */
	List *arguments;  /* the driver's expression for each */
	bool is_certain;  /* the anchor is run for every row that comes there */
} GjSite;

/*
 * The sites in a list of expressions, apart from those within any of the computed ones. lookups are
 * those of the level. If is_certain, each of the expressions is evaluated for every row.
 */
extern List *gj_sites_in(List *lookups, List *expressions, List *computed, bool is_certain);

/* The sites that are lateral subqueries among some relations. */
extern List *gj_lateral_sites(List *lookups, Relids relids);

/*
 * Whether a site's arguments are all among the columns of a target, and those for which they are.
 */
extern bool gj_site_is_fed_by(const GjSite *site, const PathTarget *target);
extern List *gj_sites_fed_by(List *sites, const PathTarget *target);

#endif
