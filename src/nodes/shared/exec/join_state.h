/*
 * join_state.h
 *		What the join nodes share: the build, the outer blocks, and the job.
 *
 * All participants build one store of inner rows and one streamed job. Each then reads its own
 * outer rows a block at a time and probes with them. A match's left id is a row's index in the
 * block, and its right id an inner handle. The engine sees usable rows only: pairs with a row of
 * any other class are left to the node. self_join.h has another way, for a table joined to itself.
 *
 * A node's state begins with a GjJoinState. The scan tuple is never returned, and is always valid:
 * load rows into it, and evaluate expressions in ps_ExprContext.
 */
#ifndef GPUJOIN_NODES_SHARED_EXEC_JOIN_STATE_H
#define GPUJOIN_NODES_SHARED_EXEC_JOIN_STATE_H

#include "nodes/extensible.h"
#include "storage/barrier.h"

#include "nodes/shared/exec/partners.h"
#include "nodes/shared/exec/self_join.h"
#include "nodes/shared/exec/side.h"

/* Pairs beyond "possible" fail the threshold, and those below "sure" pass it. */
typedef struct GjRadii
{
	double possible;
	double sure;
} GjRadii;

/* What is known of the inner rows, once they are built. */
typedef struct GjInnerSummary
{
	int64 rows[GJ_STORE_LISTS]; /* by class */
	GjValueFormat format;       /* of usable and degenerate rows; 0 dims if there is none */
	double longest;
	double least_bound; /* under GJ_BOUND_INNER, in the engine's units; infinite after a NaN */
	double greatest_bound;
	int64 least_key; /* of usable rows */
	int64 greatest_key;
	bool has_nulls; /* if counted: some usable row has a NULL, which a count may have to skip */
	int readers;
} GjInnerSummary;

typedef struct GjSharedBuild
{
	GjTicket ticket;
	Barrier barrier;
	pg_atomic_flag inner_taken;
	GjStoreIndex store;
	GjStoreIndex surveyed;

	/* Each is only ever set, and is read for good after the barrier that ends its phase. */
	volatile bool has_row[GJ_SIDE_COUNT];
	volatile bool has_partner; /* some surveyed row has passed the row guards */

	slock_t lock; /* of the rest */
	GjInnerSummary inner;
	bool probed_itself;
	pg_atomic_uint64 operator_calls;
} GjSharedBuild;

typedef struct GjOuterRow
{
	int64 handle;
	GjRowClass class;
	bool settled; /* for the node's use; false at first */
	double length;
	double sure; /* a usable row's GjReach.sure; infinite without a threshold */
} GjOuterRow;

/* The memory of a block that has been set aside. */
typedef struct GjSpareBlock
{
	GjOuterRow *rows;
	int32 capacity;
	MemoryContext context;
} GjSpareBlock;

typedef struct GjBlock
{
	GjOuterRow *rows;
	int32 count;
	int32 class_counts[GJ_STORE_LISTS];
	int32 capacity;
	int32 next_limit;
	int64 rows_before; /* in earlier blocks */
	int32 sent;        /* since the last probe */
	GjRadii radii;     /* of the row last sent */
	bool last;         /* the outer plan has ended */
	bool probing;      /* the engine has batches to give */
	GjStoreIndex store;
	GjSpareBlock spare;
} GjBlock;

struct GjJoinState;

/* What depends on the kind of record. */
typedef struct GjMatchMethods
{
	/* Completes join_state->spec, in which every participant must come to the same. */
	void (*describe_job)(struct GjJoinState *join_state);

	/* Stores and writes this participant's inner rows, and sums them up in matcher->inner. */
	void (*read_inner)(struct GjJoinState *join_state);
} GjMatchMethods;

/* For the nodes that match positions. */
extern const GjMatchMethods gj_position_methods;

