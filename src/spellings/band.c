/*
 * band.c
 *		Recognizing a band: conditions that keep a value of each side within constants of each
 *		other.
 *
 * A band is two limits on the same two values, one for each side's lead (band_plan.h). A limit is
 * one of these, with < or <=, either way round, where x and y are of different sides:
 *
 *		x + c <= y + d		either constant may be subtracted, or missing
 *		x - y <= c			also under extract(epoch from ...)
 *		c <= x - y			likewise
 *		abs(x - y) <= c		which is both limits at once
 *
 * The node evaluates only x and y, and does the rest in arithmetic of its own that cannot fail.
 */
#include "postgres.h"

#include <math.h>

#include "access/transam.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

#include "spellings/recognize.h"
#include "support/settings.h"

/*
 * The query rounds twice, a numeric is rounded when it is read, and the executor rounds three
 * times. Each errs by at most one unit roundoff of |value| + magnitude, and these are 32 and 8.
 */
#define FLOAT8_ROUNDING 0x1p-48
#define FLOAT4_ROUNDING 0x1p-21

/* The constants of a real band must be of a size at which nothing overflows or underflows. */
#define LEAST_REAL 1e-200
#define MOST_REAL 1e200

/* A constant. Adding a month moves a value by 28 to 31 days, so a whole one is a range. */
typedef struct Amount
{
	int64 least; /* in microseconds, unless the axis is GJ_AXIS_INTEGER */
	int64 most;
	int zone_steps;
	double real;
} Amount;

/* What one condition says of one side's lead. */
typedef struct BandLimit
{
	Expr *clause;
	Expr *operands[GJ_SIDE_COUNT];
	GjSide side;
	GjBandAxis axis;
	Amount lead;
	double magnitude; /* the sum of the sizes of the real constants */
	bool is_strict;
	bool is_loose;    /* a pair within the lead may fail */
	bool subtracts;   /* it is on the difference of the values */
	bool lets_nan_by; /* and holds if that is NaN, which PostgreSQL puts above every number */
} BandLimit;

static GjBandAxis
axis_of(Expr *expression)
{
	switch (exprType((Node *) expression))
	{
		case INT2OID:
		case INT4OID:
		case INT8OID:
			return GJ_AXIS_INTEGER;
		case DATEOID:
			return GJ_AXIS_DATE;
		case TIMEOID:
			return GJ_AXIS_TIME;
		case TIMESTAMPOID:
			return GJ_AXIS_TIMESTAMP;
		case TIMESTAMPTZOID:
			return GJ_AXIS_TIMESTAMPTZ;
		case FLOAT4OID:
		case FLOAT8OID:
		case NUMERICOID:
			return GJ_AXIS_REAL;
		default:
			return GJ_AXIS_NONE;
	}
}

/* The arguments of a call of PostgreSQL's own operator or function of this name, or else NIL. */
static List *
arguments_of(Expr *expression, const char *name, int count)
{
	GjCall call = gj_call_of(expression);
	bool is_operator = IsA(expression, OpExpr);

	if (list_length(call.arguments) != count || call.function >= FirstGenbkiObjectId ||
		(is_operator && ((OpExpr *) expression)->opno >= FirstGenbkiObjectId))
		return NIL;
	return strcmp(name, is_operator ? get_opname(((OpExpr *) expression)->opno)
									: get_func_name(call.function)) == 0
			   ? call.arguments
			   : NIL;
}

static bool
is_constant(void *expression)
{
	return IsA(expression, Const) && !((Const *) expression)->constisnull;
}

static Amount
negated(Amount amount)
{
	return (Amount){-amount.most, -amount.least, amount.zone_steps, -amount.real};
}

