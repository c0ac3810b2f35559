/*
 * backlog.c
 *		Splits the rows of a kNN join between the GPU and the CPU by their measured rates.
 */
#include "engine/join/backlog.h"

#include <math.h>
#include <pthread.h>
#include <string.h>

/* The GPU is inefficient with fewer rows than this at a time. */
#define GPU_ROWS 262144

/* The CPU takes this much work at a time, so the join never waits for it much longer. */
#define CPU_SECONDS 0.004
#define CPU_ROWS 256

/* What the GPU needs to build its directory and get going. */
#define GPU_SETUP_SECONDS 0.002

typedef struct Pace
{
	bool has_asked;
	double since; /* when the taker took the rows in hand */
	int64_t in_hand;
	double rate; /* rows a second, or 0 if not known */
} Pace;

/* Rows from next up to end are waiting. */
typedef struct Pile
{
	uint32_t *rows;
	int64_t next;
	int64_t end;
} Pile;

struct GjBacklog
{
	pthread_mutex_t lock;
	pthread_cond_t changed;
	Pile fresh;
	Pile passed;
	Pace paces[GJ_TAKER_COUNT];
	bool expect_cpu;
	bool closed;
};

GjBacklog *
gj_backlog_create(GjRun *run, int64_t rows, bool expect_cpu)
{
	GjBacklog *backlog = gj_run_alloc(run, sizeof(GjBacklog) + 2 * rows * sizeof(uint32_t));
	uint32_t *numbers;

	if (backlog == NULL)
		return NULL;
	numbers = (uint32_t *) (backlog + 1);
	*backlog = (GjBacklog){
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.changed = PTHREAD_COND_INITIALIZER,
		.fresh = {numbers, 0, rows},
		.passed = {numbers + rows, 0, 0},
		.expect_cpu = expect_cpu,
	};
	for (int64_t row = 0; row < rows; row++)
		numbers[row] = (uint32_t) row;
	return backlog;
}

static double
waiting(const Pile *pile)
{
	return (double) (pile->end - pile->next);
}

static GjRowList
take_from(Pile *pile, double wanted, int64_t most)
{
	GjRowList list = {pile->rows + pile->next,
					  (int64_t) fmin(fmin(ceil(wanted), waiting(pile)), (double) most)};

	pile->next += list.count;
	return list;
}

/* Fresh rows for the GPU: half at a time if a CPU helps, so that sparse rows reach it early. */
static GjRowList
take_fresh(GjBacklog *backlog, int64_t most)
{
	double all = waiting(&backlog->fresh);

	return take_from(&backlog->fresh, backlog->expect_cpu ? fmax(all / 2, GPU_ROWS) : all, most);
}

/* Passed rows for the GPU: as many as lets both devices finish together. */
static GjRowList
take_passed(GjBacklog *backlog, int64_t most)
{
	const Pace *paces = backlog->paces;
	double all = waiting(&backlog->passed);
	double cpu = paces[GJ_TAKER_CPU].rate;
	double gpu = paces[GJ_TAKER_GPU_PASSED].rate > 0 ? paces[GJ_TAKER_GPU_PASSED].rate
													 : paces[GJ_TAKER_GPU_FRESH].rate;
	double share = cpu > 0 ? gpu / (gpu + cpu) : 1;
	double head_start = paces[GJ_TAKER_CPU].has_asked ? fmax(cpu * GPU_SETUP_SECONDS, CPU_ROWS) : 0;

	return take_from(&backlog->passed, fmax(all - head_start, 0) * share, most);
}

/* Rows for the CPU: passed ones, or fresh ones if it will finish them before the GPU is done. */
static GjRowList
take_for_cpu(GjBacklog *backlog, int64_t most)
{
	double wanted = fmax(backlog->paces[GJ_TAKER_CPU].rate * CPU_SECONDS, CPU_ROWS);

	while (waiting(&backlog->passed) == 0 && !backlog->closed)
	{
		double gpu = backlog->paces[GJ_TAKER_GPU_FRESH].rate;

		if (gpu > 0 && waiting(&backlog->fresh) > gpu * CPU_SECONDS)
			return take_from(&backlog->fresh, wanted, most);
		pthread_cond_wait(&backlog->changed, &backlog->lock);
	}
	return take_from(&backlog->passed, wanted, most);
}

GjRowList
gj_backlog_take(GjBacklog *backlog, GjTaker taker, int64_t most)
{
	Pace *pace = &backlog->paces[taker];
	GjRowList list;

	pthread_mutex_lock(&backlog->lock);
	pace->has_asked = true;
	if (pace->in_hand > 0)
		pace->rate = (double) pace->in_hand / fmax(gj_now() - pace->since, 1e-6);
	list = taker == GJ_TAKER_CPU         ? take_for_cpu(backlog, most)
		   : taker == GJ_TAKER_GPU_FRESH ? take_fresh(backlog, most)
										 : take_passed(backlog, most);
	pace->in_hand = list.count;
	pace->since = gj_now();
	pthread_cond_signal(&backlog->changed);
	pthread_mutex_unlock(&backlog->lock);
	return list;
}

void
gj_backlog_pass(GjBacklog *backlog, const uint32_t *rows, int64_t count)
{
	pthread_mutex_lock(&backlog->lock);
	assert(backlog->passed.end + count <= backlog->fresh.end);
	memcpy(backlog->passed.rows + backlog->passed.end, rows, count * sizeof(uint32_t));
	backlog->passed.end += count;
	pthread_cond_signal(&backlog->changed);
	pthread_mutex_unlock(&backlog->lock);
}

bool
gj_backlog_close(GjBacklog *backlog)
{
	bool cpu_has_asked;

	pthread_mutex_lock(&backlog->lock);
	backlog->closed = true;
	cpu_has_asked = backlog->paces[GJ_TAKER_CPU].has_asked;
	pthread_cond_signal(&backlog->changed);
	pthread_mutex_unlock(&backlog->lock);
	return cpu_has_asked;
}
