/*
 * links.cuh
 *		A spanning forest of the pairs within eps.
 */
#pragma once

#include "cuda/pipeline/filter.cuh"

namespace gj
{

void return_links(Context &context, Filter &filter);

} // namespace gj
