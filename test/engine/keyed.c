/*
 * keyed.c
 *		Seeded tables for hash joins, and a job that joins them.
 */
#include "keyed.h"

#include <stdlib.h>
#include <string.h>

#define CONNECTIONS 3

/* Coprime to any number of rows. Build rows are sent in steps of it, and so not in key order. */
#define SHUFFLE 2147483647

const char *const key_spread_names[KEYS_COUNT] = {"unique", "repeated", "heavy", "high"};

GjSpec
keyed_spec(GjEquality equality)
{
	GjSpec spec = spec_for(GJ_JOB_HASH, (GjFormat){0}, 0, GJ_STREAMED);

	spec.equality = equality;
	return spec;
}

static int64_t
key_number(KeySpread spread, GjSide side, int64_t row, int64_t build_rows, Random *random)
{
	double unit = random_unit(random);

	if (spread == KEYS_REPEATED)
		return (int64_t) (unit * (1 + 2 * unit * unit) * (double) build_rows / 30);
	if (spread == KEYS_HEAVY && unit < 0.5)
		return 0;
	return side == GJ_SIDE_BUILD ? row : random_below(random, 2 * build_rows + 1);
}

/* Keys have zeros and ones throughout, and some differ in just one word. */
static void
make_key(KeySpread spread, int64_t number, int bytes, uint8_t *key)
{
	int words = bytes / 4;
	uint32_t word = spread == KEYS_HIGH ? (uint32_t) number << 8 : (uint32_t) (number / 2 + 1);

	if (spread != KEYS_HIGH && number % 2 == 1)
		memset(key, 0xff, bytes);
	if (spread != KEYS_HIGH)
		word = number < 2 ? 0 : word;
	for (int i = 0; i < 4; i++)
		key[4 * (spread == KEYS_HIGH ? words - 1 : number / 2 % words) + i] ^= word >> 8 * i;
}

static int64_t
make_value(int column, int bytes, Random *random)
{
	int64_t greatest = bytes == 4 ? INT32_MAX : INT64_MAX;
	int64_t any = (int64_t) random_bits(random) >> (64 - 8 * bytes);
	int64_t values[] = {greatest, greatest, -greatest - 1, any};

	if (column < 2)
		return (random_below(random, column == 0 ? 3 : 5001) - 1) * (bytes == 4 ? 1 : 1LL << 32);
	return values[random_below(random, COUNT_OF(values))];
}

static int
compare_keys(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(((KeyedRow *) NULL)->key));
}

KeyedJoin
keyed_join(GjEquality equality, KeySpread spread, int64_t build_rows, int64_t probe_rows)
{
	KeyedJoin join = {.spec = keyed_spec(equality), .counts = {build_rows, probe_rows}};
	Random random = {(uint64_t) (build_rows * 31 + probe_rows + spread)};

	for (GjSide side = 0; side < GJ_SIDE_COUNT; side++)
	{
		const GjRecordFormat *format = &equality.formats[side];

		join.rows[side] = allocate(join.counts[side] + 1, sizeof(KeyedRow));
		for (int64_t i = 0; i < join.counts[side]; i++)
		{
			KeyedRow *row = &join.rows[side][i];

			make_key(spread, key_number(spread, side, i, build_rows, &random), equality.key_bytes,
					 row->key);
			for (int column = 0; column < format->column_count; column++)
			{
				row->columns[column] = make_value(column, format->column_bytes[column], &random);
				row->nulls |= (format->nullable && random_below(&random, 4) == 0) << column;
			}
			row->nulls |= format->nullable && random_below(&random, 10) == 0 ? GJ_NULL_KEY : 0;
		}
	}
	qsort(join.rows[GJ_SIDE_BUILD], build_rows, sizeof(KeyedRow), compare_keys);
	return join;
}

void
keyed_free(KeyedJoin *join)
{
	free(join->rows[GJ_SIDE_BUILD]);
	free(join->rows[GJ_SIDE_PROBE]);
}

static int64_t
rows_before(const KeyedJoin *join, const KeyedRow *probe, bool or_equal)
{
	int64_t begin = 0;
	int64_t end = join->counts[GJ_SIDE_BUILD];

	while (begin < end)
	{
		int64_t middle = (begin + end) / 2;

		if (compare_keys(&join->rows[GJ_SIDE_BUILD][middle], probe) < (int) or_equal)
			begin = middle + 1;
		else
			end = middle;
	}
	return begin;
}

int64_t
keyed_range(const KeyedJoin *join, const KeyedRow *probe, int64_t *end)
{
	*end = rows_before(join, probe, true);
	return rows_before(join, probe, false);
}

