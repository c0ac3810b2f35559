/*
 * nearest.cuh
 *		The k nearest of each probe row, as a series of joins with a radius for each row.
 */
#pragma once

#include "cuda/pipeline/filter.cuh"

namespace gj
{

/* How many probe rows' neighbours to keep in device memory. */
int64_t nearest_rows_at_once(const Context &context);

/* Publishes the rows that the grid can finish, and passes the others to the backlog. */
void nearest_on_grid(Context &context, Filter &filter, GjBacklog *backlog);

/* Publishes every row of a directory's or a scan's probe side. */
void nearest_on_tiles(Context &context, Filter &filter);

/* By place, a radius that holds k rows: at most that of the nearest in every so many tiles. */
Array<double> radii_from_sample(Context &context, Filter &filter, uint32_t every, uint32_t k);

/* Whether the next may take the place of nearest_on_tiles(), for all of a table's rows at once. */
bool suits_triangle(const Context &context, const Table &table);

/* Publishes every row of a scan's build side, and looks at most pairs of them only once. */
void nearest_on_triangle(Context &context, const Index &index, const Table &table);

} // namespace gj
