/*
 * hash_joins.c
 *		Hash joins of every kind of key, for pairs and fused, against the oracle.
 */
#include "engine.h"
#include "keyed.h"

#define BUILD GJ_SIDE_BUILD
#define PROBE GJ_SIDE_PROBE

/* The least that the GPU works with. It holds some ten thousand narrow rows. */
#define SMALL_DEVICE (512 << 10)

/* Ways to run a join, none of which changes its result. */
typedef enum Twist
{
	TWIST_NONE,
	TWIST_AUTO,
	TWIST_COPIES,
	TWIST_NO_CACHE,
	TWIST_SMALL_BATCHES,
	TWIST_SMALL_DEVICE,
	TWIST_SMALL_COPIES,
	TWIST_COUNT
} Twist;

static const char *const twist_names[TWIST_COUNT] = {
	"plain", "auto", "copies", "no cache", "small batches", "small device", "small copies"};
static const char *const type_names[GJ_JOIN_TYPE_COUNT] = {"inner", "semi", "left", "anti"};

typedef struct Grouping
{
	const char *name;
	uint8_t count;
	GjColumnRef columns[GJ_MAX_GROUP_COLUMNS];
} Grouping;

static const Grouping groupings[] = {
	{"nothing", 0, {{0}}},
	{"few of the probe's", 1, {{PROBE, 0}}},
	{"many of the probe's", 2, {{PROBE, 1}, {PROBE, 0}}},
	{"many of the build's", 1, {{BUILD, 1}}},
	{"both sides", 4, {{BUILD, 0}, {PROBE, 2}, {PROBE, 0}, {BUILD, 2}}},
};

static int64_t
scaled(int64_t rows)
{
	return options.wrapper != NULL ? rows / 4 : rows;
}

static void
twist(GjSpec *spec, Twist how)
{
	spec->cpu_threads = 4;
	if (how == TWIST_AUTO)
		spec->device = GJ_DEVICE_AUTO;
	if (how == TWIST_COPIES || how == TWIST_SMALL_COPIES)
		spec->disabled = 1u << GJ_TECHNIQUE_UVA;
	if (how == TWIST_NO_CACHE)
		spec->disabled = 1u << GJ_TECHNIQUE_RESULT_CACHE;
	if (how == TWIST_SMALL_BATCHES)
		spec->batch_rows = 999;
	if (how == TWIST_SMALL_DEVICE || how == TWIST_SMALL_COPIES)
		spec->device_memory_limit = (int64_t) SMALL_DEVICE * (how == TWIST_SMALL_COPIES ? 8 : 1);
}

static GjEquality
for_pairs(GjJoinType type, int key_bytes, int id_bytes)
{
	return (GjEquality){.type = type,
						.key_bytes = key_bytes,
						.formats = {[BUILD].id_bytes = id_bytes, [PROBE].id_bytes = 4}};
}

/* Every aggregate of both sides, with so many columns on each side that may have any. */
static GjEquality
fused(GjJoinType type, int key_bytes, const Grouping *grouping, bool nullable, int columns)
{
	GjEquality equality = {.type = type, .key_bytes = key_bytes, .aggregate_count = 1};
	bool shows_build = type == GJ_JOIN_INNER || type == GJ_JOIN_LEFT;

	for (GjSide side = 0; side < GJ_SIDE_COUNT; side++)
	{
		GjRecordFormat *format = &equality.formats[side];

		format->nullable = nullable;
		format->column_count = side == PROBE || shows_build ? columns : 0;
		for (int i = 0; i < format->column_count; i++)
			format->column_bytes[i] = i >= 3 || (i + side + key_bytes / 8) % 2 == 0 ? 8 : 4;
		for (int i = 0; format->column_count > 0 && i < 5; i++)
			equality.aggregates[equality.aggregate_count++] =
				(GjAggregate){i < 4 ? GJ_FUNCTION_COUNT_VALUES + i : GJ_FUNCTION_SUM,
							  {side, i < 4 ? columns - 1 : 2}};
	}
	for (int i = 0; i < grouping->count; i++)
		if (equality.formats[grouping->columns[i].side].column_count > 0)
			equality.groups[equality.group_count++] = grouping->columns[i];
	return equality;
}

