/*
 * nearest.cuh
 *		The k nearest of each probe row, as a series of joins with a radius for each row.
 */
#pragma once

#include "cuda/filter.cuh"

namespace gj
{

/* How many probe rows' neighbours to keep in device memory. */
int64_t nearest_rows_at_once(const Context &context);

/* Publishes the rows that the grid can finish, and passes the others to the backlog. */
void nearest_on_grid(Context &context, Filter &filter, GjBacklog *backlog);

/* Publishes every row of a directory's or a scan's probe side. */
void nearest_on_tiles(Context &context, Filter &filter);

} // namespace gj
