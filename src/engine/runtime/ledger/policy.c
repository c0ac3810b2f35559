/*
 * policy.c
 *		Shares a limited memory among jobs that do not know how much they will need.
 *
 * A job frees its memory only through its client, which takes its batches and closes it. So a job
 * is *busy* while its client is in a request or has just been, *blocked* if the client is waiting
 * and the job is waiting for memory, and otherwise *idle*, as behind an abandoned cursor or behind
 * another join of the same query. Only busy jobs are waited for, so every wait ends.
 *
 * New jobs are admitted in order of arrival, and only with room for an allowance, so that many
 * of them do not fill the memory with beginnings. A new job overtakes a blocked one only if both
 * will fit once the earlier jobs are done, so a large job is not starved by small ones.
 */
#include "engine/runtime/ledger/policy.h"

#include <assert.h>
#include <stddef.h>

/* A job whose client has sent no request for this long is idle. */
#define IDLE_SECONDS 5

/* A waiting job fails only after this long, in which its other threads may free memory. */
#define STUCK_SECONDS 1

/* A summary of the accounts other than the one being judged. Claims are sums of claim_of(). */
typedef struct Census
{
	int64_t idle_bytes;
	int64_t busy_claims;
	int64_t overtakers_claims; /* the part of busy_claims that overtook a blocked job */
	int64_t blocked_claims;
	bool may_free;        /* some job is busy, or is about to go on */
	bool younger_blocked; /* a younger job is blocked, and would give way first */
	bool older_newcomer;  /* an older job is still waiting to be admitted */
	bool sibling;         /* the same session is using another job */
} Census;

/* The bytes to reckon with for a job: what it holds and waits for, or at least its allowance. */
static int64_t
claim_of(const GjAccount *account)
{
	int64_t bytes = account->held + (account->waiters > 0 ? account->need : 0);

	return bytes > account->allowance ? bytes : account->allowance;
}

static void
count_admitted(Census *census, const GjBooks *books, const GjAccount *other, bool younger)
{
	if (other->waiters > 0 && other->requests > 0)
	{
		census->blocked_claims += claim_of(other);
		census->may_free |= books->held + other->need <= books->limit;
		census->younger_blocked |= younger;
		return;
	}
	census->busy_claims += claim_of(other);
	census->overtakers_claims += other->overtook ? claim_of(other) : 0;
	census->may_free = true;
}

static Census
take_census(const GjBooks *books, const GjAccount *account, double now)
{
	Census census = {0};
	bool younger = true;

	for (const GjAccount *other = books->youngest; other != NULL; other = other->older)
	{
		if (other == account)
			younger = false;
		else if (!other->admitted)
			census.older_newcomer |= !younger && other->waiters > 0;
		else if (other->requests == 0 && now - other->last_request > IDLE_SECONDS)
			census.idle_bytes += other->held;
		else
		{
			census.sibling |= other->pid == account->pid && account->pid != 0;
			count_admitted(&census, books, other, younger);
		}
	}
	return census;
}

/* A query's second job is let in at once, because its first cannot finish without it. */
static bool
may_enter(const GjBooks *books, const GjAccount *account, const Census *census)
{
	int64_t room = books->limit - claim_of(account);

	if (census->sibling)
		return true;
	if (census->older_newcomer)
		return false;
	if (census->blocked_claims > 0)
		return books->held <= room &&
			   census->idle_bytes + census->blocked_claims + census->overtakers_claims <= room;
	return census->busy_claims == 0 || census->idle_bytes + census->busy_claims <= room;
}

GjVerdict
gj_policy_judge(const GjBooks *books, GjAccount *account, double now)
{
	Census census = take_census(books, account, now);
	int64_t wanted = account->held + account->need;

	assert(account->waiters > 0 && !account->exempt);
	if (account->need > books->limit)
		return GJ_VERDICT_TOO_LARGE;
	if (!account->admitted)
	{
		if (!may_enter(books, account, &census))
			return GJ_VERDICT_WAIT;
		account->admitted = true;
		account->overtook = census.blocked_claims > 0;
	}
	if (books->held + account->need <= books->limit)
		return GJ_VERDICT_GRANT;

	/* A job that nobody is waiting for is in no hurry, and holds nobody up by waiting. */
	if (account->requests == 0 || now - account->stuck_since < STUCK_SECONDS)
		return GJ_VERDICT_WAIT;
	if (wanted > books->limit)
		return GJ_VERDICT_TOO_LARGE;
	if (wanted + census.idle_bytes > books->limit)
		return GJ_VERDICT_HOARDED;
	return census.may_free || census.younger_blocked ? GJ_VERDICT_WAIT : GJ_VERDICT_DEADLOCK;
}
