/*
 * loaded_job.h
 *		Checking a request, and reading its tables into a job that is ready to start.
 */
#ifndef GPUJOIN_TABLES_LOADED_JOB_H
#define GPUJOIN_TABLES_LOADED_JOB_H

#include "tables/id_map.h"
#include "tables/read.h"

typedef struct GjLoadedJob
{
	GjJobHandle *job; /* has all its rows, and is ready to start */
	GjIdMap id_maps[GJ_SIDE_COUNT];
	GjKeyMemory *id_memory; /* holds the ids of private maps; or NULL */
	int readers;            /* the most processes that read one table */
	int64 non_points;       /* geometries that were joined, and are not of type Point */
} GjLoadedJob;

typedef struct GjRequestCheck
{
	GjMetric metric;      /* the request's, or the default of its columns */
	bool depends_on_rows; /* a row could still make it an error that it was not in 0.1.0 */
} GjRequestCheck;

/* Makes the checks that need no row, and raises their errors. */
extern GjRequestCheck gj_check_request(const GjJoinRequest *request);

typedef struct GjResolvedJoin
{
	GjJoinRequest request; /* with its spec complete */
	GjSource sources[GJ_SIDE_COUNT];
} GjResolvedJoin;

/* Locks the tables, and checks a request against their columns. */
extern GjResolvedJoin gj_resolve_join(const GjJoinRequest *request);

/* Creates the job, and reads the tables into it. */
extern GjLoadedJob gj_load_input(const GjResolvedJoin *join);

/* Sends the notice about rows that match nothing, if there are any. */
extern void gj_report_flaws(const GjSource *sources, const GjTableRead *reads);

/* Moves the ids to where every process of the job can read them, through a copy of id_maps. */
extern void gj_share_ids(GjLoadedJob *input);

#endif
