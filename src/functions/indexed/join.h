/*
 * join.h
 *		Answering a join function from an index. README.md has the steps.
 */
#ifndef GPUJOIN_FUNCTIONS_INDEXED_JOIN_H
#define GPUJOIN_FUNCTIONS_INDEXED_JOIN_H

#include "tables/loaded_job.h"

typedef struct GjIndexedResult
{
	char *rows; /* as a job's batches would have them */
	int64 count;
	GjIdMap id_maps[GJ_SIDE_COUNT];
	GjKeyMemory *memory; /* holds all of these */
	GjStats stats;
	Oid index; /* the first that was searched */
} GjIndexedResult;

/* Returns false, and has reported nothing, if the tables are to be read instead. */
extern bool gj_join_on_index(const GjResolvedJoin *join, GjIndexedResult *result);

#endif
