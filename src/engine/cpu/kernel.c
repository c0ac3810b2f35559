/*
 * kernel.c
 *		The kernels on 128-bit vectors, such as NEON's and SSE2's, and the choice of a better set.
 */
#include "engine/cpu/kernel.h"

#define TARGET
#define VECTOR_BYTES 16

#ifdef __aarch64__
#define SET_NAME "NEON"
#define PRODUCT_ROWS 6
#define look_up(table, index) vqtbl1q_u8(table, index)
#define float_fused(a, b, c) vfmaq_f32(c, a, b)
#define double_fused(a, b, c) vfmaq_f64(c, a, b)
#else
#define SET_NAME "portable"
#define PRODUCT_ROWS 4
#define float_fused(a, b, c) ((a) * (b) + (c))
#define double_fused(a, b, c) ((a) * (b) + (c))
#endif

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
/* NEON's own maximum and minimum treat NaN otherwise. */
#define PICK(test, a, b) ((Reals) (((test) & (Wholes) (a)) | (~(test) & (Wholes) (b))))
#define float_larger(a, b) PICK((a) > (b), a, b)
#define double_larger float_larger
#define float_smaller(a, b) PICK((a) < (b), a, b)
#define double_smaller float_smaller
#endif

#ifdef __aarch64__
#include <arm_neon.h>
#define float_root vsqrtq_f32
#define double_root vsqrtq_f64
#define float_signs(v) ((int) vaddvq_u32((uint32x4_t) (v) & (uint32x4_t){1, 2, 4, 8}))
#define double_signs(v) ((int) vaddvq_u64((uint64x2_t) (v) & (uint64x2_t){1, 2}))
#elif !defined(__SSE2__)
#define float_root(v) ((Reals){sqrtf((v)[0]), sqrtf((v)[1]), sqrtf((v)[2]), sqrtf((v)[3])})
#define double_root(v) ((Reals){sqrt((v)[0]), sqrt((v)[1])})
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
