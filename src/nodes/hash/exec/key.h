/*
 * key.h
 *		Packing a row's join keys into the engine's key of 4, 8 or 16 bytes.
 *
 * Each part is an integer, a uuid or a hash, and has a width in bytes on which both sides agree.
 * Parts that are too wide together are folded into one hash. ../plan/keys.h finds the parts,
 * and says which equalities must be checked again.
 */
#ifndef GPUJOIN_NODES_HASH_EXEC_KEY_H
#define GPUJOIN_NODES_HASH_EXEC_KEY_H

#include "nodes/shared/exec/operand.h"

#define GJ_WIDEST_KEY 16

typedef struct GjKeyPart
{
	GjOperand operand;
	int width;
} GjKeyPart;

typedef struct GjKeyPacker
{
	GjKeyPart *parts;
	int count;
	int key_bytes;
	bool folded;
	bool whole; /* the key is one integer of its own size */
} GjKeyPacker;

/* Given the parts' widths, as a list of integers: whether the key is a hash, and its size. */
extern bool gj_key_is_folded(List *widths);
extern int gj_key_bytes(List *widths);

/* Prepares to pack one side's keys. The expressions refer to the node's scan tuple. */
extern void gj_key_packer_init(GjKeyPacker *packer, List *expressions, List *widths,
							   PlanState *node);

/* The general case of gj_pack_key(). */
extern bool gj_pack_parts(const GjKeyPacker *packer, ExprContext *context, char *key);

/*
 * Writes the key of the row in the scan tuple to key, which need not be aligned. Returns false if
 * the row can match nothing: a part is NULL, or beyond the range of the other side's type.
 */
static inline bool
gj_pack_key(const GjKeyPacker *packer, ExprContext *context, char *key)
{
	NullableDatum datum;

	if (!packer->whole)
		return gj_pack_parts(packer, context, key);
	datum = gj_evaluate(&packer->parts->operand, context);
	if (datum.isnull)
		return false;
	if (packer->key_bytes == sizeof(uint32))
		memcpy(key, &(uint32){DatumGetUInt32(datum.value)}, sizeof(uint32));
	else
		memcpy(key, &(uint64){DatumGetUInt64(datum.value)}, sizeof(uint64));
	return true;
}

#endif
