/*
 * protocol.c
 *		The names that users know the protocol's enumerations by.
 */
#include "common/protocol.h"

#include <assert.h>

static_assert(offsetof(GjRequest, version) == 0 && offsetof(GjReply, version) == 0,
			  "programs of any two versions must find each other's version");
static_assert(GJ_TECHNIQUE_COUNT <= 32, "GjSpec.disabled has a bit for each technique");
static_assert(sizeof(GjBand) == 4 * sizeof(int64_t), "a record is copied word by word");
static_assert(offsetof(GjCount, id) == 0, "a GjCount is also a record, which begins with its id");

const char *const gj_device_names[GJ_DEVICE_COUNT] = {
	[GJ_DEVICE_AUTO] = "auto",
	[GJ_DEVICE_GPU] = "gpu",
	[GJ_DEVICE_CPU] = "cpu",
};

const char *const gj_method_names[GJ_METHOD_SEGMENTS + 1] = {
	[GJ_METHOD_AUTO] = "auto", [GJ_METHOD_GRID] = "grid", [GJ_METHOD_DIRECTORY] = "directory",
	[GJ_METHOD_SCAN] = "scan", [GJ_METHOD_HASH] = "hash", [GJ_METHOD_SEGMENTS] = "segments",
};

const char *const gj_technique_names[GJ_TECHNIQUE_COUNT] = {
	[GJ_TECHNIQUE_UNICOMP] = "unicomp",
	[GJ_TECHNIQUE_THREADS_PER_POINT] = "threads_per_point",
	[GJ_TECHNIQUE_SORTBYWL] = "sortbywl",
	[GJ_TECHNIQUE_WORKQUEUE] = "workqueue",
	[GJ_TECHNIQUE_STREAMS] = "streams",
	[GJ_TECHNIQUE_CHOOSE_DIMS] = "choose_dims",
	[GJ_TECHNIQUE_REORDER] = "reorder",
	[GJ_TECHNIQUE_SORTIDU] = "sortidu",
	[GJ_TECHNIQUE_SHORTC] = "shortc",
	[GJ_TECHNIQUE_PRODUCT_FILTER] = "product_filter",
	[GJ_TECHNIQUE_WGMMA] = "wgmma",
	[GJ_TECHNIQUE_AVX512] = "avx512",
	[GJ_TECHNIQUE_AVX2] = "avx2",
	[GJ_TECHNIQUE_HYBRID] = "hybrid",
	[GJ_TECHNIQUE_UVA] = "uva",
	[GJ_TECHNIQUE_RESULT_CACHE] = "result_cache",
	[GJ_TECHNIQUE_SELF_PROBE] = "self_probe",
	[GJ_TECHNIQUE_BANDS] = "bands",
	[GJ_TECHNIQUE_PROJECTION] = "projection",
	[GJ_TECHNIQUE_SKETCH] = "sketch",
	[GJ_TECHNIQUE_OVERLAP] = "overlap",
	[GJ_TECHNIQUE_WEIGHING] = "weighing",
};

const char *const gj_phase_names[GJ_PHASE_COUNT] = {
	[GJ_PHASE_PLAN] = "Plan",
	[GJ_PHASE_UPLOAD] = "Upload",
	[GJ_PHASE_BUILD] = "Build",
	[GJ_PHASE_MATCH] = "Match",
};
