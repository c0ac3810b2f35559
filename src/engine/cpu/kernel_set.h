/*
 * kernel_set.h
 *		The kernels for one instruction set. The file that includes this defines:
 *
 *		SET_NAME, TARGET	its name, and the attribute of functions that use it
 *		VECTOR_BYTES
 *		PRODUCT_ROWS		the probe rows of a block of products, two registers each
 *		look_up(t, i)		optional: byte i of t, in each 16 bytes
 *
 * and, prefixed with both float_ and double_:
 *
 *		fused(a, b, c)		a * b + c, rounded once or twice
 *		signs(v)			a bit for each lane of a comparison that is true
 *		larger(a, b)		a > b ? a : b
 *		smaller(a, b)		a < b ? a : b
 *		root(a)				the square root
 */
#include "engine/cpu/kernel.h"

#define KERNEL_INLINE TARGET GJ_INLINE

typedef uint8_t Bytes __attribute__((vector_size(VECTOR_BYTES)));
typedef uint32_t Words __attribute__((vector_size(VECTOR_BYTES)));

#ifdef look_up
#define NIBBLE_BITS 0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4
static _Alignas(64) const uint8_t nibble_bits[] = {NIBBLE_BITS, NIBBLE_BITS, NIBBLE_BITS,
												   NIBBLE_BITS};
#endif

/* The number of bits set in each byte. */
KERNEL_INLINE Bytes
bits_by_byte(Bytes bytes)
{
#ifdef look_up
	const Bytes table = *(const Bytes *) nibble_bits;

	return (Bytes) look_up(table, bytes & 15) + (Bytes) look_up(table, bytes >> 4);
#else
	bytes -= bytes >> 1 & 0x55;
	bytes = (bytes & 0x33) + (bytes >> 2 & 0x33);
	return (bytes + (bytes >> 4)) & 15;
#endif
}

/*
 * Notes a doubt between probe row rows[r] and each build row that has a bit in lanes[r]. Doubts are
 * written eight at a time, and the excess is overwritten later, which saves branches.
 */
static TARGET __attribute__((noinline)) void
add_doubts(GjSieve *sieve, const uint16_t *rows, int height, int64_t first_build,
		   const uint32_t *lanes)
{
	GjDoubt *next = sieve->doubts + sieve->doubt_count;

	for (int r = 0; r < height; r++)
	{
		uint32_t probe = sieve->tile.first + rows[r];
		GjDoubt *doubt = next;

		next += __builtin_popcount(lanes[r]);
		for (uint64_t left = lanes[r]; doubt < next; doubt += 8)
			for (int i = 0; i < 8; i++, left &= left - 1)
				doubt[i] =
					(GjDoubt){probe, first_build + __builtin_ctzll(left | (uint64_t) 1 << 32)};
	}
	sieve->doubt_count = (int) (next - sieve->doubts);
}

#define REAL float
#define WHOLE int32_t
#define NAMED(name) float_##name
#include "engine/cpu/filter.h"
#include "engine/cpu/search.h"
#undef REAL
#undef WHOLE
#undef NAMED

#define REAL double
#define WHOLE int64_t
#define NAMED(name) double_##name
#include "engine/cpu/filter.h"
#include "engine/cpu/search.h"

#include "engine/cpu/recheck.h"

static GjKernels
kernel_set(const GjFrame *frame)
{
	if (frame->slot_bytes == sizeof(double))
		return (GjKernels){SET_NAME, double_filter, double_search, double_near_box, recheck};
	return (GjKernels){SET_NAME, float_filter, float_search, float_near_box, recheck};
}
