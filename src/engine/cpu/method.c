/*
 * method.c
 *		The table of methods for the CPU.
 */
#include "engine/cpu/method.h"

#include <assert.h>

/* For kNN the grid method is a k-d tree. Within eps, a scan is a grid of no dimensions. */
static const GjCpuMethod methods[] = {
	[GJ_METHOD_GRID] = {gj_directory_build, gj_grid_probe, gj_grid_nearest, .packets = true},
	[GJ_METHOD_DIRECTORY] = {gj_directory_build, gj_directory_probe,
							 .probe_nearest = gj_directory_nearest},
	[GJ_METHOD_SCAN] = {NULL, gj_grid_probe, gj_scan_nearest, .exhaustive = true},
};

static_assert(sizeof(methods) / sizeof(methods[0]) == GJ_METHOD_COUNT, "a method has no row");

const GjCpuMethod *
gj_cpu_method(GjMethod method)
{
	assert(method < GJ_METHOD_COUNT && methods[method].probe != NULL);
	return &methods[method];
}
