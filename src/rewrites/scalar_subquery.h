/*
 * scalar_subquery.h
 *		Scalar subqueries that look for the nearest row.
 */
#ifndef GPUJOIN_REWRITES_SCALAR_SUBQUERY_H
#define GPUJOIN_REWRITES_SCALAR_SUBQUERY_H

#include "nodes/parsenodes.h"

/* A GjRewrite that makes joins of the scalar subqueries that GpuKnnJoin could run. */
extern Query *gj_join_scalar_subqueries(Query *statement, int options);

#endif
