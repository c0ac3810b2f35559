/*
 * ledger.c
 *		Keeps the jobs' accounts and the pool of idle buffers, whose sum never passes the limit.
 *
 * The pool is a stack, so busy periods reuse the same pages and the rest sink and expire. Slabs are
 * never pinned, so they have a stack of their own.
 */
#include "engine/runtime/ledger/ledger.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <string.h>

#include "engine/runtime/host.h"
#include "engine/runtime/ledger/policy.h"
#include "engine/runtime/log.h"

#define BUFFER_BYTES ((int64_t) GJ_BUFFER_BYTES)

/* Buffers that the pool keeps however long they idle: enough for a few million narrow rows. */
#define RESERVE_BUFFERS 64

/* Buffers allowed for a modest job's input, index and queue. Each thread adds one more. */
#define ALLOWANCE_BUFFERS 8

/* Slabs are given only within 1 / this of the limit, since clients can do without them. */
#define SLAB_SHARE 4

/* A thread that waits for memory wakes this often, to notice a cancel, a hang-up or an idle job. */
#define RECONSIDER_SECONDS 0.02

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t freed = PTHREAD_COND_INITIALIZER;
static GjBooks books;
static GjBuffer *pool;
static GjBuffer *slab_pool;
static int64_t pool_bytes; /* of pool and slab_pool together */
static int64_t peak_bytes;
static int64_t exempt_bytes;
static void (*on_crowding)(void);

static atomic_bool tight;
static atomic_int attended_jobs;
static _Thread_local int watched_socket = -1;

static void
destroy_buffers(GjBuffer *list)
{
	for (GjBuffer *next; list != NULL; list = next)
	{
		next = list->next;
		gj_buffer_destroy(list);
	}
}

/* Takes the top buffer off a pool, or returns NULL. The caller holds the lock. */
static GjBuffer *
pop_buffer(GjBuffer **stack)
{
	GjBuffer *buffer = *stack;

	if (buffer == NULL)
		return NULL;
	assert(pool_bytes >= BUFFER_BYTES);
	*stack = buffer->next;
	pool_bytes -= BUFFER_BYTES;
	return buffer;
}

/* Ends a change to the accounts: unlocks, and frees the idle buffers that exceed the limit. */
static void
balance_and_unlock(void)
{
	void (*make_room)(void) = books.held + exempt_bytes > books.limit ? on_crowding : NULL;
	GjBuffer *evicted = NULL;

	while (pool_bytes > 0 && books.held + exempt_bytes + pool_bytes > books.limit)
	{
		GjBuffer *buffer = pop_buffer(slab_pool != NULL ? &slab_pool : &pool);

		buffer->next = evicted;
		evicted = buffer;
	}
	if (books.held + pool_bytes > peak_bytes)
		peak_bytes = books.held + pool_bytes;
	atomic_store_explicit(&tight, books.held + books.allowances > books.limit,
						  memory_order_relaxed);
	pthread_mutex_unlock(&lock);
	destroy_buffers(evicted);
	if (make_room != NULL)
		make_room();
}

void
gj_ledger_on_crowding(void (*make_room)(void))
{
	pthread_mutex_lock(&lock);
	on_crowding = make_room;
	pthread_mutex_unlock(&lock);
}

/* Takes bytes off an account, and wakes the waiters. The caller holds the lock. */
static void
credit(GjAccount *account, int64_t bytes)
{
	account->held -= bytes;
	if (account->exempt)
	{
		exempt_bytes -= bytes;
		return;
	}
	assert(account->held + bytes <= books.held);
	books.held -= bytes;
	if (account->waiters > 0)
		account->stuck_since = gj_now();
	if (books.waiters > 0)
		pthread_cond_broadcast(&freed);
}

void
gj_ledger_set_limit(int64_t bytes)
{
	pthread_mutex_lock(&lock);
	books.limit = bytes > 0 ? bytes : gj_host()->memory_bytes / 2;
	peak_bytes = 0;
	balance_and_unlock();
}

GjMemoryTotals
gj_ledger_totals(void)
{
	GjMemoryTotals totals;

	pthread_mutex_lock(&lock);
	totals = (GjMemoryTotals){books.held, pool_bytes, peak_bytes, books.limit};
	pthread_mutex_unlock(&lock);
	return totals;
}

