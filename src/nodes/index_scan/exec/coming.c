/*
 * coming.c
 *		Searching for a value together with those that follow it.
 *
 * A scan may get only some of the outer rows, as that of one partition does. So it looks ahead a
 * few times as far as the searches of its last pass were used.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "utils/memutils.h"

#include "nodes/index_scan/exec/state.h"
#include "support/clock.h"

#define LEAST_REACH 16
#define REACH_GROWTH 4

typedef struct Announcement
{
	const GjDistanceExpr *distance_expr;
	GjComingValues *coming;
} Announcement;

static bool
announce(PlanState *node, Announcement *news)
{
	GjIndexScan *scan = (GjIndexScan *) node;

	if (!gj_is_index_scan(node))
		return planstate_tree_walker(node, announce, news);
	if (scan->ahead.coming == NULL &&
		scan->options.searched.metric == news->distance_expr->metric &&
		scan->options.searched.type == news->distance_expr->type)
		scan->ahead.coming = news->coming;
	return false;
}

void
gj_announce_values(PlanState *plan, const GjDistanceExpr *distance_expr, GjComingValues *coming)
{
	announce(plan, &(Announcement){distance_expr, coming});
}

static GjIndexSearch *
new_search(const GjIndexScan *scan, GjFormat format, const void *position)
{
	return gj_index_search(scan->index, scan->css.ss.ps.state->es_snapshot, format, position,
						   scan->wanted);
}

static const GjIndexSearch *
find_ahead(GjSearchesAhead *ahead, int32 dims, const void *position)
{
	for (int i = Max(ahead->next - 1, 0); i < ahead->count; i++)
		if (gj_index_search_is_for(ahead->list[i], dims, position))
		{
			ahead->next = i + 1;
			ahead->used++;
			ahead->rows++;
			return ahead->list[i];
		}
	return NULL;
}

static bool
is_present(const GjComingValues *coming, GjFormat format, const void *position)
{
	const GjComingValue *value = &coming->values[coming->present];

	return coming->present + 1 < coming->count && value->position != NULL &&
		   value->dims == format.dims &&
		   memcmp(value->position, position, gj_position_bytes(format.element, format.dims)) == 0;
}

/* A scan's first pass may have to load the cache, so its time is not held against the rows. */
static void
search_ahead(GjIndexScan *scan, GjFormat format)
{
	GjSearchesAhead *ahead = &scan->ahead;
	GjComingValues *coming = ahead->coming;
	int end = Min(coming->present + Max(REACH_GROWTH * ahead->used, LEAST_REACH), coming->count);
	size_t bytes = gj_position_bytes(format.element, format.dims);
	double began = gj_seconds();
	MemoryContext outer;

	MemoryContextReset(ahead->context);
	outer = MemoryContextSwitchTo(ahead->context);
	ahead->list = palloc(GJ_CACHE_BATCH * sizeof(GjIndexSearch *));
	ahead->count = ahead->next = ahead->used = 0;
	for (const GjComingValue *value = coming->values + coming->present;
		 value < coming->values + end; value++)
		if (value->position != NULL && value->dims == format.dims)
		{
			ahead->list[ahead->count] =
				new_search(scan, format, memcpy(palloc(bytes), value->position, bytes));
			ahead->count += gj_index_search_may_ask(ahead->list[ahead->count]);
		}
	if (ahead->count > 0 && !gj_index_search_ask(ahead->list, ahead->count))
		ahead->count = 0;
	MemoryContextSwitchTo(outer);

	if (ahead->count == 0)
		return;
	coming->paid_ahead += gj_seconds() - began;
	ahead->row_seconds = ahead->rows > 0 ? (gj_seconds() - began) / ahead->count : 0;
}

GjIndexSearch *
gj_index_scan_search(GjIndexScan *scan, GjFormat format, const void *position)
{
	GjSearchesAhead *ahead = &scan->ahead;
	const GjIndexSearch *found = find_ahead(ahead, format.dims, position);

	if (found == NULL && ahead->coming != NULL && is_present(ahead->coming, format, position))
	{
		search_ahead(scan, format);
		found = find_ahead(ahead, format.dims, position);
	}
	if (found == NULL)
		return new_search(scan, format, position);
	ahead->coming->owed += ahead->row_seconds;
	return gj_index_search_copy(found);
}
