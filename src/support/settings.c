/*
 * settings.c
 *		The gpujoin.* settings.
 */
#include "postgres.h"

#include <unistd.h>

#include "access/xact.h"
#include <limits.h>

#include "lib/stringinfo.h"
#include "miscadmin.h"
#include "utils/guc.h"
#include "utils/varlena.h"

#include "common/machine.h"
#include "support/configured.h"
#include "common/gpu_marks.h"
#include "support/settings.h"

#define MAX_CPU_THREADS 1024

StaticAssertDecl(GJ_TECHNIQUE_COUNT < 32, "GjSpec.disabled has a bit for each technique");

int gj_engine_idle_seconds = 300;
int gj_engine_timeout_seconds = 60;
int gj_total_memory_kilobytes;
int gj_cache_memory_kilobytes;
bool gj_enable_distance_join = true;
bool gj_enable_hash_join;
bool gj_enable_aggregates = true;
bool gj_force;
bool gj_explain_choices;
int gj_debug_switch_rows;
int gj_debug_lose_engine;

static int device = GJ_DEVICE_AUTO;
static int method = GJ_METHOD_AUTO;
static int batch_rows;
static int device_memory_kilobytes;
static int host_memory_kilobytes;
static int cpu_threads;
static int logical_devices;
static char *disabled_techniques;

static struct config_enum_entry device_options[GJ_DEVICE_COUNT + 1];
static struct config_enum_entry method_options[GJ_METHOD_COUNT + 1];

static const struct config_enum_entry *
fill_options(struct config_enum_entry *options, const char *const *names, int count)
{
	for (int i = 0; i < count; i++)
		options[i] = (struct config_enum_entry){names[i], i, false};
	return options;
}

/* Sets a bit of *mask for each GjTechnique in a list of names. Returns false on an unknown name. */
static bool
parse_techniques(const char *list, uint32 *mask)
{
	char *copy = pstrdup(list);
	List *names;
	ListCell *cell;
	bool valid = SplitIdentifierString(copy, ',', &names);

	*mask = 0;
	foreach (cell, names)
	{
		int technique = 0;

		while (technique < GJ_TECHNIQUE_COUNT &&
			   strcmp(lfirst(cell), gj_technique_names[technique]) != 0)
			technique++;
		valid = valid && technique < GJ_TECHNIQUE_COUNT;
		*mask |= 1u << technique;
	}
	list_free(names);
	pfree(copy);
	return valid;
}

static bool
check_techniques(char **value, void **extra, GucSource source)
{
	StringInfoData known;
	uint32 mask;

	if (parse_techniques(*value, &mask))
		return true;

	initStringInfo(&known);
	for (int i = 0; i < GJ_TECHNIQUE_COUNT; i++)
		appendStringInfo(&known, "%s%s", i == 0 ? "" : ", ", gj_technique_names[i]);
	GUC_check_errhint("List any of these, with commas between them: %s.", known.data);
	pfree(known.data);
	return false;
}

/* Defines an integer setting whose default is *value. configured.h says why it may be restored. */
static void
define_number(const char *name, const char *description, const char *more, int *value, int minimum,
			  int maximum, GucContext context, int flags)
{
	/* Only a client's own backend has connection options. */
	bool may_be_overridden = context != PGC_USERSET && MyBackendType == B_BACKEND &&
							 GetConfigOption(name, true, false) != NULL;
	int initial = *value;

	DefineCustomIntVariable(name, description, more, value, initial, minimum, maximum, context,
							flags, NULL, NULL, NULL);
	if (may_be_overridden && strtol(GetConfigOptionResetString(name), NULL, 10) == initial)
		gj_restore_configured(name);
}

static void
define_automatic(const char *name, const char *description, int *value, int maximum,
				 GucContext context, int flags)
{
	define_number(name, description, "Zero means automatic.", value, 0, maximum, context, flags);
}

static void
define_switch(const char *name, const char *description, bool *value)
{
	DefineCustomBoolVariable(name, description, NULL, value, *value, PGC_USERSET, GUC_EXPLAIN, NULL,
							 NULL, NULL);
}

