/*
 * clusters.c
 *		Links and clusters, held against the oracle's pairs.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "engine.h"
#include "variants.h"

#define NO_ROW (-1)

/* Checks one row of a result. */
typedef void (*Judge)(void *context, const void *row);

/* The rows of both sides, as the links so far connect them. */
typedef struct Forest
{
	const Oracle *oracle;
	int64_t first_probe; /* the vertex of probe row 0 */
	bool others;         /* a row does not meet the one with its id */
	int64_t *parents;
} Forest;

/* The right answer, by row. */
typedef struct Labels
{
	int64_t rows;
	bool *core;
	int64_t *heads; /* the row whose id the cluster has, or NO_ROW */
	bool *seen;
} Labels;

static void
judge_result(Trial *trial, GjSpec spec, int buffers, Judge judge, void *context)
{
	Client client = client_open();
	bool more = trial_start(trial, &client, spec, buffers);

	while (more && !test_failed() && (more = client_next(&client)))
		for (int64_t i = 0; i < client.reply.batch_rows; i++)
			judge(context, client.buffer + i * gj_result_bytes(spec.kind));
	if (!test_failed() && client_op(&client, GJ_OP_STATS))
		CHECK(client.reply.stats.device == spec.device, "it ran on another device");
	client_close(&client);
}

static int64_t
root_of(const Forest *forest, int64_t vertex)
{
	int64_t *parents = forest->parents;

	while (parents[vertex] != vertex)
		vertex = parents[vertex] = parents[parents[vertex]];
	return vertex;
}

static void
judge_link(void *context, const void *row)
{
	const Forest *forest = context;
	const Oracle *oracle = forest->oracle;
	uint64_t left = row_of_id(((const GjLink *) row)->left_id);
	Neighbor right = {.row = (int64_t) row_of_id(((const GjLink *) row)->right_id)};

	if (CHECK(left < (uint64_t) oracle->probe.count &&
				  !(forest->others && (int64_t) left == right.row) &&
				  bsearch(&right, oracle->neighbors + oracle->starts[left],
						  oracle->starts[left + 1] - oracle->starts[left], sizeof(Neighbor),
						  compare_neighbors) != NULL,
			  "rows %" PRIu64 " and %" PRId64 " are linked, and are no pair", left, right.row))
	{
		int64_t a = root_of(forest, forest->first_probe + (int64_t) left);
		int64_t b = root_of(forest, right.row);

		CHECK(a != b, "the link of rows %" PRIu64 " and %" PRId64 " closes a cycle", left,
			  right.row);
		forest->parents[a] = b;
	}
}

static void
check_links(Trial *trial, GjSpec spec, int buffers)
{
	const Oracle *oracle = trial_oracle(trial);
	bool symmetric = (spec.flags & GJ_SELF_JOIN) && !(spec.disabled >> GJ_TECHNIQUE_UNICOMP & 1);
	Forest forest = {oracle, symmetric ? 0 : oracle->build.count,
					 (spec.flags & (GJ_SELF_JOIN | GJ_EXCLUDE_SAME_ID)) != 0,
					 allocate(oracle->build.count + oracle->probe.count, sizeof(int64_t))};

	for (int64_t vertex = 0; vertex < oracle->build.count + oracle->probe.count; vertex++)
		forest.parents[vertex] = vertex;
	judge_result(trial, spec, buffers, judge_link, &forest);
	for (int64_t left = 0; left < oracle->probe.count && !test_failed(); left++)
		for (int64_t i = oracle->starts[left]; i < oracle->starts[left + 1]; i++)
		{
			int64_t right = oracle->neighbors[i].row;

			CHECK((forest.others && left == right) ||
					  root_of(&forest, forest.first_probe + left) == root_of(&forest, right),
				  "rows %" PRId64 " and %" PRId64 " are not connected", left, right);
		}
	free(forest.parents);
}

static bool
is_core(const Oracle *oracle, int64_t row, int64_t min_points)
{
	int64_t points = 1;

	for (int64_t i = oracle->starts[row]; i < oracle->starts[row + 1]; i++)
		points += oracle->neighbors[i].row != row;
	return points >= min_points;
}

