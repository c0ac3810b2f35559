/*
 * engine.c
 *		Starting, watching and stopping engine processes.
 */
#include "engine.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client.h"
#include "common/wire.h"

/* Each hang costs a long wait, so after this many the remaining tests fail unrun. */
#define MAX_HANGS 4

static Engine shared;
static bool shared_broken;
static int hangs;

double
patience(void)
{
	return options.wrapper != NULL ? 90 : 15;
}

Engine
engine_start(double idle_seconds)
{
	char command[1024];
	int ends[2];
	pid_t pid;

	/* The pipe is standard input, which any wrapper passes on. */
	snprintf(command, sizeof(command), "exec %s \"$0\" --parent-fd 0 --idle-seconds %g",
			 options.wrapper != NULL ? options.wrapper : "", idle_seconds);
	if (pipe2(ends, O_CLOEXEC) != 0 || (pid = fork()) < 0)
	{
		perror("engine-test");
		exit(2);
	}
	if (pid == 0)
	{
		dup2(ends[0], STDIN_FILENO);
		execl("/bin/sh", "sh", "-c", command, options.engine, (char *) NULL);
		_exit(127);
	}
	close(ends[0]);
	return (Engine){pid, ends[1]};
}

int
engine_connect(void)
{
	double deadline = now() + patience();
	int socket;

	while ((socket = gj_wire_connect(GJ_SOCKET_NAME, 0)) < 0 && now() < deadline)
		poll(NULL, 0, 1);
	if (!CHECK(socket >= 0, "no engine listens"))
		shared_engine_broke(true);
	return socket;
}

void
engine_kill(Engine *engine)
{
	if (engine->pid != 0)
	{
		kill(engine->pid, SIGKILL);
		waitpid(engine->pid, NULL, 0);
	}
	if (engine->pipe >= 0)
		close(engine->pipe);
	*engine = (Engine){0, -1};
}

void
engine_expect_exit(Engine *engine)
{
	double deadline = now() + patience();
	int status = 0;
	pid_t reaped;

	while ((reaped = waitpid(engine->pid, &status, WNOHANG)) == 0 && now() < deadline)
		poll(NULL, 0, 1);
	if (CHECK(reaped == engine->pid, "the engine did not exit"))
		engine->pid = 0;
	if (WIFSIGNALED(status))
		test_fail("the engine died of signal %d", WTERMSIG(status));
	else if (status != 0)
		test_fail("the engine exited with status %d", WEXITSTATUS(status));
	engine_kill(engine);
}

void
engine_stop(Engine *engine)
{
	close(engine->pipe);
	engine->pipe = -1;
	engine_expect_exit(engine);
}

bool
shared_engine_ready(void)
{
	if (!CHECK(hangs < MAX_HANGS, "not run, after %d hangs", hangs))
	{
		test_end();
		return false;
	}
	if (shared.pid == 0)
		shared = engine_start(3600);
	return true;
}

void
shared_engine_broke(bool hung)
{
	shared_broken = true;
	hangs += hung;
}

void
shared_engine_limit_memory(int64_t bytes)
{
	double deadline = now() + patience();
	GjActivityReport report;
	int64_t before = client_expect_report(&report) ? report.memory.limit : 0;

	CHECK(write(shared.pipe, &bytes, sizeof(bytes)) == sizeof(bytes), "the pipe is closed");
	while (client_expect_report(&report) && report.memory.limit == before && before != bytes &&
		   CHECK(now() < deadline, "the limit did not change"))
		poll(NULL, 0, 1);
}

void
engine_test_end(void)
{
	if (shared_broken)
		engine_stop(&shared);
	shared_broken = false;
	test_end();
}

bool
shared_engine_has_device(void)
{
	Client client;
	const GjDeviceInfo *device = NULL;
	bool usable;

	test_begin("the engine has a usable %s", gj_device_names[options.device]);
	shared_engine_ready();
	client = client_open();
	if (client_do(&client, (GjRequest){.op = GJ_OP_DEVICES}))
		for (int i = client.reply.devices.count - 1; i >= 0; i--)
			if (client.reply.devices.list[i].kind == options.device &&
				(device == NULL || !device->usable))
				device = &client.reply.devices.list[i];
	usable = CHECK(device != NULL, "none is listed") &&
			 CHECK(device->usable, "%s", device->reason) &&
			 CHECK(device->units > 0 && device->memory_bytes > 0 && device->name[0] != '\0',
				   "it is not described");
	client_close(&client);
	engine_test_end();
	return usable;
}

/* A sanitizer that wraps the engine gives its verdict here. */
void
shared_engine_finish(void)
{
	if (shared.pid == 0)
		return;
	test_begin("the engine exits cleanly after the joins");
	client_expect_rest();
	engine_stop(&shared);
	test_end();
}
