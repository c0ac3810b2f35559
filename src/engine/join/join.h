/*
 * join.h
 *		A join as a matcher (the CPU or GPU code) gets it: the rows, the condition and the plan.
 *
 * The build side is indexed, and each row of the probe side looks for its matches there. The job
 * has already checked the ids, and dealt with rows that need no matching. Neither side is empty.
 */
#ifndef GPUJOIN_ENGINE_JOIN_JOIN_H
#define GPUJOIN_ENGINE_JOIN_JOIN_H

#include "common/protocol.h"
#include "engine/bounds/sketch.h"
#include "engine/runtime/buffer.h"

/* Consecutive records in one buffer. first is the row number, in its side, of the first. */
typedef struct GjChunk
{
	GjBuffer *buffer;
	char *records;
	int64_t first;
	int32_t count;
} GjChunk;

typedef struct GjRows
{
	GjChunk *chunks; /* none is empty */
	int32_t chunk_count;
	int64_t count;
} GjRows;

/* A buffer with the corners of shapes, as common/shapes.h lays it out. */
typedef struct GjCornerBuffer
{
	uint64_t name;
	const GjShapeCell *cells;
	uint32_t count;
} GjCornerBuffer;

typedef struct GjCornerBuffers
{
	GjCornerBuffer *buffers; /* in the order of their names */
	int32_t count;
} GjCornerBuffers;

/* What the keys of a pair must satisfy. condition.h has the tests. */
typedef enum GjRelation
{
	GJ_RELATION_ANY,
	GJ_RELATION_DIFFERENT,
	GJ_RELATION_LESS /* probe key < build key */
} GjRelation;

/* Lets the joins of one job, which must be planned one at a time, share the directions of one. */
typedef struct GjKeptAxes
{
	struct GjRun *run;              /* that holds them */
	const GjProjection *projection; /* or NULL so far */
} GjKeptAxes;

typedef struct GjJoin
{
	/*
	 * A pair matches if its rows are of one group, within eps, in the relation and in any band.
	 * GJ_JOB_PAIRS: a GjMatch (probe id, build id, distance) for each match.
	 * GJ_JOB_COUNTS: a GjCount of each probe row's matches. The relation is ANY, or else DIFFERENT
	 * with every probe row also a build row.
	 * GJ_JOB_NEAREST: a GjNeighbor for each probe row's first k matches, by distance and build id.
	 * GJ_JOB_LINKS: a GjLink for each edge of some spanning forest of the matches. Unless the join
	 * is symmetric, a probe row and a build row are different vertices whatever their ids.
	 */
	GjJobKind kind;
	GjFormat format;
	bool grouped;
	bool counted;  /* GJ_JOB_PAIRS: sure matches are counted, not returned (GJ_COUNTED) */
	size_t stride; /* bytes from one record to the next */
	GjRows build;
	GjRows probe;
	GjShapeTest shape_test;
	GjCornerBuffers corners[GJ_SIDE_COUNT]; /* a side that has none has only points */
	double eps;
	int64_t k; /* at most the build's count */

	/* Byte offsets in a record. The key may be the id. Any other missing field's is 0. */
	size_t band_offset;
	size_t key_offset;
	size_t sure_offset;
	size_t radius_offset;

	/* For the nearest, or with shapes: if set, only these probe rows, by number, are matched. */
	const uint32_t *picks;
	int64_t pick_count;

	double expected_probe_rows; /* over all the probes of one index */
	GjRelation relation;

	/*
	 * The probe side is the build side, ids are distinct and the relation is not ANY, so a matcher
	 * need look at each unordered pair only once. It returns the pair smaller id first under LESS,
	 * and both ways round, or counted for both rows, under DIFFERENT. Never set in a kNN join.
	 */
	bool symmetric;
	bool uploads_again;    /* a later join has the same rows, so their early uploads are kept */
	GjKeptAxes *kept_axes; /* or NULL */
	uint32_t disabled;     /* a bit for each GjTechnique that is switched off */
	int threads;
	int64_t device_memory_limit; /* bytes, or 0 for no limit */
} GjJoin;

