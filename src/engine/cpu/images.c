/*
 * images.c
 *		Making images, and turning the bounds of bounds.h into thresholds.
 */
#include "engine/cpu/images.h"

#include <assert.h>

#include "engine/runtime/parallel.h"

#define PREFETCH_ROWS 8

/* More roundings than there are in making a GjTieBound, narrowing it and using it. */
#define TIE_ROUNDINGS 32

/* The slots of one image. */
typedef struct Slots
{
	char *first;
	size_t stride;
	bool wide;
} Slots;

typedef struct PanelWork
{
	const GjFrame *frame;
	const GjOrder *order;
	GjPanels *panels;
} PanelWork;

/* A kernel reads up to two panels past the start of the one that holds the last row. */
static int64_t
padded_rows(const GjFrame *frame, int64_t rows)
{
	int64_t panel_rows = GJ_LINE_BYTES / frame->slot_bytes;

	return ((rows - 1) / panel_rows + 2) * panel_rows;
}

size_t
gj_panels_bytes(const GjFrame *frame, int64_t rows)
{
	return (size_t) padded_rows(frame, rows) * frame->build_slots * frame->slot_bytes;
}

static size_t
columns_bytes(const GjFrame *frame)
{
	return (size_t) frame->tile_rows * (frame->box_axes + 1) * frame->slot_bytes;
}

static size_t
sizes_bytes(const GjFrame *frame)
{
	return (size_t) frame->tile_rows * (frame->stages + 1) * sizeof(GjImageSize);
}

static size_t
packet_bytes(const GjFrame *frame)
{
	return frame->packets ? (size_t) frame->axes * GJ_LINE_BYTES : 0;
}

size_t
gj_tile_bytes(const GjFrame *frame)
{
	return packet_bytes(frame) + columns_bytes(frame) + sizes_bytes(frame) +
		   (size_t) (frame->tile_rows + 1) * frame->probe_slots * frame->slot_bytes;
}

GjTile
gj_tile_at(const GjFrame *frame, char *memory)
{
	char *columns = memory + packet_bytes(frame);
	GjTile tile = {.packet = memory,
				   .columns = columns,
				   .sizes = (GjImageSize *) (columns + columns_bytes(frame)),
				   .slots = columns + columns_bytes(frame) + sizes_bytes(frame)};
	size_t image_bytes = (size_t) frame->probe_slots * frame->slot_bytes;

	/* A slot with every bit set is a NaN. */
	memset(tile.columns, 0, columns_bytes(frame));
	memset(tile.slots + frame->tile_rows * image_bytes, 0xff, image_bytes);
	return tile;
}

GJ_INLINE double
axis_of(const GjPlan *plan, GjFormat format, const GjPoint *point, int index)
{
	int axis = plan->axes[index];

	return gj_image_at(gj_point_at(format, point, axis), plan->centre[axis], plan->scale,
					   GJ_WIDE_LIMIT);
}

void
gj_image_axes(const GjFrame *frame, const GjPoint *point, double *values)
{
	for (int i = 0; i < frame->box_axes; i++)
		values[i] = axis_of(frame->plan, frame->join->format, point, i);
}

/* Stores a value, and returns it as it was stored. */
GJ_INLINE double
put(Slots slots, int slot, double value)
{
	char *at = slots.first + slot * slots.stride;

	return slots.wide ? (*(double *) at = value) : (*(float *) at = (float) value);
}

static double
get(Slots slots, int slot)
{
	const char *at = slots.first + slot * slots.stride;

	return slots.wide ? *(const double *) at : *(const float *) at;
}

static void
put_below(Slots slots, int slot, double value)
{
	put(slots, slot, slots.wide ? value : gj_float_below(value));
}

static void
put_above(Slots slots, int slot, double value)
{
	put(slots, slot, slots.wide ? value : gj_float_above(value));
}

static double
unit_of(const GjFrame *frame)
{
	return frame->slot_bytes == sizeof(double) ? GJ_DOUBLE_UNIT : GJ_FLOAT_UNIT;
}

/* A distance as the sum that a filter of differences compares. */
static double
as_sum(const GjFrame *frame, double distance)
{
	return frame->norm == GJ_NORM_L2 && distance > 0 ? distance * distance : distance;
}

static double
out_above(const GjFrame *frame, double radius, double length, int axes)
{
	return as_sum(frame, gj_gap_out_above(radius, length, axes, unit_of(frame)));
}

