/*
 * condition.h
 *		What a pair must satisfy beside eps: equal groups, a relation of keys, a row's own radii.
 *
 * This turns a job's flags into the GjJoin fields that say so, and places them in the record.
 */
#ifndef GPUJOIN_ENGINE_JOIN_CONDITION_H
#define GPUJOIN_ENGINE_JOIN_CONDITION_H

#include "engine/join/join.h"

/* What a pair's keys must satisfy. In a record without a key, the id stands for it. */
static inline GjRelation
gj_condition_relation(const GjSpec *spec)
{
	bool self = (spec->flags & GJ_SELF_JOIN) != 0;

	if ((spec->flags & GJ_KEYS_LESS) != 0 ||
		(self && spec->kind == GJ_JOB_PAIRS && (spec->flags & GJ_BOTH_DIRECTIONS) == 0))
		return GJ_RELATION_LESS;
	return self || (spec->flags & (GJ_EXCLUDE_SAME_ID | GJ_KEYS_DIFFERENT)) != 0
			   ? GJ_RELATION_DIFFERENT
			   : GJ_RELATION_ANY;
}

/* The size of a record whose position has dims dimensions, with the condition's fields. */
static inline size_t
gj_condition_record_bytes(const GjSpec *spec, int32_t dims)
{
	return gj_record_bytes((spec->flags & GJ_GROUPED) != 0, spec->element, dims) +
		   (dims > 0 ? gj_trailer_bytes(spec->flags) : 0);
}

/* Sets join's stride and the offsets of the condition's fields, once its dimensions are known. */
static inline void
gj_condition_set_offsets(const GjSpec *spec, GjJoin *join)
{
	join->stride = gj_condition_record_bytes(spec, join->format.dims);
	if ((spec->flags & GJ_KEYED) != 0)
		join->key_offset = join->stride - gj_trailer_bytes(spec->flags);
	if ((spec->flags & GJ_ROW_SURE) != 0)
		join->sure_offset = join->stride - gj_trailer_bytes(spec->flags & ~GJ_KEYED);
	if ((spec->flags & GJ_ROW_RADIUS) != 0)
		join->radius_offset = join->stride - sizeof(double);
}

#endif
