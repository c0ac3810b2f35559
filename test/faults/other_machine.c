/*
 * other_machine.c
 *		A library to preload, which takes the machine's files from the folder $OTHER_MACHINE.
 *
 * So a test can give a server control groups or a GPU's device file, and change nothing real.
 */
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *
redirect(const char *path, char moved[PATH_MAX])
{
	static const char *const prefixes[] = {"/proc/self/cgroup", "/sys/fs/cgroup", "/dev/nvidiactl"};

	for (size_t i = 0; i < sizeof(prefixes) / sizeof(*prefixes); i++)
		if (strncmp(path, prefixes[i], strlen(prefixes[i])) == 0)
		{
			snprintf(moved, PATH_MAX, "%s%s", getenv("OTHER_MACHINE"), path);
			return moved;
		}
	return path;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's are reserved

FILE *
fopen(const char *path, const char *mode)
{
	__typeof__(fopen) *real = dlsym(RTLD_NEXT, "fopen");
	char moved[PATH_MAX];

	return real(redirect(path, moved), mode);
}

int
access(const char *path, int mode)
{
	__typeof__(access) *real = dlsym(RTLD_NEXT, "access");
	char moved[PATH_MAX];

	return real(redirect(path, moved), mode);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
