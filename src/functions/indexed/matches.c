/*
 * matches.c
 *		Searches each target for a batch of small rows at a time, and keeps what they match.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "pgstat.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "common/cache.h"
#include "functions/indexed/state.h"
#include "index/search.h"

/* The first batch shows what a row takes, before much is lost. */
#define FIRST_BATCH 16

/* Matches are held in this process, where no limit of the engine's sees them. */
#define MOST_MATCHES (1 << 20)

/* One small row's search in one target. */
typedef struct Lookup
{
	int64 row;
	GjIndexSearch *search;
	int64 found;
	double radius; /* eps, or the distance of the k-th that was found */
} Lookup;

/* A usable row that the cache does not search, such as a zero vector. */
typedef struct Stray
{
	int64 row;
	char *position;
} Stray;

void
gj_source_position_init(GjPosition *position, const GjSource *source, const GjSpec *spec)
{
	Oid *types = palloc(source->layout.coordinate_count * sizeof(Oid));

	for (int i = 0; i < source->layout.coordinate_count; i++)
		types[i] = source->columns[gj_key_count(&source->layout) + i].type;
	gj_position_init(position, spec->metric, spec->element, source->layout.coordinate_count, types);
}

/* If *dims is 0, the row sets it. What is written lasts as long as the GjPosition. */
GjFlaw
gj_source_position_read(GjPosition *position, const Datum *values, const bool *nulls, int32 *dims,
						char **written)
{
	NullableDatum *coordinates = palloc(position->count * sizeof(NullableDatum));
	int64 own_dims = 0;
	GjFlaw flaw;

	for (int i = 0; i < position->count; i++)
		coordinates[i] = (NullableDatum){values[i], nulls[i]};
	if ((flaw = gj_position_open(position, coordinates, &(int){0})) != GJ_FLAW_NONE)
		return flaw;
	for (int i = 0; i < position->count; i++)
		own_dims += position->values[i].format.dims;
	if (!gj_dims_are_legal(position->metric, own_dims) || (*dims != 0 && *dims != own_dims))
		return GJ_FLAW_FORMAT;
	*dims = (int32) own_dims;
	*written = MemoryContextAlloc(GetMemoryChunkContext(position->values),
								  gj_position_bytes(position->element, *dims));
	return gj_position_write(position, *dims, *written);
}

static bool
has_null_key(const GjIndexedJoin *join, const TupleTableSlot *row)
{
	return memchr(row->tts_isnull, true, join->indexed.width) != NULL;
}

static bool
keys_meet(const GjIndexedJoin *join, int64 small, const Datum *indexed)
{
	const GjKeptKeys *keys = &join->indexed;
	const Datum *own = gj_keys_of(&join->small, small);
	int small_ids = join->small.source->layout.id_count;
	int ids = keys->source->layout.id_count;

	for (int i = ids; i < keys->width; i++)
		if (ApplySortComparator(own[i - ids + small_ids], false, indexed[i], false,
								&keys->order[i]) != 0)
			return false;
	return !(join->spec->flags & GJ_EXCLUDE_SAME_ID) ||
		   gj_keys_compare(keys, 0, ids, own, indexed) != 0;
}

static void
add_match(GjIndexedJoin *join, GjIndexedMatch match)
{
	if (join->match_count == join->match_room)
	{
		join->match_room *= 2;
		join->matches = repalloc_huge(join->matches, join->match_room * sizeof(GjIndexedMatch));
	}
	join->matches[join->match_count++] = match;
}

static bool
is_overworked(const GjIndexedJoin *join)
{
	return join->work > join->most_work || join->match_count > MOST_MATCHES;
}

/* Takes the entries at hand. Returns whether the row has all of its matches in the target. */
static bool
take_entries(GjIndexedJoin *join, const GjTarget *target, Lookup *lookup)
{
	double frontier = gj_index_search_frontier(lookup->search);
	const GjFound *next;

	while ((next = gj_index_search_peek(lookup->search)) != NULL &&
		   next->distance <= lookup->radius)
	{
		GjFound found = gj_index_search_take(lookup->search, target->scan->ss_currentRelation);
		const TupleTableSlot *row = gj_target_fetch(target, found.tid);

		if (row != NULL && !has_null_key(join, row) &&
			keys_meet(join, lookup->row, row->tts_values))
		{
			add_match(join, (GjIndexedMatch){
								lookup->row,
								gj_keys_add(&join->indexed, row->tts_values, row->tts_isnull),
								found.distance});
			if (join->spec->kind == GJ_JOB_NEAREST && ++lookup->found == join->spec->k)
				lookup->radius = found.distance;
		}
		join->work++;
	}
	return frontier > lookup->radius || frontier == INFINITY;
}