/* An interval that is added follows the calendar. One that is compared has months of 30 days. */
static bool
read_interval(const Interval *interval, GjBandAxis axis, bool is_added, Amount *amount)
{
	int64 months = interval->month;
	int64 days[2] = {interval->day + months * (is_added ? 28 : DAYS_PER_MONTH),
					 interval->day + months * (is_added ? 31 : DAYS_PER_MONTH)};
	double size = (31 * fabs((double) months) + fabs((double) interval->day)) * USECS_PER_DAY +
				  fabs((double) interval->time);
	int steps = is_added ? (months != 0) + (interval->day != 0) : 0;

	if (size > (double) GJ_MOST_BAND_OFFSET || (axis == GJ_AXIS_TIME && steps > 0))
		return false;
	*amount = (Amount){Min(days[0], days[1]) * USECS_PER_DAY + interval->time,
					   Max(days[0], days[1]) * USECS_PER_DAY + interval->time,
					   axis == GJ_AXIS_TIMESTAMPTZ ? steps : 0};
	return true;
}

/* Reads a constant that is added to a value of the axis, or compared with a difference of two. */
static bool
read_amount(Const *constant, GjBandAxis axis, bool is_added, Amount *amount)
{
	GjBandAxis own = axis_of((Expr *) constant);
	int64 unit = axis == GJ_AXIS_DATE ? USECS_PER_DAY : 1;
	Datum value = constant->constvalue;

	*amount = (Amount){0};
	if (constant->consttype == INTERVALOID)
		return axis != GJ_AXIS_INTEGER && axis != GJ_AXIS_REAL &&
			   read_interval(DatumGetIntervalP(value), axis, is_added, amount);
	if (axis == GJ_AXIS_REAL && own == GJ_AXIS_REAL)
	{
		amount->real = gj_number_value(constant->consttype, value);
		return fabs(amount->real) < MOST_REAL;
	}
	if (own != GJ_AXIS_INTEGER || (axis != GJ_AXIS_INTEGER && axis != GJ_AXIS_DATE) ||
		fabs(gj_number_value(constant->consttype, value)) * (double) unit >
			(double) GJ_MOST_BAND_OFFSET)
		return false;
	amount->least = amount->most =
		unit * (constant->consttype == INT8OID
					? DatumGetInt64(value)
					: (int64) gj_number_value(constant->consttype, value));
	return true;
}

/* Reads a constant that is compared with the epoch of a difference, which may be rounded. */
static bool
read_seconds(Const *constant, Amount *amount)
{
	double microseconds;

	if (axis_of((Expr *) constant) != GJ_AXIS_REAL)
		return false;
	microseconds = gj_number_value(constant->consttype, constant->constvalue) * USECS_PER_SEC;
	if (!(fabs(microseconds) < 0x1p48))
		return false;
	*amount = (Amount){(int64) microseconds - 2, (int64) microseconds + 2};
	return true;
}

static List *
append_limit(List *limits, const BandLimit *limit)
{
	return lappend(limits, memcpy(palloc(sizeof(BandLimit)), limit, sizeof(BandLimit)));
}

/* Makes limit one on the lead of x over y, if those are values of one axis and different sides. */
static bool
set_operands(const GjJoinSides *sides, Expr *x, Expr *y, BandLimit *limit)
{
	limit->axis = axis_of(x);
	if (limit->axis == GJ_AXIS_NONE || limit->axis != axis_of(y) ||
		!gj_split_operands(sides, list_make2(x, y), limit->operands))
		return false;
	limit->side = limit->operands[GJ_INNER] == x ? GJ_INNER : GJ_OUTER;
	return true;
}

/* Takes an added or subtracted constant off *term. Returns false if it is not usable. */
static bool
strip_offset(Expr **term, Amount *offset, bool *has_offset)
{
	List *sum = arguments_of(*term, "+", 2);
	List *arguments = sum != NIL ? sum : arguments_of(*term, "-", 2);
	int constant = sum != NIL && is_constant(linitial(sum)) ? 0 : 1;

	*offset = (Amount){0};
	*has_offset = arguments != NIL && is_constant(list_nth(arguments, constant));
	if (!*has_offset)
		return true;
	*term = list_nth(arguments, 1 - constant);
	if (!read_amount(list_nth(arguments, constant), axis_of(*term), true, offset))
		return false;
	if (sum == NIL)
		*offset = negated(*offset);
	return true;
}

