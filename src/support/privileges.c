/*
 * privileges.c
 *		Checking EXECUTE on functions that gpujoin replaces, and SELECT before it uses statistics.
 */
#include "postgres.h"

#include "catalog/objectaccess.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"

#include "support/compat.h"
#include "support/privileges.h"

bool
gj_may_execute(Oid function)
{
	return gj_function_aclcheck(function, GetUserId()) == ACLCHECK_OK;
}

void
gj_check_execute(Oid function)
{
	if (!gj_may_execute(function))
		aclcheck_error(ACLCHECK_NO_PRIV,
					   get_func_prokind(function) == PROKIND_AGGREGATE ? OBJECT_AGGREGATE
																	   : OBJECT_FUNCTION,
					   get_func_name(function));
	InvokeFunctionExecuteHook(function);
}

static bool
check_calls(Node *node, void *unused)
{
	if (node == NULL)
		return false;
	if (IsA(node, FuncExpr))
		gj_check_execute(((FuncExpr *) node)->funcid);
	if (IsA(node, OpExpr))
		gj_check_execute(((OpExpr *) node)->opfuncid);
	if (IsA(node, Aggref))
		gj_check_execute(((Aggref *) node)->aggfnoid);
	return expression_tree_walker(node, check_calls, NULL);
}

void
gj_check_calls(Node *expression)
{
	(void) check_calls(expression, NULL);
}

bool
gj_may_see_all(Oid relation, AttrNumber column, Oid role)
{
	return check_enable_rls(relation, role, true) != RLS_ENABLED &&
		   (pg_class_aclcheck(relation, role, ACL_SELECT) == ACLCHECK_OK ||
			pg_attribute_aclcheck(relation, column, role, ACL_SELECT) == ACLCHECK_OK);
}
