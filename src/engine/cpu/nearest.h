/*
 * nearest.h
 *		Probing for the nearest.
 */
#ifndef GPUJOIN_ENGINE_CPU_NEAREST_H
#define GPUJOIN_ENGINE_CPU_NEAREST_H

#include "engine/cpu/index.h"

extern void gj_nearest_probe(GjCpuProbe *cpu_probe);

#endif
