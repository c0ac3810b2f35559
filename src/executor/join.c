/*
 * join.c
 *		Starting a join and fetching its batches.
 */
#include "postgres.h"

#include "portability/instr_time.h"
#include "utils/memutils.h"

#include "executor/join.h"

static GjJoin *
new_join(GjInput input)
{
	GjJoin *join = palloc0(sizeof(GjJoin));

	join->input = input;
	join->row_bytes = gj_result_bytes(input.job->ticket.kind);
	return join;
}

GjJoin *
gj_join_begin(const GjJoinRequest *request, bool shared)
{
	instr_time began;
	instr_time elapsed;
	GjJoin *join;

	INSTR_TIME_SET_CURRENT(began);
	join = new_join(gj_load_input(request));
	INSTR_TIME_SET_CURRENT(elapsed);
	INSTR_TIME_SUBTRACT(elapsed, began);

	join->leader = true;
	join->shared = shared;
	join->read_seconds = INSTR_TIME_GET_DOUBLE(elapsed);
	gj_job_start(join->input.job);
	return join;
}

GjJoin *
gj_join_attach(const GjTicket *ticket)
{
	return new_join((GjInput){.job = gj_job_attach(ticket)});
}

void
gj_join_update_stats(GjJoin *join)
{
	if (join->leader && !join->closed)
		gj_job_stats(join->input.job, &join->stats);
}

bool
gj_join_fetch(GjJoin *join)
{
	const char *rows;
	int64 count;

	if (join->ended)
		return false;
	count = gj_job_next(join->input.job, &rows);
	if (count > 0)
	{
		join->next = rows;
		join->end = rows + count * join->row_bytes;
		return true;
	}

	gj_join_update_stats(join);
	join->ended = true;
	join->closed = !join->shared;
	if (join->closed)
		gj_job_close(join->input.job);
	return false;
}

void
gj_join_release(GjJoin *join)
{
	gj_join_update_stats(join);
	join->next = join->end = NULL;
	join->ended = join->closed = true;
	gj_job_close(join->input.job);
	if (join->input.id_memory != NULL)
		MemoryContextReset(join->input.id_memory);
}
