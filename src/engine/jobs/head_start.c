/*
 * head_start.c
 *		Matches a self-join in rounds: the new rows with each other, and then with all before them.
 *
 * A round begins when half of the rows that the last one left have come. Its pairs are held back
 * until the job has started and its ids are checked. A round that has no room for more waits.
 */
#include "engine/jobs/head_start.h"

#include <stdatomic.h>

#include "engine/join/mirror.h"
#include "engine/join/rows.h"
#include "engine/match/match.h"
#include "engine/runtime/run_control.h"

/* A round plans and indexes anew, which is lost unless reading goes on for this long. */
#define LEAST_SECONDS_LEFT 0.25
#define LEAST_ROUND_SHARE (1.0 / 20)

/* The pairs that may be held back, for each row. They take under a tenth of the rows' memory. */
#define HELD_PER_ROW 1

#define SECONDS_BETWEEN_LOOKS 0.01

struct GjHeadStart
{
	GjRun *run; /* the job's */
	GjSpec spec;
	GjKeptAxes axes;
	double opened;
	double rows_offered; /* at the last round, with those that have no position */

	/* The last round, of rows [begin, join.build.count). */
	GjRun *helper; /* or NULL before the first */
	GjJoin join;
	int64_t begin;
	pthread_t thread;
	bool has_thread;
	atomic_bool busy;

	pthread_mutex_t lock; /* guards the rest */
	pthread_cond_t released;
	bool is_released;
	GjMatch *held;
	int64_t held_count;
	int64_t held_room;
};

/* What a sink of pairs needs. */
typedef struct Round
{
	GjHeadStart *head;
	GjRun *run;
	GjMirror mirror;
} Round;

GjHeadStart *
gj_head_start_open(GjRun *run, const GjSpec *spec)
{
	uint32_t needed = GJ_SELF_JOIN | GJ_KEYS_FINAL;
	GjHeadStart *head;

	if (spec->kind != GJ_JOB_PAIRS || (spec->flags & (needed | GJ_COUNTED)) != needed ||
		spec->parts > 1 || (spec->disabled >> GJ_TECHNIQUE_UNICOMP & 1) != 0 ||
		(head = gj_run_alloc(run, sizeof(GjHeadStart))) == NULL)
		return NULL;
	*head = (GjHeadStart){run,
						  *spec,
						  {run},
						  gj_now(),
						  .lock = PTHREAD_MUTEX_INITIALIZER,
						  .released = PTHREAD_COND_INITIALIZER};
	return head;
}

static void
take_pairs(void *context, const void *rows, int64_t count)
{
	Round *round = context;
	GjHeadStart *head = round->head;
	bool is_released;

	pthread_mutex_lock(&head->lock);
	while (!head->is_released && head->held_count + count > head->held_room &&
		   !gj_run_stopped(round->run))
		gj_wait_at_most(&head->released, &head->lock, SECONDS_BETWEEN_LOOKS);
	is_released = head->is_released;
	if (!is_released && !gj_run_stopped(round->run))
	{
		memcpy(head->held + head->held_count, rows, count * sizeof(GjMatch));
		head->held_count += count;
	}
	pthread_mutex_unlock(&head->lock);
	if (is_released)
		gj_mirror_pairs(&round->mirror, rows, count);
}