int64_t
gj_ledger_limit(void)
{
	return gj_ledger_totals().limit;
}

bool
gj_ledger_is_tight(void)
{
	return atomic_load_explicit(&tight, memory_order_relaxed);
}

void
gj_account_open(GjAccount *account, int32_t pid, int threads)
{
	pthread_mutex_lock(&lock);
	*account = (GjAccount){.older = books.youngest,
						   .pid = pid,
						   .allowance = (ALLOWANCE_BUFFERS + threads) * BUFFER_BYTES};
	books.youngest = account;
	books.allowances += account->allowance;
	pthread_mutex_unlock(&lock);
}

void
gj_account_close(GjAccount *account)
{
	GjAccount **link = &books.youngest;

	if (account->exempt)
		return;
	pthread_mutex_lock(&lock);
	assert(account->waiters == 0 && account->requests == 0);
	while (*link != account)
		link = &(*link)->older;
	*link = account->older;
	books.allowances -= account->allowance;
	if (books.waiters > 0)
		pthread_cond_broadcast(&freed);
	pthread_mutex_unlock(&lock);
}

int64_t
gj_account_held(const GjAccount *account, bool *waiting)
{
	int64_t held;

	pthread_mutex_lock(&lock);
	held = account->held;
	*waiting = account->waiters > 0;
	pthread_mutex_unlock(&lock);
	return held;
}

void
gj_account_begin_request(GjAccount *account)
{
	account->last_request = gj_now();
	if (account->requests++ == 0)
		attended_jobs++;
}

void
gj_account_end_request(GjAccount *account)
{
	assert(account->requests > 0);
	account->last_request = gj_now();
	if (--account->requests == 0)
		attended_jobs--;
}

double
gj_account_request_seconds(const GjAccount *account)
{
	return account->requests > 0 ? gj_now() - account->last_request : 0;
}

int
gj_ledger_attended_jobs(void)
{
	return atomic_load_explicit(&attended_jobs, memory_order_relaxed);
}

void
gj_ledger_watch(int socket)
{
	watched_socket = socket;
}

static bool
is_called_off(const GjRun *run)
{
	struct pollfd peer = {.fd = watched_socket, .events = POLLRDHUP};

	return gj_run_stopped(run) || (peer.fd >= 0 && poll(&peer, 1, 0) > 0);
}

/* Waits, with the lock held, until the policy decides. GJ_VERDICT_WAIT means it was called off. */
static GjVerdict
await_verdict(const GjRun *run, GjAccount *account, int64_t bytes)
{
	GjVerdict verdict;

	if (account->waiters++ == 0)
		account->stuck_since = gj_now();
	books.waiters++;
	while ((verdict = gj_policy_judge(&books, account, gj_now())) == GJ_VERDICT_WAIT &&
		   !is_called_off(run))
	{
		gj_wait_at_most(&freed, &lock, RECONSIDER_SECONDS);
		account->need = bytes;
	}
	books.waiters--;
	account->waiters--;
	return verdict;
}

static void
refuse(GjRun *run, const GjAccount *account, GjVerdict verdict, int64_t wanted, int64_t limit)
{
	static const char *const reasons[] = {
		[GJ_VERDICT_TOO_LARGE] = "",
		[GJ_VERDICT_HOARDED] = " Too much of that is held by joins that nobody is fetching from.",
		[GJ_VERDICT_DEADLOCK] = " The rest is held by earlier joins, which are waiting for more.",
	};
	char detail[GJ_TEXT_BYTES];

	assert(verdict != GJ_VERDICT_GRANT);
	if (gj_run_stopped(run))
		return;
	if (verdict == GJ_VERDICT_WAIT)
	{
		gj_run_fail(run, GJ_ERROR_NO_JOB, "A connection closed while it waited for memory.");
		return;
	}
	snprintf(detail, sizeof(detail),
			 "The join needs at least %lld kB, and all joins together may use %lld kB.%s",
			 (long long) (wanted + 1023) / 1024, (long long) limit / 1024, reasons[verdict]);
	gj_run_fail(run, GJ_ERROR_TOTAL_MEMORY, "%s", detail);
	gj_log("refused memory to a join of PID %d: %s", account->pid, detail);
}

