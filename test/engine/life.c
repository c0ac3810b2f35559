/*
 * life.c
 *		How engines start and exit. Each test has engines of its own, and none of them needs a GPU.
 */
#include <poll.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client.h"
#include "engine.h"

#define RIVALS 6

static void
check_serves(Client *client)
{
	GjSpec spec = spec_for(GJ_JOB_PAIRS, (GjFormat){GJ_METRIC_L2, GJ_ELEMENT_F64, 1}, 1, 0);

	spec.device = GJ_DEVICE_CPU;
	client_create(client, spec);
}

static void
check_one_serves(void)
{
	Client client = client_open();

	check_serves(&client);
	client_close(&client);
}

static void
idle_exit(void)
{
	Engine engine = engine_start(0.3);
	Client client = client_open();

	/* An open connection is not idleness. */
	poll(NULL, 0, 700);
	check_serves(&client);
	client_close(&client);
	engine_expect_exit(&engine);
	if (access(GJ_SOCKET_NAME, F_OK) == 0)
		test_fail("the socket was left behind");
}

static void
parent_pipe(void)
{
	Engine engine = engine_start(3600);
	Client client = client_open();

	check_serves(&client);
	engine_stop(&engine);
	client_close(&client);
}

static void
private_and_detached(void)
{
	int inherited[2];
	struct pollfd end = {.events = POLLIN};
	struct stat socket;
	Engine engine;

	if (!CHECK(pipe(inherited) == 0, "no pipe"))
		return;
	engine = engine_start(3600);
	close(inherited[1]);
	check_one_serves();
	end.fd = inherited[0];
	if (poll(&end, 1, 0) != 1)
		test_fail("it kept an inherited descriptor");
	if (getsid(engine.pid) != engine.pid)
		test_fail("it is in its parent's session");
	if (stat(GJ_SOCKET_NAME, &socket) != 0 || (socket.st_mode & (S_IRWXG | S_IRWXO)) != 0)
		test_fail("others may use the socket");
	close(inherited[0]);
	engine_stop(&engine);
}

static void
second_engine(void)
{
	Engine first = engine_start(3600);
	Client client = client_open();
	Engine second = engine_start(3600);

	engine_expect_exit(&second);
	check_serves(&client);
	client_close(&client);
	check_one_serves();
	engine_stop(&first);
}

static void
rival_engines(void)
{
	double deadline = now() + patience();
	Engine engines[RIVALS];
	int running = RIVALS;

	for (int i = 0; i < RIVALS; i++)
		engines[i] = engine_start(3600);
	while (running > 1 && CHECK(now() < deadline, "%d engines keep running", running))
	{
		poll(NULL, 0, 2);
		running = 0;
		for (int i = 0; i < RIVALS; i++)
		{
			siginfo_t exit = {0};

			waitid(P_PID, engines[i].pid, &exit, WEXITED | WNOHANG | WNOWAIT);
			running += exit.si_pid == 0;
		}
	}
	check_one_serves();
	for (int i = 0; i < RIVALS; i++)
		engine_stop(&engines[i]);
}

static void
after_crash(void)
{
	Engine engine = engine_start(3600);

	check_one_serves();
	engine_kill(&engine);
	engine = engine_start(3600);
	check_one_serves();
	engine_stop(&engine);
}

void
test_life_cycle(void)
{
	static const struct
	{
		const char *name;
		void (*run)(void);
	} tests[] = {{"an idle engine exits", idle_exit},
				 {"an engine exits with its parent", parent_pipe},
				 {"an engine is private and detached", private_and_detached},
				 {"a second engine gives way", second_engine},
				 {"one of several new engines stays", rival_engines},
				 {"an engine replaces one that crashed", after_crash}};

	for (int i = 0; i < COUNT_OF(tests); i++)
		if (test_begin("life: %s", tests[i].name))
		{
			tests[i].run();
			test_end();
		}
}
