/*
 * explain.h
 *		The lines that EXPLAIN ANALYZE shows for every node that runs a job.
 */
#ifndef GPUJOIN_CLIENT_EXPLAIN_H
#define GPUJOIN_CLIENT_EXPLAIN_H

#include "common/protocol.h"

struct ExplainState;

extern void gj_explain_job(const GjStats *stats, int readers, double read_seconds,
						   struct ExplainState *es);
extern void gj_explain_memory(const char *label, int64 bytes, struct ExplainState *es);

extern void gj_explain_index(Oid index, struct ExplainState *es);

#endif
