/*
 * supervisor.c
 *		The background worker that starts the engine, logs what it says, kills it if it is stuck,
 *		and reaps it.
 *
 * The engine must not be a child of the postmaster, which restarts the database when a child dies
 * badly, nor of a backend, which may exit first. It holds one end of a pipe from this process and
 * exits when that closes, so it follows the server down however the server stops.
 *
 * A postmaster that is PID 1 inherits orphans. So whoever starts an engine also reaps it, even on
 * the way out, and an engine that is orphaned all the same exits with status 0.
 */
#include "postgres.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "miscadmin.h"
#include "postmaster/interrupt.h"
#include "storage/latch.h"
#include "utils/guc.h"

#include "client/supervisor.h"
#include "client/wait_event.h"
#include "client/watch.h"
#include "support/compat.h"
#include "support/settings.h"

/* How long a stopping engine has before it is killed. A crashing postmaster waits only 5 s. */
#define STOP_MILLISECONDS 3000

/* An engine that is still there this long after it was killed is stuck in the driver. */
#define DYING_MILLISECONDS 1500

#define LIFELINE_FD 3

typedef struct Engine
{
	pid_t pid;
	int lifeline;               /* closing it tells the engine to exit */
	int total_memory_kilobytes; /* as the engine knows it */
	GjWatch watch;
	int steps_since_kill; /* steps of the watch, or -1 until the engine is killed */
	int output;           /* the pipe from its stdout and stderr */
	char line[1024];      /* output that has not been logged yet */
	size_t line_length;
} Engine;

/* The supervised engine, for quit(). */
static Engine *volatile running;

/* The engine is installed beside this library, wherever that was loaded from. */
static char *
engine_path(void)
{
	char path[MAXPGPATH];
	Dl_info library;

	if (dladdr(&gj_engine_idle_seconds, &library) == 0)
		return psprintf("%s/gpujoin-engine", pkglib_path);
	strlcpy(path, library.dli_fname, sizeof(path));
	get_parent_directory(path);
	return psprintf("%s/gpujoin-engine", path);
}

BackgroundWorkerHandle *
gj_launch_supervisor(void)
{
	char *path = engine_path();
	BackgroundWorkerHandle *handle;
	BackgroundWorker worker = {
		.bgw_name = "gpujoin supervisor",
		.bgw_type = "gpujoin supervisor",
		.bgw_flags = BGWORKER_SHMEM_ACCESS,
		.bgw_start_time = BgWorkerStart_ConsistentState,
		.bgw_restart_time = BGW_NEVER_RESTART,
		.bgw_library_name = "$libdir/gpujoin",
		.bgw_function_name = "gpujoin_supervisor_main",
	};

	if (access(path, X_OK) != 0)
		ereport(ERROR, errcode_for_file_access(),
				errmsg("could not run the gpujoin engine \"%s\": %m", path),
				errhint("\"make install\" puts it beside the library."));
	pfree(path);
	return RegisterDynamicBackgroundWorker(&worker, &handle) ? handle : NULL;
}

static void
report_spawn_failure(void)
{
	int failure = errno;
	const char *path = engine_path();

	errno = failure;
	ereport(ERROR, errcode(ERRCODE_SYSTEM_ERROR),
			errmsg("could not start the gpujoin engine \"%s\": %m", path));
}

/* PostgreSQL signals whole process groups, so the engine gets its own. Returns 0 or an errno. */
static int
spawn_in_new_session(pid_t *pid, char **arguments, const posix_spawn_file_actions_t *actions)
{
	posix_spawnattr_t attributes;
	int failure = posix_spawnattr_init(&attributes);

	if (failure != 0)
		return failure;
	if ((failure = posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID)) == 0)
		failure = posix_spawn(pid, arguments[0], actions, &attributes, arguments, environ);
	posix_spawnattr_destroy(&attributes);
	return failure;
}

/* Spawns the engine with its output and its lifeline redirected. Returns 0 or an errno. */
static int
spawn(pid_t *pid, char **arguments, int output, int lifeline)
{
	posix_spawn_file_actions_t actions;
	int failure = posix_spawn_file_actions_init(&actions);

	if (failure != 0)
		return failure;
	if ((failure = posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO)) == 0 &&
		(failure = posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO)) == 0 &&
		(failure = posix_spawn_file_actions_adddup2(&actions, lifeline, LIFELINE_FD)) == 0)
		failure = spawn_in_new_session(pid, arguments, &actions);
	posix_spawn_file_actions_destroy(&actions);
	return failure;
}

/* The engine logs to the descriptor "output", and exits when the pipe *lifeline is closed. */
static pid_t
spawn_program(int output, int *lifeline)
{
	char *arguments[] = {engine_path(),
						 "--parent-fd",
						 CppAsString2(LIFELINE_FD),
						 "--idle-seconds",
						 psprintf("%d", gj_engine_idle_seconds),
						 "--memory-limit",
						 psprintf(INT64_FORMAT, (int64) gj_total_memory_kilobytes * 1024),
						 NULL};
	int ends[2];
	pid_t pid = 0;
	int failure;

	if (pipe2(ends, O_CLOEXEC) != 0)
		report_spawn_failure();
	failure = spawn(&pid, arguments, output, ends[0]);
	close(ends[0]);
	if (failure != 0)
	{
		close(ends[1]);
		errno = failure;
		report_spawn_failure();
	}
	*lifeline = ends[1];
	return pid;
}

