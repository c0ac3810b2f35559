/*
 * tree.c
 *		Building the quantile directory.
 *
 * The tree grows a level at a time, with the nodes of a level shared among the threads, until they
 * are small enough for one thread to finish each.
 */
#include "engine/cpu/tree.h"

#include "engine/parallel.h"

#define SUBTREE_ROWS 8192
#define SAMPLE_ROWS 32

/* Long loops look at the run once in this many rows. */
#define LOOK_ROWS 65536

typedef struct Node
{
	int64_t begin;
	int64_t end;
} Node;

typedef struct Builder
{
	GjRun *run;
	const GjFrame *frame;
	GjOrder *order;
	GjTree *tree;
	double *keys; /* by row: the coordinate that its node is being split on */
	Node *level;  /* the nodes of over SUBTREE_ROWS at one depth */
} Builder;

static int64_t
rows_of(Node node)
{
	return node.end - node.begin;
}

static Node
child_of(Node node, int child)
{
	int64_t split = gj_tree_split(node.begin, node.end);

	return child == 0 ? (Node){node.begin, split} : (Node){split, node.end};
}

/* The axis along which a sample of the node lies furthest from its mean. */
static int
widest_axis(const Builder *builder, Node node)
{
	int axes = builder->frame->box_axes;
	double sample[SAMPLE_ROWS][GJ_MAX_DIRECTORY_DIMS];
	double means[GJ_MAX_DIRECTORY_DIMS] = {0};
	double spreads[GJ_MAX_DIRECTORY_DIMS] = {0};
	int widest = 0;

	for (int i = 0; i < SAMPLE_ROWS; i++)
	{
		gj_image_axes(builder->frame, builder->order, node.begin + rows_of(node) * i / SAMPLE_ROWS,
					  axes, sample[i]);
		for (int axis = 0; axis < axes; axis++)
			means[axis] += sample[i][axis] / SAMPLE_ROWS;
	}
	for (int i = 0; i < SAMPLE_ROWS; i++)
		for (int axis = 0; axis < axes; axis++)
			spreads[axis] += fabs(sample[i][axis] - means[axis]);
	for (int axis = 1; axis < axes; axis++)
		widest = spreads[axis] > spreads[widest] ? axis : widest;
	return builder->frame->plan->axes[widest];
}

static inline void
swap_rows(double *keys, const char **records, GjLength *lengths, int64_t a, int64_t b)
{
	double key = keys[a];
	const char *record = records[a];

	keys[a] = keys[b];
	keys[b] = key;
	records[a] = records[b];
	records[b] = record;
	if (lengths != NULL)
	{
		GjLength length = lengths[a];

		lengths[a] = lengths[b];
		lengths[b] = length;
	}
}

/* Moves the rows with keys below the pivot to the front, without a branch, and returns their end.
 */
static int64_t
partition(const Builder *builder, Node node, double pivot)
{
	double *keys = builder->keys;
	const char **records = builder->order->records;
	GjLength *lengths = builder->order->lengths;
	int64_t front = node.begin;

	for (int64_t row = node.begin; row < node.end; row++)
	{
		bool below = keys[row] < pivot;

		if (row % LOOK_ROWS == 0 && gj_run_stopped(builder->run))
			break;
		swap_rows(keys, records, lengths, front, row);
		front += below;
	}
	return front;
}

/* Quickselect: leaves no key before the split larger than one after it. */
static void
select_rows(const Builder *builder, Node node, int64_t split)
{
	uint64_t random = split;

	while (node.begin < split && split < node.end && !gj_run_stopped(builder->run))
	{
		double three[3];
		double pivot;
		int64_t front;

		for (int i = 0; i < 3; i++)
		{
			random = random * 6364136223846793005u + 1442695040888963407u;
			three[i] = builder->keys[node.begin + (((random >> 32) * rows_of(node)) >> 32)];
		}
		pivot = fmax(fmin(three[0], three[1]), fmin(fmax(three[0], three[1]), three[2]));
		front = partition(builder, node, pivot);

		/* If the pivot is the least key, set aside all that equal it. */
		if (front == node.begin)
			node.begin = partition(builder, node, nextafter(pivot, INFINITY));
		else if (front < split)
			node.begin = front;
		else
			node.end = front;
	}
}

static void
split_node(const Builder *builder, Node node)
{
	const GjJoin *join = builder->frame->join;
	int axis = widest_axis(builder, node);

	for (int64_t row = node.begin; row < node.end; row++)
	{
		GjPoint point = gj_order_point(builder->order, join->shape, join->grouped, row);

		if (row % LOOK_ROWS == 0 && gj_run_stopped(builder->run))
			return;
		builder->keys[row] = gj_point_at(join->shape, &point, axis);
	}
	select_rows(builder, node, gj_tree_split(node.begin, node.end));
}

