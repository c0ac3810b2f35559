/*
 * pruner.cu
 *		Searches the directory: for the tiles near a tile, and for the tile nearest to a row.
 */
#include "cuda/runtime/warp.cuh"
#include "cuda/tiles/directory.cuh"

namespace gj
{
namespace
{

/* A scan with this many tiles samples them in twos, since wgmma takes as long for one. */
constexpr uint32_t PAIRED_TILES = 256;

__device__ __forceinline__ double
gap_between(Interval a, Interval b)
{
	return fmax(fmax(a.low - b.high, b.low - a.high), 0.0);
}

/* Distances between boxes, in the images' units. */
struct Ruler
{
	explicit Ruler(const Context &context)
		: dims(context.plan.directory_dims), norm(gj_space_norm(context.join.format.metric)),
		  scale(context.plan.scale)
	{
	}

	/* The first box is given as interval(axis). */
	template <typename IntervalOf>
	__device__ __forceinline__ double distance(IntervalOf interval, BoxView boxes,
											   uint32_t box) const
	{
		double sum = 0;

#pragma unroll
		for (int k = 0; k < GJ_MAX_DIRECTORY_DIMS; k++)
		{
			if (k == dims)
				break;
			sum = gj_norm_add(
				norm, sum, fmin(gap_between(interval(k), boxes.at(k, box)) * scale, GJ_WIDE_LIMIT));
		}
		return gj_norm_finish(norm, sum);
	}

	int dims;
	GjNorm norm;
	double scale;
};

struct Lister
{
	Ruler ruler;
	BoxView probe_tiles;
	BoxView build_tiles;
	BoxView build_runs;
	const double *reaches;
	bool symmetric;
	bool keys_ascend;
	uint32_t every;
	uint32_t except;
	uint32_t together; /* neighbouring tiles, which every and except count as one */

	/* Keys were rounded to doubles, so only a strict order between those says anything. */
	__device__ bool near(uint32_t tile, BoxView boxes, uint32_t box) const
	{
		int group = ruler.dims + GROUP_AXIS;
		int key = ruler.dims + KEY_AXIS;

		if (gap_between(probe_tiles.at(group, tile), boxes.at(group, box)) > 0 ||
			(keys_ascend && probe_tiles.at(key, tile).low > boxes.at(key, box).high))
			return false;
		return ruler.dims == 0 || ruler.distance([&](int k) { return probe_tiles.at(k, tile); },
												 boxes, box) <= reaches[tile];
	}

