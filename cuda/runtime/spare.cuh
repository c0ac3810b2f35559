/*
 * spare.cuh
 *		Memory on the first GPU that is kept between jobs, and given up when a join needs the room.
 */
#pragma once

#include "cuda/runtime/runtime.cuh"

namespace gj
{

/* Call none of these while holding any Spare's in_use. */
class Spare
{
  public:
	/* give_up frees all the memory, and is called by any thread with in_use held. */
	explicit Spare(std::function<void()> give_up);
	Spare(const Spare &) = delete;
	~Spare();

	/* Of all together. */
	static size_t total_bytes();

	/* Has the least recently used one that holds any give up its memory. False if there is none. */
	static bool take_oldest(const Spare *except = nullptr);

	std::mutex in_use;
	std::atomic<size_t> bytes{0};
	std::atomic<double> last_used{0};

  private:
	const std::function<void()> give_up;
};

} // namespace gj