/* Goes on until each lookup is complete, and reorders them. False if the attempt is given up. */
static bool
complete(GjIndexedJoin *join, const GjTarget *target, Lookup *lookups, int count)
{
	GjIndexSearch *searches[GJ_CACHE_BATCH];

	while (count > 0)
	{
		for (int i = 0; i < count; i++)
			if (!gj_index_search_may_ask(searches[i] = lookups[i].search))
				return false;
		if (!gj_index_search_ask(searches, count))
			return false;
		for (int i = count; i-- > 0;)
		{
			Lookup lookup = lookups[i];
			bool is_complete = take_entries(join, target, &lookup);

			if (is_overworked(join))
				return false;
			count -= is_complete;
			lookups[i] = lookups[is_complete ? count : i];
			lookups[is_complete ? count : i] = lookup;
		}
	}
	return true;
}

/* Adds a target's strays to a list. False if one of its rows is invalid. */
static bool
find_strays(GjIndexedJoin *join, const GjTarget *target, GjIndexSearch *search, List **strays)
{
	const GjFoundList *entries = gj_index_search_class(search, GJ_ROW_UNSUPPORTED);
	int width = join->indexed.width;
	GjPosition position;

	gj_source_position_init(&position, join->indexed.source, join->spec);
	for (size_t i = 0; i < entries->count; i++)
	{
		const TupleTableSlot *row = gj_target_fetch(target, entries->items[i].tid);
		Stray *stray = palloc(sizeof(Stray));
		GjFlaw flaw = row == NULL ? GJ_FLAW_NULL
								  : gj_source_position_read(&position, row->tts_values + width,
															row->tts_isnull + width,
															&join->format.dims, &stray->position);

		join->work += (double) join->small.count;
		if (gj_flaw_is_invalid(flaw) || is_overworked(join))
			return false;
		if (flaw != GJ_FLAW_NONE || has_null_key(join, row))
			continue;
		stray->row = gj_keys_add(&join->indexed, row->tts_values, row->tts_isnull);
		*strays = lappend(*strays, stray);
	}
	return true;
}

static bool
match_strays(GjIndexedJoin *join, const GjTarget *target, GjIndexSearch *search)
{
	List *strays = NIL;
	ListCell *cell;

	if (!find_strays(join, target, search, &strays))
		return false;
	foreach (cell, strays)
		for (int64 row = 0; row < join->small.count && !is_overworked(join); row++)
		{
			const Stray *stray = lfirst(cell);
			double distance;

			CHECK_FOR_INTERRUPTS();
			if (join->positions[row] != NULL &&
				keys_meet(join, row, gj_keys_of(&join->indexed, stray->row)) &&
				(distance = gj_distance(join->format, join->positions[row], stray->position)) <=
					join->spec->eps)
				add_match(join, (GjIndexedMatch){row, stray->row, distance});
		}
	return !is_overworked(join);
}

/* The first batch also deals with the target's strays. */
static bool
match_batch(GjIndexedJoin *join, const GjTarget *target, const int64 *rows, int count,
			bool is_first)
{
	Lookup lookups[GJ_CACHE_BATCH];

	for (int i = 0; i < count; i++)
	{
		lookups[i] = (Lookup){rows[i],
							  gj_index_search(target->index, GetActiveSnapshot(), join->format,
											  join->positions[rows[i]], join->wanted),
							  .radius = join->spec->eps};
		pgstat_count_index_scan(target->index);
	}
	if (!complete(join, target, lookups, count))
		return false;
	join->device = gj_index_search_device(lookups[0].search);
	return !is_first || match_strays(join, target, lookups[0].search);
}

bool
gj_find_matches(GjIndexedJoin *join)
{
	MemoryContext batch_memory =
		AllocSetContextCreate(CurrentMemoryContext, "gpujoin lookups", ALLOCSET_DEFAULT_SIZES);
	int64 *rows = palloc((join->small.count + 1) * sizeof(int64));
	int64 count = 0;
	bool succeeds = true;

	join->matches = palloc((join->match_room = 1024) * sizeof(GjIndexedMatch));
	for (int64 row = 0; row < join->small.count; row++)
		if (join->positions[row] != NULL)
			rows[count++] = row;
	for (int64 done = 0; done < count && succeeds;)
	{
		int size = (int) Min(count - done,
							 done == 0 && count > GJ_CACHE_BATCH ? FIRST_BATCH : GJ_CACHE_BATCH);
		MemoryContext outer = MemoryContextSwitchTo(batch_memory);
		ListCell *cell;

		foreach (cell, join->targets.list)
			succeeds = succeeds && match_batch(join, lfirst(cell), rows + done, size, done == 0);
		MemoryContextSwitchTo(outer);
		MemoryContextReset(batch_memory);
		done += size;
		succeeds &= join->work / (double) done * (double) (count - done) <= join->most_work;
	}
	return succeeds;
}
