/*
 * key.c
 *		Packing keys of several parts, and keys whose parts are narrower than their type.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "utils/uuid.h"

#include "nodes/hash/exec/key.h"
#include "tables/keys.h"

StaticAssertDecl(UUID_LEN == GJ_WIDEST_KEY && sizeof(uint128) == GJ_WIDEST_KEY, "widest key");

static int
total_width(List *widths)
{
	int total = 0;
	ListCell *cell;

	foreach (cell, widths)
		total += lfirst_int(cell);
	return total;
}

bool
gj_key_is_folded(List *widths)
{
	return total_width(widths) > GJ_WIDEST_KEY;
}

int
gj_key_bytes(List *widths)
{
	int total = total_width(widths);

	return total <= 4 ? 4 : total <= 8 || total > GJ_WIDEST_KEY ? 8 : GJ_WIDEST_KEY;
}

void
gj_key_packer_init(GjKeyPacker *packer, List *expressions, List *widths, PlanState *node)
{
	GjKeyPart *parts = palloc(list_length(widths) * sizeof(GjKeyPart));
	int bytes = gj_key_bytes(widths);

	Assert(widths != NIL && list_length(expressions) == list_length(widths));
	for (int i = 0; i < list_length(widths); i++)
		parts[i] =
			(GjKeyPart){gj_make_operand(list_nth(expressions, i), node), list_nth_int(widths, i)};
	*packer = (GjKeyPacker){.parts = parts,
							.count = list_length(widths),
							.key_bytes = bytes,
							.folded = gj_key_is_folded(widths),
							.whole = list_length(widths) == 1 && bytes != UUID_LEN &&
									 parts->width == bytes && parts->operand.type.length == bytes};
}

/* Sets *bits to a part's value, cut to the part's width. Returns false if it does not fit. */
static inline bool
part_bits(const GjKeyPart *part, Datum value, uint128 *bits)
{
	int spare = (int) (sizeof(int64) - part->width) * BITS_PER_BYTE;
	int64 integer;

	if (part->width == UUID_LEN)
	{
		memcpy(bits, DatumGetUUIDP(value), UUID_LEN);
		return true;
	}
	Assert(part->width >= 1 && spare >= 0);
	integer = gj_integer_key(&part->operand.type, value);
	*bits = (uint64) integer << spare >> spare;
	return (int64) ((uint64) integer << spare) >> spare == integer;
}

bool
gj_pack_parts(const GjKeyPacker *packer, ExprContext *context, char *key)
{
	uint128 packed = 0;

	for (int i = 0; i < packer->count; i++)
	{
		const GjKeyPart *part = &packer->parts[i];
		NullableDatum datum = gj_evaluate(&part->operand, context);
		uint128 bits;

		if (datum.isnull || !part_bits(part, datum.value, &bits))
			return false;
		if (packer->folded)
			packed = hash_bytes_extended((unsigned char *) &bits, sizeof(bits), (uint64) packed);
		else
			packed = i == 0 ? bits : packed << (part->width * BITS_PER_BYTE) | bits;
	}

	if (packer->key_bytes == sizeof(uint32))
		memcpy(key, &(uint32){(uint32) packed}, sizeof(uint32));
	else if (packer->key_bytes == sizeof(uint64))
		memcpy(key, &(uint64){(uint64) packed}, sizeof(uint64));
	else
		memcpy(key, &packed, sizeof(packed));
	return true;
}
