/*
 * join.c
 *		Decides whether an index pays, reads the small table, and makes the result.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "optimizer/cost.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "common/cache.h"
#include "functions/estimate.h"
#include "functions/indexed/state.h"
#include "index/records.h"
#include "support/settings.h"
#include "tables/keys.h"

/* What reading the indexed table would take one process: in all, for a row, and for a byte. */
#define JOB_SECONDS 2e-3
#define READ_ROW_SECONDS 0.1e-6
#define READ_BYTE_SECONDS 1.3e-9

/* What a small row takes in each target, and for a byte of it beyond what it would in a job. */
#define LOOKUP_SECONDS 10e-6
#define GPU_BYTE_SECONDS 2e-15
#define CORE_BYTE_SECONDS 0.6e-12

/* A job for pairs has a faster filter on the CPU, which the cache has not. */
#define PAIRS_FACTOR 4

/* Checking an id by a query. */
#define CHECK_SECONDS 0.25e-6

/* The entries assumed within eps. */
#define NEIGHBORS 10

/* The small rows are held in this process. */
#define MOST_SMALL_BYTES (128 << 20)

/* A table is counted even if it is estimated at this many times too large, as that is cheap. */
#define DOUBTED_FACTOR 4
#define DOUBTED_ROWS 10000

/* How many small rows the index serves sooner than the table is read. Sets the work allowed. */
static double
affordable_rows(GjIndexedJoin *join, const GjTableRequest *table, bool checks_ids)
{
	const GjTargets *targets = &join->targets;
	double same_group = gj_group_selectivity(table, targets->rows);
	double cores = max_parallel_workers_per_gather + 1;
	double reading = JOB_SECONDS + (targets->rows * READ_ROW_SECONDS +
									targets->bytes * targets->share * READ_BYTE_SECONDS) /
									   cores;
	double on_cpu =
		CORE_BYTE_SECONDS / cores * (join->spec->kind == GJ_JOB_PAIRS ? PAIRS_FACTOR : 1);
	double lookup;

	join->wanted =
		join->spec->kind == GJ_JOB_PAIRS
			? NEIGHBORS
			: Min((double) join->spec->k / targets->share / (same_group > 0 ? same_group : 1),
				  targets->rows);
	lookup = list_length(targets->list) * (LOOKUP_SECONDS + join->wanted * GJ_ENTRY_SECONDS) +
			 targets->bytes * (gj_expects_gpu() ? GPU_BYTE_SECONDS : on_cpu);
	if (checks_ids)
		reading -= targets->rows * CHECK_SECONDS;
	if (join->wanted >= GJ_CACHE_MOST_NEAREST)
		return 0;
	join->most_work = Max(reading / GJ_ENTRY_SECONDS, GJ_CACHE_MOST_NEAREST);
	return Min(Max(reading / lookup, 1), MOST_SMALL_BYTES / (targets->bytes / targets->rows));
}

/* Runs the small table's query. False if it has, or seems to have, more than so many rows. */
static bool
select_small_rows(const GjSource *source, double most)
{
	SPIPlanPtr query = gj_prepare_rows(source);
	CachedPlan *cached = SPI_plan_get_cached_plan(query);
	const Plan *plan = linitial_node(PlannedStmt, cached->stmt_list)->planTree;
	bool is_doubted = IsA(plan, SeqScan) || IsA(plan, IndexScan) || IsA(plan, BitmapHeapScan);
	bool seems_large =
		plan->plan_rows > (is_doubted ? Max(DOUBTED_FACTOR * most, DOUBTED_ROWS) : most);

	ReleaseCachedPlan(cached, NULL);
	return !seems_large &&
		   SPI_execute_plan(query, NULL, NULL, true, (long) most + 1) == SPI_OK_SELECT &&
		   (double) SPI_processed <= most && gj_delivers(source, SPI_tuptable->tupdesc);
}

