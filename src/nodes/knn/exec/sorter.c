/*
 * sorter.c
 *		A sort of (keys, handle) that is used again and again.
 *
 * It is PostgreSQL's own tuplesort, so operators, collations and NULLs order as in a Sort node.
 */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/tuplesort.h"

#include "nodes/knn/exec/sorter.h"

struct GjSorter
{
	Tuplesortstate *sort;
	ProjectionInfo *projection; /* leaves the last column, the handle, to be filled in */
	TupleTableSlot *sorted;
	int key_count;
	int64 wanted;
};

static Tuplesortstate *
make_sort(TupleDesc row_type, List *keys, List *clauses)
{
	int count = list_length(keys);
	AttrNumber *columns = palloc(count * sizeof(AttrNumber));
	Oid *operators = palloc(count * sizeof(Oid));
	Oid *collations = palloc(count * sizeof(Oid));
	bool *nulls_first = palloc(count * sizeof(bool));

	Assert(count > 0 && list_length(clauses) == count);
	for (int i = 0; i < count; i++)
	{
		const SortGroupClause *clause = list_nth(clauses, i);

		columns[i] = (AttrNumber) (i + 1);
		operators[i] = clause->sortop;
		collations[i] = exprCollation(list_nth(keys, i));
		nulls_first[i] = clause->nulls_first;
	}
	return tuplesort_begin_heap(row_type, count, columns, operators, collations, nulls_first,
								work_mem, NULL, TUPLESORT_ALLOWBOUNDED);
}

GjSorter *
gj_sorter_create(PlanState *node, List *keys, List *clauses)
{
	GjSorter *sorter = palloc0(sizeof(GjSorter));
	List *targets = NIL;
	TupleDesc row_type;
	ListCell *cell;

	foreach (cell, lappend(list_copy(keys), makeNullConst(INT8OID, -1, InvalidOid)))
		targets =
			lappend(targets, makeTargetEntry(lfirst(cell), (AttrNumber) (list_length(targets) + 1),
											 NULL, false));
	row_type = ExecTypeFromTL(targets);

	sorter->key_count = list_length(keys);
	sorter->projection = ExecBuildProjectionInfo(
		targets, node->ps_ExprContext,
		ExecInitExtraTupleSlot(node->state, row_type, &TTSOpsVirtual), node, NULL);
	sorter->sorted = ExecInitExtraTupleSlot(node->state, row_type, &TTSOpsMinimalTuple);
	sorter->sort = make_sort(row_type, keys, clauses);
	return sorter;
}

void
gj_sorter_destroy(GjSorter *sorter)
{
	tuplesort_end(sorter->sort);
}

void
gj_sorter_begin(GjSorter *sorter, int64 wanted)
{
	Assert(wanted >= 1);
	sorter->wanted = wanted;
	tuplesort_set_bound(sorter->sort, wanted);
}

void
gj_sorter_add(GjSorter *sorter, int64 handle)
{
	TupleTableSlot *slot = ExecProject(sorter->projection);

	slot->tts_values[sorter->key_count] = Int64GetDatum(handle);
	slot->tts_isnull[sorter->key_count] = false;
	tuplesort_puttupleslot(sorter->sort, slot);
}

int64
gj_sorter_finish(GjSorter *sorter, GjCandidate *rows)
{
	int64 count = 0;
	bool is_null;

	tuplesort_performsort(sorter->sort);
	while (count < sorter->wanted &&
		   tuplesort_gettupleslot(sorter->sort, true, false, sorter->sorted, NULL))
		rows[count++] = (GjCandidate){
			DatumGetInt64(slot_getattr(sorter->sorted, sorter->key_count + 1, &is_null)), NAN};
	ExecClearTuple(sorter->sorted);
	tuplesort_reset(sorter->sort);
	return count;
}
