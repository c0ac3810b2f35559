/*
 * search.cuh
 *		The nearest resident rows of a few probe rows.
 */
#pragma once

#include "cuda/resident/codes.cuh"

namespace gj
{

/* The most device memory that a search takes beside the resident rows, for a build of so many. */
size_t search_bytes(size_t build_rows);

/* Does what gj_gpu_resident_search() says, for a build that is not empty. */
void search_rows(Share &share, CodedView build, const double *centre, const GjJoin &join,
				 GjCacheMatch *nearest);

} // namespace gj
