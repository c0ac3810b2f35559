/*
 * postgis.h
 *		What an SRID means for the choice of a metric.
 */
#ifndef GPUJOIN_COLUMNS_POSTGIS_H
#define GPUJOIN_COLUMNS_POSTGIS_H

#include "common/metric.h"

/*
 * Raises an error if the metric would mistake the units of an SRID: l2 that nobody asked for on
 * degrees, or a sphere's metric on a projection. The subject names the data, as in: table "t".
 */
extern void gj_check_srid_metric(int32 srid, GjMetric metric, bool metric_given,
								 const char *subject);

#endif
