/*
 * stages.h
 *		What stages.c needs of a GPU, real or mock.
 */
#ifndef GPUJOIN_TEST_STAGES_H
#define GPUJOIN_TEST_STAGES_H

#ifdef __cplusplus
extern "C"
{
#endif

	/* Makes this process's context seem spoiled, and leaves that for the matcher to find out. */
	extern void trap_gpu(void);

#ifdef __cplusplus
}
#endif

#endif
