/*
 * pairs.c
 *		Adding batches of pairs to their lists, on several threads at once.
 */
#include "engine/jobs/thin/pairs.h"

#include <string.h>

#include "common/protocol.h"

static bool
reserve(GjPairLists *lists, int64_t wanted)
{
	int64_t capacity = wanted < lists->most ? wanted : lists->most;
	GjListedPair *pairs = gj_run_alloc(lists->run, capacity * sizeof(GjListedPair));

	if (pairs == NULL)
		return false;
	if (lists->pairs != NULL)
		memcpy(pairs, lists->pairs, lists->batch * sizeof(GjListedPair));
	gj_run_free(lists->run, lists->pairs);
	lists->pairs = pairs;
	lists->capacity = capacity;
	return true;
}

bool
gj_pair_lists_init(GjPairLists *lists, GjRun *run, int64_t begin, int64_t end, double expected,
				   int64_t most)
{
	size_t bytes = (end - begin) * sizeof(uint32_t);
	void *heads = gj_run_alloc(run, bytes);

	assert(most < GJ_NO_PAIR);
	*lists = (GjPairLists){.run = run, .first_rank = begin, .heads = heads, .most = most};
	if (heads == NULL)
		return false;
	memset(heads, UINT8_MAX, bytes);
	return reserve(lists, (int64_t) (1.5 * expected));
}

bool
gj_pair_lists_admit(void *context, int64_t count)
{
	GjPairLists *lists = context;

	lists->batch = lists->count;
	lists->count += count;
	if (lists->count > lists->most || gj_run_stopped(lists->run))
		return false;
	return lists->count <= lists->capacity || reserve(lists, 2 * lists->count);
}

void
gj_pair_lists_take(void *context, const void *rows, int64_t begin, int64_t end)
{
	const GjPairLists *lists = context;
	const GjMatch *matches = rows;

	for (int64_t i = begin; i < end; i++)
	{
		uint32_t index = lists->batch + i;

		lists->pairs[index] = (GjListedPair){
			matches[i].right_id,
			atomic_exchange_explicit(&lists->heads[matches[i].left_id - lists->first_rank], index,
									 memory_order_relaxed)};
	}
}

void
gj_pair_lists_free(GjPairLists *lists)
{
	gj_run_free(lists->run, (void *) lists->heads);
	gj_run_free(lists->run, lists->pairs);
}
