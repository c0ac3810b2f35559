/*
 * tree.h
 *		The quantile directory: the rows of each group, split again and again along one axis.
 *
 * A node is a range of rows, and the root is a group's cell. Splits fall on the roundest row number
 * in a node, so that leaves are whole panels and a tile of probe rows is one compact subtree. No
 *two nodes split at the same row, which is how a node finds its boxes without any pointers.
 */
#ifndef GPUJOIN_CPU_TREE_H
#define GPUJOIN_CPU_TREE_H

#include "engine/cpu/images.h"

#define GJ_LEAF_ROWS 64

typedef struct GjTree
{
	int axes;
	double *boxes;
} GjTree;

/* Where the node of rows begin to end is split, or 0 if it is a leaf. */
static inline int64_t
gj_tree_split(int64_t begin, int64_t end)
{
	if (end - begin <= GJ_LEAF_ROWS)
		return 0;
	return (end - 1) & -((int64_t) 1 << (63 - __builtin_clzll(begin ^ (end - 1))));
}

/* The box around the images of the lower (0) or upper (1) child: its lows, then its highs. */
static inline double *
gj_tree_box(const GjTree *tree, int64_t split, int child)
{
	return tree->boxes + (split / GJ_LEAF_ROWS * 2 + child) * 2 * tree->axes;
}

/*
 * Reorders the rows of each cell and, unless tree is NULL, keeps the boxes. Returns false if the
 * run was stopped.
 */
extern bool gj_tree_build(GjRun *run, const GjFrame *frame, GjOrder *order, GjTree *tree);

#endif
