/*
 * ranks.c
 *		Ranking keys by their own operator class and collation.
 *
 * The leader goes through the job's buffers twice: to copy the keys out, and after sorting them, to
 * write each record's ranks. Keys that the join compares across tables are ranked together.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/sortsupport.h"
#include "utils/typcache.h"

#include "support/ensure.h"
#include "tables/keys.h"
#include "tables/ranks.h"

StaticAssertDecl(GJ_MAX_ROWS <= PG_UINT32_MAX / GJ_SIDE_COUNT, "a uint32 numbers both sides' rows");

typedef struct Item
{
	Datum leading; /* the first column, abbreviated if its type can be */
	uint32 row;
	GjSide side;
} Item;

/* Keys that are ranked together. Rows are numbered in the order of the buffers. */
typedef struct KeySet
{
	const GjColumn *columns;
	int width;         /* the number of columns */
	SortSupport order; /* for each column */
	Datum *keys;
	Item *items;
	uint32 *ranks; /* by row */
	size_t capacity;
	size_t count;
	size_t written; /* rows whose rank is in their record */
} KeySet;

/* A job's sets of keys. Each is NULL if those keys need no ranking. */
typedef struct Ranking
{
	const GjSpec *spec;
	KeySet *ids[GJ_SIDE_COUNT];
	KeySet *groups;
} Ranking;

static void *
allocate(MemoryContext context, size_t count, size_t size)
{
	return MemoryContextAllocHuge(context, count * size);
}

static KeySet *
new_set(GjJobHandle *job, const GjColumn *columns, int width, int64 capacity,
		MemoryContext key_context)
{
	KeySet *set = palloc0(sizeof(KeySet));

	/* This also covers the id map's later arrays, which are no larger than the items. */
	gj_client_charge(job,
					 capacity * (int64) (width * sizeof(Datum) + sizeof(Item) + sizeof(uint32)));
	set->columns = columns;
	set->width = width;
	set->capacity = capacity;
	set->order = palloc0(width * sizeof(SortSupportData));
	set->keys = allocate(key_context, capacity, width * sizeof(Datum));
	set->items = allocate(CurrentMemoryContext, capacity, sizeof(Item));
	set->ranks = allocate(CurrentMemoryContext, capacity, sizeof(uint32));
	for (int i = 0; i < width; i++)
	{
		set->order[i].ssup_cxt = CurrentMemoryContext;
		set->order[i].ssup_collation = columns[i].collation;
		set->order[i].abbreviate = i == 0;
		PrepareSortSupportFromOrderingOp(
			lookup_type_cache(columns[i].type, TYPECACHE_LT_OPR)->lt_opr, &set->order[i]);
	}
	return set;
}

static inline Datum *
key_of(const KeySet *set, size_t row)
{
	return set->keys + row * set->width;
}

static inline int
compare_items(const Item *a, const Item *b, KeySet *set)
{
	int order = set->order->comparator(a->leading, b->leading, set->order);

	if (order == 0 && set->order->abbrev_converter != NULL)
		order = set->order->abbrev_full_comparator(*key_of(set, a->row), *key_of(set, b->row),
												   set->order);
	for (int i = 1; order == 0 && i < set->width; i++)
		order = set->order[i].comparator(key_of(set, a->row)[i], key_of(set, b->row)[i],
										 &set->order[i]);
	return order;
}

#define ST_SORT sort_items
#define ST_ELEMENT_TYPE Item
#define ST_COMPARE(a, b, set) compare_items(a, b, set)
#define ST_COMPARE_ARG_TYPE KeySet
#define ST_CHECK_FOR_INTERRUPTS
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

/* Pops a key into the set's next row, and returns the new top. Without "keep", only skips it. */
static char *
pop_key(KeySet *set, GjSide side, bool keep, char *top)
{
	Datum *key;

	if (set == NULL)
		return top;
	GJ_ENSURE(set->count < set->capacity);
	key = key_of(set, set->count);
	top = gj_key_pop(set->columns, set->width, key, top);
	if (keep)
	{
		set->items[set->count] = (Item){
			.leading = set->order->abbrev_converter != NULL
						   ? set->order->abbrev_converter(key[0], set->order)
						   : key[0],
			.row = (uint32) set->count,
			.side = side,
		};
		set->count++;
	}
	return top;
}

