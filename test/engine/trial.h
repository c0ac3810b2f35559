/*
 * trial.h
 *		One set of rows and one eps, joined in several ways and compared with the oracle each time.
 */
#ifndef GPUJOIN_TEST_ENGINE_TRIAL_H
#define GPUJOIN_TEST_ENGINE_TRIAL_H

#include "audit.h"

typedef enum EpsRule
{
	EPS_AT_PAIR, /* exactly the distance of some pair */
	EPS_ULP_BELOW,
	EPS_ULP_ABOVE,
	EPS_GIVEN
} EpsRule;

typedef struct Data
{
	GjFormat format;
	Pattern pattern;
	int64_t rows;
	int64_t probe_rows; /* or 0 for a self-join */
	int64_t groups;     /* or 0 */
	double neighbors;   /* of a row, roughly; sets eps unless that is given */
	double eps;
	EpsRule rule;
	bool sharp; /* the filter must rule out nearly all pairs */

	/* For the nearest. */
	int64_t k;
	bool limited; /* to eps */
	bool others;  /* two tables: equal ids never meet */
} Data;

/* Its rows and its oracle are made only once a test needs them. */
typedef struct Trial
{
	Data data;
	char name[160];
	Random random; /* follows from the name alone */
	uint64_t seed;
	bool ready;
	Oracle oracle;
	Oracle nearest; /* made only if it is needed too */
} Trial;

/* How to run the join. */
typedef struct Variant
{
	GjJobKind kind;
	GjMethod method;
	uint32_t flags; /* those that the data implies are added */
	uint32_t disabled;
	int parts; /* or 0 for one */
	int64_t batch_rows;
	int threads;
	int buffers;          /* each side comes in at least this many */
	int devices;          /* logical ones */
	int64_t device_bytes; /* a limit that the build must not fit in */
	int64_t host_bytes;
} Variant;

extern Trial trial_begin(const char *suite, Data data);
extern void trial_end(Trial *trial);
extern const Oracle *trial_oracle(Trial *trial);
extern const Oracle *trial_answer(Trial *trial, GjJobKind kind);
extern GjSpec trial_spec(Trial *trial, Variant variant);

/* Creates, loads and starts a job. */
extern bool trial_start(Trial *trial, Client *client, GjSpec spec, int buffers);

/* Checks that a join was cut up as its spec demands. */
extern void check_layout(GjSpec spec, const GjStats *stats);

/* Runs the join, as part of the test in hand, and checks its rows and statistics. */
extern void trial_check(Trial *trial, Variant variant);

/* The same, as a test of its own. */
extern void trial_run(Trial *trial, Variant variant);

#endif