/* Visits the core rows that a core row reaches, breadth first, and gives them their head. */
static void
flood(const Oracle *oracle, const Labels *labels, int64_t start, int64_t *queue)
{
	int64_t count = 1;
	int64_t head = start;

	queue[0] = labels->heads[start] = start;
	for (int64_t done = 0; done < count; done++)
		for (int64_t i = oracle->starts[queue[done]]; i < oracle->starts[queue[done] + 1]; i++)
		{
			int64_t row = oracle->neighbors[i].row;

			if (!labels->core[row] || labels->heads[row] != NO_ROW)
				continue;
			queue[count++] = labels->heads[row] = row;
			head = id_of_row(row) < id_of_row(head) ? row : head;
		}
	while (count > 0)
		labels->heads[queue[--count]] = head;
}

static int64_t
head_of_nearest_core(const Oracle *oracle, const Labels *labels, int64_t row)
{
	const Neighbor *best = NULL;

	for (const Neighbor *next = oracle->neighbors + oracle->starts[row];
		 next < oracle->neighbors + oracle->starts[row + 1]; next++)
		if (labels->core[next->row] &&
			(best == NULL || next->distance < best->distance ||
			 (next->distance == best->distance && id_of_row(next->row) < id_of_row(best->row))))
			best = next;
	return best != NULL ? labels->heads[best->row] : NO_ROW;
}

static Labels
label_rows(const Oracle *oracle, int64_t min_points)
{
	int64_t rows = oracle->build.count;
	Labels labels = {rows, allocate(rows, sizeof(bool)), allocate(rows, sizeof(int64_t)),
					 allocate(rows, sizeof(bool))};
	int64_t *queue = allocate(rows, sizeof(int64_t));

	for (int64_t row = 0; row < rows; row++)
	{
		labels.core[row] = is_core(oracle, row, min_points);
		labels.heads[row] = NO_ROW;
	}
	for (int64_t row = 0; row < rows; row++)
		if (labels.core[row] && labels.heads[row] == NO_ROW)
			flood(oracle, &labels, row, queue);
	for (int64_t row = 0; row < rows; row++)
		if (!labels.core[row])
			labels.heads[row] = head_of_nearest_core(oracle, &labels, row);
	free(queue);
	return labels;
}

static void
judge_member(void *context, const void *result)
{
	const Labels *labels = context;
	const GjMember *member = result;
	uint64_t row = row_of_id(member->id);
	GjRole role;

	if (!CHECK(row < (uint64_t) labels->rows && !labels->seen[row], "an id is unknown or repeats"))
		return;
	labels->seen[row] = true;
	role = labels->core[row]              ? GJ_ROLE_CORE
		   : labels->heads[row] != NO_ROW ? GJ_ROLE_BORDER
										  : GJ_ROLE_NOISE;
	CHECK(member->role == role, "row %" PRIu64 " has role %" PRId64 ", not %d", row, member->role,
		  role);
	CHECK(role == GJ_ROLE_NOISE || member->cluster_id == id_of_row(labels->heads[row]),
		  "row %" PRIu64 " is in the cluster of row %" PRIu64 ", not %" PRId64, row,
		  row_of_id(member->cluster_id), labels->heads[row]);
}

static void
check_clusters(Trial *trial, GjSpec spec, int buffers)
{
	Labels labels = label_rows(trial_oracle(trial), spec.min_points);

	judge_result(trial, spec, buffers, judge_member, &labels);
	for (int64_t row = 0; row < labels.rows; row++)
		CHECK(labels.seen[row], "row %" PRId64 " is missing", row);
	free(labels.core);
	free(labels.heads);
	free(labels.seen);
}

