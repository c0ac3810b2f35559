/*
 * distance_expr.h
 *		The distances that a query can spell, and how far each may stray from the engine's.
 *
 * A plan node must return the rows that the query's own operator selects, and that operator rounds
 * in its own way. So the engine's float64 distance only brackets the query's, to within a
 * tolerance. spellings/recognize.c finds these distances in expressions.
 */
#ifndef GPUJOIN_COLUMNS_DISTANCE_EXPR_H
#define GPUJOIN_COLUMNS_DISTANCE_EXPR_H

#include "columns/formula.h"
#include "columns/globe.h"
#include "columns/point_pattern.h"
#include "columns/position.h"
#include "common/shapes.h"

/* Enough for a few float64 operations, or for a cast to numeric, which keeps 15 digits. */
#define GJ_FEW_ROUNDINGS 2e-14

/* How an operator computes. This decides its tolerance, and the values that it is trusted with. */
typedef enum GjArithmetic
{
	GJ_ARITHMETIC_EXACT,
	GJ_ARITHMETIC_OURS, /* gpujoin_distance */
	GJ_ARITHMETIC_FLOAT32,
	GJ_ARITHMETIC_FLOAT64,
	GJ_ARITHMETIC_FORMULA, /* its GjFormula says how */
	GJ_ARITHMETIC_PLANE,   /* PostGIS, without Z */
	GJ_ARITHMETIC_SPACE,   /* PostGIS, with Z */
	GJ_ARITHMETIC_SPHERE,
	GJ_ARITHMETIC_SPHEROID
} GjArithmetic;

/*
 * An expression whose value is offset + factor * D, where D is a distance or, if there is a
 * sphere_radius, the arc over a chord of that length, or a formula's curve. It holds no pointers.
 */
typedef struct GjDistanceExpr
{
	GjMetric metric;
	GjArithmetic arithmetic;
	Oid type;   /* of both positions */
	int32 dims; /* if the type or its modifier fixes them, and otherwise 0 */
	double offset;
	double factor; /* never 0; negative for a similarity */
	double sphere_radius;
	bool rounded;       /* something was computed from D, so different distances may become equal */
	double noise;       /* how far adding constants and rounding to places can move D */
	double blur;        /* and casts to float4, as a share of D */
	GjGlobe globe;      /* of the usable rows' SRID; zeros until the executor has seen a row */
	GjFormula formula;  /* but for its seconds, zeros unless the arithmetic says otherwise */
	GjShapeTest shapes; /* what the engine may be asked about lines and polygons */
	bool is_in_strict_call; /* the query computes no position for a pair with a NULL argument */
} GjDistanceExpr;

/* What a plan node can do with a row, as far as its position tells. */
typedef enum GjRowClass
{
	GJ_ROW_USABLE, /* the engine matches it */

	/*
	 * A zero vector, an empty geometry or a NaN point. The distance of two rows that are usable or
	 * degenerate, not both usable, is always the same NULL or NaN, so one pair speaks for all.
	 */
	GJ_ROW_DEGENERATE,
	GJ_ROW_UNSUPPORTED, /* only the query's expression knows, for each pair */
	GJ_ROW_NULL,        /* its distance to every row is NULL */
	GJ_ROW_EXCLUDED     /* a NULL group or key, or no way to pass the threshold: it meets no row */
} GjRowClass;

/* Reads the positions of one side of a distance expression. */
typedef struct GjPositionReader
{
	const GjDistanceExpr *distance_expr;
	GjPosition position;
	bool takes_shapes; /* the caller sets this, if the job does */
	bool is_shape;     /* the open value is one, whose corners the caller must send */
	bool is_boxed;     /* or rather only its box, as the engine does not model it */
	double box[2][2];

	/* Of the position last written, if its tolerance needs that; under takes_shapes its size. */
	double length;
	int32 globe_srid; /* the SRID that was last measured, or 0 */
	GjGlobe globe;
	GjPointPattern pattern;
} GjPositionReader;

extern void gj_position_reader_init(GjPositionReader *position_reader,
									const GjDistanceExpr *distance_expr);

/*
 * Opens a value, and finds its class as far as its type, dimensions and SRID tell. If it is usable
 * so far, this sets *format, and gj_position_reader_write() gives the final class.
 */
extern GjRowClass gj_position_reader_open(GjPositionReader *position_reader, NullableDatum value,
										  GjValueFormat *format);

/*
 * The globe on which the expression measures rows of a format. Put it in the GjDistanceExpr before
 * such a row is written, and before a tolerance or an inverse is taken for one.
 */
extern GjGlobe gj_position_reader_globe(GjPositionReader *position_reader, GjValueFormat format);

/* Copies the open position, unless it is a shape, to 8-aligned memory, and classes it anew. */
extern GjRowClass gj_position_reader_write(GjPositionReader *position_reader, char *target);

/* Call with the value that has just been written as usable. Keeps its pattern, if it has one. */
extern void gj_position_reader_learn(GjPositionReader *position_reader, Datum value);

/* Opens and writes a usable value of the reader's pattern, or returns false. */
static inline bool
gj_position_reader_repeat(GjPositionReader *position_reader, Datum value, double *target)
{
	if (!gj_point_pattern_read(&position_reader->pattern, value, target))
		return false;
	position_reader->is_shape = false;
	position_reader->length = 0;
	return true;
}

/* Whether the tolerance depends on the positions' lengths. */
extern bool gj_tolerance_varies(const GjDistanceExpr *distance_expr);

/* The tolerance for two usable rows. lengths bounds their lengths' product, if that matters. */
extern GjTolerance gj_distance_expr_tolerance(const GjDistanceExpr *distance_expr, int32 dims,
											  double lengths);

/*
 * The most by which the query's distance differs from the engine's, given either one, in the
 * engine's units. Both distance + this and distance - this grow with distance.
 */
static inline double
gj_tolerance_at(GjTolerance tolerance, double distance)
{
	return tolerance.absolute +
		   (tolerance.relative > 0 ? tolerance.relative * Max(distance, -distance) : 0);
}

/* The nearest float64 to a float, an integer or a numeric. */
extern double gj_number_value(Oid type, Datum number);

/* The distance, in the engine's units, at which the expression takes a value. */
extern double gj_distance_expr_invert(const GjDistanceExpr *distance_expr, double value);

#endif
