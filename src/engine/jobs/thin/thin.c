/*
 * thin.c
 *		Prepares the rows of a thinning for keepers.c, and returns the result.
 *
 * The records' ids are replaced by their ranks, so that a result indexes the array of keepers.
 *
 * Where positions repeat heavily, only the first two copies of each are thinned, and the rest
 * follow the second. If it is dropped, its keeper is also the first kept row near each later copy.
 * If it is kept, the position is not within eps of itself, as can happen under inner_product. The
 * second then drops every later row near the position, so each later copy is kept too. None of
 * those is the keeper of another row, since the second is as near to that row, and earlier.
 */
#include "engine/jobs/thin/thin.h"

#include "engine/jobs/duplicates.h"
#include "engine/jobs/thin/keepers.h"
#include "engine/join/rows.h"
#include "engine/runtime/parallel.h"
#include "engine/runtime/writer.h"

#define ROWS_PER_PIECE 65536
#define THINNED_COPIES 2

typedef struct Thinning
{
	GjRun *run;
	const GjJoin *join; /* of all rows with themselves */

	/* By rank. */
	GjSortItem *by_id;
	GjCopy *copies; /* NULL unless positions repeat heavily */
	GjKeeper *keepers;
} Thinning;

static void
write_ranks(void *context, int thread, int64_t begin, int64_t end)
{
	const Thinning *thinning = context;
	const GjJoin *join = thinning->join;

	(void) thread;
	for (int64_t rank = begin; rank < end; rank++)
	{
		memcpy(gj_rows_record(&join->build, join->stride, thinning->by_id[rank].row), &rank,
			   sizeof(rank));
		atomic_init(&thinning->keepers[rank], rank);
	}
}

static bool
prepare(Thinning *thinning)
{
	GjRun *run = thinning->run;
	const GjJoin *join = thinning->join;

	thinning->by_id = gj_sort_by_id(run, join);
	if (thinning->by_id != NULL && gj_copies_abound(run, join, 0))
		thinning->copies = gj_find_copies(run, join, thinning->by_id);
	thinning->keepers = gj_run_alloc(run, join->build.count * sizeof(GjKeeper));
	return gj_parallel_for(run, join->threads, join->build.count, ROWS_PER_PIECE, write_ranks,
						   thinning);
}

static bool
is_thinned(const Thinning *thinning, int64_t rank)
{
	return thinning->copies == NULL || thinning->copies[rank].earlier < THINNED_COPIES;
}

static bool
record_is_thinned(const void *context, const char *record)
{
	return is_thinned(context, gj_record_id(record));
}

static void
return_keepers(void *context, int thread, int64_t begin, int64_t end)
{
	const Thinning *thinning = context;
	GjWriter writer = gj_writer(thinning->run, sizeof(GjLink));

	(void) thread;
	for (int64_t rank = begin; rank < end; rank++)
	{
		int64_t model = is_thinned(thinning, rank) ? rank : thinning->copies[rank].second;
		int64_t keeper = gj_keeper_of(thinning->keepers, model);
		GjLink link = {gj_sorted_id(thinning->by_id[rank]),
					   gj_sorted_id(thinning->by_id[keeper == model ? rank : keeper])};

		if (!gj_writer_put(&writer, &link))
			break;
	}
	gj_writer_finish(&writer);
}

/* Returns the rows that meet nothing, each of which is kept. */
static void
return_unplaced(GjRun *run, const GjRows *unplaced)
{
	GjWriter writer = gj_writer(run, sizeof(GjLink));

	for (int64_t row = 0; row < unplaced->count; row++)
	{
		const GjCount *count = (const GjCount *) gj_rows_record(unplaced, sizeof(GjCount), row);

		if (count->neighbors != GJ_SKIPPED_COUNT &&
			!gj_writer_put(&writer, &(GjLink){count->id, count->id}))
			break;
	}
	gj_writer_finish(&writer);
}

void
gj_thin(GjRun *run, const GjSpec *spec, const GjJoin *self_join, const GjRows *unplaced)
{
	Thinning thinning = {.run = run, .join = self_join};
	GjRows rows = self_join->build;

	assert(spec->parts == 1);
	if (!prepare(&thinning) ||
		(thinning.copies != NULL &&
		 !gj_rows_select(run, self_join, &rows, record_is_thinned, &thinning)) ||
		!gj_find_keepers(run, spec, self_join, rows, thinning.keepers))
		return;
	gj_run_phase(run, GJ_PHASE_MATCH);
	if (gj_parallel_for(run, self_join->threads, self_join->build.count, ROWS_PER_PIECE,
						return_keepers, &thinning))
		return_unplaced(run, unplaced);
}
