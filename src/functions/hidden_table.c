/*
 * hidden_table.c
 *		Finding out which WITH queries are in scope at a call of a join function.
 *
 * The library may be loaded only once planning has begun, so the check cannot count on seeing the
 * statement as it was written. By then views, SQL functions and WITH queries may have been merged
 * into it, and a call can lie under a WITH that it could not have seen. But each level keeps its
 * list of WITH queries unchanged, and each argument its location in the text, which together tell
 * where the call was written. A view has no text, so its own stored query is searched instead.
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/pg_class.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "rewrite/rewriteHandler.h"
#include "tcop/tcopprot.h"
#include "utils/lsyscache.h"

#include "functions/hidden_table.h"
#include "functions/joins.h"

const char *gj_planned_text;

static void
report_hidden_table(const char *name)
{
	ereport(
		ERROR, errcode(ERRCODE_AMBIGUOUS_ALIAS),
		errmsg("table \"%s\" is hidden by a WITH query of the same name", name),
		errdetail("A join function cannot read a WITH query, and would read the table instead."),
		errhint("To join the query's rows, make it a view. To join the table's, rename the WITH "
				"query."));
}

/* The name of the table that an argument gives, or NULL unless it is a regclass constant. */
static const char *
table_name(const Node *argument)
{
	const Const *table = (const Const *) argument;

	return IsA(argument, Const) && table->consttype == REGCLASSOID && !table->constisnull
			   ? get_rel_name(DatumGetObjectId(table->constvalue))
			   : NULL;
}

/* Checks the calls in a stored query. "scope" lists the names of the visible WITH queries. */
static bool
check_stored(Node *node, void *scope)
{
	ListCell *cell;

	if (node == NULL)
		return false;
	if (IsA(node, FuncExpr) && gj_find_table_reader(((FuncExpr *) node)->funcid) != NULL)
		foreach (cell, ((FuncExpr *) node)->args)
		{
			const char *name = table_name(IsA(lfirst(cell), NamedArgExpr)
											  ? (Node *) ((NamedArgExpr *) lfirst(cell))->arg
											  : lfirst(cell));

			if (name != NULL && list_member(scope, makeString((char *) name)))
				report_hidden_table(name);
		}
	if (!IsA(node, Query))
		return expression_tree_walker(node, check_stored, scope);

	/* A WITH query sees those before it, or under RECURSIVE all of them. */
	scope = list_copy(scope);
	foreach (cell, ((Query *) node)->cteList)
		if (((Query *) node)->hasRecursive)
			scope = lappend(scope, makeString(lfirst_node(CommonTableExpr, cell)->ctename));
	foreach (cell, ((Query *) node)->cteList)
	{
		check_stored(lfirst_node(CommonTableExpr, cell)->ctequery, scope);
		scope = lappend(scope, makeString(lfirst_node(CommonTableExpr, cell)->ctename));
	}
	return query_tree_walker((Query *) node, check_stored, scope, QTW_IGNORE_CTE_SUBQUERIES);
}

void
gj_check_stored_hidden_tables(Query *query)
{
	(void) check_stored((Node *) query, NIL);
}

static void
check_views(const PlannerInfo *root)
{
	ListCell *cell;

	for (; root != NULL; root = root->parent_root)
		foreach (cell, root->parse->rtable)
		{
			Oid relation = lfirst_node(RangeTblEntry, cell)->relid;
			Relation view;

			if (!OidIsValid(relation) || get_rel_relkind(relation) != RELKIND_VIEW)
				continue;
			view = relation_open(relation, AccessShareLock);
			gj_check_stored_hidden_tables(copyObject(get_view_query(view)));
			relation_close(view, NoLock);
		}
}

static bool
has_location(Node *node, void *location)
{
	if (node == NULL)
		return false;
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, has_location, location, 0);
	if ((IsA(node, Const) || IsA(node, Param)) && exprLocation(node) == *(int *) location)
		return true;
	return expression_tree_walker(node, has_location, location);
}

/* The WITH query of a level that hides a name at a location in the text, or NULL. */
static const CommonTableExpr *
find_hiding_query(const Query *level, const char *name, int location)
{
	ListCell *cell;

	foreach (cell, level->cteList)
	{
		const CommonTableExpr *query = lfirst(cell);

		if (location >= 0 && !level->hasRecursive && has_location(query->ctequery, &location))
			return NULL;
		if (strcmp(query->ctename, name) == 0)
			return query;
	}
	return NULL;
}

/* Whether a text has a name at a location, with or without double quotes. */
static bool
has_name_at(const char *text, int location, const char *name)
{
	return text != NULL && (size_t) location < strlen(text) &&
		   pg_strncasecmp(text + location + (text[location] == '"'), name, strlen(name)) == 0;
}

/*
 * Whether the statement's text gives the table at this location, as a parameter or as a string with
 * no schema. It may not, since the location can also refer to the text of a SQL function.
 */
static bool
is_bare_at(const char *text, int location, const char *name)
{
	const char *end;

	if ((size_t) location >= strlen(text))
		return false;
	if (text[location] == '$' && isdigit((unsigned char) text[location + 1]))
		return true;
	location += text[location] == 'E' || text[location] == 'e';
	if (text[location] != '\'' || !has_name_at(text, location + 1, name))
		return false;
	end = text + location + 1 + strlen(name) + 2 * (size_t) (text[location + 1] == '"');
	return end[-1] != '\0' && *end == '\'';
}

static void
check_argument(PlannerInfo *root, Node *argument)
{
	const char *text = gj_planned_text != NULL ? gj_planned_text : debug_query_string;
	int location = exprLocation(argument);
	const char *name = NULL;

	for (const PlannerInfo *level = root; level != NULL; level = level->parent_root)
	{
		const CommonTableExpr *query;

		if (level->parse->cteList == NIL)
			continue;
		if (name == NULL && (name = table_name(estimate_expression_value(root, argument))) == NULL)
			return;
		if ((query = find_hiding_query(level->parse, name, location)) == NULL)
			continue;
		if (query->location < 0)
			check_views(level);

		/* If the text is not that of the WITH query, nothing shows that the name had a schema. */
		else if (location >= 0 &&
				 (!has_name_at(text, query->location, name) || is_bare_at(text, location, name)))
			report_hidden_table(name);
	}
}

static bool
check_calls(Node *node, void *root)
{
	ListCell *cell;

	if (node == NULL)
		return false;
	if (IsA(node, FuncExpr) && gj_find_table_reader(((FuncExpr *) node)->funcid) != NULL)
		foreach (cell, ((FuncExpr *) node)->args)
			if (exprType(lfirst(cell)) == REGCLASSOID)
				check_argument(root, lfirst(cell));
	return expression_tree_walker(node, check_calls, root);
}

void
gj_check_hidden_tables(PlannerInfo *root, Node *expression)
{
	/* Estimates use a PlannerInfo that has no query. */
	if (root != NULL && root->parse != NULL)
		(void) check_calls(expression, root);
}
