/*
 * gpujoin.c
 *		What happens when the library is loaded.
 *
 * Nothing here needs preloading, and nothing here starts the engine.
 */
#include "postgres.h"

#include "fmgr.h"

#include "executor/distance/join.h"
#include "executor/hash/join.h"
#include "executor/knn/knn_join.h"
#include "executor/read_plan.h"
#include "executor/release.h"
#include "functions/hidden_table.h"
#include "functions/join_scan.h"
#include "planner/citus.h"
#include "planner/aggregate/hook.h"
#include "planner/distance/path.h"
#include "planner/hash/path.h"
#include "planner/join_scan_path.h"
#include "planner/knn/path.h"
#include "planner/knn/scalar.h"
#include "settings.h"

PG_MODULE_MAGIC;

#if PG_VERSION_NUM < 160000
void _PG_init(void);
#endif

void
_PG_init(void)
{
	gj_define_settings();
	gj_install_read_hook();
	gj_install_release_hook();
	gj_install_hidden_table_hook();
	gj_install_join_scan_hook();
	gj_install_distance_join_hook();
	gj_install_knn_join_hook();
	gj_install_knn_scalar_hook();
	gj_install_citus_hook();
	gj_install_aggregate_hook();
	gj_install_hash_join_hook(); /* last, because it gives way to the others' paths */
	RegisterCustomScanMethods(&gj_join_scan_methods);
	RegisterCustomScanMethods(&gj_knn_join_methods);
	RegisterCustomScanMethods(&gj_distance_join_methods);
	RegisterCustomScanMethods(&gj_hash_join_methods);
}
