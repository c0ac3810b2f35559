/*
 * shapes.cuh
 *		The matcher for joins with lines or polygons, as joins/ sees it.
 */
#pragma once

#include <memory>

#include "cuda/runtime/runtime.cuh"

namespace gj
{

class ShapeMatcher
{
  public:
	virtual ~ShapeMatcher() = default;

	/* Publishes all the matches of a context's probe side. Several calls may go on at once. */
	virtual void probe(Context &context) = 0;
};

/* Uploads and indexes the build side. The context must outlast the result. */
std::unique_ptr<ShapeMatcher> build_for_shapes(Context &context);

} // namespace gj
