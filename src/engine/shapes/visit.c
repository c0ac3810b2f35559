/*
 * visit.c
 *		Finding the build rows that one probe row has to meet.
 */
#include "engine/shapes/visit.h"

/* Where even the smallest packet has too many entries, so many rows walk the index each alone. */
#define UNPACKED_ROWS 32

#define CANDIDATES_BETWEEN_LOOKS 256

static void
meet_row(const GjProbeSlice *slice, GjProber *prober, GjVisit *visit, uint32_t row)
{
	const GjLayer *build = &slice->index->layer;
	const GjJoin *join = slice->join;
	const char *record = gj_layer_record(build, row);
	const GjShape *shape = gj_layer_own_shape(build, record);
	GjPointShape point;
	double distance;

	if (!gj_records_related(join, visit->record, record) ||
		(slice->forest != NULL &&
		 gj_forest_root(slice->forest, visit->row) == gj_forest_root(slice->forest, row)))
		return;
	if (shape != NULL && shape->split != 0)
	{
		if (prober->last_met[shape->split] == visit->search)
			return;
		prober->last_met[shape->split] = visit->search;
	}
	prober->rechecks++;
	if (shape == NULL && visit->probe.shape->size == 0)
	{
		distance = gj_distance_of_points(join, visit->record, record);
		if (distance <= visit->probe.eps)
			gj_visit_accept(slice, prober, visit, row, distance);
	}
	else if (gj_shapes_match(&prober->clearings, &visit->probe,
							 gj_layer_shape(build, record, &point), &distance))
		gj_visit_accept(slice, prober, visit, row, distance);
}

static bool
find_group(const GjProbeSlice *slice, GjProber *prober, const char *record)
{
	int64_t group = gj_record_group(slice->join->grouped, record);

	if (!prober->has_group || prober->group != group)
		prober->group_has_entries =
			gj_shape_index_group(slice->index, group, &prober->first_entry, &prober->last_entry);
	prober->has_group = true;
	prober->group = group;
	return prober->group_has_entries && (slice->join->band_offset == 0 ||
										 !gj_band_is_empty(gj_record_band(slice->join, record)));
}

static inline void
begin_visit(const GjProbeSlice *slice, uint32_t row, GjVisit *visit)
{
	const GjJoin *join = slice->join;
	const char *record = gj_layer_record(slice->layer, row);

	visit->probe = gj_shape_probe(slice->run, join, &slice->layer->space, record,
								  gj_layer_shape(slice->layer, record, &visit->point));
	visit->record = record;
	visit->row = row;
	visit->limit = gj_probe_gap_limit(&visit->probe, slice->index->layer.largest_size);
	visit->count = 0;
}

/* Forgets what any earlier search has met. */
static void
begin_search(GjProber *prober, GjVisit *visit)
{
	prober->heap.count = 0;
	prober->heap.ordered = false;
	visit->search = ++prober->searches;
}

static void
walk_index(const GjProbeSlice *slice, GjProber *prober, GjVisit *visit)
{
	const GjShapeIndex *index = slice->index;
	GjWalk walk;
	uint32_t entry;

	gj_walk_range(&walk, index->tree, index->layer.space.axes, &visit->probe.shape->box,
				  prober->first_entry, prober->last_entry);
	while (gj_walk_next(&walk, visit->limit, &entry))
	{
		if (++prober->candidates % CANDIDATES_BETWEEN_LOOKS == 0)
		{
			if (gj_run_stopped(slice->run))
				return;
			gj_output_offer(&prober->output);
		}
		meet_row(slice, prober, visit, index->rows[entry]);
	}
}

/* Tries to find the entries for a visit's row and the next of its group, up to end, in one walk. */
static void
pack_rows(const GjProbeSlice *slice, GjProber *prober, const GjVisit *visit, int64_t end)
{
	const GjLayer *layer = slice->layer;
	GjShape all = *visit->probe.shape;
	GjShapeProbe probe = visit->probe;
	int64_t row = visit->row + 1;
	GjWalk walk;

	for (; row < end && row < visit->row + gj_packet_rows(&prober->packet); row++)
	{
		const char *record = gj_layer_record(layer, row);
		GjPointShape point;
		const GjShape *shape = gj_layer_shape(layer, record, &point);
		double eps = gj_record_eps(slice->join, record);

		if (gj_record_group(layer->grouped, record) != prober->group)
			break;
		gj_box_widen(&all.box, &shape->box);
		all.size = shape->size > all.size ? shape->size : all.size;
		probe.eps = eps > probe.eps ? eps : probe.eps;
	}
	probe.shape = &all;
	gj_walk_range(&walk, slice->index->tree, layer->space.axes, &all.box, prober->first_entry,
				  prober->last_entry);
	prober->is_packed = gj_packet_fill(
		&prober->packet, &walk, gj_probe_gap_limit(&probe, slice->index->layer.largest_size));
	prober->packet_end =
		prober->is_packed || prober->packet.doublings > 0 ? row : row + UNPACKED_ROWS;
}

/*
 * A row's k-th neighbour is at most as far as the last row's, plus the step between the rows. To
 * begin with that radius spares the far entries that a walk would meet first. It is only a guess,
 * since keys and bands differ by row, so a row that finds too few within it is searched again.
 */
static void
find_nearest(const GjProbeSlice *slice, GjProber *prober, GjVisit *visit)
{
	GjShapeProbe whole = visit->probe;
	double step = sqrtf(gj_box_gap(&prober->last_box, &whole.shape->box));
	double guess = 1.001 * (prober->last_radius + step);
	bool guesses = prober->last_radius > 0 && whole.space->axes == 2 && guess < whole.eps;

	if (guesses)
	{
		gj_visit_set_eps(slice, visit, guess);
		walk_index(slice, prober, visit);
		guesses = prober->heap.count == prober->heap.capacity &&
				  gj_heap_last(&prober->heap).distance <= guess;
	}
	if (!guesses)
	{
		begin_search(prober, visit);
		gj_visit_set_eps(slice, visit, whole.eps);
		walk_index(slice, prober, visit);
	}
	prober->last_box = whole.shape->box;
	prober->last_radius =
		prober->heap.count == prober->heap.capacity ? gj_heap_last(&prober->heap).distance : 0;
}

static void
find_matches(const GjProbeSlice *slice, GjProber *prober, GjVisit *visit, int64_t end)
{
	bool may_pack = prober->first_entry < prober->last_entry;

	if (slice->join->kind == GJ_JOB_NEAREST)
	{
		find_nearest(slice, prober, visit);
		return;
	}
	if (may_pack && visit->row >= prober->packet_end)
		pack_rows(slice, prober, visit, end);
	if (!may_pack || !prober->is_packed)
	{
		walk_index(slice, prober, visit);
		return;
	}
	for (uint64_t near = gj_packet_near(&prober->packet, slice->layer->space.axes,
										&visit->probe.shape->box, visit->limit);
		 near != 0; near &= near - 1, prober->candidates++)
		meet_row(slice, prober, visit,
				 slice->index->rows[prober->packet.entries[__builtin_ctzll(near)]]);
}

void
gj_visit_row(const GjProbeSlice *slice, GjProber *prober, uint32_t row, int64_t end)
{
	GjVisit visit;

	begin_visit(slice, row, &visit);
	begin_search(prober, &visit);
	if (find_group(slice, prober, visit.record))
		find_matches(slice, prober, &visit, end);
	gj_visit_finish(slice, prober, &visit);
}
