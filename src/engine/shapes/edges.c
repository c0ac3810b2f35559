/*
 * edges.c
 *		The least distance between the edges of two shapes.
 *
 * PostGIS looks at a hole only if the other shape begins inside it. For valid polygons that changes
 * nothing. The same edges are left out here, so that invalid ones get the same distance too.
 */
#include "engine/shapes/measure.h"
#include "engine/shapes/segments.h"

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

typedef double Pair __attribute__((vector_size(16)));
typedef int64_t PairMask __attribute__((vector_size(16)));

static inline Pair
lesser(Pair a, Pair b)
{
	PairMask is_less = a < b;

	return (Pair) (((PairMask) a & is_less) | ((PairMask) b & ~is_less));
}

/*
 * gj_squared_from_straight() of a whole chain, two segments at a time and with no branch, since
 * whether a point lies beside a segment would go either way at random.
 */
static inline double
least_from_chain(const double *p, GjCorners chain, double least)
{
	double first = gj_squared_between(2, p, chain.first);
	Pair leasts = {least, first};
	const double *last = chain.first + 2 * (size_t) (chain.count - 1);

	for (const double *a = chain.first; a < last; a += 4)
	{
		const double *c = a + 4 <= last ? a + 4 : last;
		Pair x = p[0] - (Pair){a[0], a[2]};
		Pair y = p[1] - (Pair){a[1], a[3]};
		Pair dx = (Pair){a[2], c[0]} - (Pair){a[0], a[2]};
		Pair dy = (Pair){a[3], c[1]} - (Pair){a[1], a[3]};
		Pair end_x = p[0] - (Pair){a[2], c[0]};
		Pair end_y = p[1] - (Pair){a[3], c[1]};
		Pair length = dx * dx + dy * dy;
		Pair along = x * dx + y * dy;
		Pair turn = dx * y - dy * x;

		/* Where the point is not beside the segment, all bits are set, which makes a NaN. */
		Pair across =
			(Pair) ((PairMask) (turn * (turn / length)) | ~((along > 0) & (along < length)));

		leasts = lesser(lesser(across, end_x * end_x + end_y * end_y), leasts);
	}
	return leasts[0] < leasts[1] ? leasts[0] : leasts[1];
}

/* The least squared distance from any of some corners to the segments between others. */
GJ_INLINE double
least_from_corners(int axes, GjCorners corners, GjCorners chain, double least)
{
	size_t step = chain.count > 1 ? axes : 0;
	uint32_t segments = chain.count > 1 ? chain.count - 1 : 1;

	for (const double *p = corners.first; corners.count-- > 0; p += axes)
		if (axes == 2)
			least = least_from_chain(p, chain, least);
		else
			for (const double *a = chain.first; a < chain.first + 3 * (size_t) segments; a += 3)
				least = fmin(least, gj_squared_from_arc(p, a, a + step));
	return least;
}

/* Whether two chains surely meet: they cross, or on the plane have a corner in common. */
GJ_INLINE bool
chains_cross(int axes, GjCorners one, GjCorners other)
{
	for (size_t i = 0; axes == 2 && i < one.count; i++)
		for (size_t j = 0; j < other.count; j++)
			if ((one.first[2 * i] == other.first[2 * j]) &
				(one.first[2 * i + 1] == other.first[2 * j + 1]))
				return true;
	for (size_t i = 1; i < one.count; i++)
		for (size_t j = 1; j < other.count; j++)
			if (gj_segments_cross(axes, one.first + (i - 1) * axes, one.first + i * axes,
								  other.first + (j - 1) * axes, other.first + j * axes))
				return true;
	return false;
}

static inline void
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
				   least_from_corners(axes, own, (GjCorners){part->corners, part->corner_count},
									  search->least));
		return;
	}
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
			if (++done % RUNS_BETWEEN_LOOKS == 0 && gj_run_stopped(search->question->run))
				return;
			meet_shape(search, axes, part, run, larger);
		}
	}
}

static __attribute__((noinline)) void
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

double
gj_measure_clearance(const GjPairQuestion *question, const GjShape *point, const GjShape *shape)
{
	GjPairQuestion whole = {.slack = question->slack};
	EdgeSearch search = {&whole, true, NULL, INFINITY, INFINITY};

	search_from_point(&search, point, shape);
	return sqrt(search.least);
}

GjPairAnswer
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