typedef struct GjJoinState
{
	CustomScanState css;
	const GjMatchMethods *methods;
	GjMatchPlan plan;
	GjMatchSide sides[GJ_SIDE_COUNT];
	GjInnerSummary inner;
	GjBlock block;
	GjSelfJoin self;
	int64 operator_calls;  /* pairs that the node decided by the query's expression, for EXPLAIN */
	int64 duplicates_kept; /* the k of crowds.h, if the node sets it before the build; else 0 */
	bool runs_once;        /* no rescan is expected, so the build need not outlast the scan */
	bool is_finished;      /* and it has been dropped */
	void (*release_memory)(
		struct GjJoinState *join_state); /* the node's own, at that point; or NULL */

	/* The rest is for this folder. */
	GjPartners partners;
	const int *result_columns; /* of the scan tuple, if the result is no more than such; or NULL */
	GjSpec spec;
	ExprState *fixed_bound;
	bool knows_bound;
	bool bound_is_null;
	double bound; /* if fixed, as the query has it */
	Bitmapset *build_parameters;
	MemoryContext job_context;
	GjJobHandle *job;
	int64 block_bytes;     /* that the job counts for this process's block */
	GjSharedBuild *shared; /* in a parallel query's memory, or else &own */
	GjSharedBuild own;
	bool built;
	bool takes_inner;     /* this process reads the inner rows, or a share of them */
	bool serves_one_scan; /* what the build holds depends on the outer rows */
	bool has_stats;
	GjStats stats;
	double read_seconds;
	int64 stored_bytes;
	int64 spilled_bytes;
	int readers;
	bool probed_itself;
} GjJoinState;

/* For BeginCustomScan. It starts the children, and sees to it that ps_ProjInfo is set. */
extern void gj_join_state_begin(GjJoinState *join_state, const GjMatchMethods *methods,
								EState *estate, int eflags);

/* For ReScanCustomScan. The block is dropped, and the build is kept if nothing changed it. */
extern void gj_join_state_rescan(GjJoinState *join_state);

/* These serve as a node's methods, as they are. */
extern void gj_join_state_end(CustomScanState *node);
extern Size gj_join_state_estimate_shared(CustomScanState *node, ParallelContext *parallel);
extern void gj_join_state_share(CustomScanState *node, ParallelContext *parallel, void *shared);
extern void gj_join_state_share_again(CustomScanState *node, ParallelContext *parallel,
									  void *shared);
extern void gj_join_state_begin_worker(CustomScanState *node, shm_toc *toc, void *shared);
extern void gj_join_state_shut_down(CustomScanState *node);

#define GJ_JOIN_STATE_METHODS                                                                      \
	.EstimateDSMCustomScan = gj_join_state_estimate_shared,                                        \
	.InitializeDSMCustomScan = gj_join_state_share,                                                \
	.ReInitializeDSMCustomScan = gj_join_state_share_again,                                        \
	.InitializeWorkerCustomScan = gj_join_state_begin_worker,                                      \
	.ShutdownCustomScan = gj_join_state_shut_down

/* The lines of EXPLAIN ANALYZE, and one that shows a list of conditions or other expressions. */
extern void gj_explain_join_type(JoinType type, struct ExplainState *es);
extern void gj_join_state_explain(GjJoinState *join_state, struct ExplainState *es);
extern void gj_explain_expression(GjJoinState *join_state, const char *label, Node *expression,
								  List *ancestors, struct ExplainState *es);

/*
 * Builds, or waits for those who do, unless that is done. It fills in matcher->inner. Returns false
 * if the scan is over.
 */
extern bool gj_join_state_build(GjJoinState *join_state);

/* For a node that has no more rows. If it runs once, this gives back all that it holds. Returns
 * NULL. */
extern TupleTableSlot *gj_join_state_finish(GjJoinState *join_state);

/* The same for a node whose rows nobody will ask for again. Any workers must have ended. */
extern void gj_join_state_release(GjJoinState *join_state);

/*
 * After the build, replaces the block with at most so many of the next outer rows, and sends the
 * usable ones. Returns false if there are none. All batches of the last probe must have been taken.
 * This and gj_block_send_again() overwrite the outer part of the scan tuple. node_row_bytes is the
 * memory that the node itself will take for each row.
 */
