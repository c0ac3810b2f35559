/*
 * stream.h
 *		A streamed job's shared index, and the probes that its connections send.
 */
#ifndef GPUJOIN_ENGINE_JOBS_STREAM_H
#define GPUJOIN_ENGINE_JOBS_STREAM_H

#include "engine/join/input.h"

typedef struct GjStream GjStream;
typedef struct GjProbe GjProbe;

/* spec and build, which is complete, must outlast it. NULL if the run has stopped. */
extern GjStream *gj_stream_open(GjRun *run, const GjSpec *spec, const GjInput *build);

/* After the last probe is closed. Takes NULL. */
extern void gj_stream_close(GjStream *stream);

/*
 * Starts to match rows, and takes them over. NULL if the run has stopped. *unfinished is the
 * connection's, for gj_hash_probe().
 */
extern GjProbe *gj_probe_start(GjStream *stream, GjInput *rows, int64_t k, bool *unfinished);

/*
 * The probe of the build rows themselves, which the first call starts and the stream closes. Not
 * for a hash join. NULL if the run has stopped.
 */
extern GjProbe *gj_self_probe(GjStream *stream, int64_t k);

/* Of that probe, once its run has ended. */
extern bool gj_probe_was_declined(const GjProbe *probe);

/* Where the probe's batches are fetched. */
extern GjRun *gj_probe_run(const GjProbe *probe);

/* Cancels it if need be, and waits for it. Takes NULL. */
extern void gj_probe_close(GjProbe *probe);

#endif
