/*
 * method.c
 *		The table of methods for planning. cpu/method.c and cuda/joins/method.cu run them.
 */
#include "engine/plan/method.h"

#include <assert.h>

static const GjPlanMethod *const methods[] = {
	[GJ_METHOD_GRID] = &gj_grid_method,
	[GJ_METHOD_DIRECTORY] = &gj_directory_method,
	[GJ_METHOD_SCAN] = &gj_scan_method,
};

static_assert(sizeof(methods) / sizeof(methods[0]) == GJ_METHOD_COUNT, "a method has no row");

const GjPlanMethod *
gj_plan_method(GjMethod method)
{
	assert(method < GJ_METHOD_COUNT && methods[method] != NULL);
	return methods[method];
}
