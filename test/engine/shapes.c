/*
 * shapes.c
 *		Jobs with polygons whose answers are known, and corners that have been spoiled at random.
 *
 * The build has a regular polygon around each place of a lattice. Each has one probe point near its
 * centre, and one that is outside all.
 */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "client.h"
#include "engine.h"

#define SIDE 40
#define SHAPES (SIDE * SIDE)
#define MOST_CORNERS 90
#define RADIUS 0.2
#define SPOILED_JOBS 60

typedef struct Record
{
	int64_t id;
	union
	{
		GjShapeRef shape;
		double point[2];
	};
} Record;

static const GjFormat plane = {GJ_METRIC_L2, GJ_ELEMENT_F64, 2};

static void
centre_of(int shape, double *centre)
{
	int row = shape / SIDE;

	centre[0] = shape % SIDE;
	centre[1] = row;
}

/* Returns the number of cells that the polygon takes. */
static int
draw(int shape, GjShapeCell *cells)
{
	int corners = 4 + shape % (MOST_CORNERS - 4);
	double centre[2];

	centre_of(shape, centre);
	cells[0] = (GjShapeCell){.part = {GJ_PART_SHELL, corners + 1}};
	for (int i = 0; i <= corners; i++)
		cells[1 + i] =
			(GjShapeCell){{centre[0] + RADIUS * cos(2 * M_PI * (i % corners) / corners),
						   centre[1] + RADIUS * sin(2 * M_PI * (i % corners) / corners)}};
	cells[corners + 2] = (GjShapeCell){.part = {GJ_PART_END}};
	return corners + 3;
}

static void
spoil(Random *random, GjShapeCell *cells, int count, Record *records)
{
	static const double odd[] = {NAN, INFINITY, 1e300, -1e29, 0};
	GjShapeRef *ref = &records[random_below(random, SHAPES)].shape;
	GjShapeCell *heading = &cells[ref->cell];

	switch (random_below(random, 5))
	{
		case 0:
			heading->part.kind = random_below(random, GJ_PART_COUNT + 1);
			break;
		case 1:
			heading->part.corners = (uint32_t) random_bits(random) >> random_below(random, 32);
			break;
		case 2:
			heading[1].corner[random_below(random, 2)] = odd[random_below(random, COUNT_OF(odd))];
			break;
		case 3:
			ref->cell = random_below(random, 2 * (int64_t) count);
			break;
		default:
			ref->buffer++;
	}
}

static bool
put_polygons(Client *client, Random *spoiler)
{
	Record *records = allocate(SHAPES, sizeof(Record));
	bool is_put = client_op(client, GJ_OP_BORROW);
	uint64_t buffer = client->reply.buffer;
	int count = 0;

	for (int shape = 0; shape < SHAPES && is_put; shape++)
	{
		records[shape] = (Record){shape, {{count, GJ_SHAPE_MARK, buffer}}};
		count += draw(shape, (GjShapeCell *) client->buffer + count);
	}
	if (is_put && spoiler != NULL)
		spoil(spoiler, (GjShapeCell *) client->buffer, count, records);
	is_put = is_put &&
			 client_do(client, (GjRequest){.op = GJ_OP_PUT_ROWS,
										   .buffer = buffer,
										   .rows = {GJ_SIDE_BUILD, GJ_CORNER_DIMS, count}}) &&
			 client_put(client, (GjRowsHeader){GJ_SIDE_BUILD, 2, SHAPES}, records,
						sizeof(Record[SHAPES]));
	free(records);
	return is_put;
}

/* Point 2n is inside polygon n. Point 2n + 1 is 0.1 beyond its first corner. */
static bool
put_points(Client *client)
{
	Record *records = allocate((size_t) 2 * SHAPES, sizeof(Record));
	bool is_put;

	for (int point = 0; point < 2 * SHAPES; point++)
	{
		records[point].id = point;
		centre_of(point / 2, records[point].point);
		records[point].point[0] += point % 2 == 0 ? 0.05 : RADIUS + 0.1;
	}
	is_put = client_put(client, (GjRowsHeader){GJ_SIDE_PROBE, 2, 2 * SHAPES}, records,
						sizeof(Record[2 * SHAPES]));
	free(records);
	return is_put;
}

