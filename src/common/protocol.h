/*
 * protocol.h
 *		What backends and the engine say to each other.
 *
 * The socket is SOCK_SEQPACKET. A client sends one GjRequest and gets one GjReply, in turn. Rows
 * and results travel in shared buffers: memfds of GJ_BUFFER_BYTES that the engine owns, pools and
 * lends, passing the descriptor with the reply. Only the messages of cache.h are longer.
 *
 *		leader:	CREATE, (BORROW, PUT_ROWS)..., [SORT_IDS...], [REOPEN...], START, NEXT..., [STATS]
 *		worker:	ATTACH, (BORROW, PUT_ROWS)...	or	ATTACH, NEXT...
 *
 * In a GJ_STREAMED job only build rows are put before START, which any connection may send. After
 * it, each goes through this as often as it likes, and gets the results of its own rows alone:
 *
 *		(BORROW, PUT_ROWS)..., PROBE, NEXT...
 *
 * The NEXT without a buffer marks the end of those rows, which outer and anti joins need. Every
 * match carries its float64 distance, from which a client tells whether its own operator must
 * decide the pair. To get the next candidates for some rows, it probes them with a larger k.
 *
 * The build rows of a streamed job for pairs or the nearest may also be its probe rows, unsent:
 *
 *		SELF_PROBE, NEXT...
 *
 * That is done once, with the first k given, and the connections that ask share its batches. If the
 * index is not in one piece on one device, the engine declines: it ends with no batch, and says so.
 *
 * A connection serves one job. The job lives as long as its leader's connection, or as long as any
 * if its owner is_shared. So a join ends, is cancelled, or is cleaned up after a crash. Closing
 * any connection returns the buffers lent to it, so a client unmaps them first. Once a job has
 * failed, every request but STATS gets that failure.
 *
 * A slab is a buffer in which the connections of a job share whatever they like, until the last of
 * them closes. ADD_SLAB gives one only while the engine has memory to spare.
 *
 * Clients also have their own memory for a job counted in the limit on all jobs, by CHARGE and
 * ASK_ROOM. It counts until the job ends. What a function's ids take, through HOLD and NEED_SLAB,
 * counts in the job's own limit too.
 *
 * For the nearest and for counts, the ids of each side are distinct.
 *
 * A join sees coordinates and int64s. Ids that are not integers become ranks, and groups
 * codes. equality.h has the records and results of a hash join, and shapes.h has shapes.
 *
 * The engine also reads a pipe from its parent. Each int64 that comes is a new limit on the memory
 * of all jobs, in bytes or 0, and the end of the pipe tells it to exit.
 */
#ifndef GPUJOIN_COMMON_PROTOCOL_H
#define GPUJOIN_COMMON_PROTOCOL_H

#include "common/activity.h"
#include "common/cache.h"
#include "common/equality.h"
#include "common/shapes.h"
#include "common/sorted_ids.h"

/* Changes with any struct here. It is the first field of both messages in every version. */
#define GJ_PROTOCOL_VERSION 0x676a000bu

/* Relative to the data directory. Backups skip names that begin with pgsql_tmp. */
#define GJ_SOCKET_NAME "pgsql_tmp.gpujoin.sock"
#define GJ_LOCK_NAME "pgsql_tmp.gpujoin.lock"

/* How the lines of the engine's standard error begin. */
#define GJ_LOG_PREFIX "LOG:  gpujoin engine: "
#define GJ_WARNING_PREFIX "WARNING:  gpujoin engine: "

#define GJ_BUFFER_BYTES ((size_t) 4 << 20)
#define GJ_LINK_CELL ((uint32_t) (GJ_BUFFER_BYTES / sizeof(GjShapeCell)) - 1) /* see shapes.h */
#define GJ_MAX_ROWS ((int64_t) 2000000000) /* on one side of a join */
#define GJ_MAX_SLABS 8192                  /* of a job */
#define GJ_MAX_DEVICES 17
#define GJ_NAME_BYTES 64
#define GJ_TEXT_BYTES 256

