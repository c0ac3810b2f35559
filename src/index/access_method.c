/*
 * access_method.c
 *		The access method gpujoin, and its inserts.
 *
 * It offers PostgreSQL no scan: only gpujoin's own nodes read it.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "commands/vacuum.h"
#include "nodes/execnodes.h"
#include "optimizer/cost.h"
#include "storage/predicate.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "index/access_method.h"
#include "index/append.h"
#include "support/compat.h"

PG_FUNCTION_INFO_V1(gpujoin_index_handler);

/* What the inserts of one statement share. */
typedef struct Inserting
{
	GjPosition position;
	StringInfoData records;
	MemoryContext row_context;
} Inserting;

static Inserting *
begin_inserting(Relation index, MemoryContext context)
{
	MemoryContext outer = MemoryContextSwitchTo(context);
	Inserting *inserting = palloc(sizeof(Inserting));

	gj_index_position_init(&inserting->position, index);
	initStringInfo(&inserting->records);
	inserting->row_context =
		AllocSetContextCreate(context, "gpujoin index row", ALLOCSET_DEFAULT_SIZES);
	MemoryContextSwitchTo(outer);
	return inserting;
}

static bool
insert_row(Relation index, Datum *values, bool *nulls, ItemPointer tid, Relation table,
		   IndexUniqueCheck check, bool is_unchanged, IndexInfo *info)
{
	Inserting *inserting;
	MemoryContext outer;

	if (info->ii_AmCache == NULL)
		info->ii_AmCache = begin_inserting(index, info->ii_Context);
	inserting = info->ii_AmCache;
	resetStringInfo(&inserting->records);
	outer = MemoryContextSwitchTo(inserting->row_context);
	gj_add_entry(&inserting->records, &inserting->position, tid,
				 (NullableDatum){values[0], nulls[0]});
	gj_append(index, &inserting->records, (GjAppendOptions){0});
	MemoryContextSwitchTo(outer);
	MemoryContextReset(inserting->row_context);

	/* PostgreSQL looked before the append, and so may have missed a reader that missed the row. */
	CheckForSerializableConflictIn(index, NULL, InvalidBlockNumber);
	return false;
}

/* The planner makes no path of its own for an index without a scan, so this only marks ours. */
static void
estimate_nothing(PlannerInfo *root, IndexPath *path, double loops, Cost *startup, Cost *total,
				 Selectivity *selectivity, double *correlation, double *pages)
{
	*startup = *total = disable_cost;
	*selectivity = *correlation = *pages = 0;
}

bool
gj_is_our_index(const IndexOptInfo *index)
{
	return (void (*)(void)) index->amcostestimate == (void (*)(void)) estimate_nothing &&
		   !index->hypothetical;
}

static bytea *
refuse_options(Datum options, bool validate)
{
	if (validate)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("a gpujoin index takes no parameters"),
				errhint("It is exact, and serves every metric. Leave out WITH."));
	return NULL;
}

/* An operator class has no members that could be wrong. */
static bool
validate_class(Oid class)
{
	return true;
}

Datum
gpujoin_index_handler(PG_FUNCTION_ARGS)
{
	static const IndexAmRoutine routine = {
		.type = T_IndexAmRoutine,
		.amparallelvacuumoptions = VACUUM_OPTION_PARALLEL_BULKDEL,
		.ambuild = gj_build_index,
		.ambuildempty = gj_build_empty_index,
		.aminsert = insert_row,
		.ambulkdelete = gj_remove_entries,
		.amvacuumcleanup = gj_clean_index,
		.amcostestimate = estimate_nothing,
		.amoptions = refuse_options,
		.amvalidate = validate_class,
	};

	PG_RETURN_POINTER(gj_handed_routine(&routine));
}

bool
gj_is_usable_index(Relation index)
{
	return index->rd_indam->ambuild == gj_build_index && index->rd_index->indisvalid &&
		   (!index->rd_index->indcheckxmin ||
			TransactionIdPrecedes(HeapTupleHeaderGetXmin(index->rd_indextuple->t_data),
								  TransactionXmin));
}
