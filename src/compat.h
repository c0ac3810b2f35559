/*
 * compat.h
 *		The differences between the supported versions of PostgreSQL.
 */
#ifndef GPUJOIN_COMPAT_H
#define GPUJOIN_COMPAT_H

#if PG_VERSION_NUM < 150000
#error "gpujoin needs PostgreSQL 15 or later"
#endif

#if PG_VERSION_NUM >= 160000
#include "varatt.h"
#endif

#include "catalog/pg_proc.h"
#include "commands/explain.h"
#include "utils/acl.h"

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

#endif
