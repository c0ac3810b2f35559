/*
 * journal.h
 *		Blocks of probe rows that outlive their probes, so that they can be matched again.
 *
 * A block stays in the buffers that it came in, which stay charged to the job. A journal is for one
 * thread at a time.
 */
#ifndef GPUJOIN_ENGINE_HASH_JOURNAL_H
#define GPUJOIN_ENGINE_HASH_JOURNAL_H

#include "engine/join/input.h"

typedef struct GjKeptBlock
{
	struct GjKeptBlock *next;
	GjInput input;
	GjRows rows; /* some or all of the input's */
} GjKeptBlock;

/* All zeros when empty. */
typedef struct GjJournal
{
	GjKeptBlock *blocks;
	int64_t buffers;
} GjJournal;

/*
 * Takes over an input, which it leaves empty, for those of its rows. run is the job's own. If that
 * stops, nothing is taken.
 */
extern void gj_journal_keep(GjRun *run, GjJournal *journal, GjInput *input, const GjRows *rows,
							size_t stride);

/* Gives the buffers back. */
extern void gj_journal_clear(GjRun *run, GjJournal *journal);

#endif
