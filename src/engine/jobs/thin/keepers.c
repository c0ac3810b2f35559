/*
 * keepers.c
 *		Thins rows by joins, and never holds more than a few pairs for each row.
 *
 * The work is done on stretches. A stretch has those rows of a range of ranks that no kept row
 * before the range is near. If it has few pairs, they are stored, and its rows are gone
 * through in order. Otherwise it is cut into a head and a tail:
 *
 * 1. The head is thinned, as a stretch.
 * 2. The tail is joined with the head's kept rows. Each pair drops a row, and need not be stored.
 * 3. What is left of the tail is thinned, as a stretch.
 *
 * No two rows meet in more than one of these steps, and a dropped row takes no further part. So the
 * steps together compare no more pairs than one self-join, and in a crowd far fewer.
 *
 * A self-join of a sample decides whether and where to cut. It affects only the speed.
 */
#include "engine/jobs/thin/keepers.h"

#include "engine/jobs/steps.h"
#include "engine/jobs/thin/pairs.h"
#include "engine/join/ids.h"
#include "engine/join/rows.h"
#include "engine/runtime/run_control.h"

/* Up to one pair for each row of the job, and this many more, cost less to store than a cut. */
#define CHEAP_PAIRS 32768

/* At most so many times the cheap pairs are stored, in at most this share of the job's memory. */
#define MOST_CHEAP_MULTIPLE 32
#define MEMORY_SHARE 16

/* A sample of n rows has this many times sqrt(n), and so at most 8n pairs. */
#define SAMPLE_ROOTS 4

/* A short head has this share of its stretch's ranks. */
#define SHORT_HEAD (1.0 / 8)

#define PREFETCH_ROWS 16

typedef struct Search
{
	GjSteps steps;
	const GjJoin *join; /* of all rows with themselves */
	GjKeeper *keepers;
	int64_t cheap_pairs;
	int64_t most_pairs;
	double largest_join; /* probe rows times build rows */
} Search;

typedef struct Stretch
{
	GjRows rows;
	int64_t begin; /* the range of ranks */
	int64_t end;
	double weight; /* its part in the job's progress */
} Stretch;

/* What a sample shows of a stretch. */
typedef struct Survey
{
	double fraction; /* of the rows that is sampled */
	int64_t cut;     /* the first rank after a short head */
	_Atomic int64_t pairs;
	_Atomic int64_t crossing; /* pairs with one row on each side of the cut */
} Survey;

/* Runs a join for pairs: of probe with build, or of build with itself if probe is NULL. */
static bool
join_rows(Search *search, const GjRows *probe, GjRows build, GjStepJoin step)
{
	GjJoin join = *search->join;
	double size;

	join.kind = GJ_JOB_PAIRS;
	join.build = build;
	join.probe = probe != NULL ? *probe : build;
	join.relation = probe != NULL ? GJ_RELATION_ANY : GJ_RELATION_LESS;
	join.symmetric &= probe == NULL;

	size = (double) join.probe.count * (double) build.count;
	step.join = &join;
	step.is_shown = size > search->largest_join;
	search->largest_join = fmax(size, search->largest_join);
	return gj_step_run(&search->steps, step);
}

static bool
is_sampled(const void *context, const char *record)
{
	const Survey *survey = context;

	return (double) gj_id_hash(gj_record_id(record)) <= survey->fraction * 0x1p64;
}

static void
tally_pairs(void *context, const void *rows, int64_t begin, int64_t end)
{
	Survey *survey = context;
	const GjMatch *matches = rows;
	int64_t crossing = 0;

	for (int64_t i = begin; i < end; i++)
		crossing += matches[i].left_id < survey->cut && matches[i].right_id >= survey->cut;
	survey->pairs += end - begin;
	survey->crossing += crossing;
}

/* The first rank after a head that has a share of a stretch's ranks, and at least one. */
static int64_t
cut_at(const Stretch *stretch, double share)
{
	return stretch->begin + (int64_t) ceil(share * (double) (stretch->end - stretch->begin));
}

/*
 * Estimates a stretch's pairs, and sets *scattered if near rows are often far apart in the order. A
 * short head then drops much of the tail. Returns a negative number if the run has stopped.
 */
static double
estimate_pairs(Search *search, GjRun *scratch, const Stretch *stretch, bool *scattered)
{
	double rows = (double) stretch->rows.count;
	Survey survey = {.fraction = SAMPLE_ROOTS / sqrt(fmax(rows, 1)),
					 .cut = cut_at(stretch, SHORT_HEAD)};
	GjRows sample = stretch->rows;

	*scattered = false;
	if (rows * (rows - 1) / 2 <= (double) search->cheap_pairs)
		return rows;
	if (!gj_rows_select(scratch, search->join, &sample, is_sampled, &survey) ||
		!join_rows(search, NULL, sample, (GjStepJoin){.take = tally_pairs, .context = &survey}))
		return -1;

	/* In a random order, nearly twice this share of the pairs would cross. */
	*scattered = (double) survey.crossing > SHORT_HEAD * (double) survey.pairs;
	return (double) survey.pairs / (survey.fraction * survey.fraction);
}

