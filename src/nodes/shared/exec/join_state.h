/*
 * join_state.h
 *		The executor state that the join nodes share: the build, the outer blocks and the job.
 *
 * A node's own state begins with a GjJoinState. Its scan tuple is always valid and never returned:
 * load rows into it, and evaluate expressions in ps_ExprContext. In a match from the engine, the
 * left id is an outer row's index in the block, and the right id an inner row's handle. The engine
 * gets only usable rows, so the node must decide the pairs of all others. See ../README.md.
 */
#ifndef GPUJOIN_NODES_SHARED_EXEC_JOIN_STATE_H
#define GPUJOIN_NODES_SHARED_EXEC_JOIN_STATE_H

#include "nodes/extensible.h"
#include "storage/barrier.h"

#include "nodes/shared/exec/fallback.h"
#include "nodes/shared/exec/partners.h"
#include "nodes/shared/exec/self_join.h"
#include "nodes/shared/exec/self_recovery.h"
#include "nodes/shared/exec/serving.h"
#include "nodes/shared/exec/side.h"

/* Threshold radii: pairs beyond "possible" fail the threshold, and those below "sure" pass. */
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
	GjGlobe globe;              /* of that format, as the first process to meet it measured it */
	double longest;             /* the greatest length of a usable position */
	double least_bound; /* under GJ_BOUND_INNER, in the engine's units; infinite after a NaN */
	double greatest_bound;
	GjValueRange terms[GJ_MOST_TERMS]; /* of usable rows, under GJ_BOUND_PAIR */
	int64 least_key;                   /* of usable rows */
	int64 greatest_key;
	bool has_nulls; /* with options.counted: a usable row has a NULL, which count(x) skips */
	int readers;    /* processes that read inner rows */
} GjInnerSummary;

typedef struct GjSharedBuild
{
	GjTicket ticket;
	Barrier barrier;
	GjVote vote;
	pg_atomic_flag job_taken; /* some process creates the job */
	pg_atomic_flag inner_taken;
	GjStoreIndex store;
	GjStoreIndex preread;

	/* These flags are only ever set, and are final after the barrier that ends their phase. */
	volatile bool has_row[GJ_SIDE_COUNT];
	volatile bool has_partner;       /* some preread row has passed the row guards */
	volatile bool is_wanted;         /* some process has begun the build */
	volatile GjNativeReason refusal; /* why the build was given up, or GJ_NATIVE_NONE */
	int64 slabs;                     /* that the build took */

	/* The leader sets these for all, before it launches the workers. */
	bool starts_in_engine;
	bool is_read_whole;

	slock_t lock; /* protects the fields below */
	GjInnerSummary inner;
	bool probed_itself;
	GjSelfProgress self_progress;
	bool has_stats; /* a worker has left them for EXPLAIN */
	GjStats stats;
	GjNativeReason native_reason;
	int64 native_rows;
	pg_atomic_uint64 operator_calls;
} GjSharedBuild;

typedef struct GjOuterRow
{
	int64 handle;
	GjRowClass class;
	bool settled; /* for the node's use; false at first */
	double length;
	double sure; /* a usable row's GjRadii.sure; infinite without a threshold */
} GjOuterRow;

/* The memory of the block that gj_block_set_aside() keeps. */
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
	int32 next_limit;  /* the most rows that the next block may take */
	int64 rows_before; /* in earlier blocks */
	int32 sent;        /* since the last probe */
	GjRadii radii;     /* of the row last sent */
	bool last;         /* the outer plan has ended */
	bool probing;      /* the engine has batches to give */
	bool is_abandoned; /* the node was stopped before the probe's end, so must give rows back */
	GjStoreIndex store;
	GjSpareBlock spare;
} GjBlock;

/* What may stop reading a join after a known number of its rows. */
typedef struct GjDemand
{
	const LimitState *limit; /* or NULL */
	bool is_clients;         /* the client does, when it fetches from a cursor */
} GjDemand;

struct GjJoinState;

