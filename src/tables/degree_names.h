/*
 * degree_names.h
 *		Refusing columns whose names show that a join would misread them.
 */
#ifndef GPUJOIN_TABLES_DEGREE_NAMES_H
#define GPUJOIN_TABLES_DEGREE_NAMES_H

#include "tables/request.h"

/*
 * Raises an error if two of a table's coordinates are named like a longitude and a latitude, and
 * the call either has no metric, and so would measure degrees on a plane, or has them the wrong way
 * round for its metric.
 */
extern void gj_check_degree_names(const GjJoinRequest *request, GjSide side);

#endif
