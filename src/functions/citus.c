/*
 * citus.c
 *		Planning beside Citus.
 *
 * Under EXPLAIN ANALYZE, Citus 14 takes any Custom Scan near the top of a subplan for its own, and
 * crashes if the subplan has run a distributed query, as a join function does to read a Citus
 * table. So a subplan that calls one gets none of our nodes. Citus stores its rows in any case.
 *
 * On PostgreSQL 18, Citus changes a setting as it plans a distributed query, which is an error in
 * parallel mode. So a statement in which a function may read a Citus table gets a serial plan.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/stratnum.h"
#include "access/table.h"
#include "catalog/pg_class.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_type.h"
#include "nodes/extensible.h"
#include "nodes/nodeFuncs.h"
#include "utils/fmgroids.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"

#include "functions/citus.h"
#include "functions/joins.h"

#define SCAN_PREFIX "Citus "

/* Has a row for each Citus table, whose first column is its OID. */
#define TABLES_CATALOG "pg_dist_partition"
#define TABLES_INDEX "pg_dist_partition_logical_relid_index"

bool gj_citus_forbids_nodes;

/* A Citus plan is one Custom Scan, with the coordinator's own nodes in a chain above it. */
bool
gj_is_citus_plan(const PlannedStmt *statement)
{
	const Plan *plan = statement->planTree;

	while (outerPlan(plan) != NULL)
		plan = outerPlan(plan);
	return IsA(plan, CustomScan) && strncmp(((CustomScan *) plan)->methods->CustomName, SCAN_PREFIX,
											strlen(SCAN_PREFIX)) == 0;
}

typedef bool (*CallTest)(const FuncExpr *call);

/* Whether any function call in a query or an expression passes the CallTest at *test. */
static bool
has_call(Node *node, void *test)
{
	if (node == NULL)
		return false;
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, has_call, test, 0);
	if (IsA(node, FuncExpr) && (*(CallTest *) test)((FuncExpr *) node))
		return true;
	return expression_tree_walker(node, has_call, test);
}

static bool
is_join(const FuncExpr *call)
{
	return call->funcretset && gj_find_function(call->funcid) != NULL;
}

static bool
is_listed(Oid catalog_id, Oid relation)
{
	Relation catalog = table_open(catalog_id, AccessShareLock);
	Oid index = get_relname_relid(TABLES_INDEX, PG_CATALOG_NAMESPACE);
	ScanKeyData key;
	SysScanDesc scan;
	bool listed;

	ScanKeyInit(&key, 1, BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(relation));
	scan = systable_beginscan(catalog, index, OidIsValid(index), NULL, 1, &key);
	listed = systable_getnext(scan) != NULL;
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return listed;
}

/* True for a Citus table, and for any view or any argument that is known only at run time. */
static bool
may_be_citus_table(const Node *argument)
{
	Oid catalog = get_relname_relid(TABLES_CATALOG, PG_CATALOG_NAMESPACE);
	Oid relation;

	if (!OidIsValid(catalog))
		return false;
	if (IsA(argument, NamedArgExpr))
		argument = (const Node *) ((const NamedArgExpr *) argument)->arg;
	if (!IsA(argument, Const))
		return true;
	relation = DatumGetObjectId(((const Const *) argument)->constvalue);
	return get_rel_relkind(relation) == RELKIND_VIEW || is_listed(catalog, relation);
}

bool
gj_may_read_citus_table(const FuncExpr *call)
{
	ListCell *cell;

	foreach (cell, call->args)
		if (exprType(lfirst(cell)) == REGCLASSOID && gj_find_table_reader(call->funcid) != NULL &&
			may_be_citus_table(lfirst(cell)))
			return true;
	return false;
}

bool
gj_citus_is_loaded(void)
{
	return GetConfigOption("citus.version", true, false) != NULL;
}

void
gj_prepare_for_citus(Query *query, const char *text, int *options)
{
	if ((*options & CURSOR_OPT_PARALLEL_OK) != 0 &&
		has_call((Node *) query, &(CallTest){gj_may_read_citus_table}))
		*options &= ~CURSOR_OPT_PARALLEL_OK;

	/* Citus plans its subplans without a text. */
	if (text == NULL && has_call((Node *) query, &(CallTest){is_join}))
		gj_citus_forbids_nodes = true;
}
