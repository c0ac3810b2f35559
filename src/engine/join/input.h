/*
 * input.h
 *		Buffers of rows as they were put, and the join that a job makes of them.
 */
#ifndef GPUJOIN_ENGINE_JOIN_INPUT_H
#define GPUJOIN_ENGINE_JOIN_INPUT_H

#include "engine/join/join.h"
#include "engine/runtime/run.h"

/* The buffer of one GJ_OP_PUT_ROWS request. */
typedef struct GjDelivery
{
	GjBuffer *buffer;
	GjRowsHeader rows;
} GjDelivery;

/* The buffers that were put for a job, or for one probe. All zeros when empty. */
typedef struct GjInput
{
	GjDelivery *deliveries;
	int32_t count;
	int32_t capacity;
	int64_t rows[GJ_SIDE_COUNT];
	int64_t bytes;
} GjInput;

/* The rows of one side: those with a position, and those that can meet nothing. */
typedef struct GjSideRows
{
	GjRows placed;
	GjRows unplaced;
} GjSideRows;

/* Adds a buffer to input, which then owns it, and returns NULL. Or returns why it is refused. */
extern const char *gj_input_add(GjRun *run, const GjSpec *spec, GjInput *input, GjBuffer *buffer,
								GjRowsHeader rows);

/* Whether work on such rows is worth starting while others are still being read. */
extern bool gj_input_may_overlap(const GjSpec *spec, GjRowsHeader rows);

/* Gives the buffers back to the pool, and their memory back to the job. */
extern void gj_input_clear(GjRun *run, GjInput *input);

/* The join that a spec asks for, as yet with no rows and no dimensions. */
extern GjJoin gj_join_of(const GjSpec *spec);

/* Gathers one side of input, and sets or checks join's dimensions. False if the run stopped. */
extern bool gj_input_collect(GjRun *run, const GjSpec *spec, const GjInput *input, GjSide which,
							 GjJoin *join, GjSideRows *side);

#endif
