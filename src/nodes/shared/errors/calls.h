/*
 * calls.h
 *		Which functions and operators can fail, for risk.c.
 */
#ifndef GPUJOIN_NODES_SHARED_ERRORS_CALLS_H
#define GPUJOIN_NODES_SHARED_ERRORS_CALLS_H

#include "nodes/shared/errors/risk.h"

/* The risk of a function or an operator itself, given what is known of its arguments. */
extern GjRisk gj_call_risk(Expr *call);

/* False for an expression that has one value for all rows. */
extern bool gj_varies_by_row(void *expression);

#endif
