/*
 * search.c
 *		Measures every entry in this process, and keeps the usable ones in a heap.
 */
#include "postgres.h"

#include "pgstat.h"
#include "storage/predicate.h"
#include "utils/memutils.h"

#include "common/distance.h"
#include "index/log_reader.h"
#include "index/search.h"
#include "support/ensure.h"

typedef struct Question
{
	const GjDistanceExpr *distance_expr;
	GjFormat format;
	const void *position;
	GjLength length;
	double *widened; /* room for an entry, if the index has floats and the question doubles */
} Question;

static void
add_found(GjFoundList *list, GjFound found)
{
	if (list->count == list->room)
	{
		size_t bytes = (list->room = 2 * list->room + 64) * sizeof(GjFound);

		list->items = list->items != NULL ? repalloc_huge(list->items, bytes)
										  : MemoryContextAllocHuge(CurrentMemoryContext, bytes);
	}
	list->items[list->count++] = found;
}

/* Classes a position of the question's dimensions, and measures it if it is usable. */
static pg_attribute_always_inline GjRowClass
measure_as(GjElement element, GjIndexSearch *search, const Question *question, const void *position,
		   double *distance)
{
	GjFormat format = question->format;
	GjLength length = gj_length(element, format.dims, position);
	double size = sqrt(length.squared) / length.scale;
	GjRowClass class = gj_class_of_length(question->distance_expr, size);

	if (class != GJ_ROW_USABLE)
		return class;
	search->longest = Max(search->longest, size);
	*distance = gj_metric_is(format.metric, GJ_COSINE)
					? gj_cosine(element, format.dims, question->position, question->length,
								position, length)
					: gj_distance_as(false, element, format, question->position, position);
	return class;
}

static const double *
as_doubles(const Question *question, const void *position)
{
	if (question->widened == NULL)
		return position;
	for (int i = 0; i < question->format.dims; i++)
		question->widened[i] = ((const float *) position)[i];
	return question->widened;
}

/* A constant element specializes each loop. */
static GjRowClass
measure(GjIndexSearch *search, const Question *question, const GjLogRecord *entry, double *distance)
{
	if (entry->kind == GJ_RECORD_NULL)
		return GJ_ROW_NULL;
	if (entry->kind == GJ_RECORD_OTHER || question->position == NULL ||
		entry->count != (uint32) question->format.dims)
		return GJ_ROW_UNSUPPORTED;
	switch (question->format.element)
	{
		case GJ_ELEMENT_F64:
			return measure_as(GJ_ELEMENT_F64, search, question, as_doubles(question, entry + 1),
							  distance);
		case GJ_ELEMENT_F32:
			return measure_as(GJ_ELEMENT_F32, search, question, entry + 1, distance);
		case GJ_ELEMENT_F16:
			return measure_as(GJ_ELEMENT_F16, search, question, entry + 1, distance);
		default:
			*distance = gj_distance(question->format, question->position, entry + 1);
			return GJ_ROW_USABLE;
	}
}

/* Returns false if the reader is overtaken. */
static bool
measure_all(GjIndexSearch *search, Relation index, BufferAccessStrategy strategy, Question question)
{
	GjLogReader *reader = gj_log_open(index, strategy);
	bool is_whole;

	if (question.format.element != reader->meta.element)
	{
		GJ_ENSURE(question.format.element == GJ_ELEMENT_F64 &&
				  reader->meta.element == GJ_ELEMENT_F32);
		question.widened = palloc(question.format.dims * sizeof(double));
	}
	if (question.position != NULL && gj_metric_is(question.format.metric, GJ_COSINE))
		question.length =
			gj_length(question.format.element, question.format.dims, question.position);
	for (int class = 0; class < GJ_ROW_EXCLUDED; class ++)
		search->found[class].count = 0;
	for (const GjLogRecord *record; (record = gj_log_next(reader)) != NULL;)
		if (gj_is_live_entry(record))
		{
			GjFound found = {.tid = record->tid};
			GjRowClass class = measure(search, &question, record, &found.distance);

			add_found(&search->found[isfinite(found.distance) ? class : GJ_ROW_UNSUPPORTED], found);
		}
	is_whole = !reader->is_overtaken;
	gj_log_close(reader);
	return is_whole;
}

/* Puts an entry in a heap, at a place whose branches are heaps, or below it. */
static void
sink(GjFoundList *heap, size_t at, GjFound found)
{
	for (size_t child; (child = 2 * at + 1) < heap->count; at = child)
	{
		child += child + 1 < heap->count &&
				 heap->items[child + 1].distance < heap->items[child].distance;
		if (found.distance <= heap->items[child].distance)
			break;
		heap->items[at] = heap->items[child];
	}
	heap->items[at] = found;
}

GjIndexSearch *
gj_index_search(Relation index, Snapshot snapshot, const GjDistanceExpr *distance_expr,
				GjFormat format, const void *position)
{
	GjIndexSearch *search = palloc0(sizeof(GjIndexSearch));
	GjFoundList *usable = &search->found[GJ_ROW_USABLE];
	Question question = {distance_expr, format, position};

	/* As for a table, only a scan that would crowd the shared buffers goes through a ring. */
	BufferAccessStrategy strategy = RelationGetNumberOfBlocks(index) > (BlockNumber) NBuffers / 4
										? GetAccessStrategy(BAS_BULKREAD)
										: NULL;

	PredicateLockRelation(index, snapshot);
	pgstat_count_index_scan(index);
	while (!measure_all(search, index, strategy, question))
		continue;
	for (size_t at = usable->count / 2; at-- > 0;)
		sink(usable, at, usable->items[at]);
	return search;
}

const GjFound *
gj_index_search_peek(const GjIndexSearch *search)
{
	return search->found[GJ_ROW_USABLE].count > 0 ? search->found[GJ_ROW_USABLE].items : NULL;
}

void
gj_index_search_drop(GjIndexSearch *search)
{
	GjFoundList *usable = &search->found[GJ_ROW_USABLE];

	usable->count--;
	sink(usable, 0, usable->items[usable->count]);
}
