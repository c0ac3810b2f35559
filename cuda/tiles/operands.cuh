/*
 * operands.cuh
 *		How images lie in memory for the tensor cores: exactly as an instruction reads them.
 *
 * Axes and widths count halves. Two bytes of a sketch lie where one half would.
 */
#pragma once

#include <cuda_fp16.h>

#include "cuda/tiles/kernel.cuh"

namespace gj
{

/* For wgmma. A panel is 64 axes of a tile. A row's eight pieces are permuted by its number. */
struct PanelLayout
{
	static constexpr int AXES = 64;
	static constexpr int VALUES = TILE_ROWS * AXES;

	__device__ static size_t index(uint32_t place, int axis, int width)
	{
		size_t panel = size_t(place / TILE_ROWS) * (width / AXES) + axis / AXES;

		return panel * VALUES + place % TILE_ROWS * AXES + (axis % AXES ^ place % 8 * 8);
	}
};

/*
 * For mma.sync. Of a fragment, lane 4r + t holds axes 2t, 2t + 1 of rows r and r + 8, and then the
 * same for axes 2t + 8 on.
 */
struct FragmentLayout
{
	static constexpr int STEP = 16; /* rows, and axes, of one fragment */

	__device__ static size_t index(uint32_t place, int axis, int width)
	{
		size_t fragment = size_t(place / STEP) * (width / STEP) + axis / STEP;
		int lane = place % 8 * 4 + axis % 8 / 2;

		return (fragment * WARP + lane) * 8 + axis % STEP / 8 * 4 + place % STEP / 8 * 2 + axis % 2;
	}
};

/* Reaches single rows in either layout. A word has 4 bytes of a row, and a piece 16. */
class Operands
{
  public:
	Operands(const TileKernel &kernel, const TileImages &images)
		: values(reinterpret_cast<__half *>(images.values.data())), width(kernel.width),
		  in_panels(kernel.in_panels)
	{
	}

	__device__ int pieces() const { return width / 8; }

	__device__ uint32_t &word(uint32_t place, int number) const
	{
		return *reinterpret_cast<uint32_t *>(
			values + (in_panels ? PanelLayout::index(place, 2 * number, width)
								: FragmentLayout::index(place, 2 * number, width)));
	}

	__device__ uint4 piece(uint32_t place, int number) const
	{
		if (in_panels)
			return __ldg(reinterpret_cast<const uint4 *>(&word(place, 4 * number)));
		return {word(place, 4 * number), word(place, 4 * number + 1), word(place, 4 * number + 2),
				word(place, 4 * number + 3)};
	}

  private:
	__half *values;
	int width;
	bool in_panels;
};

__device__ __forceinline__ float2
floats_of(uint32_t halves)
{
	return __half22float2(reinterpret_cast<const __half2 &>(halves));
}

/* The eight halves of a piece. */
struct Piece
{
	float at[8];

	__device__ explicit Piece(uint4 piece)
	{
		const uint32_t words[] = {piece.x, piece.y, piece.z, piece.w};

#pragma unroll
		for (int i = 0; i < 4; i++)
		{
			at[2 * i] = floats_of(words[i]).x;
			at[2 * i + 1] = floats_of(words[i]).y;
		}
	}
};

/* Two neighbouring sums or constants. Sum is float for halves, and int for bytes. */
template <typename Sum>
using Two = std::conditional_t<std::is_same_v<Sum, float>, float2, int2>;

} // namespace gj
