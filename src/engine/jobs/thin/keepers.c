/*
 * keepers.c
 *		Thins rows by joins, and never holds more than a few pairs for each row.
 *
 * The work is done on stretches. A stretch has those rows of a range of ranks that no kept row
 * before the range is near. If it has few pairs, they are stored and gone through in the order of
 * their first rows. Otherwise it is cut into a head and a tail:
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

#include "engine/cpu/sort.h"
#include "engine/jobs/steps.h"
#include "engine/join/ids.h"
#include "engine/join/rows.h"
#include "engine/runtime/run_control.h"

/* Up to one pair for each row of the job, and this many more, cost less to store than a cut. */
#define CHEAP_PAIRS 32768

/* At most so many times the cheap pairs are stored, in at most this share of the job's memory. */
#define MOST_CHEAP_MULTIPLE 16
#define MEMORY_SHARE 16

/* A sample of n rows has this many times sqrt(n), and so at most 8n pairs. */
#define SAMPLE_ROOTS 4

/* A short head has this share of its stretch's ranks. */
#define SHORT_HEAD (1.0 / 8)

#define PAIRS_PER_CHECK 65536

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

/* The pairs of a stretch. An item's key is the earlier row, and its row is the later one. */
typedef struct Pairs
{
	GjRun *run;
	GjSortItem *items;
	int64_t capacity;
	int64_t most;
	int64_t count; /* above most if they did not all fit */
	int64_t batch; /* the index of the first pair of the batch in hand */
} Pairs;

/* Runs a join for pairs: of probe with build, or of build with itself if probe is NULL. */
static bool
join_rows(Search *search, const GjRows *probe, GjRows build, GjStep step)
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
		!join_rows(search, NULL, sample, (GjStep){.take = tally_pairs, .context = &survey}))
		return -1;

	/* In a random order, nearly twice this share of the pairs would cross. */
	*scattered = (double) survey.crossing > SHORT_HEAD * (double) survey.pairs;
	return (double) survey.pairs / (survey.fraction * survey.fraction);
}

static bool
reserve_pairs(Pairs *pairs, int64_t wanted)
{
	int64_t capacity = wanted < pairs->most ? wanted : pairs->most;
	GjSortItem *items = gj_run_alloc(pairs->run, capacity * sizeof(GjSortItem));

	if (items == NULL)
		return false;
	if (pairs->items != NULL)
		memcpy(items, pairs->items, pairs->batch * sizeof(GjSortItem));
	gj_run_free(pairs->run, pairs->items);
	pairs->items = items;
	pairs->capacity = capacity;
	return true;
}

static bool
admit_pairs(void *context, int64_t count)
{
	Pairs *pairs = context;

	pairs->batch = pairs->count;
	pairs->count += count;
	return pairs->count <= pairs->capacity ||
		   (pairs->count <= pairs->most && !gj_run_stopped(pairs->run) &&
			reserve_pairs(pairs, 2 * pairs->count));
}

static void
store_pairs(void *context, const void *rows, int64_t begin, int64_t end)
{
	const Pairs *pairs = context;
	const GjMatch *matches = rows;

	for (int64_t i = begin; i < end; i++)
		pairs->items[pairs->batch + i] = (GjSortItem){matches[i].left_id, 0, matches[i].right_id};
}

/* By the time that a row's pairs with later rows come, all that could drop it have been seen. */
static void
go_through_pairs(const Search *search, const Pairs *pairs)
{
	for (int64_t i = 0; i < pairs->count; i++)
	{
		int64_t earlier = (int64_t) pairs->items[i].key;
		int64_t later = pairs->items[i].row;

		if (i % PAIRS_PER_CHECK == 0 && gj_run_stopped(pairs->run))
			return;
		if (gj_keeper_of(search->keepers, earlier) == earlier &&
			gj_keeper_of(search->keepers, later) == later)
			atomic_store_explicit(&search->keepers[later], earlier, memory_order_relaxed);
	}
}

/* Thins a stretch from all its pairs. Returns false, having changed nothing, if they are too many.
 */
static bool
thin_whole(Search *search, GjRun *scratch, const Stretch *stretch, double expected_pairs)
{
	Pairs pairs = {.run = scratch, .most = search->most_pairs};
	GjStep step = {
		.weight = stretch->weight, .admit = admit_pairs, .take = store_pairs, .context = &pairs};

	if (reserve_pairs(&pairs, (int64_t) (1.5 * expected_pairs)) &&
		join_rows(search, NULL, stretch->rows, step) && pairs.count <= pairs.most &&
		gj_sort(scratch, search->join->threads, pairs.items, pairs.count))
		go_through_pairs(search, &pairs);
	gj_run_free(scratch, pairs.items);
	return pairs.count <= pairs.most;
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
	GjStep across = {.weight = stretch->weight - head.weight - tail.weight,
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
	int64_t wanted = MOST_CHEAP_MULTIPLE * (rows.count + CHEAP_PAIRS);
	int64_t fitting = gj_run_memory_limit(run) / MEMORY_SHARE / (int64_t) sizeof(GjSortItem);

	search.most_pairs = fitting > wanted ? wanted : fitting > CHEAP_PAIRS ? fitting : CHEAP_PAIRS;
	search.cheap_pairs = wanted / MOST_CHEAP_MULTIPLE;
	if (search.cheap_pairs > search.most_pairs)
		search.cheap_pairs = search.most_pairs;
	search.largest_join = -1;
	thin_stretch(&search, &(Stretch){rows, 0, self_join->build.count, 1});
	return !gj_run_stopped(run);
}
