/*
 * ids.c
 *		Keeps the keys of rows, and makes sure that ids do not repeat.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/relation.h"
#include "access/sysattr.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "functions/indexed/state.h"
#include "tables/key_set.h"
#include "tables/read.h"

void
gj_keys_init(GjKeptKeys *keys, const GjSource *source, MemoryContext context)
{
	int width = gj_key_count(&source->layout);

	*keys =
		(GjKeptKeys){source, width, palloc(width * sizeof(SortSupportData)), .context = context};
	for (int i = 0; i < width; i++)
		gj_prepare_comparison(&source->columns[i], false, &keys->order[i]);
}

/* Returns the row's number. A NULL is kept as garbage. */
int64
gj_keys_add(GjKeptKeys *keys, const Datum *row, const bool *nulls)
{
	MemoryContext outer = MemoryContextSwitchTo(keys->context);

	if (keys->count == keys->room)
	{
		size_t bytes = (keys->room = 2 * keys->room + 64) * keys->width * sizeof(Datum);

		keys->values = keys->values != NULL ? repalloc_huge(keys->values, bytes) : palloc(bytes);
	}
	for (int i = 0; i < keys->width; i++)
	{
		const GjColumn *column = &keys->source->columns[i];

		if (!nulls[i])
			keys->values[keys->count * keys->width + i] =
				column->length == -1 ? PointerGetDatum(PG_DETOAST_DATUM_COPY(row[i]))
									 : datumCopy(row[i], column->by_value, column->length);
	}
	MemoryContextSwitchTo(outer);
	return keys->count++;
}

static int
compare_ids(const void *a, const void *b, void *context)
{
	const GjKeptKeys *keys = context;

	return gj_keys_compare(keys, 0, keys->source->layout.id_count, a, b);
}

bool
gj_kept_ids_repeat(const GjKeptKeys *keys)
{
	size_t row_bytes = keys->width * sizeof(Datum);
	char *sorted;

	if (keys->source->ids_unique || keys->count < 2)
		return false;
	sorted = memcpy(palloc(keys->count * row_bytes), keys->values, keys->count * row_bytes);
	qsort_arg(sorted, keys->count, row_bytes, compare_ids, (void *) keys);
	for (int64 i = 1; i < keys->count; i++)
		if (compare_ids(sorted + (i - 1) * row_bytes, sorted + i * row_bytes, (void *) keys) == 0)
			return true;
	return false;
}

static bool
is_unique_on(Oid index_oid, List *columns)
{
	Relation index = index_open(index_oid, AccessShareLock);
	const FormData_pg_index *form = index->rd_index;
	bool is_unique = form->indisunique && form->indimmediate && form->indisvalid &&
					 RelationGetIndexPredicate(index) == NIL;

	for (int i = 0; i < form->indnkeyatts; i++)
		is_unique &= list_member_int(columns, form->indkey.values[i]);
	index_close(index, NoLock);
	return is_unique;
}

/* Whether no two rows of a table, or of its partitions, agree in these columns, or have a NULL. */
static bool
is_key(Relation table, List *columns)
{
	ListCell *cell;

	foreach (cell, columns)
		if (lfirst_int(cell) > 0 &&
			!TupleDescAttr(RelationGetDescr(table), lfirst_int(cell) - 1)->attnotnull)
			return false;
	if (list_member_int(columns, SelfItemPointerAttributeNumber) &&
		(table->rd_rel->relkind != RELKIND_PARTITIONED_TABLE ||
		 list_member_int(columns, TableOidAttributeNumber)))
		return true;
	foreach (cell, RelationGetIndexList(table))
		if (is_unique_on(lfirst_oid(cell), columns))
			return true;
	return false;
}

bool
gj_ids_are_constrained(const GjTargets *targets, const GjSource *source)
{
	const ScanState *scan = ((const GjTarget *) linitial(targets->list))->scan;
	bool is_partitioned = get_rel_relkind(source->relation) == RELKIND_PARTITIONED_TABLE;
	bool is_scanned = RelationGetRelid(scan->ss_currentRelation) == source->relation;
	List *columns = NIL;
	Relation table;
	bool found;

	if (!is_partitioned && list_length(targets->list) > 1)
		return false;
	for (int i = 0; i < source->layout.id_count; i++)
	{
		const Var *shown =
			(const Var *) list_nth_node(TargetEntry, scan->ps.plan->targetlist, i)->expr;

		if (!is_partitioned && !is_scanned && !(IsA(shown, Var) && shown->varattno != 0))
			return false;
		columns = lappend_int(columns, is_partitioned || is_scanned ? source->columns[i].number
																	: shown->varattno);
	}
	table = relation_open(
		is_partitioned ? source->relation : RelationGetRelid(scan->ss_currentRelation), NoLock);
	found = is_key(table, columns);
	relation_close(table, NoLock);
	return found;
}

bool
gj_ids_are_distinct(const GjSource *source)
{
	const char *ids = gj_column_list(source->relation, source->columns, source->layout.id_count);
	SPIPlanPtr query =
		gj_prepare_select("", source->relation,
						  psprintf("GROUP BY %s HAVING pg_catalog.count(*) OPERATOR(pg_catalog.>) 1"
								   " OR pg_catalog.num_nulls(%s) OPERATOR(pg_catalog.>) 0",
								   ids, ids),
						  &(SPIPrepareOptions){.cursorOptions = CURSOR_OPT_PARALLEL_OK});

	return SPI_execute_plan(query, NULL, NULL, true, 1) == SPI_OK_SELECT && SPI_processed == 0;
}
