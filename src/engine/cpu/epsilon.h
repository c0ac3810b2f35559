/*
 * epsilon.h
 *		Probing for pairs and counts.
 */
#ifndef GPUJOIN_CPU_EPSILON_H
#define GPUJOIN_CPU_EPSILON_H

#include "engine/cpu/index.h"

extern void gj_epsilon_probe(GjMatcher *matcher);

#endif
