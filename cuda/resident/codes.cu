/*
 * codes.cu
 *		Makes codes.
 */
#include "cuda/resident/codes.cuh"

#include "cuda/tiles/operands.cuh"

namespace gj
{
namespace
{

/* Shorter rows are measured about as fast as a code is read. */
constexpr int LEAST_CODED_DIMS = 16;

constexpr double CODE_LIMIT = 127;

/* The product of two scales does not underflow. */
constexpr float LEAST_SCALE = 0x1p-60f;

/* The share of a row's length that covers all rounding of floats. */
constexpr double ROUNDING_SHARE = 0x1p-10;

int
code_width(GjFormat format)
{
	GjNorm norm = gj_space_norm(format.metric);

	return format.dims >= LEAST_CODED_DIMS && (norm == GJ_NORM_L2 || norm == GJ_NORM_DOT)
			   ? round_up(format.dims, CODE_STRETCH)
			   : 0;
}

struct Coding
{
	SideView rows;
	uint32_t first;
	const double *centre;
	__half *codes;
	CodeSize *sizes;
	int width;
};

/* A warp takes a row. */
__global__ void
__launch_bounds__(BLOCK) coding_kernel(const __grid_constant__ Coding job)
{
	uint32_t row = job.first + blockIdx.x * (BLOCK / WARP) + threadIdx.x / WARP;

	if (row >= job.rows.count)
		return;

	GjFormat format = job.rows.format;
	GjPoint point = job.rows.point(row);
	auto at = [&](int axis)
	{ return axis < format.dims ? gj_point_at(format, &point, axis) - job.centre[axis] : 0; };
	double largest = 0;
	double moved = 0;
	int squared = 0;

	for (int axis = lane_id(); axis < format.dims; axis += WARP)
		largest = fmax(largest, fabs(at(axis)));
	for (int step = 1; step < WARP; step *= 2)
		largest = fmax(largest, __shfl_xor_sync(ALL_LANES, largest, step));

	float scale = fmaxf(__double2float_ru(largest / CODE_LIMIT), LEAST_SCALE);
	double inverse = 1.0 / scale;

	for (int first = 4 * lane_id(); first < job.width; first += 4 * WARP)
	{
		uint32_t word = 0;

		for (int i = 0; i < 4; i++)
		{
			double exact = at(first + i);
			int byte = __double2int_rn(exact * inverse);
			double gap = exact - double(byte) * scale;

			squared += byte * byte;
			moved += gap * gap;
			word |= uint32_t(byte & 0xff) << 8 * i;
		}
		*reinterpret_cast<uint32_t *>(job.codes +
									  FragmentLayout::index(row, first / 2, job.width / 2)) = word;
	}

	double length = sqrt(double(warp_sum(squared))) * scale;
	double gap = sqrt(warp_sum(moved));

	if (lane_id() == 0)
		job.sizes[row] = {scale, float(length), float(length * length),
						  float(gap + (length + gap) * ROUNDING_SHARE + LEAST_SCALE)};
}

} // namespace

size_t
Codes::row_bytes(GjFormat format)
{
	return code_width(format) > 0 ? code_width(format) + sizeof(CodeSize) : 0;
}

/* The codes and sizes of padding are read, and have no effect. */
Codes::Codes(Share &share, GjFormat format, size_t capacity)
	: format(format), codes(share, round_up<size_t>(capacity, MOST_AT_ONCE) * code_width(format)),
	  sizes(share, code_width(format) > 0 ? round_up<size_t>(capacity, MOST_AT_ONCE) : 0)
{
}

CodedView
Codes::complete(Share &share, const Positions &positions, const double *centre)
{
	SideView rows = positions.view(format.metric);
	int width = code_width(format);

	if (width > 0 && count < rows.count)
		launch(coding_kernel,
			   {share.stream, ceil_div<unsigned>(rows.count - count, BLOCK / WARP), BLOCK},
			   Coding{rows, count, centre, reinterpret_cast<__half *>(codes.data()), sizes, width});
	count = rows.count;
	return {rows, reinterpret_cast<const uint4 *>(codes.data()), sizes, width};
}

} // namespace gj
