/*
 * probe_rate.c
 *		probe-rate: times a hash join's probes in an engine of its own, in the current directory.
 *
 * Rows are a key and an id of four bytes each. The probe rows are in the shared buffers before the
 * clock starts, and it stops when the last batch of pairs has been handed over. A first run checks
 * every pair, and the timed ones their number. For each match rate and each technique switched off,
 * a line has the percentage, the technique, the pairs, and the seconds to build and of each run.
 */
#include <inttypes.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "test/engine/client.h"
#include "test/engine/engine.h"

#define CONNECTIONS 4
#define TIMED_RUNS 3
#define NO_MATCH UINT32_MAX
#define NO_TECHNIQUE GJ_TECHNIQUE_COUNT

Options options = {.only = ""};

typedef struct Record
{
	uint32_t key;
	uint32_t id;
} Record;

typedef struct Side
{
	Record *records;
	int64_t count;
} Side;

typedef struct Tables
{
	Side sides[GJ_SIDE_COUNT];
	uint32_t *partners; /* for each probe row, its build row or NO_MATCH */
	int64_t pairs;
} Tables;

/* One connection, and its part in one run. */
typedef struct Prober
{
	Client client;
	const Tables *tables;
	int number;
	bool *seen; /* by probe row, in the run that checks every pair */
	pthread_barrier_t *ready;
	int64_t pairs;
	double began;
	double ended;
} Prober;

/* Distinct numbers give distinct keys, all over their range. */
static uint32_t
key_of(int64_t number)
{
	return (uint32_t) number * 2654435761u;
}

static void
make_probe_rows(Tables *tables, double percent)
{
	int64_t build_rows = tables->sides[GJ_SIDE_BUILD].count;
	Side *probe = &tables->sides[GJ_SIDE_PROBE];
	Random random = {1};

	tables->pairs = 0;
	for (int64_t row = 0; row < probe->count; row++)
	{
		bool matches = random_unit(&random) * 100 < percent;
		int64_t partner = random_below(&random, build_rows);

		probe->records[row] = (Record){key_of(matches ? partner : partner + build_rows), row};
		tables->partners[row] = matches ? partner : NO_MATCH;
		tables->pairs += matches;
	}
}

static void
put_rows(Client *client, GjSide side, const Record *records, int64_t count)
{
	int64_t capacity = GJ_BUFFER_BYTES / sizeof(Record);

	for (int64_t done = 0; done < count && !test_failed(); done += capacity)
	{
		GjRowsHeader rows = {side, 0,
							 (int32_t) (count - done < capacity ? count - done : capacity)};

		client_put(client, rows, records + done, rows.count * sizeof(Record));
	}
}

static void
check_batch(const Prober *prober)
{
	const uint32_t(*pairs)[2] = (const uint32_t(*)[2]) prober->client.buffer;

	for (int64_t i = 0; i < prober->client.reply.batch_rows; i++)
	{
		uint32_t row = pairs[i][0];

		if (!CHECK(row < prober->tables->sides[GJ_SIDE_PROBE].count && !prober->seen[row] &&
					   pairs[i][1] != NO_MATCH && pairs[i][1] == prober->tables->partners[row],
				   "probe row %u has a wrong pair", row))
			return;
		prober->seen[row] = true;
	}
}

static void *
probe(void *argument)
{
	Prober *prober = argument;
	const Side *side = &prober->tables->sides[GJ_SIDE_PROBE];
	int64_t begin = side->count * prober->number / CONNECTIONS;
	int64_t end = side->count * (prober->number + 1) / CONNECTIONS;

	put_rows(&prober->client, GJ_SIDE_PROBE, side->records + begin, end - begin);

	/* The engine pins a buffer after it has answered, and so before it answers this. */
	client_op(&prober->client, GJ_OP_STATS);
	pthread_barrier_wait(prober->ready);
	prober->began = now();
	client_op(&prober->client, GJ_OP_PROBE);
	for (prober->pairs = 0; client_next(&prober->client);)
	{
		prober->pairs += prober->client.reply.batch_rows;
		if (prober->seen != NULL)
			check_batch(prober);
	}
	prober->ended = now();
	return NULL;
}

