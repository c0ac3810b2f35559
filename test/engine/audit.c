/*
 * audit.c
 *		Comparing a result with the oracle.
 */
#include "audit.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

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

/* Whether the job counts such a pair, and does not return it. */
static bool
only_counted(const Audit *audit, int64_t left, double distance)
{
	return (audit->spec.flags & GJ_COUNTED) != 0 &&
		   table_is_sure(&audit->oracle->probe, left, distance);
}

Audit
audit_begin(const Oracle *oracle, GjSpec spec)
{
	int64_t rows =
		spec.kind == GJ_JOB_COUNTS ? oracle->probe.count : oracle->starts[oracle->probe.count];

	return (Audit){oracle, spec, 0, oracle->probe.count, allocate(rows, sizeof(bool)), 0, 0};
}

static void
audit_match(Audit *audit, GjMatch match)
{
	const Oracle *oracle = audit->oracle;
	int64_t left = (int64_t) row_of_id(match.left_id);
	Neighbor sought = {(int64_t) row_of_id(match.right_id), 0};
	const Neighbor *found;

	if (!CHECK(left >= audit->begin && left < audit->end && sought.row >= 0 &&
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
		CHECK(!only_counted(audit, left, match.distance),
			  "rows %" PRId64 ", %" PRId64 " were not counted", left, sought.row) &&
		CHECK(!audit->seen[found - oracle->neighbors], "rows %" PRId64 ", %" PRId64 " came twice",
			  left, sought.row))
		audit->seen[found - oracle->neighbors] = true;
	audit->pairs++;
}

/* Ticks off so many of the row's pairs that are to be counted. */
static void
audit_count_match(Audit *audit, GjMatch count)
{
	const Oracle *oracle = audit->oracle;
	int64_t left = (int64_t) row_of_id(count.left_id);
	int64_t rest = count.right_id;

	if (!CHECK(left >= audit->begin && left < audit->end, "unknown id %" PRIx64, count.left_id) ||
		!CHECK(rest > 0, "row %" PRId64 " has a count of %" PRId64, left, rest))
		return;
	for (int64_t i = oracle->starts[left]; i < oracle->starts[left + 1] && rest > 0; i++)
		if (!audit->seen[i] && wanted(&audit->spec, left, oracle->neighbors[i].row) &&
			only_counted(audit, left, oracle->neighbors[i].distance))
		{
			audit->seen[i] = true;
			rest--;
		}
	if (rest > 0)
		test_fail("the count of row %" PRId64 " is %" PRId64 " too high", left, rest);
	audit->pairs += count.right_id;
	audit->counted += count.right_id;
}

static void
audit_neighbor(Audit *audit, GjNeighbor neighbor)
{
	const Oracle *oracle = audit->oracle;
	int64_t left = (int64_t) row_of_id(neighbor.match.left_id);
	int64_t right = (int64_t) row_of_id(neighbor.match.right_id);
	int64_t place;

	if (!CHECK(left >= audit->begin && left < audit->end, "unknown id %" PRIx64,
			   neighbor.match.left_id) ||
		!CHECK(neighbor.rank >= 1 && neighbor.rank <= audit->spec.k &&
				   neighbor.rank <= oracle->starts[left + 1] - oracle->starts[left],
			   "row %" PRId64 " got row %" PRId64 " at %a with rank %" PRId64 ", which it lacks",
			   left, right, neighbor.match.distance, neighbor.rank))
		return;
	place = oracle->starts[left] + neighbor.rank - 1;
	if (CHECK(right == oracle->neighbors[place].row &&
				  neighbor.match.distance == oracle->neighbors[place].distance &&
				  signbit(neighbor.match.distance) == signbit(oracle->neighbors[place].distance),
			  "rank %" PRId64 " of row %" PRId64 " is row %" PRId64 " at %a, not %" PRId64 " at %a",
			  neighbor.rank, left, oracle->neighbors[place].row, oracle->neighbors[place].distance,
			  right, neighbor.match.distance) &&
		CHECK(!audit->seen[place], "rank %" PRId64 " of row %" PRId64 " came twice", neighbor.rank,
			  left))
		audit->seen[place] = true;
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
	audit->counted += count.neighbors;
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
		else if (audit->spec.kind == GJ_JOB_NEAREST)
			audit_neighbor(audit, ((const GjNeighbor *) client->buffer)[i]);
		else if (gj_match_is_count((const GjMatch *) client->buffer + i))
			audit_count_match(audit, ((const GjMatch *) client->buffer)[i]);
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

	for (int64_t left = audit->begin; left < audit->end && !test_failed(); left++)
	{
		if (audit->spec.kind == GJ_JOB_COUNTS && !audit->seen[left])
			test_fail("row %" PRId64 " has no count", left);
		for (int64_t i = oracle->starts[left];
			 audit->spec.kind != GJ_JOB_COUNTS && i < oracle->starts[left + 1]; i++)
			if (!audit->seen[i] && (audit->spec.kind == GJ_JOB_NEAREST
										? i - oracle->starts[left] < audit->spec.k
										: wanted(&audit->spec, left, oracle->neighbors[i].row)))
				test_fail("rows %" PRId64 ", %" PRId64 " at %a are missing; eps is %a, %" PRId64
						  " pairs came",
						  left, oracle->neighbors[i].row, oracle->neighbors[i].distance,
						  oracle->eps, audit->pairs);
	}
	free(audit->seen);
}