/* Recognizes x + c <= y + d, and appends its limit to limits. */
static List *
add_offset_limit(const GjJoinSides *sides, Expr *x, Expr *y, BandLimit limit, List *limits)
{
	Amount c;
	Amount d;
	bool has_c;
	bool has_d;

	if (!strip_offset(&x, &c, &has_c) || !strip_offset(&y, &d, &has_d) ||
		!set_operands(sides, x, y, &limit))
		return limits;

	/* A time wraps at midnight. If x can only wrap upwards and y downwards, fewer pairs pass. */
	if (limit.axis == GJ_AXIS_TIME && (has_c || has_d))
	{
		if ((has_c && c.most >= 0) || (has_d && d.least <= 0))
			return limits;
		limit.is_loose = true;
	}
	limit.lead =
		(Amount){d.least - c.most, d.most - c.least, c.zone_steps + d.zone_steps, d.real - c.real};
	limit.magnitude = fabs(c.real) + fabs(d.real);
	return append_limit(limits, &limit);
}

/* The interval whose epoch an expression extracts, or NULL. */
static Expr *
under_epoch(Expr *expression)
{
	List *arguments = arguments_of(expression, "extract", 2);

	if (arguments == NIL)
		arguments = arguments_of(expression, "date_part", 2);
	return arguments != NIL && is_constant(linitial(arguments)) &&
				   exprType(lsecond(arguments)) == INTERVALOID &&
				   pg_strcasecmp(TextDatumGetCString(((Const *) linitial(arguments))->constvalue),
								 "epoch") == 0
			   ? lsecond(arguments)
			   : NULL;
}

/* Recognizes term <= constant, or the reverse unless is_upper, and appends its limits to limits. */
static List *
add_difference_limits(const GjJoinSides *sides, Expr *term, Const *constant, bool is_upper,
					  BandLimit limit, List *limits)
{
	List *absolute = arguments_of(term, IsA(term, OpExpr) ? "@" : "abs", 1);
	Expr *signed_term = absolute != NIL ? linitial(absolute) : term;
	Expr *interval = under_epoch(signed_term);
	List *values = arguments_of(interval != NULL ? interval : signed_term, "-", 2);

	if (values == NIL || (absolute != NIL && !is_upper) ||
		!set_operands(sides, linitial(values), lsecond(values), &limit) ||
		!(interval != NULL ? read_seconds(constant, &limit.lead)
						   : read_amount(constant, limit.axis, false, &limit.lead)))
		return limits;
	limit.magnitude = fabs(limit.lead.real);
	limit.subtracts = true;
	limit.lets_nan_by = !is_upper;
	if (is_upper)
		limits = append_limit(limits, &limit);
	else
		limit.lead = negated(limit.lead);
	limit.side = !limit.side;
	return !is_upper || absolute != NIL ? append_limit(limits, &limit) : limits;
}

/* Appends to limits those that a condition sets. */
static List *
add_limits(const GjJoinSides *sides, Expr *clause, List *limits)
{
	static const char *const names[] = {"<", "<=", ">", ">="};

	for (int i = 0; i < (int) lengthof(names) && IsA(clause, OpExpr); i++)
	{
		List *arguments = arguments_of(clause, names[i], 2);
		BandLimit limit = {clause, .is_strict = names[i][1] == '\0'};
		Expr *less;
		Expr *greater;

		if (arguments == NIL)
			continue;
		less = list_nth(arguments, names[i][0] == '>');
		greater = list_nth(arguments, names[i][0] == '<');
		if (is_constant(greater))
			return add_difference_limits(sides, less, (Const *) greater, true, limit, limits);
		if (is_constant(less))
			return add_difference_limits(sides, greater, (Const *) less, false, limit, limits);
		return add_offset_limit(sides, less, greater, limit, limits);
	}
	return limits;
}

/* A limit's lead in the units of band_plan.h. */
static int64
whole_lead(const BandLimit *limit)
{
	int64 lead = limit->lead.most - limit->is_strict;

	return limit->axis == GJ_AXIS_DATE ? lead / USECS_PER_DAY - (lead % USECS_PER_DAY < 0) : lead;
}

