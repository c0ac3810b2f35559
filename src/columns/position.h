/*
 * position.h
 *		From the columns of a row to a position as distance.h wants it.
 *
 * The joins and gpujoin_distance() both come through here, which is why they agree.
 */
#ifndef GPUJOIN_COLUMNS_POSITION_H
#define GPUJOIN_COLUMNS_POSITION_H

#include "columns/column_type.h"

/* The columns that make a position, and their values in the current row. */
typedef struct GjPosition
{
	GjMetric metric;
	GjElement element;
	int count;
	const GjColumnType **types;
	GjValue *values;
} GjPosition;

extern void gj_position_init(GjPosition *position, GjMetric metric, GjElement element, int count,
							 const Oid *types);

/* Finds the coordinates of a row. On a flaw, *column says where it is. */
extern GjFlaw gj_position_open(GjPosition *position, const NullableDatum *datums, int *column);

/* Copies the open row's dims coordinates to 8-aligned memory, and checks that they are usable. */
extern GjFlaw gj_position_write(const GjPosition *position, int32 dims, char *target);

/*
 * For a column of the open row whose type may round, and its coordinates as they were written: the
 * widest gap between two float64s into which one of its large integers was rounded, or 0.
 */
extern double gj_rounding_step(const GjPosition *position, int column, const double *written);

/* Whether a metric can measure positions of so many dimensions. */
extern bool gj_dims_are_legal(GjMetric metric, int64 dims);

/* Raises an error unless gj_dims_are_legal(). detail is a sentence on what has those dimensions. */
extern void gj_check_dims(GjMetric metric, int64 dims, const char *detail);

/* The metric of that name. If there is none, the first returns false and the second raises. */
extern bool gj_find_metric(const char *name, GjMetric *metric);
extern GjMetric gj_metric_by_name(const char *name);

/* Raises an error unless the metric suits the type. The subject names the column or the value. */
extern void gj_check_metric_type(GjMetric metric, const GjColumnType *type, const char *subject);

#endif
