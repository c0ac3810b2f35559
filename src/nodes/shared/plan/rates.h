/*
 * rates.h
 *		What the steps of a distance join and of the native plans take in a backend, in seconds.
 *
 * "make bench JOBS=costs" reads this file, and prints each figure beside a new measurement. The
 * queries in bench/costs.py say exactly what is included. Only the ratios matter much.
 */
#ifndef GPUJOIN_NODES_SHARED_PLAN_RATES_H
#define GPUJOIN_NODES_SHARED_PLAN_RATES_H

/* One unit of the planner's costs, in a scan. */
#define GJ_SECONDS_PER_COST 4e-6

/* A node's rows: each of either side, and what a long position adds. */
#define GJ_OUTER_ROW_SECONDS 160e-9
#define GJ_INNER_ROW_SECONDS 130e-9
#define GJ_ROW_BYTE_SECONDS 0.65e-9
#define GJ_ROW_DETOAST_SECONDS 0.5e-6

/* GpuKnnJoin: each candidate, each test of a filter, and each neighbour returned. */
#define GJ_CANDIDATE_SECONDS 27e-9
#define GJ_FILTER_SECONDS 240e-9
#define GJ_NEIGHBOR_SECONDS 100e-9

/* One call of a distance, by its GjArithmetic, and what some kinds add. */
#define GJ_CALL_EXACT_SECONDS 46e-9
#define GJ_CALL_OURS_SECONDS 110e-9
#define GJ_CALL_FLOAT32_SECONDS 39e-9
#define GJ_CALL_FLOAT64_SECONDS 27e-9
#define GJ_CALL_PLANE_SECONDS 210e-9
#define GJ_CALL_SPACE_SECONDS 160e-9
#define GJ_CALL_SPHERE_SECONDS 380e-9
#define GJ_CALL_SPHEROID_SECONDS 1.7e-6
#define GJ_CALL_SHAPE_SECONDS 0.5e-6 /* a small line or polygon */
#define GJ_CALL_ARC_SECONDS 2.1e-6
#define GJ_CALL_BYTE_SECONDS 0.047e-9
#define GJ_CALL_DETOAST_SECONDS 4.2e-6 /* of both arguments */

/* PostgreSQL's threshold joins, without the distance. */
#define GJ_LOOP_PAIR_SECONDS 53e-9
#define GJ_BTREE_PROBE_SECONDS 2.8e-6
#define GJ_SPATIAL_PROBE_SECONDS 24e-6

/* PostgreSQL's lateral subqueries, sorted or from an ordered GiST scan, without the distance. */
#define GJ_RESCAN_SECONDS 2.5e-6
#define GJ_SORTED_ROW_SECONDS 66e-9
#define GJ_DESCENT_SECONDS 73e-6
#define GJ_INDEXED_ROW_SECONDS 2.9e-6

#endif
