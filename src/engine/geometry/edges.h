/*
 * edges.h
 *		The least distance between the edges of two shapes.
 *
 * PostGIS looks at a hole only if the other shape begins inside it. For valid polygons that changes
 * nothing. The same edges are left out here, so that invalid ones get the same distance too.
 */
#ifndef GPUJOIN_ENGINE_GEOMETRY_EDGES_H
#define GPUJOIN_ENGINE_GEOMETRY_EDGES_H

#include "engine/geometry/chains.h"
#include "engine/geometry/question.h"
#include "engine/geometry/walk.h"

#define RUNS_BETWEEN_LOOKS 64

/* A point is measured against all of so few corners sooner than their tree is walked. */
#define SHORT_PART_CORNERS 21

typedef struct EdgeSearch
{
	const GjPairQuestion *question;
	bool takes_all;     /* no ring is left out */
	const GjPart *hole; /* or else this one is taken, in place of its shell */
	double least;       /* the square of the least distance so far */
	float limit;
	bool has_crossing; /* of two edges, neither of a hole */
} EdgeSearch;

GJ_SHARED bool
is_taken(const EdgeSearch *search, const GjPart *part)
{
	if (search->takes_all || part->kind < GJ_PART_SHELL)
		return true;
	return part->kind == GJ_PART_HOLE
			   ? part == search->hole
			   : search->hole == NULL || part->polygon != search->hole->polygon;
}

GJ_SHARED bool
has_enough(const EdgeSearch *search)
{
	return search->has_crossing ||
		   (search->least <= search->question->enough * fabs(search->question->enough) &&
			search->least < INFINITY);
}

GJ_SHARED void
note_least(EdgeSearch *search, double least)
{
	float limit = gj_gap_limit(sqrt(least) + search->question->slack);

	search->limit = limit < search->limit ? limit : search->limit;
	search->least = least;
}

/* Measures a run, which lies in box, against the runs of a part that are near it. */
GJ_INLINE void
meet_part(EdgeSearch *search, int axes, GjCorners own, const GjBox *box, bool proves,
		  const GjPart *part)
{
	bool may_cross = own.count > 1 && gj_box_gap(box, &part->box) == 0;
	GjWalk walk;
	uint32_t run;

	if (own.count == 1 && part->corner_count <= SHORT_PART_CORNERS)
	{
		note_least(search,
				   gj_least_from_corners(axes, own, (GjCorners){part->corners, part->corner_count},
										 search->least));
		return;
	}
	gj_walk_begin(&walk, gj_runs_of(part), axes, box);
	while (!has_enough(search) && gj_walk_next(&walk, search->limit, &run))
	{
		GjCorners other = gj_corners_of_runs(part, axes, run, 1);
		double least;

		if (may_cross && gj_chains_cross(axes, own, other))
		{
			search->has_crossing = proves && part->kind != GJ_PART_HOLE;
			least = 0;
		}
		else
		{
			least = gj_least_from_corners(axes, own, other, search->least);
			least = own.count > 1 ? gj_least_from_corners(axes, other, own, least) : least;
		}
		note_least(search, least);
	}
}

GJ_INLINE void
meet_shape(EdgeSearch *search, int axes, const GjPart *part, uint32_t run, const GjShape *shape)
{
	GjCorners own = gj_corners_of_runs(part, axes, run, 1);
	GjBox box = own.count == part->corner_count
					? part->box
					: gj_box_of_corners(search->question->space, own.first, own.count);
	GjWalk walk;
	uint32_t index;

	gj_walk_begin(&walk, gj_parts_of(shape), axes, &box);
	while (!has_enough(search) && gj_walk_next(&walk, search->limit, &index))
		if (is_taken(search, &shape->parts[index]))
			meet_part(search, axes, own, &box, part->kind != GJ_PART_HOLE, &shape->parts[index]);
}

/* Goes through the runs of the smaller shape that are near the larger. */
GJ_INLINE void
search_edges(EdgeSearch *search, int axes, const GjShape *smaller, const GjShape *larger)
{
	uint32_t done = 0;
	GjWalk parts;
	GjWalk runs;
	uint32_t index;
	uint32_t run;

	gj_walk_begin(&parts, gj_parts_of(smaller), axes, &larger->box);
	while (!has_enough(search) && gj_walk_next(&parts, search->limit, &index))
	{
		const GjPart *part = &smaller->parts[index];

		gj_walk_begin(&runs, gj_runs_of(part), axes, &larger->box);
		while (is_taken(search, part) && !has_enough(search) &&
			   gj_walk_next(&runs, search->limit, &run))
		{
			if (++done % RUNS_BETWEEN_LOOKS == 0 && gj_should_stop(search->question->run))
				return;
			meet_shape(search, axes, part, run, larger);
		}
	}
}

GJ_APART void
search_from_shape(EdgeSearch *search, const GjShape *smaller, const GjShape *larger)
{
	if (search->question->space->axes == 2)
		search_edges(search, 2, smaller, larger);
	else
		search_edges(search, 3, smaller, larger);
}

/* search_edges() for a point on the plane, which most pairs have. */
GJ_INLINE void
search_from_point(EdgeSearch *search, const GjShape *point, const GjShape *shape)
{
	GjCorners own = {point->parts->corners, 1};
	GjWalk walk;
	uint32_t index;

	if (shape->part_count == 1)
	{
		meet_part(search, 2, own, &point->box, false, shape->parts);
		return;
	}
	gj_walk_begin(&walk, gj_parts_of(shape), 2, &point->box);
	while (!has_enough(search) && gj_walk_next(&walk, search->limit, &index))
		if (is_taken(search, &shape->parts[index]))
			meet_part(search, 2, own, &point->box, false, &shape->parts[index]);
}

/* The distance of a point from the nearest edge of a shape, whether it is inside or not. */
GJ_APART double
gj_measure_clearance(const GjPairQuestion *question, const GjShape *point, const GjShape *shape)
{
	GjPairQuestion whole = {NULL, NULL, 0, 0, question->slack};
	EdgeSearch search = {&whole, true, NULL, INFINITY, INFINITY};

	search_from_point(&search, point, shape);
	return sqrt(search.least);
}

/* Measures shapes of which neither holds the other. hole has a first corner, or is NULL. */
GJ_APART GjPairAnswer
gj_measure_edges(const GjPairQuestion *question, const GjShape *smaller, const GjShape *larger,
				 const GjPart *hole)
{
	/* For more than a point in a hole, PostGIS's choice of rings is not followed. */
	bool is_certain = hole == NULL || smaller->corner_count == 1;
	EdgeSearch search = {question, question->is_predicate || !is_certain, hole, INFINITY,
						 gj_gap_limit(question->reach + question->slack)};
	double distance;

	if (question->space->axes == 2 && smaller->corner_count == 1)
		search_from_point(&search, smaller, larger);
	else
		search_from_shape(&search, smaller, larger);
	distance = sqrt(search.least);
	if (distance > question->reach)
		return (GjPairAnswer){INFINITY};

	/* A search that has ended early has no lower bound but 0. */
	if (!is_certain && !question->must_answer && distance <= question->enough)
		distance = 0;
	return (GjPairAnswer){distance, is_certain, search.has_crossing};
}

#endif
