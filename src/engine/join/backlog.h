/*
 * backlog.h
 *		The probe rows of a kNN join that are still to do, and who should do them.
 *
 * Every row starts out fresh. The GPU takes fresh rows, and passes back those that its grid finds
 * to be in sparse regions or short of k neighbours. Passed rows go to the CPU's tree or to the
 * GPU's directory. Each taker's speed is measured between its calls, and sets its shares.
 */
#ifndef GPUJOIN_ENGINE_JOIN_BACKLOG_H
#define GPUJOIN_ENGINE_JOIN_BACKLOG_H

#include "engine/runtime/run.h"

typedef struct GjBacklog GjBacklog;

typedef enum GjTaker
{
	GJ_TAKER_GPU_FRESH,
	GJ_TAKER_GPU_PASSED, /* only after the fresh rows are gone */
	GJ_TAKER_CPU,        /* fresh or passed rows */
	GJ_TAKER_COUNT
} GjTaker;

/* Row numbers, which stay in place as long as the backlog. */
typedef struct GjRowList
{
	const uint32_t *rows;
	int64_t count;
} GjRowList;

/* A backlog of rows fresh rows, in the run's memory. NULL if the run has stopped. */
extern GjBacklog *gj_backlog_create(GjRun *run, int64_t rows, bool expect_cpu);

/* Takes up to most rows, and none once the taker is done. The CPU waits for rows to be passed. */
extern GjRowList gj_backlog_take(GjBacklog *backlog, GjTaker taker, int64_t most);

/* Hands back fresh rows that the GPU's grid did not finish, each at most once. */
extern void gj_backlog_pass(GjBacklog *backlog, const uint32_t *rows, int64_t count);

/* Says that the GPU will take and pass no more. Returns whether the CPU ever asked for rows. */
extern bool gj_backlog_close(GjBacklog *backlog);

#endif
