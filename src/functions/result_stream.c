/*
 * result_stream.c
 *		Starting a join and fetching its batches.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "functions/indexed/join.h"
#include "functions/result_stream.h"
#include "support/clock.h"

static GjResultStream *
new_stream(GjLoadedJob input)
{
	GjResultStream *join = palloc0(sizeof(GjResultStream));

	join->input = input;
	join->row_bytes = input.job->ticket.result_bytes;
	join->kind = input.job->ticket.kind;
	return join;
}

static GjResultStream *
stream_of(const GjSpec *spec, const GjIndexedResult *result)
{
	GjResultStream *join = palloc(sizeof(GjResultStream));
	size_t row_bytes = gj_spec_result_bytes(spec);

	*join = (GjResultStream){
		result->rows,
		result->rows + result->count * row_bytes,
		row_bytes,
		spec->kind,
		{NULL, {result->id_maps[0], result->id_maps[1]}, result->memory, .readers = 1},
		result->index,
		.closed = true,
		.stats = result->stats};
	return join;
}

/* The rows of a shared join must come from a job, since its leader may take none. */
GjResultStream *
gj_results_begin(const GjJoinRequest *request, bool shared)
{
	double began = gj_seconds();
	GjResolvedJoin resolved = gj_resolve_join(request);
	GjIndexedResult result;
	GjResultStream *join;

	if (!shared && gj_join_on_index(&resolved, &result))
		return stream_of(&resolved.request.spec, &result);
	join = new_stream(gj_load_input(&resolved));
	join->leader = true;
	join->shared = shared;
	join->read_seconds = gj_seconds() - began;
	gj_client_start(join->input.job);
	return join;
}

/* The engine is matching by now, so the time to copy the ids is hidden behind that. */
GjStreamTicket
gj_results_share(GjResultStream *join, bool with_ids)
{
	GjStreamTicket ticket = {join->input.job->ticket};

	Assert(join->leader && join->shared);
	if (with_ids)
	{
		gj_share_ids(&join->input);
		memcpy(ticket.id_maps, join->input.id_maps, sizeof(ticket.id_maps));
	}
	return ticket;
}

GjResultStream *
gj_results_attach(const GjStreamTicket *ticket)
{
	return new_stream((GjLoadedJob){.job = gj_client_attach(&ticket->job),
									.id_maps = {ticket->id_maps[0], ticket->id_maps[1]}});
}

void
gj_results_update_stats(GjResultStream *join)
{
	if (join->leader && !join->closed)
		gj_client_stats(join->input.job, &join->stats);
}

bool
gj_results_fetch(GjResultStream *join)
{
	const char *rows;
	int64 count;

	Assert(join->next == join->end);
	join->ended |= join->closed;
	if (join->ended)
		return false;
	count = gj_client_next(join->input.job, &rows);
	if (count > 0)
	{
		join->next = rows;
		join->end = rows + count * join->row_bytes;
		return true;
	}

	gj_results_update_stats(join);
	join->ended = true;
	join->closed = !join->shared;
	if (join->closed)
		gj_client_close(join->input.job);
	return false;
}

void
gj_results_release(GjResultStream *join)
{
	gj_results_update_stats(join);
	join->next = join->end = NULL;
	join->ended = join->closed = true;
	if (join->input.job != NULL)
		gj_client_close(join->input.job);
	if (join->input.id_memory != NULL)
		MemoryContextDelete(join->input.id_memory->context);
	join->input.id_memory = NULL;
}