/* Adds bytes to an account, and may wait. Returns true with the lock held, or false without. */
static bool
debit(GjRun *run, GjAccount *account, int64_t bytes)
{
	GjVerdict verdict;
	int64_t wanted;
	int64_t limit;

	pthread_mutex_lock(&lock);
	if (account->exempt)
	{
		account->held += bytes;
		exempt_bytes += bytes;
		return true;
	}
	account->need = bytes;
	verdict =
		gj_policy_is_easy(&books, account) ? GJ_VERDICT_GRANT : await_verdict(run, account, bytes);
	if (verdict == GJ_VERDICT_GRANT)
	{
		account->admitted = true;
		account->held += bytes;
		books.held += bytes;
		return true;
	}
	wanted = account->held + bytes;
	limit = books.limit;
	pthread_mutex_unlock(&lock);
	refuse(run, account, verdict, wanted, limit);
	return false;
}

bool
gj_ledger_charge(GjRun *run, GjAccount *account, int64_t bytes)
{
	if (!debit(run, account, bytes))
		return false;
	balance_and_unlock();
	return true;
}

bool
gj_ledger_charge_spare(GjAccount *account, int64_t bytes)
{
	bool granted;

	pthread_mutex_lock(&lock);
	granted = bytes <= books.limit / 2 - books.held;
	account->held += granted ? bytes : 0;
	books.held += granted ? bytes : 0;
	balance_and_unlock();
	return granted;
}

void
gj_ledger_release(GjAccount *account, int64_t bytes)
{
	pthread_mutex_lock(&lock);
	credit(account, bytes);
	balance_and_unlock();
}

GjBuffer *
gj_ledger_take_buffer(GjRun *run, GjAccount *account)
{
	GjBuffer *buffer;

	if (!debit(run, account, BUFFER_BYTES))
		return NULL;
	buffer = pop_buffer(&pool);
	balance_and_unlock();
	if (buffer == NULL && (buffer = gj_buffer_create()) == NULL)
	{
		gj_run_fail(run,
					errno == ENOMEM || errno == ENOSPC ? GJ_ERROR_SYSTEM_MEMORY : GJ_ERROR_SYSTEM,
					"Could not create a shared buffer: %s.", strerror(errno));
		gj_ledger_release(account, BUFFER_BYTES);
		return NULL;
	}
	assert(!buffer->is_slab);
	buffer->account = account;
	return buffer;
}

GjBuffer *
gj_ledger_spare_slab(GjAccount *account)
{
	GjBuffer *slab;

	pthread_mutex_lock(&lock);
	if (!account->admitted || books.waiters > 0 ||
		books.held + books.allowances > books.limit / SLAB_SHARE)
	{
		pthread_mutex_unlock(&lock);
		return NULL;
	}
	account->held += BUFFER_BYTES;
	books.held += BUFFER_BYTES;
	slab = pop_buffer(&slab_pool);
	balance_and_unlock();
	if (slab == NULL && (slab = gj_buffer_create()) == NULL)
	{
		gj_ledger_release(account, BUFFER_BYTES);
		return NULL;
	}
	slab->account = account;
	slab->is_slab = true;
	return slab;
}

void
gj_ledger_give_back(GjBuffer *buffer)
{
	GjBuffer **stack = buffer->is_slab ? &slab_pool : &pool;

	buffer->idle_since = gj_now();
	pthread_mutex_lock(&lock);
	credit(buffer->account, BUFFER_BYTES);
	buffer->next = *stack;
	*stack = buffer;
	pool_bytes += BUFFER_BYTES;
	balance_and_unlock();
}

static void
trim_stack(GjBuffer **link, int reserve, double cutoff)
{
	GjBuffer *expired;

	pthread_mutex_lock(&lock);
	for (int kept = 0; *link != NULL && (kept < reserve || (*link)->idle_since > cutoff); kept++)
		link = &(*link)->next;
	expired = *link;
	while (pop_buffer(link) != NULL)
		;
	pthread_mutex_unlock(&lock);
	destroy_buffers(expired);
}

void
gj_ledger_trim(double idle_seconds)
{
	trim_stack(&pool, RESERVE_BUFFERS, gj_now() - idle_seconds);
	trim_stack(&slab_pool, 0, gj_now() - idle_seconds);
}
