/*
 * call.h
 *		The arguments of a call to a join function.
 */
#ifndef GPUJOIN_FUNCTIONS_CALL_H
#define GPUJOIN_FUNCTIONS_CALL_H

#include "functions/joins.h"

/* Checks a call's arguments and makes its request. declaration is the function's OID. */
extern GjJoinRequest gj_parse_call(const GjFunction *function, Oid declaration,
								   const NullableDatum *arguments);

/* gj_parse_call() without the checks of ranges, for a caller that passes NULL for unknowns. */
extern GjJoinRequest gj_guess_call(const GjFunction *function, Oid declaration,
								   const NullableDatum *arguments);

#endif
