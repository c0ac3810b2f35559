/*
 * kernel_avx2.c
 *		The kernels on AVX2.
 */
#include "engine/cpu/kernel.h"

#ifdef __x86_64__
#include <immintrin.h>

#define SET_NAME "AVX2"
#define TARGET __attribute__((target("avx2,fma,bmi,popcnt")))
#define VECTOR_BYTES 32
#define PRODUCT_ROWS 6
#define look_up(table, index) _mm256_shuffle_epi8((__m256i) (table), (__m256i) (index))
#define float_fused _mm256_fmadd_ps
#define double_fused _mm256_fmadd_pd
#define float_larger _mm256_max_ps
#define double_larger _mm256_max_pd
#define float_smaller _mm256_min_ps
#define double_smaller _mm256_min_pd
#define float_root _mm256_sqrt_ps
#define double_root _mm256_sqrt_pd
#define float_signs(v) _mm256_movemask_ps((__m256) (v))
#define double_signs(v) _mm256_movemask_pd((__m256d) (v))

#include "engine/cpu/kernel_set.h"

GjKernels
gj_avx2_kernels(const GjFrame *frame)
{
	return kernel_set(frame);
}
#endif
