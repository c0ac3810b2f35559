/*
 * duplicates.c
 *		A small table of the positions that come most often.
 *
 * A slot goes to another position only when that has come as often, so a crowd keeps its slot among
 * many single rows. A position is copied only once its hash has come twice.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "nodes/shared/exec/duplicates.h"

#define MOST_SLOTS 4096
#define MOST_COPY_BYTES ((size_t) 8 << 20)
#define MOST_HASHED_WORDS 32
#define MOST_CREDIT 64
#define GOLDEN_RATIO UINT64CONST(0x9e3779b97f4a7c15)

typedef struct Crowd
{
	int64 group;

	/* By a bit of the key's hash. An outer row's key rules out rows of only one of the two. */
	int64 kept[2];
	char position[FLEXIBLE_ARRAY_MEMBER];
} Crowd;

typedef struct Slot
{
	uint32 hash;
	int32 credit;
	Crowd *crowd; /* or NULL */
} Slot;

struct GjDuplicateFilter
{
	MemoryContext context;
	int64 k;
	bool keyed;
	size_t bytes;
	size_t step; /* between the words that are hashed */
	uint64 slot_count;
	Slot slots[FLEXIBLE_ARRAY_MEMBER];
};

GjDuplicateFilter *
gj_duplicate_filter_create(int64 k, bool keyed, size_t position_bytes)
{
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "gpujoin crowds", ALLOCSET_DEFAULT_SIZES);
	size_t slots = Min(MOST_COPY_BYTES / position_bytes, MOST_SLOTS);
	size_t step = position_bytes / sizeof(uint64) / MOST_HASHED_WORDS + 1;
	GjDuplicateFilter *duplicates =
		MemoryContextAllocZero(context, sizeof(GjDuplicateFilter) + slots * sizeof(Slot));

	*duplicates = (GjDuplicateFilter){context, k, keyed, position_bytes, step, slots};
	return duplicates;
}

void
gj_duplicate_filter_destroy(GjDuplicateFilter *duplicates)
{
	MemoryContextDelete(duplicates->context);
}

static inline uint64
mix(uint64 word)
{
	return (word ^ word >> 32) * GOLDEN_RATIO;
}

static bool
is_member(const GjDuplicateFilter *duplicates, const Crowd *crowd, const void *position,
		  int64 group)
{
	return crowd->group == group && memcmp(crowd->position, position, duplicates->bytes) == 0;
}

static bool
join_crowd(GjDuplicateFilter *duplicates, Slot *slot, const void *position, GjStoredRow codes)
{
	int64 *kept;

	if (slot->crowd == NULL)
	{
		slot->crowd = MemoryContextAlloc(duplicates->context, sizeof(Crowd) + duplicates->bytes);
		*slot->crowd = (Crowd){.group = codes.group};
		memcpy(slot->crowd->position, position, duplicates->bytes);
	}
	slot->credit = Min(slot->credit + 1, MOST_CREDIT);
	kept = slot->crowd->kept;
	if (kept[0] >= duplicates->k && (!duplicates->keyed || kept[1] >= duplicates->k))
		return false;
	kept[duplicates->keyed ? mix((uint64) codes.key) >> 63 : 0]++;
	return true;
}

bool
gj_duplicate_filter_admit(GjDuplicateFilter *duplicates, const void *position, GjStoredRow codes)
{
	uint64 hash = mix((uint64) codes.group);
	Slot *slot;

	for (size_t word = 0; word < duplicates->bytes / sizeof(uint64); word += duplicates->step)
		hash = mix(hash ^ ((const uint64 *) position)[word]);
	slot = &duplicates->slots[(hash >> 32) * duplicates->slot_count >> 32];

	if (slot->hash == (uint32) hash &&
		(slot->crowd == NULL || is_member(duplicates, slot->crowd, position, codes.group)))
		return join_crowd(duplicates, slot, position, codes);
	if (--slot->credit < 0)
	{
		if (slot->crowd != NULL)
			pfree(slot->crowd);
		*slot = (Slot){.hash = (uint32) hash};
	}
	return true;
}
