/*
 * groups_kernel.cu
 *		The kernel that matches a slice and adds its rows to their groups, so that no pair exists.
 *
 * The lanes of a warp that have the same group first combine their values, and one of them adds
 * the result. So however few the groups, an address gets one atomic operation for 32 rows.
 */
#include "cuda/hash/groups.cuh"
#include "cuda/runtime/warp.cuh"

namespace gj
{
namespace
{

using Word = unsigned long long;

constexpr int NO_LANE = -1;

/* Makes an entry that others can read as soon as they learn its number, which is from 1. */
__device__ __forceinline__ uint32_t
append_entry(const GroupPass &pass, const uint64_t *key)
{
	uint32_t index = atomicAdd(pass.groups.count, 1u);

	gj_entry_init(&pass.layout, pass.groups.entries + size_t(index) * gj_entry_words(&pass.layout),
				  key);
	__threadfence();
	return index + 1;
}

/*
 * The totals of a key's entry, which is made if need be. Nobody waits: a thread that makes an
 * entry, and then finds that another was quicker, uses its own this once. The host merges them.
 */
__device__ __forceinline__ Word *
totals_of(const GroupPass &pass, const uint64_t *key)
{
	const GroupView &groups = pass.groups;
	size_t entry_words = gj_entry_words(&pass.layout);
	int key_words = gj_entry_key_words(&pass.layout);
	uint32_t place = uint32_t(__umul64hi(gj_entry_hash(&pass.layout, key), groups.places));
	uint32_t own = 0;
	uint32_t number;

	for (;; place = place + 1 < groups.places ? place + 1 : 0)
	{
		number = *static_cast<volatile uint32_t *>(&groups.index[place]);
		if (number == 0)
		{
			own = own != 0 ? own : append_entry(pass, key);
			if ((number = atomicCAS(&groups.index[place], 0u, own)) == 0)
				break;
		}
		__threadfence();

		const volatile uint64_t *other = groups.entries + (number - 1) * entry_words;
		uint64_t difference = 0;

		for (int word = 0; word < key_words; word++)
			difference |= other[word] ^ key[word];
		if (difference == 0)
			break;
	}
	return reinterpret_cast<Word *>(groups.entries + ((own != 0 ? own : number) - 1) * entry_words +
									key_words);
}

/* Combines state over team, the lanes of one group, into its lowest. The whole warp must call. */
__device__ __forceinline__ GjInt128
combine_team(int function, GjInt128 state, uint32_t team)
{
	/* A lane has combined itself with the members before next, and each step doubles those. */
	int next = __ffs(team & ~1u << lane_id()) - 1;

	while (__any_sync(ALL_LANES, next != NO_LANE))
	{
		int from = next != NO_LANE ? next : lane_id();
		GjInt128 more = {__shfl_sync(ALL_LANES, Word(state.low), from),
						 int64_t(__shfl_sync(ALL_LANES, Word(state.high), from))};

		if (next != NO_LANE)
			state = gj_state_combine(function, state, more);
		next = __shfl_sync(ALL_LANES, next, from);
	}
	return state;
}

/* Whoever makes the low word wrap adds the carry, so the sum is exact in any order. */
__device__ __forceinline__ void
combine_atomically(int function, Word *words, GjInt128 state)
{
	if (function == GJ_FUNCTION_MIN)
		atomicMin(reinterpret_cast<long long *>(words), (long long) state.low);
	else if (function == GJ_FUNCTION_MAX)
		atomicMax(reinterpret_cast<long long *>(words), (long long) state.low);
	else
	{
		Word low = atomicAdd(words, Word(state.low)) + state.low;
		Word high = Word(state.high) + (low < state.low);

		if (high != 0)
			atomicAdd(words + 1, high);
	}
}

/* Adds each active lane's row to its group. All lanes must call, the others with an empty row. */
__device__ __forceinline__ void
add_rows(const GroupPass &pass, const GjJoinedRow &row, bool active)
{
	const GjHashLayout &layout = pass.layout;
	uint32_t team = __ballot_sync(ALL_LANES, active);
	uint64_t key[GJ_MAX_KEY_WORDS];
	Word *totals = nullptr;
	Word seen = 0;

	gj_entry_key(&layout, &row, key);
	for (int word = 0; word < gj_entry_key_words(&layout); word++)
		team &= __match_any_sync(ALL_LANES, Word(key[word]));
	if (!active)
		team = 0;
	else if (lanes_before(team) == 0)
		totals = totals_of(pass, key);

	Word rows = combine_team(GJ_FUNCTION_COUNT_ROWS, {row.times, 0}, team).low;

	for (int i = 0; i < layout.aggregate_count; i++)
	{
		int function = layout.functions[i];
		int64_t value;

		if (function == GJ_FUNCTION_COUNT_ROWS)
			continue;

		bool valid = gj_read_field(layout.arguments[i], &row, &value);
		bool any_valid = (__ballot_sync(ALL_LANES, valid) & team) != 0;
		GjInt128 state = combine_team(
			function, valid ? gj_state_of(function, value, row.times) : gj_state_empty(function),
			team);

		if (totals != nullptr && any_valid)
		{
			combine_atomically(function, &totals[GJ_TOTAL_STATES + 2 * i], state);
			seen |= 1u << i;
		}
	}
	if (totals != nullptr)
		atomicAdd(&totals[GJ_TOTAL_ROWS], rows);
	if (seen != 0)
		atomicOr(&totals[GJ_TOTAL_SEEN], seen);
}

__global__ void
__launch_bounds__(BLOCK) match_groups(const GroupPass pass)
{
	__shared__ uint4 tile[MAX_TILE_WORDS / VECTOR_WORDS];
	const GjHashLayout &layout = pass.layout;
	uint32_t rows = load_tile<MAX_TILE_WORDS>(pass.slice, tile);

	for (uint32_t index = threadIdx.x; index < round_up<uint32_t>(rows, WARP); index += BLOCK)
	{
		const uint32_t *record =
			reinterpret_cast<uint32_t *>(tile) + index * pass.slice.record_words;
		uint64_t hash = index < rows ? gj_key_hash(record, layout.key_words) : 0;
		GjJoinedRow row = {};
		uint32_t left = 0;

		if (index < rows && gj_partition_has(pass.table.partition, hash))
			left = gj_join_row(&layout, &pass.table, record,
							   find_slot(layout, pass.table, hash, record), &row);
		while (__any_sync(ALL_LANES, left > 0))
		{
			add_rows(pass, left > 0 ? row : GjJoinedRow{}, left > 0);
			if (left > 0 && --left > 0)
				row.build += layout.payload_words;
		}
	}
}

} // namespace

void
launch_groups(cudaStream_t stream, const GroupPass &pass)
{
	launch(match_groups, {stream, pass.slice.tiles, BLOCK}, pass);
}

} // namespace gj
