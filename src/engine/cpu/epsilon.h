/*
 * epsilon.h
 *		Probing for pairs and counts.
 */
#ifndef GPUJOIN_ENGINE_CPU_EPSILON_H
#define GPUJOIN_ENGINE_CPU_EPSILON_H

#include "engine/cpu/index.h"

extern void gj_epsilon_probe(GjCpuProbe *cpu_probe);

#endif
