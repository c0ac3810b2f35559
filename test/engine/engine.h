/*
 * engine.h
 *		Engine processes in the current directory, and the one that most tests share.
 */
#ifndef GPUJOIN_TEST_ENGINE_ENGINE_H
#define GPUJOIN_TEST_ENGINE_ENGINE_H

#include <sys/types.h>

#include "check.h"

typedef struct Engine
{
	pid_t pid; /* 0 once it is reaped */
	int pipe;  /* closing this tells it to exit */
} Engine;

/* How long to wait for anything before calling it a hang. */
extern double patience(void);

extern Engine engine_start(double idle_seconds);

/* A socket connected to whichever engine listens here first, or -1 after failing the test. */
extern int engine_connect(void);

/* Checks that the engine exits with status 0 of its own accord. Otherwise it is killed. */
extern void engine_expect_exit(Engine *engine);

/* Closes its pipe first. */
extern void engine_stop(Engine *engine);
extern void engine_kill(Engine *engine);

/* Begin and end a test that uses the shared engine, which is replaced if the test broke it. */
#define engine_test_begin(...) (test_begin(__VA_ARGS__) && shared_engine_ready())
extern bool shared_engine_ready(void);
extern void engine_test_end(void);

/* Says that the shared engine cannot be trusted with another test. */
extern void shared_engine_broke(bool hung);

/* Gives the shared engine a limit on the memory of all jobs, or 0, and waits until it obeys. */
extern void shared_engine_limit_memory(int64_t bytes);

/* Tests of their own. */
extern bool shared_engine_has_device(void);
extern void shared_engine_finish(void);

#endif
