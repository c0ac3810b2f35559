/*
 * crowds.c
 *		A small table of the positions that come most often.
 *
 * A slot goes to another position only when that has come as often, so a crowd keeps its slot among
 * many single rows. A position is copied only once its hash has come twice.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "executor/match/crowds.h"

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

struct GjCrowds
{
	MemoryContext context;
	int64 k;
	bool keyed;
	size_t bytes;
	size_t step; /* between the words that are hashed */
	uint64 slot_count;
	Slot slots[FLEXIBLE_ARRAY_MEMBER];
};

GjCrowds *
gj_crowds_create(int64 k, bool keyed, size_t position_bytes)
{
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "gpujoin crowds", ALLOCSET_DEFAULT_SIZES);
	size_t slots = Min(MOST_COPY_BYTES / position_bytes, MOST_SLOTS);
	size_t step = position_bytes / sizeof(uint64) / MOST_HASHED_WORDS + 1;
	GjCrowds *crowds = MemoryContextAllocZero(context, sizeof(GjCrowds) + slots * sizeof(Slot));

	*crowds = (GjCrowds){context, k, keyed, position_bytes, step, slots};
	return crowds;
}

void
gj_crowds_destroy(GjCrowds *crowds)
{
	MemoryContextDelete(crowds->context);
}

static inline uint64
mix(uint64 word)
{
	return (word ^ word >> 32) * GOLDEN_RATIO;
}

static bool
is_member(const GjCrowds *crowds, const Crowd *crowd, const void *position, int64 group)
{
	return crowd->group == group && memcmp(crowd->position, position, crowds->bytes) == 0;
}

static bool
join_crowd(GjCrowds *crowds, Slot *slot, const void *position, GjStoredRow codes)
{
	int64 *kept;

	if (slot->crowd == NULL)
	{
		slot->crowd = MemoryContextAlloc(crowds->context, sizeof(Crowd) + crowds->bytes);
		*slot->crowd = (Crowd){.group = codes.group};
		memcpy(slot->crowd->position, position, crowds->bytes);
	}
	slot->credit = Min(slot->credit + 1, MOST_CREDIT);
	kept = slot->crowd->kept;
	if (kept[0] >= crowds->k && (!crowds->keyed || kept[1] >= crowds->k))
		return false;
	kept[crowds->keyed ? mix((uint64) codes.key) >> 63 : 0]++;
	return true;
}

bool
gj_crowds_admit(GjCrowds *crowds, const void *position, GjStoredRow codes)
{
	uint64 hash = mix((uint64) codes.group);
	Slot *slot;

	for (size_t word = 0; word < crowds->bytes / sizeof(uint64); word += crowds->step)
		hash = mix(hash ^ ((const uint64 *) position)[word]);
	slot = &crowds->slots[(hash >> 32) * crowds->slot_count >> 32];

	if (slot->hash == (uint32) hash &&
		(slot->crowd == NULL || is_member(crowds, slot->crowd, position, codes.group)))
		return join_crowd(crowds, slot, position, codes);
	if (--slot->credit < 0)
	{
		if (slot->crowd != NULL)
			pfree(slot->crowd);
		*slot = (Slot){.hash = (uint32) hash};
	}
	return true;
}
