/*
 * method.cuh
 *		How the GPU runs each method. src/engine/plan/README.md lists the steps to add one.
 */
#pragma once

#include "cuda/pipeline/filter.cuh"

namespace gj
{

struct Method
{
	/* Indexes the build side. Joins within eps probe it through Index::filter(). */
	std::unique_ptr<Index> (*build)(Context &context, const Table &table);

	/* Publishes the k nearest of these rows of the probe table, or passes rows to the backlog. */
	void (*probe_nearest)(Context &context, const Index &index, const Table &table, GjRowList rows,
						  GjBacklog *backlog);
};

/* The row of the method of the context's plan. */
const Method &method_of(const Context &context);

} // namespace gj
