/*
 * metric.c
 *		The table of metrics.
 */
#include "common/metric.h"

const GjMetricInfo gj_metrics[GJ_METRIC_COUNT] = {
	[GJ_METRIC_L2] = {"l2", "euclidean", false},
	[GJ_METRIC_L1] = {"l1", "manhattan", false},
	[GJ_METRIC_LINF] = {"linf", "chebyshev", false},
	[GJ_METRIC_COSINE] = {"cosine", NULL, false},
	[GJ_METRIC_INNER_PRODUCT] = {"inner_product", NULL, true},
	[GJ_METRIC_HAVERSINE] = {"haversine", NULL, false},
	[GJ_METRIC_ANGULAR] = {"angular", NULL, false},
	[GJ_METRIC_HAMMING] = {"hamming", NULL, false},
};
