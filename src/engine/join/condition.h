/*
 * condition.h
 *		What a pair must satisfy beside eps: equal groups, related keys, a band, a row's own radii.
 *
 * The first functions turn a job's flags into fields of GjJoin. The others read a record's group,
 * key, band and radii, test them, and say which shortcuts the condition allows a matcher.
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
	if ((spec->flags & GJ_BANDED) != 0)
		join->band_offset = join->stride - gj_trailer_bytes(spec->flags);
	if ((spec->flags & GJ_KEYED) != 0)
		join->key_offset = join->stride - gj_key_from_end(spec->flags);
	if ((spec->flags & GJ_ROW_SURE) != 0)
		join->sure_offset = join->stride - gj_sure_from_end(spec->flags);
	if ((spec->flags & GJ_ROW_RADIUS) != 0)
		join->radius_offset = join->stride - sizeof(double);
}

GJ_INLINE int64_t
gj_record_group(bool grouped, const char *record)
{
	return grouped ? ((const int64_t *) record)[1] : 0;
}

GJ_INLINE int64_t
gj_record_key(const GjJoin *join, const char *record)
{
	return *(const int64_t *) (record + join->key_offset);
}

/* The band of a record. The join's band_offset must not be 0. */
GJ_INLINE const GjBand *
gj_record_band(const GjJoin *join, const char *record)
{
	return (const GjBand *) (record + join->band_offset);
}

/* In a counted join, whether a match of this probe record is counted instead of returned. */
GJ_INLINE bool
gj_record_is_sure(const GjJoin *join, const char *record, double distance)
{
	return join->sure_offset == 0 || distance < *(const double *) (record + join->sure_offset);
}

/* The eps of a probe record: its own radius, or else the join's. */
GJ_INLINE double
gj_record_eps(const GjJoin *join, const char *record)
{
	return join->radius_offset != 0 ? *(const double *) (record + join->radius_offset) : join->eps;
}

/* GJ_JOB_COUNTS: whether each probe row comes upon itself in the build, and must not count that. */
GJ_INLINE bool
gj_join_meets_itself(const GjJoin *join)
{
	return !join->symmetric && join->relation == GJ_RELATION_DIFFERENT;
}

/* GJ_JOB_NEAREST: whether the distance of a pair may be found once, and serve both of its rows. */
GJ_INLINE bool
gj_join_is_mutual(const GjJoin *join)
{
	return join->probe.chunks == join->build.chunks && join->relation == GJ_RELATION_DIFFERENT &&
		   join->band_offset == 0 && gj_join_uses(join, GJ_TECHNIQUE_UNICOMP);
}

GJ_INLINE bool
gj_relation_holds(GjRelation relation, int64_t probe_key, int64_t build_key)
{
	return relation == GJ_RELATION_LESS ? probe_key < build_key
										: relation == GJ_RELATION_ANY || probe_key != build_key;
}

/* Has no branch, since among the candidates of a bucket one would go either way at random. */
GJ_INLINE bool
gj_band_holds(const GjBand *probe, const GjBand *build)
{
	return (probe->bucket == build->bucket) & (probe->low <= build->value) &
		   (build->value <= probe->high);
}

/* Whether two records are in the join's relation, and in its band if it has one. */
GJ_INLINE bool
gj_records_related(const GjJoin *join, const char *probe, const char *build)
{
	return gj_relation_holds(join->relation, gj_record_key(join, probe),
							 gj_record_key(join, build)) &
		   (join->band_offset == 0 ||
			gj_band_holds(gj_record_band(join, probe), gj_record_band(join, build)));
}

/* Whether a probe record can match nothing, so that a matcher may give it the least radius. */
GJ_INLINE bool
gj_band_is_empty(const GjBand *probe)
{
	return probe->low > probe->high;
}

/* Under GJ_SHAPES_NEAREST a distance's sign is a mark. This moves it to the id, out of the rank. */
GJ_INLINE void
gj_prepare_for_ranking(const GjJoin *join, int64_t *id, double *distance)
{
	if (join->shape_test != GJ_SHAPES_NEAREST)
		return;
	*id = (int64_t) ((uint64_t) *id << 1 | (copysign(1.0, *distance) < 0));
	*distance = fabs(*distance);
}

/* The match of a probe row and what gj_prepare_for_ranking() has made. */
GJ_INLINE GjMatch
gj_unranked_match(const GjJoin *join, int64_t probe_id, int64_t id, double distance)
{
	GjMatch match = {probe_id, id, distance};

	if (join->shape_test == GJ_SHAPES_NEAREST)
	{
		match.right_id = (int64_t) ((uint64_t) id >> 1);
		match.distance = (id & 1) != 0 ? -distance : distance;
	}
	return match;
}

/* How many results one matching pair gives: 2 if it is found once and returned both ways round. */
GJ_INLINE int
gj_join_results_per_pair(const GjJoin *join)
{
	return join->symmetric && join->relation == GJ_RELATION_DIFFERENT ? 2 : 1;
}

/* The relation to test on each candidate. A symmetric join meets its own by how it pairs rows. */
GJ_INLINE GjRelation
gj_join_tested_relation(const GjJoin *join)
{
	return join->symmetric ? GJ_RELATION_ANY : join->relation;
}

/* Whether a probe row can skip all build rows whose keys are not above its own. */
GJ_INLINE bool
gj_join_prunes_by_key(const GjJoin *join)
{
	return gj_join_tested_relation(join) == GJ_RELATION_LESS;
}

#endif
