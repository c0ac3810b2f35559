/*
 * aggregate_hook.c
 *		Keeping the notes of a query's last join, and acting on them at its aggregation.
 */
#include "postgres.h"

#include "lib/ilist.h"
#include "utils/memutils.h"

#include "nodes/shared/plan/aggregate_hook.h"
#include "nodes/shared/plan/cost.h"
#include "support/settings.h"

typedef struct Note
{
	dlist_node link;
	MemoryContextCallback forget;
	RelOptInfo *rel;
	GjFuse fuse;
	void *content;
} Note;

/* Planning can nest, fail or discard relations, so a note is unlinked when its memory is freed. */
static dlist_head notes = DLIST_STATIC_INIT(notes);

static void
forget(void *argument)
{
	Note *note = argument;

	if (note->rel != NULL)
		dlist_delete(&note->link);
	note->rel = NULL;
}

void
gj_note_fusable(PlannerInfo *root, RelOptInfo *rel, GjFuse fuse, const void *content, size_t bytes)
{
	MemoryContext context;
	Note *note;

	if (!gj_enable_aggregates || !root->parse->hasAggs || IS_OTHER_REL(rel) ||
		!bms_is_subset(root->all_baserels, rel->relids))
		return;
	context = GetMemoryChunkContext(rel);
	note = MemoryContextAlloc(context, sizeof(Note));
	*note = (Note){.forget = {forget, note},
				   .rel = rel,
				   .fuse = fuse,
				   .content = memcpy(MemoryContextAlloc(context, bytes), content, bytes)};
	dlist_push_tail(&notes, &note->link);
	MemoryContextRegisterResetCallback(context, &note->forget);
}

static List *
take_notes(const RelOptInfo *rel)
{
	List *taken = NIL;
	dlist_mutable_iter iterator;

	dlist_foreach_modify (iterator, &notes)
	{
		Note *note = dlist_container(Note, link, iterator.cur);

		if (note->rel == rel)
		{
			taken = lappend(taken, note);
			forget(note);
		}
	}
	return taken;
}

/* Calls back each of the notes taken. Returns why none led to a path, or NULL. */
static const char *
fuse_each(GjAggregation *aggregation, List *taken)
{
	const char *first = NULL;
	ListCell *cell;

	foreach (cell, taken)
	{
		const Note *note = lfirst(cell);
		const char *obstacle = note->fuse(aggregation, note->content);

		first = first != NULL ? first : obstacle;
	}
	return aggregation->fused ? NULL : first;
}

void
gj_add_fused_paths(PlannerInfo *root, RelOptInfo *input, RelOptInfo *output,
				   GroupPathExtraData *extra)
{
	List *taken = take_notes(input);
	GjAggregation aggregation = {.root = root, .input = input, .output = output, .extra = extra};
	const char *obstacle;

	if (taken == NIL || IS_DUMMY_REL(input))
		return;
	if ((obstacle = gj_describe_aggregation(&aggregation)) == NULL)
		obstacle = fuse_each(&aggregation, taken);
	gj_explain_choice("Fused aggregation", obstacle == NULL, "%s",
					  obstacle != NULL ? obstacle : "The join need not return its pairs.");
}
