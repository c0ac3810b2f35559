/*
 * gpu_marks.c
 *		The files that say that the GPU is absent or hung.
 */
#include "common/gpu_marks.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* Backups skip names that begin with pgsql_tmp. */
#define ABSENT_MARK "pgsql_tmp.gpujoin.no-gpu"
#define HUNG_MARK "pgsql_tmp.gpujoin.hung-gpu" /* its time of modification is when it expires */

static void
set_mark(const char *name, bool present)
{
	int file;

	if (!present)
		unlink(name);
	else if ((file = open(name, O_WRONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR)) >= 0)
		close(file);
}

bool
gj_gpu_is_marked_absent(void)
{
	return access(ABSENT_MARK, F_OK) == 0;
}

void
gj_mark_gpu_absent(bool absent)
{
	set_mark(ABSENT_MARK, absent);
}

bool
gj_gpu_is_marked_hung(void)
{
	struct stat mark;

	return stat(HUNG_MARK, &mark) == 0 && mark.st_mtime > time(NULL);
}

void
gj_mark_gpu_hung(double seconds)
{
	struct timespec end = {.tv_sec = time(NULL) + (time_t) seconds};

	set_mark(HUNG_MARK, seconds > 0);
	utimensat(AT_FDCWD, HUNG_MARK, (struct timespec[]){end, end}, 0);
}