typedef enum GjOp
{
	GJ_OP_DEVICES,  /* list the devices; needs no job */
	GJ_OP_CREATE,   /* spec, owner -> token; this connection becomes the leader */
	GJ_OP_ATTACH,   /* token; join a leader's job */
	GJ_OP_BORROW,   /* -> an empty buffer, with stale contents; a connection may hold several */
	GJ_OP_PUT_ROWS, /* buffer, rows; hand a borrowed buffer to the job */
	GJ_OP_REOPEN,   /* index -> the index-th buffer put and its rows, or no buffer past the last */
	GJ_OP_START,    /* the input is complete; answers at once */
	GJ_OP_NEXT,     /* return the last batch, wait for another -> batch, or no buffer at the end */
	GJ_OP_STATS,    /* -> stats so far */
	GJ_OP_PROBE,    /* k; match the probe rows put since the last PROBE; answers at once */
	GJ_OP_ACTIVITY, /* index -> activity; needs no job, and does not keep an idle engine alive */
	GJ_OP_ADD_SLAB, /* -> a new slab, with stale contents, and its number; or no buffer */
	GJ_OP_SLAB,     /* index -> the slab of that number */
	GJ_OP_SELF_PROBE, /* k; match the build rows, or follow whoever began to; answers at once */
	GJ_OP_CHARGE,     /* bytes that a client needs for the job; may wait, or fail the job */
	GJ_OP_ASK_ROOM,   /* bytes that a client could do without -> granted; answers at once */
	GJ_OP_HOLD,       /* CHARGE within the job's own limit; negative bytes give some back */
	GJ_OP_NEED_SLAB,  /* ADD_SLAB within the job's own limit; may wait, or fail the job */
	GJ_OP_SORT_IDS,   /* id_sort -> id_table; writes ranks into a side's records, before START */
	GJ_OP_CACHE,      /* cache -> cache; see cache.h */
	GJ_OP_COUNT
} GjOp;

typedef enum GjJobKind
{
	GJ_JOB_PAIRS,    /* GjMatch for each pair within eps */
	GJ_JOB_COUNTS,   /* GjCount for each row of a self-join */
	GJ_JOB_SUGGEST,  /* one GjMatch with the eps for spec.neighbors, or none without any pair */
	GJ_JOB_NEAREST,  /* GjNeighbor for the k nearest within eps; ties go to the smaller id */
	GJ_JOB_HASH,     /* pairs with equal keys, or aggregates of them */
	GJ_JOB_LINKS,    /* GjLink for enough pairs within eps to connect the rows as all of them do */
	GJ_JOB_CLUSTERS, /* GjMember for each row of a self-join, in one part */
	GJ_JOB_THIN,     /* GjLink from each row of a self-join to the row kept for it, in one part */
	GJ_JOB_COUNT
} GjJobKind;

typedef enum GjDevice
{
	GJ_DEVICE_AUTO,
	GJ_DEVICE_GPU,
	GJ_DEVICE_CPU,
	GJ_DEVICE_COUNT
} GjDevice;

typedef enum GjMethod
{
	GJ_METHOD_AUTO,
	GJ_METHOD_GRID,
	GJ_METHOD_DIRECTORY,
	GJ_METHOD_SCAN,
	GJ_METHOD_COUNT,

	/* These are only in GjStats: nobody can ask for them. */
	GJ_METHOD_HASH = GJ_METHOD_COUNT,
	GJ_METHOD_SEGMENTS
} GjMethod;

