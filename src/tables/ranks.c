/*
 * ranks.c
 *		Replacing keys by their ranks.
 *
 * engine_ranks.c takes the plainest ids. For other keys, the leader goes through the job's buffers
 * twice: to copy the keys out, and after sorting them, to write each record's ranks. Keys that the
 * join compares across tables are ranked together.
 *
 * With order_by, an id's rank is its row's place in the order of those columns and then of the id.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "support/ensure.h"
#include "tables/engine_ranks.h"
#include "tables/key_set.h"
#include "tables/keys.h"
#include "tables/ranks.h"

StaticAssertDecl(GJ_MAX_ROWS < GJ_NO_ROW / GJ_SIDE_COUNT, "a uint32 numbers both sides' rows");

typedef struct RankedSet
{
	GjKeySet keys;
	uint32 *ranks; /* by row */
	int64 rank_count;
	size_t capacity;
	size_t written; /* rows whose rank is in their record */
} RankedSet;

/* A job's sets of keys. Each is NULL if those keys need no ranking. */
typedef struct Ranking
{
	const GjSpec *spec;
	RankedSet *ids[GJ_SIDE_COUNT];
	RankedSet *groups;
	GjKeyMemory *id_memory; /* for what the id maps need later */
	GjKeyMemory *scratch;
} Ranking;

static RankedSet *
new_set(GjKeyMemory *scratch, GjKeyMemory *key_memory, const GjColumn *columns, int width,
		int64 capacity)
{
	RankedSet *set = palloc0(sizeof(RankedSet));

	set->capacity = capacity;
	set->keys.columns = columns;
	set->keys.width = width;
	set->keys.keys = gj_key_memory_alloc(key_memory, capacity * width * sizeof(Datum));
	if (columns[width - 1].nullable)
		set->keys.nulls = gj_key_memory_alloc(scratch, capacity * width * sizeof(bool));
	set->keys.items = gj_key_memory_alloc(scratch, 2 * capacity * sizeof(GjKeyItem));
	set->keys.spare = set->keys.items + capacity;

	/* No sort is running by the time that ranks are assigned. */
	set->ranks = (uint32 *) set->keys.spare;
	return set;
}

/* Pops a key into the set's next row, and returns the new top. The stack will move by "shift". */
static inline char *
pop_key(RankedSet *set, GjSide side, char *top, uintptr_t shift)
{
	GjKeySet *keys;
	size_t first;

	if (set == NULL)
		return top;
	keys = &set->keys;
	GJ_ENSURE(keys->count < set->capacity);
	first = keys->count * keys->width;
	keys->items[keys->count] = (GjKeyItem){.row = (uint32) keys->count, .side = (uint8) side};
	keys->count++;
	return gj_key_pop(keys->columns, keys->width, keys->keys + first,
					  keys->nulls != NULL ? keys->nulls + first : NULL, top, shift);
}

/* Pops the keys of a buffer's rows, as if their stack were below "copy". Returns its bytes. */
static size_t
pop_keys(const Ranking *ranking, GjRowsHeader rows, char *buffer, const char *copy)
{
	char *top = buffer + GJ_BUFFER_BYTES;
	uintptr_t shift = (uintptr_t) copy - (uintptr_t) top;

	for (int32 i = 0; i < rows.count; i++)
	{
		top = pop_key(ranking->ids[rows.side], rows.side, top, shift);
		if (rows.dims > 0)
			top = pop_key(ranking->groups, rows.side, top, shift);
	}
	return buffer + GJ_BUFFER_BYTES - top;
}

/* The next buffer of records, from *index on, or NULL. */
static char *
reopen_records(GjJobHandle *job, int64 *index, GjRowsHeader *rows)
{
	char *buffer;

	while ((buffer = gj_client_reopen(job, *index, rows)) != NULL && rows->dims == GJ_CORNER_DIMS)
		(*index)++;
	return buffer;
}

/* Whether a set has values that are pointers into the stack. */
static bool
points_into_stack(const RankedSet *set)
{
	for (int i = 0; set != NULL && i < set->keys.width; i++)
		if (!set->keys.columns[i].by_value)
			return true;
	return false;
}

