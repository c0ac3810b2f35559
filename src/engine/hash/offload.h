/*
 * offload.h
 *		The partition of a hash join that the GPU takes, and its move to the CPU if the GPU fails.
 *
 * Under gpujoin.device = auto, each call does its work on one device or the other. Otherwise a
 * failure of the GPU stops the job. Any number of probes may go on at once.
 */
#ifndef GPUJOIN_ENGINE_HASH_OFFLOAD_H
#define GPUJOIN_ENGINE_HASH_OFFLOAD_H

#include "engine/hash/scan.h"
#include "engine/hash/totals.h"
#include "engine/join/input.h"

typedef struct GjOffload GjOffload;

/* What these point to must outlast the GjOffload. */
typedef struct GjOffloadJob
{
	const GjSpec *spec;
	GjHashScan build; /* in the job's own run */
	GjTotalsPool *totals;
	int64_t group_bytes; /* of host memory for groups, and as much again for kept probe rows */
	double expected_probe_rows;
} GjOffloadJob;

/* Builds the GPU's table of as many keys as fit, which *partition names. NULL if the GPU fails. */
extern GjOffload *gj_offload_open(const GjOffloadJob *job, GjPartition *partition);

/* Frees an offload after its last probe. Does nothing for NULL. */
extern void gj_offload_close(GjOffload *offload);

extern bool gj_offload_has_moved(const GjOffload *offload);

/* Match the probe's rows that are in the partition. gj_offload_fuse() may take input over. */
extern void gj_offload_pairs(GjOffload *offload, const GjHashScan *probe, uint32_t most_per_row);
extern void gj_offload_fuse(GjOffload *offload, const GjHashScan *probe, GjInput *input);

/* Moves the totals of all earlier probes to the job's pool. probe's own rows are ignored. */
extern void gj_offload_finish(GjOffload *offload, const GjHashScan *probe);

#endif
