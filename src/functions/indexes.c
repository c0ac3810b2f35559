/*
 * indexes.c
 *		gpujoin_indexes(), which lists the engine's caches, and gpujoin_prewarm().
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/xlog.h"
#include "commands/defrem.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/tuplestore.h"

#include "client/job.h"
#include "index/records.h"
#include "index/sync.h"
#include "support/compat.h"

PG_FUNCTION_INFO_V1(gpujoin_indexes);
PG_FUNCTION_INFO_V1(gpujoin_prewarm);

Datum
gpujoin_indexes(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	GjCacheReply cache = {0};

	InitMaterializedSRF(fcinfo, 0);
	while (gj_ask_cache(&(GjCacheRequest){GJ_CACHE_DESCRIBE, .number = cache.number}, &cache) &&
		   cache.number != 0)
	{
		Datum values[] = {
			ObjectIdGetDatum(cache.key.index),
			CStringGetTextDatum(
				gj_device_names[cache.device_bytes > 0 ? GJ_DEVICE_GPU : GJ_DEVICE_CPU]),
			Int64GetDatum(cache.host_bytes), Int64GetDatum(cache.device_bytes)};
		bool nulls[lengthof(values)] = {false};

		if (cache.key.database == MyDatabaseId)
			tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
	}
	return (Datum) 0;
}

/* An index on an expression needs the whole table. */
static void
check_readable(Relation index)
{
	Oid table = index->rd_index->indrelid;
	AttrNumber column = index->rd_index->indkey.values[0];

	if (pg_class_aclcheck(table, GetUserId(), ACL_SELECT) != ACLCHECK_OK &&
		(column == InvalidAttrNumber ||
		 pg_attribute_aclcheck(table, column, GetUserId(), ACL_SELECT) != ACLCHECK_OK))
		aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_TABLE, get_rel_name(table));
}

static void
check_loadable(Relation index)
{
	const char *reason = NULL;

	if (index->rd_rel->relam != get_am_oid("gpujoin", false))
		reason = "It is not a gpujoin index.";
	else if (index->rd_rel->relkind != RELKIND_INDEX)
		reason = "It is partitioned. Load the index of each partition.";
	else if (!index->rd_index->indisvalid)
		reason = "It is not valid.";
	else if (RELATION_IS_OTHER_TEMP(index))
		reason = "It is a temporary one of another session.";
	else if (!RelationIsPermanent(index) && RecoveryInProgress())
		reason = "It is unlogged, and this server is in recovery.";
	if (reason != NULL)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("index \"%s\" cannot be loaded", RelationGetRelationName(index)),
				errdetail_internal("%s", reason));
}

/* A search for no position takes the records to the GPU. */
Datum
gpujoin_prewarm(PG_FUNCTION_ARGS)
{
	Relation index = index_open(PG_GETARG_OID(0), AccessShareLock);
	GjPosition position;
	GjCacheLink link;

	check_readable(index);
	check_loadable(index);
	gj_index_position_init(&position, index);
	if (!gj_cache_link_open(&link, index, position.metric, position.element) ||
		!gj_cache_link_ask(&link, (GjCacheRequest){GJ_CACHE_SEARCH, .k = 1}))
		ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY),
				errmsg("index \"%s\" could not be loaded", RelationGetRelationName(index)),
				errdetail("The engine has no room for it, or is not available."),
				errhint("See gpujoin.cache_memory_limit, and the server log."));
	index_close(index, AccessShareLock);
	PG_RETURN_VOID();
}
