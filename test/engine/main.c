/*
 * main.c
 *		engine-test: runs the real engine in a temporary directory and speaks its protocol.
 */
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "engine.h"

Options options = {.only = "", .device = GJ_DEVICE_CPU};

static bool
parse_arguments(int argc, char **argv)
{
	static const struct option known[] = {
		{"engine", required_argument, NULL, 'e'},  {"device", required_argument, NULL, 'd'},
		{"wrapper", required_argument, NULL, 'w'}, {"only", required_argument, NULL, 'o'},
		{"verbose", no_argument, NULL, 'v'},       {0}};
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
		else if (option == 'v')
			options.verbose = true;
		else
			return false;
	}
	return options.engine != NULL && optind == argc;
}

int
main(int argc, char **argv)
{
	char directory[] = "/tmp/gpujoin-engine-test-XXXXXX";

	if (!parse_arguments(argc, argv))
	{
		fputs("usage: engine-test --engine PATH [--device cpu|gpu] [--wrapper COMMAND] "
			  "[--only TEXT] [--verbose]\n",
			  stderr);
		return 2;
	}
	if (mkdtemp(directory) == NULL || chdir(directory) != 0)
	{
		perror(directory);
		return 2;
	}

	if (shared_engine_has_device())
	{
		test_distances();
		test_joins();
		test_protocol();
		test_jobs();
	}
	shared_engine_finish();
	if (options.wrapper == NULL)
		test_life_cycle();

	unlink(GJ_SOCKET_NAME);
	unlink(GJ_LOCK_NAME);
	rmdir(directory);
	return test_summary();
}