/* Techniques that can be switched off to measure what they buy. None changes a result. */
typedef enum GjTechnique
{
	GJ_TECHNIQUE_UNICOMP,           /* a self-join looks at each pair once */
	GJ_TECHNIQUE_THREADS_PER_POINT, /* several threads share a probe row */
	GJ_TECHNIQUE_SORTBYWL,          /* the heaviest tasks go first */
	GJ_TECHNIQUE_WORKQUEUE,         /* warps take tasks from a queue */
	GJ_TECHNIQUE_STREAMS,           /* batches overlap on three streams */
	GJ_TECHNIQUE_CHOOSE_DIMS,       /* a sample decides how many dimensions to index */
	GJ_TECHNIQUE_REORDER,           /* the dimensions that spread most come first */
	GJ_TECHNIQUE_SORTIDU,           /* cells are sorted along one more dimension */
	GJ_TECHNIQUE_SHORTC,            /* a filter stops once it is past eps */
	GJ_TECHNIQUE_PRODUCT_FILTER,    /* dot products filter, on tensor cores or in SIMD */
	GJ_TECHNIQUE_WGMMA,             /* Hopper's warpgroup instructions */
	GJ_TECHNIQUE_AVX512,
	GJ_TECHNIQUE_AVX2,
	GJ_TECHNIQUE_HYBRID,       /* the CPU takes the kNN rows that the grid does not suit */
	GJ_TECHNIQUE_UVA,          /* hash join kernels read and write host memory, with no copy */
	GJ_TECHNIQUE_RESULT_CACHE, /* they gather matches in shared memory first */
	GJ_TECHNIQUE_SELF_PROBE,   /* a plan node reads a table that is on both of its sides once */
	GJ_TECHNIQUE_BANDS,        /* a plan node has the engine apply a band */
	GJ_TECHNIQUE_PROJECTION,   /* a scan filters long vectors on a few directions */
	GJ_TECHNIQUE_SKETCH,       /* the GPU's scan has a first pass that multiplies bytes */
	GJ_TECHNIQUE_OVERLAP,      /* long vectors are uploaded and matched while others are read */
	GJ_TECHNIQUE_WEIGHING,     /* those three are used only where they pay */
	GJ_TECHNIQUE_COUNT
} GjTechnique;

/* GjSpec.flags */
#define GJ_SELF_JOIN 0x01u       /* only build rows are sent, and they probe themselves */
#define GJ_BOTH_DIRECTIONS 0x02u /* self-join: (b, a) as well as (a, b) */
#define GJ_INCLUDE_SELF 0x04u    /* self-join: (a, a) too */
#define GJ_EXCLUDE_SAME_ID 0x08u /* two tables: equal ids never meet */
#define GJ_GROUPED 0x10u         /* records carry a group */
#define GJ_CHECK_BUILD_IDS 0x20u /* fail with GJ_ERROR_DUPLICATE_ID if an id repeats */
#define GJ_CHECK_PROBE_IDS 0x40u
#define GJ_STREAMED 0x80u     /* pairs, nearest or hash; of the flags above, only GJ_GROUPED */
#define GJ_COUNTED 0x800u     /* pairs: see GjMatch */
#define GJ_KEYS_FINAL 0x4000u /* no id or group will be replaced by a rank */
#define GJ_ALL_FLAGS 0x7fffu

/* Flags that only a streamed job may have. */
#define GJ_KEYS_DIFFERENT 0x100u /* records carry a key, and equal keys never meet */
#define GJ_KEYS_LESS 0x200u  /* records carry a key, and the probe's must be below the build's */
#define GJ_ROW_RADIUS 0x400u /* records carry a radius, which for a probe row replaces eps */
#define GJ_ROW_SURE 0x1000u  /* records carry a sure radius, for GJ_COUNTED */
#define GJ_BANDED 0x2000u    /* records carry a GjBand */
#define GJ_KEYED (GJ_KEYS_DIFFERENT | GJ_KEYS_LESS)

