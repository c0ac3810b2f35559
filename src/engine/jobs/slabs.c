/*
 * slabs.c
 *		A job's numbered slabs.
 */
#include "engine/jobs/slabs.h"

#include <sys/resource.h>

#include "engine/runtime/ledger/ledger.h"
#include "engine/runtime/run_control.h"

/* Whether buffers, each of which is an open file, use under half of the file descriptors. */
static bool
has_spare_descriptors(void)
{
	GjMemoryTotals memory = gj_ledger_totals();
	struct rlimit files;

	return getrlimit(RLIMIT_NOFILE, &files) == 0 &&
		   (rlim_t) (memory.held + memory.idle) / GJ_BUFFER_BYTES < files.rlim_cur / 2;
}

/* Numbers a new slab and returns it. If the job has too many, gives it back and returns NULL. */
static GjBuffer *
keep_slab(GjSlabs *slabs, GjBuffer *slab, int64_t *number)
{
	bool is_kept;

	pthread_mutex_lock(&slabs->lock);
	if ((is_kept = slabs->count < GJ_MAX_SLABS))
	{
		*number = slabs->count++;
		slab->next = slabs->newest;
		slabs->newest = slab;
	}
	pthread_mutex_unlock(&slabs->lock);
	if (is_kept)
		return slab;
	gj_ledger_give_back(slab);
	return NULL;
}

/* These slabs do not count against the job's own limit, since the clients apply one to them. */
GjBuffer *
gj_slabs_add(GjSlabs *slabs, GjRun *run, int64_t *number)
{
	GjBuffer *slab = has_spare_descriptors() ? gj_ledger_spare_slab(gj_run_account(run)) : NULL;

	return slab != NULL ? keep_slab(slabs, slab, number) : NULL;
}

GjBuffer *
gj_slabs_need(GjSlabs *slabs, GjRun *run, int64_t *number)
{
	GjBuffer *slab = gj_run_charge(run, GJ_BUFFER_BYTES)
						 ? gj_ledger_take_buffer(run, gj_run_account(run))
						 : NULL;

	if (slab != NULL && (slab = keep_slab(slabs, slab, number)) == NULL)
		gj_run_fail(run, GJ_ERROR_TOO_MANY_ROWS,
					"The ids that parallel workers return may take %zu MB.",
					GJ_MAX_SLABS * (GJ_BUFFER_BYTES >> 20));
	return slab;
}

GjBuffer *
gj_slabs_find(GjSlabs *slabs, int64_t number)
{
	GjBuffer *slab;
	int64_t count;

	pthread_mutex_lock(&slabs->lock);
	slab = slabs->newest;
	count = slabs->count;
	pthread_mutex_unlock(&slabs->lock);
	if (number < 0 || number >= count)
		return NULL;
	while (--count > number)
		slab = slab->next;
	return slab;
}

void
gj_slabs_free(GjSlabs *slabs)
{
	for (GjBuffer *slab = slabs->newest, *next; slab != NULL; slab = next)
	{
		next = slab->next;
		gj_ledger_give_back(slab);
	}
	pthread_mutex_destroy(&slabs->lock);
}