/* Stores axes begin to end of a point's image, and adds them to *size. */
GJ_INLINE void
put_axes_as(const GjFrame *frame, GjFormat format, GjPoint point, Slots slots, int begin, int end,
			GjImageSize *size)
{
	const GjPlan plan = *frame->plan;
	GjImageSums sums = size->sums;
	double total = 0;
	double largest = 0;

	for (int i = begin; i < end; i++)
	{
		double exact = axis_of(&plan, format, &point, i);
		double value = put(slots, i, exact);

		sums.squared += value * value;
		sums.moved += (value - exact) * (value - exact);
		total += fabs(value);
		largest = fabs(value) > largest ? fabs(value) : largest;
	}
	sums.clamped |= largest >= GJ_WIDE_LIMIT;
	size->sums = sums;
	if (frame->norm == GJ_NORM_L1)
		size->length += total;
	else if (frame->norm == GJ_NORM_LINF)
		size->length = largest > size->length ? largest : size->length;
	else
		size->length = sqrt(sums.squared);
}

/* put_axes_as(), with the commonest element types as constants. */
GJ_INLINE void
put_axes(const GjFrame *frame, const GjPoint *point, Slots slots, int begin, int end,
		 GjImageSize *size)
{
	GjFormat format = frame->join->format;
	Slots floats = {slots.first, slots.stride, false};

	if (gj_metric_on_globe(format.metric) || slots.wide || format.element == GJ_ELEMENT_F16)
		put_axes_as(frame, format, *point, slots, begin, end, size);
	else if (format.element == GJ_ELEMENT_F32)
		put_axes_as(frame, (GjFormat){.element = GJ_ELEMENT_F32}, *point, floats, begin, end, size);
	else
		put_axes_as(frame, (GjFormat){.element = GJ_ELEMENT_F64}, *point, floats, begin, end, size);
}

static int
stage_end(const GjFrame *frame, int stage)
{
	return (int) gj_least((stage + 1) * frame->stage_axes, frame->axes);
}

static GjProductBound
product_bound(const GjFrame *frame, int stage)
{
	return (GjProductBound){frame->norm, gj_summing_error(stage_end(frame, stage), unit_of(frame)),
							frame->plan->balance};
}

/* put_image() under a projection, whose floats need only be clamped. */
static void
put_projection(const GjFrame *frame, const GjOrder *order, int64_t row, Slots slots,
			   GjImageSize *by_stage)
{
	const float *axes = order->projected + row * frame->axes;
	GjImageSums image = gj_float_image_sums(order->image_lengths[row]);
	double squared = 0;

	for (int stage = 0, i = 0; stage < frame->stages; stage++)
	{
		for (; i < stage_end(frame, stage); i++)
		{
			double value = put(slots, i, gj_image_at(axes[i], 0, 1, GJ_WIDE_LIMIT));

			squared += value * value;
			image.clamped |= fabs(value) == GJ_WIDE_LIMIT;
		}
		by_stage[stage] = (GjImageSize){gj_projected_sums(frame->plan->projection, image, squared)};
	}
}

/*
 * Stores the axes of a row's image, and in by_stage its size after each stage. Returns its point.
 */
GJ_INLINE GjPoint
put_image(const GjFrame *frame, const GjOrder *order, int64_t row, Slots slots,
		  GjImageSize *by_stage)
{
	GjImageSize size = {0};
	GjPoint point;

	if (row + PREFETCH_ROWS < order->count)
		__builtin_prefetch(order->records[row + PREFETCH_ROWS] + sizeof(int64_t));
	point = gj_order_point(order, frame->join->format, frame->join->grouped, row);
	if (order->projected != NULL)
	{
		put_projection(frame, order, row, slots, by_stage);
		return point;
	}
	for (int i = 0; frame->fold == GJ_FOLD_BITS && i < frame->axes; i++)
		memcpy(slots.first + i * slots.stride, (const uint32_t *) point.position + i,
			   sizeof(uint32_t));
	for (int stage = 0; frame->fold != GJ_FOLD_BITS && stage < frame->stages; stage++)
	{
		put_axes(frame, &point, slots, stage * frame->stage_axes, stage_end(frame, stage), &size);
		by_stage[stage] = size;
	}
	return point;
}

static void
put_build_image(const GjFrame *frame, const GjOrder *order, int64_t row, Slots slots)
{
	GjImageSize sizes[GJ_MAX_STAGES];

	if (order->images != NULL)
	{
		for (int i = 0; i < frame->axes; i++)
			put(slots, i, order->images[row * frame->axes + i]);
		return;
	}
	put_image(frame, order, row, slots, sizes);
	for (int stage = 0; frame->fold == GJ_FOLD_PRODUCTS && stage < frame->stages; stage++)
		put_below(slots, frame->axes + stage,
				  gj_build_constant(product_bound(frame, stage), sizes[stage].sums));
}

