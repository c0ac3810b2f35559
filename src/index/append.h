/*
 * append.h
 *		Adding records to an index's log.
 */
#ifndef GPUJOIN_INDEX_APPEND_H
#define GPUJOIN_INDEX_APPEND_H

#include "index/records.h"

/* What an append does besides, in the same atomic step. */
typedef struct GjAppendOptions
{
	bool without_wal;       /* in a build, which logs the pages itself */
	const GjLogPlace *head; /* the new one, or NULL */
	int64 dead_bytes;       /* to add, or if negative to take off */
} GjAppendOptions;

/* Appends a string of records, which may be empty, and empties it. Readers see all or none. */
extern void gj_append(Relation index, StringInfo records, GjAppendOptions options);

#endif
