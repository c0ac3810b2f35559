/*
 * tree.c
 *		Builds a tree, and finds the node that is nearest to an image.
 *
 * The tree grows a level at a time, with the nodes of a level shared among the threads, until they
 * are small enough for one thread to finish each.
 */
#include "engine/cpu/tree.h"

#include <assert.h>

#include "engine/runtime/parallel.h"

#define SUBTREE_ROWS 8192
#define SAMPLE_ROWS 32
#define SEARCH_LEAF_BITS 4

/* Up to this many axes travel with a row, so that splitting never reads a record. */
#define CARRIED_AXES 3

/* Long loops check whether the run has stopped once in this many rows. */
#define LOOK_ROWS 65536

typedef struct Builder
{
	GjRun *run;
	const GjFrame *frame;
	GjOrder *order;
	GjTree tree; /* without boxes if they are not kept */
	bool carried;
	int width;
	double *keys;  /* width for each row: its box axes if carried, else the one being split on */
	GjNode *level; /* the nodes of over SUBTREE_ROWS at one depth */
} Builder;

int
gj_tree_nearer(const GjTree *tree, int64_t split, const double *image)
{
	if (tree->norm == GJ_NORM_L1)
		return gj_tree_gap(tree, GJ_NORM_L1, split, 1, image) <
			   gj_tree_gap(tree, GJ_NORM_L1, split, 0, image);
	return gj_tree_gap(tree, GJ_NORM_L2, split, 1, image) <
		   gj_tree_gap(tree, GJ_NORM_L2, split, 0, image);
}

static int64_t
rows_of(GjNode node)
{
	return node.end - node.begin;
}

void
gj_tree_walk_home(const GjTree *tree, GjWalker *walkers, int count, int64_t rows)
{
	assert(count <= 32);
	for (uint64_t walking = ((uint64_t) 1 << count) - 1; walking != 0;)
		for (uint64_t left = walking; left != 0; left &= left - 1)
		{
			GjWalker *walker = &walkers[__builtin_ctzll(left)];
			GjNode node = walker->node;
			int64_t split = gj_tree_split(tree, node);
			int64_t upper = split != 0 ? -(int64_t) gj_tree_nearer(tree, split, walker->image) : 0;

			/* Without a branch, which would go either way at random. */
			node.begin += (split - node.begin) & upper;
			node.end -= (node.end - split) & ~upper;
			if (split == 0 || rows_of(node) <= rows)
				walking ^= left & -left;
			else
			{
				walker->node = node;
				__builtin_prefetch(gj_tree_box(tree, gj_tree_split(tree, node), 0));
			}
		}
}

/* A row's coordinates on the box axes. They are computed into room unless they are carried. */
static inline const double *
axes_of(const Builder *builder, int64_t row, double *room)
{
	const GjJoin *join = builder->frame->join;
	GjPoint point;

	if (builder->carried)
		return builder->keys + row * builder->width;
	point = gj_order_point(builder->order, join->format, join->grouped, row);
	gj_image_axes(builder->frame, &point, room);
	return room;
}

static void
carry_axes(void *context, int thread, int64_t begin, int64_t end)
{
	const Builder *builder = context;

	(void) thread;
	for (int64_t row = begin; row < end; row++)
		axes_of(builder, row, builder->keys + row * builder->width);
}

/* The box axis along which a sample of the node lies furthest from its mean. */
static int
widest_axis(const Builder *builder, GjNode node)
{
	int axes = builder->tree.axes;
	int count = (int) gj_least(SAMPLE_ROWS, rows_of(node) / 2);
	int64_t step = rows_of(node) / count;
	double room[SAMPLE_ROWS][GJ_MAX_DIRECTORY_DIMS];
	const double *sample[SAMPLE_ROWS];
	double most = 0;
	int widest = 0;

	for (int i = 0; i < count; i++)
		sample[i] = axes_of(builder, node.begin + step * i, room[i]);
	for (int axis = 0; axis < axes; axis++)
	{
		double mean = 0;
		double spread = 0;

		for (int i = 0; i < count; i++)
			mean += sample[i][axis];
		mean /= count;
		for (int i = 0; i < count; i++)
			spread += fabs(sample[i][axis] - mean);
		widest = spread > most ? axis : widest;
		most = spread > most ? spread : most;
	}
	return widest;
}

GJ_INLINE void
swap_bytes(void *a, void *b, size_t bytes)
{
	char held[2][CARRIED_AXES * sizeof(double)];

	memcpy(held[0], a, bytes);
	memcpy(held[1], b, bytes);
	memcpy(a, held[1], bytes);
	memcpy(b, held[0], bytes);
}

