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
	int64_t allowance;       /* bytes that the job is assumed to need, while it holds less */
	int64_t held;
	bool exempt;   /* the account is in no list, and its memory gives way to others' */
	bool admitted; /* the job has had its turn to start, and may be given memory */
	bool overtook; /* the job was admitted while another was blocked */

	int waiters;        /* threads of the job that wait for memory */
	int64_t need;       /* bytes that one of them is asking for */
	double stuck_since; /* when the job began to wait, or last freed memory */

	atomic_int requests;         /* clients' requests that are being answered */
	_Atomic double last_request; /* when a request last began or ended */
} GjAccount;

#endif
