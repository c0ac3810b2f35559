/*
 * join_scan_path.h
 *		Planning GpuJoinScan.
 */
#ifndef GPUJOIN_JOIN_SCAN_PATH_H
#define GPUJOIN_JOIN_SCAN_PATH_H

extern void gj_install_join_scan_hook(void);

#endif
