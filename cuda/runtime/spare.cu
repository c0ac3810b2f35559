/*
 * spare.cu
 *		The list of those who hold spare memory. Its lock is taken before theirs.
 */
#include "cuda/runtime/spare.cuh"

#include <list>

namespace gj
{

static std::mutex list_lock;
static std::list<Spare *> &holders = *new std::list<Spare *>; /* threads may outlast main() */

Spare::Spare(std::function<void()> give_up) : give_up(std::move(give_up))
{
	std::lock_guard<std::mutex> guard(list_lock);

	holders.push_back(this);
}

Spare::~Spare()
{
	std::lock_guard<std::mutex> guard(list_lock);

	holders.remove(this);
}

size_t
Spare::total_bytes()
{
	std::lock_guard<std::mutex> guard(list_lock);
	size_t total = 0;

	for (const Spare *holder : holders)
		total += holder->bytes;
	return total;
}

bool
Spare::take_oldest(const Spare *except)
{
	std::lock_guard<std::mutex> guard(list_lock);
	Spare *oldest = nullptr;

	for (Spare *holder : holders)
		if (holder != except && holder->bytes > 0 &&
			(oldest == nullptr || holder->last_used < oldest->last_used))
			oldest = holder;
	if (oldest == nullptr)
		return false;

	std::lock_guard<std::mutex> idle(oldest->in_use);

	oldest->give_up();
	return true;
}

} // namespace gj
