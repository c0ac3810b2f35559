/*
 * publish.cuh
 *		Gets results to the host.
 */
#pragma once

#include "cuda/runtime/runtime.cuh"

namespace gj
{

/* Copies rows of the job's result to the host, in as many batches as it takes. */
void publish(const Context &context, const Stream &stream, const void *rows, size_t count);

} // namespace gj
