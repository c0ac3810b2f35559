/*
 * positions.cuh
 *		Positions in device memory, to which more can be added.
 */
#pragma once

#include "cuda/pipeline/table.cuh"

namespace gj
{

class Positions
{
  public:
	/* Room for so many, and none yet. The format's metric does not matter. */
	Positions(Share &share, GjFormat format, size_t capacity);

	static size_t row_bytes(GjFormat format);

	/* Adds those of records that lie in host memory. */
	void append(Share &share, const char *records, size_t record_bytes, uint32_t added);

	/* It has only positions and lengths. */
	SideView view(GjMetric metric) const;

	uint32_t count = 0;

  private:
	const GjFormat format;
	Array<char> positions;
	Array<GjLength> lengths;
};

} // namespace gj
