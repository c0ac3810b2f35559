/*
 * pairs.c
 *		Measuring the pairs that the GPU has given up, after making each of their shapes once.
 */
#include "engine/runtime/parallel.h"
#include "engine/runtime/run_control.h"
#include "engine/shapes/clearing.h"
#include "engine/shapes/layer.h"
#include "engine/shapes/shapes.h"

#define PAIRS_PER_PIECE 4

/* The rows that the pairs have on one side. */
typedef struct Members
{
	GjLayer layer;
	uint32_t *places; /* by pair: its row in the layer */
} Members;

typedef struct Measuring
{
	GjRun *run;
	const GjJoin *join;
	GjMeasuredPair *pairs;
	int64_t count;
	Members probes;
	Members builds;
} Measuring;

static bool
gather(const Measuring *measuring, GjSide side, const GjBoxSpace *space, Members *members)
{
	GjRun *run = measuring->run;
	const GjJoin *join = measuring->join;
	int64_t count = measuring->count;
	GjSortItem *items = gj_run_alloc(run, count * (sizeof(GjSortItem) + 3 * sizeof(uint32_t)));
	GjChosenRows picks = {side == GJ_SIDE_BUILD ? &join->build : &join->probe};
	uint32_t *numbers;

	if (items == NULL)
		return false;
	picks.numbers = numbers = (uint32_t *) (items + count);
	picks.places = numbers + count;
	members->places = picks.places + count;
	for (int64_t i = 0; i < count; i++)
		items[i] = (GjSortItem){
			side == GJ_SIDE_BUILD ? measuring->pairs[i].build : measuring->pairs[i].probe, 0, i};
	if (!gj_sort(run, join->threads, items, count))
		return false;
	for (int64_t i = 0; i < count; i++)
	{
		if (i == 0 || items[i].key != items[i - 1].key)
			numbers[picks.count++] = items[i].key;
		items[i].minor = picks.count - 1;
	}
	if (!gj_layer_make(run, join, picks, space, &members->layer))
		return false;
	for (int64_t i = 0; i < count; i++)
		members->places[items[i].row] = picks.places[items[i].minor];
	return true;
}

static void
measure_pairs(void *context, int thread, int64_t begin, int64_t end)
{
	const Measuring *measuring = context;
	const GjLayer *probes = &measuring->probes.layer;
	const GjLayer *builds = &measuring->builds.layer;
	GjClearings clearings = {0};

	(void) thread;
	for (int64_t i = begin; i < end; i++)
	{
		const char *record = gj_layer_record(probes, measuring->probes.places[i]);
		const char *other = gj_layer_record(builds, measuring->builds.places[i]);
		GjPointShape points[2];
		GjShapeProbe probe = gj_shape_probe(measuring->run, measuring->join, &probes->space, record,
											gj_layer_shape(probes, record, &points[0]));
		double *distance = &measuring->pairs[i].distance;

		if (!gj_shapes_match(&clearings, &probe, gj_layer_shape(builds, other, &points[1]),
							 distance))
			*distance = NAN;
	}
}

bool
gj_shapes_measure(GjRun *run, const GjJoin *join, GjMeasuredPair *pairs, int64_t count)
{
	Measuring measuring = {gj_run_branch(run, GJ_BRANCH_STEP), join, pairs, count};
	bool is_done;

	if (measuring.run == NULL)
		return false;
	is_done = gather(&measuring, GJ_SIDE_BUILD, NULL, &measuring.builds) &&
			  gather(&measuring, GJ_SIDE_PROBE, &measuring.builds.layer.space, &measuring.probes) &&
			  gj_parallel_for(measuring.run, join->threads, count, PAIRS_PER_PIECE, measure_pairs,
							  &measuring);
	gj_run_destroy(measuring.run);
	return is_done && !gj_run_stopped(run);
}
