/*
 * weight.c
 *		Adds up what cuda/shapes allocates at its peak, for each row, part, run and corner.
 */
#include "engine/geometry/weight.h"

#include "engine/geometry/cells.h"
#include "engine/geometry/space.h"

/* Beside its record: a GjShape, an entry's box, keys and place in two trees, and a probe's search.
 */
#define ROW_BYTES 300.0
#define PART_BYTES 300.0
#define RUN_BYTES 100.0

static double
weight_of_room(const GjJoin *join, double rows, GjShapeRoom room)
{
	/* On the sphere the corners are there as they were sent, and again as unit vectors. */
	size_t coordinates = (gj_shape_axes(join) == 2 ? 2 : 5) * room.corners;

	return rows * ((double) join->stride + ROW_BYTES) + (double) room.parts * PART_BYTES +
		   (double) room.runs * RUN_BYTES + (double) (coordinates * sizeof(double));
}

/* Cells weigh most if every two are a part. */
static double
weight_at_most(const GjJoin *join, double rows, double cells)
{
	size_t parts = (size_t) (cells / 2);

	return weight_of_room(join, rows,
						  (GjShapeRoom){.parts = parts, .corners = parts, .runs = parts});
}

/* Malformed cells are left to whoever makes the shape. */
static double
weight_of_row(const GjJoin *join, const GjRows *rows, int64_t row)
{
	const void *position =
		gj_record_position(join->grouped, gj_rows_record(rows, join->stride, row));
	GjShapeRoom room = {0};

	if (gj_position_is_shape(position))
		gj_shape_measure(join, gj_shape_axes(join), position, &room);
	return weight_of_room(join, 1, room);
}

double
gj_count_cells(const GjJoin *join, GjSide side)
{
	double cells = 0;

	for (int32_t i = 0; i < join->corners[side].count; i++)
		cells += join->corners[side].buffers[i].count;
	return cells;
}

GjWeight
gj_guess_weight(const GjJoin *join)
{
	double rows = (double) join->build.count;

	return (GjWeight){weight_at_most(join, rows, gj_count_cells(join, GJ_SIDE_BUILD)) / rows, 0};
}

GjWeight
gj_weigh_rows(const GjJoin *join)
{
	GjWeight weight = {0};

	if (join->corners[GJ_SIDE_BUILD].count == 0)
		return gj_guess_weight(join);
	for (int64_t row = 0; row < join->build.count; row++)
	{
		double own = weight_of_row(join, &join->build, row);

		weight.mean += own / (double) join->build.count;
		weight.most = fmax(weight.most, own);
	}
	return weight;
}

void
gj_cut_by_weight(const GjJoin *join, int64_t count, int64_t *starts)
{
	int64_t rows = join->build.count;
	double share = count > 1 ? gj_weigh_rows(join).mean * (double) rows / (double) count : 0;
	double weight = 0;
	int64_t row = 0;

	starts[0] = 0;
	for (int64_t next = 1; next < count; next++)
	{
		do
			weight += weight_of_row(join, &join->build, row++);
		while (weight < share * (double) next && rows - row > count - next);
		starts[next] = row;
	}
	starts[count] = rows;
}

int64_t
gj_probes_that_fit(const GjJoin *join, int64_t begin, int64_t end, double bytes)
{
	/* A self-join sends only one side. */
	GjSide sender = join->corners[GJ_SIDE_PROBE].count > 0 ? GJ_SIDE_PROBE : GJ_SIDE_BUILD;
	int64_t row = begin;

	if (weight_at_most(join, (double) (end - begin), gj_count_cells(join, sender)) <= bytes)
		return end - begin;
	while (row < end && (bytes -= weight_of_row(join, &join->probe, row)) >= 0)
		row++;
	return row - begin;
}