/* The slots of row panels->begin + i. */
static Slots
panel_slots(const GjFrame *frame, const GjPanels *panels, int64_t i)
{
	bool wide = frame->slot_bytes == sizeof(double);
	int64_t lane = i & (GJ_LINE_BYTES / (wide ? sizeof(double) : sizeof(float)) - 1);

	return (Slots){panels->slots + ((i - lane) * frame->build_slots + lane) * frame->slot_bytes,
				   GJ_LINE_BYTES, wide};
}

static void
fill_panel_rows(void *context, int thread, int64_t begin, int64_t end)
{
	const PanelWork *work = context;
	const GjFrame *frame = work->frame;

	(void) thread;
	for (int64_t i = begin; i < end; i++)
	{
		Slots slots = panel_slots(frame, work->panels, i);

		if (work->panels->begin + i < work->panels->end)
			put_build_image(frame, work->order, work->panels->begin + i, slots);
		else
			for (int slot = 0; slot < frame->build_slots; slot++)
				put(slots, slot, 0);
	}
}

bool
gj_panels_fill(GjRun *run, const GjFrame *frame, const GjOrder *order, GjPanels *panels)
{
	PanelWork work = {frame, order, panels};

	assert(panels->begin % GJ_LINE_BYTES == 0 && panels->begin < panels->end);
	/* Whole panels to a piece, so that threads share no cache line. */
	return gj_parallel_for(run, frame->join->threads,
						   padded_rows(frame, panels->end - panels->begin),
						   (gj_rows_per_piece(frame->join) / 16 + 1) * 16, fill_panel_rows, &work);
}

/* Where a tile keeps one row. */
typedef struct TileRow
{
	Slots slots;
	Slots columns;
	GjImageSize *sizes;
} TileRow;

static TileRow
tile_row(const GjFrame *frame, const GjTile *tile, int tile_index)
{
	size_t bytes = frame->slot_bytes;
	bool wide = bytes == sizeof(double);

	return (TileRow){{tile->slots + tile_index * bytes * frame->probe_slots, bytes, wide},
					 {tile->columns + tile_index * bytes, frame->tile_rows * bytes, wide},
					 tile->sizes + (size_t) tile_index * (frame->stages + 1)};
}

/* The most bits in which the image of a bit string can differ from that of a row within eps. */
static double
bit_radius(const GjFrame *frame, Slots slots, double eps)
{
	int ones = 0;

	for (int i = 0; i < frame->axes; i++)
	{
		uint32_t word;

		memcpy(&word, slots.first + i * slots.stride, sizeof(word));
		ones += gj_count_ones(word);
	}
	return gj_bit_radius(frame->join->format, eps, ones);
}

/* radius is what gj_frame_radius() gives, which for bit strings is still eps. */
static void
put_thresholds(const GjFrame *frame, TileRow stored, double radius)
{
	Slots slots = stored.slots;

	if (frame->fold == GJ_FOLD_BITS)
		radius = bit_radius(frame, slots, radius);
	else if (frame->plan->projection != NULL)
		radius = gj_stretched_radius(frame->norm, frame->plan->projection->stretch, radius);
	for (int stage = 0; stage < frame->stages; stage++)
		if (frame->fold == GJ_FOLD_BITS)
			put_above(slots, frame->axes + stage, radius);
		else if (frame->fold == GJ_FOLD_PRODUCTS)
			put_below(
				slots, frame->axes + stage,
				gj_probe_constant(product_bound(frame, stage), stored.sizes[stage].sums, radius));
		else
			put_above(
				slots, frame->axes + stage,
				out_above(frame, radius, stored.sizes[stage].length, stage_end(frame, stage)));
	if (frame->box_axes > 0)
		put_above(stored.columns, frame->box_axes,
				  out_above(frame, radius, stored.sizes[frame->stages].length, frame->box_axes));
}

static double
in_below(const GjFrame *frame, TileRow stored)
{
	if (frame->fold == GJ_FOLD_BITS)
		return floor(frame->inner_radius) + 0.5;
	return as_sum(frame,
				  gj_gap_in_below(frame->inner_radius, stored.sizes[frame->stages - 1].length,
								  frame->axes, unit_of(frame)));
}

