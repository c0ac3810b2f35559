/*
 * call.h
 *		The arguments of a call to a join function.
 */
#ifndef GPUJOIN_FUNCTIONS_CALL_H
#define GPUJOIN_FUNCTIONS_CALL_H

#include "functions/joins.h"

/* Checks the arguments, which are in the order that the declaration with this OID gives them. */
extern GjJoinRequest gj_parse_call(const GjFunction *function, Oid declaration,
								   const NullableDatum *arguments);

/* The same for the planner, which passes NULL for what it does not know. */
extern GjJoinRequest gj_guess_call(const GjFunction *function, Oid declaration,
								   const NullableDatum *arguments);

#endif
