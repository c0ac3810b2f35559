/*
 * result_stream.h
 *		A running join, as a stream of the engine's result rows.
 *
 * A join lives in the memory context that was current when it began, and ends with it.
 */
#ifndef GPUJOIN_FUNCTIONS_RESULT_STREAM_H
#define GPUJOIN_FUNCTIONS_RESULT_STREAM_H

#include "tables/loaded_job.h"

typedef enum GjResultColumnKind
{
	GJ_COLUMN_BUILD_ID = GJ_SIDE_BUILD,
	GJ_COLUMN_PROBE_ID = GJ_SIDE_PROBE,
	GJ_COLUMN_NUMBER,     /* a float8 or a bigint */
	GJ_COLUMN_COUNT,      /* a bigint, or GJ_NULL_COUNT */
	GJ_COLUMN_CLUSTER_ID, /* of a GjMember: a build id, or NULL for noise */
	GJ_COLUMN_IS_CORE     /* a boolean, from a GjRole */
} GjResultColumnKind;

/* How to find and decode one result column in the engine's rows. */
typedef struct GjResultColumn
{
	GjResultColumnKind kind;
	size_t offset;
} GjResultColumn;

typedef struct GjResultStream
{
	const char *next; /* what is left of the current batch */
	const char *end;
	size_t row_bytes;
	GjJobKind kind;
	GjLoadedJob input;
	Oid index;   /* if that has given all the rows at once, with no job */
	bool leader; /* this process created the job */
	bool shared; /* other processes may take batches too, so the job must outlast the stream */
	bool ended;  /* no batch is left to fetch */
	bool closed; /* the connection to the job is closed */
	double read_seconds;
	GjStats stats; /* as of the last gj_results_update_stats() */
} GjResultStream;

/* All that another process needs to take a share of a join's rows. */
typedef struct GjStreamTicket
{
	GjTicket job;
	GjIdMap id_maps[GJ_SIDE_COUNT];
} GjStreamTicket;

/* Reads the tables and starts the job. */
extern GjResultStream *gj_results_begin(const GjJoinRequest *request, bool shared);

/* The ticket for a shared join. Without with_ids, whoever attaches must not decode an id. */
extern GjStreamTicket gj_results_share(GjResultStream *join, bool with_ids);

/* Takes a share of the rows of another process's join. */
extern GjResultStream *gj_results_attach(const GjStreamTicket *ticket);

/* Waits for another batch. Returns false at the end. */
extern bool gj_results_fetch(GjResultStream *join);

extern void gj_results_update_stats(GjResultStream *join);

/* Ends the job, and frees all but the statistics. It may be called twice. */
extern void gj_results_release(GjResultStream *join);

/* The next row, valid until the next call, or NULL at the end. */
static inline const char *
gj_results_next(GjResultStream *join)
{
	if (unlikely(join->next == join->end) && !gj_results_fetch(join))
		return NULL;
	join->next += join->row_bytes;
	return join->next - join->row_bytes;
}

/* Decodes columns of a row. An id lasts until the next fetch, or the current context's reset. */
static inline void
gj_results_values(const GjResultStream *join, const char *row, const GjResultColumn *columns,
				  int count, Datum *values, bool *nulls)
{
	for (int i = 0; i < count; i++)
	{
		GjResultColumnKind kind = columns[i].kind;
		int64 value = *(const int64 *) (row + columns[i].offset);

		nulls[i] = kind == GJ_COLUMN_COUNT && value == GJ_NULL_COUNT;
		if (unlikely(kind > GJ_COLUMN_COUNT))
		{
			if (kind == GJ_COLUMN_IS_CORE)
				value = value == GJ_ROLE_CORE;
			else if (((const GjMember *) row)->role == GJ_ROLE_NOISE)
				nulls[i] = true;
			else
				kind = GJ_COLUMN_BUILD_ID;
		}
		values[i] = kind <= GJ_COLUMN_PROBE_ID
						? gj_id_map_get(&join->input.id_maps[kind], join->input.job, value)
						: Int64GetDatum(value);
	}
}

#endif
