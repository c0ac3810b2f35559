/*
 * stages.h
 *		What the wrappers and a GPU, real or mock, need of each other.
 */
#ifndef GPUJOIN_TEST_FAULTS_STAGES_H
#define GPUJOIN_TEST_FAULTS_STAGES_H

#include <stdbool.h>

#ifdef __cplusplus
extern "C"
{
#endif

	/* Makes this process's context seem spoiled, and leaves that for the matcher to find out. */
	extern void trap_gpu(void);

	/* Makes every later wait for the GPU last for ever. The device itself is left alone. */
	extern void hang_gpu(void);

	extern bool is_mock(void);

	/* Whether this thread is checking a GPU with known answers, which is no point of any join. */
	extern bool is_checking_gpu(void);

#ifdef __cplusplus
}
#else
#define WRAPPED(name) extern __typeof__(name) __real_##name, __wrap_##name
#endif

#endif