/* Keeps the keys and positions of the rows just selected. False if one is invalid. */
static bool
keep_small_rows(GjIndexedJoin *join, GjTableRead *read)
{
	const GjRowLayout *layout = &join->small.source->layout;
	const SPITupleTable *table = SPI_tuptable;
	uint64 count = SPI_processed;
	int width = join->small.width;
	Datum *values = palloc(gj_column_count(layout) * sizeof(Datum));
	bool *nulls = palloc(gj_column_count(layout) * sizeof(bool));
	MemoryContext garbage =
		AllocSetContextCreate(CurrentMemoryContext, "gpujoin row", ALLOCSET_DEFAULT_SIZES);
	GjPosition position;

	gj_source_position_init(&position, join->small.source, join->spec);
	join->positions = palloc((count + 1) * sizeof(char *));
	for (uint64 row = 0; row < count; row++)
	{
		MemoryContext outer = MemoryContextSwitchTo(garbage);
		GjFlaw flaw;

		heap_deform_tuple(table->vals[row], table->tupdesc, values, nulls);
		flaw = memchr(nulls, true, layout->id_count) != NULL
				   ? GJ_FLAW_NULL_ID
				   : gj_source_position_read(&position, values + width, nulls + width,
											 &join->format.dims, &join->positions[row]);
		MemoryContextSwitchTo(outer);
		MemoryContextReset(garbage);
		if (flaw == GJ_FLAW_NONE && memchr(nulls, true, width) != NULL)
			flaw = GJ_FLAW_NULL_GROUP;
		if (gj_flaw_is_invalid(flaw))
			return false;
		if (flaw != GJ_FLAW_NONE)
		{
			join->positions[row] = NULL;
			read->flaws[flaw]++;
		}
		gj_keys_add(&join->small, values, nulls);
	}
	return !gj_kept_ids_repeat(&join->small);
}

static int
compare_matches(const void *left, const void *right, void *context)
{
	const GjIndexedMatch *a = left;
	const GjIndexedMatch *b = right;
	const GjKeptKeys *keys = context;

	if (a->small != b->small)
		return a->small < b->small ? -1 : 1;
	if (a->distance != b->distance)
		return a->distance < b->distance ? -1 : 1;
	return gj_keys_compare(keys, 0, keys->source->layout.id_count, gj_keys_of(keys, a->indexed),
						   gj_keys_of(keys, b->indexed));
}

/* What stands for a row's id in the result: an integer itself, or else the row's number. */
static int64
code_of(const GjKeptKeys *keys, int64 row)
{
	return keys->source->layout.id_mode == GJ_KEY_INTEGER
			   ? gj_integer_key(keys->source->columns, gj_keys_of(keys, row)[0])
			   : row;
}

static GjIdMap
make_id_map(const GjKeptKeys *keys, Oid id_type, GjKeyMemory *memory)
{
	GjRankedIds ids = {keys->count, NULL, keys->values, keys->width};

	if (keys->source->layout.id_mode == GJ_KEY_RANKED)
		ids.row_of_rank = gj_key_memory_alloc(memory, keys->count * sizeof(uint32));
	for (int64 row = 0; ids.row_of_rank != NULL && row < keys->count; row++)
		ids.row_of_rank[row] = (uint32) row;
	return gj_id_map_create(keys->source, id_type, &ids, memory);
}

static void
write_rows(const GjIndexedJoin *join, GjSide indexed, GjIndexedResult *result)
{
	const GjSpec *spec = join->spec;
	size_t row_bytes = gj_spec_result_bytes(spec);
	int64 rank = 0;

	result->rows = gj_key_memory_alloc(result->memory, join->match_count * row_bytes);
	for (const GjIndexedMatch *match = join->matches; match < join->matches + join->match_count;
		 match++)
	{
		int64 small = code_of(&join->small, match->small);
		int64 other = code_of(&join->indexed, match->indexed);
		GjNeighbor row = {indexed == GJ_SIDE_BUILD ? (GjMatch){small, other, match->distance}
												   : (GjMatch){other, small, match->distance}};

		row.rank = rank = match > join->matches && match[-1].small == match->small ? rank + 1 : 1;
		if (spec->flags & GJ_COUNTED)
			row.match = gj_count_match(row.match.left_id, 1);
		if (spec->kind == GJ_JOB_PAIRS || rank <= spec->k)
			memcpy(result->rows + result->count++ * row_bytes, &row, row_bytes);
	}
}

