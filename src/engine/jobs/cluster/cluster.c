/*
 * cluster.c
 *		DBSCAN as three joins, none of which returns more rows than it is given.
 *
 * Counts tell which rows are core. Links among those unite them in a forest. Then each other row
 * that has a neighbour looks for its nearest core row.
 *
 * The records' ids are replaced by their ranks. So a result leads straight to its row's entry in
 * the arrays, ties still go to the smaller id, and the root of a tree is its cluster's id.
 *
 * Where positions repeat heavily, only the first two copies of each are clustered, and the rest
 * follow the second. One would not do, since under inner_product a row need not be within eps of
 * its copy: the second copy shows whether copies end up together or each on its own.
 */
#include "engine/jobs/cluster/cluster.h"

#include "engine/jobs/duplicates.h"
#include "engine/jobs/steps.h"
#include "engine/join/forest.h"
#include "engine/join/rows.h"
#include "engine/runtime/parallel.h"
#include "engine/runtime/run_control.h"
#include "engine/runtime/writer.h"

#define ROWS_PER_PIECE 65536
#define CLUSTERED_COPIES 2

typedef enum Standing
{
	ALONE,
	SPARSE, /* has neighbours, too few, and no core row is known among them */
	BORDER,
	CORE
} Standing;

typedef struct Clustering
{
	GjRun *run;
	GjSteps steps;
	int64_t min_points;
	GjJoin join; /* of all rows with themselves */

	/* By rank. */
	GjSortItem *by_id;
	GjCopy *copies; /* NULL unless positions repeat heavily */
	uint8_t *standings;
	GjParent *forest; /* a border row is a leaf under its nearest core row */
} Clustering;

/* EXPLAIN names the plan of the first join. The later ones have fewer rows, and may have none. */
static bool
run_step(Clustering *clustering, const GjJoin *join, GjTakeRows take)
{
	GjStepJoin step = {.join = join, .weight = 1, .take = take, .context = clustering};

	step.is_shown = clustering->steps.shown.device == GJ_DEVICE_AUTO;
	return gj_step_run(&clustering->steps, step);
}

static void
write_ranks(void *context, int thread, int64_t begin, int64_t end)
{
	const Clustering *clustering = context;
	const GjJoin *join = &clustering->join;

	(void) thread;
	for (int64_t rank = begin; rank < end; rank++)
	{
		memcpy(gj_rows_record(&join->build, join->stride, clustering->by_id[rank].row), &rank,
			   sizeof(rank));
		clustering->standings[rank] = clustering->min_points == 1 ? CORE : ALONE;
	}
}

static bool
prepare(Clustering *clustering)
{
	GjRun *run = clustering->run;
	const GjJoin *join = &clustering->join;
	int64_t count = join->build.count;

	clustering->by_id = gj_sort_by_id(run, join);
	if (clustering->by_id != NULL && gj_copies_abound(run, join, 0))
		clustering->copies = gj_find_copies(run, join, clustering->by_id);
	clustering->standings = gj_run_alloc(run, count);
	clustering->forest = gj_forest_create(run, join->threads, count);
	return gj_parallel_for(run, join->threads, count, ROWS_PER_PIECE, write_ranks, clustering);
}

static GjJoin
join_of(const Clustering *clustering, GjJobKind kind, GjRows probe, GjRows build)
{
	GjJoin join = clustering->join;

	join.kind = kind;
	join.probe = probe;
	join.build = build;
	join.k = 1;
	join.symmetric &= kind != GJ_JOB_NEAREST && probe.chunks == build.chunks;
	return join;
}

/* Whether a row takes part in counting. Copies beyond min_points make no further row core. */
static bool
is_counted(const void *context, const char *record)
{
	const Clustering *clustering = context;
	int64_t earlier = clustering->copies[gj_record_id(record)].earlier;

	return earlier < clustering->min_points || earlier < CLUSTERED_COPIES;
}

static bool
is_clustered(const Clustering *clustering, int64_t rank)
{
	return clustering->copies == NULL || clustering->copies[rank].earlier < CLUSTERED_COPIES;
}

static bool
record_is_clustered(const void *context, const char *record)
{
	return is_clustered(context, gj_record_id(record));
}

static bool
is_core(const void *context, const char *record)
{
	return ((const Clustering *) context)->standings[gj_record_id(record)] == CORE;
}

static bool
is_sparse(const void *context, const char *record)
{
	return ((const Clustering *) context)->standings[gj_record_id(record)] == SPARSE;
}

static void
take_counts(void *context, const void *rows, int64_t begin, int64_t end)
{
	const Clustering *clustering = context;
	const GjCount *counts = rows;

	for (const GjCount *count = counts + begin; count < counts + end; count++)
		clustering->standings[count->id] = count->neighbors + 1 >= clustering->min_points ? CORE
										   : count->neighbors > 0                         ? SPARSE
																						  : ALONE;
}

static void
take_links(void *context, const void *rows, int64_t begin, int64_t end)
{
	const Clustering *clustering = context;
	const GjLink *links = rows;

	for (const GjLink *link = links + begin; link < links + end; link++)
		gj_forest_unite(clustering->forest, link->left_id, link->right_id);
}