/* Finds each pair once whose later row is from begin on. weight is its part in the progress. */
static void
run_round(GjHeadStart *head, GjRun *parent, const GjJoin *whole, int64_t begin, double weight)
{
	Round round = {head, gj_run_branch(parent, GJ_BRANCH_STEP), {head->run, whole->relation}};
	int64_t end = whole->build.count;
	double inner_share = (double) (end - begin) / (double) (end + begin);
	GjJoin join = *whole;

	if (round.run == NULL)
		return;
	join.kept_axes = &head->axes;
	if (end > begin &&
		gj_rows_slice(round.run, &whole->build, join.stride, begin, end, &join.build))
	{
		join.probe = join.build;
		join.relation = GJ_RELATION_LESS;
		join.symmetric = join.uploads_again = true;
		gj_run_weigh(round.run, weight * inner_share);
		gj_match_into(round.run, &head->spec, &join, take_pairs, &round);
	}
	if (end > begin && begin > 0 &&
		gj_rows_slice(round.run, &whole->build, join.stride, 0, begin, &join.build))
	{
		join.relation = GJ_RELATION_ANY;
		join.symmetric = false;
		join.uploads_again = whole->uploads_again;
		gj_run_weigh(round.run, weight * (1 - inner_share));
		gj_match_into(round.run, &head->spec, &join, take_pairs, &round);
	}
	gj_run_destroy(round.run);
}

static void *
run_early_round(void *argument)
{
	GjHeadStart *head = argument;

	run_round(head, head->helper, &head->join, head->begin, 0);
	head->busy = false;
	return NULL;
}

static void
await_round(GjHeadStart *head)
{
	if (head->has_thread)
		pthread_join(head->thread, NULL);
	head->has_thread = false;
}

static bool
is_due(const GjHeadStart *head, double rows)
{
	double fresh = rows - head->rows_offered;
	double left = head->spec.expected_rows - rows;

	return !head->busy && left > 0 && fresh >= fmax(left, LEAST_ROUND_SHARE * rows) &&
		   (left / rows * (gj_now() - head->opened) >= LEAST_SECONDS_LEFT ||
			(head->spec.disabled >> GJ_TECHNIQUE_WEIGHING & 1) != 0);
}

static bool
prepare_rounds(GjHeadStart *head)
{
	int64_t room = (int64_t) (HELD_PER_ROW * head->spec.expected_rows);

	if (!gj_run_has_room(head->run, room * (int64_t) sizeof(GjMatch)) ||
		(head->held = gj_run_alloc(head->run, room * sizeof(GjMatch))) == NULL)
		return false;
	head->held_room = room;
	head->helper = gj_run_branch(head->run, GJ_BRANCH_HELPER);
	return head->helper != NULL;
}

void
gj_head_start_offer(GjHeadStart *head, const GjInput *input)
{
	GjJoin join = gj_join_of(&head->spec);
	GjSideRows side;

	if (!is_due(head, (double) input->rows[GJ_SIDE_BUILD]) ||
		(head->helper == NULL && !prepare_rounds(head)) ||
		!gj_input_collect(head->helper, &head->spec, input, GJ_SIDE_BUILD, &join, &side))
		return;
	await_round(head);
	head->rows_offered = (double) input->rows[GJ_SIDE_BUILD];
	join.build = side.placed;
	join.uploads_again = true;
	head->begin = head->join.build.count;
	head->join = join;
	head->busy = true;
	head->has_thread = pthread_create(&head->thread, NULL, run_early_round, head) == 0;
	if (!head->has_thread)
		gj_run_fail(head->run, GJ_ERROR_SYSTEM, "Could not start a thread.");
}

bool
gj_head_start_finish(GjHeadStart *head, const GjJoin *join)
{
	if (head == NULL || head->join.build.count == 0)
		return false;
	gj_run_phase(head->run, GJ_PHASE_MATCH);
	pthread_mutex_lock(&head->lock);
	head->is_released = true;
	pthread_cond_signal(&head->released);
	pthread_mutex_unlock(&head->lock);

	gj_mirror_pairs(&(GjMirror){head->run, join->relation}, head->held, head->held_count);
	await_round(head);
	gj_run_count_early_rows(head->run, head->join.build.count);
	run_round(head, head->run, join, head->join.build.count, 1);
	return true;
}

void
gj_head_start_close(GjHeadStart *head)
{
	if (head == NULL || head->helper == NULL)
		return;
	gj_run_cancel(head->helper);
	await_round(head);
	gj_run_destroy(head->helper);
}
