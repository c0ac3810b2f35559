/*
 * compat.h
 *		The differences between the supported versions of PostgreSQL.
 */
#ifndef GPUJOIN_SUPPORT_COMPAT_H
#define GPUJOIN_SUPPORT_COMPAT_H

#if PG_VERSION_NUM < 150000
#error "gpujoin needs PostgreSQL 15 or later"
#endif

#if PG_VERSION_NUM >= 160000
#include "varatt.h"
#endif

#include "access/genam.h"
#include "access/toast_internals.h"
#include "catalog/pg_proc.h"
#include "commands/explain.h"
#include "commands/vacuum.h"
#include "nodes/pathnodes.h"
#include "utils/acl.h"
#include "utils/rel.h"

#if PG_VERSION_NUM >= 180000
#include "commands/explain_format.h"
#include "commands/explain_state.h"
#endif

static inline AclResult
gj_function_aclcheck(Oid function, Oid role)
{
#if PG_VERSION_NUM >= 160000
	return object_aclcheck(ProcedureRelationId, function, role, ACL_EXECUTE);
#else
	return pg_proc_aclcheck(function, role, ACL_EXECUTE);
#endif
}

/* Gives a join its inputs' count of disabled nodes. Before 18, their costs carry that instead. */
static inline void
gj_inherit_disabled_nodes(Path *join, const Path *outer, const Path *inner)
{
#if PG_VERSION_NUM >= 180000
	join->disabled_nodes = outer->disabled_nodes + inner->disabled_nodes;
#endif
}

static inline void
gj_copy_disabled_nodes(Path *to, const Path *from)
{
#if PG_VERSION_NUM >= 180000
	to->disabled_nodes = from->disabled_nodes;
#endif
}

/* The items of GROUP BY that an Agg compares. */
static inline List *
gj_group_clauses(const PlannerInfo *root)
{
#if PG_VERSION_NUM >= 160000
	return root->processed_groupClause;
#else
	return root->parse->groupClause;
#endif
}

/* The path of a relation's first file, from the data directory. */
static inline void
gj_relation_file(Relation relation, char *path, size_t size)
{
#if PG_VERSION_NUM >= 180000
	strlcpy(path, relpathbackend(relation->rd_locator, relation->rd_backend, MAIN_FORKNUM).str,
			size);
#else
#if PG_VERSION_NUM >= 160000
	char *made = relpathbackend(relation->rd_locator, relation->rd_backend, MAIN_FORKNUM);
#else
	char *made = relpathbackend(relation->rd_node, relation->rd_backend, MAIN_FORKNUM);
#endif

	strlcpy(path, made, size);
	pfree(made);
#endif
}

static inline bool
gj_pathkey_descends(const PathKey *key)
{
#if PG_VERSION_NUM >= 180000
	return key->pk_cmptype == COMPARE_GT;
#else
	return key->pk_strategy == BTGreaterStrategyNumber;
#endif
}

static inline void
gj_vacuum_delay_point(void)
{
#if PG_VERSION_NUM >= 180000
	vacuum_delay_point(false);
#else
	vacuum_delay_point();
#endif
}

/* Begins a scan of a TOAST table with one key. *snapshot is scratch space that must outlast it. */
static inline IndexScanDesc
gj_begin_toast_scan(Relation table, Relation index, SnapshotData *snapshot)
{
#if PG_VERSION_NUM >= 180000
	return index_beginscan(table, index, get_toast_snapshot(), NULL, 1, 0);
#else
	init_toast_snapshot(snapshot);
	return index_beginscan(table, index, snapshot, 1, 0);
#endif
}

#endif