/* Fills the sets. Where they need it, the stacks of a side's buffers are copied end to end. */
static void
collect_keys(GjJobHandle *job, const Ranking *ranking, const GjTableRead reads[GJ_SIDE_COUNT])
{
	char *copies[GJ_SIDE_COUNT] = {NULL};
	size_t room[GJ_SIDE_COUNT] = {0};
	GjRowsHeader rows;
	char *buffer;

	for (int side = 0; side < GJ_SIDE_COUNT; side++)
	{
		bool is_lasting = points_into_stack(ranking->ids[side]);

		if (!is_lasting && !points_into_stack(ranking->groups))
			continue;
		room[side] = reads[side].key_bytes;
		copies[side] =
			gj_key_memory_alloc(is_lasting ? ranking->id_memory : ranking->scratch, room[side]);
	}
	for (int64 index = 0; (buffer = reopen_records(job, &index, &rows)) != NULL; index++)
	{
		char *copy = copies[rows.side];
		size_t bytes =
			pop_keys(ranking, rows, buffer, copy != NULL ? copy + room[rows.side] : NULL);

		CHECK_FOR_INTERRUPTS();
		if (copy == NULL)
			continue;
		GJ_ENSURE(bytes <= room[rows.side]);
		room[rows.side] -= bytes;
		memcpy(copy + room[rows.side], buffer + GJ_BUFFER_BYTES - bytes, bytes);
	}
}

/* Numbers the distinct keys of a sorted set. */
static void
assign_ranks(RankedSet *set)
{
	for (const GjKeyItem *item = set->keys.items; item < set->keys.items + set->keys.count; item++)
	{
		CHECK_FOR_INTERRUPTS();
		set->rank_count += !item->repeats;
		set->ranks[item->row] = (uint32) (set->rank_count - 1);
	}
}

/* Raises an error if a table has an id twice, in a set that is sorted by id. */
static void
check_repeats(const GjKeySet *set, GjSide side, const GjSource *source)
{
	int width = source->layout.id_count;
	bool seen = false;

	for (const GjKeyItem *item = set->items; item < set->items + set->count; item++)
	{
		seen &= item->repeats;
		if (seen && item->side == side)
		{
			NullableDatum *key = palloc0(width * sizeof(NullableDatum));

			for (int i = 0; i < width; i++)
				key[i].value = gj_key_value(set, item->row, i);
			gj_report_duplicate_id(&source->label, gj_key_describe(set->columns, width, key));
		}
		seen |= item->side == side;
	}
}

/* Ranks a set of ids: one table's, or the first time that it comes, both tables'. */
static void
rank_ids(RankedSet *set, GjSide side, const GjSource *source, bool is_first)
{
	const GjRowLayout *layout = &source->layout;

	/* Under order_by this sort only finds repeats. An index may compare texts differently. */
	if (is_first && !(layout->order_count > 0 && source->ids_unique && source->columns->by_value))
		gj_sort_keys(&set->keys, 0, layout->id_count);
	check_repeats(&set->keys, side, source);
	if (layout->order_count > 0)
	{
		gj_sort_keys(&set->keys, layout->id_count, set->keys.width);
		check_repeats(&set->keys, side, source);
	}
	if (is_first)
		assign_ranks(set);
}

/* Maps ranks to one side's rows, as 1.0 and 1.00 share a rank but print differently. */
static GjRankedIds
index_ids(const RankedSet *set, GjSide side, GjKeyMemory *memory)
{
	GjRankedIds ids = {.rank_count = set->rank_count,
					   .row_of_rank = gj_key_memory_alloc(memory, set->rank_count * sizeof(uint32)),
					   .keys = set->keys.keys,
					   .stride = set->keys.width};
	int64 rank = -1;

	for (const GjKeyItem *item = set->keys.items; item < set->keys.items + set->keys.count; item++)
	{
		CHECK_FOR_INTERRUPTS();
		if (!item->repeats)
			ids.row_of_rank[++rank] = GJ_NO_ROW;
		if (item->side == side)
			ids.row_of_rank[rank] = item->row;
	}
	return ids;
}

