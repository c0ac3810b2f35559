/*
 * method.cu
 *		The table of methods for the GPU.
 */
#include "cuda/joins/method.cuh"

#include <assert.h>

#include "cuda/joins/nearest/nearest.cuh"

namespace gj
{
namespace
{

std::unique_ptr<Index>
build_tiles(Context &context, const Table &table)
{
	return make_tile_index(context, Side(context, table));
}

void
grid_nearest(Context &context, const Index &index, const Table &table, GjRowList rows,
			 GjBacklog *backlog)
{
	nearest_on_grid(context, *index.filter(context, Side(context, table, rows)), backlog);
}

void
tiles_nearest(Context &context, const Index &index, const Table &table, GjRowList rows, GjBacklog *)
{
	nearest_on_tiles(context, *index.filter(context, Side(context, table, rows)));
}

void
scan_nearest(Context &context, const Index &index, const Table &table, GjRowList rows,
			 GjBacklog *backlog)
{
	if (rows.count == table.count && suits_triangle(context, table))
		nearest_on_triangle(context, index, table);
	else if (suits_guesses(context))
		nearest_on_guesses(context, index, table, rows);
	else
		tiles_nearest(context, index, table, rows, backlog);
}

/* In the order of GjMethod. */
const Method methods[] = {
	{},                              /* GJ_METHOD_AUTO */
	{make_grid_index, grid_nearest}, /* GJ_METHOD_GRID */
	{build_tiles, tiles_nearest},    /* GJ_METHOD_DIRECTORY */
	{build_tiles, scan_nearest},     /* GJ_METHOD_SCAN */
};

static_assert(sizeof(methods) / sizeof(methods[0]) == GJ_METHOD_COUNT, "a method has no row");

} // namespace

const Method &
method_of(const Context &context)
{
	assert(context.plan.method != GJ_METHOD_AUTO && context.plan.method < GJ_METHOD_COUNT);
	return methods[context.plan.method];
}

} // namespace gj
