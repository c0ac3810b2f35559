/*
 * keys.c
 *		Which equalities compare bits, and which need a hash.
 */
#include "postgres.h"

#include "utils/fmgroids.h"
#include "utils/uuid.h"

#include "nodes/hash/exec/key.h"
#include "nodes/hash/plan/keys.h"

/*
 * If an equality function is true just when its operands are the same integer or the same bytes,
 * returns the narrower one's width, and otherwise 0. Going by the function covers domains too.
 */
static int
exact_width(Oid function)
{
	switch (function)
	{
		case F_BOOLEQ:
		case F_CHAREQ:
			return sizeof(char);
		case F_INT2EQ:
		case F_INT24EQ:
		case F_INT28EQ:
		case F_INT42EQ:
		case F_INT82EQ:
			return sizeof(int16);
		case F_INT4EQ:
		case F_INT48EQ:
		case F_INT84EQ:
		case F_DATE_EQ:
		case F_OIDEQ:
		case F_ENUM_EQ:
			return sizeof(int32);
		case F_INT8EQ:
		case F_TIME_EQ:
		case F_TIMESTAMP_EQ:
		case F_TIMESTAMPTZ_EQ:
			return sizeof(int64);
		case F_UUID_EQ:
			return UUID_LEN;
		default:
			return 0;
	}
}

static bool
add_key(const GjJoinSides *sides, OpExpr *clause, GjHashKeys *keys)
{
	Expr *operands[GJ_SIDE_COUNT];
	int width;

	if (!IsA(clause, OpExpr) || list_length(clause->args) != 2 ||
		!gj_split_operands(sides, clause->args, operands))
		return false;
	width = exact_width(gj_call_of((Expr *) clause).function);
	if (width == 0)
	{
		if (!gj_hash_operands(clause, operands))
			return false;
		width = sizeof(uint32);
		keys->rechecks = lappend(keys->rechecks, clause);
	}
	for (int side = 0; side < GJ_SIDE_COUNT; side++)
		keys->parts[side] = lappend(keys->parts[side], operands[side]);
	keys->widths = lappend_int(keys->widths, width);
	keys->equalities = lappend(keys->equalities, clause);
	return true;
}

bool
gj_recognize_hash_keys(const GjJoinSides *sides, List *clauses, List *barred, GjHashKeys *keys)
{
	ListCell *cell;

	*keys = (GjHashKeys){0};
	foreach (cell, clauses)
		if (list_member_ptr(barred, lfirst(cell)) || !add_key(sides, lfirst(cell), keys))
			keys->others = lappend(keys->others, lfirst(cell));
	if (gj_key_is_folded(keys->widths))
		keys->rechecks = list_copy(keys->equalities);
	return keys->equalities != NIL;
}
