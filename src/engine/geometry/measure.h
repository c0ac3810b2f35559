/*
 * measure.h
 *		Two shapes are at 0 if one holds a corner of the other, and else as far as their edges.
 */
#ifndef GPUJOIN_ENGINE_GEOMETRY_MEASURE_H
#define GPUJOIN_ENGINE_GEOMETRY_MEASURE_H

#include "engine/geometry/edges.h"
#include "engine/geometry/locate.h"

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
GJ_APART void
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
		GjBox box =
			part->corner_count == 1 ? part->box : gj_box_of_corner(question->space, part->corners);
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

GJ_APART GjPairAnswer
gj_measure_pair(const GjPairQuestion *question, const GjShape *a, const GjShape *b)
{
	const GjShape *smaller = a->corner_count <= b->corner_count ? a : b;
	const GjShape *larger = smaller == a ? b : a;
	float gap = gj_box_gap(&a->box, &b->box);
	Holding holding = {0};

	if (gap > gj_gap_limit(question->reach + question->slack))
		return (GjPairAnswer){INFINITY};
	if (a->is_opaque || b->is_opaque)
		return (GjPairAnswer){sqrtf(fminf(gap, FLT_MAX)) * (1 - 0x1p-20)};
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
	return gj_measure_edges(question, smaller, larger, holding.hole);
}

#endif
