/*
 * job.h
 *		The engine's requests as calls that succeed or raise an error.
 *
 * A soft job raises no error for the engine's sake. It sets its failure, and from then on takes any
 * rows and gives no results, so the caller need only look at that before it trusts an end.
 */
#ifndef GPUJOIN_CLIENT_JOB_H
#define GPUJOIN_CLIENT_JOB_H

#include "client/connection.h"

#define GJ_LABEL_BYTES 256

/* The names that error messages use for one side's table and ids. */
typedef struct GjSideLabel
{
	char table[NAMEDATALEN];
	char id[GJ_LABEL_BYTES]; /* the id columns: id, or (a, b) */
} GjSideLabel;

/* All that another process needs to take part in a job. It holds no pointers. */
typedef struct GjTicket
{
	uint64 token;
	bool is_soft;
	GjJobKind kind;
	size_t result_bytes;
	GjSideLabel labels[GJ_SIDE_COUNT];
} GjTicket;

typedef struct GjJobHandle
{
	GjConnection *connection;
	GjTicket ticket;
	GjMapping *batch;    /* the results being read, or NULL */
	bool declined;       /* the engine declined the self probe that has just ended */
	const char *failure; /* of a soft job, in words; or NULL */
	GjMapping scrap;     /* takes the rows that are written after a failure */
	char **slabs;        /* by number, those that this process has mapped; NULL before the first */
} GjJobHandle;

/*
 * A job ends with the connection that created it or, if it is soft, with its last connection.
 * connection.h says when one closes.
 */
extern GjJobHandle *gj_client_create(const GjSpec *spec, const GjSideLabel labels[GJ_SIDE_COUNT]);
extern GjJobHandle *gj_client_attach(const GjTicket *ticket);
extern GjJobHandle *gj_client_create_soft(const GjSpec *spec);
extern void gj_client_close(GjJobHandle *job);

/* Borrow an empty buffer from the engine, and hand it back with rows. See row_writer.h. */
extern GjMapping *gj_client_borrow(GjJobHandle *job);
extern void gj_client_put_rows(GjJobHandle *job, GjMapping *buffer, GjRowsHeader rows);

/* Maps the index-th buffer of rows again, until the job's next request. NULL past the last. */
extern char *gj_client_reopen(GjJobHandle *job, int64 index, GjRowsHeader *rows);

/* For the leader: has the engine rank a side's ids by their bytes. See common/sorted_ids.h. */
extern GjIdTable gj_client_sort_ids(GjJobHandle *job, const GjIdSort *sort);

/* Declare the input complete. The second is for a streamed job that was created without its eps. */
extern void gj_client_start(GjJobHandle *job);
extern void gj_client_start_with_eps(GjJobHandle *job, double eps);

/* In a streamed job, matches the probe rows that this process has put since it last did. */
extern void gj_client_probe(GjJobHandle *job, int64 k);

/* In a streamed job, matches the build rows with each other. All who call it share the batches. */
extern void gj_client_self_probe(GjJobHandle *job, int64 k);

/*
 * Waits for a batch, valid until the next call, and returns its number of rows: 0 at the end. Tells
 * the user, once a job, if the join has moved to the CPU.
 */
extern int64 gj_client_next(GjJobHandle *job, const char **rows);

/*
 * Count bytes that this process is about to allocate against gpujoin.total_memory_limit, until the
 * job ends. gj_client_charge() waits for room, or raises an error. gj_client_ask_room() is for
 * memory that the join can do without, and returns false at once unless there is plenty.
 */
extern void gj_client_charge(GjJobHandle *job, int64 bytes);
extern bool gj_client_ask_room(GjJobHandle *job, int64 bytes);

/* Adds a slab, a buffer shared by the job's processes. Returns its number, or -1 if refused. */
extern int64 gj_client_add_slab(GjJobHandle *job);

/*
 * For the leader of a job that is not soft. Both count against gpujoin.host_memory_limit as well as
 * the total, and wait for room or raise an error. gj_client_hold() is for the leader's own memory,
 * and takes negative bytes when that has been freed. gj_client_need_slab() returns a slab's number.
 */
extern void gj_client_hold(GjJobHandle *job, int64 bytes);
extern int64 gj_client_need_slab(GjJobHandle *job);

/* The slow path of gj_client_slab(). */
extern char *gj_client_map_slab(GjJobHandle *job, int64 number);

/* The address of any process's slab, until the connection closes. NULL if a soft job fails. */
static inline char *
gj_client_slab(GjJobHandle *job, int64 number)
{
	Assert(number >= 0 && number < GJ_MAX_SLABS);
	return likely(job->slabs != NULL && job->slabs[number] != NULL)
			   ? job->slabs[number]
			   : gj_client_map_slab(job, number);
}

extern void gj_client_stats(GjJobHandle *job, GjStats *stats);

/* Lists the engine's devices, starting it if necessary, and returns their number. */
extern int gj_list_devices(GjDeviceInfo devices[GJ_MAX_DEVICES]);

/* Lists the engine's youngest jobs with a number under "below". False if it is not running. */
extern bool gj_ask_activity(int64 below, GjActivityReport *report);

extern void gj_report_duplicate_id(const GjSideLabel *label, const char *id);

/* For what cache_line.h cannot do: a request with a borrowed buffer, and a request that starts no
 * engine. */
extern GjCacheReply gj_client_ask_cache(GjJobHandle *job, const GjMapping *buffer,
										const GjCacheRequest *request);
extern bool gj_ask_cache(const GjCacheRequest *request, GjCacheReply *cache);

#endif
