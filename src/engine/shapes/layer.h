/*
 * layer.h
 *		The rows of one side, copied in an order that keeps neighbours together, with their shapes.
 */
#ifndef GPUJOIN_ENGINE_SHAPES_LAYER_H
#define GPUJOIN_ENGINE_SHAPES_LAYER_H

#include "engine/cpu/sort.h"
#include "engine/geometry/curve.h"
#include "engine/geometry/shape.h"
#include "engine/join/join.h"

/* What a shape's record in a layer has in place of its position. */
typedef struct GjShapeSlot
{
	double mark; /* NaN */
	GjShape *shape;
} GjShapeSlot;

typedef struct GjLayer
{
	GjBoxSpace space;
	GjCurveFrame frame;
	char *records; /* in the order of their groups, and then along the curve */
	size_t stride;
	bool grouped;
	int64_t count;
	double largest_size; /* of its shapes, or 0 if it has only points */
} GjLayer;

/* Some rows of a set, at least one. */
typedef struct GjChosenRows
{
	const GjRows *rows;
	const uint32_t *numbers; /* or NULL for all */
	int64_t count;
	uint32_t *places; /* if set, this gets the number that each has in a layer */
} GjChosenRows;

/*
 * Fills in a layer, in the run's memory. Its boxes are in a given space, or in one that suits the
 * rows if that is NULL. False if the run has stopped.
 */
extern bool gj_layer_make(GjRun *run, const GjJoin *join, GjChosenRows picks,
						  const GjBoxSpace *space, GjLayer *layer);

/* Sorts items by the groups of their records, and then by their keys. False if the run stopped. */
typedef int64_t (*GjGroupOfRow)(const void *context, uint32_t row);
extern bool gj_sort_in_groups(GjRun *run, const GjJoin *join, GjSortItem *items, int64_t count,
							  GjGroupOfRow group_of, const void *context);

static inline char *
gj_layer_record(const GjLayer *layer, int64_t row)
{
	return layer->records + (size_t) row * layer->stride;
}

/* A record's shape, or NULL if it is a point. */
static inline GjShape *
gj_layer_own_shape(const GjLayer *layer, const char *record)
{
	const void *position = gj_record_position(layer->grouped, record);

	return gj_position_is_shape(position) ? ((const GjShapeSlot *) position)->shape : NULL;
}

/* A record's shape. For a point it is made in *point. */
static inline const GjShape *
gj_layer_shape(const GjLayer *layer, const char *record, GjPointShape *point)
{
	const GjShape *shape = gj_layer_own_shape(layer, record);

	return shape != NULL
			   ? shape
			   : gj_point_shape(&layer->space, gj_record_position(layer->grouped, record), point);
}

#endif
