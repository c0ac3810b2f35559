/*
 * filter.h
 *		The filter and the box test, on vectors of REAL. WHOLE is an integer of the same width.
 *
 * kernel_set.h includes this once for each type. The filter takes a strip of two vectors of build
 * rows, and folds it against a block of a few probe rows at a time, with every sum in a register.
 * A pair that is not wanted starts its sum at NaN, which passes no comparison.
 */
#define Reals NAMED(Reals)
#define Wholes NAMED(Wholes)
#define Strip NAMED(Strip)
#define LANES ((int) (VECTOR_BYTES / sizeof(REAL)))
#define PANEL_ROWS ((int) (GJ_LINE_BYTES / sizeof(REAL)))
#define DIFFERENCE_ROWS 4

/* NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name that is being declared */
#define EACH_ROW(r) GJ_UNROLL for (int r = 0; r < height; r++)
#define EACH_HALF(h) GJ_UNROLL for (int h = 0; h < 2; h++)
/* NOLINTEND(bugprone-macro-parentheses) */

typedef REAL Reals __attribute__((vector_size(VECTOR_BYTES), may_alias));
typedef WHOLE Wholes __attribute__((vector_size(VECTOR_BYTES)));

typedef struct Strip
{
	int64_t first;
	const REAL *slots[2];
	Wholes rows[2];
	Reals start[2]; /* 0, or NaN outside the range */
	Wholes counts[2];
} Strip;

KERNEL_INLINE Reals
NAMED(spread)(REAL value)
{
	return value - (Reals){0};
}

KERNEL_INLINE Reals
NAMED(load)(const Strip *strip, int half, ptrdiff_t slot)
{
	return *(const Reals *) (strip->slots[half] + slot * PANEL_ROWS);
}

KERNEL_INLINE Reals
NAMED(fold)(GjFold fold, Reals sum, Reals a, Reals b)
{
	Reals gap = a - b;
	Reals size = (Reals) ((Wholes) gap & ~(Wholes) NAMED(spread)((REAL) -0.0));

	if (fold == GJ_FOLD_PRODUCTS)
		return NAMED(fused)(a, b, sum);
	if (fold == GJ_FOLD_SQUARES)
		return NAMED(fused)(gap, gap, sum);
	if (fold == GJ_FOLD_GAPS)
		return sum + size;
	return NAMED(larger)(size, sum);
}

/* Adds the differing bits of axes begin to end, of which there are at most 31. */
KERNEL_INLINE void
NAMED(fold_bits)(int height, Reals sums[][2], const REAL **probes, const Strip *strip, int begin,
				 int end)
{
	Words bytes[DIFFERENCE_ROWS][2] = {0};

	for (int axis = begin; axis < end; axis++)
		EACH_ROW (r)
		{
			uint32_t word;

			memcpy(&word, probes[r] + axis, sizeof(word));
			EACH_HALF (h)
				bytes[r][h] +=
					(Words) bits_by_byte((Bytes) ((Words) NAMED(load)(strip, h, axis) ^ word));
		}
	EACH_ROW (r)
		EACH_HALF (h)
		{
			Words shorts = (bytes[r][h] & 0xff00ff) + (bytes[r][h] >> 8 & 0xff00ff);

			sums[r][h] +=
				__builtin_convertvector((Wholes) ((shorts & 0xffff) + (shorts >> 16)), Reals);
		}
}

/* The lanes that the axes up to the end of a stage do not rule out. */
KERNEL_INLINE Wholes
NAMED(alive)(GjFold fold, Reals sum, const REAL *probe, const Strip *strip, int half, int slot)
{
	if (fold == GJ_FOLD_PRODUCTS)
		return sum - NAMED(load)(strip, half, slot) >= probe[slot];
	return sum <= probe[slot];
}

