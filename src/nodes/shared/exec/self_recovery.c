/*
 * self_recovery.c
 *		The vote on a self probe's pairs, and the marks on the rows whose neighbours have come.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "nodes/shared/exec/join_state.h"

static bool
is_nearest(const GjJoinState *join_state)
{
	return join_state->spec.kind == GJ_JOB_NEAREST;
}

/*
 * A member may have to sweep the whole store, so a process is none until it has mapped the slabs.
 */
static bool
enter_nearest(GjJoinState *join_state, int64 k, bool *is_off)
{
	GjSharedBuild *shared = join_state->shared;
	GjSelfProgress *progress = &shared->self_progress;
	const char *unwanted;
	bool is_ready;
	bool enters;

	gj_client_self_probe(join_state->job, k);
	is_ready = gj_build_map_slabs(join_state);

	SpinLockAcquire(&shared->lock);
	*is_off = progress->is_off |= !is_ready && !progress->has_begun;
	enters = is_ready && !progress->is_off && !progress->is_over;
	progress->members += enters;
	SpinLockRelease(&shared->lock);

	while (!enters && !gj_is_stopped(join_state) && gj_client_next(join_state->job, &unwanted) > 0)
		CHECK_FOR_INTERRUPTS();
	return enters;
}

bool
gj_self_join_enter(GjJoinState *join_state, int64 k)
{
	GjVote *vote = &join_state->shared->vote;
	bool enters;
	bool is_off;

	if (is_nearest(join_state))
		enters = enter_nearest(join_state, k, &is_off);
	else
	{
		enters = gj_vote_enter(vote);
		is_off = !enters && vote->failed;
		if (enters)
			gj_client_self_probe(join_state->job, k);
	}
	if (!enters)
		join_state->self.step = is_off ? GJ_SELF_OFF : GJ_SELF_DEFERRED;
	return enters;
}

static int64
secure_pairs(GjJoinState *join_state, int64 count)
{
	GjVote *vote = &join_state->shared->vote;

	if (join_state->block.probing && !vote->failed)
		return count;
	(void) gj_vote_cast(vote,
						count >= 0 && !gj_is_stopped(join_state) && !join_state->job->declined);
	join_state->block.probing = false;
	if (vote->failed)
	{
		join_state->self.step = GJ_SELF_OFF;
		join_state->block.count = 0;
	}
	else if (count == 0)
		gj_self_join_advance(join_state, true);
	return vote->failed ? 0 : count;
}

static void
defer_unmarked_rows(GjJoinState *join_state)
{
	GjStore *store = &join_state->sides[GJ_INNER].store;
	GjChunkCursor cursor = gj_store_scan(store, GJ_ROW_USABLE);

	for (int64 handle; (handle = gj_store_next(store, &cursor)) != 0;)
	{
		CHECK_FOR_INTERRUPTS();
		if (!gj_store_is_marked(store, handle))
			gj_self_join_defer(&join_state->self, handle);
	}
}

static int64
secure_neighbors(GjJoinState *join_state, int64 count)
{
	GjSharedBuild *shared = join_state->shared;
	GjSelfProgress *progress = &shared->self_progress;
	bool failed = count == 0 && gj_is_stopped(join_state);
	bool is_off;
	bool sweeps = false;

	SpinLockAcquire(&shared->lock);
	progress->is_off |= !progress->has_begun && (failed || join_state->job->declined);
	is_off = progress->is_off;
	progress->has_begun = !is_off;
	progress->failed |= failed;
	if (count == 0 && --progress->members == 0)
	{
		progress->is_over = true;
		sweeps = progress->failed && !is_off;
	}
	SpinLockRelease(&shared->lock);

	if (is_off)
	{
		join_state->self.step = GJ_SELF_OFF;
		join_state->block.probing = false;
		return 0;
	}
	if (sweeps)
		defer_unmarked_rows(join_state);
	gj_self_join_advance(join_state, count == 0);
	return count;
}

int64
gj_self_join_secure(GjJoinState *join_state, int64 count)
{
	return is_nearest(join_state) ? secure_neighbors(join_state, count)
								  : secure_pairs(join_state, count);
}