static void
make_result(GjIndexedJoin *join, const GjResolvedJoin *resolved, GjSide indexed,
			GjIndexedResult *result)
{
	const GjTarget *first = linitial(join->targets.list);

	if (join->spec->kind == GJ_JOB_NEAREST)
		qsort_arg(join->matches, join->match_count, sizeof(GjIndexedMatch), compare_matches,
				  &join->indexed);
	write_rows(join, indexed, result);
	result->id_maps[indexed] =
		make_id_map(&join->indexed, resolved->request.id_type, result->memory);
	result->id_maps[!indexed] =
		make_id_map(&join->small, resolved->request.id_type, result->memory);
	result->index = RelationGetRelid(first->index);
	result->stats = (GjStats){join->device, GJ_METHOD_SCAN, .pairs = result->count,
							  .counted = join->spec->flags & GJ_COUNTED ? result->count : 0};
	result->stats.rows[!indexed] = join->small.count;
}

static bool
try_targets(GjIndexedJoin *join, const GjResolvedJoin *resolved, GjSide indexed,
			GjIndexedResult *result)
{
	const GjSource *source = &resolved->sources[indexed];
	const GjSource *small = &resolved->sources[!indexed];
	bool checks_ids = !gj_ids_are_constrained(&join->targets, source);
	double most = affordable_rows(join, &resolved->request.tables[indexed], checks_ids);
	GjTableRead reads[GJ_SIDE_COUNT] = {0};

	gj_keys_init(&join->small, small, result->memory->context);
	gj_keys_init(&join->indexed, source, result->memory->context);
	if (most < 1 || !select_small_rows(small, most) || !keep_small_rows(join, &reads[!indexed]) ||
		(checks_ids && !gj_ids_are_distinct(source)) || !gj_find_matches(join))
		return false;
	make_result(join, resolved, indexed, result);
	gj_report_flaws(resolved->sources, reads);
	return true;
}

/* Only types whose values tell all about their rows: no SRID, and no rounding. */
static bool
has_plain_positions(const GjSource *source, GjMetric metric)
{
	for (int i = gj_key_count(&source->layout); i < gj_column_count(&source->layout); i++)
	{
		const GjColumnType *type = gj_column_type_under(metric, source->columns[i].type);

		if (gj_column_may_round(type) || type->open == gj_open_postgis)
			return false;
	}
	return true;
}

static bool
try_side(const GjResolvedJoin *resolved, GjSide indexed, GjIndexedResult *result)
{
	const GjSpec *spec = &resolved->request.spec;
	const GjSource *source = &resolved->sources[indexed];
	GjIndexedJoin join = {spec, .format = {spec->metric, spec->element}, .device = GJ_DEVICE_CPU};
	bool succeeds;

	if (source->layout.coordinate_count > 1 ||
		!gj_is_indexable(gj_column_type(source->columns[gj_key_count(&source->layout)].type)) ||
		!has_plain_positions(&resolved->sources[!indexed], spec->metric))
		return false;
	*result = (GjIndexedResult){.memory = gj_key_memory_create(NULL)};
	SPI_connect();
	if ((succeeds = gj_open_targets(&join.targets, source, spec->element)))
	{
		succeeds = try_targets(&join, resolved, indexed, result);
		gj_close_targets(&join.targets);
	}
	SPI_finish();
	if (!succeeds)
		gj_key_memory_free(result->memory);
	return succeeds;
}

bool
gj_join_on_index(const GjResolvedJoin *join, GjIndexedResult *result)
{
	const GjSpec *spec = &join->request.spec;

	if ((spec->flags & GJ_SELF_JOIN) || spec->parts > 1 || spec->method != GJ_METHOD_AUTO ||
		gj_metric_is(spec->metric, GJ_TWO_DIMS) || !enable_indexscan)
		return false;
	return try_side(join, GJ_SIDE_BUILD, result) ||
		   (spec->kind == GJ_JOB_PAIRS && try_side(join, GJ_SIDE_PROBE, result));
}
