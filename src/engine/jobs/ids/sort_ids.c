/*
 * sort_ids.c
 *		Finds the ids in a side's buffers, sorts them, and copies them to slabs in that order.
 *
 * Where a slot cannot hold the longest id, each buffer's stack is copied whole to a slab of its
 * own, and the slots point into those.
 */
#include "engine/jobs/ids/sort_ids.h"

#include "engine/jobs/ids/byte_sort.h"
#include "engine/join/condition.h"
#include "engine/runtime/host.h"
#include "engine/runtime/parallel.h"
#include "engine/runtime/run_control.h"

#define ROWS_PER_PIECE 16384
#define PREFETCH_ROWS 16

/* One buffer of records, with its stack of ids. */
typedef struct Stack
{
	char *records;
	size_t stride;
	int64_t first; /* the number of its first row */
	int32_t count;
	size_t top; /* the offset of its last id */
	size_t longest;
	size_t total;
	GjBuffer *copy; /* under GJ_SLOT_PLACE */
	int64_t copy_number;
} Stack;

typedef struct Ranking
{
	GjRun *run;
	const GjIdSort *request;
	Stack *stacks;
	int32_t stack_count;
	int64_t count;
	GjString *ids;     /* by row */
	uint32_t *ranks;   /* by row */
	GjSortItem *items; /* by rank */
	GjIdTable table;
	GjBuffer **slabs; /* of the slots */
} Ranking;

static bool
list_stacks(Ranking *ranking, const GjSpec *spec, const GjInput *input)
{
	ranking->stacks = gj_run_alloc(ranking->run, input->count * sizeof(Stack));
	for (int32_t i = 0; i < input->count && ranking->stacks != NULL; i++)
	{
		GjRowsHeader rows = input->deliveries[i].rows;

		if (rows.side != ranking->request->side || rows.dims == GJ_CORNER_DIMS)
			continue;
		ranking->stacks[ranking->stack_count++] =
			(Stack){.records = input->deliveries[i].buffer->memory,
					.stride = gj_condition_record_bytes(spec, rows.dims),
					.first = ranking->count,
					.count = rows.count,
					.top = GJ_BUFFER_BYTES};
		ranking->count += rows.count;
	}
	return ranking->stacks != NULL;
}

/* Reads the next id of a stack. A client could still change the buffer, so each tag is read once.
 */
static bool
pop_id(Stack *stack, uint32_t fixed_bytes, GjString *id)
{
	size_t room = stack->top - stack->count * stack->stride;
	size_t tag_bytes = fixed_bytes == 0 ? sizeof(GjKeyTag) : 0;
	size_t bytes;

	id->tag = (GjKeyTag){fixed_bytes, 0};
	if (room < tag_bytes)
		return false;
	if (fixed_bytes == 0)
		id->tag = *(const volatile GjKeyTag *) (stack->records + stack->top - tag_bytes);
	bytes = tag_bytes + ((size_t) id->tag.bytes + 7) / 8 * 8;
	if (room < bytes || id->tag.header_bytes > id->tag.bytes)
		return false;
	stack->top -= bytes;
	id->start = (const uint8_t *) stack->records + stack->top;
	stack->longest = id->tag.bytes > stack->longest ? id->tag.bytes : stack->longest;
	stack->total += id->tag.bytes;
	return true;
}

static void
find_ids(void *context, int thread, int64_t index, int64_t end)
{
	const Ranking *ranking = context;
	Stack stack = ranking->stacks[index];

	(void) thread;
	(void) end;
	for (int32_t row = 0; row < stack.count; row++)
		if (!pop_id(&stack, ranking->request->fixed_bytes, &ranking->ids[stack.first + row]))
		{
			gj_run_fail(ranking->run, GJ_ERROR_PROTOCOL, "A buffer does not have its rows' ids.");
			return;
		}
	ranking->stacks[index] = stack;
}

