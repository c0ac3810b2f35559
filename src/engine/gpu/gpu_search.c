/*
 * gpu_search.c
 *		Opens and lists GPUs, and reads and leaves the marks of common/gpu_marks.h.
 */
#include "engine/gpu/gpu_search.h"

#include "common/gpu_marks.h"
#include "engine/gpu/gpu.h"

static const GjDeviceInfo hung = {
	.kind = GJ_DEVICE_GPU,
	.reason = "The GPU stopped answering, and is left alone for ten times gpujoin.engine_timeout.",
};

/* Marks the GPU absent or present. One that is full or has faulted may serve the next join. */
static void
note_search(bool found_usable)
{
	gj_mark_gpu_absent(!found_usable && gj_gpu_count() == 0);
}

void
gj_begin_gpu_search(void)
{
	if (!gj_gpu_is_built_in())
		note_search(false);
}

bool
gj_open_gpu(GjDevice wanted, GjDeviceInfo *info)
{
	if (gj_gpu_ready())
		return gj_gpu_start(info);
	if (wanted != GJ_DEVICE_GPU && gj_gpu_is_marked_hung())
	{
		*info = hung;
		return false;
	}
	note_search(gj_gpu_start(info));
	if (info->usable)
		gj_mark_gpu_hung(0);
	return info->usable;
}

int
gj_list_gpus(GjDeviceInfo *list, int room)
{
	bool found_usable = false;
	int count;

	if (!gj_gpu_ready() && gj_gpu_is_marked_hung())
	{
		list[0] = hung;
		return 1;
	}
	count = gj_gpu_list(list, room);
	for (int i = 0; i < count; i++)
		found_usable |= list[i].usable;
	note_search(found_usable);
	return count;
}
