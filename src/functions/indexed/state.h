/*
 * state.h
 *		Private to this folder: one attempt at a join on an index.
 */
#ifndef GPUJOIN_FUNCTIONS_INDEXED_STATE_H
#define GPUJOIN_FUNCTIONS_INDEXED_STATE_H

#include "executor/execdesc.h"
#include "utils/sortsupport.h"

#include "columns/position.h"
#include "functions/indexed/join.h"

/* Fetching an entry's row, or having the cache find an entry. Work is counted in these. */
#define GJ_ENTRY_SECONDS 1e-6

typedef struct GjTarget
{
	ScanState *scan;
	Relation index;
	struct IndexFetchTableData *fetching;
} GjTarget;

typedef struct GjTargets
{
	QueryDesc *query;
	List *list;
	double bytes; /* of the indexes */
	double rows;  /* of the tables */
	double share; /* of those that the filters are expected to pass */
} GjTargets;

/* The ids and groups of some rows of one table, row after row. */
typedef struct GjKeptKeys
{
	const GjSource *source;
	int width;
	SortSupportData *order; /* of each column */
	Datum *values;
	int64 count;
	int64 room;
	MemoryContext context;
} GjKeptKeys;

/* Rows are known by their numbers among the kept keys. */
typedef struct GjIndexedMatch
{
	int64 small;
	int64 indexed;
	double distance;
} GjIndexedMatch;

typedef struct GjIndexedJoin
{
	const GjSpec *spec;
	GjTargets targets;
	GjKeptKeys small;
	GjKeptKeys indexed;
	GjFormat format;
	char **positions; /* of the small rows; NULL for one that matches nothing */
	double wanted;    /* entries that a search is expected to take */
	double work;      /* entries so far */
	double most_work;
	GjDevice device;

	GjIndexedMatch *matches;
	int64 match_count;
	int64 match_room;
} GjIndexedJoin;

/* targets.c. The first is for inside SPI, and has nothing to be closed if it returns false. */
extern bool gj_open_targets(GjTargets *targets, const GjSource *source, GjElement element);
extern void gj_close_targets(GjTargets *targets);

/* The columns of an entry's row, until the next call; NULL unless it is visible and passes. */
extern TupleTableSlot *gj_target_fetch(const GjTarget *target, ItemPointerData tid);

/* ids.c */
extern void gj_keys_init(GjKeptKeys *keys, const GjSource *source, MemoryContext context);
extern int64 gj_keys_add(GjKeptKeys *keys, const Datum *row, const bool *nulls);
extern bool gj_kept_ids_repeat(const GjKeptKeys *keys);

/* Whether no id of the targets' rows is NULL or repeats: by their indexes, or else by a query. */
extern bool gj_ids_are_constrained(const GjTargets *targets, const GjSource *source);
extern bool gj_ids_are_distinct(const GjSource *source);

static inline const Datum *
gj_keys_of(const GjKeptKeys *keys, int64 row)
{
	return keys->values + row * keys->width;
}

/* Compares the columns from first up to end of two rows, which are not NULL. */
static inline int
gj_keys_compare(const GjKeptKeys *keys, int first, int end, const Datum *a, const Datum *b)
{
	int result = 0;

	for (int i = first; i < end && result == 0; i++)
		result = ApplySortComparator(a[i], false, b[i], false, &keys->order[i]);
	return result;
}

/* matches.c. The first adds the matches of all small rows, with some beyond k, or returns false. */
extern bool gj_find_matches(GjIndexedJoin *join);

/* Prepares to read a table's positions. The second may detoast into the current context. */
extern void gj_source_position_init(GjPosition *position, const GjSource *source,
									const GjSpec *spec);
extern GjFlaw gj_source_position_read(GjPosition *position, const Datum *values, const bool *nulls,
									  int32 *dims, char **written);

#endif
