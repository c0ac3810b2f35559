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

/* The limit, in bytes; 0 sets half the machine's memory. Lowering it shrinks only the pool. */
extern void gj_ledger_set_limit(int64_t bytes);
extern int64_t gj_ledger_limit(void);

/* Whether the jobs could soon reach the limit, so that none should run far ahead. */
extern bool gj_ledger_is_tight(void);

extern GjMemoryTotals gj_ledger_totals(void);

/* Opens the account of a job of session pid. It must hold nothing when it is closed. */
extern void gj_account_open(GjAccount *account, int32_t pid, int threads);
extern void gj_account_close(GjAccount *account);

/* The bytes that a job holds. Sets *waiting if it is waiting for more. */
extern int64_t gj_account_held(const GjAccount *account, bool *waiting);

/* These enclose each request of one of the job's connections. */
extern void gj_account_begin_request(GjAccount *account);
extern void gj_account_end_request(GjAccount *account);

/* Seconds since a request to the job last began or ended, or 0 if none is being answered. */
extern double gj_account_request_seconds(const GjAccount *account);

/* The number of jobs that some client is waiting for. */
extern int gj_ledger_attended_jobs(void);

/* Makes this thread's later waits for memory end when the socket's peer hangs up. */
extern void gj_ledger_watch(int socket);

/* Charge bytes, or lend a buffer. Both may wait (policy.c), and fail only if the run stops. */
extern bool gj_ledger_charge(GjRun *run, GjAccount *account, int64_t bytes);
extern GjBuffer *gj_ledger_take_buffer(GjRun *run, GjAccount *account);

/* Charges optional memory, with no wait. False if all jobs would hold over half the limit. */
extern bool gj_ledger_charge_spare(GjAccount *account, int64_t bytes);

/* Lends a slab, with no wait. NULL if any job waits, or all could soon hold 1/4 of the limit. */
extern GjBuffer *gj_ledger_spare_slab(GjAccount *account);

extern void gj_ledger_release(GjAccount *account, int64_t bytes);
extern void gj_ledger_give_back(GjBuffer *buffer);

/*
 * Exempt accounts make no job wait. While they and the jobs together are over the limit, every
 * change calls this function, with no lock held, so that it has their memory given back.
 */
extern void gj_ledger_on_crowding(void (*make_room)(void));

/* Frees the buffers that have lain in the pool for idle_seconds, but for a small reserve. */
extern void gj_ledger_trim(double idle_seconds);

#endif
