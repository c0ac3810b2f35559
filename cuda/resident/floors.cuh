/*
 * floors.cuh
 *		For each probe row and each squad, a number that no distance between them is below.
 */
#pragma once

#include "cuda/resident/codes.cuh"

namespace gj
{

/* Writes a floor for each squad, one probe row after another. */
void find_floors(const Stream &stream, CodedView probe, CodedView build, float *floors);

/* Whether no row of a squad with this floor is nearer than distance. */
__device__ __forceinline__ bool
floor_excludes(const CodedView &build, float floor, double distance)
{
	return build.width > 0 ? gj_outer_radius(build.rows.format, distance) < floor
						   : distance <= floor;
}

} // namespace gj
