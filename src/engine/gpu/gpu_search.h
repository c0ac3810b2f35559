/*
 * gpu_search.h
 *		Looking for a GPU, and telling the planner what was found through common/gpu_marks.h.
 */
#ifndef GPUJOIN_ENGINE_GPU_GPU_SEARCH_H
#define GPUJOIN_ENGINE_GPU_GPU_SEARCH_H

#include "common/protocol.h"

/* Marks the GPU absent in a build without CUDA. Called at the start; makes no call to CUDA. */
extern void gj_begin_gpu_search(void);

/* gj_gpu_start() for a job. A GPU that has lately hung is tried only if the job insists on one. */
extern bool gj_open_gpu(GjDevice wanted, GjDeviceInfo *info);

/* The error for a join that must use the GPU, when gj_open_gpu() has failed with info. */
static inline GjStatus
gj_unusable_gpu_status(const GjDeviceInfo *info)
{
	return info->lacks_memory ? GJ_ERROR_SYSTEM_MEMORY : GJ_ERROR_NO_GPU;
}

/* gj_gpu_list(), except that it does not touch a GPU that has lately hung. */
extern int gj_list_gpus(GjDeviceInfo *list, int room);

#endif
