/*
 * choice.c
 *		The rule by which a node turns to the engine. ../README.md explains its bounds.
 */
#include "postgres.h"

#include <math.h>
#include <unistd.h>

#include "nodes/adaptive/exec/choice.h"
#include "nodes/adaptive/exec/consumers.h"
#include "support/settings.h"

/* What the engine costs whatever the rows: a probe of a build, a new job, and a new engine. */
#define PROBE_SECONDS 0.3e-3
#define JOB_SECONDS 2e-3
#define LAUNCH_SECONDS 50e-3

/* A timed stretch lasts this long, or this share of a build if that is more. */
#define LEAST_TIMED_SECONDS 0.5e-3
#define TIMED_SHARE 0.1

/* For each row that is timed, so many are not, unless a row is so slow that the clock is free. */
#define UNTIMED_RATIO 8
#define ALWAYS_TIMED_SECONDS 1e-3

/* If the native plan should take so long over its first row, the forecast stands in for a trial. */
#define LONGEST_TRIAL_SECONDS 5e-3

/* The engine must be so many times as fast for a row, and save so many times its build. */
#define ROW_MARGIN 1.25
#define BUILD_MARGIN 1.5

/* Where the rows to come are unknown, the native plan runs until it has wasted so many builds. */
#define PATIENCE 2

/* Rows are read ahead only up to this many, and only if each gains far more than its copy costs. */
#define MOST_ROWS_AHEAD 500000
#define LEAST_GAIN_SECONDS 1e-6

/*
 * If the query may stop early, the first block costs this share of a build, but has so many rows.
 */
#define FIRST_BLOCK_SHARE 0.5
#define LEAST_BLOCK_ROWS 32

static double
build_seconds(const GjJoinState *join_state)
{
	if (join_state->built)
		return PROBE_SECONDS;
	return join_state->plan.options.forecast.build + JOB_SECONDS +
		   (access(GJ_SOCKET_NAME, F_OK) == 0 ? 0 : LAUNCH_SECONDS);
}

/* Leaves at least so many rows to the native plan without timing them. Returns false. */
static bool
stay_native(GjTrial *choice, const GjJoinState *join_state, GjNativeReason reason, double rows)
{
	choice->reason = reason;
	choice->is_timing = false;
	choice->untimed_rows = (int64) Min(rows, PG_INT32_MAX);
	choice->spent += (double) choice->untimed_rows * join_state->fallback.native_row;
	return false;
}

/* How many more outer rows the query is sure to need, if they exist. */
static double
rows_needed(const GjTrial *choice, const GjJoinState *join_state)
{
	double results = join_state->plan.options.forecast.most_results;

	if (join_state->is_read_whole)
		return INFINITY;
	if (results == 0 && join_state->native_rows > 0)
		results = (double) (choice->results + 1) / (double) join_state->native_rows;
	return results > 0 ? ceil(gj_rows_demanded(join_state) / results) : 0;
}

/* Decides from the seconds of a row each way. rest is the longest untimed stretch to follow. */
static bool
weigh(GjTrial *choice, GjJoinState *join_state, double rest)
{
	GjFallback *fallback = &join_state->fallback;
	double start = choice->has_begun ? 0 : join_state->plan.options.forecast.native_start;
	double build = build_seconds(join_state);
	double gain = fallback->native_row - ROW_MARGIN * fallback->engine_row;
	double rows_of_patience;
	double needed;

	if (gain <= 0)
		return stay_native(choice, join_state, GJ_NATIVE_FASTER, rest);
	rows_of_patience = PATIENCE * build / gain - (choice->spent + start) / fallback->native_row;
	needed = Max(ceil((BUILD_MARGIN * build - start) / gain), 1);
	if (rows_of_patience > 0 && rows_needed(choice, join_state) < needed)
		return stay_native(choice, join_state, GJ_NATIVE_FIRST_ROWS, Min(rest, rows_of_patience));
	if (needed > 1 && (needed > MOST_ROWS_AHEAD || gain < LEAST_GAIN_SECONDS))
		return rows_of_patience <= 0 ||
			   stay_native(choice, join_state, GJ_NATIVE_FEW_ROWS, Min(rest, rows_of_patience));
	gj_row_queue_read_ahead(&fallback->queue, (int64) needed);
	return (double) fallback->queue.count >= needed ||
		   stay_native(choice, join_state, GJ_NATIVE_FEW_ROWS, rest);
}

/*
 * Whether the timed stretch tells what a row takes. The plan's first row does only if it is slow.
 */
static bool
has_timed_enough(GjTrial *choice, const GjJoinState *join_state)
{
	if (choice->long_enough == 0 && choice->seconds >= LEAST_TIMED_SECONDS)
		choice->long_enough = TIMED_SHARE * build_seconds(join_state);
	if (choice->is_warm)
		return choice->long_enough > 0 && choice->seconds >= choice->long_enough;
	choice->is_warm = true;
	if (choice->long_enough > 0 && join_state->plan.options.forecast.native_start == 0 &&
		TIMED_SHARE * choice->seconds >= choice->long_enough)
		return true;
	choice->spent += choice->seconds;
	choice->seconds = 0;
	choice->rows = 0;
	return false;
}

