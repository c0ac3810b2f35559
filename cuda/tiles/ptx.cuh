/*
 * ptx.cuh
 *		The instructions that CUDA C++ has no name for.
 */
#pragma once

#include "cuda/runtime/runtime.cuh"

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
#define GJ_HAS_WGMMA 1
#else
#define GJ_HAS_WGMMA 0
#endif

namespace gj
{

/* d = a * b + c, for 16 x 16 halves in a, 16 x 8 in b, and floats in c and d. */
__device__ __forceinline__ void
mma_16x8(float (&d)[4], uint4 a, uint2 b, const float (&c)[4])
{
	asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
		"{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%10, %11, %12, %13};"
		: "=f"(d[0]), "=f"(d[1]), "=f"(d[2]), "=f"(d[3])
		: "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.x), "r"(b.y), "f"(c[0]), "f"(c[1]),
		  "f"(c[2]), "f"(c[3]));
}

/* The same for 16 x 32 bytes in a, 32 x 8 in b, and integers in c and d. */
__device__ __forceinline__ void
mma_16x8(int (&d)[4], uint4 a, uint2 b, const int (&c)[4])
{
	asm("mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 "
		"{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%10, %11, %12, %13};"
		: "=r"(d[0]), "=r"(d[1]), "=r"(d[2]), "=r"(d[3])
		: "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.x), "r"(b.y), "r"(c[0]), "r"(c[1]),
		  "r"(c[2]), "r"(c[3]));
}

/*
 * Loads that begin no later than the next hold_loads(). To save registers, the compiler would move
 * an __ldg() down to its use.
 */
__device__ __forceinline__ uint4
load_ahead(const uint4 *from)
{
	uint4 value;

	asm volatile("ld.relaxed.cta.global.v4.b32 {%0, %1, %2, %3}, [%4];"
				 : "=r"(value.x), "=r"(value.y), "=r"(value.z), "=r"(value.w)
				 : "l"(from));
	return value;
}

template <typename Word>
__device__ __forceinline__ Word
load_ahead(const Word *from)
{
	uint32_t bits;

	asm volatile("ld.relaxed.cta.global.b32 %0, [%1];" : "=r"(bits) : "l"(from));
	return reinterpret_cast<const Word &>(bits);
}

__device__ __forceinline__ void
hold_loads()
{
	__syncwarp();
}

/* The rest is for Hopper, and may be called only where GJ_HAS_WGMMA is set. */

__device__ __forceinline__ uint32_t
shared_address(const void *pointer)
{
	return __cvta_generic_to_shared(pointer);
}

/* The block's dynamic shared memory, from its first multiple of 1024. */
__device__ __forceinline__ void *
aligned_shared_memory()
{
	extern __shared__ char memory[];

	return memory + -shared_address(memory) % 1024;
}

/* A barrier in shared memory. A phase ends after all its arrivals, and all expected bytes. */
struct Barrier
{
	uint64_t state;

	__device__ void init(int arrivals)
	{
		asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;\n"
					 "fence.proxy.async.shared::cta;" ::"r"(shared_address(this)),
					 "r"(arrivals)
					 : "memory");
	}

	__device__ void arrive()
	{
		asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(shared_address(this))
					 : "memory");
	}

	__device__ void arrive_expecting(uint32_t bytes)
	{
		asm volatile(
			"mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(shared_address(this)),
			"r"(bytes)
			: "memory");
	}

	/* Returns once the last phase of this parity has ended. */
	__device__ void wait(uint32_t parity)
	{
		asm volatile("{\n"
					 ".reg .pred ended;\n"
					 "again:\n"
					 "mbarrier.try_wait.parity.shared::cta.b64 ended, [%0], %1;\n"
					 "@!ended bra again;\n"
					 "}" ::"r"(shared_address(this)),
					 "r"(parity)
					 : "memory");
	}
};

/* Copies from global to shared memory in the background, and reports the bytes to a barrier. */
__device__ __forceinline__ void
bulk_copy(void *to, const void *from, uint32_t bytes, Barrier &barrier)
{
	asm volatile(
		"cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::
			"r"(shared_address(to)),
		"l"(from), "r"(bytes), "r"(shared_address(&barrier))
		: "memory");
}

