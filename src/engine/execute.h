/*
 * execute.h
 *		From a job's input to its last batch.
 */
#ifndef GPUJOIN_EXECUTE_H
#define GPUJOIN_EXECUTE_H

#include "engine/run.h"

/* One PUT_ROWS. */
typedef struct GjDelivery
{
	GjBuffer *buffer;
	GjRowsHeader rows;
} GjDelivery;

typedef struct GjInput
{
	GjDelivery *deliveries;
	int32_t count;
} GjInput;

/* May reorder the records within each buffer. */
extern void gj_execute(GjRun *run, const GjSpec *spec, const GjInput *input);

#endif
