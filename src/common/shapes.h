/*
 * shapes.h
 *		How lines and polygons travel to the engine, and what a job may ask about them.
 *
 * A shape is a geometry that is not a single point. It is made of parts: points, lines and rings.
 * Its record has a GjShapeRef in place of a position, and its corners go in buffers of their own,
 * which are put with GJ_CORNER_DIMS before the job starts or probes. Such a buffer is an array of
 * GjShapeCell. Each part is a cell with its kind and count, and then a cell for each corner. A part
 * of kind GJ_PART_END ends the shape. The last cell of a full buffer names the buffer in which the
 * cells go on, so a shape may have any size.
 */
#ifndef GPUJOIN_COMMON_SHAPES_H
#define GPUJOIN_COMMON_SHAPES_H

#include "common/metric.h"

#define GJ_CORNER_DIMS (-1)

/* No coordinate of a shape is larger. */
#define GJ_LARGEST_CORNER 1e30

/* Nor is one larger than this, under a test that allows for gj_shape_slack(). */
#define GJ_LARGEST_BRACKETED_CORNER 1e10

/* What a job wants to know of a pair that has a shape. A pair of points is measured as ever. */
typedef enum GjShapeTest
{
	GJ_SHAPES_NONE,     /* the job has only points */
	GJ_SHAPES_DISTANCE, /* the distance, which is 0 where they meet or one holds the other */

	/*
	 * The tests below serve a client that has its own operator. Each matches every pair that may
	 * pass, allowing for gj_shape_slack(). The first gives the engine's distance, and sets its sign
	 * bit if that is only a lower bound; its build ids must not be negative. The second gives an
	 * upper bound, which may be infinite.
	 */
	GJ_SHAPES_NEAREST,
	GJ_SHAPES_WITHIN,

	/* These have an eps of about 0. A match's distance is GJ_SHAPES_PROVEN, or else infinite. */
	GJ_SHAPES_INTERSECT,
	GJ_SHAPES_BUILD_HOLDS, /* the build row contains or covers the probe row */
	GJ_SHAPES_PROBE_HOLDS,
	GJ_SHAPES_TOUCH,
	GJ_SHAPES_CROSS, /* they cross or overlap, which a point never does */
	GJ_SHAPES_COUNT
} GjShapeTest;

#define GJ_SHAPES_PROVEN (-1.0)

typedef enum GjPartKind
{
	GJ_PART_END,
	GJ_PART_POINT,
	GJ_PART_LINE,
	GJ_PART_SHELL, /* a polygon's outer ring; a ring's last corner repeats its first */
	GJ_PART_HOLE,  /* a ring of the polygon whose shell came last */
	GJ_PART_BOX,   /* two opposite corners around something that is not modelled, such as a curve */
	GJ_PART_COUNT
} GjPartKind;

typedef union GjShapeCell
{
	double corner[2];
	struct
	{
		uint32_t kind;
		uint32_t corners;
	} part;
	uint64_t next_buffer;
} GjShapeCell;

/* It is as large as a position of two float64s. The mark makes the first a NaN. */
typedef struct GjShapeRef
{
	uint32_t cell;
	uint32_t mark;
	uint64_t buffer;
} GjShapeRef;

#define GJ_SHAPE_MARK 0x7ff8a5a5u

GJ_INLINE bool
gj_position_is_shape(const void *position)
{
	double first = *(const double *) position;

	return first != first;
}

/* Whether a job may have shapes. On the globe their edges are great circles. */
GJ_INLINE bool
gj_metric_takes_shapes(GjMetric metric)
{
	return metric == GJ_METRIC_L2 || metric == GJ_METRIC_PLANAR || metric == GJ_METRIC_HAVERSINE;
}

/* The share of a distance by which it may be off, on top of gj_shape_slack(). */
#define GJ_SHAPE_RELATIVE_SLACK 0x1p-45

/*
 * How far PostGIS's distance may be from the engine's, for two rows of these sizes. A shape's size
 * is its largest coordinate, but at least 1, and a point's is 0. engine/geometry/README.md has
 * the reasons.
 */
GJ_INLINE double
gj_shape_slack(GjMetric metric, double size, double other_size)
{
	double larger = size > other_size ? size : other_size;

	if (larger == 0)
		return 0;
	if (gj_metric_on_globe(metric))
		return (size > 0 && other_size > 0 ? 1e-6 : 1e-7) * gj_radian(metric);
	return GJ_SHAPE_RELATIVE_SLACK * larger + 1e-11;
}

#endif
