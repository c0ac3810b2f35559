/*
 * source.c
 *		Finding a table's columns, and whether ids can repeat.
 *
 * Privileges are left to the query that reads the table.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/relation.h"
#include "access/xact.h"
#include "catalog/pg_index.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "columns/column_list.h"
#include "tables/default_id.h"
#include "tables/source.h"

bool
gj_is_table_kind(char relkind)
{
	return relkind == RELKIND_RELATION || relkind == RELKIND_VIEW || relkind == RELKIND_MATVIEW ||
		   relkind == RELKIND_PARTITIONED_TABLE || relkind == RELKIND_FOREIGN_TABLE;
}

static Relation
open_table(Oid relation)
{
	Relation table = try_relation_open(relation, AccessShareLock);

	if (table == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("relation with OID %u does not exist", relation));
	if (!gj_is_table_kind(table->rd_rel->relkind))
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("\"%s\" is not a table or a view", RelationGetRelationName(table)));
	return table;
}

static HeapTuple
index_tuple(Oid index)
{
	HeapTuple tuple = SearchSysCacheCopy1(INDEXRELID, ObjectIdGetDatum(index));

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for index %u", index);
	return tuple;
}

static bool
may_read(Oid relation, List *names)
{
	ListCell *cell;

	if (pg_class_aclcheck(relation, GetUserId(), ACL_SELECT) == ACLCHECK_OK)
		return true;
	foreach (cell, names)
		if (pg_attribute_aclcheck(relation, get_attnum(relation, lfirst(cell)), GetUserId(),
								  ACL_SELECT) != ACLCHECK_OK)
			return false;
	return true;
}

/*
 * Whether a unique index proves that this scan sees no value of the column twice. An index promises
 * nothing about inheritance children, a deferred check, or a snapshot older than itself. A
 * transaction that has written can also see a key twice: in a row that another has deleted since
 * the snapshot was taken, and in the row that it inserted in its place.
 */
static bool
is_provably_unique(Relation table, AttrNumber column)
{
	ListCell *cell;

	if (TransactionIdIsValid(GetTopTransactionIdIfAny()) ||
		(table->rd_rel->relkind != RELKIND_PARTITIONED_TABLE && table->rd_rel->relhassubclass))
		return false;
	foreach (cell, RelationGetIndexList(table))
	{
		HeapTuple tuple = index_tuple(lfirst_oid(cell));
		Form_pg_index index = (Form_pg_index) GETSTRUCT(tuple);

		if (index->indisunique && index->indimmediate && index->indisvalid &&
			index->indnkeyatts == 1 && index->indkey.values[0] == column &&
			heap_attisnull(tuple, Anum_pg_index_indpred, NULL) &&
			TransactionIdPrecedes(HeapTupleHeaderGetXmin(tuple->t_data), TransactionXmin))
			return true;
	}
	return false;
}

void
gj_set_column_type(GjColumn *column, Oid type)
{
	column->type = type;
	get_typlenbyval(type, &column->length, &column->by_value);
}

/* Whether a table has a column whose name differs from this one only in letter case. */
static bool
has_other_case(Relation table, const char *name)
{
	for (int i = 0; i < RelationGetNumberOfAttributes(table); i++)
		if (pg_strcasecmp(NameStr(TupleDescAttr(RelationGetDescr(table), i)->attname), name) == 0)
			return true;
	return false;
}

static void
report_missing_column(Relation table, const char *name)
{
	const char *hint = NULL;

	if (has_other_case(table, name))
		hint = "Names in 'x, y' fold to lower case unless they are in double quotes. "
			   "Names in an array are exact.";
	else if (gj_looks_like_expression(name, "") || strchr(name, ' ') != NULL)
		hint = gj_expression_hint;
	ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
			errmsg("column \"%s\" of table \"%s\" does not exist", name,
				   RelationGetRelationName(table)),
			hint != NULL ? errhint("%s", hint) : 0);
}

static void
find_column(Relation table, const char *name, GjColumn *column)
{
	Oid type;
	int32 typmod;

	column->number = get_attnum(RelationGetRelid(table), name);
	if (column->number == InvalidAttrNumber)
		report_missing_column(table, name);
	get_atttypetypmodcoll(RelationGetRelid(table), column->number, &type, &typmod,
						  &column->collation);
	gj_set_column_type(column, getBaseType(type));
}

static void
make_label(GjSideLabel *label, Relation table, List *ids)
{
	bool several = list_length(ids) > 1;
	StringInfoData text;
	ListCell *cell;

	initStringInfo(&text);
	foreach (cell, ids)
		appendStringInfo(&text, "%s%s",
						 text.len > 0 ? ", "
						 : several    ? "("
									  : "",
						 quote_identifier(lfirst(cell)));
	if (several)
		appendStringInfoChar(&text, ')');
	strlcpy(label->id, text.data, pg_mbcliplen(text.data, text.len, sizeof(label->id) - 1) + 1);
	strlcpy(label->table, RelationGetRelationName(table), sizeof(label->table));
}

void
gj_open_source(GjSource *source, const GjTableRequest *request, bool needs_id)
{
	Relation table = open_table(request->relation);
	List *ids = request->ids != NIL ? request->ids : gj_default_id(table, needs_id);
	List *names;
	ListCell *cell;

	if (ids == NIL && needs_id)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
				errmsg("table \"%s\" has no id column", RelationGetRelationName(table)),
				errdetail("It has neither a primary key nor a column named \"id\"."),
				errhint("Name one with id_col. For a table without a key, pass "
						"id_col => 'tableoid, ctid' and id_type => NULL::text."));

	/* An id that would only name rows in errors is not worth a privilege. */
	if (!needs_id && request->ids == NIL && !may_read(request->relation, ids))
		ids = NIL;

	names = list_concat(list_concat_copy(ids, request->order), request->groups);
	names = list_concat(names, request->coordinates);
	*source = (GjSource){
		.relation = request->relation,
		.rows = table->rd_rel->reltuples,
		.layout.id_count = list_length(ids),
		.layout.order_count = list_length(request->order),
		.layout.group_count = list_length(request->groups),
		.layout.coordinate_count = list_length(request->coordinates),
		.columns = palloc0(list_length(names) * sizeof(GjColumn)),
	};
	foreach (cell, names)
		find_column(table, lfirst(cell), &source->columns[foreach_current_index(cell)]);
	for (int i = 0; i < source->layout.order_count; i++)
	{
		GjColumn *column = &source->columns[source->layout.id_count + i];

		column->nullable = true;
		column->descending = bms_is_member(i, request->descending);
	}
	make_label(&source->label, table, ids);
	source->ids_unique =
		list_length(ids) == 1 && is_provably_unique(table, source->columns[0].number);
	relation_close(table, NoLock);
}

char *
gj_describe_column(Oid relation, const GjColumn *column)
{
	return psprintf("column \"%s\" of table \"%s\"", get_attname(relation, column->number, false),
					get_rel_name(relation));
}
