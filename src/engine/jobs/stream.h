/*
 * stream.h
 *		A streamed job's shared index, and the probes that its connections send.
 */
#ifndef GPUJOIN_ENGINE_JOBS_STREAM_H
#define GPUJOIN_ENGINE_JOBS_STREAM_H

#include "engine/join/input.h"

typedef struct GjStream GjStream;
typedef struct GjProbe GjProbe;

/* spec and build, which must be complete, have to outlast the stream. NULL if the run stopped. */
extern GjStream *gj_stream_open(GjRun *run, const GjSpec *spec, const GjInput *build);

/* Frees the indexes, once every probe is closed. Does nothing for NULL. */
extern void gj_stream_close(GjStream *stream);

/*
 * Starts a thread that matches rows, which it takes over and leaves empty. NULL if the run has
 * stopped. *unfinished is the connection's flag for gj_hash_probe().
 */
extern GjProbe *gj_probe_start(GjStream *stream, GjInput *rows, int64_t k, bool *unfinished);

/*
 * The probe of the build rows themselves, which the first call starts and the stream closes. Not
 * for a hash join. NULL if the run has stopped.
 */
extern GjProbe *gj_self_probe(GjStream *stream, int64_t k);

/* Whether a self probe matched nothing because the index is split. Ask once its run has ended. */
extern bool gj_probe_was_declined(const GjProbe *probe);

/* Where the probe's batches are fetched. */
extern GjRun *gj_probe_run(const GjProbe *probe);

/* Cancels a probe if need be, waits for its thread, and frees it. Does nothing for NULL. */
extern void gj_probe_close(GjProbe *probe);

#endif
