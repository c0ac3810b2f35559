/*
 * layout.c
 *		Checks a client's description of a hash join, and works out its offsets and sizes.
 */
#include "engine/hash/layout.h"

#include <assert.h>

#define WORD_BYTES ((int) sizeof(uint32_t))

/* A slot is a multiple of this, so one of 16 bytes is one load and lies in one cache line. */
#define SLOT_STEP_WORDS 4

static_assert(1u << (GJ_MAX_COLUMNS - 1) < GJ_NULL_KEY, "a column's null bit is not the key's");
static_assert(GJ_MAX_AGGREGATES <= 32 && GJ_MAX_GROUP_COLUMNS <= 32, "null bits fit in a word");

static bool
pairs_are_valid(const GjEquality *equality)
{
	const GjRecordFormat *build = &equality->formats[GJ_SIDE_BUILD];
	const GjRecordFormat *probe = &equality->formats[GJ_SIDE_PROBE];

	return equality->type <= GJ_JOIN_SEMI && probe->id_bytes == 4 &&
		   (build->id_bytes == 0 || build->id_bytes == 4 || build->id_bytes == 8) &&
		   build->nullable + build->column_count + probe->nullable + probe->column_count == 0;
}

static bool
columns_are_valid(const GjRecordFormat *format)
{
	bool valid =
		format->id_bytes == 0 && format->nullable <= 1 && format->column_count <= GJ_MAX_COLUMNS;

	for (int i = 0; valid && i < format->column_count; i++)
		valid = format->column_bytes[i] == 4 || format->column_bytes[i] == 8;
	return valid;
}

static bool
column_exists(const GjEquality *equality, GjColumnRef ref)
{
	return ref.side < GJ_SIDE_COUNT && ref.column < equality->formats[ref.side].column_count;
}

static bool
shows_build_rows(const GjEquality *equality)
{
	return equality->type == GJ_JOIN_INNER || equality->type == GJ_JOIN_LEFT;
}

static bool
fusion_is_valid(const GjEquality *equality)
{
	const GjRecordFormat *build = &equality->formats[GJ_SIDE_BUILD];
	bool valid = equality->type < GJ_JOIN_TYPE_COUNT && columns_are_valid(build) &&
				 columns_are_valid(&equality->formats[GJ_SIDE_PROBE]) &&
				 (shows_build_rows(equality) || build->column_count == 0) &&
				 equality->group_count <= GJ_MAX_GROUP_COLUMNS &&
				 equality->aggregate_count <= GJ_MAX_AGGREGATES;

	for (int i = 0; valid && i < equality->group_count; i++)
		valid = column_exists(equality, equality->groups[i]);
	for (int i = 0; valid && i < equality->aggregate_count; i++)
	{
		GjAggregate aggregate = equality->aggregates[i];

		valid = aggregate.function == GJ_FUNCTION_COUNT_ROWS ||
				(aggregate.function < GJ_FUNCTION_COUNT && column_exists(equality, aggregate.of));
	}
	return valid;
}

bool
gj_equality_is_valid(const GjEquality *equality)
{
	return (equality->key_bytes == 4 || equality->key_bytes == 8 || equality->key_bytes == 16) &&
		   (gj_equality_is_fused(equality) ? fusion_is_valid(equality) : pairs_are_valid(equality));
}

static uint8_t
word_of(const GjEquality *equality, GjSide side, int column)
{
	size_t start = side == GJ_SIDE_BUILD ? equality->key_bytes : 0;

	return (uint8_t) ((gj_equality_column_offset(equality, side, column) - start) / WORD_BYTES);
}

static GjField
field_of(const GjEquality *equality, GjColumnRef ref)
{
	const GjRecordFormat *format = &equality->formats[ref.side];

	return (GjField){
		.side = ref.side,
		.word = word_of(equality, ref.side, ref.column),
		.wide = format->column_bytes[ref.column] == sizeof(int64_t),
		.nulls_word = format->nullable ? word_of(equality, ref.side, format->column_count) : 0,
		.null_bit = format->nullable ? 1u << ref.column : 0,
	};
}

GjHashLayout
gj_hash_layout(const GjEquality *equality)
{
	const GjRecordFormat *build = &equality->formats[GJ_SIDE_BUILD];
	GjHashLayout layout = {.type = equality->type,
						   .fused = gj_equality_is_fused(equality),
						   .keeps_duplicates = shows_build_rows(equality),
						   .key_words = equality->key_bytes / WORD_BYTES,
						   .group_count = equality->group_count,
						   .aggregate_count = equality->aggregate_count,
						   .result_bytes = (int) gj_equality_result_bytes(equality)};

	for (GjSide side = 0; side < GJ_SIDE_COUNT; side++)
	{
		layout.nullable[side] = equality->formats[side].nullable;
		layout.record_words[side] = (int) gj_equality_record_bytes(equality, side) / WORD_BYTES;
		assert(layout.record_words[side] <= GJ_MAX_RECORD_WORDS);
	}
	if (build->id_bytes + build->column_count > 0)
		layout.payload_words = layout.record_words[GJ_SIDE_BUILD] - layout.key_words;
	layout.slot_words =
		((layout.key_words + layout.payload_words) / SLOT_STEP_WORDS + 1) * SLOT_STEP_WORDS;

	for (int i = 0; i < equality->group_count; i++)
		layout.groups[i] = field_of(equality, equality->groups[i]);
	for (int i = 0; i < equality->aggregate_count; i++)
	{
		layout.functions[i] = equality->aggregates[i].function;
		if (layout.functions[i] != GJ_FUNCTION_COUNT_ROWS)
			layout.arguments[i] = field_of(equality, equality->aggregates[i].of);
	}
	return layout;
}
