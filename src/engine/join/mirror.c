/*
 * mirror.c
 *		Turns pairs round, and counts the copies that it adds.
 */
#include "engine/join/mirror.h"

#include "engine/runtime/writer.h"

void
gj_mirror_pairs(void *context, const void *rows, int64_t count)
{
	const GjMirror *mirror = context;
	bool both_ways = mirror->relation == GJ_RELATION_DIFFERENT;
	GjWriter writer = gj_writer(mirror->run, sizeof(GjMatch));

	for (const GjMatch *match = rows; match < (const GjMatch *) rows + count; match++)
	{
		GjMatch swapped = {match->right_id, match->left_id, match->distance};

		if (both_ways || match->left_id < match->right_id)
			gj_writer_put(&writer, match);
		if (both_ways || match->left_id > match->right_id)
			gj_writer_put(&writer, &swapped);
	}
	if (both_ways)
		gj_run_count(mirror->run, 0, 0, count);
	gj_writer_finish(&writer);
}
