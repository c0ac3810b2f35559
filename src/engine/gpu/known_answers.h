/*
 * known_answers.h
 *		Checking a GPU's arithmetic before any join relies on it.
 */
#ifndef GPUJOIN_ENGINE_GPU_KNOWN_ANSWERS_H
#define GPUJOIN_ENGINE_GPU_KNOWN_ANSWERS_H

#include "common/protocol.h"

typedef enum GjFitness
{
	GJ_FITNESS_UNKNOWN, /* the check could not run, as on a device that is full */
	GJ_FITNESS_FIT,
	GJ_FITNESS_UNFIT
} GjFitness;

typedef struct GjGpuCheck
{
	GjFitness fitness;
	uint32_t left_out;          /* bit t is set if a fit GPU must not use GjTechnique t */
	char reason[GJ_TEXT_BYTES]; /* a sentence on what failed, or empty */
	bool lacks_memory;          /* the fitness is unknown because the host had no memory */
} GjGpuCheck;

/* Runs tiny joins on this thread's GPU, which must be open, and compares them with the CPU's. */
extern GjGpuCheck gj_check_gpu(void);

#endif