/* Folds a block, and returns the slot of the last thresholds, or 0 once every pair is out. */
KERNEL_INLINE int
NAMED(fold_block)(GjFold fold, int height, const GjFrame *frame, Reals sums[][2],
				  const REAL **probes, const Strip *strip)
{
	for (int axis = 0, slot = frame->axes;; slot++)
	{
		int end = axis + frame->stage_axes < frame->axes ? axis + frame->stage_axes : frame->axes;
		Wholes any = {0};

		for (; fold == GJ_FOLD_BITS && axis < end; axis += 31)
			NAMED(fold_bits)(height, sums, probes, strip, axis, axis + 31 < end ? axis + 31 : end);
		for (ptrdiff_t i = axis; fold != GJ_FOLD_BITS && i < end; i++)
			EACH_ROW (r)
				EACH_HALF (h)
					sums[r][h] = NAMED(fold)(fold, sums[r][h], NAMED(spread)(probes[r][i]),
											 NAMED(load)(strip, h, i));
		axis = end;
		EACH_ROW (r)
			EACH_HALF (h)
				any |= NAMED(alive)(fold, sums[r][h], probes[r], strip, h, slot);
		if (NAMED(signs)(any) == 0)
			return 0;
		if (end == frame->axes)
			return slot;
	}
}

/* Filters one strip against one block of rows. */
KERNEL_INLINE void
NAMED(block)(GjFold fold, bool counting, int height, GjSieve *sieve, const GjFrame *frame,
			 Strip *strip, const uint16_t *rows, bool diagonal)
{
	const REAL *probes[PRODUCT_ROWS];
	Reals sums[PRODUCT_ROWS][2];
	uint32_t doubtful[PRODUCT_ROWS];
	uint32_t any = 0;
	int slot;

	EACH_ROW (r)
	{
		probes[r] = (const REAL *) sieve->tile.slots + (size_t) rows[r] * frame->probe_slots;
		EACH_HALF (h)
			sums[r][h] = strip->start[h];
	}
	if (diagonal)
		EACH_ROW (r)
			EACH_HALF (h)
				sums[r][h] = (Reals) ((Wholes) sums[r][h] |
									  (strip->rows[h] <= (WHOLE) (sieve->tile.first + rows[r])));
	slot = NAMED(fold_block)(fold, height, frame, sums, probes, strip);
	if (slot == 0)
		return;

	EACH_ROW (r)
	{
		uint32_t alive = 0;
		uint32_t sure = 0;

		EACH_HALF (h)
		{
			Wholes passes = NAMED(alive)(fold, sums[r][h], probes[r], strip, h, slot);

			alive |= (uint32_t) NAMED(signs)(passes) << h * LANES;
			if (counting)
			{
				Wholes in = sums[r][h] < probes[r][slot + 1];

				strip->counts[h] -= in;
				sure |= (uint32_t) NAMED(signs)(in) << h * LANES;
			}
		}
		if (counting)
			sieve->tile_counts[rows[r]] += __builtin_popcount(sure);
		any |= doubtful[r] = alive & ~sure;
	}
	if (any != 0)
		add_doubts(sieve, rows, height, strip->first, doubtful);
}

KERNEL_INLINE Strip
NAMED(strip_at)(const GjPanels *panels, const GjFrame *frame, int64_t first, int64_t begin,
				int64_t end)
{
	Strip strip = {.first = first};

	EACH_HALF (h)
	{
		size_t row = first + h * LANES - panels->begin;

		strip.slots[h] = (const REAL *) panels->slots +
						 row / PANEL_ROWS * PANEL_ROWS * frame->build_slots + row % PANEL_ROWS;
		for (int lane = 0; lane < LANES; lane++)
			strip.rows[h][lane] = lane;
		strip.rows[h] += (WHOLE) (first + h * LANES);
		strip.start[h] = (Reals) ((strip.rows[h] < (WHOLE) begin) | (strip.rows[h] >= (WHOLE) end));
	}
	return strip;
}