/*
 * Whether a real band suits the executor, which takes a NaN or an infinity to meet only its like.
 * That holds if neither limit subtracts, or if one refuses a difference of NaN.
 */
static bool
is_usable_real(const BandLimit *one, const BandLimit *other, const GjBandPlan *band)
{
	return band->real_leads[GJ_INNER] + band->real_leads[GJ_OUTER] >= 0 &&
		   band->magnitude > LEAST_REAL &&
		   ((!one->subtracts && !other->subtracts) || (one->subtracts && !one->lets_nan_by) ||
			(other->subtracts && !other->lets_nan_by));
}

/* Makes a band of two limits, or returns false if they are not its two ends. */
static bool
combine(const BandLimit *one, const BandLimit *other, GjBandPlan *band)
{
	const BandLimit *limits[] = {one, other};

	if (one->side == other->side || !equal(one->operands[GJ_INNER], other->operands[GJ_INNER]) ||
		!equal(one->operands[GJ_OUTER], other->operands[GJ_OUTER]))
		return false;
	*band = (GjBandPlan){one->axis, .is_exact = one->axis != GJ_AXIS_REAL, .infinities_meet = true,
						 .rounding = FLOAT8_ROUNDING};
	for (int i = 0; i < (int) lengthof(limits); i++)
	{
		const BandLimit *limit = limits[i];

		band->leads[limit->side] = whole_lead(limit);
		band->zone_steps[limit->side] = limit->lead.zone_steps;
		band->real_leads[limit->side] = limit->lead.real;
		band->magnitude += limit->magnitude;
		band->infinities_meet &= !limit->is_strict && !limit->subtracts;
		band->is_exact &= !limit->is_loose && limit->lead.zone_steps == 0 &&
						  limit->lead.least == limit->lead.most;
		if (exprType((Node *) one->operands[i]) == FLOAT4OID)
			band->rounding = FLOAT4_ROUNDING;
	}
	return one->axis == GJ_AXIS_REAL ? is_usable_real(one, other, band)
									 : band->leads[GJ_INNER] + band->leads[GJ_OUTER] >= 0;
}

static bool
are_enabled(void)
{
	GjSpec spec = {0};

	gj_apply_settings(&spec);
	return (spec.disabled & (1u << GJ_TECHNIQUE_BANDS)) == 0;
}

bool
gj_find_band(const GjJoinSides *sides, List *clauses, GjCanFail can_fail, GjFoundBand *band)
{
	List *limits = NIL;
	ListCell *cell;

	foreach (cell, clauses)
		limits = add_limits(sides, lfirst(cell), limits);
	for (int i = 0; i < list_length(limits); i++)
		for (int j = i + 1; j < list_length(limits); j++)
		{
			const BandLimit *one = list_nth(limits, i);
			const BandLimit *other = list_nth(limits, j);

			if (!combine(one, other, &band->plan) ||
				can_fail(sides->root, list_make2(one->operands[0], one->operands[1])))
				continue;
			band->clauses = list_union_ptr(list_make1(one->clause), list_make1(other->clause));
			memcpy(band->operands, one->operands, sizeof(band->operands));
			return true;
		}
	return false;
}

List *
gj_recognize_band(const GjJoinSides *sides, List *clauses, GjCanFail can_fail, GjMatchPlan *match)
{
	GjFoundBand band;

	if (!are_enabled() || !gj_find_band(sides, clauses, can_fail, &band))
		return clauses;

	/* Conditions that guard a position must stay in their place among the others. */
	band.plan.is_exact &=
		!can_fail(sides->root, list_make3(match->positions[0], match->positions[1], match->bound));
	band.plan.conditions = band.plan.is_exact ? list_length(band.clauses) : 0;
	match->options.band = band.plan;
	memcpy(match->bands, band.operands, sizeof(match->bands));
	return band.plan.is_exact ? list_difference_ptr(clauses, band.clauses) : clauses;
}