template <int Count>
__device__ __forceinline__ void
give_up_registers()
{
	asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(Count));
}

template <int Count>
__device__ __forceinline__ void
claim_registers()
{
	asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(Count));
}

/* Describes rows of 128 bytes with the 128-byte swizzle, in groups of 8, 1024 bytes apart. */
__device__ __forceinline__ uint64_t
swizzled_matrix(const void *start)
{
	return uint64_t(1) << 62 | uint64_t(1024 / 16) << 32 | uint64_t(1) << 16 |
		   (shared_address(start) & 0x3ffff) / 16;
}

/* Keeps the compiler from moving a use of the sums across the instructions below. */
__device__ __forceinline__ void
pin_sums(float (&sums)[128])
{
#pragma unroll
	for (int i = 0; i < 128; i++)
		asm volatile("" : "+f"(sums[i])::"memory");
}

__device__ __forceinline__ void
pin_sums(int (&sums)[128])
{
#pragma unroll
	for (int i = 0; i < 128; i++)
		asm volatile("" : "+r"(sums[i])::"memory");
}

__device__ __forceinline__ void
wgmma_begin()
{
	asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}

/* Closes a group of products. */
__device__ __forceinline__ void
wgmma_commit()
{
	asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

/* Waits until at most Groups groups of products are unfinished. */
template <int Groups>
__device__ __forceinline__ void
wgmma_wait()
{
	asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(Groups) : "memory");
}

/* clang-format off */
#define GJ_SUMS_4(as, i) as(sums[i]), as(sums[(i) + 1]), as(sums[(i) + 2]), as(sums[(i) + 3])
#define GJ_SUMS_16(as, i) \
	GJ_SUMS_4(as, i), GJ_SUMS_4(as, (i) + 4), GJ_SUMS_4(as, (i) + 8), GJ_SUMS_4(as, (i) + 12)
#define GJ_SUMS_64(as, i) \
	GJ_SUMS_16(as, i), GJ_SUMS_16(as, (i) + 16), GJ_SUMS_16(as, (i) + 32), GJ_SUMS_16(as, (i) + 48)
#define GJ_TEN(tens) \
	"%" #tens "0, %" #tens "1, %" #tens "2, %" #tens "3, %" #tens "4, %" #tens "5, %" #tens \
	"6, %" #tens "7, %" #tens "8, %" #tens "9, "
#define GJ_WGMMA_OPERANDS \
	"{" GJ_TEN() GJ_TEN(1) GJ_TEN(2) GJ_TEN(3) GJ_TEN(4) GJ_TEN(5) GJ_TEN(6) GJ_TEN(7) GJ_TEN(8) \
	GJ_TEN(9) GJ_TEN(10) GJ_TEN(11) "%120, %121, %122, %123, %124, %125, %126, %127}, %128, %129"
/* clang-format on */

/* Starts sums += a * b, for 64 rows of 16 halves in a and 256 in b. */
__device__ __forceinline__ void
wgmma_64x256(float (&sums)[128], uint64_t a, uint64_t b)
{
	asm volatile("wgmma.mma_async.sync.aligned.m64n256k16.f32.f16.f16 " GJ_WGMMA_OPERANDS
				 ", 1, 1, 1, 0, 0;"
				 : GJ_SUMS_64("+f", 0), GJ_SUMS_64("+f", 64)
				 : "l"(a), "l"(b));
}

/* The same for rows of 32 bytes. */
__device__ __forceinline__ void
wgmma_64x256(int (&sums)[128], uint64_t a, uint64_t b)
{
	asm volatile("wgmma.mma_async.sync.aligned.m64n256k32.s32.s8.s8 " GJ_WGMMA_OPERANDS ", 1;"
				 : GJ_SUMS_64("+r", 0), GJ_SUMS_64("+r", 64)
				 : "l"(a), "l"(b));
}

} // namespace gj
