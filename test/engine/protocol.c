/*
 * protocol.c
 *		Requests that the engine must refuse, without losing the connection or the job.
 */
#include <math.h>
#include <string.h>

#include "engine.h"
#include "trial.h"

static const GjFormat plane = {GJ_METRIC_L2, GJ_ELEMENT_F64, 2};

static void
refused(Client *client, GjRequest request)
{
	if (client_expect(client, request, GJ_ERROR_PROTOCOL) && client->reply.error.detail[0] == '\0')
		test_fail("operation %d is refused without a reason", request.op);
}

static void
other_version(Client *client)
{
	GjRequest request = {.version = GJ_PROTOCOL_VERSION + 1};

	/* Another version's request may be of any size. */
	for (size_t size = sizeof(uint32_t); size <= sizeof(request);
		 size += sizeof(request) - sizeof(uint32_t))
		if (client_exchange(client, &request, size) &&
			client->reply.error.status != GJ_ERROR_VERSION)
			test_fail("status %d for %zu bytes", client->reply.error.status, size);
}

static void
wrong_sizes(Client *client)
{
	static const size_t sizes[] = {1, 8, sizeof(GjRequest) - 1, sizeof(GjRequest) + 1,
								   4 * sizeof(GjRequest)};
	GjRequest requests[4] = {{.version = GJ_PROTOCOL_VERSION}};

	for (int i = 0; i < COUNT_OF(sizes); i++)
		if (client_exchange(client, requests, sizes[i]) &&
			client->reply.error.status != GJ_ERROR_PROTOCOL)
			test_fail("status %d for %zu bytes", client->reply.error.status, sizes[i]);
	refused(client, (GjRequest){.op = GJ_OP_COUNT});
	refused(client, (GjRequest){.op = (GjOp) -1});
}

static void
bad_specs(Client *client)
{
	GjSpec specs[18];

	for (int i = 0; i < COUNT_OF(specs); i++)
		specs[i] = spec_for(GJ_JOB_PAIRS, plane, 1, 0);
	specs[0].kind = GJ_JOB_COUNT;
	specs[1].kind = GJ_JOB_COUNTS; /* of two tables */
	specs[2].metric = GJ_METRIC_COUNT;
	specs[3].metric = GJ_METRIC_HAMMING;
	specs[4].element = GJ_ELEMENT_BIT;
	specs[5].element = GJ_ELEMENT_COUNT;
	specs[6].device = GJ_DEVICE_COUNT;
	specs[7].method = GJ_METHOD_COUNT;
	specs[8].flags = ~GJ_ALL_FLAGS;
	specs[9].eps = NAN;
	specs[10].eps = -1;
	specs[11].parts = 0;
	specs[12].part = 1;
	specs[13].batch_rows = -1;
	specs[14].cpu_threads = -1;
	specs[15].flags = GJ_COUNTED | GJ_ROW_SURE; /* not streamed */
	specs[16].flags = GJ_STREAMED | GJ_ROW_SURE;
	specs[17] = spec_for(GJ_JOB_COUNTS, plane, 1, GJ_SELF_JOIN | GJ_COUNTED);
	for (int i = 0; i < COUNT_OF(specs) && !test_failed(); i++)
	{
		test_note(" [spec %d]", i);
		refused(client, (GjRequest){.op = GJ_OP_CREATE, .spec = specs[i]});
	}
	client_create(client, spec_for(GJ_JOB_PAIRS, plane, 1, 0));
}

static void
without_job(Client *client)
{
	for (GjOp op = GJ_OP_BORROW; op <= GJ_OP_PROBE; op++)
		refused(client, (GjRequest){.op = op});
	refused(client, (GjRequest){.op = GJ_OP_SELF_PROBE, .k = 1});
	client_expect(client, (GjRequest){.op = GJ_OP_ATTACH, .token = 12345}, GJ_ERROR_NO_JOB);
}

static void
out_of_turn(Client *client)
{
	GjSpec spec = spec_for(GJ_JOB_PAIRS, plane, 1, GJ_SELF_JOIN);
	Client worker = client_open();
	uint64_t buffer;

	client_create(client, spec);
	client_do(&worker, (GjRequest){.op = GJ_OP_ATTACH, .token = client->reply.token});
	refused(&worker, (GjRequest){.op = GJ_OP_START});
	refused(&worker, (GjRequest){.op = GJ_OP_REOPEN});
	refused(client, (GjRequest){.op = GJ_OP_CREATE, .spec = spec});
	refused(client, (GjRequest){.op = GJ_OP_NEXT});
	refused(client, (GjRequest){.op = GJ_OP_REOPEN, .index = -1});

	client_op(client, GJ_OP_BORROW);
	buffer = client->reply.buffer;
	refused(&worker, (GjRequest){.op = GJ_OP_PUT_ROWS, .buffer = buffer});
	client_op(client, GJ_OP_START);
	refused(client, (GjRequest){.op = GJ_OP_START});
	refused(client, (GjRequest){.op = GJ_OP_REOPEN});
	refused(client, (GjRequest){.op = GJ_OP_PUT_ROWS, .buffer = buffer});
	if (client_next(client))
		test_fail("a job without rows has a result");
	client_close(&worker);
}

