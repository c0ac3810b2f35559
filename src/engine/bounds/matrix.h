/*
 * matrix.h
 *		Multiplying matrices of floats, each stored row by row.
 */
#ifndef GPUJOIN_ENGINE_BOUNDS_MATRIX_H
#define GPUJOIN_ENGINE_BOUNDS_MATRIX_H

#define GJ_MATRIX_ROW_STEP 4
#define GJ_MATRIX_COLUMN_STEP 16

/* Sets product to left times right. rows and columns must be multiples of their steps. */
extern void gj_multiply(const float *left, const float *right, int rows, int inner, int columns,
						float *product);

#endif