static bool
start(Client *client, GjJobKind kind, GjShapeTest test, double eps, Random *spoiler)
{
	GjSpec spec = spec_for(kind, plane, eps, 0);

	spec.shape_test = test;
	spec.k = 1;
	spec.cpu_threads = 3;
	return client_create(client, spec) && put_polygons(client, spoiler) && put_points(client);
}

static void
expect_answers(GjJobKind kind, GjShapeTest test, double eps, double inside, int64_t expected)
{
	Client client = client_open();
	int64_t found = 0;

	if (start(&client, kind, test, eps, NULL) && client_op(&client, GJ_OP_START))
		while (client_next(&client))
			for (int64_t i = 0; i < client.reply.batch_rows && !test_failed(); i++, found++)
			{
				const GjMatch *match =
					(const GjMatch *) (client.buffer + i * gj_result_bytes(kind));

				if (match->right_id != match->left_id / 2 ||
					!(fabs(match->distance - (match->left_id % 2 == 0 ? inside : 0.1)) < 1e-9))
					test_fail("point %" PRId64 " is at %g from polygon %" PRId64, match->left_id,
							  match->distance, match->right_id);
			}
	if (found != expected)
		test_fail("%" PRId64 " matches under test %d, and not %" PRId64, found, test, expected);
	client_close(&client);
}

/* Returns whether the job was refused. It must otherwise run to its end. */
static bool
is_refused(uint64_t seed)
{
	GjRequest request = {.version = GJ_PROTOCOL_VERSION, .op = GJ_OP_START};
	Client client = client_open();
	bool goes_on = start(&client, seed % 2 ? GJ_JOB_NEAREST : GJ_JOB_PAIRS,
						 1 + seed % (GJ_SHAPES_COUNT - 1), 0.15, &(Random){seed});
	GjStatus status;

	while (goes_on)
	{
		goes_on = client_exchange(&client, &request, sizeof(request)) &&
				  client.reply.error.status == GJ_OK &&
				  (request.op == GJ_OP_START || client.buffer != NULL);
		request.op = GJ_OP_NEXT;
	}
	status = client.reply.error.status;
	if (status != GJ_OK && status != GJ_ERROR_PROTOCOL)
		test_fail("status %d for seed %" PRIu64, status, seed);
	client_close(&client);
	return status != GJ_OK;
}

void
test_shapes(void)
{
	if (engine_test_begin("shapes: points in and beside polygons"))
	{
		expect_answers(GJ_JOB_PAIRS, GJ_SHAPES_DISTANCE, 0.101, 0, (int64_t) 2 * SHAPES);
		expect_answers(GJ_JOB_PAIRS, GJ_SHAPES_WITHIN, 0.099, 0, SHAPES);
		expect_answers(GJ_JOB_NEAREST, GJ_SHAPES_NEAREST, INFINITY, 0, (int64_t) 2 * SHAPES);
		expect_answers(GJ_JOB_PAIRS, GJ_SHAPES_BUILD_HOLDS, 0, GJ_SHAPES_PROVEN, SHAPES);
		expect_answers(GJ_JOB_PAIRS, GJ_SHAPES_PROBE_HOLDS, 0, 0, 0);
		expect_answers(GJ_JOB_PAIRS, GJ_SHAPES_TOUCH, 0, 0, 0);
		engine_test_end();
	}
	if (engine_test_begin("shapes: spoiled corners"))
	{
		int refused = 0;

		for (uint64_t seed = 1; seed <= SPOILED_JOBS && !test_failed(); seed++)
			refused += is_refused(seed);
		if (refused < SPOILED_JOBS / 3)
			test_fail("only %d jobs were refused", refused);
		engine_test_end();
	}
}
