/*
 * oracle.c
 *		Brute force over gj_distance(), which shares nothing else with the engine.
 */
#include "oracle.h"

#include <inttypes.h>
#include <stdlib.h>

#include "common/distance.h"

#define SAMPLE_ROWS 24

/*
 * Large tables need a short cut. Rows are sorted by group and by their first coordinate, if the
 * metric never makes a distance less than the gap in one coordinate.
 */
typedef struct Entry
{
	int64_t group;
	double place;
	int64_t row;
} Entry;

static double
distance_between(const Table *probe, int64_t left, const Table *build, int64_t right)
{
	return gj_distance(build->shape, table_position(probe, left), table_position(build, right));
}

static int
compare_doubles(const void *a, const void *b)
{
	return (*(const double *) a > *(const double *) b) -
		   (*(const double *) a < *(const double *) b);
}

double
eps_for(const Table *build, const Table *probe, double neighbors)
{
	int64_t rows = probe->count < SAMPLE_ROWS ? probe->count : SAMPLE_ROWS;
	double *distances = allocate(rows * build->count, sizeof(double));
	int64_t rank = (int64_t) (neighbors * (double) rows);
	int64_t count = 0;
	double eps;

	for (int64_t left = 0; left < rows; left++)
		for (int64_t right = 0; right < build->count; right++)
			if (table_group(probe, left) == table_group(build, right) &&
				table_record(probe, left) != table_record(build, right))
				distances[count++] = distance_between(probe, left, build, right);
	qsort(distances, count, sizeof(double), compare_doubles);
	eps = count == 0 ? 1 : distances[rank < count ? rank : count - 1];
	free(distances);
	return eps;
}

static Entry
entry_of(const Table *table, int64_t row)
{
	GjShape shape = table->shape;
	bool by_gaps = shape.metric == GJ_METRIC_L2 || shape.metric == GJ_METRIC_L1 ||
				   shape.metric == GJ_METRIC_LINF;

	return (Entry){table_group(table, row),
				   by_gaps ? gj_coordinate(shape.element, table_position(table, row), 0) : 0, row};
}

static int
compare_entries(const void *a, const void *b)
{
	const Entry *x = a;
	const Entry *y = b;

	return x->group != y->group ? (x->group > y->group ? 1 : -1)
								: compare_doubles(&x->place, &y->place);
}

static int
compare_neighbors(const void *a, const void *b)
{
	return (int) (((const Neighbor *) a)->row - ((const Neighbor *) b)->row);
}

static int64_t
first_entry_from(const Entry *entries, int64_t count, Entry from)
{
	int64_t low = 0;

	while (low < count)
	{
		int64_t middle = (low + count) / 2;

		if (compare_entries(&entries[middle], &from) < 0)
			low = middle + 1;
		else
			count = middle;
	}
	return low;
}

Oracle
oracle_make(Table build, Table probe, double eps)
{
	Oracle oracle = {build, probe, eps, allocate(probe.count + 1, sizeof(int64_t)),
					 allocate(0, sizeof(Neighbor))};
	Entry *entries = allocate(build.count, sizeof(Entry));
	double reach = fabs(eps) * 1.01 + 0x1p-1070;
	int64_t capacity = 0;
	int64_t count = 0;

	for (int64_t row = 0; row < build.count; row++)
		entries[row] = entry_of(&build, row);
	qsort(entries, build.count, sizeof(Entry), compare_entries);

	for (int64_t left = 0; left < probe.count; left++)
	{
		Entry own = entry_of(&probe, left);

		if (count + build.count >= capacity)
		{
			Neighbor *larger = allocate(capacity = 4 * (count + build.count), sizeof(Neighbor));

			memcpy(larger, oracle.neighbors, count * sizeof(Neighbor));
			free(oracle.neighbors);
			oracle.neighbors = larger;
		}
		for (int64_t i =
				 first_entry_from(entries, build.count, (Entry){own.group, own.place - reach, 0});
			 i < build.count && entries[i].group == own.group &&
			 entries[i].place <= own.place + reach;
			 i++)
		{
			double distance = distance_between(&probe, left, &build, entries[i].row);

			if (distance <= eps)
				oracle.neighbors[count++] = (Neighbor){entries[i].row, distance};
		}
		qsort(oracle.neighbors + oracle.starts[left], count - oracle.starts[left], sizeof(Neighbor),
			  compare_neighbors);
		oracle.starts[left + 1] = count;
	}
	free(entries);
	return oracle;
}

void
oracle_free(Oracle *oracle)
{
	free(oracle->starts);
	free(oracle->neighbors);
}

