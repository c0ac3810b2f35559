/*
 * foresight.c
 *		Takes a batch of outer rows, notes their positions, and puts the rows back in the queue.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "nodes/adaptive/exec/foresight.h"

GjForesight *
gj_foresight_create(const GjJoinState *join_state)
{
	const GjMatchOptions *options = &join_state->plan.options;
	GjForesight *foresight;

	if (!options->forecast.searches_index || options->can_fail[GJ_OUTER])
		return NULL;
	foresight = palloc0(sizeof(GjForesight));
	foresight->context = AllocSetContextCreate(CurrentMemoryContext, "gpujoin coming values",
											   ALLOCSET_DEFAULT_SIZES);
	return foresight;
}

void
gj_foresight_forget(GjForesight *foresight)
{
	foresight->coming.count = foresight->coming.present = 0;
}

/* Of the outer row in the scan tuple, which keeps it detoasted. */
static GjComingValue
read_value(GjForesight *foresight, GjMatchSide *side)
{
	GjPositionReader *reader = &side->position_reader;
	MemoryContext outer = MemoryContextSwitchTo(side->context->ecxt_per_tuple_memory);
	GjValueFormat format = {0};
	char *position = NULL;

	if (gj_side_examine(side, true, &format) == GJ_ROW_USABLE)
		position = MemoryContextAlloc(foresight->context,
									  gj_position_bytes(reader->position.element, format.dims));
	if (position != NULL && gj_position_reader_write(reader, position) != GJ_ROW_USABLE)
		position = NULL;
	MemoryContextSwitchTo(outer);
	return (GjComingValue){format.dims, position};
}

/* A query that may stop early gets no more rows read ahead than it has used. */
void
gj_foresight_advance(GjForesight *foresight, GjJoinState *join_state)
{
	GjComingValues *coming = &foresight->coming;
	GjMatchSide *side = &join_state->sides[GJ_OUTER];
	int64 most =
		Min(join_state->is_read_whole ? GJ_CACHE_BATCH : join_state->native_rows, GJ_CACHE_BATCH);

	if (++coming->present < coming->count)
		return;
	gj_foresight_forget(foresight);
	MemoryContextReset(foresight->context);
	while (coming->count < most && gj_side_fetch(side))
	{
		coming->values[coming->count++] = read_value(foresight, side);
		gj_row_queue_give_back(&join_state->fallback.queue);
	}
	gj_side_pause(side);
	gj_row_queue_publish(&join_state->fallback.queue);
}

double
gj_foresight_settle(GjForesight *foresight)
{
	GjComingValues *coming = &foresight->coming;
	double seconds = coming->owed - coming->paid_ahead;

	coming->owed = coming->paid_ahead = 0;
	return seconds;
}