/* A wide id has its row's number in one half, and the complement in the other. */
int64_t
keyed_build_row(const KeyedJoin *join, const char *id)
{
	int bytes = join->spec.equality.formats[GJ_SIDE_BUILD].id_bytes;
	uint32_t halves[2];

	memcpy(halves, id, bytes);
	return bytes == 4 || halves[1] == ~halves[0] ? (int64_t) halves[0] : -1;
}

static char *
append(char *to, const void *from, size_t bytes)
{
	return (char *) memcpy(to, from, bytes) + bytes;
}

static char *
append_record(const KeyedJoin *join, GjSide side, int64_t number, char *to)
{
	const GjRecordFormat *format = &join->spec.equality.formats[side];
	const KeyedRow *row = &join->rows[side][number];
	uint32_t id[] = {(uint32_t) number, ~(uint32_t) number};

	to = append(to, row->key, join->spec.equality.key_bytes);
	to = append(to, id, format->id_bytes);
	for (int column = 0; column < format->column_count; column++)
		to = append(to, &row->columns[column], format->column_bytes[column]);
	return append(to, &row->nulls, format->nullable * sizeof(uint32_t));
}

/* In buffers of very different fullness, the first of them empty. */
static bool
put_rows(const KeyedJoin *join, Client *client, GjSide side, int64_t begin, int64_t end)
{
	int64_t capacity =
		(int64_t) (GJ_BUFFER_BYTES / gj_equality_record_bytes(&join->spec.equality, side));
	char *records = allocate(GJ_BUFFER_BYTES, 1);
	bool put = true;

	for (int64_t most = 0; put && begin < end; most = most * 100 + 7)
	{
		GjRowsHeader rows = {.side = side};
		char *to = records;

		most = most < capacity ? most : capacity;
		for (; rows.count < most && begin < end; rows.count++, begin++)
			to = append_record(join, side,
							   side == GJ_SIDE_BUILD ? begin * SHUFFLE % join->counts[side] : begin,
							   to);
		put = client_put(client, rows, records, to - records);
	}
	free(records);
	return put;
}

bool
keyed_start(const KeyedJoin *join, Client *leader, uint64_t *token)
{
	*leader = client_open();
	if (!client_create(leader, join->spec))
		return false;
	*token = leader->reply.token;
	return put_rows(join, leader, GJ_SIDE_BUILD, 0, join->counts[GJ_SIDE_BUILD]) &&
		   client_op(leader, GJ_OP_START);
}

bool
keyed_put_block(KeyedJoin *join, Client *client, int64_t rows)
{
	int64_t begin = join->next;

	join->next =
		begin + rows < join->counts[GJ_SIDE_PROBE] ? begin + rows : join->counts[GJ_SIDE_PROBE];
	return put_rows(join, client, GJ_SIDE_PROBE, begin, join->next);
}

static void
fetch_all(const KeyedJoin *join, Client *client, BatchCheck check, void *context)
{
	int64_t most = join->spec.batch_rows > 0
					   ? join->spec.batch_rows
					   : (int64_t) (GJ_BUFFER_BYTES / gj_spec_result_bytes(&join->spec));

	while (!test_failed() && client_next(client) &&
		   CHECK(client->reply.batch_rows <= most, "a batch is too large"))
		check(context, client->buffer, client->reply.batch_rows);
}

/* The probes are fetched in reverse, so that one which is suspended must not hold up another. */
GjStats
keyed_run(KeyedJoin *join, BatchCheck check, void *context)
{
	bool fused = gj_equality_is_fused(&join->spec.equality);
	Client clients[CONNECTIONS];
	GjStats stats = {0};
	uint64_t token = 0;
	int64_t block = 1;

	keyed_start(join, &clients[0], &token);
	for (int i = 1; i < CONNECTIONS; i++)
		client_attach(&clients[i], token);
	join->next = 0;
	for (bool last = false; !last && !test_failed();)
	{
		last = join->next == join->counts[GJ_SIDE_PROBE];
		for (int i = 0; i < CONNECTIONS && keyed_put_block(join, &clients[i], block); i++)
		{
			client_do(&clients[i], (GjRequest){.op = GJ_OP_PROBE, .k = fused ? last : join->k});
			block = block * 7 + 3;
		}
		for (int i = CONNECTIONS - 1; i >= 0; i--)
			fetch_all(join, &clients[i], check, context);
	}
	if (!test_failed() && client_op(&clients[0], GJ_OP_STATS))
		stats = clients[0].reply.stats;
	for (int i = CONNECTIONS - 1; i >= 0; i--)
		client_close(&clients[i]);
	return stats;
}
