/*
 * measure.c
 *		Two shapes are at distance 0 if one holds a corner of the other, and else at that of their
 *edges.
 *
 * PostGIS looks at a hole only if the other shape begins inside it. For valid polygons that changes
 * nothing. The same edges are left out here, so that invalid ones get the same distance too.
 */
#include "engine/shapes/measure.h"

#include "engine/shapes/locate.h"
#include "engine/shapes/segments.h"

#define RUNS_BETWEEN_LOOKS 64

/* What the first corners of the parts have shown. */
typedef struct Holding
{
	bool is_inside;
	bool is_proven;
	bool is_near;
	bool is_unclear;
	const GjPart *hole; /* that holds one of them */
} Holding;

/* Locates in holder the first corner of each part of guest, until one is inside. */
static void
find_held_part(const GjPairQuestion *question, const GjShape *holder, const GjShape *guest,
			   Holding *holding)
{
	int axes = question->space->axes;
	float limit = gj_gap_limit(question->slack);
	GjWalk walk;
	uint32_t index;

	gj_walk_begin(&walk, gj_parts_of(guest), axes, &holder->box);
	while (!holding->is_inside && gj_walk_next(&walk, limit, &index))
	{
		const GjPart *part = &guest->parts[index];
		GjBox box = part->corner_count == 1 ? part->box
											: gj_box_of_corners(question->space, part->corners, 1);
		GjLocation location;

		if ((part->kind == GJ_PART_HOLE && !question->is_predicate) ||
			gj_box_gap(&box, &holder->box) > limit)
			continue;
		location = gj_locate(holder, axes, part->corners, &box, question->slack / 2);
		holding->is_inside = location.is_inside;
		holding->is_near |= location.is_near;
		holding->hole = location.hole != NULL ? location.hole : holding->hole;
		holding->is_unclear |= location.is_tangled || (location.is_near && holder->has_holes) ||
							   (location.is_inside && guest->has_holes && !question->is_predicate);
		holding->is_proven = location.is_inside && !location.is_near && !location.is_tangled &&
							 part->kind != GJ_PART_HOLE;
	}
}

typedef struct EdgeSearch
{
	const GjPairQuestion *question;
	bool takes_all;     /* no ring is left out */
	const GjPart *hole; /* or else this one is taken, in place of its shell */
	double least;       /* the square of the least distance so far */
	float limit;
	bool has_crossing; /* of two edges, neither of a hole */
} EdgeSearch;

static inline bool
is_taken(const EdgeSearch *search, const GjPart *part)
{
	if (search->takes_all || part->kind < GJ_PART_SHELL)
		return true;
	return part->kind == GJ_PART_HOLE
			   ? part == search->hole
			   : search->hole == NULL || part->polygon != search->hole->polygon;
}

static inline bool
has_enough(const EdgeSearch *search)
{
	return search->has_crossing ||
		   (search->least <= search->question->enough * fabs(search->question->enough) &&
			search->least < INFINITY);
}

/* The least squared distance from any of some corners to the segments between others. */
GJ_INLINE double
least_from_corners(int axes, GjCorners corners, GjCorners chain, double least)
{
	size_t step = chain.count > 1 ? axes : 0;
	uint32_t segments = chain.count > 1 ? chain.count - 1 : 1;

	for (const double *p = corners.first; corners.count-- > 0; p += axes)
		for (size_t i = 0; i < segments; i++)
		{
			const double *a = chain.first + i * axes;
			double squared = gj_squared_from_segment(axes, p, a, a + step);

			least = squared < least ? squared : least;
		}
	return least;
}

GJ_INLINE bool
chains_cross(int axes, GjCorners one, GjCorners other)
{
	for (size_t i = 1; i < one.count; i++)
		for (size_t j = 1; j < other.count; j++)
			if (gj_segments_cross(axes, one.first + (i - 1) * axes, one.first + i * axes,
								  other.first + (j - 1) * axes, other.first + j * axes))
				return true;
	return false;
}

/* Measures a run, which lies in box, against the runs of a part that are near it. */
GJ_INLINE void
meet_part(EdgeSearch *search, int axes, GjCorners own, const GjBox *box, bool proves,
		  const GjPart *part)
{
	bool may_cross = own.count > 1 && gj_box_gap(box, &part->box) == 0;
	GjWalk walk;
	uint32_t run;

	gj_walk_begin(&walk, gj_runs_of(part), axes, box);
	while (!has_enough(search) && gj_walk_next(&walk, search->limit, &run))
	{
		GjCorners other = gj_corners_of_runs(part, axes, run, 1);
		double least;

		if (may_cross && chains_cross(axes, own, other))
		{
			search->has_crossing = proves && part->kind != GJ_PART_HOLE;
			least = 0;
		}
		else
		{
			least = least_from_corners(axes, own, other, search->least);
			least = own.count > 1 ? least_from_corners(axes, other, own, least) : least;
		}
		if (least < search->least && least < search->question->reach * search->question->reach)
			search->limit = gj_gap_limit(sqrt(least) + search->question->slack);
		search->least = least;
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
			if (++done % RUNS_BETWEEN_LOOKS == 0 && gj_run_stopped(search->question->run))
				return;
			meet_shape(search, axes, part, run, larger);
		}
	}
}

static GjPairAnswer
measure_edges(const GjPairQuestion *question, const GjShape *smaller, const GjShape *larger,
			  const GjPart *hole)
{
	/* For more than a point in a hole, PostGIS's choice of rings is not followed. */
	bool is_certain = hole == NULL || smaller->corner_count == 1;
	EdgeSearch search = {question, question->is_predicate || !is_certain, hole, INFINITY,
						 gj_gap_limit(question->reach + question->slack)};
	double distance;

	if (question->space->axes == 2)
		search_edges(&search, 2, smaller, larger);
	else
		search_edges(&search, 3, smaller, larger);
	distance = sqrt(search.least);
	if (distance > question->reach)
		return (GjPairAnswer){INFINITY};

	/* A search that has ended early has no lower bound but 0. */
	if (!is_certain && !question->must_answer && distance <= question->enough)
		distance = 0;
	return (GjPairAnswer){distance, is_certain, search.has_crossing};
}

GjPairAnswer
gj_measure_pair(const GjPairQuestion *question, const GjShape *a, const GjShape *b)
{
	const GjShape *smaller = a->corner_count <= b->corner_count ? a : b;
	const GjShape *larger = smaller == a ? b : a;
	float gap = gj_box_gap(&a->box, &b->box);
	Holding holding = {0};

	if (gap > gj_gap_limit(question->reach + question->slack))
		return (GjPairAnswer){INFINITY};
	if (a->is_opaque || b->is_opaque)
		return (GjPairAnswer){sqrt(fmin(gap, FLT_MAX)) * (1 - 0x1p-20)};
	if (gap <= gj_gap_limit(question->slack))
	{
		if (larger->has_area)
			find_held_part(question, larger, smaller, &holding);
		if (smaller->has_area)
			find_held_part(question, smaller, larger, &holding);
	}
	if (holding.is_inside || ((holding.is_near || holding.is_unclear) && !question->must_answer))
		return (GjPairAnswer){0, !holding.is_unclear, holding.is_proven};

	/* Locating a point has looked at every ring that is within the slack. */
	if (question->is_predicate && smaller->corner_count == 1 && !larger->has_strokes &&
		question->space->axes == 2)
		return (GjPairAnswer){INFINITY};
	return measure_edges(question, smaller, larger, holding.hole);
}
