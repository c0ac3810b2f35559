/*
 * path.h
 *		Offering GpuDistanceJoin for a join on a distance threshold.
 */
#ifndef GPUJOIN_DISTANCE_PATH_H
#define GPUJOIN_DISTANCE_PATH_H

extern void gj_install_distance_join_hook(void);

#endif
