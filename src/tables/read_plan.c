/*
 * read_plan.c
 *		Choosing the number of parallel readers.
 *
 * PostgreSQL adds a worker each time a table triples in size, and does not count TOAST, so it gives
 * a million embeddings two. Readers share nothing, so here the number grows with the bytes. The
 * server's limits and a table's parallel_workers still hold, and no other query is affected.
 */
#include "postgres.h"

#include "access/table.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/paths.h"
#include "storage/bufmgr.h"
#include "utils/guc.h"
#include "utils/rel.h"

#include "tables/read_plan.h"

typedef struct ReadPlanning
{
	double member_pages; /* of the partitions and UNION ALL branches seen so far */
	double setup_cost;   /* as the session has it */
} ReadPlanning;

static ReadPlanning *planning; /* NULL while any other query is planned */

/* GUC_ACTION_SAVE is the one kind of change that parallel mode allows. */
static void
set_for_planning(const char *name, const char *value)
{
	(void) set_config_option(name, value, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0,
							 false);
}

static double
toast_pages(Oid relation)
{
	Relation table = table_open(relation, NoLock);
	Oid toast_relation = table->rd_rel->reltoastrelid;
	double pages = 0;

	table_close(table, NoLock);
	if (OidIsValid(toast_relation))
	{
		Relation toast = table_open(toast_relation, AccessShareLock);

		pages = RelationGetNumberOfBlocks(toast);
		table_close(toast, AccessShareLock);
	}
	return pages;
}

static void
choose_readers(Oid relation, RelOptInfo *rel)
{
	double pages = rel->pages + toast_pages(relation);
	double workers;
	double setup_cost;

	/* The planner cannot see what detoasting costs, so the workers are made cheaper instead. */
	setup_cost = planning->setup_cost * rel->pages / pages;
	if (setup_cost < parallel_setup_cost)
		set_for_planning("parallel_setup_cost", psprintf("%f", setup_cost));

	/* An Append takes the largest number among its members, and needs one from each. */
	if (rel->reloptkind == RELOPT_OTHER_MEMBER_REL)
		pages = planning->member_pages += pages;
	workers = pages < min_parallel_table_scan_size
				  ? rel->reloptkind == RELOPT_OTHER_MEMBER_REL
				  : 2 * pages / Max(min_parallel_table_scan_size, 1);

	/* A scan hands out whole heap pages, and a toasted table has few. */
	if (rel->reloptkind != RELOPT_OTHER_MEMBER_REL)
		workers = Min(workers, rel->pages);
	rel->rel_parallel_workers = (int) Min(workers, max_parallel_workers_per_gather);
}

void
gj_choose_table_readers(Oid relation, bool inheritance_parent, RelOptInfo *rel)
{
	if (planning != NULL && !inheritance_parent && rel->pages > 0 && rel->rel_parallel_workers < 0)
		choose_readers(relation, rel);
}

void
gj_plan_read(SPIPlanPtr query)
{
	ReadPlanning *outer = planning;
	ReadPlanning state = {.setup_cost = parallel_setup_cost};
	int nest_level = NewGUCNestLevel();

	/* JIT costs each worker more than it saves, and a reader for each partition wastes buffers. */
	set_for_planning("jit", "off");
	set_for_planning("enable_partitionwise_aggregate", "off");

	planning = &state;
	PG_TRY();
	{
		/* The query keeps the plan, and having no parameters, it never makes another. */
		ReleaseCachedPlan(SPI_plan_get_cached_plan(query), NULL);
	}
	PG_FINALLY();
	{
		planning = outer;
	}
	PG_END_TRY();
	AtEOXact_GUC(true, nest_level);
}
