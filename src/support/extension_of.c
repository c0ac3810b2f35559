/*
 * extension_of.c
 *		A cache of the members of extensions, which PostgreSQL finds by two scans of its catalogs.
 *
 * It is emptied when any function or type changes. ALTER EXTENSION ... DROP alone goes unnoticed,
 * which is harmless, as the object still does what it did. Adding one must be seen, so an object
 * that is in no extension is not remembered.
 */
#include "postgres.h"

#include "catalog/dependency.h"
#include "commands/extension.h"
#include "utils/builtins.h"
#include "utils/inval.h"
#include "utils/syscache.h"

#include "support/extension_of.h"

#define SLOTS 64

typedef struct Member
{
	Oid catalog;
	Oid object;
	NameData extension;
} Member;

static Member members[SLOTS];

static void
forget_all(Datum unused, int cache, uint32 hash)
{
	for (int slot = 0; slot < SLOTS; slot++)
		members[slot].object = InvalidOid;
}

const char *
gj_extension_of(Oid catalog, Oid object)
{
	static bool is_listening = false;
	Member *member = &members[object % SLOTS];
	const char *name;
	Oid extension;

	if (member->object == object && member->catalog == catalog)
		return pstrdup(NameStr(member->extension));
	if (!is_listening)
	{
		CacheRegisterSyscacheCallback(PROCOID, forget_all, 0);
		CacheRegisterSyscacheCallback(TYPEOID, forget_all, 0);
		is_listening = true;
	}
	extension = getExtensionOfObject(catalog, object);
	if (!OidIsValid(extension) || (name = get_extension_name(extension)) == NULL)
		return NULL;
	*member = (Member){catalog, object};
	namestrcpy(&member->extension, name);
	return name;
}
