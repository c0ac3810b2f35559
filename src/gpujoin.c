/*
 * gpujoin.c
 *		What happens when the library is loaded.
 *
 * Nothing here needs preloading, and nothing here starts the engine.
 */
#include "postgres.h"

#include "fmgr.h"

#include "hooks.h"
#include "nodes/adaptive/exec/consumers.h"
#include "support/compat.h"
#include "support/settings.h"

PG_MODULE_MAGIC;

void
_PG_init(void)
{
	gj_define_settings();
	gj_install_hooks();
	gj_watch_fetches();
}
