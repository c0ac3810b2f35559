/*
 * within.cuh
 *		The joins within eps: each runs a filter and a recheck, and publishes the results.
 */
#pragma once

#include "cuda/pipeline/filter.cuh"

namespace gj
{

void return_pairs(Context &context, Filter &filter);
void return_counts(Context &context, Filter &filter);
void return_links(Context &context, Filter &filter); /* a spanning forest, in links.cu */

/* This probe's share of the pairs that the plan expects from all probes. */
double expected_pairs(const Context &context);

/* The eps of each probe row, by sorted index: its own radius, or else the join's eps. */
Array<double> radii_by_place(Context &context, const Side &probe);

} // namespace gj
