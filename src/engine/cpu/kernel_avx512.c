/*
 * kernel_avx512.c
 *		The kernels on AVX-512.
 */
#include "engine/cpu/kernel.h"

#ifdef __x86_64__
#include <immintrin.h>

#define SET_NAME "AVX-512"
#define TARGET __attribute__((target("avx512f,avx512dq,avx512bw,avx512vl,fma,bmi,popcnt")))
#define VECTOR_BYTES 64
#define PRODUCT_ROWS 8
#define look_up(table, index) _mm512_shuffle_epi8((__m512i) (table), (__m512i) (index))
#define float_fused _mm512_fmadd_ps
#define double_fused _mm512_fmadd_pd
#define float_larger _mm512_max_ps
#define double_larger _mm512_max_pd
#define float_smaller _mm512_min_ps
#define double_smaller _mm512_min_pd
#define float_root _mm512_sqrt_ps
#define double_root _mm512_sqrt_pd
#define float_signs(v) _mm512_movepi32_mask((__m512i) (v))
#define double_signs(v) _mm512_movepi64_mask((__m512i) (v))

#include "engine/cpu/kernel_set.h"

GjKernels
gj_avx512_kernels(const GjFrame *frame)
{
	return kernel_set(frame);
}
#endif
