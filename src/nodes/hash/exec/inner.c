/*
 * inner.c
 *		Reading a GpuHashJoin's inner rows into the build.
 */
#include "postgres.h"

#include "nodes/hash/exec/inner.h"
#include "support/ensure.h"

StaticAssertDecl(sizeof(Datum) * BITS_PER_BYTE == GJ_ID_BITS, "an id is packed from Datums");

/* Packs the kept columns into *id. Returns false if one is NULL or needs more than id_bits. */
static inline bool
pack_columns(const GjHashJoinState *join, int64 *id)
{
	const GjHashSide *kept = &join->sides[GJ_INNER];
	const GjMatchSide *side = &join->join_state.sides[GJ_INNER];
	int spare = GJ_ID_BITS - join->id_bits;
	uint64 packed = 1;

	if (join->id_bits == 0)
		return false;
	for (int i = 0; i < kept->count; i++)
	{
		int64 value = (int64) side->values[kept->columns[i]];
		uint64 raised = (uint64) value << spare;

		if (side->nulls[kept->columns[i]] || (int64) raised >> spare != value)
			return false;
		packed |= raised >> (i * join->id_bits);
	}
	*id = (int64) packed;
	return true;
}

/* Stores the inner row, with NULLs for the columns that are not kept, and returns its handle. */
static int64
store_row(GjHashJoinState *join)
{
	const GjHashSide *kept = &join->sides[GJ_INNER];
	GjMatchSide *side = &join->join_state.sides[GJ_INNER];
	int64 handle;

	for (int column = 0, i = 0; column < side->store.columns->natts; column++)
		if (i < kept->count && kept->columns[i] == column)
			i++;
		else
			side->nulls[column] = true;
	handle = gj_side_store(side, GJ_ROW_USABLE);
	GJ_ENSURE(gj_id_is_handle(handle));
	return handle;
}

void
gj_hash_read_inner(GjJoinState *join_state)
{
	GjHashJoinState *join = (GjHashJoinState *) join_state;
	const GjHashSide *kept = &join->sides[GJ_INNER];
	GjRowWriter *writer = gj_hash_writer(join, GJ_INNER);
	ExprContext *context = join_state->css.ss.ps.ps_ExprContext;

	while (!gj_job_has_failed(join_state) && gj_side_fetch(&join_state->sides[GJ_INNER]))
	{
		char *record = gj_writer_reserve(writer, 0);
		int64 id;

		if (!gj_pack_key(&kept->packer, context, record))
			continue;
		if (kept->count > 0)
		{
			if (!pack_columns(join, &id))
				id = store_row(join);
			memcpy(record + kept->packer.key_bytes, &id, sizeof(id));
		}
		gj_writer_commit(writer, 0);
		join_state->inner.rows[GJ_ROW_USABLE]++;
	}
}