static void
bad_rows(Client *client)
{
	static const GjRowsHeader headers[] = {{GJ_SIDE_PROBE, 2, 1},
										   {GJ_SIDE_COUNT, 2, 1},
										   {GJ_SIDE_BUILD, -1, 1},
										   {GJ_SIDE_BUILD, GJ_MAX_DIMS + 1, 1},
										   {GJ_SIDE_BUILD, 2, -1},
										   {GJ_SIDE_BUILD, 2, GJ_BUFFER_BYTES / 24 + 1},
										   {GJ_SIDE_BUILD, GJ_MAX_DIMS, INT32_MAX}};
	GjRequest put = {.op = GJ_OP_PUT_ROWS};

	client_create(client, spec_for(GJ_JOB_PAIRS, plane, 1, GJ_SELF_JOIN));
	client_op(client, GJ_OP_BORROW);
	put.buffer = client->reply.buffer;
	for (int i = 0; i < COUNT_OF(headers); i++)
	{
		put.rows = headers[i];
		refused(client, put);
	}
	put.rows = (GjRowsHeader){GJ_SIDE_BUILD, 2, 0};
	client_do(client, put);
	refused(client, put);
}

static void
mixed_dimensions(Client *client)
{
	static const double record[4];

	client_create(client, spec_for(GJ_JOB_PAIRS, plane, 1, 0));
	client_put(client, (GjRowsHeader){GJ_SIDE_BUILD, 2, 1}, record, sizeof(record));
	client_put(client, (GjRowsHeader){GJ_SIDE_PROBE, 3, 1}, record, sizeof(record));
	client_fails(client, GJ_ERROR_PROTOCOL);
}

static void
shared_slabs(Client *client)
{
	GjSpec spec = spec_for(GJ_JOB_PAIRS, plane, 1, GJ_STREAMED);
	Client worker;

	spec.host_memory_limit = 16 * GJ_BUFFER_BYTES;
	client_create(client, spec);
	client_attach(&worker, client->reply.token);
	client_op(&worker, GJ_OP_BORROW);
	for (int number = 0; number < 20 && client_op(&worker, GJ_OP_ADD_SLAB); number++)
		if (CHECK(worker.buffer != NULL && worker.reply.slab == number, "no slab %d", number))
			memset(worker.buffer, number, GJ_BUFFER_BYTES);
	client_close(&worker);

	for (int number = 0; number < 20; number++)
		if (client_do(client, (GjRequest){.op = GJ_OP_SLAB, .index = number}))
			CHECK(client->buffer[GJ_BUFFER_BYTES - 1] == number, "slab %d is another", number);
	refused(client, (GjRequest){.op = GJ_OP_SLAB, .index = 20});
	refused(client, (GjRequest){.op = GJ_OP_SLAB, .index = -1});
}

static void
no_spare_slab(Client *client)
{
	GjActivityReport report;

	client_create(client, spec_for(GJ_JOB_PAIRS, plane, 1, GJ_STREAMED));
	client_op(client, GJ_OP_BORROW);
	while (client_op(client, GJ_OP_ADD_SLAB) && client->buffer != NULL)
		;
	if (client_expect_report(&report))
		CHECK(report.memory.held <= report.memory.limit / 4, "slabs took too much memory");
	client_op(client, GJ_OP_BORROW);
}

static void
held_memory(Client *client)
{
	GjSpec spec = spec_for(GJ_JOB_PAIRS, plane, 1, GJ_SELF_JOIN);

	spec.host_memory_limit = 2 * GJ_BUFFER_BYTES;
	client_create(client, spec);
	client_do(client, (GjRequest){.op = GJ_OP_HOLD, .bytes = 2 * GJ_BUFFER_BYTES});
	client_do(client, (GjRequest){.op = GJ_OP_HOLD, .bytes = -(int64_t) GJ_BUFFER_BYTES});
	refused(client, (GjRequest){.op = GJ_OP_HOLD, .bytes = -(int64_t) GJ_BUFFER_BYTES - 1});
	refused(client, (GjRequest){.op = GJ_OP_HOLD, .bytes = INT64_MAX});
	if (client_op(client, GJ_OP_NEED_SLAB))
		CHECK(client->buffer != NULL, "no slab");
	client_expect(client, (GjRequest){.op = GJ_OP_NEED_SLAB}, GJ_ERROR_HOST_MEMORY);
}

void
test_protocol(void)
{
	static const struct
	{
		const char *name;
		void (*run)(Client *client);
	} tests[] = {{"another version", other_version},
				 {"malformed requests", wrong_sizes},
				 {"invalid jobs", bad_specs},
				 {"requests without a job", without_job},
				 {"requests out of turn", out_of_turn},
				 {"invalid rows", bad_rows},
				 {"rows of different dimensions", mixed_dimensions},
				 {"slabs outlive the connection that filled them", shared_slabs},
				 {"slabs leave most of the memory", no_spare_slab},
				 {"the memory for ids counts in the job's limit", held_memory}};

	for (int i = 0; i < COUNT_OF(tests); i++)
		if (engine_test_begin("protocol: %s", tests[i].name))
		{
			Client client = client_open();

			tests[i].run(&client);
			client_close(&client);
			engine_test_end();
		}
}
