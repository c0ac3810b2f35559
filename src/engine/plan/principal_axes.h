/*
 * principal_axes.h
 *		Finding the directions in which some vectors spread most.
 */
#ifndef GPUJOIN_ENGINE_PLAN_PRINCIPAL_AXES_H
#define GPUJOIN_ENGINE_PLAN_PRINCIPAL_AXES_H

#include "engine/bounds/projection.h"
#include "engine/runtime/run.h"

/* gj_multiply(), for work that is worth starting threads. False if the run has stopped. */
extern bool gj_multiply_on_threads(GjRun *run, int threads, const float *left, const float *right,
								   int rows, int inner, int columns, float *product);

/* About how long gj_principal_axes() takes, in one thread's multiplications. */
extern double gj_principal_axes_work(int threads, int count, int dims, int axes);

/*
 * Completes a projection that has its dims and axes, in the run's memory. Its axes are nearly
 * orthonormal, the widest first. count must be a multiple of GJ_MATRIX_ROW_STEP. Returns false if
 * the run has stopped.
 */
extern bool gj_principal_axes(GjRun *run, int threads, const float *vectors, int count,
							  GjProjection *projection);

#endif
