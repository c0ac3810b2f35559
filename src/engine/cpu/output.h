/*
 * output.h
 *		One thread's results, on their way into batches.
 */
#ifndef GPUJOIN_ENGINE_CPU_OUTPUT_H
#define GPUJOIN_ENGINE_CPU_OUTPUT_H

#include "engine/runtime/run.h"

/* Starts with run set and the rest zero. */
typedef struct GjOutput
{
	GjRun *run;
	GjBuffer *buffer; /* or NULL */
	int64_t rows;
	int64_t capacity; /* 0 without a buffer */
	double opened;    /* when the buffer was acquired */
} GjOutput;

/* Publishes the batch in hand, if any. */
extern void gj_output_flush(GjOutput *output);

/* Publishes the batch in hand if it has been open for a while and a consumer is waiting. */
extern void gj_output_offer(GjOutput *output);

/* Publishes the batch in hand and waits for another buffer. False if the run was stopped. */
extern bool gj_output_turn(GjOutput *output);

/* Room for one row of the given size, or NULL if the run was stopped. */
static inline void *
gj_output_row(GjOutput *output, size_t bytes)
{
	if (output->rows == output->capacity && !gj_output_turn(output))
		return NULL;
	return output->buffer->memory + output->rows++ * bytes;
}

#endif