static void
enclose(int axes, double *box, const double *lows, const double *highs)
{
	for (int axis = 0; axis < axes; axis++)
	{
		box[axis] = lows[axis] < box[axis] ? lows[axis] : box[axis];
		box[axes + axis] = highs[axis] > box[axes + axis] ? highs[axis] : box[axes + axis];
	}
}

/* Makes the boxes of a node's children, from their rows or from their own children's boxes. */
static void
box_children(const Builder *builder, Node node)
{
	const GjTree *tree = builder->tree;

	for (int side = 0; tree != NULL && side < 2; side++)
	{
		Node child = child_of(node, side);
		int64_t split = gj_tree_split(child.begin, child.end);
		double *box = gj_tree_box(tree, gj_tree_split(node.begin, node.end), side);
		double image[GJ_MAX_DIRECTORY_DIMS];

		for (int i = 0; i < 2 * tree->axes; i++)
			box[i] = i < tree->axes ? INFINITY : -INFINITY;
		for (int i = 0; split != 0 && i < 2; i++)
			enclose(tree->axes, box, gj_tree_box(tree, split, i),
					gj_tree_box(tree, split, i) + tree->axes);
		for (int64_t row = child.begin; split == 0 && row < child.end; row++)
		{
			gj_image_axes(builder->frame, builder->order, row, tree->axes, image);
			enclose(tree->axes, box, image, image);
		}
	}
}

/* Builds the whole subtree of a node, unless the node is too large for one thread. */
static void
build_if_small(const Builder *builder, Node node)
{
	if (rows_of(node) <= GJ_LEAF_ROWS || rows_of(node) > SUBTREE_ROWS)
		return;
	split_node(builder, node);
	build_if_small(builder, child_of(node, 0));
	build_if_small(builder, child_of(node, 1));
	box_children(builder, node);
}

static Node
root_of(const GjOrder *order, int64_t cell)
{
	return (Node){order->starts[cell], order->starts[cell + 1]};
}

/* Builds the small cells that start among rows begin to end. */
static void
build_small_cells(void *context, int thread, int64_t begin, int64_t end)
{
	const Builder *builder = context;
	const GjOrder *order = builder->order;

	(void) thread;
	for (int64_t cell = gj_order_cell(order, begin); order->starts[cell] < end; cell++)
		if (order->starts[cell] >= begin)
			build_if_small(builder, root_of(order, cell));
}

static void
split_large_node(void *context, int thread, int64_t index, int64_t end)
{
	const Builder *builder = context;
	Node node = builder->level[index];

	(void) thread;
	(void) end;
	split_node(builder, node);
	build_if_small(builder, child_of(node, 0));
	build_if_small(builder, child_of(node, 1));
}

/* Builds the subtrees of count large nodes. */
static bool
build_level(Builder *builder, Node *level, int64_t count)
{
	Node *next;
	int64_t next_count = 0;

	if (count == 0)
		return true;
	builder->level = level;
	next = gj_run_alloc(builder->run, 2 * count * sizeof(Node));
	if (next == NULL || !gj_parallel_for(builder->run, builder->frame->join->threads, count, 1,
										 split_large_node, builder))
		return false;
	for (int64_t i = 0; i < 2 * count; i++)
		if (rows_of(child_of(level[i / 2], i % 2)) > SUBTREE_ROWS)
			next[next_count++] = child_of(level[i / 2], i % 2);
	if (!build_level(builder, next, next_count))
		return false;
	for (int64_t i = 0; i < count; i++)
		box_children(builder, level[i]);
	gj_run_free(builder->run, next);
	return true;
}

bool
gj_tree_build(GjRun *run, const GjFrame *frame, GjOrder *order, GjTree *tree)
{
	Builder builder = {run, frame, order, tree, gj_run_alloc(run, order->count * sizeof(double)),
					   NULL};
	Node *roots = gj_run_alloc(run, (order->count / SUBTREE_ROWS + 1) * sizeof(Node));
	int64_t root_count = 0;

	if (tree != NULL)
	{
		tree->axes = frame->box_axes;
		tree->boxes =
			gj_run_alloc(run, (order->count / GJ_LEAF_ROWS + 1) * 4 * tree->axes * sizeof(double));
	}
	if (gj_run_stopped(run) || !gj_parallel_for(run, frame->join->threads, order->count,
												SUBTREE_ROWS, build_small_cells, &builder))
		return false;
	for (int64_t cell = 0; cell < order->cell_count; cell++)
		if (rows_of(root_of(order, cell)) > SUBTREE_ROWS)
			roots[root_count++] = root_of(order, cell);
	if (!build_level(&builder, roots, root_count))
		return false;
	gj_run_free(run, roots);
	gj_run_free(run, builder.keys);
	return true;
}