GJ_INLINE void
swap_rows(int width, const Builder *builder, int64_t a, int64_t b)
{
	double *keys = builder->keys;
	const char **records = builder->order->records;
	GjLength *lengths = builder->order->lengths;

	swap_bytes(keys + a * width, keys + b * width, width * sizeof(double));
	swap_bytes((void *) (records + a), (void *) (records + b), sizeof(char *));
	if (lengths != NULL)
		swap_bytes(lengths + a, lengths + b, sizeof(GjLength));
}

/* A bit for each of up to 64 rows, which is set if its key is below the pivot. */
GJ_INLINE uint64_t
rows_below(int width, const double *keys, int64_t begin, int64_t end, double pivot)
{
	uint64_t bits = 0;

	GJ_UNROLL
	for (int64_t row = end - 1; row >= begin; row--)
		bits += bits + (keys[row * width] < pivot);
	return bits;
}

/*
 * Moves the rows with keys below the pivot to the front, and returns their end. It takes a block
 * from each end, marks the rows that belong at the other without a branch, and swaps only those.
 */
GJ_INLINE int64_t
partition_as(int width, const Builder *builder, GjNode left, int column, double pivot)
{
	const double *keys = builder->keys + column;
	int64_t front_block = 0;
	uint64_t front_marks = 0;
	uint64_t back_marks = 0; /* from left.end on */

	while (left.begin < left.end && !gj_run_stopped(builder->run))
	{
		int64_t rows =
			gj_least(64, front_marks == back_marks ? (rows_of(left) + 1) / 2 : rows_of(left));

		if (front_marks == 0)
		{
			front_block = left.begin;
			left.begin += rows;
			front_marks =
				rows_below(width, keys, front_block, left.begin, pivot) ^ UINT64_MAX >> (64 - rows);
		}
		else
		{
			left.end -= rows;
			back_marks = rows_below(width, keys, left.end, left.end + rows, pivot);
		}
		for (; front_marks != 0 && back_marks != 0;
			 front_marks &= front_marks - 1, back_marks &= back_marks - 1)
			swap_rows(width, builder, front_block + __builtin_ctzll(front_marks),
					  left.end + __builtin_ctzll(back_marks));
	}

	/* One block may still have marks. Those rows go to its inner edge. */
	for (; back_marks != 0; back_marks &= back_marks - 1)
		swap_rows(width, builder, left.begin++, left.end + __builtin_ctzll(back_marks));
	for (int last; front_marks != 0; front_marks ^= (uint64_t) 1 << last)
	{
		last = 63 - __builtin_clzll(front_marks);
		swap_rows(width, builder, front_block + last, --left.begin);
	}
	return left.begin;
}

static int64_t
partition(const Builder *builder, GjNode node, int column, double pivot)
{
	return builder->width == 1   ? partition_as(1, builder, node, column, pivot)
		   : builder->width == 2 ? partition_as(2, builder, node, column, pivot)
								 : partition_as(CARRIED_AXES, builder, node, column, pivot);
}

/* A key that would come near the split if the node were sorted, going by a sample. */
static double
choose_pivot(const Builder *builder, GjNode node, int column, int64_t split, uint64_t *random)
{
	int count = rows_of(node) < 64 ? 3 : rows_of(node) < 1024 ? 7 : SAMPLE_ROWS;
	double sample[SAMPLE_ROWS];

	for (int i = 0; i < count; i++)
	{
		double key;

		*random = *random * 6364136223846793005u + 1442695040888963407u;
		key = builder
				  ->keys[(node.begin + (((*random >> 32) * rows_of(node)) >> 32)) * builder->width +
						 column];
		for (int j = 0; j < i; j++)
		{
			double old = sample[j];

			sample[j] = old < key ? old : key;
			key = old > key ? old : key;
		}
		sample[i] = key;
	}
	return sample[(uint32_t) ((float) (split - node.begin) / (float) rows_of(node) *
							  ((float) count - 0.01f))];
}

/* Quickselect: leaves no key before the split larger than one after it. */
static void
select_rows(const Builder *builder, GjNode node, int column, int64_t split)
{
	uint64_t random = split;

	while (node.begin < split && split < node.end && !gj_run_stopped(builder->run))
	{
		double pivot = choose_pivot(builder, node, column, split, &random);
		int64_t front = partition(builder, node, column, pivot);

		/* No usable position has such a key, and with it the node would never shrink. */
		if (front == node.begin && !(pivot < INFINITY))
			return;

		/* If the pivot is the least key, set aside all that equal it. */
		if (front == node.begin)
			node.begin = partition(builder, node, column, nextafter(pivot, INFINITY));
		else if (front < split)
			node.begin = front;
		else
			node.end = front;
	}
}

