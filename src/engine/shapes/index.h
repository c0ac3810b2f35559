/*
 * index.h
 *		The build side of a join with shapes, and one tree over its entries (geometry/pieces.h).
 */
#ifndef GPUJOIN_ENGINE_SHAPES_INDEX_H
#define GPUJOIN_ENGINE_SHAPES_INDEX_H

#include "engine/shapes/layer.h"
#include "engine/shapes/occupancy.h"
#include "engine/shapes/shapes.h"

struct GjShapeIndex
{
	GjLayer layer;
	GjBoxTree tree;         /* over the entries, which are in the order of their groups */
	uint32_t *rows;         /* of each entry, in the layer */
	uint32_t splits;        /* the shapes that are in pieces */
	GjOccupancy *occupancy; /* or NULL */
};

/* Finds the first and the last entry of a group. Returns false if it has none. */
extern bool gj_shape_index_group(const GjShapeIndex *index, int64_t group, uint32_t *first,
								 uint32_t *last);

#endif