/* By the time that a row comes, all the rows that could drop it have had their turn. */
static void
go_through_rows(const Search *search, const Stretch *stretch, const GjPairLists *lists)
{
	for (int64_t rank = stretch->begin; rank < stretch->end; rank++)
	{
		uint32_t ahead = rank + PREFETCH_ROWS < stretch->end
							 ? gj_first_pair(lists, rank + PREFETCH_ROWS)
							 : GJ_NO_PAIR;

		if (ahead != GJ_NO_PAIR)
			__builtin_prefetch(&lists->pairs[ahead]);
		if (gj_keeper_of(search->keepers, rank) != rank)
			continue;
		if (gj_run_stopped(lists->run))
			return;
		for (uint32_t i = gj_first_pair(lists, rank); i != GJ_NO_PAIR; i = lists->pairs[i].next)
		{
			uint32_t later = lists->pairs[i].later;

			if (gj_keeper_of(search->keepers, later) == later)
				atomic_store_explicit(&search->keepers[later], rank, memory_order_relaxed);
		}
	}
}

/* Thins a stretch from all its pairs. If they are too many, changes nothing and returns false. */
static bool
thin_whole(Search *search, GjRun *scratch, const Stretch *stretch, double expected_pairs)
{
	GjPairLists lists;
	GjStepJoin step = {.weight = stretch->weight,
					   .admit = gj_pair_lists_admit,
					   .take = gj_pair_lists_take,
					   .context = &lists};

	if (gj_pair_lists_init(&lists, scratch, stretch->begin, stretch->end, expected_pairs,
						   search->most_pairs) &&
		join_rows(search, NULL, stretch->rows, step) && lists.count <= lists.most)
		go_through_rows(search, stretch, &lists);
	gj_pair_lists_free(&lists);
	return lists.count <= lists.most;
}

static bool
is_before(const void *cut, const char *record)
{
	return gj_record_id(record) < *(const int64_t *) cut;
}

static bool
is_own_keeper(const void *keepers, const char *record)
{
	return gj_keeper_of(keepers, gj_record_id(record)) == gj_record_id(record);
}

/* Takes pairs of a row of a tail and a kept row of its head. The earliest such row is the keeper.
 */
static void
drop_rows(void *context, const void *rows, int64_t begin, int64_t end)
{
	const Search *search = context;
	const GjMatch *matches = rows;

	for (int64_t i = begin; i < end; i++)
	{
		GjKeeper *keeper = &search->keepers[matches[i].left_id];
		uint32_t known = atomic_load_explicit(keeper, memory_order_relaxed);

		while (matches[i].right_id < known &&
			   !atomic_compare_exchange_weak(keeper, &known, matches[i].right_id))
			;
	}
}

static void thin_stretch(Search *search, const Stretch *stretch);

static void
thin_in_two(Search *search, GjRun *scratch, const Stretch *stretch, double share)
{
	const GjJoin *join = search->join;
	int64_t cut = cut_at(stretch, share);
	Stretch head = {stretch->rows, stretch->begin, cut, stretch->weight * share * share};
	Stretch tail = {
		.begin = cut, .end = stretch->end, .weight = stretch->weight * (1 - share) * (1 - share)};
	GjStepJoin across = {.weight = stretch->weight - head.weight - tail.weight,
						 .take = drop_rows,
						 .context = search};

	assert(stretch->begin < cut && cut < stretch->end);
	if (!gj_rows_split(scratch, join, &head.rows, &tail.rows, is_before, &cut))
		return;
	thin_stretch(search, &head);
	if (gj_rows_select(scratch, join, &head.rows, is_own_keeper, search->keepers) &&
		join_rows(search, &tail.rows, head.rows, across) &&
		gj_rows_select(scratch, join, &tail.rows, is_own_keeper, search->keepers))
		thin_stretch(search, &tail);
}

/* Each cut leaves at most 7/8 of the ranks, so the calls nest at most 160 deep. */
static void
thin_stretch(Search *search, const Stretch *stretch)
{
	GjRun *scratch = gj_run_branch(search->steps.run, GJ_BRANCH_STEP);
	bool scattered;
	double pairs;

	if (scratch == NULL)
		return;
	pairs = estimate_pairs(search, scratch, stretch, &scattered);
	if (scattered && pairs > (double) search->cheap_pairs)
		thin_in_two(search, scratch, stretch, SHORT_HEAD);
	else if (pairs >= 0 && (pairs > 0.8 * (double) search->most_pairs ||
							!thin_whole(search, scratch, stretch, pairs)))
		thin_in_two(search, scratch, stretch, 0.5);
	gj_run_destroy(scratch);
}

bool
gj_find_keepers(GjRun *run, const GjSpec *spec, const GjJoin *self_join, GjRows rows,
				GjKeeper *keepers)
{
	Search search = {.steps = {run, *spec}, .join = self_join, .keepers = keepers};
	double cheap = (double) (rows.count + CHEAP_PAIRS);
	double fitting = (double) gj_run_memory_limit(run) / MEMORY_SHARE / sizeof(GjListedPair);
	double most =
		fmin(fmin(MOST_CHEAP_MULTIPLE * cheap, GJ_NO_PAIR - 1), fmax(fitting, CHEAP_PAIRS));

	search.most_pairs = (int64_t) most;
	search.cheap_pairs = (int64_t) fmin(cheap, most);
	search.largest_join = -1;
	thin_stretch(&search, &(Stretch){rows, 0, self_join->build.count, 1});
	return !gj_run_stopped(run);
}
