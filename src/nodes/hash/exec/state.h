/*
 * state.h
 *		The state of a GpuHashJoin, for the files of this folder.
 *
 * A pair from the engine has an outer row's index in the block, and an inner row's id.
 */
#ifndef GPUJOIN_NODES_HASH_EXEC_STATE_H
#define GPUJOIN_NODES_HASH_EXEC_STATE_H

#include "nodes/hash/exec/key.h"
#include "nodes/shared/exec/join_state.h"

typedef struct GjHashSide
{
	GjKeyPacker packer;
	int count;      /* of the columns that are kept for use after matching */
	int *columns;   /* counted from the side's first */
	int16 *lengths; /* of their types, or 0 for one that is passed by value */
	bool by_value;  /* all are */
} GjHashSide;

/* The rows of the matcher's block. Forming tuples would cost more than all else that they need. */
typedef struct GjOuterRows
{
	int32 capacity;
	Datum *values; /* the kept columns, row after row */
	bool *nulls;
	bool *matched;
	MemoryContext context; /* of values that are passed by reference */

	/* Only if a row may have to probe again. */
	char *keys;
	int32 *refusals; /* its pairs in this probe that the conditions turned down */
} GjOuterRows;

typedef enum GjHashStep
{
	GJ_HASH_FILL,
	GJ_HASH_PAIRS,
	GJ_HASH_UNMATCHED
} GjHashStep;

typedef struct GjHashJoinState
{
	GjJoinState join_state;
	JoinType type;
	GjEquality equality;
	GjHashSide sides[GJ_SIDE_COUNT];
	int id_bits; /* that each kept inner column has in an id, or 0 if the rows are all stored */
	ExprState *recheck;
	ExprState *join_filter;
	bool wants_one;    /* a row's first match settles it */
	bool probes_again; /* and so it asks for a few, and for more if they are all turned down */

	GjOuterRows outer;
	GjHashStep step;
	int64 k;          /* the most matches that a row gets in this probe, or 0 for all */
	const char *next; /* what is left of the batch */
	const char *end;
	size_t pair_bytes;
	int32 row; /* the next to look at for having no match */
} GjHashJoinState;

/* The next row, or NULL at the end. */
extern TupleTableSlot *gj_hash_join_next(CustomScanState *node);

/* The writer of a side's records, for the job that is now open. */
static inline GjRowWriter *
gj_hash_writer(GjHashJoinState *join, GjSide side)
{
	GjRowWriter *writer = &join->join_state.sides[side].writer;

	if (writer->job == NULL)
		gj_writer_init(writer, join->join_state.job, side, 0,
					   gj_equality_record_bytes(&join->equality, side));
	return writer;
}

#endif
