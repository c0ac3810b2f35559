/*
 * metric.c
 *		The names of the metrics.
 */
#include "common/metric.h"

#include <assert.h>

static_assert(GJ_METRIC_COUNT <= 32, "gj_metric_is() has a bit for each metric");
static_assert(GJ_ELEMENT_F64 == 0 && GJ_ELEMENT_F32 == 1 && GJ_ELEMENT_F16 == 2,
			  "a float element has 64 >> element bits");

#define INFO(id, stem, alias, norm, ...) {#stem, alias, (norm) == GJ_NORM_DOT},

const GjMetricInfo gj_metrics[GJ_METRIC_COUNT] = {GJ_METRICS(INFO)};