/* Clusters, or links if min_points is 0. */
static void
try_variant(Trial *trial, GjMethod method, int64_t min_points)
{
	Variant variant = random_variant(trial, method, GJ_JOB_COUNTS);
	GjSpec spec;

	variant.kind = min_points > 0 ? GJ_JOB_CLUSTERS : GJ_JOB_LINKS;
	variant.flags &= GJ_EXCLUDE_SAME_ID | GJ_CHECK_BUILD_IDS;
	variant.parts = 1;
	if (one_in(&trial->random, 6))
		variant.disabled |= 1u << GJ_TECHNIQUE_UNICOMP;
	if (!engine_test_begin("%s %s %s min_points=%" PRId64 " flags=%#x disabled=%#x", trial->name,
						   gj_method_names[method], min_points > 0 ? "members" : "links",
						   min_points, variant.flags, variant.disabled))
		return;
	spec = trial_spec(trial, variant);
	spec.min_points = min_points;
	(min_points > 0 ? check_clusters : check_links)(trial, spec, variant.buffers);
	engine_test_end();
}

static void
try_data(Data data)
{
	static const int64_t thresholds[] = {1, 2, 3, 4, 5, 6, 9, 12};
	Trial trial = trial_begin("cluster", data);

	if ((options.wrapper != NULL && (data.rows > 2000 || !one_in(&trial.random, 5))) ||
		!test_claim())
		return;
	for (GjMethod method = GJ_METHOD_GRID; method < GJ_METHOD_COUNT; method++)
		if (is_indexable(data.format.metric) || method == GJ_METHOD_SCAN)
		{
			try_variant(&trial, method, 0);
			if (data.probe_rows == 0)
				try_variant(&trial, method, PICK(&trial.random, thresholds));
		}
	if (data.probe_rows == 0)
		try_variant(&trial, GJ_METHOD_AUTO, (int64_t) data.neighbors + 1);
	trial_end(&trial);
}

static void
try_metric(GjMetric metric, Random *random)
{
	static const Pattern in_space[] = {PATTERN_UNIFORM,    PATTERN_SKEWED, PATTERN_LATTICE,
									   PATTERN_DUPLICATES, PATTERN_EQUAL,  PATTERN_SORTED};
	static const Pattern on_sphere[] = {PATTERN_GLOBE, PATTERN_POLES, PATTERN_ANTIMERIDIAN};
	static const int dims[] = {2, 3, 9, 70};
	bool sphere = gj_metric_on_globe(metric);

	for (int i = 0; i < (sphere ? COUNT_OF(on_sphere) : COUNT_OF(in_space)); i++)
	{
		GjElement element = (GjElement) random_below(random, GJ_ELEMENT_BIT);
		Data data = {{metric, gj_metric_on_bits(metric) ? GJ_ELEMENT_BIT : element,
					  gj_metric_is(metric, GJ_TWO_DIMS) ? 2 : PICK(random, dims)},
					 sphere ? on_sphere[i] : in_space[i],
					 .rows = 401,
					 .groups = one_in(random, 3) ? 3 : 0,
					 .neighbors = 4,
					 .rule = (EpsRule) random_below(random, EPS_GIVEN)};

		try_data(data);
		data.probe_rows = 257;
		if (i % 2 == 0)
			try_data(data);
	}
}

void
test_clusters(void)
{
	GjFormat line = {GJ_METRIC_L2, GJ_ELEMENT_F64, 1};
	GjFormat plane = {GJ_METRIC_L2, GJ_ELEMENT_F64, 2};
	Random random = {7};

	for (GjMetric metric = 0; metric < GJ_METRIC_COUNT; metric++)
		try_metric(metric, &random);
	for (int64_t rows = 1; rows <= 3; rows++)
		try_data((Data){plane, PATTERN_UNIFORM, rows, .neighbors = 1});

	/* One long chain, clusters about to merge, and threads that race for a few large sets. */
	try_data((Data){line, PATTERN_SORTED, 30001, .neighbors = 2, .eps = 1.5, .rule = EPS_GIVEN});
	try_data((Data){plane, PATTERN_UNIFORM, 20001, .neighbors = 5});
	try_data((Data){plane, PATTERN_CLUSTERS, 3001, .neighbors = 150});
	try_data((Data){plane, PATTERN_CLUSTERS, 3001, 1999, .neighbors = 150});
}
