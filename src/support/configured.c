/*
 * configured.c
 *		Reading a setting again from the configuration files, the command line and the catalog.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/pg_db_role_setting.h"
#include "common/string.h"
#include "support/compat.h"
#include "miscadmin.h"
#include "storage/fd.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/rel.h"

#include "support/configured.h"

static void
apply(const char *name, const char *value, GucSource source)
{
	(void) set_config_option(name, value, source <= PGC_S_ARGV ? PGC_SIGHUP : PGC_SUSET, source,
							 GUC_ACTION_SET, true, LOG, false);
}

/* Applies an assignment of the form name=value, if it is to the named setting. */
static void
apply_assignment(const char *name, const char *assignment, GucSource source)
{
	char *found;
	char *value;

	ParseLongOption(assignment, &found, &value);
	if (value != NULL && pg_strcasecmp(found, name) == 0)
		apply(name, value, source);
}

static void
restore_from_files(const char *name)
{
	ConfigVariable *first = NULL;
	ConfigVariable *last = NULL;

	(void) ParseConfigFile(ConfigFileName, true, NULL, 0, 0, LOG, &first, &last);
	(void) ParseConfigFile(PG_AUTOCONF_FILENAME, false, NULL, 0, 0, LOG, &first, &last);
	for (const ConfigVariable *item = first; item != NULL; item = item->next)
		if (item->name != NULL && pg_strcasecmp(item->name, name) == 0)
			apply(name, item->value, PGC_S_FILE);
	FreeConfigVariables(first);
}

/* The postmaster writes its arguments to a file, each in double quotes. */
static void
restore_from_command_line(const char *name)
{
	FILE *file = AllocateFile("postmaster.opts", "r");
	char *rest;

	if (file == NULL)
		return;
	rest = pg_get_line(file, NULL);
	FreeFile(file);
	for (const char *argument; (argument = strsep(&rest, "\"")) != NULL;)
		apply_assignment(name, argument + (argument[0] == '-' && argument[1] != '\0' ? 2 : 0),
						 PGC_S_ARGV);
}

static void
restore_from_catalog(const char *name)
{
	Relation catalog = table_open(DbRoleSettingRelationId, AccessShareLock);
	SysScanDesc scan = systable_beginscan(catalog, InvalidOid, false, NULL, 0, NULL);
	HeapTuple tuple;

	while ((tuple = systable_getnext(scan)) != NULL)
	{
		Form_pg_db_role_setting row = (Form_pg_db_role_setting) GETSTRUCT(tuple);
		bool is_null;
		Datum list = heap_getattr(tuple, Anum_pg_db_role_setting_setconfig,
								  RelationGetDescr(catalog), &is_null);
		GucSource source = OidIsValid(row->setrole)
							   ? (OidIsValid(row->setdatabase) ? PGC_S_DATABASE_USER : PGC_S_USER)
							   : (OidIsValid(row->setdatabase) ? PGC_S_DATABASE : PGC_S_GLOBAL);
		ArrayIterator items;
		Datum item;

		if (is_null || (OidIsValid(row->setdatabase) && row->setdatabase != MyDatabaseId) ||
			(OidIsValid(row->setrole) && row->setrole != GetAuthenticatedUserId()))
			continue;
		items = array_create_iterator(DatumGetArrayTypeP(list), 0, NULL);
		while (array_iterate(items, &item, &is_null))
			apply_assignment(name, TextDatumGetCString(item), source);
	}
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
}

void
gj_restore_configured(const char *name)
{
	restore_from_files(name);
	restore_from_command_line(name);
	if (IsTransactionState())
		restore_from_catalog(name);
}
