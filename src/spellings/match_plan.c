/*
 * match_plan.c
 *		A GjMatchPlan as nodes, which can be copied, fixed up and sent to workers.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"

#include "spellings/match_plan.h"
#include "support/compat.h"
#include "support/ensure.h"

StaticAssertDecl(GJ_SIDE_COUNT == 2 && GJ_OUTER == !GJ_INNER, "!side must be the other side");

enum
{
	NATIVE_COLUMNS,
	POSITIONS,
	GROUPS = POSITIONS + GJ_SIDE_COUNT,
	KEYS = GROUPS + GJ_SIDE_COUNT,
	BANDS = KEYS + GJ_SIDE_COUNT,
	BOUND_TERMS = BANDS + GJ_SIDE_COUNT,
	BOUND_STEPS = BOUND_TERMS + GJ_SIDE_COUNT,
	BOUND,
	ROW_GUARDS,
	PAIR_GUARDS,
	PACING,
	SERVED_PARAMS,
	SERVED_ARGUMENTS,
	SERVED_COLUMNS
};

Node *
gj_pack_bytes(const void *content, size_t size)
{
	bytea *bytes = palloc(VARHDRSZ + size);

	SET_VARSIZE(bytes, VARHDRSZ + size);
	memcpy(VARDATA(bytes), content, size);
	return (Node *) makeConst(BYTEAOID, -1, InvalidOid, -1, PointerGetDatum(bytes), false, false);
}

void
gj_unpack_bytes(Node *packed, void *content, size_t size)
{
	const char *bytes = DatumGetPointer(castNode(Const, packed)->constvalue);

	GJ_ENSURE(VARSIZE(bytes) == VARHDRSZ + size);
	memcpy(content, VARDATA(bytes), size);
}

Node *
gj_pack_options(const GjMatchPlan *match)
{
	return gj_pack_bytes(&match->options, sizeof(match->options));
}

List *
gj_pack_expressions(const GjMatchPlan *match)
{
	List *of_sides = list_concat(
		list_make4(match->positions[0], match->positions[1], match->groups[0], match->groups[1]),
		list_make4(match->keys[0], match->keys[1], match->bands[0], match->bands[1]));
	List *of_bound = list_make3(match->bound_terms[0], match->bound_terms[1], match->bound_steps);
	List *guards = list_make4(match->bound, match->row_guards, match->pair_guards, match->pacing);

	return list_concat(
		list_concat(lcons(match->native_columns, of_sides), list_concat(of_bound, guards)),
		list_make3(match->served_params, match->served_arguments, match->served_columns));
}

GjMatchPlan
gj_unpack_match(Node *options, List *expressions)
{
	GjMatchPlan match = {.bound = list_nth(expressions, BOUND),
						 .bound_steps = list_nth(expressions, BOUND_STEPS),
						 .row_guards = list_nth(expressions, ROW_GUARDS),
						 .pair_guards = list_nth(expressions, PAIR_GUARDS),
						 .pacing = list_nth(expressions, PACING),
						 .served_params = list_nth(expressions, SERVED_PARAMS),
						 .served_arguments = list_nth(expressions, SERVED_ARGUMENTS),
						 .served_columns = list_nth(expressions, SERVED_COLUMNS)};

	Assert(list_length(expressions) == SERVED_COLUMNS + 1);
	gj_unpack_bytes(options, &match.options, sizeof(match.options));
	match.native_columns = list_nth(expressions, NATIVE_COLUMNS);
	for (int side = 0; side < GJ_SIDE_COUNT; side++)
	{
		match.positions[side] = list_nth(expressions, POSITIONS + side);
		match.groups[side] = list_nth(expressions, GROUPS + side);
		match.keys[side] = list_nth(expressions, KEYS + side);
		match.bands[side] = list_nth(expressions, BANDS + side);
		match.bound_terms[side] = list_nth(expressions, BOUND_TERMS + side);
	}
	return match;
}