/* The steps of a build that differ between joins on positions and joins on keys. */
typedef struct GjMatchMethods
{
	/* Fills in join_state->spec. The leader and all workers must compute identical values. */
	void (*describe_job)(struct GjJoinState *join_state);

	/* Stores and sends this process's inner rows, and sums them up in join_state->inner. */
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
	GjGroupedRows
		inner_by_group[GJ_STORE_LISTS]; /* by class, for the node to fill in job_context */
	GjBlock block;
	GjSelfJoin self;
	GjServing serving;
	GjFallback fallback;
	struct GjAdaptive *adaptive; /* if the fallback exists */
	int64 native_rows; /* outer rows that went through PostgreSQL's own plan, for EXPLAIN */
	GjNativeReason native_reason;
	bool is_read_whole;    /* whoever reads the join's first row will read its last */
	GjDemand demand;       /* if not */
	bool follows_client;   /* it may be read only as far as the client fetches */
	int64 operator_calls;  /* pairs that the node decided by the query's expression, for EXPLAIN */
	int64 duplicates_kept; /* the k of duplicates.h, if the node sets it before the build; else 0 */
	bool runs_once;        /* no rescan is expected, so the build need not outlast the scan */
	bool is_finished;      /* the join has been released, and returns no more rows */
	void (*release_memory)(struct GjJoinState *join_state); /* called on release; may be NULL */

	/* Only the files of this folder use the fields below. */
	GjPartners partners;
	const int *result_columns; /* the scan column of each result column; NULL if any is computed */
	GjSpec spec;
	ExprState *fixed_bound;
	bool knows_bound;
	bool bound_is_null;
	double bound; /* the value of fixed_bound, in the query's units */
	Bitmapset *build_parameters;
	MemoryContext job_context;
	GjJobHandle *job;
	int64 block_bytes;     /* of this process's block, charged to the job in the ledger */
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

static inline bool
gj_job_has_failed(const GjJoinState *join_state)
{
	return join_state->job != NULL && join_state->job->failure != NULL;
}

/* For BeginCustomScan. Starts the children, and makes sure that ps_ProjInfo is set. */
extern void gj_join_state_begin(GjJoinState *join_state, const GjMatchMethods *methods,
								EState *estate, int eflags);

/* For ReScanCustomScan. The block is dropped, and the build is kept if nothing changed it. */
extern void gj_join_state_rescan(GjJoinState *join_state);

/* For CreateCustomScanState: a zeroed node of the given size, which begins with a GjJoinState. */
extern Node *gj_join_state_create(Size size, const CustomExecMethods *methods);

/* Callbacks for a node's CustomExecMethods. GJ_JOIN_STATE_METHODS lists the parallel ones. */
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

static inline bool
gj_has_join_state(const PlanState *node)
{
	return IsA(node, CustomScanState) &&
		   ((const CustomScanState *) node)->methods->ShutdownCustomScan == gj_join_state_shut_down;
}

/* Lines of EXPLAIN: the join type, ANALYZE's figures, and an expression or a list of them. */
extern void gj_explain_join_type(JoinType type, struct ExplainState *es);
extern void gj_join_state_explain(GjJoinState *join_state, struct ExplainState *es);
extern void gj_explain_expression(GjJoinState *join_state, const char *label, Node *expression,
								  List *ancestors, struct ExplainState *es);

/*
 * Runs or waits for the build, once, and fills in join_state->inner. False if finished or stopped.
 */
extern bool gj_join_state_build(GjJoinState *join_state);

/*
 * Lets this process read every inner row without the engine. Returns false if the job has failed.
 */
extern bool gj_build_map_slabs(GjJoinState *join_state);

/* Call when the node has no more rows or gives way. Releases a join that is over; returns NULL. */
extern TupleTableSlot *gj_join_state_finish(GjJoinState *join_state);

/* Frees the job and this process's rows, after the engine has been given up for good. */
extern void gj_join_state_abandon(GjJoinState *join_state);

/* Frees the job and rows of a join that nobody will read again. Any workers must have ended. */
extern void gj_join_state_release(GjJoinState *join_state);

/*
 * After the build, replaces the block with up to most_rows outer rows, and sends the usable ones.
 * Returns false if none is left. node_row_bytes is the memory that the node itself takes for a row.
 * The last probe must be read to its end first. Overwrites the outer part of the scan tuple.
 */
extern bool gj_block_fill(GjJoinState *join_state, int64 most_rows, int64 node_row_bytes);

/* A block may always take this much, however little memory is left, so that no join stalls. */
#define GJ_BLOCK_FREE_BYTES ((int64) 1 << 20)

extern bool gj_block_ask_room(GjJoinState *join_state, int64 bytes);

/* Whether gpujoin.total_memory_limit leaves room for a block of so many bytes. */
static inline bool
gj_block_may_hold(GjJoinState *join_state, int64 bytes)
{
	return bytes <= GJ_BLOCK_FREE_BYTES + join_state->block_bytes ||
		   gj_block_ask_room(join_state, bytes);
}

/* Keeps the block's rows (not drafts) valid during the next fill, until the next call or rescan. */
extern void gj_block_set_aside(GjJoinState *join_state);

/*
 * For a node that fills the block itself: empties it, and returns how many rows it may take: up to
 * most_rows, and 0 only if it must give way. The node keeps count, sent and last up to date.
 */
extern int32 gj_block_begin(GjJoinState *join_state, int32 most_rows);
extern int64 gj_block_most_bytes(const GjJoinState *join_state);

/* Resets the block to one placeholder row, which a self probe points at each matched row. */
extern void gj_block_stand_in(GjJoinState *join_state);

/* Sends the block's usable row at index for another probe. Loads it into the scan tuple. */
extern void gj_block_send_again(GjJoinState *join_state, int32 index);

/* Matches the rows sent since the last probe. protocol.h says what k means. */
extern void gj_block_probe(GjJoinState *join_state, int64 k);

/* Points *rows at the next batch, valid until a gj_block_* call. Returns its size; 0 at the end. */
extern int64 gj_block_next(GjJoinState *join_state, const char **rows);

/* After the build, the number of inner rows that are not excluded. */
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

/* The gj_shape_slack() of a usable outer row against every usable inner row. 0 among points. */
static inline double
gj_join_state_shape_slack(const GjJoinState *join_state, const GjOuterRow *row)
{
	return join_state->spec.shape_test != GJ_SHAPES_NONE
			   ? gj_shape_slack(join_state->spec.metric, row->length, join_state->inner.longest)
			   : 0;
}

/* The store that holds the outer rows, which in a self probe is the inner one. */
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

/* Tests a pair's groups, keys and exact band as the engine would. Neither row may be excluded. */
static inline bool
gj_join_state_codes_meet(GjJoinState *join_state, int64 outer_handle, int64 inner_handle)
{
	GjStoredRow outer = gj_store_codes(gj_outer_store(join_state), outer_handle);
	GjStoredRow inner = gj_store_codes(&join_state->sides[GJ_INNER].store, inner_handle);
	uint32 relation = join_state->plan.options.key_relation;

	return outer.group == inner.group &&
		   (relation == GJ_KEYS_LESS ? outer.key < inner.key
									 : relation == 0 || outer.key != inner.key) &&
		   (!join_state->plan.options.band.is_exact ||
			gj_sides_meet_in_band(&join_state->sides[GJ_OUTER], gj_outer_store(join_state),
								  outer_handle, &join_state->sides[GJ_INNER].store, inner_handle));
}

#endif
