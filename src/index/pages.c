/*
 * pages.c
 *		Making pages, and checking the metapage.
 */
#include "postgres.h"

#include "access/xloginsert.h"
#include "common/pg_prng.h"
#include "miscadmin.h"
#include "port/pg_crc32c.h"

#include "index/pages.h"

#define REINDEX_HINT "Rebuild it with REINDEX."

StaticAssertDecl(sizeof(GjIndexMeta) == 88 && sizeof(GjLogLink) == GJ_RECORD_STEP,
				 "the format has changed");
StaticAssertDecl(GJ_ELEMENT_F64 == 0 && GJ_ELEMENT_F32 == 1 && GJ_ELEMENT_F16 == 2 &&
					 GJ_ELEMENT_BIT == 3,
				 "metapages store these numbers");

void
gj_report_damage(Relation index, BlockNumber block, const char *what)
{
	ereport(ERROR, errcode(ERRCODE_INDEX_CORRUPTED),
			errmsg("index \"%s\" is damaged", RelationGetRelationName(index)),
			errdetail("Block %u %s.", block, what), errhint(REINDEX_HINT));
}

static pg_crc32c
crc_of(const GjIndexMeta *meta)
{
	pg_crc32c crc;

	INIT_CRC32C(crc);
	COMP_CRC32C(crc, meta, offsetof(GjIndexMeta, crc));
	FIN_CRC32C(crc);
	return crc;
}

GjIndexMeta
gj_meta_of(Relation index, Page page)
{
	GjIndexMeta meta = *(GjIndexMeta *) PageGetContents(page);

	if (meta.magic == GJ_INDEX_MAGIC && meta.version != GJ_INDEX_VERSION)
		ereport(ERROR, errcode(ERRCODE_INDEX_CORRUPTED),
				errmsg("index \"%s\" has an unknown format", RelationGetRelationName(index)),
				errdetail("Its version is %u, and this gpujoin reads version %d.", meta.version,
						  GJ_INDEX_VERSION),
				errhint(REINDEX_HINT));
	if (meta.magic != GJ_INDEX_MAGIC || meta.crc != crc_of(&meta) ||
		meta.element >= GJ_ELEMENT_COUNT)
		gj_report_damage(index, GJ_META_BLOCK, "is not a sound metapage");
	return meta;
}

void
gj_put_meta(Page page, GjIndexMeta meta)
{
	meta.crc = crc_of(&meta);
	*(GjIndexMeta *) PageGetContents(page) = meta;
	((PageHeader) page)->pd_lower = PageGetContents(page) + sizeof(meta) - page;
}

GjIndexMeta
gj_read_meta(Relation index)
{
	Buffer buffer = ReadBuffer(index, GJ_META_BLOCK);
	GjIndexMeta meta;

	LockBuffer(buffer, BUFFER_LOCK_SHARE);
	meta = gj_meta_of(index, BufferGetPage(buffer));
	UnlockReleaseBuffer(buffer);
	return meta;
}

void
gj_init_log_page(Page page, uint64 offset)
{
	PageInit(page, BLCKSZ, sizeof(GjLogLink));
	*gj_log_link(page) = (GjLogLink){offset / GJ_LOG_BYTES, InvalidBlockNumber, GJ_INDEX_MAGIC};
}

void
gj_create_log(Relation index, ForkNumber fork, GjElement element)
{
	GjLogPlace start = {.block = GJ_META_BLOCK + 1};
	GjIndexMeta meta = {GJ_INDEX_MAGIC,
						GJ_INDEX_VERSION,
						pg_prng_uint64(&pg_global_prng_state),
						start,
						start,
						.oldest = start.block,
						.blocks = start.block + 1,
						.element = element};

	for (BlockNumber block = GJ_META_BLOCK; block < meta.blocks; block++)
	{
		Buffer buffer = ReadBufferExtended(index, fork, P_NEW, RBM_ZERO_AND_LOCK, NULL);
		Page page = BufferGetPage(buffer);

		if (BufferGetBlockNumber(buffer) != block)
			elog(ERROR, "index \"%s\" already has pages", RelationGetRelationName(index));
		START_CRIT_SECTION();
		if (block == GJ_META_BLOCK)
		{
			PageInit(page, BLCKSZ, 0);
			gj_put_meta(page, meta);
		}
		else
			gj_init_log_page(page, 0);
		MarkBufferDirty(buffer);
		if (fork == INIT_FORKNUM)
			log_newpage_buffer(buffer, true);
		END_CRIT_SECTION();
		UnlockReleaseBuffer(buffer);
	}
}
