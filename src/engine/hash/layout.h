/*
 * layout.h
 *		A GjEquality worked out into offsets and sizes, which the CPU and the kernels share.
 *
 * Records and slots are counted in 32-bit words. A build record's payload is what follows its key.
 */
#ifndef GPUJOIN_ENGINE_HASH_LAYOUT_H
#define GPUJOIN_ENGINE_HASH_LAYOUT_H

#include "common/protocol.h"

#define GJ_MAX_RECORD_WORDS (4 + 2 * GJ_MAX_COLUMNS + 1)

/* Where a column lies within a probe record or a build payload. */
typedef struct GjField
{
	uint8_t side;
	uint8_t word;
	uint8_t wide; /* 8 bytes rather than 4 */
	uint8_t nulls_word;
	uint32_t null_bit; /* in the word at nulls_word, or 0 if the side has no NULLs */
} GjField;

typedef struct GjHashLayout
{
	GjJoinType type;
	bool fused;            /* the join returns aggregates, not pairs */
	bool keeps_duplicates; /* of a build key; otherwise the first is enough */
	bool nullable[GJ_SIDE_COUNT];
	int key_words;
	int record_words[GJ_SIDE_COUNT];
	int payload_words;
	int slot_words;

	int group_count;
	int aggregate_count;
	GjField groups[GJ_MAX_GROUP_COLUMNS];
	GjField arguments[GJ_MAX_AGGREGATES];
	uint8_t functions[GJ_MAX_AGGREGATES];
	int result_bytes;
} GjHashLayout;

extern bool gj_equality_is_valid(const GjEquality *equality);
extern GjHashLayout gj_hash_layout(const GjEquality *equality);

GJ_INLINE bool
gj_key_is_null(const GjHashLayout *layout, GjSide side, const uint32_t *record)
{
	return layout->nullable[side] && (record[layout->record_words[side] - 1] & GJ_NULL_KEY) != 0;
}

GJ_INLINE void
gj_copy_words(uint32_t *to, const uint32_t *from, int words)
{
	for (int word = 0; word < words; word++)
		to[word] = from[word];
}

#endif