extern bool gj_block_fill(GjJoinState *join_state, int64 most_rows, int64 node_row_bytes);

/* What a block may take however little memory all joins have left, so that every join goes on. */
#define GJ_BLOCK_FREE_BYTES ((int64) 1 << 20)

extern bool gj_block_ask_room(GjJoinState *join_state, int64 bytes);

/* Whether gpujoin.total_memory_limit leaves room for a block of so many bytes. */
static inline bool
gj_block_may_hold(GjJoinState *join_state, int64 bytes)
{
	return bytes <= GJ_BLOCK_FREE_BYTES + join_state->block_bytes ||
		   gj_block_ask_room(join_state, bytes);
}

/*
 * Keeps the block's array of rows, and the rows that it names, valid until this is called again or
 * the node is rescanned. They must not be drafts.
 */
extern void gj_block_set_aside(GjJoinState *join_state);

/*
 * For a node that fills the block itself: empties it, and returns how many rows it may take, from 1
 * to most_rows. The node keeps count, sent and last up to date.
 */
extern int32 gj_block_begin(GjJoinState *join_state, int32 most_rows);
extern int64 gj_block_most_bytes(const GjJoinState *join_state);

/* Makes it one usable row, with no handle yet, which stands for each of a self probe in turn. */
extern void gj_block_stand_in(GjJoinState *join_state);

/* Sends a usable row of the block for another probe. */
extern void gj_block_send_again(GjJoinState *join_state, int32 index);

/* Matches the rows sent since the last probe. protocol.h says what k means. */
extern void gj_block_probe(GjJoinState *join_state, int64 k);

/* The next batch of results, valid until the next gj_block call. 0 is the end. */
extern int64 gj_block_next(GjJoinState *join_state, const char **rows);

/* After the build. */
static inline int64
gj_inner_rows(const GjJoinState *join_state)
{
	int64 rows = 0;

	for (int list = 0; list < GJ_ROW_EXCLUDED; list++)
		rows += join_state->inner.rows[list];
	return rows;
}

/* The tolerance of a usable outer row against every usable inner row. */
static inline GjTolerance
gj_join_state_tolerance(const GjJoinState *join_state, const GjOuterRow *row)
{
	return gj_distance_expr_tolerance(&join_state->plan.options.distance_expr,
									  join_state->inner.format.dims,
									  row->length * join_state->inner.longest);
}

/* The store that the handles of outer rows are of. */
static inline GjStore *
gj_outer_store(GjJoinState *join_state)
{
	return &join_state->sides[join_state->self.step == GJ_SELF_OFF ? GJ_OUTER : GJ_INNER].store;
}

/* Puts a row in its side's part of the scan tuple. */
static inline void
gj_join_state_load(GjJoinState *join_state, GjSide side, int64 handle)
{
	GjMatchSide *from = &join_state->sides[side];

	if (side == GJ_OUTER && join_state->self.step != GJ_SELF_OFF)
		gj_self_join_load(join_state, handle);
	else
		gj_side_load(from, handle, from->values, from->nulls);
}

static inline void
gj_join_state_load_nulls(GjJoinState *join_state, GjSide side)
{
	memset(join_state->sides[side].nulls, true, join_state->sides[side].store.columns->natts);
}

/* What the engine asks of the groups and keys of a pair. Neither row may be excluded. */
static inline bool
gj_join_state_codes_meet(GjJoinState *join_state, int64 outer_handle, int64 inner_handle)
{
	GjStoredRow outer = gj_store_codes(gj_outer_store(join_state), outer_handle);
	GjStoredRow inner = gj_store_codes(&join_state->sides[GJ_INNER].store, inner_handle);
	uint32 relation = join_state->plan.options.key_relation;

	return outer.group == inner.group &&
		   (relation == GJ_KEYS_LESS ? outer.key < inner.key
									 : relation == 0 || outer.key != inner.key);
}

#endif
