/*
 * hash_join.c
 *		GpuHashJoin's methods. rows.c finds its rows.
 */
#include "postgres.h"

#include "optimizer/optimizer.h"
#include "utils/memutils.h"

#include "nodes/adaptive/exec/switch.h"
#include "nodes/hash/exec/fused.h"
#include "nodes/hash/exec/hash_join.h"
#include "nodes/hash/exec/inner.h"
#include "nodes/hash/exec/outer.h"
#include "support/compat.h"

/* The items of custom_exprs. */
enum
{
	EQUALITIES = 1,
	RECHECKS,
	JOIN_FILTER
};

static void
describe_job(GjJoinState *join_state)
{
	join_state->spec.equality = ((GjHashJoinState *) join_state)->equality;
}

static const GjMatchMethods match_methods = {describe_job, gj_hash_read_inner};

/* Prepares a side's key, and lists the side's columns that the expressions use, to be kept. */
static void
begin_side(GjHashJoinState *join, GjSide which, List *expressions, List *widths)
{
	GjJoinState *join_state = &join->join_state;
	GjHashSide *side = &join->sides[which];
	TupleDesc columns = join_state->sides[which].store.columns;
	int first = which == GJ_OUTER ? 0 : join_state->sides[GJ_OUTER].store.columns->natts;
	Bitmapset *used = NULL;
	ListCell *cell;

	foreach (cell, pull_var_clause((Node *) expressions, 0))
		used = bms_add_member(used, lfirst_node(Var, cell)->varattno - 1);

	/* PostgreSQL's plan may join a row that is given back by any column that equals the key. */
	if (which == GJ_OUTER && join_state->fallback.exists)
		used = bms_add_range(used, 0, columns->natts - 1);
	side->columns = palloc(columns->natts * sizeof(int));
	side->lengths = palloc(columns->natts * sizeof(int16));
	side->by_value = true;
	for (int column = 0; column < columns->natts; column++)
	{
		const FormData_pg_attribute *type = TupleDescAttr(columns, column);

		if (!bms_is_member(first + column, used))
			continue;
		side->columns[side->count] = column;
		side->lengths[side->count++] = (int16) (type->attbyval ? 0 : type->attlen);
		side->by_value &= type->attbyval;
	}
	gj_key_packer_init(&side->packer, join_state->plan.groups[which], widths,
					   &join_state->css.ss.ps);
}

static void
choose_records(GjHashJoinState *join)
{
	const GjHashSide *inner = &join->sides[GJ_INNER];
	bool first_will_do = join->wants_one && join->recheck == NULL && join->join_filter == NULL;

	Assert(inner->packer.key_bytes == join->sides[GJ_OUTER].packer.key_bytes);
	join->equality = (GjEquality){
		.type = first_will_do ? GJ_JOIN_SEMI : GJ_JOIN_INNER,
		.key_bytes = inner->packer.key_bytes,
		.formats = {[GJ_INNER] = {.id_bytes = inner->count > 0 ? sizeof(int64) : 0},
					[GJ_OUTER] = {.id_bytes = sizeof(int32)}},
	};
	join->pair_bytes = gj_equality_result_bytes(&join->equality);
	join->id_bits = inner->count > 0 && inner->by_value ? (GJ_ID_BITS - 1) / inner->count : 0;
}

static void
begin_join(CustomScanState *node, EState *estate, int eflags)
{
	GjHashJoinState *join = (GjHashJoinState *) node;
	const CustomScan *plan = castNode(CustomScan, node->ss.ps.plan);
	List *widths = lthird(plan->custom_private);
	List *rechecks = list_nth(plan->custom_exprs, RECHECKS);
	List *join_filter = list_nth(plan->custom_exprs, JOIN_FILTER);
	List *conditions = list_concat_copy(rechecks, join_filter);
	List *used = list_make3(conditions, plan->scan.plan.targetlist, plan->scan.plan.qual);

	gj_join_state_begin(&join->join_state, &match_methods, estate, eflags);
	join->join_state.release_memory = gj_hash_release_block;
	join->type = intVal(lsecond(plan->custom_private));
	join->recheck = ExecInitQual(rechecks, &node->ss.ps);
	join->join_filter = ExecInitQual(join_filter, &node->ss.ps);
	join->wants_one = join->type == JOIN_SEMI || join->type == JOIN_ANTI;

	/* A second probe may bring the same pairs, and a volatile condition must see each once. */
	join->probes_again =
		join->wants_one && conditions != NIL && !contain_volatile_functions((Node *) conditions);

	begin_side(join, GJ_OUTER, used, widths);
	begin_side(join, GJ_INNER, join->type == JOIN_ANTI ? conditions : used, widths);
	choose_records(join);
	join->outer.context =
		AllocSetContextCreate(CurrentMemoryContext, "gpujoin outer rows", ALLOCSET_DEFAULT_SIZES);
	join->join_state.fallback.holds_matches = !join->wants_one;
	gj_switch_begin(&join->join_state, NULL, true, eflags);
}

static void
rescan_join(CustomScanState *node)
{
	GjHashJoinState *join = (GjHashJoinState *) node;

	gj_join_state_rescan(&join->join_state);
	join->step = GJ_HASH_FILL;
	join->next = join->end = NULL;
}

static void
explain_join(CustomScanState *node, List *ancestors, ExplainState *es)
{
	GjHashJoinState *join = (GjHashJoinState *) node;
	GjJoinState *join_state = &join->join_state;
	List *lists = castNode(CustomScan, node->ss.ps.plan)->custom_exprs;

	gj_explain_join_type(join->type, es);
	gj_explain_expression(join_state, "Hash Cond", list_nth(lists, EQUALITIES), ancestors, es);
	gj_explain_expression(join_state, "Recheck Cond", list_nth(lists, RECHECKS), ancestors, es);
	gj_explain_expression(join_state, "Join Filter", list_nth(lists, JOIN_FILTER), ancestors, es);
	gj_join_state_explain(join_state, es);
}

static const CustomExecMethods exec_methods = {
	.CustomName = GJ_HASH_JOIN_NAME,
	.BeginCustomScan = begin_join,
	.ExecCustomScan = gj_hash_join_next,
	.EndCustomScan = gj_join_state_end,
	.ReScanCustomScan = rescan_join,
	.ExplainCustomScan = explain_join,
	GJ_JOIN_STATE_METHODS,
};

static Node *
create_state(CustomScan *plan)
{
	if (gj_hash_plan_is_fused(plan))
		return gj_create_fused_hash_state();
	return gj_join_state_create(sizeof(GjHashJoinState), &exec_methods);
}

const CustomScanMethods gj_hash_join_methods = {
	.CustomName = GJ_HASH_JOIN_NAME,
	.CreateCustomScanState = create_state,
};