void
gj_tile_set_eps(const GjFrame *frame, GjTile *tile, int tile_index, double eps)
{
	put_thresholds(frame, tile_row(frame, tile, tile_index), gj_frame_radius(frame, eps));
}

void
gj_tile_box_axes(const GjFrame *frame, const GjTile *tile, int tile_index, double *values)
{
	for (int i = 0; i < frame->box_axes; i++)
		values[i] = get(tile_row(frame, tile, tile_index).slots, i);
}

double
gj_tile_limit(const GjFrame *frame, const GjTile *tile, int tile_index)
{
	return get(tile_row(frame, tile, tile_index).slots, frame->axes + frame->stages - 1);
}

/*
 * By gj_gap_in_below(), the points of the first pair are within its computed distance plus two
 * margins. The eps with that inner radius has an outer radius that is larger by at most 2^-34 of
 * it, plus four times the outer radius of 0. That eps must not overflow, as infinities tie. A
 * margin is linear in the radius, so all this is linear in the distance.
 */
GjTieBound
gj_tie_bound(const GjFrame *frame)
{
	double unit = unit_of(frame);
	double margin = gj_gap_margin(1, 0, frame->axes, unit);

	return (GjTieBound){(1 + 2 * margin) * (1 + 0x1p-34) * (1 + margin) *
							(1 + TIE_ROUNDINGS * unit),
						fmin(GJ_WIDE_LIMIT / 4, 0x1p1022 * frame->plan->scale)};
}

double
gj_tile_tie_margin(const GjFrame *frame, const GjTile *tile, int tile_index)
{
	double unit = unit_of(frame);
	double length = tile_row(frame, tile, tile_index).sizes[frame->stages - 1].length;
	double inner = 2 * gj_gap_margin(0, length, frame->axes, unit);

	if (length > GJ_WIDE_LIMIT / 4)
		return INFINITY;
	return gj_gap_out_above(inner * (1 + 0x1p-34) + 4 * frame->zero_radius, length, frame->axes,
							unit) *
		   (1 + TIE_ROUNDINGS * unit);
}

/* Copies the first axes of an image, and returns their size for a filter of differences. */
GJ_INLINE GjImageSize
copy_axes(GjNorm norm, Slots from, Slots to, int axes)
{
	double sum = 0;

	for (int i = 0; i < axes; i++)
		sum = gj_norm_add(norm, sum, fabs(put(to, i, get(from, i))));
	return (GjImageSize){.length = gj_norm_finish(norm, sum)};
}

static void
copy_probe_image(const GjFrame *frame, Slots from, TileRow stored)
{
	stored.sizes[0] = copy_axes(frame->norm, from, stored.slots, frame->axes);
	stored.sizes[1] = copy_axes(frame->norm, from, stored.columns, frame->box_axes);
}

static void
put_probe_image(const GjFrame *frame, const GjOrder *order, int64_t row, TileRow stored)
{
	GjPoint point = put_image(frame, order, row, stored.slots, stored.sizes);

	stored.sizes[frame->stages] = (GjImageSize){0};
	if (frame->box_axes > 0)
		put_axes(frame, &point, stored.columns, 0, frame->box_axes, &stored.sizes[frame->stages]);
}

void
gj_tile_fill(const GjFrame *frame, GjOrders orders, const GjPanels *panels, GjTile *tile)
{
	const GjJoin *join = frame->join;
	const GjOrder *order = orders.probe;

	/* A self-join has made these images already. */
	bool copied = order == orders.build && frame->stages == 1 && frame->fold != GJ_FOLD_PRODUCTS &&
				  frame->fold != GJ_FOLD_BITS && panels->begin == 0 && panels->end == order->count;

	for (int i = 0; i < tile->count; i++)
	{
		TileRow stored = tile_row(frame, tile, i);
		int64_t row = tile->first + i;

		if (copied)
			copy_probe_image(frame, panel_slots(frame, panels, row), stored);
		else
			put_probe_image(frame, order, row, stored);
		if (join->band_offset != 0 && gj_band_is_empty(gj_record_band(join, order->records[row])))
			gj_tile_set_eps(frame, tile, i, -INFINITY);
		else if (join->radius_offset != 0)
			gj_tile_set_eps(frame, tile, i, gj_record_eps(join, order->records[row]));
		else
			put_thresholds(frame, stored, frame->outer_radius);
		if (frame->counting)
			put_below(stored.slots, frame->probe_slots - 1, in_below(frame, stored));
	}
}
