/*
 * keyed_oracle.c
 *		What a hash join should return, from a sorted build and a loop over every pair.
 */
#include <inttypes.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "keyed.h"

typedef struct PairAudit
{
	const KeyedJoin *join;
	int64_t *first_marks; /* for each probe row, where marks has the rows with its key */
	int64_t *owed;        /* for each probe row */
	bool *marks;
} PairAudit;

typedef struct Total
{
	__int128 values[GJ_MAX_AGGREGATES];
	uint32_t seen;
} Total;

typedef struct Group
{
	int64_t key[GJ_MAX_GROUP_COLUMNS + 1]; /* the last has the NULLs */
	Total expected;
	Total returned;
	struct Group *next;
	bool came_back;
} Group;

typedef struct GroupAudit
{
	const GjEquality *equality;
	void *tree;
	Group *list;
	int64_t pairs;
	int64_t partial_rows;
} GroupAudit;

static void
check_stats(const KeyedJoin *join, const GjStats *stats, int64_t pairs)
{
	if (!test_failed() && CHECK(stats->method == GJ_METHOD_HASH, "the method is another") &&
		CHECK(join->spec.device == GJ_DEVICE_AUTO || stats->device == join->spec.device,
			  "it ran on another device") &&
		CHECK(memcmp(stats->rows, join->counts, sizeof(stats->rows)) == 0, "rows are miscounted") &&
		stats->pairs != pairs)
		test_fail("%" PRId64 " pairs are counted, not %" PRId64, stats->pairs, pairs);
}

static void
check_pair(PairAudit *audit, const char *pair)
{
	const KeyedJoin *join = audit->join;
	uint32_t probe;
	int64_t build;
	int64_t begin;
	int64_t end;

	memcpy(&probe, pair, sizeof(probe));
	if (!CHECK(probe < join->counts[GJ_SIDE_PROBE] && audit->owed[probe]-- > 0,
			   "probe row %u has a match too many", probe) ||
		join->spec.equality.formats[GJ_SIDE_BUILD].id_bytes == 0)
		return;
	begin = keyed_range(join, &join->rows[GJ_SIDE_PROBE][probe], &end);
	build = keyed_build_row(join, pair + sizeof(probe));
	if (CHECK(build >= begin && build < end, "%u meets %" PRId64, probe, build) &&
		CHECK(!audit->marks[audit->first_marks[probe] + build - begin], "a pair comes twice"))
		audit->marks[audit->first_marks[probe] + build - begin] = true;
}

static void
check_pair_batch(void *context, const char *rows, int64_t count)
{
	PairAudit *audit = context;

	for (int64_t i = 0; i < count && !test_failed(); i++)
		check_pair(audit, rows + i * gj_spec_result_bytes(&audit->join->spec));
}

GjStats
keyed_check_pairs(KeyedJoin *join)
{
	int64_t count = join->counts[GJ_SIDE_PROBE];
	int64_t most = join->spec.equality.type == GJ_JOIN_SEMI ? 1 : join->k;
	PairAudit audit = {join, allocate(count + 1, sizeof(int64_t)),
					   allocate(count + 1, sizeof(int64_t)), NULL};
	int64_t pairs = 0;
	GjStats stats;

	for (int64_t i = 0, end; i < count; i++)
	{
		int64_t begin = keyed_range(join, &join->rows[GJ_SIDE_PROBE][i], &end);

		audit.first_marks[i + 1] = audit.first_marks[i] + end - begin;
		pairs += audit.owed[i] = most > 0 && most < end - begin ? most : end - begin;
	}
	audit.marks = allocate(audit.first_marks[count] + 1, sizeof(bool));

	stats = keyed_run(join, check_pair_batch, &audit);
	for (int64_t i = 0; i < count && !test_failed(); i++)
		if (audit.owed[i] != 0)
			test_fail("probe row %" PRId64 " lacks %" PRId64 " matches", i, audit.owed[i]);
	check_stats(join, &stats, pairs);
	test_note(" [%" PRId64 " pairs]", pairs);
	free(audit.first_marks);
	free(audit.owed);
	free(audit.marks);
	return stats;
}

static int
compare_groups(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(((Group *) NULL)->key));
}

static Group *
find_group(const GroupAudit *audit, const int64_t *key)
{
	Group **found = tfind(key, &audit->tree, compare_groups);

	return found != NULL ? *found : NULL;
}

static void
add_value(Total *total, int aggregate, int function, __int128 value)
{
	__int128 *held = &total->values[aggregate];

	if (function != GJ_FUNCTION_MIN && function != GJ_FUNCTION_MAX)
		*held += value;
	else if ((total->seen >> aggregate & 1) == 0 ||
			 (function == GJ_FUNCTION_MIN ? value < *held : value > *held))
		*held = value;
	total->seen |= 1u << aggregate;
}

