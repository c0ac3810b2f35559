/*
 * match_plan.h
 *		What the planner tells the executor about a join node.
 *
 * Such a node's custom_plans are the outer plan, the inner one and, unless the node is forced,
 * PostgreSQL's own plan for the join. Its scan tuple is the columns of the first two, in that
 * order, and then any of the node's own. The first item of custom_private and of
 * custom_exprs is a packed GjMatchPlan, and the rest are the node's.
 */
#ifndef GPUJOIN_SPELLINGS_MATCH_PLAN_H
#define GPUJOIN_SPELLINGS_MATCH_PLAN_H

#include "nodes/plannodes.h"

#include "columns/distance_expr.h"
#include "common/protocol.h"
#include "spellings/band_plan.h"

#define GJ_INNER GJ_SIDE_BUILD
#define GJ_OUTER GJ_SIDE_PROBE

/* What a threshold's bound depends on. */
typedef enum GjBoundKind
{
	GJ_BOUND_NONE, /* there is no threshold */
	GJ_BOUND_FIXED,
	GJ_BOUND_OUTER,
	GJ_BOUND_INNER,
	GJ_BOUND_PAIR /* it is computed from terms of either side, as columns/pair_bound.h says */
} GjBoundKind;

/* Whether the pairs of one outer row may each have a bound of their own. */
static inline bool
gj_bound_varies_by_pair(GjBoundKind kind)
{
	return kind == GJ_BOUND_INNER || kind == GJ_BOUND_PAIR;
}

/* What the planner expects, in seconds of one process. The executor measures what it can. */
typedef struct GjForecast
{
	double build;        /* to read and send the inner rows */
	double engine_row;   /* for each outer row that goes through the engine */
	double stray_pair;   /* what each unsupported inner row adds to that */
	double native_start; /* before PostgreSQL's plan can deal with its first outer row */
	double native_row;   /* for each outer row in PostgreSQL's plan */
	double most_results; /* that an outer row gives, or 0 if nothing limits them */
	bool pays;           /* the engine should be clearly faster */
	bool is_sure;        /* it pays, and the tables' sizes alone show that the join takes a while */
	bool seems_long; /* the statistics promise enough pairs to repay workers, but may be wrong */
	bool has_heavy_rows; /* and an outer row has many of them */
	bool is_brief;       /* the faster way should take less time than launching workers */
	bool searches_index; /* PostgreSQL's plan has a GpuIndexScan for each outer row */
	bool shares_inner;   /* the inner plan cannot be run twice, so both ways read one copy */
	bool is_for_cursor;  /* the client may stop fetching at any row */
} GjForecast;

/* The part of a GjMatchPlan that holds no pointers. */
typedef struct GjMatchOptions
{
	GjDistanceExpr distance_expr;
	GjBoundKind bound_kind;
	bool negative_bound_fails; /* with an error, which the query must get the chance to raise */
	uint32 key_relation;       /* GJ_KEYS_DIFFERENT, GJ_KEYS_LESS or 0 */
	bool keys_inverted;        /* the outer key must be the greater */
	GjBandPlan band;
	GjJobKind kind; /* GJ_JOB_PAIRS, GJ_JOB_NEAREST or GJ_JOB_HASH */
	bool counted;   /* the engine only counts the pairs that surely pass */
	int64 typical_k;
	bool detoast;          /* the positions' columns are used again, so keep them detoasted */
	bool inner_is_needed;  /* nearly every inner row is expected to be in a pair */
	bool inner_is_partial; /* else one participant reads all of it */
	bool wants_first_rows; /* the query may well stop before the last */
	bool can_fail[GJ_SIDE_COUNT]; /* a side's position or bound can raise an error */
	bool peeks;                   /* nothing is evaluated until each side has shown a row */
	bool peeks_inner_first;
	bool shields[GJ_SIDE_COUNT]; /* it may be empty, and so keep the other side from failing */
	bool
		ends_if_no_inner; /* it stands for an inner join that PostgreSQL might start at that side */
	bool
		needs_whole_read; /* to work ahead could fail, unless the query reads the join's last row */
	bool serves;       /* the node finds a subquery's rows, as nodes/shared/exec/serving.h says */
	int service_param; /* then the slot among the executor's parameters that leads to it */
	double outer_rows; /* of all participants */
	int32 first_block_rows;
	GjForecast forecast;
} GjMatchOptions;

/* The arrays are indexed by GJ_INNER and GJ_OUTER. A hash job has only groups: its key's parts. */
typedef struct GjMatchPlan
{
	GjMatchOptions options;
	Expr *positions[GJ_SIDE_COUNT];
	List *groups[GJ_SIDE_COUNT]; /* integers; one is compared exactly, and several are hashed */
	Expr *keys[GJ_SIDE_COUNT];   /* integers, if there is a key_relation */
	Expr *bands[GJ_SIDE_COUNT];  /* the values that options.band compares, if it has an axis */
	Expr *bound;                 /* a number: the distance expression's value at the threshold */

	/* Under GJ_BOUND_PAIR the node evaluates only these. The bound of a gap is its whole clause. */
	List *bound_terms[GJ_SIDE_COUNT];
	Node *bound_steps; /* a packed GjPairBound */

	/* A row must pass these, in some pair, before a position that can fail is evaluated for it. */
	List *row_guards; /* of the outer row alone */
	List *pair_guards;
	List *pacing; /* all conditions, if inner rows are read only while an outer row needs them */

	List *native_columns; /* for each column of PostgreSQL's own plan, that of the scan tuple */

	/* Of a node that serves a subquery. */
	List *served_params;    /* the number of each parameter that the outer row sets, as a Const */
	List *served_arguments; /* the column that sets it */
	List *served_columns;   /* the subquery's */
} GjMatchPlan;

/* Copies a struct that holds no pointers into a bytea Const, and back. */
extern Node *gj_pack_bytes(const void *content, size_t size);
extern void gj_unpack_bytes(Node *packed, void *content, size_t size);

/* A plan keeps the packed options in custom_private, and the expressions in custom_exprs. */
extern Node *gj_pack_options(const GjMatchPlan *match);
extern List *gj_pack_expressions(const GjMatchPlan *match);
extern GjMatchPlan gj_unpack_match(Node *options, List *expressions);

#endif
