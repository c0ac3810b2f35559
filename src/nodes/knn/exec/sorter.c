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
#include "utils/sortsupport.h"
#include "utils/tuplesort.h"

#include "nodes/knn/exec/sorter.h"

struct GjSorter
{
	Tuplesortstate *sort;
	ProjectionInfo *projection; /* leaves the last column, the handle, to be filled in */
	TupleTableSlot *sorted;
	int key_count;
	int64 wanted;
	SortSupport comparators; /* one for each key */
	bool keeps_ties;
	TupleTableSlot *last; /* the last wanted row, if ties are kept */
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

static SortSupport
make_comparators(List *keys, List *clauses)
{
	SortSupport comparators = palloc0(list_length(keys) * sizeof(SortSupportData));

	for (int i = 0; i < list_length(keys); i++)
	{
		comparators[i].ssup_cxt = CurrentMemoryContext;
		comparators[i].ssup_collation = exprCollation(list_nth(keys, i));
		PrepareSortSupportFromOrderingOp(list_nth_node(SortGroupClause, clauses, i)->sortop,
										 &comparators[i]);
	}
	return comparators;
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
	sorter->comparators = make_comparators(keys, clauses);
	sorter->last = ExecInitExtraTupleSlot(node->state, row_type, &TTSOpsMinimalTuple);
	return sorter;
}

void
gj_sorter_keep_ties(GjSorter *sorter)
{
	sorter->keeps_ties = true;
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
	if (!sorter->keeps_ties)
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

static bool
ties_with_last(GjSorter *sorter)
{
	TupleTableSlot *row = sorter->sorted;
	TupleTableSlot *last = sorter->last;

	slot_getallattrs(row);
	slot_getallattrs(last);
	for (int i = 0; i < sorter->key_count; i++)
		if (ApplySortComparator(row->tts_values[i], row->tts_isnull[i], last->tts_values[i],
								last->tts_isnull[i], &sorter->comparators[i]) != 0)
			return false;
	return true;
}

int64
gj_sorter_finish(GjSorter *sorter, GjCandidate *rows)
{
	int64 count = 0;
	bool is_null;

	tuplesort_performsort(sorter->sort);
	while ((count < sorter->wanted || sorter->keeps_ties) &&
		   tuplesort_gettupleslot(sorter->sort, true, false, sorter->sorted, NULL) &&
		   (count < sorter->wanted || ties_with_last(sorter)))
	{
		rows[count++] = (GjCandidate){
			DatumGetInt64(slot_getattr(sorter->sorted, sorter->key_count + 1, &is_null)), NAN};
		if (count == sorter->wanted && sorter->keeps_ties)
			ExecCopySlot(sorter->last, sorter->sorted);
	}
	ExecClearTuple(sorter->sorted);
	tuplesort_reset(sorter->sort);
	return count;
}