static void
take_borders(void *context, const void *rows, int64_t begin, int64_t end)
{
	const Clustering *clustering = context;
	const GjNeighbor *nearest = rows;

	for (const GjNeighbor *neighbor = nearest + begin; neighbor < nearest + end; neighbor++)
	{
		clustering->standings[neighbor->match.left_id] = BORDER;
		atomic_store_explicit(&clustering->forest[neighbor->match.left_id],
							  neighbor->match.right_id, memory_order_relaxed);
	}
}

/* Sets *clustered to the rows that are not surplus copies, and finds which of them are core. */
static bool
find_core_rows(Clustering *clustering, GjRows *clustered)
{
	GjRun *run = clustering->run;
	bool thinned = clustering->copies != NULL;
	GjRows counted = clustering->join.build;
	GjJoin join;

	if (thinned && !gj_rows_select(run, &clustering->join, &counted, is_counted, clustering))
		return false;
	*clustered = counted;
	if (thinned &&
		!gj_rows_select(run, &clustering->join, clustered, record_is_clustered, clustering))
		return false;
	if (clustering->min_points == 1)
		return true;

	/* Counting for all the rows is symmetric, which makes it as quick as counting for half. */
	join = join_of(clustering, GJ_JOB_COUNTS,
				   2 * clustered->count < counted.count ? *clustered : counted, counted);
	return run_step(clustering, &join, take_counts);
}

static bool
grow_clusters(Clustering *clustering, GjRows clustered)
{
	GjRows core = clustered;
	GjRows sparse;
	GjJoin links;
	GjJoin borders;

	if (!gj_rows_split(clustering->run, &clustering->join, &core, &sparse, is_core, clustering) ||
		!gj_rows_select(clustering->run, &clustering->join, &sparse, is_sparse, clustering))
		return false;
	links = join_of(clustering, GJ_JOB_LINKS, core, core);
	borders = join_of(clustering, GJ_JOB_NEAREST, sparse, core);
	return run_step(clustering, &links, take_links) && run_step(clustering, &borders, take_borders);
}

static GjMember
member_at(const Clustering *clustering, uint32_t rank)
{
	uint32_t model = is_clustered(clustering, rank) ? rank : clustering->copies[rank].second;
	uint32_t root = gj_forest_root(clustering->forest, model);
	Standing standing = clustering->standings[model];

	/* A second copy is a root only if it is apart from the first, and then so is every other. */
	return (GjMember){gj_sorted_id(clustering->by_id[rank]),
					  gj_sorted_id(clustering->by_id[root == model ? rank : root]),
					  standing == CORE     ? GJ_ROLE_CORE
					  : standing == BORDER ? GJ_ROLE_BORDER
										   : GJ_ROLE_NOISE};
}

static void
return_members(void *context, int thread, int64_t begin, int64_t end)
{
	const Clustering *clustering = context;
	GjWriter writer = gj_writer(clustering->run, sizeof(GjMember));

	(void) thread;
	for (int64_t rank = begin; rank < end; rank++)
	{
		GjMember member = member_at(clustering, rank);

		if (!gj_writer_put(&writer, &member))
			break;
	}
	gj_writer_finish(&writer);
}

/* Returns the rows that meet nothing. One with a NULL group counts itself towards min_points. */
static void
return_unplaced(const Clustering *clustering, const GjRows *unplaced)
{
	GjWriter writer = gj_writer(clustering->run, sizeof(GjMember));

	for (int64_t row = 0; row < unplaced->count; row++)
	{
		const GjCount *count = (const GjCount *) gj_rows_record(unplaced, sizeof(GjCount), row);
		bool core = count->neighbors != GJ_NULL_COUNT && clustering->min_points == 1;

		if (count->neighbors != GJ_SKIPPED_COUNT &&
			!gj_writer_put(&writer,
						   &(GjMember){count->id, count->id, core ? GJ_ROLE_CORE : GJ_ROLE_NOISE}))
			break;
	}
	gj_writer_finish(&writer);
}

void
gj_cluster(GjRun *run, const GjSpec *spec, const GjJoin *self_join, const GjRows *unplaced)
{
	Clustering clustering = {
		.run = run, .steps = {run, *spec}, .min_points = spec->min_points, .join = *self_join};
	GjRows clustered;

	assert(spec->min_points > 0 && spec->parts == 1);

	/* Each join is a third of the progress. With min_points 1, only the links take any work. */
	gj_run_weigh(run, spec->min_points == 1 ? 1 : 1.0 / 3);
	if (!prepare(&clustering) || !find_core_rows(&clustering, &clustered) ||
		!grow_clusters(&clustering, clustered))
		return;
	gj_run_phase(run, GJ_PHASE_MATCH);
	if (gj_parallel_for(run, self_join->threads, self_join->build.count, ROWS_PER_PIECE,
						return_members, &clustering))
		return_unplaced(&clustering, unplaced);
}