static void
check_join(KeyedJoin *join, GjStats *stats)
{
	int64_t groups;
	int64_t rows;

	*stats = gj_equality_is_fused(&join->spec.equality) ? keyed_check_groups(join, &groups, &rows)
														: keyed_check_pairs(join);
	keyed_free(join);
}

static void
run_join(GjEquality equality, KeySpread spread, Twist how, int64_t k)
{
	int64_t rows = scaled(spread == KEYS_HEAVY ? 700 : spread == KEYS_REPEATED ? 4000 : 12000);
	KeyedJoin join = keyed_join(equality, spread, rows, rows + 301);
	GjStats stats;

	twist(&join.spec, how);
	join.k = k;
	check_join(&join, &stats);
	engine_test_end();
}

static void
test_pairs(void)
{
	for (int i = 0; i < KEYS_COUNT * 3 * 3; i++)
		for (int variant = 0; variant < 3; variant++)
		{
			KeySpread spread = i % KEYS_COUNT;
			int key_bytes = 4 << i / KEYS_COUNT % 3;
			int id_bytes = 4 * (i / KEYS_COUNT / 3);
			GjJoinType type = variant == 1 ? GJ_JOIN_SEMI : GJ_JOIN_INNER;
			int k = variant == 2 ? 1 + i % 5 * 4 : 0;
			Twist how = (i + variant) % TWIST_COUNT;

			if (engine_test_begin("hash pairs: %s, %s keys of %d, ids of %d, k=%d, %s",
								  type_names[type], key_spread_names[spread], key_bytes, id_bytes,
								  k, twist_names[how]))
				run_join(for_pairs(type, key_bytes, id_bytes), spread, how, k);
		}
}

static void
test_fused(void)
{
	for (int i = 0; i < KEYS_COUNT * GJ_JOIN_TYPE_COUNT * COUNT_OF(groupings); i++)
	{
		KeySpread spread = i % KEYS_COUNT;
		GjJoinType type = i / KEYS_COUNT % GJ_JOIN_TYPE_COUNT;
		const Grouping *grouping = &groupings[i / KEYS_COUNT / GJ_JOIN_TYPE_COUNT];
		Twist how = i % TWIST_COUNT;

		if (engine_test_begin("hash groups: %s, %s keys, by %s, %s", type_names[type],
							  key_spread_names[spread], grouping->name, twist_names[how]))
			run_join(fused(type, 4 << i % 3, grouping, i % 5 != 0, i % 11 < 3 ? GJ_MAX_COLUMNS : 3),
					 spread, how, 0);
	}
}

/* Where the build has no column, the number of its rows with a key is all that matters. */
static void
test_multiplicities(void)
{
	for (KeySpread spread = KEYS_REPEATED; spread <= KEYS_HEAVY; spread++)
		for (int type = GJ_JOIN_INNER; type <= GJ_JOIN_LEFT; type += GJ_JOIN_LEFT)
		{
			GjEquality equality = fused(GJ_JOIN_SEMI, 8, &groupings[1], true, 4);

			equality.type = type;
			if (engine_test_begin("hash groups: %s, %s keys, with no build column",
								  type_names[type], key_spread_names[spread]))
				run_join(equality, spread, TWIST_NONE, 0);
		}
}

static GjEquality
one_of_each(int number)
{
	return number < GJ_JOIN_TYPE_COUNT ? fused(number, 4, &groupings[4], true, 3)
									   : for_pairs(GJ_JOIN_INNER, 4, 4);
}

static void
test_small_sides(void)
{
	static const int sizes[][GJ_SIDE_COUNT] = {{0, 0}, {0, 50}, {50, 0}, {1, 1}, {30, 40}};

	for (int i = 0; i < COUNT_OF(sizes) * (GJ_JOIN_TYPE_COUNT + 1); i++)
	{
		const int *size = sizes[i % COUNT_OF(sizes)];
		KeyedJoin join;
		GjStats stats;

		if (!engine_test_begin("hash join %d of %d and %d rows, a row to a batch",
							   i / COUNT_OF(sizes), size[BUILD], size[PROBE]))
			continue;
		join = keyed_join(one_of_each(i / COUNT_OF(sizes)), KEYS_HEAVY, size[BUILD], size[PROBE]);
		join.spec.batch_rows = 1;
		check_join(&join, &stats);
		engine_test_end();
	}
}

