/*
 * settings.h
 *		The gpujoin.* settings.
 */
#ifndef GPUJOIN_SUPPORT_SETTINGS_H
#define GPUJOIN_SUPPORT_SETTINGS_H

#include "common/protocol.h"

extern int gj_engine_idle_seconds;
extern int gj_engine_timeout_seconds;
extern int gj_total_memory_kilobytes;
extern int gj_cache_memory_kilobytes;
extern bool gj_enable_distance_join;
extern bool gj_enable_hash_join;
extern bool gj_enable_aggregates;
extern bool gj_force;
extern bool gj_explain_choices;
extern int gj_debug_switch_rows;
extern int gj_debug_lose_engine;

extern void gj_define_settings(void);

/* Fills in the fields of a job's spec that come from the settings. */
extern void gj_apply_settings(GjSpec *spec);

/* The most bytes of inner rows that a plan node may keep. */
extern int64 gj_host_memory_limit(void);

/* Whether to plan for a GPU: gpujoin.device says so, or one is present and not marked unusable. */
extern bool gj_expects_gpu(void);

#endif