/* All that a client says of a job. Zero means automatic in each of the last five fields. */
typedef struct GjSpec
{
	GjJobKind kind;
	GjMetric metric;
	GjElement element;   /* of both sides */
	GjSpheroid spheroid; /* under GJ_ON_SPHEROID */
	GjShapeTest shape_test;
	GjDevice device;
	GjMethod method;
	uint32_t flags;
	uint32_t disabled;          /* bit t switches off GjTechnique t */
	double eps;                 /* infinite for the nearest at any distance */
	int64_t k;                  /* GJ_JOB_NEAREST; if streamed, a typical one, for planning */
	double expected_probe_rows; /* GJ_STREAMED: of all connections together, for planning */
	double neighbors;           /* GJ_JOB_SUGGEST, which ignores the ids that it is sent */
	int64_t min_points;         /* GJ_JOB_CLUSTERS; counts the row itself */
	GjEquality equality;        /* GJ_JOB_HASH */
	double expected_rows; /* of both sides, or 0; only to say how much memory they would need */
	int64_t part;         /* which share of the probe rows to match: 0 to parts - 1 */
	int64_t parts;
	int64_t batch_rows;
	int64_t device_memory_limit; /* bytes */
	int64_t host_memory_limit;
	int32_t cpu_threads;
	int32_t logical_devices; /* for tests: the GPUs, or the CPU, act as so many GPUs */
} GjSpec;

/*
 * Under GJ_BANDED, a pair matches only if its records are of one bucket, and the build's value is
 * from the probe's low to its high. That alone rules no candidate out. To prune, a client makes the
 * bucket part of the group, and sends a build row once for each bucket whose probe rows may want
 * it. Those records may share an id, since no probe row meets two of them.
 */
typedef struct GjBand
{
	int64_t bucket;
	int64_t value;
	int64_t low; /* above high in a record that is to match nothing in a self probe */
	int64_t high;
} GjBand;

/*
 * The records at the start of a buffer. Each is an int64 id, an int64 group if the job is
 * grouped, and a usable position (distance.h) with its padding zeroed. A GjBand follows under
 * GJ_BANDED, then an int64 key if the job is keyed, a float64 sure radius under GJ_ROW_SURE, and a
 * float64 radius under GJ_ROW_RADIUS. Neither is NaN. All positions of a job have the same dims.
 *
 * Rows that can meet nothing come in buffers of their own, with dims 0. Their records are
 * GjCount: the id takes part in the check for repeats, and a GJ_JOB_COUNTS returns the record.
 *
 * In the rest of the buffer, readers leave the keys that have yet to be ranked. Only SORT_IDS reads
 * them (sorted_ids.h). Otherwise the leader REOPENs each buffer to write ids and groups in place.
 */
typedef struct GjRowsHeader
{
	GjSide side;
	int32_t dims;
	int32_t count;
} GjRowsHeader;

/*
 * A GJ_COUNTED job counts pairs by their left id instead of returning them: all of them, or under
 * GJ_ROW_SURE those whose distance is below their probe row's sure radius. A count comes among the
 * matches, with a distance of NaN and the number, which is at least 1, in right_id. A row may get
 * several counts, which add up.
 */
typedef struct GjMatch
{
	int64_t left_id;
	int64_t right_id;
	double distance;
} GjMatch;

GJ_INLINE GjMatch
gj_count_match(int64_t left_id, int64_t pairs)
{
	GjMatch count = {left_id, pairs, __builtin_nan("")};

	return count;
}

GJ_INLINE bool
gj_match_is_count(const GjMatch *match)
{
	return match->distance != match->distance;
}

/* The neighbours of one row may come in any order, and in different batches. */
typedef struct GjNeighbor
{
	GjMatch match;
	int64_t rank; /* from 1 */
} GjNeighbor;

#define GJ_NULL_COUNT (-1)
#define GJ_SKIPPED_COUNT (-2) /* only in a record: the row is in no result */

typedef struct GjCount
{
	int64_t id;
	int64_t neighbors; /* or GJ_NULL_COUNT */
} GjCount;

typedef struct GjLink
{
	int64_t left_id;
	int64_t right_id;
} GjLink;

typedef enum GjRole
{
	GJ_ROLE_NOISE,
	GJ_ROLE_BORDER,
	GJ_ROLE_CORE
} GjRole;

typedef struct GjMember
{
	int64_t id;
	int64_t cluster_id; /* means nothing for noise */
	int64_t role;       /* a GjRole */
} GjMember;

