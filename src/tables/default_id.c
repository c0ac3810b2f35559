/*
 * default_id.c
 *		Choosing between a primary key and a column "id", in a table and through views of it.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/relation.h"
#include "catalog/pg_index.h"
#include "miscadmin.h"
#include "parser/parsetree.h"
#include "rewrite/prs2lock.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "tables/default_id.h"

/* The candidates for the id of a table, or of a view of one table, as its own column numbers. */
typedef struct Identity
{
	List *key;             /* the table's primary key, or NIL unless all of it is shown */
	AttrNumber other_id;   /* the table's column "id", if its key is another single column; or 0 */
	const char *table_key; /* in that case, the name of the key's column in the table */
} Identity;

static Identity identity_of(Relation relation);

static List *
primary_key(Relation table)
{
	List *key = NIL;
	ListCell *cell;

	foreach (cell, RelationGetIndexList(table))
	{
		HeapTuple tuple = SearchSysCache1(INDEXRELID, ObjectIdGetDatum(lfirst_oid(cell)));
		Form_pg_index index;

		if (!HeapTupleIsValid(tuple))
			elog(ERROR, "cache lookup failed for index %u", lfirst_oid(cell));
		index = (Form_pg_index) GETSTRUCT(tuple);
		for (int i = 0; index->indisprimary && i < index->indnkeyatts; i++)
			key = lappend_int(key, index->indkey.values[i]);
		ReleaseSysCache(tuple);
	}
	return key;
}

/* The relation that a query reads, if it reads only one, through any subqueries; or InvalidOid. */
static Oid
sole_relation(const Query *query)
{
	List *from = query->jointree->fromlist;
	const RangeTblEntry *entry;

	if (list_length(from) != 1 || !IsA(linitial(from), RangeTblRef))
		return InvalidOid;
	entry = rt_fetch(linitial_node(RangeTblRef, from)->rtindex, query->rtable);
	if (entry->rtekind == RTE_SUBQUERY)
		return sole_relation(entry->subquery);
	return entry->rtekind == RTE_RELATION ? entry->relid : InvalidOid;
}

/* The view's column that shows a column of its source, or 0. Of several, one named "id" wins. */
static AttrNumber
shown_as(Relation view, const Query *query, Oid source, AttrNumber column)
{
	AttrNumber id = get_attnum(RelationGetRelid(view), "id");
	AttrNumber found = InvalidAttrNumber;
	ListCell *cell;

	foreach (cell, query->targetList)
	{
		const TargetEntry *target = lfirst(cell);

		if (!target->resjunk && target->resorigtbl == source && target->resorigcol == column &&
			(found == InvalidAttrNumber || target->resno == id))
			found = target->resno;
	}
	return found;
}

static Identity
identity_of_view(Relation view, const Query *query)
{
	Oid source = sole_relation(query);
	Relation relation;
	Identity identity;
	ListCell *cell;

	if (!OidIsValid(source))
		return (Identity){0};
	relation = relation_open(source, AccessShareLock);
	identity = identity_of(relation);
	relation_close(relation, NoLock);

	if (identity.other_id != InvalidAttrNumber)
		identity.other_id = shown_as(view, query, source, identity.other_id);
	foreach (cell, identity.key)
		lfirst_int(cell) = shown_as(view, query, source, (AttrNumber) lfirst_int(cell));
	if (list_member_int(identity.key, InvalidAttrNumber))
		identity.key = NIL;
	return identity;
}

static Identity
identity_of(Relation relation)
{
	Oid oid = RelationGetRelid(relation);
	const RuleLock *rules = relation->rd_rules;
	AttrNumber id = get_attnum(oid, "id");
	Identity identity;

	/* Views can be made to read each other in a circle. */
	check_stack_depth();
	for (int i = 0; rules != NULL && i < rules->numLocks; i++)
		if (rules->rules[i]->event == CMD_SELECT)
			return identity_of_view(relation, copyObject(linitial(rules->rules[i]->actions)));

	identity = (Identity){primary_key(relation)};
	if (list_length(identity.key) == 1 && linitial_int(identity.key) != id)
	{
		identity.other_id = id;
		identity.table_key = get_attname(oid, (AttrNumber) linitial_int(identity.key), false);
	}
	return identity;
}

static void
report_ambiguity(Relation table, const char *key, bool shows_key)
{
	const char *id_col = quote_literal_cstr(quote_identifier(key));

	ereport(ERROR, errcode(ERRCODE_AMBIGUOUS_COLUMN),
			errmsg("the id of table \"%s\" is ambiguous", RelationGetRelationName(table)),
			errdetail("The primary key is \"%s\", and another column is named \"id\".", key),
			shows_key ? errhint("Pass id_col => %s or id_col => 'id'.", id_col)
					  : errhint("Pass id_col => 'id', or show the key in the view and name that."));
}

List *
gj_default_id(Relation table, bool is_returned)
{
	Oid oid = RelationGetRelid(table);
	Identity identity = identity_of(table);
	AttrNumber id = get_attnum(oid, "id");
	bool is_view =
		table->rd_rel->relkind == RELKIND_VIEW || table->rd_rel->relkind == RELKIND_MATVIEW;
	List *names = NIL;
	ListCell *cell;

	foreach (cell, identity.key)
		names = lappend(names, get_attname(oid, (AttrNumber) lfirst_int(cell), false));
	if (id == InvalidAttrNumber)
		return names;
	if (is_returned && list_length(names) == 1 && linitial_int(identity.key) != id)
		report_ambiguity(table, linitial(names), true);
	if (is_returned && identity.other_id == id)
		report_ambiguity(table, identity.table_key, false);
	return names != NIL && !is_view ? names : list_make1("id");
}
