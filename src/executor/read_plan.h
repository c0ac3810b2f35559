/*
 * read_plan.h
 *		Planning the query that reads a table.
 */
#ifndef GPUJOIN_READ_PLAN_H
#define GPUJOIN_READ_PLAN_H

#include "executor/spi.h"

extern void gj_install_read_hook(void);

/* Plans a prepared query, with as many workers as its tables' real sizes call for. */
extern void gj_plan_read(SPIPlanPtr query);

#endif
