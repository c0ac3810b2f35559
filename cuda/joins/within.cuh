/*
 * within.cuh
 *		The pairs within eps, returned or counted.
 */
#pragma once

#include "cuda/pipeline/filter.cuh"

namespace gj
{

void return_pairs(Context &context, Filter &filter);
void return_counts(Context &context, Filter &filter);
void return_links(Context &context, Filter &filter); /* a spanning forest, in links.cu */

/* This probe's share of the plan's estimate. */
double expected_pairs(const Context &context);

/* The eps of each place of a probe side: its row's own, or else the join's. */
Array<double> radii_by_place(Context &context, const Side &probe);

} // namespace gj
