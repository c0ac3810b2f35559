/*
 * recheck.h
 *		gj_distance() of many pairs, bit for bit. kernel_set.h includes this.
 */

/* Callers pass constants for some of the format, so that the distance's loops vectorize. */
KERNEL_INLINE void
recheck_as(GjFormat format, bool grouped, GjOrders orders, const GjDoubt *doubts, int count,
		   double *distances)
{
	for (int i = 0; i < count; i++)
	{
		const void *a = gj_record_position(grouped, orders.probe->records[doubts[i].probe]);
		const void *b = gj_record_position(grouped, orders.build->records[doubts[i].build]);

		if (gj_metric_is(format.metric, GJ_COSINE))
			distances[i] =
				gj_cosine(format.element, format.dims, a, orders.probe->lengths[doubts[i].probe], b,
						  orders.build->lengths[doubts[i].build]);
		else
			distances[i] = gj_distance_as(false, format.element, format, a, b);
	}
}

static __attribute__((noinline)) double
distance_of_places(GjFormat format, const void *a, const void *b)
{
	return gj_distance(format, a, b);
}

typedef struct Angles
{
	double degrees[GJ_RECHECK_PAIRS];
	double sin[GJ_RECHECK_PAIRS];
	double cos[GJ_RECHECK_PAIRS];
} Angles;

KERNEL_INLINE void
put_sines(Angles *angles, int i, GjSinCos sines)
{
	angles->sin[i] = sines.sin;
	angles->cos[i] = sines.cos;
}

/* Sets the sines and cosines of the angles. Those of near places are small and need no reducing. */
static TARGET __attribute__((noinline)) void
find_sines(Angles *angles, int count)
{
	int64_t large = 0;

	for (int i = 0; i < count; i++)
		large += (angles->degrees[i] > 45) | (angles->degrees[i] < 0);
	if (large > 0)
		for (int i = 0; i < count; i++)
			put_sines(angles, i, gj_sincos_degrees(angles->degrees[i]));
	else
		for (int i = 0; i < count; i++)
			put_sines(angles, i, gj_sincos_small(fabs(angles->degrees[i])));
}

KERNEL_INLINE GjSinCos
sines_at(const Angles *angles, int i)
{
	return (GjSinCos){angles->sin[i], angles->cos[i]};
}

/* The steps of gj_great_circle() that follow gj_gaps(). */
KERNEL_INLINE void
measure_on_sphere(double radian, const Angles *lon, const Angles *lat, const Angles *mean,
				  int count, double *distances)
{
	int64_t large = 0;
	Angles half;

	for (int i = 0; i < count; i++)
		put_sines(&half, i, gj_half_angle(sines_at(lon, i), sines_at(lat, i), sines_at(mean, i)));
	for (int i = 0; i < count; i++)
	{
		double tangent = half.sin[i] / half.cos[i];

		large += tangent > GJ_SMALL_TANGENT;
		distances[i] = radian * (2 * gj_atan_small(tangent));
	}
	for (int i = 0; large > 0 && i < count; i++)
		distances[i] = radian * (2 * gj_first_quadrant_angle(half.sin[i], half.cos[i]));
}

/* The distances of places, in loops that vectorize and are short enough to overlap. */
KERNEL_INLINE void
recheck_places(GjElement element, const GjJoin *join, GjOrders orders, const GjDoubt *doubts,
			   int count, double *distances)
{
	GjSpheroid spheroid = gj_spheroid_of(join->format);
	bool grouped = join->grouped;
	Angles lon, lat, mean;

	for (int i = 0; i < count; i++)
	{
		const void *a = gj_record_position(grouped, orders.probe->records[doubts[i].probe]);
		const void *b = gj_record_position(grouped, orders.build->records[doubts[i].build]);
		double lat_a = gj_coordinate(element, a, 1);
		double lat_b = gj_coordinate(element, b, 1);

		lat.degrees[i] = fabs(lat_a - lat_b) * 0.5;
		mean.degrees[i] = (lat_a + lat_b) * 0.5;
		lon.degrees[i] =
			gj_longitude_gap(gj_coordinate(element, a, 0), gj_coordinate(element, b, 0)) * 0.5;
	}
	find_sines(&lon, count);
	find_sines(&lat, count);
	find_sines(&mean, count);
	if (gj_metric_is(join->format.metric, GJ_GREAT_CIRCLE))
	{
		measure_on_sphere(gj_radian(join->format.metric), &lon, &lat, &mean, count, distances);
		return;
	}

	/* This settles the near pairs of metric spheroid. Any other pair is measured on its own. */
	for (int i = 0; i < count; i++)
		distances[i] = gj_short_geodesic(
			spheroid, (GjGaps){sines_at(&lon, i), sines_at(&lat, i), sines_at(&mean, i)});
	for (int i = 0; i < count; i++)
		if (distances[i] < 0 || join->format.metric != GJ_METRIC_SPHEROID)
			distances[i] = distance_of_places(
				join->format, gj_record_position(grouped, orders.probe->records[doubts[i].probe]),
				gj_record_position(grouped, orders.build->records[doubts[i].build]));
}

static TARGET void
recheck(const GjJoin *join, GjOrders orders, const GjDoubt *doubts, int count, double *distances)
{
	GjFormat format = join->format;
	bool is_euclidean = gj_space_norm(format.metric) == GJ_NORM_L2 &&
						gj_metric_is(format.metric, GJ_ONE_SUM) &&
						!gj_metric_is(format.metric, GJ_BY_DIRECTION);

#define RECHECK(...)                                                                               \
	recheck_as((GjFormat){__VA_ARGS__}, join->grouped, orders, doubts, count, distances)
	if (gj_metric_on_globe(format.metric) && format.element == GJ_ELEMENT_F64)
		recheck_places(GJ_ELEMENT_F64, join, orders, doubts, count, distances);
	else if (gj_metric_on_globe(format.metric))
		recheck_places(format.element, join, orders, doubts, count, distances);
	else if (is_euclidean && format.element == GJ_ELEMENT_F64 && format.dims == 2)
		RECHECK(GJ_METRIC_L2, GJ_ELEMENT_F64, 2);
	else if (format.element == GJ_ELEMENT_F32)
		RECHECK(format.metric, GJ_ELEMENT_F32, format.dims);
	else if (format.element == GJ_ELEMENT_F16)
		RECHECK(format.metric, GJ_ELEMENT_F16, format.dims);
	else
		RECHECK(format.metric, GJ_ELEMENT_F64, format.dims);
}
