/*
 * ledger.h
 *		The host memory of all jobs together, the pool of shared buffers, and the limit on both.
 *
 * Making a buffer, and pinning it for the GPU, costs more than filling it, so both are done once
 * and the buffer then serves any job. All calls are thread safe.
 */
#ifndef GPUJOIN_ENGINE_RUNTIME_LEDGER_LEDGER_H
#define GPUJOIN_ENGINE_RUNTIME_LEDGER_LEDGER_H

#include "engine/runtime/ledger/account.h"
#include "engine/runtime/run.h"

/* 0 is automatic. Jobs keep what they hold beyond a new limit, and the pool does not. */
extern void gj_ledger_set_limit(int64_t bytes);
extern int64_t gj_ledger_limit(void);

/* Whether the jobs could soon reach the limit, so that none should run far ahead. */
extern bool gj_ledger_is_tight(void);

extern GjMemoryTotals gj_ledger_totals(void);

/* An account is closed once it holds nothing. */
extern void gj_account_open(GjAccount *account, int32_t pid, int threads);
extern void gj_account_close(GjAccount *account);
extern int64_t gj_account_held(const GjAccount *account, bool *waiting);

/* These enclose each request of one of the job's connections. */
extern void gj_account_begin_request(GjAccount *account);
extern void gj_account_end_request(GjAccount *account);

/* 0 unless a request is in hand, and then the time since one last began or ended. */
extern double gj_account_request_seconds(const GjAccount *account);

/* The jobs that some client is waiting for. */
extern int gj_ledger_attended_jobs(void);

/* From now on, a wait of this thread also ends when the socket's peer hangs up. */
extern void gj_ledger_watch(int socket);

/* Both may wait, as policy.c decides. They return false or NULL once the run has stopped. */
extern bool gj_ledger_charge(GjRun *run, GjAccount *account, int64_t bytes);
extern GjBuffer *gj_ledger_take_buffer(GjRun *run, GjAccount *account);

/* For memory that a job can do without. False at once if the jobs would hold over half the limit.
 */
extern bool gj_ledger_charge_spare(GjAccount *account, int64_t bytes);

/* NULL at once if any job is waiting, or the jobs could soon hold a quarter of the limit. */
extern GjBuffer *gj_ledger_spare_slab(GjAccount *account);

extern void gj_ledger_release(GjAccount *account, int64_t bytes);
extern void gj_ledger_give_back(GjBuffer *buffer);

/* Frees the buffers that have lain in the pool for so many seconds, but for a small reserve. */
extern void gj_ledger_trim(double idle_seconds);

#endif