GJ_INLINE size_t
gj_position_offset(bool grouped)
{
	return grouped ? 2 * sizeof(int64_t) : sizeof(int64_t);
}

GJ_INLINE size_t
gj_record_bytes(bool grouped, GjElement element, int32_t dims)
{
	return dims == 0 ? sizeof(GjCount)
					 : gj_position_offset(grouped) + gj_position_bytes(element, dims);
}

/* What a streamed job's flags add to the end of a record. */
GJ_INLINE size_t
gj_trailer_bytes(uint32_t flags)
{
	return ((flags & GJ_BANDED) != 0 ? sizeof(GjBand) : 0) +
		   ((flags & GJ_KEYED) != 0 ? sizeof(int64_t) : 0) +
		   ((flags & GJ_ROW_SURE) != 0 ? sizeof(double) : 0) +
		   ((flags & GJ_ROW_RADIUS) != 0 ? sizeof(double) : 0);
}

/* How far before the end of a record its key begins. */
GJ_INLINE size_t
gj_key_from_end(uint32_t flags)
{
	return gj_trailer_bytes(flags & ~GJ_BANDED);
}

/* How far before the end of a record its sure radius begins. */
GJ_INLINE size_t
gj_sure_from_end(uint32_t flags)
{
	return gj_trailer_bytes(flags & ~(GJ_BANDED | GJ_KEYED));
}

/* The size of one row of a job's batches. A hash join's depends on its spec. */
GJ_INLINE size_t
gj_result_bytes(GjJobKind kind)
{
	switch (kind)
	{
		case GJ_JOB_COUNTS:
			return sizeof(GjCount);
		case GJ_JOB_NEAREST:
			return sizeof(GjNeighbor);
		case GJ_JOB_LINKS:
		case GJ_JOB_THIN:
			return sizeof(GjLink);
		case GJ_JOB_CLUSTERS:
			return sizeof(GjMember);
		default:
			return sizeof(GjMatch);
	}
}

GJ_INLINE size_t
gj_spec_result_bytes(const GjSpec *spec)
{
	return spec->kind == GJ_JOB_HASH ? gj_equality_result_bytes(&spec->equality)
									 : gj_result_bytes(spec->kind);
}

/* The most rows of one batch. */
GJ_INLINE int64_t
gj_spec_batch_rows(const GjSpec *spec)
{
	int64_t fitting = (int64_t) (GJ_BUFFER_BYTES / gj_spec_result_bytes(spec));

	return spec->batch_rows > 0 && spec->batch_rows < fitting ? spec->batch_rows : fitting;
}

typedef enum GjStatus
{
	GJ_OK,
	GJ_ERROR_VERSION,      /* the engine speaks another GJ_PROTOCOL_VERSION */
	GJ_ERROR_PROTOCOL,     /* a malformed request, or one out of turn */
	GJ_ERROR_NO_JOB,       /* an unknown token, or the leader has gone */
	GJ_ERROR_DUPLICATE_ID, /* GjError.side and id say which */
	GJ_ERROR_NO_GPU,
	GJ_ERROR_GPU,           /* a CUDA call failed */
	GJ_ERROR_DEVICE_MEMORY, /* the limit, or the device, is too small */
	GJ_ERROR_HOST_MEMORY,
	GJ_ERROR_TOO_MANY_ROWS,
	GJ_ERROR_SYSTEM,
	GJ_ERROR_TOTAL_MEMORY,  /* the limit on all jobs together */
	GJ_ERROR_SYSTEM_MEMORY, /* within the limits, but the kernel has no more */
	GJ_STATUS_COUNT
} GjStatus;

typedef struct GjError
{
	GjStatus status;
	GjSide side;
	int64_t id;
	char detail[GJ_TEXT_BYTES]; /* a sentence with the figures, fit for errdetail() */
} GjError;

typedef enum GjPhase
{
	GJ_PHASE_PLAN, /* checking ids, sampling, and waiting for the device */
	GJ_PHASE_UPLOAD,
	GJ_PHASE_BUILD,
	GJ_PHASE_MATCH, /* includes the time suspended, waiting for a consumer */
	GJ_PHASE_COUNT
} GjPhase;

