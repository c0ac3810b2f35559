/*
 * host.c
 *		The processors and memory that this process may use.
 */
#include "engine/host.h"

#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/buffer_map.h"
#include "engine/parallel.h"

/* Linux has it from 6.1, and older kernels refuse it. */
#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE 25
#endif

#define HUGE_PAGE_SETTINGS "/sys/kernel/mm/transparent_hugepage/"

static GjDeviceInfo host = {.kind = GJ_DEVICE_CPU, .usable = true, .name = "CPU"};
static bool may_collapse;

/* Copies what follows prefix on the first line of a file that begins with it. */
static bool
read_line(const char *path, const char *prefix, char *rest, size_t size)
{
	FILE *file = fopen(path, "re");
	char line[PATH_MAX];
	bool found = false;

	if (file == NULL)
		return false;
	while (!found && fgets(line, sizeof(line), file) != NULL)
		found = strncmp(line, prefix, strlen(prefix)) == 0;
	fclose(file);
	if (found)
		snprintf(rest, size, "%.*s", (int) strcspn(line + strlen(prefix), "\n"),
				 line + strlen(prefix));
	return found;
}

/* Applies a file of a control group that holds "max", a limit, or a quota and its period. */
static int64_t
apply_limit(int64_t value, const char *group, const char *file)
{
	char path[2 * PATH_MAX];
	char text[64];
	char *end;
	int64_t limit;
	int64_t period;

	snprintf(path, sizeof(path), "/sys/fs/cgroup%s/%s", group, file);
	if (!read_line(path, "", text, sizeof(text)))
		return value;
	limit = strtoll(text, &end, 10);
	period = strtoll(end, NULL, 10);
	if (period > 0)
		limit = (limit + period - 1) / period;
	return limit > 0 && limit < value ? limit : value;
}

/* MADV_COLLAPSE may compact memory whatever the administrator has chosen, so we have to look. */
static bool
may_wait_for_huge_pages(void)
{
	char enabled[128];
	char defrag[128];

	return read_line(HUGE_PAGE_SETTINGS "enabled", "", enabled, sizeof(enabled)) &&
		   read_line(HUGE_PAGE_SETTINGS "defrag", "", defrag, sizeof(defrag)) &&
		   strstr(enabled, "[never]") == NULL && strstr(defrag, "[never]") == NULL &&
		   strstr(defrag, "[defer]") == NULL;
}

static void
inspect_host(void)
{
	char group[PATH_MAX] = "";
	cpu_set_t allowed;
	int64_t threads = sched_getaffinity(0, sizeof(allowed), &allowed) == 0
						  ? CPU_COUNT(&allowed)
						  : sysconf(_SC_NPROCESSORS_ONLN);
	int64_t memory = (int64_t) sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);

	read_line("/proc/cpuinfo", "model name\t: ", host.name, sizeof(host.name));
	read_line("/proc/self/cgroup", "0::", group, sizeof(group));
	memory = apply_limit(memory, "/memory", "memory.limit_in_bytes");
	for (char *end = group + strlen(group); end != NULL; end = strrchr(group, '/'))
	{
		*end = '\0';
		threads = apply_limit(threads, group, "cpu.max");
		memory = apply_limit(memory, group, "memory.max");
	}
	host.units = (int32_t) threads;
	host.memory_bytes = memory;
	may_collapse = may_wait_for_huge_pages();
}

const GjDeviceInfo *
gj_host(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, inspect_host);
	return &host;
}

int
gj_host_threads(int requested)
{
	int threads = requested > 0 ? requested : gj_host()->units;

	return threads < GJ_MAX_THREADS ? threads : GJ_MAX_THREADS;
}

void
gj_host_prefer_huge_pages(void *memory, size_t bytes)
{
	size_t skip = -(uintptr_t) memory % GJ_HUGE_PAGE_BYTES;

	if (bytes >= 2 * GJ_HUGE_PAGE_BYTES)
		madvise((char *) memory + skip, (bytes - skip) / GJ_HUGE_PAGE_BYTES * GJ_HUGE_PAGE_BYTES,
				MADV_HUGEPAGE);
}

void
gj_host_share_huge_pages(char *memory, size_t bytes)
{
	gj_host();
	if (!may_collapse)
		return;

	/* The kernel leaves alone a range that has no page at all. */
	for (size_t offset = 0; offset < bytes; offset += GJ_HUGE_PAGE_BYTES)
		memory[offset] = 0;
	madvise(memory, bytes, MADV_COLLAPSE);
}
