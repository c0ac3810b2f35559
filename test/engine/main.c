/*
 * main.c
 *		engine-test: runs the real engine in a temporary directory and speaks its protocol.
 *
 * The tests are shared among several processes, each with a directory and an engine of its own.
 */
#include <getopt.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "engine.h"

#define MAX_PROCESSES 12
#define MAX_WRAPPED_PROCESSES 4
#define FUZZ_EPISODES 2000
#define WRAPPED_FUZZ_EPISODES 400

Options options = {.only = "", .device = GJ_DEVICE_CPU};

static bool
parse_arguments(int argc, char **argv)
{
	static const struct option known[] = {{"engine", required_argument, NULL, 'e'},
										  {"device", required_argument, NULL, 'd'},
										  {"wrapper", required_argument, NULL, 'w'},
										  {"only", required_argument, NULL, 'o'},
										  {"processes", required_argument, NULL, 'p'},
										  {"fuzz-first", required_argument, NULL, 'f'},
										  {"fuzz-episodes", required_argument, NULL, 'n'},
										  {"verbose", no_argument, NULL, 'v'},
										  {0}};
	int option;

	while ((option = getopt_long(argc, argv, "", known, NULL)) != -1)
	{
		if (option == 'e')
			options.engine = realpath(optarg, NULL);
		else if (option == 'd' && strcmp(optarg, "cpu") == 0)
			options.device = GJ_DEVICE_CPU;
		else if (option == 'd' && strcmp(optarg, "gpu") == 0)
			options.device = GJ_DEVICE_GPU;
		else if (option == 'w')
			options.wrapper = optarg;
		else if (option == 'o')
			options.only = optarg;
		else if (option == 'p')
			options.processes = (int) strtol(optarg, NULL, 10);
		else if (option == 'f')
			options.fuzz_first = strtoll(optarg, NULL, 10);
		else if (option == 'n')
			options.fuzz_episodes = strtoll(optarg, NULL, 10);
		else if (option == 'v')
			options.verbose = true;
		else
			return false;
	}
	if (options.fuzz_episodes == 0)
		options.fuzz_episodes = options.wrapper != NULL ? WRAPPED_FUZZ_EPISODES : FUZZ_EPISODES;
	return options.engine != NULL && optind == argc;
}

static int
run_tests(void)
{
	char directory[] = "/tmp/gpujoin-engine-test-XXXXXX";

	if (mkdtemp(directory) == NULL || chdir(directory) != 0)
	{
		perror(directory);
		return 2;
	}
	if (options.wrapper == NULL && test_claim())
		test_life_cycle();
	if (shared_engine_has_device())
	{
		if (test_claim())
			test_jobs();
		if (test_claim())
			test_protocol();
		test_id_sorts();
		if (test_claim())
		{
			test_distances();
			test_bounds();
		}
		if (test_claim())
			test_hash_jobs();
		if (test_claim())
			test_shapes();
		test_hash_joins();
		test_streams();
		test_self_probes();
		test_joins();
		test_clusters();
		test_blocks();
		test_sharing();
		test_fuzz();
	}
	shared_engine_finish();

	unlink(GJ_SOCKET_NAME);
	unlink(GJ_LOCK_NAME);
	rmdir(directory);
	return 0;
}

static int
default_processes(void)
{
	long most = options.wrapper != NULL ? MAX_WRAPPED_PROCESSES : MAX_PROCESSES;
	cpu_set_t cores;

	if (sched_getaffinity(0, sizeof(cores), &cores) != 0)
		return 1;
	return (int) (CPU_COUNT(&cores) < most ? CPU_COUNT(&cores) : most);
}

int
main(int argc, char **argv)
{
	int status;

	if (!parse_arguments(argc, argv))
	{
		fputs("usage: engine-test --engine PATH [--device cpu|gpu] [--wrapper COMMAND] "
			  "[--only TEXT] [--processes N] [--fuzz-first N] [--fuzz-episodes N] [--verbose]\n",
			  stderr);
		return 2;
	}
	test_start();
	for (int left = options.processes > 0 ? options.processes : default_processes(); left > 0;
		 left--)
		if (fork() == 0)
			return run_tests();
	while (wait(&status) > 0)
		if (status != 0)
		{
			test_begin("a test process ends well");
			test_fail("its wait status is %#x", status);
			test_end();
		}
	return test_summary();
}
