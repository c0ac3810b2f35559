/*
 * engine_ranks.c
 *		Asking the engine to sort ids by their bytes, and proving that order.
 *
 * The engine knows no type and no collation, so its order is a guess. The leader compares each id
 * with the next, as its type does. If one is out of order, ranks.c starts again from the buffers.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/uuid.h"

#include "tables/engine_ranks.h"
#include "tables/key_set.h"
#include "tables/keys.h"

/* The leader ranks fewer ids sooner than it would map a slab, and in less memory. */
#define FEWEST_RECORDS 32768

/* Whether a row's one stacked key is its id, in the very bytes in which that is returned. */
static bool
suits_engine(const GjJoinRequest *request, const GjSource *source)
{
	const GjRowLayout *layout = &source->layout;
	Oid type;

	if (layout->id_mode != GJ_KEY_RANKED || gj_first_group(layout) != 1 ||
		layout->group_mode == GJ_KEY_RANKED || (request->spec.flags & GJ_EXCLUDE_SAME_ID) != 0)
		return false;
	type = source->columns->type;
	return (type == VARCHAROID ? TEXTOID : type) == request->id_type;
}

/* Whether each id is before the next. Raises an error if two are equal. */
static bool
is_in_order(GjJobHandle *job, const GjIdMap *map, const GjSource *source, SortSupport support)
{
	Datum last = gj_id_table_get(&map->table, job, 0);

	for (uint32 rank = 1; rank < map->rank_count; rank++)
	{
		Datum id = gj_id_table_get(&map->table, job, rank);
		int order = support->comparator(last, id, support);

		CHECK_FOR_INTERRUPTS();
		if (map->rank_count - rank > 32)
			__builtin_prefetch(DatumGetPointer(gj_id_table_get(&map->table, job, rank + 32)));
		if (order == 0)
			gj_report_duplicate_id(&source->label,
								   gj_key_describe(source->columns, 1, &(NullableDatum){id}));
		if (order > 0)
			return false;
		last = id;
	}
	return true;
}

bool
gj_rank_in_engine(GjJobHandle *job, const GjJoinRequest *request, const GjSource *source,
				  GjSide side, int64 records, GjIdMap *map)
{
	GjIdSort sort = {.side = side};
	SortSupportData support;

	if (records < FEWEST_RECORDS || !suits_engine(request, source))
		return false;
	gj_prepare_comparison(source->columns, false, &support);
	for (size_t i = 0; i < lengthof(sort.weights); i++)
		sort.weights[i] = (uint8) i;
	if (request->id_type == UUIDOID)
		sort.fixed_bytes = UUID_LEN;
	else
		(void) gj_find_weights(&support, sort.weights);

	*map = (GjIdMap){GJ_IDS_SHARED, records, gj_client_sort_ids(job, &sort)};
	return is_in_order(job, map, source, &support);
}
