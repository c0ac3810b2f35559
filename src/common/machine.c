/*
 * machine.c
 *		Reading the limits of this process's control groups, of version 1 or 2.
 */
#include "common/machine.h"

#include <limits.h>
#include <math.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MOUNT "/sys/fs/cgroup"

/* The files in which a control group keeps one of its limits. */
typedef struct Limit
{
	const char *controller; /* in version 1; version 2 has one tree, whose name is empty */
	const char *file;       /* holds "max", a number, or a quota and its period */
	const char *period;     /* the file of the quota's period, if that is kept apart */
} Limit;

static bool
read_file(const char *group, const char *name, char *text, int size)
{
	char path[2 * PATH_MAX];
	FILE *file;
	bool found;

	snprintf(path, sizeof(path), "%s/%s", group, name);
	if ((file = fopen(path, "re")) == NULL)
		return false;
	found = fgets(text, size, file) != NULL;
	fclose(file);
	return found;
}

/* The limit set in one group's directory, in bytes or processors. INFINITY if there is none. */
static double
limit_of(const char *group, Limit limit)
{
	char text[64];
	char *end;
	double value;
	double period;

	if (!read_file(group, limit.file, text, sizeof(text)) || (value = strtod(text, &end)) <= 0)
		return INFINITY;
	if (limit.period != NULL && read_file(group, limit.period, text, sizeof(text)))
		end = text;
	period = strtod(end, NULL);
	return period > 0 ? ceil(value / period) : value;
}

/* Whether a list such as "cpu,cpuacct" has the controller. An empty list has the empty one. */
static bool
has_controller(char *list, const char *controller)
{
	for (const char *item; (item = strsep(&list, ",")) != NULL;)
		if (strcmp(item, controller) == 0)
			return true;
	return false;
}

/* Finds the path of this process's group in a controller's tree. A line is ID:CONTROLLERS:PATH. */
static bool
find_group(const char *controller, char path[PATH_MAX])
{
	FILE *file = fopen("/proc/self/cgroup", "re");
	char line[PATH_MAX];
	bool found = false;

	if (file == NULL)
		return false;
	while (!found && fgets(line, sizeof(line), file) != NULL)
	{
		char *rest = line;

		strsep(&rest, ":");
		found = has_controller(strsep(&rest, ":"), controller) && rest != NULL;
		if (found)
			snprintf(path, PATH_MAX, "%s", strsep(&rest, "\n"));
	}
	fclose(file);
	return found;
}

/* The least limit among this process's group and its ancestors. */
static double
least_limit(Limit limit)
{
	char path[PATH_MAX];
	char group[PATH_MAX + 64];
	double least = INFINITY;
	int root;

	if (!find_group(limit.controller, path))
		return least;

	/* A container may have only its own branch of the tree mounted, so its path begins lower. */
	root = snprintf(group, sizeof(group), MOUNT "%s%s", *limit.controller != '\0' ? "/" : "",
					limit.controller);
	for (const char *tail = path;; tail = strchrnul(tail + 1, '/'))
	{
		snprintf(group + root, sizeof(group) - root, "%s", tail);
		if (*tail == '\0' || access(group, F_OK) == 0)
			break;
	}
	for (char *end = strchr(group, '\0'); end != NULL; end = strrchr(group + root, '/'))
	{
		*end = '\0';
		least = fmin(least, limit_of(group, limit));
	}
	return least;
}

int64_t
gj_machine_memory(void)
{
	return (int64_t) fmin((double) sysconf(_SC_PHYS_PAGES) * (double) sysconf(_SC_PAGESIZE),
						  fmin(least_limit((Limit){"", "memory.max", NULL}),
							   least_limit((Limit){"memory", "memory.limit_in_bytes", NULL})));
}

int
gj_machine_threads(void)
{
	cpu_set_t allowed;
	long threads = sched_getaffinity(0, sizeof(allowed), &allowed) == 0
					   ? CPU_COUNT(&allowed)
					   : sysconf(_SC_NPROCESSORS_ONLN);

	return (int) fmin((double) threads,
					  fmin(least_limit((Limit){"", "cpu.max", NULL}),
						   least_limit((Limit){"cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us"})));
}