KERNEL_INLINE void
NAMED(filter_as)(GjFold fold, bool counting, GjSieve *sieve, GjPicks picks, int64_t begin,
				 int64_t end)
{
	const GjFrame frame = *sieve->frame;
	/* NOLINTNEXTLINE(bugprone-branch-clone): the two are equal in the portable set */
	int height = fold == GJ_FOLD_PRODUCTS ? PRODUCT_ROWS : DIFFERENCE_ROWS;
	uint16_t last_block[PRODUCT_ROWS];

	EACH_ROW (r)
		last_block[r] = r < picks.count % height ? picks.rows[picks.count / height * height + r]
												 : frame.tile_rows;
	for (int64_t first = begin / LANES * LANES; first < end; first += 2 * LANES)
	{
		Strip strip = NAMED(strip_at)(sieve->panels, &frame, first, begin, end);

		/* The strip's offset from the tile's first row, if a row meets only later rows. */
		int64_t diagonal = sieve->triangle ? first - sieve->tile.first : INT32_MAX;

		for (int i = 0; i < picks.count && picks.rows[i] < diagonal + 2 * LANES - 1; i += height)
		{
			const uint16_t *rows = i + height <= picks.count ? picks.rows + i : last_block;

			NAMED(block)
			(fold, counting, height, sieve, &frame, &strip, rows, rows[height - 1] >= diagonal);
		}
		if (counting && sieve->build_counts != NULL)
			EACH_HALF (h)
			{
				Wholes counts = strip.counts[h];
				Wholes some = counts != 0;

				for (uint32_t left = NAMED(signs)(some); left != 0; left &= left - 1)
					atomic_fetch_add_explicit(
						&sieve->build_counts[first + h * LANES + __builtin_ctz(left)],
						counts[__builtin_ctz(left)], memory_order_relaxed);
			}
		if (sieve->doubt_count >= sieve->enough_doubts)
			sieve->settle(sieve);
	}
}

static TARGET void
NAMED(filter)(GjSieve *sieve, GjPicks picks, int64_t begin, int64_t end)
{
	GjFold fold = sieve->frame->fold;

#define FILTER(fold)                                                                               \
	(sieve->frame->counting ? NAMED(filter_as)(fold, true, sieve, picks, begin, end)               \
							: NAMED(filter_as)(fold, false, sieve, picks, begin, end))
	if (fold == GJ_FOLD_PRODUCTS)
		NAMED(filter_as)(GJ_FOLD_PRODUCTS, false, sieve, picks, begin, end);
	else if (fold == GJ_FOLD_SQUARES)
		FILTER(GJ_FOLD_SQUARES);
	else if (fold == GJ_FOLD_GAPS)
		FILTER(GJ_FOLD_GAPS);
	else if (fold == GJ_FOLD_LARGEST)
		FILTER(GJ_FOLD_LARGEST);
	else if (sizeof(REAL) == sizeof(uint32_t))
		FILTER(GJ_FOLD_BITS);
}

/*
 * The box test. Rounding keeps order, so the rounded box holds the rounded images, and the sum for
 * its nearest point is at most that for any of them.
 */
KERNEL_INLINE void
NAMED(near_box_as)(GjFold fold, const GjSieve *sieve, const double *box, GjTileMask *mask)
{
	int axes = sieve->frame->box_axes;
	int vectors = sieve->frame->tile_rows / LANES;
	REAL sides[2 * GJ_MAX_DIRECTORY_DIMS];

	for (int i = 0; i < 2 * axes; i++)
		sides[i] = (REAL) box[i];
	for (int vector = 0; vector < vectors; vector++)
	{
		const Reals *columns = (const Reals *) sieve->tile.columns + vector;
		uint64_t *word = &mask->words[vector * LANES / 64];
		int shift = vector * LANES % 64;
		Reals sum = {0};
		Wholes far;

		if ((*word >> shift & ((1u << LANES) - 1)) == 0)
			continue;
		for (int axis = 0; axis < axes; axis++, columns += vectors)
			sum = NAMED(fold)(fold, sum, *columns,
							  NAMED(smaller)(NAMED(spread)(sides[axes + axis]),
											 NAMED(larger)(NAMED(spread)(sides[axis]), *columns)));
		far = sum > *columns;
		*word &= ~((uint64_t) NAMED(signs)(far) << shift);
	}
}

static TARGET void
NAMED(near_box)(const GjSieve *sieve, const double *box, GjTileMask *mask)
{
	if (sieve->frame->norm == GJ_NORM_L2)
		NAMED(near_box_as)(GJ_FOLD_SQUARES, sieve, box, mask);
	else if (sieve->frame->norm == GJ_NORM_L1)
		NAMED(near_box_as)(GJ_FOLD_GAPS, sieve, box, mask);
	else
		NAMED(near_box_as)(GJ_FOLD_LARGEST, sieve, box, mask);
}
