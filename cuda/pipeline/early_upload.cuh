/*
 * early_upload.cuh
 *		Copies of input buffers that went to the GPU while the rest of the table was being read.
 *
 * Only a copy's positions may be used, since ids and groups can be replaced by ranks afterwards.
 */
#pragma once

#include <memory>
#include <vector>

#include "cuda/runtime/runtime.cuh"

namespace gj
{

/* Keeps the copies that one upload reads until its stream has finished with them. */
class EarlyCopies
{
  public:
	explicit EarlyCopies(const Context &context) : context(context) {}
	~EarlyCopies();

	/* The device's copy of a chunk's records, ready for the context's stream; or null. */
	const char *of(const GjChunk &chunk);

  private:
	const Context &context;
	std::vector<std::shared_ptr<const char>> held;
};

} // namespace gj
