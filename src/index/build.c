/*
 * build.c
 *		Building an index. Each process scans its share of the table, and appends it in batches.
 */
#include "postgres.h"

#include "access/parallel.h"
#include "access/table.h"
#include "access/tableam.h"
#include "access/xloginsert.h"
#include "catalog/index.h"
#include "commands/progress.h"
#include "miscadmin.h"
#include "optimizer/optimizer.h"
#include "pgstat.h"
#include "storage/spin.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "index/access_method.h"
#include "index/append.h"
#include "support/compat.h"

#define BATCH_BYTES (256 * 1024)

/* The entries of a parallel build's table of contents. */
#define SHARED_KEY 1
#define SCAN_KEY 2

/* What the processes of a build share. */
typedef struct SharedBuild
{
	Oid table;
	Oid index;
	bool is_concurrent;
	slock_t lock; /* guards the rest */
	IndexBuildResult result;
	bool has_broken_chain;
} SharedBuild;

typedef struct Builder
{
	Relation index;
	SharedBuild *shared;
	GjPosition position;
	StringInfoData records;
	int64 entries; /* in records */
	MemoryContext row_context;
} Builder;

PGDLLEXPORT void gpujoin_build_worker(dsm_segment *segment, shm_toc *contents);

static void
flush(Builder *builder)
{
	SharedBuild *shared = builder->shared;
	double done;

	gj_append(builder->index, &builder->records, (GjAppendOptions){.without_wal = true});
	SpinLockAcquire(&shared->lock);
	done = shared->result.index_tuples += (double) builder->entries;
	SpinLockRelease(&shared->lock);
	builder->entries = 0;
	if (!IsParallelWorker())
		pgstat_progress_update_param(PROGRESS_CREATEIDX_TUPLES_DONE, (int64) done);
}

static void
add_row(Relation index, ItemPointer tid, Datum *values, bool *nulls, bool is_alive, void *context)
{
	Builder *builder = context;
	MemoryContext outer = MemoryContextSwitchTo(builder->row_context);

	gj_add_entry(&builder->records, &builder->position, tid, (NullableDatum){values[0], nulls[0]});
	builder->entries++;
	if (builder->records.len >= BATCH_BYTES)
		flush(builder);
	MemoryContextSwitchTo(outer);
	MemoryContextReset(builder->row_context);
}

/* Indexes this process's share of a parallel scan or, if that is NULL, the whole table. */
static void
take_part(Relation table, Relation index, IndexInfo *info, SharedBuild *shared,
		  ParallelTableScanDesc scan)
{
	Builder builder = {index, shared};
	double rows;

	gj_index_position_init(&builder.position, index);
	initStringInfo(&builder.records);
	builder.row_context =
		AllocSetContextCreate(CurrentMemoryContext, "gpujoin index row", ALLOCSET_DEFAULT_SIZES);
	rows = table_index_build_scan(table, index, info, true, !IsParallelWorker(), add_row, &builder,
								  scan != NULL ? table_beginscan_parallel(table, scan, 0) : NULL);
	flush(&builder);
	MemoryContextDelete(builder.row_context);
	pfree(builder.records.data);

	SpinLockAcquire(&shared->lock);
	shared->result.heap_tuples += rows;
	shared->has_broken_chain |= info->ii_BrokenHotChain;
	SpinLockRelease(&shared->lock);
}

/* The locks are those that the leader holds. */
void
gpujoin_build_worker(dsm_segment *segment, shm_toc *contents)
{
	SharedBuild *shared = shm_toc_lookup(contents, SHARED_KEY, false);
	Relation table =
		table_open(shared->table, shared->is_concurrent ? ShareUpdateExclusiveLock : ShareLock);
	Relation index =
		index_open(shared->index, shared->is_concurrent ? RowExclusiveLock : AccessExclusiveLock);
	IndexInfo *info = BuildIndexInfo(index);

	info->ii_Concurrent = shared->is_concurrent;
	take_part(table, index, info, shared, shm_toc_lookup(contents, SCAN_KEY, false));
	index_close(index, NoLock);
	table_close(table, NoLock);
}

/* Builds with up to so many workers. *totals is the start of what they share, and then its end. */
static void
build_in_parallel(Relation table, Relation index, IndexInfo *info, int workers, SharedBuild *totals)
{
	Snapshot snapshot =
		info->ii_Concurrent ? RegisterSnapshot(GetTransactionSnapshot()) : SnapshotAny;
	size_t scan_bytes = table_parallelscan_estimate(table, snapshot);
	ParallelContext *parallel;
	ParallelTableScanDesc scan;
	SharedBuild *shared;

	EnterParallelMode();
	parallel = CreateParallelContext("gpujoin", "gpujoin_build_worker", workers);
	shm_toc_estimate_chunk(&parallel->estimator, sizeof(SharedBuild));
	shm_toc_estimate_chunk(&parallel->estimator, scan_bytes);
	shm_toc_estimate_keys(&parallel->estimator, 2);
	InitializeParallelDSM(parallel);

	shared = shm_toc_allocate(parallel->toc, sizeof(SharedBuild));
	*shared = *totals;
	SpinLockInit(&shared->lock);
	shm_toc_insert(parallel->toc, SHARED_KEY, shared);
	scan = shm_toc_allocate(parallel->toc, scan_bytes);
	table_parallelscan_initialize(table, scan, snapshot);
	shm_toc_insert(parallel->toc, SCAN_KEY, scan);

	LaunchParallelWorkers(parallel);
	ereport(DEBUG1, errmsg_internal("building a gpujoin index with %d workers",
									parallel->nworkers_launched));
	take_part(table, index, info, shared, scan);
	WaitForParallelWorkersToFinish(parallel);
	*totals = *shared;
	DestroyParallelContext(parallel);
	ExitParallelMode();
	if (info->ii_Concurrent)
		UnregisterSnapshot(snapshot);
}

static void
create_log(Relation index, ForkNumber fork)
{
	GjPosition position;

	gj_index_position_init(&position, index);
	gj_create_log(index, fork, position.element);
}

IndexBuildResult *
gj_build_index(Relation table, Relation index, IndexInfo *info)
{
	SharedBuild totals = {RelationGetRelid(table), RelationGetRelid(index), info->ii_Concurrent};
	IndexBuildResult *result = palloc(sizeof(IndexBuildResult));

	/* A table without pages may be one that TRUNCATE has emptied, where no snapshot is at hand. */
	int workers = RelationGetNumberOfBlocks(table) > 0
					  ? plan_create_index_workers(totals.table, totals.index)
					  : 0;

	SpinLockInit(&totals.lock);
	create_log(index, MAIN_FORKNUM);
	if (workers > 0)
		build_in_parallel(table, index, info, workers, &totals);
	else
		take_part(table, index, info, &totals, NULL);
	if (RelationNeedsWAL(index))
		log_newpage_range(index, MAIN_FORKNUM, 0, RelationGetNumberOfBlocks(index), true);
	info->ii_BrokenHotChain |= totals.has_broken_chain;
	*result = totals.result;
	return result;
}

void
gj_build_empty_index(Relation index)
{
	create_log(index, INIT_FORKNUM);
}
