/*
 * metric.c
 *		The names of the metrics.
 */
#include "common/metric.h"

#include <assert.h>

static_assert(GJ_METRIC_COUNT <= 32, "gj_metric_is() has a bit for each metric");

#define INFO(id, stem, alias, norm, ...) {#stem, alias, (norm) == GJ_NORM_DOT},

const GjMetricInfo gj_metrics[GJ_METRIC_COUNT] = {GJ_METRICS(INFO)};
