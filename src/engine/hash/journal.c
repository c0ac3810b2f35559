/*
 * journal.c
 *		Blocks of probe rows that outlive their probes.
 */
#include "engine/hash/journal.h"

#include "engine/join/rows.h"

void
gj_journal_keep(GjRun *run, GjJournal *journal, GjInput *input, const GjRows *rows, size_t stride)
{
	GjKeptBlock *block = gj_run_alloc(run, sizeof(GjKeptBlock));

	if (block == NULL || !gj_rows_slice(run, rows, stride, 0, rows->count, &block->rows))
		return;
	block->next = journal->blocks;
	block->input = *input;
	journal->blocks = block;
	journal->buffers += input->count;
	*input = (GjInput){0};
}

void
gj_journal_clear(GjRun *run, GjJournal *journal)
{
	for (GjKeptBlock *block = journal->blocks, *next; block != NULL; block = next)
	{
		next = block->next;
		gj_input_clear(run, &block->input);
		gj_run_free(run, block->rows.chunks);
		gj_run_free(run, block);
	}
	*journal = (GjJournal){0};
}
