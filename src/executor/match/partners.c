/*
 * partners.c
 *		Surveying the outer rows, and searching one side's rows for a partner.
 *
 * A search tries the rows of its group in a circle, from the one that served last. So under
 * a.id < b.id or a band of time it mostly needs a try or two, whatever order the rows come in. A
 *row with no partner tries them all, as it does in PostgreSQL's own join.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "executor/match/matcher.h"

#define FIRST_CAPACITY 64

typedef struct GjPartner
{
	int64 group;
	int64 handle;
	int64 last_found; /* in the first of each group: where its last search ended */
} GjPartner;

#define ST_SORT sort_by_group
#define ST_ELEMENT_TYPE GjPartner
#define ST_COMPARE(a, b) (((a)->group > (b)->group) - ((a)->group < (b)->group))
#define ST_CHECK_FOR_INTERRUPTS
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

void
gj_partners_init(GjMatcher *matcher)
{
	GjPartners *partners = &matcher->partners;
	const GjMatchPlan *plan = &matcher->plan;

	partners->row_guards = ExecInitQual(plan->row_guards, &matcher->css.ss.ps);
	partners->pair_guards = ExecInitQual(plan->pair_guards, &matcher->css.ss.ps);
	for (int side = 0; side < GJ_SIDE_COUNT; side++)
		partners->is_guarded[side] =
			plan->options.can_fail[side] && (plan->row_guards != NIL || plan->pair_guards != NIL);
	partners->pacing = ExecInitQual(plan->pacing, &matcher->css.ss.ps);
	partners->is_guarded[GJ_INNER] &= plan->pacing == NIL;
	partners->surveyed = (GjStore){.context = AllocSetContextCreate(
									   CurrentMemoryContext, "gpujoin rows", ALLOCSET_SMALL_SIZES),
								   .columns = matcher->sides[GJ_OUTER].store.columns,
								   .limit = matcher->sides[GJ_INNER].store.limit};
}

void
gj_partners_clear(GjPartners *partners)
{
	gj_store_clear(&partners->surveyed);
	partners->own_rows = NULL;
	partners->own_count = partners->taken = 0;
	partners->has_pacer = false;
	memset(partners->candidates, 0, sizeof(partners->candidates));
}

/* Returns an array that has room for one more than count items. It doubles from FIRST_CAPACITY. */
static void *
make_room(GjMatcher *matcher, void *array, int64 count, size_t item_bytes)
{
	if (array == NULL)
		return MemoryContextAlloc(matcher->job_context, FIRST_CAPACITY * item_bytes);
	if (count < FIRST_CAPACITY || (count & (count - 1)) != 0)
		return array;
	if (count * (int64) item_bytes >= GJ_BLOCK_FREE_BYTES)
		gj_job_charge(matcher->job, count * (int64) item_bytes);
	return repalloc_huge(array, 2 * count * item_bytes);
}

/* Keeps the outer row in the scan tuple for later, and returns whether it passes the row guards. */
static bool
survey_row(GjMatcher *matcher)
{
	GjPartners *partners = &matcher->partners;
	GjMatchSide *side = &matcher->sides[GJ_OUTER];
	bool passes = ExecQual(partners->row_guards, side->context) && gj_side_find_codes(side);

	partners->own_rows = make_room(matcher, partners->own_rows, partners->own_count, sizeof(int64));
	partners->own_rows[partners->own_count++] =
		gj_store_add(&partners->surveyed, passes ? GJ_ROW_USABLE : GJ_ROW_EXCLUDED, side->codes,
					 side->values, side->nulls, false);
	return passes;
}

bool
gj_survey_outer_rows(GjMatcher *matcher)
{
	bool found = false;

	while ((!found || matcher->partners.pair_guards != NULL) &&
		   gj_side_fetch(&matcher->sides[GJ_OUTER]))
		found |= survey_row(matcher);
	return found;
}

/* Whether the outer row in the scan tuple matches an inner row that has been read. */
static bool
has_match(GjMatcher *matcher)
{
	GjMatchSide *inner = &matcher->sides[GJ_INNER];

	/* Files cannot be read while they are written, so beyond memory all inner rows count as needed.
	 */
	for (GjRowClass class = 0; class <= GJ_ROW_DOUBTFUL && inner->store.spill == NULL; class ++)
	{
		GjChunkCursor cursor = gj_store_scan(&inner->store, class);

		for (int64 handle; (handle = gj_store_next(&inner->store, &cursor)) != 0;)
		{
			CHECK_FOR_INTERRUPTS();
			ResetExprContext(inner->context);
			(void) gj_store_deform(&inner->store, handle, inner->values, inner->nulls);
			if (ExecQual(matcher->partners.pacing, inner->context))
				return true;
		}
	}
	return false;
}

