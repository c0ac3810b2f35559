/*
 * visit.h
 *		One probe row's way through the index, and the state of the thread that takes it.
 */
#ifndef GPUJOIN_ENGINE_SHAPES_VISIT_H
#define GPUJOIN_ENGINE_SHAPES_VISIT_H

#include "engine/cpu/heap.h"
#include "engine/join/forest.h"
#include "engine/runtime/parallel.h"
#include "engine/shapes/clearing.h"
#include "engine/shapes/index.h"
#include "engine/shapes/packet.h"

/* One thread's state. */
typedef struct GjProber
{
	GjOutput output;
	GjHeap heap;
	uint32_t *last_met; /* by GjShape.split: the search that last came upon it */
	uint32_t searches;
	GjClearings clearings;
	GjEntryPacket packet;
	int64_t packet_end; /* the row before which the packet has all entries, if is_packed */
	bool is_packed;
	GjBox last_box; /* of the last row that found k neighbours, and the k-th's distance */
	double last_radius;
	bool has_group;
	int64_t group;
	bool group_has_entries;
	uint32_t first_entry;
	uint32_t last_entry;
	int64_t candidates;
	int64_t rechecks;
	int64_t pairs;
	int64_t counted;
} GjProber;

/* Some probe rows, in a layer of their own or in the build's. */
typedef struct GjProbeSlice
{
	GjRun *run;
	const GjShapeIndex *index;
	const GjJoin *join;
	const GjLayer *layer;
	int64_t task_rows;
	GjParent *forest; /* of the build rows, if those are linked among themselves */
	GjProber *probers[GJ_MAX_THREADS];
} GjProbeSlice;

/* One probe row on its way through the index. */
typedef struct GjVisit
{
	GjShapeProbe probe;
	const char *record;
	uint32_t row;
	uint32_t search; /* its number in the thread, from 1 */
	float limit;
	int64_t count;
	GjPointShape point;
} GjVisit;

static inline void
gj_visit_set_eps(const GjProbeSlice *slice, GjVisit *visit, double eps)
{
	visit->probe.eps = eps;
	visit->limit = gj_probe_gap_limit(&visit->probe, slice->index->layer.largest_size);
}

/* Matches one row of a slice. The thread will go on with the rows after it, up to end. */
extern void gj_visit_row(const GjProbeSlice *slice, GjProber *prober, uint32_t row, int64_t end);

/* Takes a matching row of the build. Afterwards, the second returns the visit's count or
 * neighbours. */
extern void gj_visit_accept(const GjProbeSlice *slice, GjProber *prober, GjVisit *visit,
							uint32_t row, double distance);
extern void gj_visit_finish(const GjProbeSlice *slice, GjProber *prober, const GjVisit *visit);

#endif