static void
write_ranks(GjJobHandle *job, const Ranking *ranking)
{
	GjRowsHeader rows;
	char *record;

	for (int64 index = 0; (record = reopen_records(job, &index, &rows)) != NULL; index++)
	{
		RankedSet *ids = ranking->ids[rows.side];
		RankedSet *groups = rows.dims > 0 ? ranking->groups : NULL;
		size_t record_bytes =
			gj_record_bytes(ranking->spec->flags & GJ_GROUPED, ranking->spec->element, rows.dims);

		GJ_ENSURE(ids == NULL || ids->written + rows.count <= ids->keys.count);
		GJ_ENSURE(groups == NULL || groups->written + rows.count <= groups->keys.count);
		for (int32 i = 0; i < rows.count; i++, record += record_bytes)
		{
			if (ids != NULL)
				((int64 *) record)[0] = ids->ranks[ids->written++];
			if (groups != NULL)
				((int64 *) record)[1] = groups->ranks[groups->written++];
		}
	}
}

/* Ranks every set, and fills in "ids" for each side that has one. */
static void
rank_sets(GjJobHandle *job, const Ranking *ranking, const GjSource *sources,
		  const GjTableRead reads[GJ_SIDE_COUNT], GjRankedIds ids[GJ_SIDE_COUNT])
{
	collect_keys(job, ranking, reads);
	if (ranking->groups != NULL)
	{
		gj_sort_keys(&ranking->groups->keys, 0, ranking->groups->keys.width);
		assign_ranks(ranking->groups);
	}
	for (int side = 0; side < GJ_SIDE_COUNT; side++)
	{
		if (ranking->ids[side] == NULL)
			continue;
		rank_ids(ranking->ids[side], side, &sources[side],
				 side == 0 || ranking->ids[side] != ranking->ids[0]);
		ids[side] = index_ids(ranking->ids[side], side, ranking->id_memory);
	}
	write_ranks(job, ranking);
}

void
gj_rank_keys(GjKeyMemory *id_memory, const GjJoinRequest *request, const GjSource *sources,
			 const GjTableRead reads[GJ_SIDE_COUNT], GjIdMap maps[GJ_SIDE_COUNT])
{
	const GjSpec *spec = &request->spec;
	GjJobHandle *job = id_memory->job;
	GjKeyMemory *scratch = gj_key_memory_create(job);
	MemoryContext outer = MemoryContextSwitchTo(scratch->context);
	int64 all_records = reads[GJ_SIDE_BUILD].records + reads[GJ_SIDE_PROBE].records;
	bool ids_meet = spec->flags & GJ_EXCLUDE_SAME_ID;
	Ranking ranking = {.spec = spec, .id_memory = id_memory, .scratch = scratch};
	bool is_mapped[GJ_SIDE_COUNT] = {false};
	GjRankedIds ids[GJ_SIDE_COUNT] = {0};

	if (sources->layout.group_mode == GJ_KEY_RANKED)
		ranking.groups =
			new_set(scratch, scratch, sources->columns + gj_first_group(&sources->layout),
					sources->layout.group_count, all_records);
	for (int side = 0; side < gj_side_count(spec); side++)
	{
		const GjSource *source = &sources[side];

		is_mapped[side] =
			gj_rank_in_engine(job, request, source, side, reads[side].records, &maps[side]);
		if (!is_mapped[side] && source->layout.id_mode == GJ_KEY_RANKED)
			ranking.ids[side] =
				ids_meet && side > 0
					? ranking.ids[0]
					: new_set(scratch, id_memory, source->columns, gj_first_group(&source->layout),
							  ids_meet ? all_records : reads[side].records);
	}
	if (ranking.groups != NULL || ranking.ids[0] != NULL || ranking.ids[1] != NULL)
		rank_sets(job, &ranking, sources, reads, ids);
	MemoryContextSwitchTo(outer);
	gj_key_memory_free(scratch);

	for (int side = 0; side < GJ_SIDE_COUNT; side++)
		if (side >= gj_side_count(spec))
			maps[side] = maps[GJ_SIDE_BUILD];
		else if (!is_mapped[side])
			maps[side] = gj_id_map_create(&sources[side], request->id_type, &ids[side], id_memory);
}
