/*
 * row_queue.h
 *		Outer rows that have left their plan, and wait for the engine or for PostgreSQL's own join.
 *
 * Rows that were read ahead join the back of the queue. Rows that the node gives back go to its
 * front, so the order of the plan is kept. Past work_mem they lie in temporary files.
 */
#ifndef GPUJOIN_NODES_SHARED_EXEC_ROW_QUEUE_H
#define GPUJOIN_NODES_SHARED_EXEC_ROW_QUEUE_H

#include "nodes/shared/exec/side.h"

typedef struct GjRowQueue
{
	GjRowSource source; /* gives the queue's rows, and then the plan's */
	int64 count;

	/* The rest is for row_queue.c. */
	GjMatchSide *side;
	PlanState *plan; /* the side's child, or a second instance of it */
	bool plan_has_ended;
	List *stretches;                 /* the first is read first */
	struct GjRowStretch *given_back; /* not in the queue yet; or NULL */
	TupleTableSlot *slot;
} GjRowQueue;

/* Makes the queue the source of a side. */
extern void gj_row_queue_init(GjRowQueue *queue, GjMatchSide *side);

/* Reads the plan until the queue has so many rows, or the plan ends. */
extern void gj_row_queue_read_ahead(GjRowQueue *queue, int64 rows);

/* Copies the side's row from the scan tuple. gj_row_queue_publish() puts such rows in the queue. */
extern void gj_row_queue_give_back(GjRowQueue *queue);
extern void gj_row_queue_publish(GjRowQueue *queue);

/* Until the next rescan, gives no more of the plan's rows. */
extern void gj_row_queue_close(GjRowQueue *queue);

/* Empties the queue, and goes on with every row of the plan, also if that is a partial one. */
extern void gj_row_queue_start_over(GjRowQueue *queue, bool is_partial);

/* Frees the rows, and any second instance of the plan. */
extern void gj_row_queue_clear(GjRowQueue *queue);

#endif