#define GJ_MAX_GRID_DIMS 6

/*
 * Along each indexed axis, cell c holds the coordinates from edges[c - 1] up to but excluding
 * edges[c], and the first and last cells are unbounded. Edges are more than the outer radius
 * apart, so a pair within eps lies in equal or adjacent cells. They follow a sample rather than
 * the range of the data, so no eps and no outlier can overflow a cell id: the product of all
 * cells + 1 is under 2^62, and under 2^31 in a grouped join, which leaves room for a group's rank.
 */
typedef struct GjGrid
{
	int dims; /* may be 0 */
	int axis[GJ_MAX_GRID_DIMS];
	int cells[GJ_MAX_GRID_DIMS];
	const double *edges[GJ_MAX_GRID_DIMS]; /* cells[k] - 1 edges for indexed axis k */
	int sort_axis;                         /* SORTIDU: orders the rows of a cell; or -1 */
} GjGrid;

#define GJ_MAX_DIRECTORY_DIMS 16

/* Up to this many dimensions, mma.sync keeps its probe rows in registers and beats wgmma. */
#define GJ_NARROW_DIMS 64

/* How to run a join on one device. A plan affects only the speed, never the result. */
typedef struct GjPlan
{
	GjMethod method; /* one that applies to the join; never GJ_METHOD_AUTO */
	GjFilter filter; /* one that the method has */

	/* How rows become images (bounds.h). Arrays have gj_space_dims() entries, none under BITS. */
	const int *axes;      /* REORDER: all axes, the most spread first */
	const double *centre; /* by axis; zeros under DOT */
	double scale;
	double balance; /* GjProductBound.balance */

	/* For a scan by products. The CPU filters on the projection, and the GPU sketches it. */
	const GjProjection *projection; /* or NULL */
	GjSketch sketch;

	GjGrid grid;        /* no dimensions and no sort axis, unless the method has cells */
	int directory_dims; /* how many of axes[] a directory or a tree splits on, or 0 */
	double eps;         /* the join's eps, or one that serves most rows; the grid is cut for it */
	double estimated_pairs; /* over all the probes */
} GjPlan;

GJ_INLINE bool
gj_join_uses(const GjJoin *join, GjTechnique technique)
{
	return (join->disabled & (1u << technique)) == 0;
}

GJ_INLINE bool
gj_join_has_shapes(const GjJoin *join)
{
	return join->corners[GJ_SIDE_BUILD].count + join->corners[GJ_SIDE_PROBE].count > 0;
}

/* The cell of a coordinate along one axis. */
GJ_INLINE int
gj_grid_cell(const double *edges, int cells, double coordinate)
{
	int cell = 0;

	while (cells > 1)
	{
		int half = cells / 2;

		cell += edges[cell + half - 1] <= coordinate ? half : 0;
		cells -= half;
	}
	return cell;
}

/* The index of the chunk that holds a row. */
static inline int32_t
gj_rows_chunk(const GjRows *rows, int64_t row)
{
	int32_t chunk = 0;

	for (int32_t left = rows->chunk_count; left > 1; left -= left / 2)
		if (rows->chunks[chunk + left / 2].first <= row)
			chunk += left / 2;
	return chunk;
}

static inline char *
gj_rows_record(const GjRows *rows, size_t stride, int64_t row)
{
	const GjChunk *chunk = &rows->chunks[gj_rows_chunk(rows, row)];

	return chunk->records + (size_t) (row - chunk->first) * stride;
}

GJ_INLINE int64_t
gj_record_id(const char *record)
{
	return ((const int64_t *) record)[0];
}

GJ_INLINE const void *
gj_record_position(bool grouped, const char *record)
{
	return record + gj_position_offset(grouped);
}

#endif
