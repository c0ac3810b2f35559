/*
 * path.h
 *		Offering GpuHashJoin for a join on equal keys.
 */
#ifndef GPUJOIN_HASH_PATH_H
#define GPUJOIN_HASH_PATH_H

extern void gj_install_hash_join_hook(void);

#endif
