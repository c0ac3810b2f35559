/*
 * sorted_ids.h
 *		Ids that are not integers: as readers send them, and in the order of their ranks.
 *
 * A reader stacks each record's id down from the end of its buffer. An id takes a multiple of eight
 * bytes there. One of variable length has a GjKeyTag above it.
 *
 * A GjIdTable is in slabs, where every process of a job can read it. Each rank has a slot, and all
 * slots are of one size, so finding an id takes no look-up. If the ids differ too much in length
 * for that, a slot instead says where in further slabs its id is.
 */
#ifndef GPUJOIN_COMMON_SORTED_IDS_H
#define GPUJOIN_COMMON_SORTED_IDS_H

#include "common/metric.h"

typedef struct GjKeyTag
{
	uint32_t bytes;
	uint32_t header_bytes; /* the first of them, which do not count in the order */
} GjKeyTag;

/* Asks the engine to order one side's ids, which must be all that its buffers have stacked. */
typedef struct GjIdSort
{
	uint32_t side;        /* a GjSide */
	uint32_t fixed_bytes; /* of every id, or 0 if they have tags */
	uint8_t weights[256]; /* ids are compared byte by byte, each replaced by its weight */
} GjIdSort;

typedef enum GjSlotKind
{
	GJ_SLOT_BIGINT,
	GJ_SLOT_BYTES, /* a uuid, or a text with its header */
	GJ_SLOT_PLACE  /* a GjIdPlace */
} GjSlotKind;

typedef struct GjIdPlace
{
	uint32_t slab;
	uint32_t offset;
} GjIdPlace;

/* It holds no pointers. */
typedef struct GjIdTable
{
	GjSlotKind kind;
	uint32_t slot_bytes;
	uint32_t slots_per_slab;
	uint32_t first_slab; /* the slots' slabs have consecutive numbers */
} GjIdTable;

/* A table, as yet without slabs, for ids with these sizes in bytes. Each is aligned to four. */
static inline GjIdTable
gj_id_table_layout(size_t longest, size_t mean, size_t slab_bytes)
{
	bool is_even = longest <= 2 * mean + 16;
	uint32_t slot_bytes = is_even && longest > 0 ? (longest + 3) / 4 * 4 : sizeof(GjIdPlace);
	GjIdTable table = {is_even ? GJ_SLOT_BYTES : GJ_SLOT_PLACE, slot_bytes,
					   (uint32_t) (slab_bytes / slot_bytes), 0};

	return table;
}

#endif