void
gj_define_settings(void)
{
	define_switch("gpujoin.enable_distance_join",
				  "Enables the plan nodes for threshold and nearest-neighbour joins.",
				  &gj_enable_distance_join);
	define_switch("gpujoin.enable_hash_join", "Enables the plan node for joins on equal keys.",
				  &gj_enable_hash_join);
	define_switch("gpujoin.enable_aggregates",
				  "Lets a join compute the query's aggregates, instead of returning its pairs.",
				  &gj_enable_aggregates);
	define_switch("gpujoin.force",
				  "Uses an enabled plan node wherever it is legal, whatever the cost.", &gj_force);
	define_switch("gpujoin.explain_choice",
				  "Reports why a plan node was or was not offered for a join.",
				  &gj_explain_choices);
	DefineCustomEnumVariable("gpujoin.device", "Selects the device that joins run on.", NULL,
							 &device, GJ_DEVICE_AUTO,
							 fill_options(device_options, gj_device_names, GJ_DEVICE_COUNT),
							 PGC_USERSET, 0, NULL, NULL, NULL);
	DefineCustomEnumVariable("gpujoin.method", "Selects how joins find their candidates.", NULL,
							 &method, GJ_METHOD_AUTO,
							 fill_options(method_options, gj_method_names, GJ_METHOD_COUNT),
							 PGC_USERSET, 0, NULL, NULL, NULL);
	define_automatic("gpujoin.batch_rows", "Sets the most rows in a batch of results.", &batch_rows,
					 INT_MAX, PGC_USERSET, 0);
	define_automatic("gpujoin.device_memory_limit",
					 "Sets the most memory for one join on each GPU.", &device_memory_kilobytes,
					 MAX_KILOBYTES, PGC_SUSET, GUC_UNIT_KB);
	define_automatic("gpujoin.host_memory_limit", "Sets the most engine memory for one join.",
					 &host_memory_kilobytes, MAX_KILOBYTES, PGC_SUSET, GUC_UNIT_KB);
	define_automatic("gpujoin.cache_memory_limit",
					 "Sets the most memory in which the engine keeps indexes, on each device.",
					 &gj_cache_memory_kilobytes, MAX_KILOBYTES, PGC_SIGHUP, GUC_UNIT_KB);
	define_automatic("gpujoin.total_memory_limit", "Sets the most memory for all joins together.",
					 &gj_total_memory_kilobytes, MAX_KILOBYTES, PGC_SIGHUP, GUC_UNIT_KB);
	define_automatic("gpujoin.cpu_threads", "Sets the most engine threads for one join.",
					 &cpu_threads, MAX_CPU_THREADS, PGC_SUSET, 0);
	define_automatic("gpujoin.debug_devices",
					 "Makes the GPUs, or the CPU, act as so many GPUs, to test the scheduler.",
					 &logical_devices, GJ_MAX_DEVICES - 1, PGC_SUSET, 0);
	define_number("gpujoin.debug_switch_rows",
				  "Makes a forced plan node alternate with PostgreSQL's plan after so many rows.",
				  "With -1 the node starts in the engine, and leaves it only if it must.",
				  &gj_debug_switch_rows, -1, INT_MAX, PGC_USERSET, 0);
	define_number("gpujoin.debug_lose_engine",
				  "Makes a plan node act as if the engine were lost at this request of a join.",
				  "Zero means never.", &gj_debug_lose_engine, 0, INT_MAX, PGC_USERSET, 0);
	DefineCustomStringVariable(
		"gpujoin.debug_disable", "Lists techniques to switch off, to measure what they buy.", NULL,
		&disabled_techniques, "", PGC_USERSET, GUC_LIST_INPUT, check_techniques, NULL, NULL);
	define_number("gpujoin.engine_idle_timeout",
				  "Sets how long the engine waits for another join before it exits.",
				  "A running engine keeps the value that it started with.", &gj_engine_idle_seconds,
				  1, INT_MAX / 1000, PGC_SIGHUP, GUC_UNIT_S);
	define_number("gpujoin.engine_timeout",
				  "Sets how long the engine or a GPU may make no progress before it is replaced.",
				  NULL, &gj_engine_timeout_seconds, 1, INT_MAX / 1000, PGC_SIGHUP, GUC_UNIT_S);
	MarkGUCPrefixReserved("gpujoin");
}

void
gj_apply_settings(GjSpec *spec)
{
	spec->device = device;
	spec->method = method;
	spec->batch_rows = batch_rows;
	spec->device_memory_limit = (int64) device_memory_kilobytes * 1024;
	spec->host_memory_limit = (int64) host_memory_kilobytes * 1024;
	spec->cpu_threads = cpu_threads;
	spec->logical_devices = logical_devices;
	spec->disabled = 0;
	if (*disabled_techniques != '\0')
		(void) parse_techniques(disabled_techniques, &spec->disabled);
}

/* The total limit defaults to half of the machine's memory, and backends may fill half of it. */
int64
gj_host_memory_limit(void)
{
	static int64 automatic;

	if (host_memory_kilobytes > 0)
		return (int64) host_memory_kilobytes * 1024;
	if (gj_total_memory_kilobytes > 0)
		return (int64) gj_total_memory_kilobytes * 1024 / 2;
	if (automatic == 0)
		automatic = gj_machine_memory() / 4;
	return automatic;
}

/* The files are looked at once for each statement from the client, which may plan many joins. */
static bool
sees_usable_gpu(void)
{
	static TimestampTz looked;
	static bool is_there;

	if (looked != GetCurrentStatementStartTimestamp())
		is_there = access("/dev/nvidiactl", R_OK | W_OK) == 0 && !gj_gpu_is_marked_absent() &&
				   !gj_gpu_is_marked_hung();
	looked = GetCurrentStatementStartTimestamp();
	return is_there;
}

bool
gj_expects_gpu(void)
{
	GjSpec spec;

	gj_apply_settings(&spec);
	return spec.device == GJ_DEVICE_GPU || (spec.device == GJ_DEVICE_AUTO && sees_usable_gpu());
}
