/*
 * id_sorts.c
 *		GJ_OP_SORT_IDS. The library mends a wrong order, so only these tests would notice one.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "engine.h"
#include "trial.h"

#define ROWS 140000
#define ROWS_PER_BUFFER 20000
#define LONGEST_ID 200
#define HEADER_BYTES 1

static const GjFormat line = {GJ_METRIC_L2, GJ_ELEMENT_F64, 1};

/* A record whose position is the number of its row. */
typedef struct Record
{
	int64_t id;
	double row;
} Record;

/* Writes the id that should get a rank, and returns its length. */
typedef int (*IdWriter)(char *id, int rank);

static int
after_a_prefix(char *id, int rank)
{
	return sprintf(id, "https://example.com/%06d", rank);
}

static int
in_two_long_ranges(char *id, int rank)
{
	return sprintf(id, "%d%030d", rank / (ROWS / 2), rank);
}

static int
in_short_ranges(char *id, int rank)
{
	return sprintf(id, "%04d%030d", rank / 100, rank);
}

/* The first of every 150 is a prefix of all the others. */
static int
of_uneven_lengths(char *id, int rank)
{
	int length = sprintf(id, "%04d", rank / 150);

	if (rank % 150 == 1)
		return length + sprintf(id + length, "%0150d", 0);
	return rank % 150 == 0 ? length : length + sprintf(id + length, "%03d", rank % 150);
}

static int
rank_of(int row, bool reversed)
{
	int rank = (int) ((int64_t) row * 7919 % ROWS);

	return reversed ? ROWS - 1 - rank : rank;
}

/* Each id has a header, which would give another order if it counted. */
static bool
put_ids(Client *client, IdWriter write, int first)
{
	GjRowsHeader rows = {GJ_SIDE_BUILD, 1, ROWS_PER_BUFFER};
	char *top;

	if (!client_op(client, GJ_OP_BORROW))
		return false;
	top = client->buffer + GJ_BUFFER_BYTES;
	for (int i = 0; i < rows.count; i++)
	{
		char id[LONGEST_ID] = {(char) i};
		GjKeyTag tag = {HEADER_BYTES + write(id + HEADER_BYTES, rank_of(first + i, false)),
						HEADER_BYTES};

		((Record *) client->buffer)[i] = (Record){0, first + i};
		top = memcpy(top - sizeof(tag), &tag, sizeof(tag));
		top = memcpy(top - (size_t) (tag.bytes + 7) / 8 * 8, id, tag.bytes);
	}
	return client_do(
		client, (GjRequest){.op = GJ_OP_PUT_ROWS, .buffer = client->reply.buffer, .rows = rows});
}

static void
check_ranks(Client *client, bool reversed)
{
	for (int index = 0; index < ROWS / ROWS_PER_BUFFER; index++)
		if (client_do(client, (GjRequest){.op = GJ_OP_REOPEN, .index = index}))
			for (int i = 0; i < ROWS_PER_BUFFER && !test_failed(); i++)
			{
				Record record = ((const Record *) client->buffer)[i];

				CHECK(record.id == rank_of((int) record.row, reversed), "row %.0f has rank %lld",
					  record.row, (long long) record.id);
			}
}

static void
check_slot(Client *client, GjIdTable table, int rank, const char *id, int length)
{
	GjIdPlace place = {table.first_slab + rank / table.slots_per_slab,
					   rank % table.slots_per_slab * table.slot_bytes};

	if (!client_do(client, (GjRequest){.op = GJ_OP_SLAB, .index = place.slab}))
		return;
	if (table.kind == GJ_SLOT_PLACE)
	{
		place = *(const GjIdPlace *) (client->buffer + place.offset);
		if (!client_do(client, (GjRequest){.op = GJ_OP_SLAB, .index = place.slab}))
			return;
	}
	CHECK(memcmp(client->buffer + place.offset + HEADER_BYTES, id, length) == 0,
		  "rank %d has another id than %s", rank, id);
}

static void
sort_ids(Client *client, IdWriter write, bool reversed, GjSlotKind kind)
{
	GjRequest request = {.op = GJ_OP_SORT_IDS, .id_sort.side = GJ_SIDE_BUILD};
	GjIdTable table;

	for (int byte = 0; byte < COUNT_OF(request.id_sort.weights); byte++)
		request.id_sort.weights[byte] = (uint8_t) (reversed ? UINT8_MAX - byte : byte);
	client_create(client, spec_for(GJ_JOB_PAIRS, line, 0, GJ_SELF_JOIN));
	for (int first = 0; first < ROWS; first += ROWS_PER_BUFFER)
		put_ids(client, write, first);
	if (!client_do(client, request))
		return;
	table = client->reply.id_table;
	CHECK(table.kind == kind, "slots of kind %d", table.kind);
	check_ranks(client, reversed);
	for (int rank = 0; rank < ROWS && !test_failed(); rank += 997)
	{
		char id[LONGEST_ID];

		check_slot(client, table, rank, id, write(id, reversed ? ROWS - 1 - rank : rank));
	}
}

static void
refuse_sorts(Client *client)
{
	GjRequest request = {.op = GJ_OP_SORT_IDS, .id_sort.side = GJ_SIDE_COUNT};
	Record record = {0};

	client_create(client, spec_for(GJ_JOB_PAIRS, line, 0, GJ_SELF_JOIN));
	client_put(client, (GjRowsHeader){GJ_SIDE_BUILD, 1, 1}, &record, sizeof(record));
	client_expect(client, request, GJ_ERROR_PROTOCOL);
	request.id_sort = (GjIdSort){GJ_SIDE_BUILD, .fixed_bytes = GJ_BUFFER_BYTES};
	client_expect(client, request, GJ_ERROR_PROTOCOL);
}

void
test_id_sorts(void)
{
	static const struct
	{
		const char *name;
		IdWriter write;
		bool reversed;
		GjSlotKind kind;
	} tests[] = {{"after a common prefix", after_a_prefix, false, GJ_SLOT_BYTES},
				 {"in two long ranges", in_two_long_ranges, false, GJ_SLOT_BYTES},
				 {"in short ranges, with other weights", in_short_ranges, true, GJ_SLOT_BYTES},
				 {"of uneven lengths", of_uneven_lengths, false, GJ_SLOT_PLACE},
				 {"that are not there", NULL, false, GJ_SLOT_BYTES}};

	for (int i = 0; i < COUNT_OF(tests); i++)
		if (engine_test_begin("sorting ids %s", tests[i].name))
		{
			Client client = client_open();

			if (tests[i].write != NULL)
				sort_ids(&client, tests[i].write, tests[i].reversed, tests[i].kind);
			else
				refuse_sorts(&client);
			client_close(&client);
			engine_test_end();
		}
}
