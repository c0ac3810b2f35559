/*
 * configured.h
 *		Keeping the administrator's value of a setting that a user has tried to override.
 *
 * Until the library is loaded PostgreSQL does not know who may set gpujoin.host_memory_limit, so it
 * lets a connection option replace the configured value. When the library then defines the setting,
 * PostgreSQL refuses the user's value, but has forgotten the other, and takes the default.
 */
#ifndef GPUJOIN_SUPPORT_CONFIGURED_H
#define GPUJOIN_SUPPORT_CONFIGURED_H

/*
 * Applies the named setting's values from the configuration files, the server's command line, ALTER
 * DATABASE and ALTER ROLE. A current value from a source of higher priority stays in force.
 */
extern void gj_restore_configured(const char *name);

#endif