/* Stops an engine, and returns its wait status, or -1 if it cannot be killed. */
static int
reap(pid_t pid, int lifeline)
{
	int status = 0;

	close(lifeline);
	for (int waited = 0; waitpid(pid, &status, WNOHANG) == 0; waited++)
	{
		if (waited == STOP_MILLISECONDS)
			kill(pid, SIGKILL);
		if (waited == STOP_MILLISECONDS + DYING_MILLISECONDS)
			return -1;
		poll(NULL, 0, 1);
	}
	return status;
}

/* Logs the status unless the engine exited normally. Returns false if it cannot be killed. */
static bool
stop_engine(pid_t pid, int lifeline)
{
	int status;

	Assert(pid > 0);
	status = reap(pid, lifeline);
	if (status == -1)
		ereport(LOG, errmsg("gpujoin engine (PID %d) cannot be killed", (int) pid));
	else if (status != 0)
		ereport(LOG,
				errmsg("gpujoin engine (PID %d) failed: %s", (int) pid, wait_result_to_str(status)),
				errdetail("The next join starts a new engine."));
	return status != -1;
}

static void
spawn_engine(Engine *engine)
{
	int output[2];

	if (pipe2(output, O_CLOEXEC) != 0)
		report_spawn_failure();
	engine->pid = spawn_program(output[1], &engine->lifeline);
	close(output[1]);
	engine->output = output[0];
	engine->total_memory_kilobytes = gj_total_memory_kilobytes;
	engine->watch = gj_watch_begin();
	engine->steps_since_kill = -1;
}

static bool
skip_prefix(const char **text, const char *prefix)
{
	if (strncmp(*text, prefix, strlen(prefix)) != 0)
		return false;
	*text += strlen(prefix);
	return true;
}

/* Logs engine->line. One without a known prefix is from libc or the driver, and is a warning. */
static void
log_line(Engine *engine)
{
	const char *text = engine->line;
	int level = WARNING;

	Assert(engine->line_length < sizeof(engine->line));
	engine->line[engine->line_length] = '\0';
	engine->line_length = 0;
	if (!skip_prefix(&text, GJ_WARNING_PREFIX) && skip_prefix(&text, GJ_LOG_PREFIX))
		level = LOG;
	if (*text != '\0')
		ereport(level, errmsg_internal("gpujoin engine: %s", text));
}

/* Logs what the engine has written. Returns false once it has closed its output, by exiting. */
static bool
relay_output(Engine *engine)
{
	char bytes[1024];
	ssize_t count = read(engine->output, bytes, sizeof(bytes));

	for (ssize_t i = 0; i < count; i++)
	{
		if (bytes[i] != '\n')
			engine->line[engine->line_length++] = bytes[i];
		if (bytes[i] == '\n' || engine->line_length == sizeof(engine->line) - 1)
			log_line(engine);
	}
	return count > 0 || (count < 0 && errno == EINTR);
}

static void
reload_settings(Engine *engine)
{
	int64 bytes;

	ConfigReloadPending = false;
	ProcessConfigFile(PGC_SIGHUP);
	if (engine->total_memory_kilobytes == gj_total_memory_kilobytes)
		return;
	bytes = (int64) gj_total_memory_kilobytes * 1024;
	if (write(engine->lifeline, &bytes, sizeof(bytes)) == sizeof(bytes))
		engine->total_memory_kilobytes = gj_total_memory_kilobytes;
}

/* Kills a stuck engine. If it survives, unlinks its socket and lock so that another can start. */
static void
check_progress(Engine *engine)
{
	const char *stall = gj_watch_step(&engine->watch);

	if (engine->steps_since_kill < 0 && stall != NULL)
	{
		ereport(WARNING, errmsg("replacing the gpujoin engine (PID %d)", (int) engine->pid),
				errdetail_internal("%s", stall));
		kill(engine->pid, SIGKILL);
		engine->steps_since_kill = 0;
	}
	else if (engine->steps_since_kill >= 0 &&
			 ++engine->steps_since_kill == DYING_MILLISECONDS / GJ_WATCH_MILLISECONDS)
	{
		unlink(GJ_SOCKET_NAME);
		unlink(GJ_LOCK_NAME);
	}
}

/* The supervisor's main loop. Returns when the engine has exited, or a shutdown is requested. */
static void
watch_engine(Engine *engine)
{
	while (!ShutdownRequestPending)
	{
		int events = WaitLatchOrSocket(
			MyLatch, WL_LATCH_SET | WL_SOCKET_READABLE | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH,
			engine->output, GJ_WATCH_MILLISECONDS, gj_wait_event(GJ_WAIT_SUPERVISOR));

		if (events & WL_LATCH_SET)
			ResetLatch(MyLatch);
		if (ConfigReloadPending)
			reload_settings(engine);
		if ((events & WL_SOCKET_READABLE) && !relay_output(engine))
			break;
		if (gj_watch_is_due(&engine->watch))
			check_progress(engine);
	}
	log_line(engine);
}

/* Handles SIGQUIT: an immediate shutdown, or the restart after a crash. */
static void
quit(SIGNAL_ARGS)
{
	if (running != NULL)
		reap(running->pid, running->lifeline);
	SignalHandlerForCrashExit(GJ_SIGNAL_ARGUMENTS);
}

void
gpujoin_supervisor_main(Datum argument)
{
	static Engine engine;

	pqsignal(SIGTERM, SignalHandlerForShutdownRequest);
	pqsignal(SIGQUIT, quit);
	pqsignal(SIGHUP, SignalHandlerForConfigReload);
	BackgroundWorkerUnblockSignals();

	spawn_engine(&engine);
	running = &engine;
	watch_engine(&engine);
	if (stop_engine(engine.pid, engine.lifeline))
		while (relay_output(&engine))
			continue;
}
