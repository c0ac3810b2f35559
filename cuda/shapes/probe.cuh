/*
 * probe.cuh
 *		A layer of probe rows before an index, and measuring one pair of their rows.
 */
#pragma once

#include "cuda/shapes/index.cuh"

namespace gj
{

/* What a kernel needs of a probe. Its join points to host memory, which it must not follow. */
struct ProbeView
{
	GjJoin join;
	IndexView index;
	LayerView layer;
	const uint32_t *row_at; /* by place along the curve */

	/* *point must outlast the result. */
	__device__ GjShapeProbe probe(uint32_t row, GjPointShape *point) const
	{
		return gj_shape_probe(nullptr, &join, &layer.space, layer.record(row),
							  layer.shape(row, point));
	}

	__device__ float limit(const GjShapeProbe &probe) const
	{
		return gj_probe_gap_limit(&probe, index.largest_size);
	}

	__device__ Entries entries_for(uint32_t row) const
	{
		if (join.band_offset != 0 && gj_band_is_empty(gj_record_band(&join, layer.record(row))))
			return {1, 0};
		return index.entries_of(layer.group(row));
	}

	__device__ bool relates(uint32_t row, uint32_t build_row) const
	{
		return (join.relation == GJ_RELATION_ANY && join.band_offset == 0) ||
			   gj_records_related(&join, layer.record(row), index.layer.record(build_row));
	}

	/* The distance of a pair that matches, or else NaN. It means nothing if the effort is spent. */
	__device__ double measure(const GjShapeProbe &probe, uint32_t row, uint32_t build_row) const
	{
		GjPointShape point;
		GjPairQuestion question;
		double distance;

		if (probe.shape->size == 0 && index.layer.is_point(build_row))
		{
			distance =
				gj_distance_of_points(&join, layer.record(row), index.layer.record(build_row));
			return distance <= probe.eps ? distance : NAN;
		}

		const GjShape *build = index.layer.shape(build_row, &point);

		return gj_pair_question(&probe, build, &question) &&
					   gj_pair_verdict(&probe, build, &question,
									   gj_measure_pair(&question, probe.shape, build), &distance)
				   ? distance
				   : NAN;
	}
};

/* In these, the context's probe side is what the view's layer has. It is share of the run's work.
 */

/* Publishes the pairs within eps, their counts or their links. In within.cu. */
void probe_within(Context &context, const ProbeView &view, double share);

/* Publishes the nearest, and returns the rows that it leaves to the CPU. In nearest.cu. */
std::vector<uint32_t> probe_nearest(Context &context, const ProbeView &view, double share);

} // namespace gj
