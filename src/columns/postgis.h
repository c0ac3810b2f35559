/*
 * postgis.h
 *		What an SRID means for the choice of a metric.
 */
#ifndef GPUJOIN_COLUMNS_POSTGIS_H
#define GPUJOIN_COLUMNS_POSTGIS_H

#include "columns/column_type.h"

/* A type modifier has the SRID from bit 8, and the kind of geometry from bit 2. */
#define GJ_TYPMOD_SRID(typmod) ((typmod) >> 8 & 0xfffff)
#define GJ_TYPMOD_KIND(typmod) ((typmod) >> 2 & 0x3f)
#define GJ_TYPMOD_IS_POINT(typmod) (GJ_TYPMOD_KIND(typmod) == 1)

/* The kinds are, from 0: any, a point, a line, a polygon, many points, and then other shapes. */
static inline bool
gj_typmod_is_shape(int32 typmod)
{
	return typmod >= 0 && GJ_TYPMOD_KIND(typmod) > 1 && GJ_TYPMOD_KIND(typmod) != 4;
}

/*
 * Raises an error if the metric would mistake the units of an SRID: l2 that nobody asked for on
 * degrees, or a metric on the globe on a projection. The subject names the data, as in: table "t".
 */
extern void gj_check_srid_metric(int32 srid, GjMetric metric, bool metric_given,
								 const char *subject);

/* Raises an error for a geometry with Z, unless a metric was given that says whether Z counts. */
extern void gj_check_z_metric(GjValueFormat format, bool metric_given, const char *subject);

/* The spheroid of an SRID in degrees, or zeros for WGS 84. May run queries, or raise an error. */
extern GjSpheroid gj_srid_spheroid(int32 srid);

/* Whether an SRID, or the lack of one, is known without a query to mean WGS 84. */
extern bool gj_srid_is_on_wgs84(int32 srid);

#endif
