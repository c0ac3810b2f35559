/*
 * plan.c
 *		A GjMatchPlan as nodes, which can be copied, fixed up and sent to workers.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"

#include "compat.h"
#include "executor/match/plan.h"

enum
{
	POSITIONS,
	GROUPS = POSITIONS + GJ_SIDE_COUNT,
	KEYS = GROUPS + GJ_SIDE_COUNT,
	BOUND = KEYS + GJ_SIDE_COUNT
};

Node *
gj_pack_options(const GjMatchPlan *match)
{
	bytea *bytes = palloc(VARHDRSZ + sizeof(match->options));

	SET_VARSIZE(bytes, VARHDRSZ + sizeof(match->options));
	memcpy(VARDATA(bytes), &match->options, sizeof(match->options));
	return (Node *) makeConst(BYTEAOID, -1, InvalidOid, -1, PointerGetDatum(bytes), false, false);
}

List *
gj_pack_expressions(const GjMatchPlan *match)
{
	return list_concat(
		list_make4(match->positions[0], match->positions[1], match->groups[0], match->groups[1]),
		list_make3(match->keys[0], match->keys[1], match->bound));
}

GjMatchPlan
gj_unpack_match(Node *options, List *expressions)
{
	GjMatchPlan match = {.bound = list_nth(expressions, BOUND)};

	memcpy(&match.options, VARDATA(DatumGetPointer(castNode(Const, options)->constvalue)),
		   sizeof(match.options));
	for (int side = 0; side < GJ_SIDE_COUNT; side++)
	{
		match.positions[side] = list_nth(expressions, POSITIONS + side);
		match.groups[side] = list_nth(expressions, GROUPS + side);
		match.keys[side] = list_nth(expressions, KEYS + side);
	}
	return match;
}