/* Pops the keys of all of a buffer's rows, which are stacked below "end". Returns their bytes. */
static size_t
pop_keys(const Ranking *ranking, GjRowsHeader rows, bool keep, char *end)
{
	char *top = end;

	for (int32 i = 0; i < rows.count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		top = pop_key(ranking->ids[rows.side], rows.side, keep, top);
		if (rows.dims > 0)
			top = pop_key(ranking->groups, rows.side, keep, top);
	}
	return end - top;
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

static void
collect_keys(GjJobHandle *job, const Ranking *ranking, MemoryContext id_context)
{
	GjRowsHeader rows;
	char *buffer;

	for (int64 index = 0; (buffer = reopen_records(job, &index, &rows)) != NULL; index++)
	{
		size_t bytes = pop_keys(ranking, rows, false, buffer + GJ_BUFFER_BYTES);
		char *copy =
			allocate(ranking->ids[rows.side] != NULL ? id_context : CurrentMemoryContext, bytes, 1);

		memcpy(copy, buffer + GJ_BUFFER_BYTES - bytes, bytes);
		gj_client_charge(job, (int64) bytes);
		pop_keys(ranking, rows, true, copy + bytes);
	}
}

/* Sorts a set and fills in its ranks. Returns the number of distinct keys. */
static int64
assign_ranks(KeySet *set)
{
	int64 rank = -1;

	sort_items(set->items, set->count, set);
	for (size_t i = 0; i < set->count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		if (i == 0 || compare_items(&set->items[i - 1], &set->items[i], set) != 0)
			rank++;
		set->ranks[set->items[i].row] = (uint32) rank;
	}
	return rank + 1;
}

static void
report_duplicate(const KeySet *set, uint32 row, const GjSideLabel *label)
{
	NullableDatum *key = palloc0(set->width * sizeof(NullableDatum));

	for (int i = 0; i < set->width; i++)
		key[i].value = key_of(set, row)[i];
	gj_report_duplicate_id(label, gj_key_describe(set->columns, set->width, key));
}

/* Maps ranks to one side's rows, as 1.0 and 1.00 share a rank but print differently. */
static void
index_ids(const KeySet *set, GjSide side, const GjSideLabel *label, GjRankedIds *ids)
{
	int64 last_rank = -1;

	ids->keys = set->keys;
	for (size_t i = 0; i < set->count; i++)
	{
		uint32 row = set->items[i].row;

		CHECK_FOR_INTERRUPTS();
		if (set->items[i].side != side)
			continue;
		if (set->ranks[row] == last_rank)
			report_duplicate(set, row, label);
		last_rank = set->ranks[row];
		Assert(last_rank < ids->rank_count);
		ids->row_of_rank[last_rank] = row;
	}
}

static void
write_ranks(GjJobHandle *job, const Ranking *ranking)
{
	GjRowsHeader rows;
	char *record;

	for (int64 index = 0; (record = reopen_records(job, &index, &rows)) != NULL; index++)
	{
		KeySet *ids = ranking->ids[rows.side];
		KeySet *groups = rows.dims > 0 ? ranking->groups : NULL;
		size_t record_bytes =
			gj_record_bytes(ranking->spec->flags & GJ_GROUPED, ranking->spec->element, rows.dims);

		GJ_ENSURE(ids == NULL || ids->written + rows.count <= ids->count);
		GJ_ENSURE(groups == NULL || groups->written + rows.count <= groups->count);
		for (int32 i = 0; i < rows.count; i++, record += record_bytes)
		{
			if (ids != NULL)
				((int64 *) record)[0] = ids->ranks[ids->written++];
			if (groups != NULL)
				((int64 *) record)[1] = groups->ranks[groups->written++];
		}
	}
}

void
gj_rank_keys(GjJobHandle *job, const GjSpec *spec, const GjSource *sources,
			 const int64 records[GJ_SIDE_COUNT], GjRankedIds ids[GJ_SIDE_COUNT])
{
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "gpujoin ranks", ALLOCSET_DEFAULT_SIZES);
	MemoryContext outer = MemoryContextSwitchTo(scratch);
	int64 all_records = records[GJ_SIDE_BUILD] + records[GJ_SIDE_PROBE];
	bool ids_meet = spec->flags & GJ_EXCLUDE_SAME_ID;
	Ranking ranking = {.spec = spec};

	if (sources->layout.group_mode == GJ_KEY_RANKED)
		ranking.groups = new_set(job, sources->columns + sources->layout.id_count,
								 sources->layout.group_count, all_records, scratch);
	for (int side = 0; side < gj_side_count(spec); side++)
		if (sources[side].layout.id_mode == GJ_KEY_RANKED)
			ranking.ids[side] =
				ids_meet && side > 0
					? ranking.ids[0]
					: new_set(job, sources[side].columns, sources[side].layout.id_count,
							  ids_meet ? all_records : records[side], outer);

	if (ranking.groups != NULL || ranking.ids[0] != NULL || ranking.ids[1] != NULL)
	{
		collect_keys(job, &ranking, outer);
		if (ranking.groups != NULL)
			assign_ranks(ranking.groups);
		for (int side = 0; side < GJ_SIDE_COUNT; side++)
		{
			if (ranking.ids[side] == NULL)
				continue;
			ids[side].rank_count =
				ids_meet && side > 0 ? ids[0].rank_count : assign_ranks(ranking.ids[side]);
			ids[side].row_of_rank = allocate(outer, ids[side].rank_count, sizeof(uint32));
			index_ids(ranking.ids[side], side, &sources[side].label, &ids[side]);
		}
		write_ranks(job, &ranking);
	}
	MemoryContextSwitchTo(outer);
	MemoryContextDelete(scratch);
}
