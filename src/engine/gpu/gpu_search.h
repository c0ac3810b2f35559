/*
 * gpu_search.h
 *		Looking for a GPU, and telling the planner what was found through common/gpu_marks.h.
 */
#ifndef GPUJOIN_ENGINE_GPU_GPU_SEARCH_H
#define GPUJOIN_ENGINE_GPU_GPU_SEARCH_H

#include "common/protocol.h"

/* As the engine starts. It makes no call to CUDA. */
extern void gj_begin_gpu_search(void);

/* gj_gpu_start() for a job. A GPU that has lately hung is tried only if the job insists on one. */
extern bool gj_open_gpu(GjDevice wanted, GjDeviceInfo *info);

/* The error of a join that must have the GPU that could not be opened. */
static inline GjStatus
gj_unusable_gpu_status(const GjDeviceInfo *info)
{
	return info->lacks_memory ? GJ_ERROR_SYSTEM_MEMORY : GJ_ERROR_NO_GPU;
}

/* gj_gpu_list(), which leaves a GPU that has lately hung alone. */
extern int gj_list_gpus(GjDeviceInfo *list, int room);

#endif
