/*
 * kernel.c
 *		The kernels for any CPU, on 128-bit vectors, and the choice of a better set.
 */
#include "engine/cpu/kernel.h"

#define SET_NAME "portable"
#define TARGET
#define VECTOR_BYTES 16
#define PRODUCT_ROWS 4
#define float_fused(a, b, c) ((a) * (b) + (c))
#define double_fused(a, b, c) ((a) * (b) + (c))

#ifdef __SSE2__
#include <emmintrin.h>
#define float_signs(v) _mm_movemask_ps((__m128) (v))
#define double_signs(v) _mm_movemask_pd((__m128d) (v))
#define float_larger _mm_max_ps
#define double_larger _mm_max_pd
#define float_smaller _mm_min_ps
#define double_smaller _mm_min_pd
#define float_root _mm_sqrt_ps
#define double_root _mm_sqrt_pd
#else
#define float_root(v) ((Reals){sqrtf((v)[0]), sqrtf((v)[1]), sqrtf((v)[2]), sqrtf((v)[3])})
#define double_root(v) ((Reals){sqrt((v)[0]), sqrt((v)[1])})
#define PICK(test, a, b) ((Reals) (((test) & (Wholes) (a)) | (~(test) & (Wholes) (b))))
#define float_larger(a, b) PICK((a) > (b), a, b)
#define double_larger float_larger
#define float_smaller(a, b) PICK((a) < (b), a, b)
#define double_smaller float_smaller
#define float_signs(v) (((v)[0] & 1) | ((v)[1] & 2) | ((v)[2] & 4) | ((v)[3] & 8))
#define double_signs(v) (((v)[0] & 1) | ((v)[1] & 2))
#endif

#include "engine/cpu/kernel_set.h"

GjKernels
gj_kernels(const GjFrame *frame)
{
#ifdef __x86_64__
	bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
				__builtin_cpu_supports("bmi") && gj_join_uses(frame->join, GJ_TECHNIQUE_AVX2);

	if (avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
		__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl") &&
		gj_join_uses(frame->join, GJ_TECHNIQUE_AVX512))
		return gj_avx512_kernels(frame);
	if (avx2)
		return gj_avx2_kernels(frame);
#endif
	return kernel_set(frame);
}
