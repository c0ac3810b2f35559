/*
 * stall.c
 *		Tells a stall from work, by the calls to the GPU that are under way and by CPU time.
 */
#include "engine/runtime/stall.h"

#include <math.h>

#include "engine/runtime/run.h"

/* CPU time between two checks that shows a thread to be compiling a kernel, not just polling. */
#define COMPILING_STEP_SECONDS 0.02

/* A call that has used the CPU for longer than this is spinning, not compiling. */
#define LONGEST_COMPILE_SECONDS 900

/* An engine that takes this share of a core is at work, if only in a step that shows no sign. */
#define WORKING_SHARE 0.2
#define SHORTEST_SAMPLE_SECONDS 0.2

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static GjDeviceCall *calls;
static double last_compiling;
static double last_working;

static double
seconds_on(clockid_t clock)
{
	struct timespec time = {0};

	clock_gettime(clock, &time);
	return (double) time.tv_sec + 1e-9 * (double) time.tv_nsec;
}

void
gj_device_call_begin(GjDeviceCall *call, bool may_compile)
{
	*call = (GjDeviceCall){.began = gj_now(), .cpu_seconds = -INFINITY};
	call->may_compile = may_compile && pthread_getcpuclockid(pthread_self(), &call->clock) == 0;
	pthread_mutex_lock(&lock);
	call->next = calls;
	calls = call;
	pthread_mutex_unlock(&lock);
}

void
gj_device_call_end(GjDeviceCall *call)
{
	GjDeviceCall **link = &calls;

	pthread_mutex_lock(&lock);
	while (*link != call)
		link = &(*link)->next;
	*link = call->next;
	pthread_mutex_unlock(&lock);
}

/* The age of the oldest GPU call, or of the last compile, which holds up all calls. Under lock. */
static double
device_seconds(double now)
{
	double oldest = now;

	for (GjDeviceCall *call = calls; call != NULL; call = call->next)
	{
		oldest = fmin(oldest, call->began);
		if (call->may_compile && now - call->began < LONGEST_COMPILE_SECONDS &&
			seconds_on(call->clock) > call->cpu_seconds + COMPILING_STEP_SECONDS)
		{
			call->cpu_seconds = seconds_on(call->clock);
			last_compiling = now;
		}
	}
	return now - fmax(oldest, last_compiling);
}

/* How long the whole engine has used next to no CPU time, and no GPU. The caller holds the lock. */
static double
resting_seconds(double now)
{
	static double sampled_at;
	static double sampled_cpu_seconds;

	if (now - sampled_at >= SHORTEST_SAMPLE_SECONDS)
	{
		double cpu_seconds = seconds_on(CLOCK_PROCESS_CPUTIME_ID);

		if (cpu_seconds - sampled_cpu_seconds > WORKING_SHARE * (now - sampled_at))
			last_working = now;
		sampled_at = now;
		sampled_cpu_seconds = cpu_seconds;
	}
	if (calls != NULL)
		last_working = now;
	return now - last_working;
}

GjStall
gj_find_stall(double quiet_seconds)
{
	double on_device;
	double elsewhere;

	pthread_mutex_lock(&lock);
	on_device = device_seconds(gj_now());
	elsewhere = fmin(quiet_seconds, resting_seconds(gj_now()));
	pthread_mutex_unlock(&lock);
	return (GjStall){fmax(on_device, elsewhere), on_device > elsewhere};
}