/* Looks for an inner row, once the native plan has given nothing for as long as that could take. */
static void
end_if_no_inner(const GjTrial *choice, GjJoinState *join_state)
{
	const GjMatchOptions *options = &join_state->plan.options;

	if (!options->ends_if_no_inner || options->peeks || choice->results > 0 || join_state->built ||
		join_state->shared != &join_state->own || choice->spent < options->forecast.build ||
		gj_side_peek(&join_state->sides[GJ_INNER]))
		return;
	gj_row_queue_clear(&join_state->fallback.queue);
	gj_row_queue_close(&join_state->fallback.queue);
}

static bool
weigh_timed_stretch(GjTrial *choice, GjJoinState *join_state)
{
	double rows = (double) choice->rows;

	join_state->fallback.native_row = choice->seconds / rows;
	choice->spent += choice->seconds;
	choice->seconds = choice->long_enough = 0;
	choice->rows = 0;
	end_if_no_inner(choice, join_state);
	return weigh(choice, join_state,
				 join_state->fallback.native_row < ALWAYS_TIMED_SECONDS ? UNTIMED_RATIO * rows : 1);
}

/* Under gpujoin.debug_switch_rows the native plan gets that many rows, and then the engine does. */
static bool
is_engines_turn(GjTrial *choice)
{
	choice->reason = GJ_NATIVE_DEBUG;
	if (choice->rows++ > 0 || gj_debug_switch_rows <= 0)
		return true;
	choice->untimed_rows = gj_debug_switch_rows - 1;
	return false;
}

static bool
engine_pays(GjTrial *choice, GjJoinState *join_state)
{
	const GjForecast *forecast = &join_state->plan.options.forecast;

	if (!choice->has_begun)
	{
		if (!join_state->built &&
			forecast->native_start + forecast->native_row >= LONGEST_TRIAL_SECONDS &&
			weigh(choice, join_state, 0))
			return true;
		choice->has_begun = true;
	}
	else if (choice->rows > 0 && has_timed_enough(choice, join_state))
		return weigh_timed_stretch(choice, join_state);
	choice->is_timing = true;
	choice->rows++;
	return false;
}

/* Returns true. */
static bool
limit_first_block(const GjTrial *choice, GjJoinState *join_state)
{
	int32 *first_rows = &join_state->block.next_limit;
	double affordable =
		FIRST_BLOCK_SHARE * build_seconds(join_state) / join_state->fallback.engine_row;

	*first_rows = (int32) Min(
		*first_rows, Max(Max(affordable, rows_needed(choice, join_state)), LEAST_BLOCK_ROWS));
	return true;
}

bool
gj_engine_pays(GjTrial *choice, GjJoinState *join_state)
{
	if (join_state->fallback.is_forced)
		return is_engines_turn(choice);
	return engine_pays(choice, join_state) && limit_first_block(choice, join_state);
}

bool
gj_any_row_may_be_slow(const GjTrial *choice, const GjJoinState *join_state)
{
	return join_state->plan.options.forecast.has_heavy_rows && join_state->is_read_whole &&
		   !join_state->built && choice->untimed_rows <= PG_INT32_MAX;
}

/* Under gpujoin.debug_switch_rows, the last of several rows is given up. */
bool
gj_engine_pays_in_row(GjTrial *choice, GjJoinState *join_state, double row)
{
	GjFallback *fallback = &join_state->fallback;
	double believed = fallback->native_row;
	bool is_one_of_many = gj_any_row_may_be_slow(choice, join_state);
	GjTrial trial = *choice;

	if (join_state->fallback.is_forced)
		return gj_debug_switch_rows > 1 && choice->untimed_rows == 0;
	if (!(choice->is_timing || is_one_of_many) || row < LEAST_TIMED_SECONDS ||
		row < TIMED_SHARE * build_seconds(join_state))
		return false;
	trial.spent += choice->seconds + row;
	fallback->native_row = is_one_of_many ? trial.spent / (double) join_state->native_rows : row;
	if (weigh(&trial, join_state, 0) ||
		row >= PATIENCE * (build_seconds(join_state) + fallback->engine_row))
		return limit_first_block(choice, join_state);
	fallback->native_row = believed;
	return false;
}

void
gj_choice_resume(GjTrial *choice, GjNativeReason reason)
{
	choice->reason = reason;
	choice->untimed_rows = reason >= GJ_NATIVE_NO_BUILD ? PG_INT64_MAX : 0;
	choice->is_timing = false;
	choice->seconds = choice->long_enough = 0;
	choice->rows = 0;
}

bool
gj_kept_build_pays(GjTrial *choice, GjJoinState *join_state)
{
	return !join_state->fallback.is_forced && join_state->built && choice->untimed_rows == 0 &&
		   weigh(choice, join_state, UNTIMED_RATIO);
}
