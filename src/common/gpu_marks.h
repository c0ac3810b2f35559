/*
 * gpu_marks.h
 *		What has been found out about the GPU, kept for the planner and for later engines.
 *
 * Each mark is an empty file in the data directory, the working directory of both programs. A
 * mark that cannot be written costs only speed, so nothing here fails.
 */
#ifndef GPUJOIN_COMMON_GPU_MARKS_H
#define GPUJOIN_COMMON_GPU_MARKS_H

#include <stdbool.h>

/* Whether the last engine that looked for a usable GPU found none. */
extern bool gj_gpu_is_marked_absent(void);
extern void gj_mark_gpu_absent(bool absent);

/* Whether the GPU has lately stopped answering. The mark expires after "seconds"; 0 removes it. */
extern bool gj_gpu_is_marked_hung(void);
extern void gj_mark_gpu_hung(double seconds);

#endif
