/*
 * packet.c
 *		Copying the boxes of a walk's entries, and sizing the next packet by their number.
 */
#include "engine/shapes/packet.h"

#include <assert.h>

#define MOST_DOUBLINGS 6

/* With fewer entries than the first the next packet has twice the rows, and with more half. */
#define FEW_ENTRIES 16
#define MANY_ENTRIES 40

static void
add_entry(GjEntryPacket *packet, const GjWalk *walk, uint32_t entry)
{
	const GjLanes *from = walk->levels[1] + (size_t) (entry / GJ_BOX_LANES) * walk->axes;
	GjLanes *to = packet->boxes + (size_t) (packet->count / GJ_BOX_LANES) * walk->axes;

	for (int axis = 0; axis < walk->axes; axis++)
	{
		to[axis].low[packet->count % GJ_BOX_LANES] = from[axis].low[entry % GJ_BOX_LANES];
		to[axis].high[packet->count % GJ_BOX_LANES] = from[axis].high[entry % GJ_BOX_LANES];
	}
	packet->entries[packet->count++] = entry;
}

bool
gj_packet_fill(GjEntryPacket *packet, GjWalk *walk, float limit)
{
	uint32_t entry;
	bool has_more;

	assert(walk->first < walk->last);
	packet->count = 0;
	while ((has_more = gj_walk_next(walk, limit, &entry)) && packet->count < GJ_PACKET_ENTRIES)
		add_entry(packet, walk, entry);
	if (packet->count < FEW_ENTRIES && packet->doublings < MOST_DOUBLINGS)
		packet->doublings++;
	else if (packet->count > MANY_ENTRIES && packet->doublings > 0)
		packet->doublings--;
	return !has_more;
}
