/*
 * oracle.c
 *		Brute force over gj_distance(), which shares nothing else with the engine.
 */
#include "oracle.h"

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

double
distance_between(const Table *probe, int64_t left, const Table *build, int64_t right)
{
	return gj_distance(build->format, table_position(probe, left), table_position(build, right));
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
	GjFormat format = table->format;
	bool by_gaps = format.metric == GJ_METRIC_L2 || format.metric == GJ_METRIC_L1 ||
				   format.metric == GJ_METRIC_LINF;

	return (Entry){table_group(table, row),
				   by_gaps ? gj_coordinate(format.element, table_position(table, row), 0) : 0, row};
}

static int
compare_entries(const void *a, const void *b)
{
	const Entry *x = a;
	const Entry *y = b;

	return x->group != y->group ? (x->group > y->group ? 1 : -1)
								: compare_doubles(&x->place, &y->place);
}

int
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

static int
compare_ranks(const void *a, const void *b)
{
	const Neighbor *x = a;
	const Neighbor *y = b;

	if (x->distance != y->distance)
		return compare_doubles(&x->distance, &y->distance);
	return id_of_row(x->row) < id_of_row(y->row) ? -1 : 1;
}

static bool
is_in_band(GjBand probe, GjBand build)
{
	return probe.bucket == build.bucket && build.value >= probe.low && build.value <= probe.high;
}

static bool
may_meet(const Oracle *oracle, int64_t left, int64_t right)
{
	if ((oracle->probe.trailer & GJ_BANDED) &&
		!is_in_band(table_band(&oracle->probe, left), table_band(&oracle->build, right)))
		return false;
	if (oracle->probe.trailer & GJ_KEYS_LESS)
		return table_key(&oracle->probe, left) < table_key(&oracle->build, right);
	if (oracle->probe.trailer & GJ_KEYS_DIFFERENT)
		return table_key(&oracle->probe, left) != table_key(&oracle->build, right);
	return !oracle->others || left != right;
}

/* Walks both ways from a probe row's own place among the entries. Returns how many it found. */
static int64_t
find_neighbors(const Oracle *oracle, const Entry *entries, int64_t left, Neighbor *found)
{
	Entry own = entry_of(&oracle->probe, left);
	double eps =
		oracle->probe.trailer & GJ_ROW_RADIUS ? table_radius(&oracle->probe, left) : oracle->eps;
	int64_t start = first_entry_from(entries, oracle->build.count, own);
	int64_t count = 0;

	for (int64_t step = 0, misses = 0; misses < 2; step++)
	{
		int64_t i = step % 2 == 0 ? start + step / 2 : start - 1 - step / 2;
		bool in_reach = i >= 0 && i < oracle->build.count && entries[i].group == own.group &&
						fabs(entries[i].place - own.place) <= fabs(eps) * 1.01 + 0x1p-1020;

		misses = in_reach ? 0 : misses + 1;
		if (!in_reach || !may_meet(oracle, left, entries[i].row))
			continue;
		found[count] = (Neighbor){
			entries[i].row, distance_between(&oracle->probe, left, &oracle->build, entries[i].row)};
		count += found[count].distance <= eps;
		if (oracle->k > 0 && count == 2 * oracle->k + 8)
		{
			qsort(found, count, sizeof(Neighbor), compare_ranks);
			count = oracle->k;
			eps = found[count - 1].distance;
		}
	}
	qsort(found, count, sizeof(Neighbor), oracle->k > 0 ? compare_ranks : compare_neighbors);
	return oracle->k > 0 && oracle->k < count ? oracle->k : count;
}

Oracle
oracle_make_nearest(Table build, Table probe, double eps, int64_t k, bool others)
{
	Oracle oracle = {build,
					 probe,
					 eps,
					 k,
					 others,
					 allocate(probe.count + 1, sizeof(int64_t)),
					 allocate(0, sizeof(Neighbor))};
	Entry *entries = allocate(build.count, sizeof(Entry));
	int64_t capacity = 0;

	for (int64_t row = 0; row < build.count; row++)
		entries[row] = entry_of(&build, row);
	qsort(entries, build.count, sizeof(Entry), compare_entries);

	for (int64_t left = 0; left < probe.count; left++)
	{
		int64_t count = oracle.starts[left];

		if (count + build.count >= capacity)
		{
			Neighbor *larger = allocate(capacity = 4 * (count + build.count), sizeof(Neighbor));

			memcpy(larger, oracle.neighbors, count * sizeof(Neighbor));
			free(oracle.neighbors);
			oracle.neighbors = larger;
		}
		oracle.starts[left + 1] =
			count + find_neighbors(&oracle, entries, left, oracle.neighbors + count);
	}
	free(entries);
	return oracle;
}

Oracle
oracle_make(Table build, Table probe, double eps)
{
	return oracle_make_nearest(build, probe, eps, 0, false);
}

void
oracle_free(Oracle *oracle)
{
	free(oracle->starts);
	free(oracle->neighbors);
}