/* The pacer's values stay in the slot of the outer child, which is not called while it serves. */
bool
gj_find_pacer(GjMatcher *matcher)
{
	GjPartners *partners = &matcher->partners;

	while (!partners->has_pacer && gj_side_fetch(&matcher->sides[GJ_OUTER]))
		partners->has_pacer = survey_row(matcher) && !has_match(matcher);
	return partners->has_pacer;
}

bool
gj_pace_inner_row(GjMatcher *matcher)
{
	GjPartners *partners = &matcher->partners;
	ExprContext *context = matcher->css.ss.ps.ps_ExprContext;

	if (!ExecQual(partners->pair_guards, context))
		return false;
	partners->has_pacer = !ExecQual(partners->pacing, context);
	return true;
}

bool
gj_fetch_outer_row(GjMatcher *matcher)
{
	GjPartners *partners = &matcher->partners;
	GjMatchSide *side = &matcher->sides[GJ_OUTER];

	if (likely(partners->taken == partners->own_count))
		return gj_side_fetch(side);
	CHECK_FOR_INTERRUPTS();
	ResetExprContext(side->context);
	(void) gj_store_deform(&partners->surveyed, partners->own_rows[partners->taken++], side->values,
						   side->nulls);
	return true;
}

static GjStore *
store_of(GjMatcher *matcher, GjSide side)
{
	return side == GJ_OUTER ? &matcher->partners.surveyed : &matcher->sides[GJ_INNER].store;
}

static void
list_candidates(GjMatcher *matcher, GjSide side)
{
	GjStore *store = store_of(matcher, side);
	GjPartner *rows = make_room(matcher, NULL, 0, sizeof(GjPartner));
	int64 count = 0;

	for (GjRowClass class = 0; class < GJ_ROW_EXCLUDED; class ++)
	{
		GjChunkCursor cursor = gj_store_scan(store, class);

		for (int64 handle; (handle = gj_store_next(store, &cursor)) != 0; count++)
		{
			CHECK_FOR_INTERRUPTS();
			rows = make_room(matcher, rows, count, sizeof(GjPartner));
			rows[count] = (GjPartner){gj_store_codes(store, handle).group, handle};
		}
	}
	sort_by_group(rows, count);
	matcher->partners.candidates[side] = rows;
	matcher->partners.candidate_counts[side] = count;
}

/* The first of some rows whose group is above this one or, if or_equal, not below it. */
static int64
find_group(const GjPartner *rows, int64 count, int64 group, bool or_equal)
{
	int64 low = 0;

	while (low < count)
	{
		int64 middle = low + (count - low) / 2;

		if (rows[middle].group > group || (or_equal && rows[middle].group == group))
			count = middle;
		else
			low = middle + 1;
	}
	return low;
}

static bool
search_group(GjMatcher *matcher, GjSide side, GjPartner *rows, int64 count)
{
	GjMatchSide *other = &matcher->sides[side];

	for (int64 tries = 0; tries < count; tries++)
	{
		int64 place = (rows->last_found + tries) % count;

		CHECK_FOR_INTERRUPTS();
		ResetExprContext(other->context);
		(void) gj_store_deform(store_of(matcher, side), rows[place].handle, other->values,
							   other->nulls);
		if (ExecQual(matcher->partners.pair_guards, other->context))
		{
			rows->last_found = place;
			return true;
		}
	}
	return false;
}

/* With no pair guard, the build has begun only because some outer row passed the row guards. */
bool
gj_has_partner(GjMatcher *matcher, GjSide which)
{
	GjPartners *partners = &matcher->partners;
	const GjMatchSide *side = &matcher->sides[which];
	GjPartner *rows;
	int64 first;
	int64 end;

	if (which == GJ_OUTER && !ExecQual(partners->row_guards, side->context))
		return false;
	if (partners->pair_guards == NULL)
		return true;
	if (unlikely(partners->candidates[!which] == NULL))
		list_candidates(matcher, !which);
	rows = partners->candidates[!which];
	first = find_group(rows, partners->candidate_counts[!which], side->codes.group, true);
	end = find_group(rows, partners->candidate_counts[!which], side->codes.group, false);
	return search_group(matcher, !which, rows + first, end - first);
}
