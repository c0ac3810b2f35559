/*
 * results.c
 *		Returning, counting, ranking or linking the pairs of a probe row.
 */
#include "engine/join/condition.h"
#include "engine/shapes/visit.h"

static void
put(GjProber *prober, const void *row, size_t bytes)
{
	void *room = gj_output_row(&prober->output, bytes);

	if (room != NULL)
		memcpy(room, row, bytes);
}

static void
rank_neighbor(const GjProbeSlice *slice, GjProber *prober, GjVisit *visit, GjEntry entry)
{
	double last;

	gj_prepare_for_ranking(slice->join, &entry.id, &entry.distance);
	if (!gj_heap_offer(&prober->heap, entry))
		return;
	last = fmax(gj_heap_last(&prober->heap).distance, 0);
	if (last < visit->probe.eps)
		gj_visit_set_eps(slice, visit, last);
}

void
gj_visit_accept(const GjProbeSlice *slice, GjProber *prober, GjVisit *visit, uint32_t row,
				double distance)
{
	const GjJoin *join = slice->join;
	GjMatch match = {gj_record_id(visit->record),
					 gj_record_id(gj_layer_record(&slice->index->layer, row)), distance};

	if (join->kind == GJ_JOB_NEAREST)
		rank_neighbor(slice, prober, visit, (GjEntry){distance, match.right_id});
	else if (join->kind == GJ_JOB_COUNTS ||
			 (join->counted && gj_record_is_sure(join, visit->record, distance)))
		visit->count++;
	else if (slice->forest == NULL || gj_forest_unite(slice->forest, visit->row, row))
	{
		put(prober, &match, gj_result_bytes(join->kind));
		prober->pairs++;
	}
}

void
gj_visit_finish(const GjProbeSlice *slice, GjProber *prober, const GjVisit *visit)
{
	int64_t id = gj_record_id(visit->record);

	prober->counted += visit->count;
	prober->pairs += prober->heap.count;
	if (prober->heap.count > 0)
		gj_heap_return_ranked(&prober->heap, slice->join, id, &prober->output);
	else if (slice->join->kind == GJ_JOB_COUNTS)
		put(prober, &(GjCount){id, visit->count}, sizeof(GjCount));
	else if (visit->count > 0)
	{
		GjMatch count = gj_count_match(id, visit->count);

		put(prober, &count, sizeof(count));
	}
}
