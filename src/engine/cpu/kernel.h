/*
 * kernel.h
 *		The SIMD loops: the filter, the box test, the search of a tree and the recheck.
 *
 * They are written once, in kernel_set.h and its includes, and compiled for each instruction set.
 */
#ifndef GPUJOIN_ENGINE_CPU_KERNEL_H
#define GPUJOIN_ENGINE_CPU_KERNEL_H

#include <stdatomic.h>

#include "engine/cpu/tree.h"

/* The largest GjSieve.enough_doubts. A filter may overshoot that by one strip of build rows. */
#define GJ_ENOUGH_DOUBTS 1024
#define GJ_MAX_DOUBTS (GJ_ENOUGH_DOUBTS + 32 * GJ_MAX_TILE_ROWS + 8)

#define GJ_RECHECK_PAIRS 128

/* A pair that the filter could not decide, and that the recheck must. */
typedef struct GjDoubt
{
	uint32_t probe; /* sorted indexes (order.h) */
	uint32_t build;
} GjDoubt;

/* Some rows of a tile, by their numbers within it, ascending. */
typedef struct GjPicks
{
	const uint16_t *rows;
	int count;
} GjPicks;

/* A bit for each row of a tile. */
typedef struct GjTileMask
{
	uint64_t words[GJ_MAX_TILE_ROWS / 64];
} GjTileMask;

/* One thread's filter: what it reads, and where it leaves what it finds. */
typedef struct GjSieve
{
	const GjFrame *frame;
	const GjPanels *panels;
	GjTile tile;
	bool triangle; /* a row meets only later rows */

	/* If the frame is counting, each pair that is surely in adds to these. */
	uint32_t tile_counts[GJ_MAX_TILE_ROWS + 1];
	_Atomic uint32_t *build_counts; /* or NULL */

	/* Rechecks the doubts, once there are enough. It may tighten the tile's thresholds. */
	void (*settle)(struct GjSieve *sieve);
	int enough_doubts;
	int doubt_count;
	GjDoubt doubts[GJ_MAX_DOUBTS];
} GjSieve;

struct GjWorker;

typedef struct GjKernels
{
	const char *name;

	/* Filters the picked probe rows against build rows begin to end, which the panels hold. */
	void (*filter)(GjSieve *sieve, GjPicks picks, int64_t begin, int64_t end);

	/* Searches the tree of a group for the nearest of the picked rows, which are consecutive. */
	void (*search)(struct GjWorker *worker, GjPicks picks, GjNode group);

	/* Clears from mask the rows that can match nothing in a box: box_axes lows, then highs. */
	void (*near_box)(const GjSieve *sieve, const double *box, GjTileMask *mask);

	/* gj_distance() of each of at most GJ_RECHECK_PAIRS doubts. */
	void (*recheck)(const GjJoin *join, GjOrders orders, const GjDoubt *doubts, int count,
					double *distances);
} GjKernels;

/* The kernels for the best instruction set that this CPU has and the join allows. */
extern GjKernels gj_kernels(const GjFrame *frame);

#ifdef __x86_64__
extern GjKernels gj_avx512_kernels(const GjFrame *frame);
extern GjKernels gj_avx2_kernels(const GjFrame *frame);
#endif

#endif
