/*
 * duplicates.c
 *		A small hash table of the positions that come most often.
 *
 * A slot gains credit from each row of its position and loses it to each other row, so a frequent
 * position keeps its slot among many single rows. A position is copied once its hash comes twice.
 * Most tables have no such position, so while none is seen, only a sample of the rows is looked at.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "nodes/shared/exec/duplicates.h"

#define MOST_SLOTS 4096
#define MOST_COPY_BYTES ((size_t) 8 << 20)
#define MOST_HASHED_WORDS 32
#define MOST_CREDIT 64

/* After so many rows with no repeat, only one in SAMPLED_ROWS is looked at, until one repeats. */
#define QUIET_ROWS 8192
#define SAMPLED_ROWS 13

#define GOLDEN_RATIO UINT64CONST(0x9e3779b97f4a7c15)

typedef struct Repeated
{
	int64 group;

	/* Rows kept, by one bit of the key's hash. Under <>, an outer key rules out only one half. */
	int64 kept[2];
	char position[FLEXIBLE_ARRAY_MEMBER];
} Repeated;

typedef struct Slot
{
	uint32 hash;
	int32 credit;
	Repeated *repeated; /* or NULL */
} Slot;

struct GjDuplicateFilter
{
	MemoryContext context;
	int64 k;
	bool keyed;
	size_t bytes;
	size_t step; /* between the words that are hashed */
	uint64 slot_count;
	uint64 quiet_rows; /* since the last repeat */
	Slot slots[FLEXIBLE_ARRAY_MEMBER];
};

GjDuplicateFilter *
gj_duplicate_filter_create(int64 k, bool keyed, size_t position_bytes)
{
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "gpujoin duplicates", ALLOCSET_DEFAULT_SIZES);
	size_t slots = Min(MOST_COPY_BYTES / position_bytes, MOST_SLOTS);
	size_t step = position_bytes / sizeof(uint64) / MOST_HASHED_WORDS + 1;
	GjDuplicateFilter *duplicates =
		MemoryContextAllocZero(context, sizeof(GjDuplicateFilter) + slots * sizeof(Slot));

	Assert(k > 0 && slots > 0 && position_bytes % sizeof(uint64) == 0);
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
is_member(const GjDuplicateFilter *duplicates, const Repeated *repeated, const void *position,
		  int64 group)
{
	return repeated->group == group && memcmp(repeated->position, position, duplicates->bytes) == 0;
}

static bool
admit_repeated(GjDuplicateFilter *duplicates, Slot *slot, const void *position, GjStoredRow codes)
{
	int64 *kept;

	if (slot->repeated == NULL)
	{
		slot->repeated =
			MemoryContextAlloc(duplicates->context, sizeof(Repeated) + duplicates->bytes);
		*slot->repeated = (Repeated){.group = codes.group};
		memcpy(slot->repeated->position, position, duplicates->bytes);
	}
	duplicates->quiet_rows = 0;
	slot->credit = Min(slot->credit + 1, MOST_CREDIT);
	kept = slot->repeated->kept;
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

	if (++duplicates->quiet_rows > QUIET_ROWS && duplicates->quiet_rows % SAMPLED_ROWS != 0)
		return true;
	for (size_t word = 0; word < duplicates->bytes / sizeof(uint64); word += duplicates->step)
		hash = mix(hash ^ ((const uint64 *) position)[word]);
	slot = &duplicates->slots[(hash >> 32) * duplicates->slot_count >> 32];

	if (slot->hash == (uint32) hash &&
		(slot->repeated == NULL || is_member(duplicates, slot->repeated, position, codes.group)))
		return admit_repeated(duplicates, slot, position, codes);
	if (--slot->credit < 0)
	{
		if (slot->repeated != NULL)
			pfree(slot->repeated);
		*slot = (Slot){.hash = (uint32) hash};
	}
	return true;
}
