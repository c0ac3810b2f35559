/*
 * ensure.h
 *		A check of an invariant that stays in release builds.
 *
 * Use it wherever a broken invariant would give a wrong row, and Assert() everywhere else.
 */
#ifndef GPUJOIN_SUPPORT_ENSURE_H
#define GPUJOIN_SUPPORT_ENSURE_H

#define GJ_ENSURE(condition)                                                                       \
	do                                                                                             \
	{                                                                                              \
		if (unlikely(!(condition)))                                                                \
			elog(ERROR, "gpujoin's check \"%s\" failed in %s", #condition, __func__);              \
	} while (0)

#endif
