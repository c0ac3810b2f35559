/*
 * mock_gpu.h
 *		What the parts of the mock share.
 */
#ifndef GPUJOIN_TEST_FAULTS_MOCK_GPU_H
#define GPUJOIN_TEST_FAULTS_MOCK_GPU_H

#include "engine/runtime/run.h"

/* Fails the run if the mock has trapped or is full. Returns whether the run goes on. */
extern bool mock_works(GjRun *run);

#endif