typedef struct GjStats
{
	GjDevice device; /* GJ_DEVICE_AUTO and GJ_METHOD_AUTO until they are chosen */
	GjMethod method;
	char device_name[GJ_NAME_BYTES];
	char filter[GJ_NAME_BYTES];   /* the arithmetic that rules pairs out */
	char fallback[GJ_TEXT_BYTES]; /* why a join meant for the GPU moved to the CPU, or empty */
	int32_t indexed_dims;
	int32_t devices; /* that shared the join; 0 stands for 1 */
	int64_t rows[GJ_SIDE_COUNT];
	int64_t early_rows; /* that began to be matched before the others had been read */
	int64_t cpu_rows;   /* probe rows that a kNN join on the GPU left to the CPU */
	int64_t cpu_pairs;  /* pairs of shapes that the GPU left to it */
	int64_t estimated_pairs;
	int64_t candidates;  /* pairs that the filter looked at */
	int64_t sketched;    /* those of them that a first pass looked at */
	int64_t shortlisted; /* and that it let through to the filter proper */
	int64_t rechecks;    /* pairs decided in float64 */
	int64_t pairs;       /* found, whether returned or counted */
	int64_t counted;     /* those of them that were only counted */
	int64_t partitions;  /* of a build that the device could not hold at once, or 0 */
	int64_t batches;
	int64_t suspensions; /* times that a full buffer or queue held the matcher up */
	int64_t host_bytes;  /* peaks */
	int64_t device_bytes;
	double seconds[GJ_PHASE_COUNT];
} GjStats;

typedef struct GjDeviceInfo
{
	GjDevice kind;
	bool usable;
	int32_t units;      /* multiprocessors, or threads */
	int32_t capability; /* of a GPU: 90 for 9.0 */
	int64_t memory_bytes;
	char name[GJ_NAME_BYTES];
	char reason[GJ_TEXT_BYTES]; /* why it is not usable */
	bool lacks_memory; /* it is unusable only because the host had no memory to check it with */
} GjDeviceInfo;

typedef struct GjRequest
{
	uint32_t version;
	GjOp op;
	uint64_t token;
	uint64_t buffer;
	int64_t index;
	int64_t k;
	int64_t bytes;
	bool sets_eps; /* START of a streamed job: spec.eps replaces the eps that it was created with */
	GjRowsHeader rows;
	GjSpec spec;
	GjOwner owner;
	GjIdSort id_sort;
	GjCacheRequest cache;
} GjRequest;

typedef struct GjReply
{
	uint32_t version;
	GjError error;
	uint64_t token;
	bool moved;    /* NEXT: the join has moved to the CPU; only one reply of a job says so */
	bool declined; /* the NEXT that ends a SELF_PROBE: nothing was matched */

	/*
	 * Names the memory behind the descriptor that comes with this reply, or is 0. A name is never
	 * given to other memory, so a client may keep a mapping and close the new descriptor.
	 */
	uint64_t buffer;
	union
	{
		GjRowsHeader rows;  /* REOPEN */
		int64_t batch_rows; /* NEXT; at least 1 if there is a buffer */
		int64_t slab;       /* ADD_SLAB, NEED_SLAB */
		bool granted;       /* ASK_ROOM */
		GjIdTable id_table; /* SORT_IDS */
		GjStats stats;
		GjCacheReply cache;
		GjActivityReport activity;
		struct
		{
			int32_t count;
			GjDeviceInfo list[GJ_MAX_DEVICES];
		} devices;
	};
} GjReply;

extern const char *const gj_device_names[GJ_DEVICE_COUNT];
extern const char *const gj_method_names[GJ_METHOD_SEGMENTS + 1];
extern const char *const gj_technique_names[GJ_TECHNIQUE_COUNT];
extern const char *const gj_phase_names[GJ_PHASE_COUNT];

#endif
