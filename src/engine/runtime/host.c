/*
 * host.c
 *		The processors and memory that this process may use.
 */
#include "engine/runtime/host.h"

#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "common/buffer_map.h"
#include "common/machine.h"
#include "engine/runtime/parallel.h"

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

/* Reads the administrator's choice about huge pages, which MADV_COLLAPSE itself would ignore. */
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
	read_line("/proc/cpuinfo", "model name\t: ", host.name, sizeof(host.name));
	host.units = gj_machine_threads();
	host.memory_bytes = gj_machine_memory();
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

bool
gj_host_shares_huge_pages(void)
{
	gj_host();
	return may_collapse;
}
