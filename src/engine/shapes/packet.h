/*
 * packet.h
 *		The entries near some consecutive probe rows, found by one walk of the index.
 *
 * Probe rows are in the order of the curve, so where they are dense, their walks would be nearly
 * the same. A packet has as many rows as keeps its list of entries short.
 */
#ifndef GPUJOIN_ENGINE_SHAPES_PACKET_H
#define GPUJOIN_ENGINE_SHAPES_PACKET_H

#include "engine/geometry/walk.h"

#define GJ_PACKET_ENTRIES 64

/* Starts as zeros. */
typedef struct GjEntryPacket
{
	GjLanes boxes[3 * GJ_PACKET_ENTRIES / GJ_BOX_LANES];
	uint32_t entries[GJ_PACKET_ENTRIES];
	uint32_t count;
	int doublings; /* the next packet should have 2 << doublings rows */
} GjEntryPacket;

static inline int
gj_packet_rows(const GjEntryPacket *packet)
{
	return 2 << packet->doublings;
}

/* Lists the entries that a walk finds. Returns false if they are too many. */
extern bool gj_packet_fill(GjEntryPacket *packet, GjWalk *walk, float limit);

/* A bit for each listed entry whose box is within a limit of another. */
GJ_INLINE uint64_t
gj_packet_near(const GjEntryPacket *packet, int axes, const GjBox *box, float limit)
{
	uint64_t near = 0;

	for (uint32_t first = 0; first < packet->count; first += GJ_BOX_LANES)
	{
		GjQuad gaps[2];

		gj_node_gaps(packet->boxes + (size_t) (first / GJ_BOX_LANES) * axes, axes, box, gaps);
		near |= (uint64_t) gj_lane_bits(gaps[0] <= limit, gaps[1] <= limit) << first;
	}
	return packet->count < GJ_PACKET_ENTRIES ? near & (((uint64_t) 1 << packet->count) - 1) : near;
}

#endif
