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

/* Whether nearest_on_guesses() would need far fewer rechecks than nearest_on_tiles(). */
bool suits_guesses(const Context &context);

/* Publishes some of a table's rows by a scan. */
void nearest_on_guesses(Context &context, const Index &index, const Table &table, GjRowList rows);

/* Whether a scan may use nearest_on_triangle() for all of the table's rows. */
bool suits_triangle(const Context &context, const Table &table);

/* Publishes every row of a scan's self-join, and computes most distances only once. */
void nearest_on_triangle(Context &context, const Index &index, const Table &table);

} // namespace gj
