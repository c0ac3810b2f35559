/*
 * account.h
 *		What the ledger knows of one job. Only this folder looks inside.
 */
#ifndef GPUJOIN_ENGINE_RUNTIME_LEDGER_ACCOUNT_H
#define GPUJOIN_ENGINE_RUNTIME_LEDGER_ACCOUNT_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* The ledger's lock guards every field that is not atomic. */
typedef struct GjAccount
{
	struct GjAccount *older; /* the list of all accounts begins with the youngest */
	int32_t pid;             /* of the session, which may have several jobs */
	int64_t allowance;       /* what it is assumed to need, while it holds less */
	int64_t held;
	bool exempt; /* it is in no list, and nothing that it takes is counted */
	bool admitted;
	bool overtook; /* it was admitted while another job was blocked */

	int waiters; /* threads */
	int64_t need;
	double stuck_since; /* when it began to wait, or last freed something itself */

	atomic_int requests;         /* that are being answered */
	_Atomic double last_request; /* when one last began or ended */
} GjAccount;

#endif
