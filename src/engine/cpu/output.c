/*
 * output.c
 *		Decides when a thread's batch of results is published.
 */
#include "engine/cpu/output.h"

/* A batch stays open this long: short enough for a LIMIT, long enough to make large batches. */
#define PATIENCE_SECONDS 0.003

void
gj_output_flush(GjOutput *output)
{
	if (output->buffer != NULL)
		gj_run_publish(output->run, output->buffer, output->rows);
	*output = (GjOutput){.run = output->run};
}

void
gj_output_offer(GjOutput *output)
{
	if (output->buffer != NULL && gj_now() - output->opened > PATIENCE_SECONDS &&
		gj_run_starved(output->run))
		gj_output_flush(output);
}

bool
gj_output_turn(GjOutput *output)
{
	gj_output_flush(output);
	output->buffer = gj_run_acquire(output->run);
	if (output->buffer == NULL)
		return false;
	output->capacity = gj_run_next_batch_rows(output->run);
	output->opened = gj_now();
	return true;
}