/* On the GPU, these builds are larger than its memory, and the heavy key alone is too. */
static void
test_partitions(void)
{
	for (int i = 0; i < 2 * (GJ_JOIN_TYPE_COUNT + 1); i++)
	{
		KeySpread spread = i % 2 == 0 ? KEYS_REPEATED : KEYS_HEAVY;
		KeyedJoin join;
		GjStats stats;

		if (!engine_test_begin("hash join %d, partitioned, %s keys", i / 2,
							   key_spread_names[spread]))
			continue;
		join = keyed_join(one_of_each(i / 2), spread, 30000, spread == KEYS_HEAVY ? 20 : 2000);
		twist(&join.spec, TWIST_SMALL_DEVICE);
		check_join(&join, &stats);
		if (options.device == GJ_DEVICE_GPU &&
			(stats.partitions != 2 || stats.cpu_rows == 0 || stats.device_bytes > SMALL_DEVICE ||
			 (spread != KEYS_HEAVY && stats.cpu_rows == stats.rows[PROBE])))
			test_fail("the devices did not share the join within the limit");
		engine_test_end();
	}
}

/* Several buffers on each side and in the result, and several threads. */
static void
test_large(void)
{
	for (int i = 0; options.wrapper == NULL && i < 3; i++)
	{
		KeyedJoin join;
		GjStats stats;

		if (!engine_test_begin("hash join, large, %d", i))
			continue;
		if (i == 0)
			join = keyed_join(for_pairs(GJ_JOIN_INNER, 16, 8), KEYS_HIGH, 300000, 800000);
		else if (i == 1)
			join = keyed_join(for_pairs(GJ_JOIN_INNER, 4, 4), KEYS_HEAVY, 200000, 50);
		else
			join = keyed_join(one_of_each(GJ_JOIN_LEFT), KEYS_REPEATED, 100000, 40000);
		twist(&join.spec, TWIST_NONE);
		check_join(&join, &stats);
		engine_test_end();
	}
}

/* On the GPU, a long probe that writes about as much as it reads is copied both ways. */
static void
test_long_probes(void)
{
	for (int batch_rows = 999; options.wrapper == NULL && batch_rows < 20000; batch_rows *= 16)
	{
		KeyedJoin join;
		GjStats stats;

		if (!engine_test_begin("hash join, long probes, batches of %d", batch_rows))
			continue;
		join = keyed_join(for_pairs(GJ_JOIN_INNER, 4, 8), KEYS_UNIQUE, 50000, 600000);
		twist(&join.spec, TWIST_NONE);
		join.spec.batch_rows = batch_rows;
		check_join(&join, &stats);
		if (options.device == GJ_DEVICE_GPU && stats.device_bytes < 4 * (int64_t) GJ_BUFFER_BYTES)
			test_fail("the device had no room for copies, so it made none");
		engine_test_end();
	}
}

/* With room, groups are held back over probes and connections. Without, they still add up. */
static void
test_holding_back(void)
{
	static const Grouping by_pair = {"", 2, {{PROBE, 1}, {BUILD, 1}}};

	for (int tight = 0; tight < 2; tight++)
	{
		KeyedJoin join;
		int64_t groups;
		int64_t rows;

		if (!engine_test_begin("hash groups come back %s", tight ? "as memory runs out" : "once"))
			continue;
		join = keyed_join(fused(GJ_JOIN_LEFT, 4, &by_pair, true, 3), KEYS_REPEATED, 20000,
						  options.wrapper != NULL ? 8000 : 20000);
		join.spec.host_memory_limit = tight ? (int64_t) 96 << 20 : 0;
		keyed_check_groups(&join, &groups, &rows);
		if (tight ? rows <= groups : rows != groups)
			test_fail("the number of partial rows is not as expected");
		keyed_free(&join);
		engine_test_end();
	}
}

void
test_hash_joins(void)
{
	void (*const groups[])(void) = {test_pairs,       test_fused,       test_multiplicities,
									test_small_sides, test_partitions,  test_large,
									test_long_probes, test_holding_back};

	for (int i = 0; i < COUNT_OF(groups); i++)
		if (test_claim())
			groups[i]();
}