static void
split_node(const Builder *builder, GjNode node)
{
	const GjJoin *join = builder->frame->join;
	int widest = widest_axis(builder, node);

	for (int64_t row = node.begin; row < node.end && !builder->carried; row++)
	{
		GjPoint point = gj_order_point(builder->order, join->format, join->grouped, row);

		if (row % LOOK_ROWS == 0 && gj_run_stopped(builder->run))
			return;
		builder->keys[row] = gj_point_at(join->format, &point, builder->frame->plan->axes[widest]);
	}
	select_rows(builder, node, builder->carried ? widest : 0, gj_tree_split(&builder->tree, node));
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
box_children(const Builder *builder, GjNode node)
{
	const GjTree *tree = &builder->tree;

	for (int side = 0; tree->boxes != NULL && side < 2; side++)
	{
		GjNode child = gj_tree_child(&builder->tree, node, side);
		int64_t split = gj_tree_split(tree, child);
		double *box = gj_tree_box(tree, gj_tree_split(tree, node), side);
		double room[GJ_MAX_DIRECTORY_DIMS];

		for (int i = 0; i < 2 * tree->axes; i++)
			box[i] = i < tree->axes ? INFINITY : -INFINITY;
		for (int i = 0; split != 0 && i < 2; i++)
			enclose(tree->axes, box, gj_tree_box(tree, split, i),
					gj_tree_box(tree, split, i) + tree->axes);
		for (int64_t row = child.begin; split == 0 && row < child.end; row++)
		{
			const double *image = axes_of(builder, row, room);

			enclose(tree->axes, box, image, image);
		}
	}
}

/* Builds the whole subtree of a node, unless the node is too large for one thread. */
static void
build_if_small(const Builder *builder, GjNode node)
{
	if (gj_tree_split(&builder->tree, node) == 0 || rows_of(node) > SUBTREE_ROWS)
		return;
	split_node(builder, node);
	build_if_small(builder, gj_tree_child(&builder->tree, node, 0));
	build_if_small(builder, gj_tree_child(&builder->tree, node, 1));
	box_children(builder, node);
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
			build_if_small(builder, gj_tree_root(order, cell));
}

static void
split_large_node(void *context, int thread, int64_t index, int64_t end)
{
	const Builder *builder = context;
	GjNode node = builder->level[index];

	(void) thread;
	(void) end;
	split_node(builder, node);
	build_if_small(builder, gj_tree_child(&builder->tree, node, 0));
	build_if_small(builder, gj_tree_child(&builder->tree, node, 1));
}

/* Builds the subtrees of count large nodes. */
static bool
build_level(Builder *builder, GjNode *level, int64_t count)
{
	GjNode *next;
	int64_t next_count = 0;

	if (count == 0)
		return true;
	builder->level = level;
	next = gj_run_alloc(builder->run, 2 * count * sizeof(GjNode));
	if (next == NULL || !gj_parallel_for(builder->run, builder->frame->join->threads, count, 1,
										 split_large_node, builder))
		return false;
	for (int64_t i = 0; i < 2 * count; i++)
	{
		next[next_count] = gj_tree_child(&builder->tree, level[i / 2], (int) (i % 2));
		next_count += rows_of(next[next_count]) > SUBTREE_ROWS;
	}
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
	int axes = frame->box_axes;
	int threads = frame->join->threads;
	bool small_leaves = frame->packets && axes <= CARRIED_AXES;
	Builder builder = {run, frame, order,
					   .tree = {frame->norm, axes,
								small_leaves ? SEARCH_LEAF_BITS : __builtin_ctz(GJ_LEAF_ROWS),
								NULL},
					   .width = axes <= CARRIED_AXES ? axes : 1};
	GjNode *roots = gj_run_alloc(run, (order->count / SUBTREE_ROWS + 1) * sizeof(GjNode));
	int64_t root_count = 0;

	assert(axes > 0 && axes <= GJ_MAX_DIRECTORY_DIMS);
	builder.keys = gj_run_alloc(run, order->count * builder.width * sizeof(double));
	if (tree != NULL)
	{
		builder.tree.boxes = gj_run_alloc(run, ((order->count >> builder.tree.leaf_bits) + 1) * 4 *
												   axes * sizeof(double));
		*tree = builder.tree;
	}
	if (axes <= CARRIED_AXES)
		builder.carried =
			gj_parallel_for(run, threads, order->count, SUBTREE_ROWS, carry_axes, &builder);
	if (gj_parallel_for(run, threads, order->count, SUBTREE_ROWS, build_small_cells, &builder))
	{
		for (int64_t cell = 0; cell < order->cell_count; cell++)
			if (rows_of(gj_tree_root(order, cell)) > SUBTREE_ROWS)
				roots[root_count++] = gj_tree_root(order, cell);
		build_level(&builder, roots, root_count);
	}
	gj_run_free(run, roots);
	if (tree != NULL && builder.carried && axes == frame->axes && frame->fold != GJ_FOLD_PRODUCTS)
		order->images = builder.keys;
	else
		gj_run_free(run, builder.keys);
	return !gj_run_stopped(run);
}