/* Returns the seconds. */
static double
run_once(Prober *probers, bool *seen)
{
	pthread_t threads[CONNECTIONS];
	pthread_barrier_t ready;
	double began = INFINITY;
	double ended = 0;
	int64_t pairs = 0;

	pthread_barrier_init(&ready, NULL, CONNECTIONS);
	for (int i = 0; i < CONNECTIONS; i++)
	{
		probers[i].seen = seen;
		probers[i].ready = &ready;
		if (pthread_create(&threads[i], NULL, probe, &probers[i]) != 0)
			abort();
	}
	for (int i = 0; i < CONNECTIONS; i++)
	{
		pthread_join(threads[i], NULL);
		began = fmin(began, probers[i].began);
		ended = fmax(ended, probers[i].ended);
		pairs += probers[i].pairs;
	}
	pthread_barrier_destroy(&ready);
	if (pairs != probers->tables->pairs)
		test_fail("%" PRId64 " pairs came, not %" PRId64, pairs, probers->tables->pairs);
	return ended - began;
}

static void
open_job(Prober *probers, const Tables *tables, GjTechnique off)
{
	const Side *build = &tables->sides[GJ_SIDE_BUILD];
	GjSpec spec = spec_for(GJ_JOB_HASH, (GjFormat){0}, 0, GJ_STREAMED);
	Client *leader = &probers[0].client;

	spec.equality = (GjEquality){.key_bytes = 4, .formats = {{.id_bytes = 4}, {.id_bytes = 4}}};
	spec.disabled = off != NO_TECHNIQUE ? 1u << off : 0;
	for (int i = 0; i < CONNECTIONS; i++)
		probers[i] = (Prober){.tables = tables, .number = i};
	*leader = client_open();
	client_create(leader, spec);
	for (int i = 1; i < CONNECTIONS; i++)
		client_attach(&probers[i].client, leader->reply.token);
	put_rows(leader, GJ_SIDE_BUILD, build->records, build->count);
	client_op(leader, GJ_OP_START);
}

static void
measure(const Tables *tables, const char *percent, GjTechnique off)
{
	bool *seen = allocate(tables->sides[GJ_SIDE_PROBE].count, sizeof(bool));
	Prober probers[CONNECTIONS];
	const GjStats *stats = &probers[0].client.reply.stats;

	open_job(probers, tables, off);
	run_once(probers, seen);
	if (client_op(&probers[0].client, GJ_OP_STATS) &&
		CHECK(stats->device == options.device && stats->cpu_rows == 0, "it ran on another device"))
	{
		printf("%s %s %" PRId64 " %f", percent,
			   off != NO_TECHNIQUE ? gj_technique_names[off] : "nothing", tables->pairs,
			   stats->seconds[GJ_PHASE_BUILD]);
		for (int run = 0; run < TIMED_RUNS; run++)
			printf(" %f", run_once(probers, NULL));
		putchar('\n');
	}
	for (int i = CONNECTIONS - 1; i >= 0; i--)
		client_close(&probers[i].client);
	free(seen);
}

static Tables
make_tables(int64_t build_rows, int64_t probe_rows)
{
	Tables tables = {.sides = {{allocate(build_rows, sizeof(Record)), build_rows},
							   {allocate(probe_rows, sizeof(Record)), probe_rows}},
					 .partners = allocate(probe_rows, sizeof(uint32_t))};

	for (int64_t row = 0; row < build_rows; row++)
		tables.sides[GJ_SIDE_BUILD].records[row] = (Record){key_of(row), row};
	return tables;
}

int
main(int argc, char **argv)
{
	static const GjTechnique switches[] = {NO_TECHNIQUE, GJ_TECHNIQUE_UVA,
										   GJ_TECHNIQUE_RESULT_CACHE};
	Tables tables;
	Engine engine;

	if (argc < 6)
	{
		fputs("usage: probe-rate ENGINE cpu|gpu BUILD_ROWS PROBE_ROWS PERCENT...\n", stderr);
		return 2;
	}
	options.engine = argv[1];
	options.device = strcmp(argv[2], "gpu") == 0 ? GJ_DEVICE_GPU : GJ_DEVICE_CPU;
	tables = make_tables(strtoll(argv[3], NULL, 10), strtoll(argv[4], NULL, 10));

	test_start();
	test_begin("probe-rate");
	engine = engine_start(3600);
	for (int i = 5; i < argc && !test_failed(); i++)
	{
		make_probe_rows(&tables, strtod(argv[i], NULL));
		for (int j = 0; j < (options.device == GJ_DEVICE_GPU ? COUNT_OF(switches) : 1); j++)
			measure(&tables, argv[i], switches[j]);
	}
	engine_stop(&engine);
	test_end();
	free(tables.sides[GJ_SIDE_BUILD].records);
	free(tables.sides[GJ_SIDE_PROBE].records);
	free(tables.partners);
	return test_failed();
}
