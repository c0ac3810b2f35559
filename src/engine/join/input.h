/*
 * input.h
 *		Buffers of rows as they were put, and the join that a job makes of them.
 */
#ifndef GPUJOIN_ENGINE_JOIN_INPUT_H
#define GPUJOIN_ENGINE_JOIN_INPUT_H

#include "engine/join/join.h"
#include "engine/runtime/run.h"

/* One PUT_ROWS. */
typedef struct GjDelivery
{
	GjBuffer *buffer;
	GjRowsHeader rows;
} GjDelivery;

/* All zeros when empty. */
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

/* Takes over a buffer and returns NULL, or returns a sentence that says why not. */
extern const char *gj_input_add(GjRun *run, const GjSpec *spec, GjInput *input, GjBuffer *buffer,
								GjRowsHeader rows);

/* Gives the buffers back to the pool, and their memory back to the job. */
extern void gj_input_clear(GjRun *run, GjInput *input);

/* The join that a spec asks for, as yet with no rows and no dimensions. */
extern GjJoin gj_join_of(const GjSpec *spec);

/* Gathers one side, and sets the join's dimensions or checks them. False if the run has stopped. */
extern bool gj_input_collect(GjRun *run, const GjSpec *spec, const GjInput *input, GjSide which,
							 GjJoin *join, GjSideRows *side);

#endif