/* Whether the job wants a pair that is within eps. */
static bool
wanted(const GjSpec *spec, int64_t left, int64_t right)
{
	if ((spec->flags & GJ_SELF_JOIN) == 0)
		return left != right || (spec->flags & GJ_EXCLUDE_SAME_ID) == 0;
	if (spec->kind == GJ_JOB_COUNTS)
		return left != right;
	if (left == right)
		return (spec->flags & GJ_INCLUDE_SELF) != 0;
	return (spec->flags & GJ_BOTH_DIRECTIONS) != 0 || id_of_row(left) < id_of_row(right);
}

Audit
audit_begin(const Oracle *oracle, GjSpec spec)
{
	int64_t rows =
		spec.kind == GJ_JOB_COUNTS ? oracle->probe.count : oracle->starts[oracle->probe.count];

	return (Audit){oracle, spec, allocate(rows, sizeof(bool)), 0};
}

static void
audit_match(Audit *audit, GjMatch match)
{
	const Oracle *oracle = audit->oracle;
	int64_t left = (int64_t) row_of_id(match.left_id);
	Neighbor sought = {(int64_t) row_of_id(match.right_id), 0};
	const Neighbor *found;

	if (!CHECK(left >= 0 && left < oracle->probe.count && sought.row >= 0 &&
				   sought.row < oracle->build.count,
			   "unknown ids %" PRIx64 ", %" PRIx64, match.left_id, match.right_id))
		return;
	found = bsearch(&sought, oracle->neighbors + oracle->starts[left],
					oracle->starts[left + 1] - oracle->starts[left], sizeof(Neighbor),
					compare_neighbors);
	if (CHECK(found != NULL && wanted(&audit->spec, left, sought.row),
			  "rows %" PRId64 ", %" PRId64 " at %a (really %a) do not belong; eps is %a", left,
			  sought.row, match.distance,
			  distance_between(&oracle->probe, left, &oracle->build, sought.row), oracle->eps) &&
		CHECK(match.distance == found->distance &&
				  signbit(match.distance) == signbit(found->distance),
			  "rows %" PRId64 ", %" PRId64 " are at %a, not %a", left, sought.row, found->distance,
			  match.distance) &&
		CHECK(!audit->seen[found - oracle->neighbors], "rows %" PRId64 ", %" PRId64 " came twice",
			  left, sought.row))
		audit->seen[found - oracle->neighbors] = true;
	audit->pairs++;
}

static void
audit_count(Audit *audit, GjCount count)
{
	const Oracle *oracle = audit->oracle;
	int64_t row = (int64_t) row_of_id(count.id);
	int64_t expected = 0;

	if (!CHECK(row >= 0 && row < oracle->probe.count, "unknown id %" PRIx64, count.id))
		return;
	for (int64_t i = oracle->starts[row]; i < oracle->starts[row + 1]; i++)
		expected += wanted(&audit->spec, row, oracle->neighbors[i].row);
	if (CHECK(count.neighbors == expected,
			  "row %" PRId64 " has %" PRId64 " neighbors, not %" PRId64, row, expected,
			  count.neighbors) &&
		CHECK(!audit->seen[row], "row %" PRId64 " came twice", row))
		audit->seen[row] = true;
	audit->pairs += count.neighbors;
}

void
audit_batch(Audit *audit, const Client *client)
{
	int64_t rows = client->reply.batch_rows;
	int64_t limit = (int64_t) (GJ_BUFFER_BYTES / gj_result_bytes(audit->spec.kind));

	if (!CHECK(rows <= limit && (audit->spec.batch_rows == 0 || rows <= audit->spec.batch_rows),
			   "a batch has %" PRId64 " rows", rows))
		return;
	for (int64_t i = 0; i < rows && !test_failed(); i++)
		if (audit->spec.kind == GJ_JOB_COUNTS)
			audit_count(audit, ((const GjCount *) client->buffer)[i]);
		else
			audit_match(audit, ((const GjMatch *) client->buffer)[i]);
}

void
audit_rest(Audit *audit, Client *client)
{
	while (!test_failed() && client_next(client))
		audit_batch(audit, client);
}

void
audit_end(Audit *audit)
{
	const Oracle *oracle = audit->oracle;

	for (int64_t left = 0; left < oracle->probe.count && !test_failed(); left++)
	{
		if (audit->spec.kind == GJ_JOB_COUNTS && !audit->seen[left])
			test_fail("row %" PRId64 " has no count", left);
		for (int64_t i = oracle->starts[left];
			 audit->spec.kind == GJ_JOB_PAIRS && i < oracle->starts[left + 1]; i++)
			if (!audit->seen[i] && wanted(&audit->spec, left, oracle->neighbors[i].row))
				test_fail("rows %" PRId64 ", %" PRId64 " at %a are missing; eps is %a, %" PRId64
						  " pairs came",
						  left, oracle->neighbors[i].row, oracle->neighbors[i].distance,
						  oracle->eps, audit->pairs);
	}
	free(audit->seen);
}