static bool
is_null(const KeyedRow *const *pair, GjColumnRef ref)
{
	return pair[ref.side] == NULL || (pair[ref.side]->nulls >> ref.column & 1) != 0;
}

static void
expect_row(GroupAudit *audit, const KeyedRow *build, const KeyedRow *probe)
{
	const GjEquality *equality = audit->equality;
	const KeyedRow *pair[] = {[GJ_SIDE_BUILD] = build, [GJ_SIDE_PROBE] = probe};
	int64_t key[GJ_MAX_GROUP_COLUMNS + 1] = {0};
	Group *group;

	for (int i = 0; i < equality->group_count; i++)
		if (is_null(pair, equality->groups[i]))
			key[GJ_MAX_GROUP_COLUMNS] |= 1 << i;
		else
			key[i] = pair[equality->groups[i].side]->columns[equality->groups[i].column];
	if ((group = find_group(audit, key)) == NULL)
	{
		group = memcpy(allocate(1, sizeof(Group)), key, sizeof(key));
		group->next = audit->list;
		audit->list = group;
		tsearch(group, &audit->tree, compare_groups);
	}

	for (int i = 0; i < equality->aggregate_count; i++)
	{
		int function = equality->aggregates[i].function;
		GjColumnRef of = equality->aggregates[i].of;

		if (function <= GJ_FUNCTION_COUNT_VALUES)
			add_value(&group->expected, i, function,
					  function == GJ_FUNCTION_COUNT_ROWS || !is_null(pair, of));
		else if (!is_null(pair, of))
			add_value(&group->expected, i, function, pair[of.side]->columns[of.column]);
	}
	audit->pairs++;
}

static void
expect_rows_of(GroupAudit *audit, const KeyedJoin *join, const KeyedRow *probe)
{
	int type = audit->equality->type;
	bool matched = false;

	for (int64_t end, i = keyed_range(join, probe, &end); i < end; i++)
	{
		const KeyedRow *build = &join->rows[GJ_SIDE_BUILD][i];

		if (((build->nulls | probe->nulls) & GJ_NULL_KEY) != 0)
			continue;
		matched = true;
		if (type == GJ_JOIN_INNER || type == GJ_JOIN_LEFT)
			expect_row(audit, build, probe);
	}
	if (matched ? type == GJ_JOIN_SEMI : type == GJ_JOIN_LEFT || type == GJ_JOIN_ANTI)
		expect_row(audit, NULL, probe);
}

static void
check_group_batch(void *context, const char *rows, int64_t count)
{
	GroupAudit *audit = context;
	const GjEquality *equality = audit->equality;

	audit->partial_rows += count;
	for (; count > 0; count--, rows += gj_equality_result_bytes(equality))
	{
		const GjPartialRow *row = (const GjPartialRow *) rows;
		const GjInt128 *values = gj_partial_aggregates(equality, row);
		int64_t key[GJ_MAX_GROUP_COLUMNS + 1] = {[GJ_MAX_GROUP_COLUMNS] = row->null_groups};
		Group *group;

		memcpy(key, gj_partial_groups(row), equality->group_count * sizeof(int64_t));
		if (!CHECK((group = find_group(audit, key)) != NULL, "a group should not exist"))
			return;
		group->came_back = true;
		for (int i = 0; i < equality->aggregate_count; i++)
			if ((row->null_aggregates >> i & 1) == 0)
				add_value(&group->returned, i, equality->aggregates[i].function,
						  values[i].high * ((__int128) 1 << 64) + values[i].low);
	}
}

GjStats
keyed_check_groups(KeyedJoin *join, int64_t *groups, int64_t *partial_rows)
{
	GroupAudit audit = {.equality = &join->spec.equality};
	GjStats stats;

	for (int64_t i = 0; i < join->counts[GJ_SIDE_PROBE]; i++)
		expect_rows_of(&audit, join, &join->rows[GJ_SIDE_PROBE][i]);
	stats = keyed_run(join, check_group_batch, &audit);

	*groups = 0;
	for (const Group *group = audit.list; group != NULL && !test_failed(); group = group->next)
		if (CHECK(group->came_back, "a group is missing") &&
			CHECK(group->expected.seen == group->returned.seen, "the wrong aggregates are NULL") &&
			CHECK(memcmp(group->expected.values, group->returned.values,
						 sizeof(group->expected.values)) == 0,
				  "an aggregate is wrong"))
			++*groups;
	check_stats(join, &stats, audit.pairs);
	*partial_rows = audit.partial_rows;
	test_note(" [%" PRId64 " pairs, %" PRId64 " groups, %" PRId64 " rows]", audit.pairs, *groups,
			  *partial_rows);
	tdestroy(audit.tree, free);
	return stats;
}
