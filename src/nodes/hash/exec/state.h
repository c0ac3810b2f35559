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
	int *columns;   /* their indexes among the side's columns */
	int16 *lengths; /* of their types, or 0 for one that is passed by value */
	bool by_value;  /* all the kept columns are passed by value */
} GjHashSide;

/* The block of outer rows, as arrays. Forming tuples would cost more than the rest together. */
typedef struct GjOuterRows
{
	int32 capacity;
	Datum *values; /* the kept columns, row after row */
	bool *nulls;
	bool *matched;
	MemoryContext context; /* of values that are passed by reference */

	/* These two exist only under probes_again. */
	char *keys;
	int32 *refusals; /* for each row, how many pairs of this probe failed the conditions */
} GjOuterRows;

typedef enum GjHashStep
{
	GJ_HASH_FILL,     /* reading a block of outer rows, and probing with it */
	GJ_HASH_PAIRS,    /* going through the engine's pairs */
	GJ_HASH_UNMATCHED /* returning the rows that had no pair, in a left or anti join */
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
	bool wants_one;    /* a semi or anti join: an outer row's first match settles it */
	bool probes_again; /* a row asks for one match, and for more if the conditions reject it */

	GjOuterRows outer;
	GjHashStep step;
	int64 k;          /* the most matches that a row gets in this probe, or 0 for all */
	const char *next; /* what is left of the batch */
	const char *end;
	size_t pair_bytes;
	int32 row; /* the block's next row, in GJ_HASH_UNMATCHED */
} GjHashJoinState;

/* The node's ExecCustomScan: returns its next row, or NULL at the end. */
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