/* Lays the table out, and gets its slabs. */
static bool
make_table(Ranking *ranking, GjSlabs *slabs)
{
	GjIdTable *table = &ranking->table;
	size_t longest = 0;
	size_t total = 0;
	int64_t slab_count;

	for (int32_t i = 0; i < ranking->stack_count; i++)
	{
		longest = ranking->stacks[i].longest > longest ? ranking->stacks[i].longest : longest;
		total += ranking->stacks[i].total;
	}
	*table = gj_id_table_layout(longest, ranking->count > 0 ? total / ranking->count : 0,
								GJ_BUFFER_BYTES);
	slab_count = (ranking->count + table->slots_per_slab - 1) / table->slots_per_slab;
	ranking->slabs = gj_run_alloc(ranking->run, slab_count * sizeof(GjBuffer *));

	for (int64_t i = 0, number = 0; i < slab_count && !gj_run_stopped(ranking->run); i++)
	{
		ranking->slabs[i] = gj_slabs_need(slabs, ranking->run, &number);
		table->first_slab = i == 0 ? number : table->first_slab;
		if (ranking->slabs[i] != NULL && number != table->first_slab + i)
			gj_run_fail(ranking->run, GJ_ERROR_PROTOCOL,
						"A slab was added among those of the ids.");
	}
	for (int32_t i = 0; i < ranking->stack_count && table->kind == GJ_SLOT_PLACE; i++)
		ranking->stacks[i].copy =
			gj_slabs_need(slabs, ranking->run, &ranking->stacks[i].copy_number);
	return !gj_run_stopped(ranking->run);
}

static void
assign_ranks(void *context, int thread, int64_t begin, int64_t end)
{
	const Ranking *ranking = context;

	(void) thread;
	for (int64_t rank = begin; rank < end; rank++)
		ranking->ranks[ranking->items[rank].row] = rank;
}

static char *
slot_of(const Ranking *ranking, uint32_t rank)
{
	const GjIdTable *table = &ranking->table;

	return ranking->slabs[rank / table->slots_per_slab]->memory +
		   (size_t) (rank % table->slots_per_slab) * table->slot_bytes;
}

/* Gives each of a buffer's records its rank, and fills its slot. */
static void
store_ids(void *context, int thread, int64_t index, int64_t end)
{
	const Ranking *ranking = context;
	const Stack *stack = &ranking->stacks[index];
	const uint32_t *ranks = ranking->ranks + stack->first;

	(void) thread;
	(void) end;
	if (stack->copy != NULL)
		memcpy(stack->copy->memory + stack->top, stack->records + stack->top,
			   GJ_BUFFER_BYTES - stack->top);
	for (int32_t row = 0; row < stack->count; row++)
	{
		const GjString *id = &ranking->ids[stack->first + row];
		char *slot = slot_of(ranking, ranks[row]);

		if (row + PREFETCH_ROWS < stack->count)
			__builtin_prefetch(slot_of(ranking, ranks[row + PREFETCH_ROWS]), 1);
		*(int64_t *) (stack->records + row * stack->stride) = ranks[row];
		if (stack->copy != NULL)
			*(GjIdPlace *) slot =
				(GjIdPlace){stack->copy_number, (const char *) id->start - stack->records};
		else
			memcpy(slot, id->start, id->tag.bytes);
	}
}

static void
rank_ids(Ranking *ranking, int threads, GjSlabs *slabs)
{
	GjRun *run = ranking->run;

	ranking->ids = gj_run_alloc(run, ranking->count * sizeof(GjString));
	if (!gj_parallel_for(run, threads, ranking->stack_count, 1, find_ids, ranking))
		return;
	ranking->items =
		gj_sort_strings(run, threads, ranking->ids, ranking->count, ranking->request->weights);
	ranking->ranks = gj_run_alloc(run, ranking->count * sizeof(uint32_t));
	if (!gj_parallel_for(run, threads, ranking->count, ROWS_PER_PIECE, assign_ranks, ranking))
		return;
	gj_run_free(run, ranking->items);
	if (make_table(ranking, slabs))
		gj_parallel_for(run, threads, ranking->stack_count, 1, store_ids, ranking);
}

GjIdTable
gj_sort_ids(GjRun *run, const GjSpec *spec, const GjInput *input, const GjIdSort *request,
			GjSlabs *slabs)
{
	Ranking ranking = {.run = gj_run_branch(run, GJ_BRANCH_STEP), .request = request};

	if (ranking.run == NULL)
		return ranking.table;
	if (list_stacks(&ranking, spec, input))
		rank_ids(&ranking, gj_host_threads(spec->cpu_threads), slabs);
	gj_run_destroy(ranking.run);
	return ranking.table;
}
