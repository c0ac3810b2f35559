/*
 * pages.h
 *		The layout of an index's pages, which README.md describes. Released versions never change.
 */
#ifndef GPUJOIN_INDEX_PAGES_H
#define GPUJOIN_INDEX_PAGES_H

#include "storage/bufmgr.h"
#include "utils/rel.h"

#include "common/metric.h"

#define GJ_INDEX_MAGIC 0x676a6978
#define GJ_INDEX_VERSION 1

#define GJ_META_BLOCK 0

/* Records, and a page's share of the log, are multiples of this. */
#define GJ_RECORD_STEP 16

/* A point between two records of the log. */
typedef struct GjLogPlace
{
	uint64 offset;
	uint64 checksum; /* of all the records before it */
	BlockNumber block;
	uint32 unused;
} GjLogPlace;

typedef struct GjIndexMeta
{
	uint32 magic;
	uint32 version;
	uint64 build_id;
	GjLogPlace head;
	GjLogPlace tail;
	int64 dead_bytes; /* between the head and the tail; a crash can make it too large */
	BlockNumber oldest;
	BlockNumber blocks; /* the file may be longer */
	uint32 element;     /* a GjElement */
	uint32 crc;
} GjIndexMeta;

/* A log page's special space. */
typedef struct GjLogLink
{
	uint64 sequence;
	BlockNumber next; /* or InvalidBlockNumber */
	uint32 magic;
} GjLogLink;

/* Where a log page's share of the log begins, and its size. */
#define GJ_LOG_START TYPEALIGN(GJ_RECORD_STEP, SizeOfPageHeaderData)
#define GJ_LOG_BYTES (BLCKSZ - GJ_LOG_START - sizeof(GjLogLink))

static inline GjLogLink *
gj_log_link(Page page)
{
	return (GjLogLink *) (page + BLCKSZ - sizeof(GjLogLink));
}

/* Whether a page is the log's for an offset. */
static inline bool
gj_page_has_offset(Page page, uint64 offset)
{
	return gj_log_link(page)->magic == GJ_INDEX_MAGIC &&
		   gj_log_link(page)->sequence == offset / GJ_LOG_BYTES;
}

/* Makes a page the empty last one of the chain, whose log begins at an offset. */
extern void gj_init_log_page(Page page, uint64 offset);

/* Gives an empty fork its metapage and first log page. They are logged only in the init fork. */
extern void gj_create_log(Relation index, ForkNumber fork, GjElement element);

/* Checks a metapage, and returns its content. */
extern GjIndexMeta gj_meta_of(Relation index, Page page);
extern void gj_put_meta(Page page, GjIndexMeta meta);

extern GjIndexMeta gj_read_meta(Relation index);

/* Raises the error for a damaged index. what completes "Block N ...". */
extern void gj_report_damage(Relation index, BlockNumber block, const char *what)
	__attribute__((noreturn));

#endif
