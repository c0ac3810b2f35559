/*
 * matrix.c
 *		Keeps a small block of the product in registers, in the widest vectors that the CPU has.
 */
#include "engine/bounds/matrix.h"

#include <stddef.h>

typedef float Floats
	__attribute__((vector_size(GJ_MATRIX_COLUMN_STEP * sizeof(float)), aligned(4)));

static inline __attribute__((always_inline)) void
multiply(const float *left, const float *right, size_t rows, size_t inner, size_t columns,
		 float *product)
{
	for (size_t column = 0; column < columns; column += GJ_MATRIX_COLUMN_STEP)
		for (size_t first = 0; first < rows; first += GJ_MATRIX_ROW_STEP)
		{
			Floats sums[GJ_MATRIX_ROW_STEP] = {0};

			for (size_t i = 0; i < inner; i++)
				for (size_t row = 0; row < GJ_MATRIX_ROW_STEP; row++)
					sums[row] += left[(first + row) * inner + i] *
								 *(const Floats *) (right + i * columns + column);
			for (size_t row = 0; row < GJ_MATRIX_ROW_STEP; row++)
				*(Floats *) (product + (first + row) * columns + column) = sums[row];
		}
}

/* Not target_clones, whose resolver runs before ThreadSanitizer is ready. */
#ifdef __x86_64__
static __attribute__((target("avx512f"))) void
multiply_avx512(const float *left, const float *right, int rows, int inner, int columns,
				float *product)
{
	multiply(left, right, rows, inner, columns, product);
}

static __attribute__((target("avx2"))) void
multiply_avx2(const float *left, const float *right, int rows, int inner, int columns,
			  float *product)
{
	multiply(left, right, rows, inner, columns, product);
}
#endif

void
gj_multiply(const float *left, const float *right, int rows, int inner, int columns, float *product)
{
#ifdef __x86_64__
	if (__builtin_cpu_supports("avx512f"))
		multiply_avx512(left, right, rows, inner, columns, product);
	else if (__builtin_cpu_supports("avx2"))
		multiply_avx2(left, right, rows, inner, columns, product);
	else
#endif
		multiply(left, right, rows, inner, columns, product);
}
