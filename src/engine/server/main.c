/*
 * main.c
 *		gpujoin-engine: cuts its ties to the server that started it, and becomes the one engine of
 *		the current directory. server.c takes over from there.
 */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif

#include "common/protocol.h"
#include "common/wire.h"
#include "engine/runtime/log.h"
#include "engine/server/server.h"

#define LOCK_RETRY_MS 5
#define DEFAULT_IDLE_SECONDS 600

static void __attribute__((noreturn)) die(const char *action)
{
	gj_warn("could not %s: %s", action, strerror(errno));
	exit(1);
}

static GjServerOptions
parse_arguments(int argc, char **argv)
{
	static const struct option known[] = {{"parent-fd", required_argument, NULL, 'p'},
										  {"idle-seconds", required_argument, NULL, 'i'},
										  {"memory-limit", required_argument, NULL, 'm'},
										  {0}};
	GjServerOptions options = {
		.parent_fd = -1, .idle_seconds = DEFAULT_IDLE_SECONDS, .program = argv[0]};
	bool valid = true;
	int option;

	while (valid && (option = getopt_long(argc, argv, "", known, NULL)) != -1)
	{
		char *end = NULL;

		if (option == 'p')
			options.parent_fd = (int) strtol(optarg, &end, 10);
		else if (option == 'i')
			options.idle_seconds = strtod(optarg, &end);
		else if (option == 'm')
			options.memory_limit = strtoll(optarg, &end, 10);
		valid = end != NULL && end != optarg && *end == '\0';
	}
	if (!valid || optind < argc)
	{
		fputs("PostgreSQL starts this program when a join needs it\n"
			  "usage: gpujoin-engine [--parent-fd N] [--idle-seconds S] [--memory-limit BYTES]\n",
			  stderr);
		exit(2);
	}
	return options;
}

/* An inherited descriptor could keep the postmaster's death from being noticed. */
static void
close_inherited(int keep)
{
	DIR *directory = opendir("/proc/self/fd");
	const struct dirent *entry;

	if (directory == NULL)
		die("list open files");
	while ((entry = readdir(directory)) != NULL)
	{
		int fd = (int) strtol(entry->d_name, NULL, 10);

		if (fd > STDERR_FILENO && fd != keep && fd != dirfd(directory))
			close(fd);
	}
	closedir(directory);
}

/* When memory runs out, losing the engine fails some joins. Losing a backend restarts it all. */
static void
volunteer_for_oom_killer(void)
{
	FILE *file = fopen("/proc/self/oom_score_adj", "we");

	if (file != NULL)
	{
		fputs("1000", file);
		fclose(file);
	}
}

static void
detach(int parent_fd)
{
	struct rlimit files;
	sigset_t none;

	/* PostgreSQL signals a backend's whole process group. */
	setsid();
	for (int number = 1; number < SIGRTMIN; number++)
		signal(number, number == SIGPIPE ? SIG_IGN : SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);

	close_inherited(parent_fd);
	umask(S_IXUSR | S_IRWXG | S_IRWXO);
	volunteer_for_oom_killer();

	/* Every shared buffer is an open file. */
	if (getrlimit(RLIMIT_NOFILE, &files) == 0)
	{
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
}

/* Takes the lock file for good. False if another engine is serving, or the parent has gone. */
static bool
take_lock(int parent_fd)
{
	int lock = open(GJ_LOCK_NAME, O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);

	if (lock < 0)
		die("open " GJ_LOCK_NAME);
	while (flock(lock, LOCK_EX | LOCK_NB) != 0)
	{
		struct pollfd parent = {.fd = parent_fd}; /* only its closing matters */

		if (errno != EWOULDBLOCK)
			die("lock " GJ_LOCK_NAME);

		/* The holder is serving, or else it is about to listen or about to exit. */
		if (gj_wire_connect(GJ_SOCKET_NAME, 0) >= 0 || poll(&parent, 1, LOCK_RETRY_MS) > 0)
			return false;
	}
	return true;
}

int
main(int argc, char **argv)
{
	GjServerOptions options = parse_arguments(argc, argv);
	int listener;

	detach(options.parent_fd);
	if (!take_lock(options.parent_fd))
		return 0;

	unlink(GJ_SOCKET_NAME);
	listener = gj_wire_listen(GJ_SOCKET_NAME);
	if (listener < 0)
		die("listen at its socket");
	gj_server_run(listener, options);
	unlink(GJ_SOCKET_NAME);

#ifdef __SANITIZE_ADDRESS__
	__lsan_do_leak_check();
#endif

	/* Joins may still be running, and exit() would pull CUDA out from under their threads. */
	_exit(0);
}
