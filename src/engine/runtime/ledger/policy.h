/*
 * policy.h
 *		Whether a job that asks for memory gets it, waits, or fails.
 */
#ifndef GPUJOIN_ENGINE_RUNTIME_LEDGER_POLICY_H
#define GPUJOIN_ENGINE_RUNTIME_LEDGER_POLICY_H

#include "engine/runtime/ledger/account.h"

typedef struct GjBooks
{
	GjAccount *youngest;
	int64_t limit;
	int64_t held;       /* by all accounts */
	int64_t allowances; /* of all accounts */
	int waiters;
} GjBooks;

typedef enum GjVerdict
{
	GJ_VERDICT_GRANT,
	GJ_VERDICT_WAIT,
	GJ_VERDICT_TOO_LARGE, /* the job would not fit even alone */
	GJ_VERDICT_HOARDED,   /* idle jobs hold what the job needs */
	GJ_VERDICT_DEADLOCK   /* every other job waits too, and this one has to give way */
} GjVerdict;

/* Whether there is so much room that account->need can be granted without a look at the others. */
static inline bool
gj_policy_is_easy(const GjBooks *books, const GjAccount *account)
{
	return books->held + account->need <= books->limit &&
		   (account->admitted ||
			(books->waiters == 0 && books->held + books->allowances <= books->limit));
}

/* Decides on a request for account->need bytes. Admits a new job when its turn has come. */
extern GjVerdict gj_policy_judge(const GjBooks *books, GjAccount *account, double now);

#endif
