/*
 * clock.h
 *		A clock for measuring intervals.
 */
#ifndef GPUJOIN_SUPPORT_CLOCK_H
#define GPUJOIN_SUPPORT_CLOCK_H

#include "portability/instr_time.h"

/* The seconds since some fixed moment. */
static inline double
gj_seconds(void)
{
	instr_time now;

	INSTR_TIME_SET_CURRENT(now);
	return INSTR_TIME_GET_DOUBLE(now);
}

#endif