	/*
	 * Neighbouring slots share a run, and after 32 of them the probe tiles come round again. So the
	 * tiles that are being worked on at one time fit in the L2 cache.
	 */
	__device__ Item item(uint64_t slot) const
	{
		uint32_t run = slot / WARP % build_runs.count;
		Item item = {uint32_t(slot / WARP / build_runs.count * WARP + slot % WARP), run * RUN_TILES,
					 0};
		uint32_t begin = max(item.first_build_tile, symmetric ? item.probe_tile : 0);
		uint32_t end = min(item.first_build_tile + RUN_TILES, build_tiles.count);
		uint32_t first = round_up(begin / together, every);

		if (item.probe_tile >= probe_tiles.count || begin >= end || first * together >= end ||
			!near(item.probe_tile, build_runs, run))
			return item;
		for (uint32_t unit = first; unit * together < end; unit += every)
			for (uint32_t tile = max(unit * together, begin);
				 tile < min((unit + 1) * together, end); tile++)
				if ((except == 0 || unit % except != 0) && near(item.probe_tile, build_tiles, tile))
					item.build_tiles |= 1u << tile % RUN_TILES;
		return item;
	}
};

/* The box in a range that is nearest to a point. */
__device__ __forceinline__ uint32_t
nearest_box(Ruler ruler, const double (&point)[GJ_MAX_DIRECTORY_DIMS], BoxView boxes, Range range)
{
	uint32_t best = range.begin;
	double least = INFINITY;

	for (uint32_t box = range.begin; box < range.end && least > 0; box++)
	{
		double distance = ruler.distance(
			[&](int k) {
				return Interval{point[k], point[k]};
			},
			boxes, box);

		if (distance < least)
		{
			least = distance;
			best = box;
		}
	}
	return best;
}

} // namespace

Pruner::Pruner(Context &context, const DirectorySide &probe, const DirectorySide &build)
	: context(context), probe(probe), build(build),
	  reaches(context, context.plan.directory_dims > 0 ? probe.tile_count() : 0)
{
}

uint64_t
Pruner::slot_count() const
{
	uint32_t sweeps = ceil_div(std::min(probe.side.count(), pass.front), SWEEP_ROWS);

	return uint64_t(sweeps) * WARP * build.runs().count;
}

void
Pruner::aim(const Pass &next)
{
	Ruler ruler(context);
	GjFormat format = context.join.format;
	uint32_t count = probe.side.count();
	Radii radii = next.eps;
	double *reach = reaches;

	pass = next;
	for_each(context.stream, reaches.size(),
			 [=] __device__(uint32_t tile)
			 {
				 double eps = -1;

				 for (uint32_t place = tile * TILE_ROWS; place < min(count, (tile + 1) * TILE_ROWS);
					  place++)
					 eps = fmax(eps, radii[place]);
				 reach[tile] = eps < 0 ? -1
									   : gj_gap_out_above(gj_image_radius(format, eps, ruler.scale),
														  0, ruler.dims, GJ_DOUBLE_UNIT);
			 });
}

void
Pruner::list(const Stream &stream, uint64_t first_slot, uint32_t slots, Item *items,
			 uint32_t *listed) const
{
	const GjJoin &join = context.join;
	Lister lister = {Ruler(context),
					 probe.tiles(),
					 build.tiles(),
					 build.runs(),
					 reaches,
					 join.symmetric || pass.triangle,
					 gj_join_prunes_by_key(&join),
					 pass.every,
					 pass.except,
					 context.plan.directory_dims == 0 && !join.grouped &&
							 build.tile_count() >= PAIRED_TILES
						 ? 2u
						 : 1u};

	for_each(stream, round_up<uint32_t>(slots, WARP),
			 [=] __device__(uint32_t index)
			 {
				 Item item = index < slots ? lister.item(first_slot + index) : Item{};
				 uint32_t full = __ballot_sync(ALL_LANES, item.build_tiles != 0);

				 if (full == 0)
					 return;

				 uint32_t at = warp_reserve(listed, __popc(full)) + lanes_before(full);

				 if (item.build_tiles != 0)
					 items[at] = item;
			 });
}

Array<uint32_t>
Pruner::find_homes() const
{
	Ruler ruler(context);
	SideView probes = probe.side.view();
	SideView builds = build.side.view();
	BoxView tiles = build.tiles();
	BoxView runs = build.runs();
	Array<int> axis_list(context, context.plan.axes, ruler.dims);
	Array<uint32_t> homes(context, ruler.dims > 0 ? probes.count : 0);
	const int *axes = axis_list;
	uint32_t *home = homes;

	for_each(context.stream, homes.size(),
			 [=] __device__(uint32_t place)
			 {
				 uint32_t row = probes.row_at[place];
				 Range group = builds.places_of(probes.group(row));
				 Range of_tiles = {group.begin / TILE_ROWS, ceil_div(group.end, TILE_ROWS)};
				 GjPoint at = probes.point(row);
				 double point[GJ_MAX_DIRECTORY_DIMS];

#pragma unroll
				 for (int k = 0; k < GJ_MAX_DIRECTORY_DIMS; k++)
					 point[k] = k < ruler.dims ? gj_point_at(probes.format, &at, axes[k]) : 0;

				 uint32_t run =
					 nearest_box(ruler, point, runs,
								 {of_tiles.begin / RUN_TILES, ceil_div(of_tiles.end, RUN_TILES)});
				 Range of_run = {max(of_tiles.begin, run * RUN_TILES),
								 min(of_tiles.end, (run + 1) * RUN_TILES)};

				 home[place] = nearest_box(ruler, point, tiles, of_run) * TILE_ROWS + TILE_ROWS / 2;
			 });
	return homes;
}

} // namespace gj
