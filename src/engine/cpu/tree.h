/*
 * tree.h
 *		The tree of the directory and, with smaller leaves, the k-d tree: the rows of each group,
 *		split again and again, each time along one axis.
 *
 * A node is a range of rows, and the root is a group's cell. A node splits at its row number with
 * the most trailing zero bits, so leaves are whole panels and a tile of probe rows is one compact
 * subtree. No two nodes split at the same row, so that number finds a node's boxes.
 */
#ifndef GPUJOIN_ENGINE_CPU_TREE_H
#define GPUJOIN_ENGINE_CPU_TREE_H

#include "engine/cpu/images.h"

/* The most rows that a leaf may hold. */
#define GJ_LEAF_ROWS 64

typedef struct GjTree
{
	GjNorm norm;
	int axes;
	int leaf_bits; /* a leaf holds up to 2^leaf_bits rows */
	double *boxes;
} GjTree;

typedef struct GjNode
{
	int64_t begin;
	int64_t end;
} GjNode;

/* The rows of the group with this rank, in an order without a grid. Empty if the build lacks it. */
static inline GjNode
gj_tree_root(const GjOrder *build, int64_t rank)
{
	return (GjNode){build->starts[rank], build->starts[gj_least(rank + 1, build->cell_count)]};
}

/* Where a node is split, or 0 if it is a leaf. */
GJ_INLINE int64_t
gj_tree_split(const GjTree *tree, GjNode node)
{
	if (node.end - node.begin <= (int64_t) 1 << tree->leaf_bits)
		return 0;
	return (node.end - 1) & -((int64_t) 1 << (63 - __builtin_clzll(node.begin ^ (node.end - 1))));
}

/* The lower (0) or upper (1) child. */
static inline GjNode
gj_tree_child(const GjTree *tree, GjNode node, int child)
{
	int64_t split = gj_tree_split(tree, node);

	return child == 0 ? (GjNode){node.begin, split} : (GjNode){split, node.end};
}

/* The bounding box of a child of the node that splits at split: its lows, then its highs. */
GJ_INLINE double *
gj_tree_box(const GjTree *tree, int64_t split, int child)
{
	return tree->boxes + ((split >> tree->leaf_bits) * 2 + child) * 2 * tree->axes;
}

/* How far an image is from a child's box, as a sum under norm. Pass a constant norm for speed. */
GJ_INLINE double
gj_tree_gap(const GjTree *tree, GjNorm norm, int64_t split, int child, const double *image)
{
	const double *box = gj_tree_box(tree, split, child);
	double sum = 0;

	for (int axis = 0; axis < tree->axes; axis++)
	{
		double inside = box[axis] > image[axis] ? box[axis] : image[axis];

		inside = box[tree->axes + axis] < inside ? box[tree->axes + axis] : inside;
		sum = gj_norm_add(norm, sum, fabs(inside - image[axis]));
	}
	return sum;
}

/* Which child, 0 or 1, of the node that splits at split has its box nearer to an image. */
extern int gj_tree_nearer(const GjTree *tree, int64_t split, const double *image);

/* An image on its way down a tree. */
typedef struct GjWalker
{
	GjNode node;
	double image[GJ_MAX_DIRECTORY_DIMS];
} GjWalker;

/*
 * Takes up to 32 walkers to their homes: down the nearer children, while those hold more than rows
 * rows. They step in turn, so that their waits for memory overlap.
 */
extern void gj_tree_walk_home(const GjTree *tree, GjWalker *walkers, int count, int64_t rows);

/*
 * Reorders each cell's rows into a tree. Unless tree is NULL, it gets the boxes, and order->images
 * may be set, for the caller to free. Returns false if the run was stopped.
 */
extern bool gj_tree_build(GjRun *run, const GjFrame *frame, GjOrder *order, GjTree *tree);

#endif
