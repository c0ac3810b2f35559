/*
 * waves.c
 *		Comparing a sum's Fourier series with that of the law of cosines.
 *
 * A product of sines and cosines is a sum of waves c * exp(i * k . x), where x holds the two
 * longitudes and the two latitudes. That series is unique. So every wording of one function has the
 * same, and the sizes of the waves by which two series differ bound the difference of their values.
 */
#include "postgres.h"

#include <complex.h>
#include <math.h>

#include "spellings/formula/waves.h"

#define LONGITUDE 0
#define LATITUDE 1

#define MOST_TERMS 16

/* The share by which two constants that stand for one unit may differ. */
#define UNIT_MISMATCH 1e-9

/* The share by which a series may differ from the law of cosines. */
#define SERIES_MISMATCH 1e-12

/* Multiples of half of each side's longitude and latitude. */
typedef struct Steps
{
	int of[GJ_SIDE_COUNT][2];
} Steps;

/* The cosine of so many steps and a phase. */
typedef struct Cosine
{
	Steps steps;
	double phase;
	double error; /* of the angle as the query computes it */
} Cosine;

typedef struct Wave
{
	Steps steps;
	double complex amplitude;
} Wave;

/* A value in some angle, and its largest coefficient in any. */
typedef struct Variable
{
	Expr *value;
	double coefficient;
} Variable;

/* A guess at which value is which coordinate, and at how many radians one of it is. */
typedef struct Frame
{
	Expr *longitudes[GJ_SIDE_COUNT];
	double units[2];
} Frame;

static Wave *
wave_at(List **series, Steps steps)
{
	ListCell *cell;

	foreach (cell, *series)
		if (memcmp(&((Wave *) lfirst(cell))->steps, &steps, sizeof(steps)) == 0)
			return lfirst(cell);
	*series = lappend(*series, palloc0(sizeof(Wave)));
	((Wave *) llast(*series))->steps = steps;
	return llast(*series);
}

/* Adds the product of a wave and some cosines to a series. */
static void
add_product(List **series, Wave wave, const Cosine *cosines, int count)
{
	if (count == 0)
		wave_at(series, wave.steps)->amplitude += wave.amplitude;
	for (int sign = -1; sign <= 1 && count > 0; sign += 2)
	{
		Wave half = {wave.steps, wave.amplitude * cexp(I * (sign * cosines->phase)) / 2};

		for (int side = 0; side < GJ_SIDE_COUNT; side++)
			for (int axis = 0; axis < 2; axis++)
				half.steps.of[side][axis] += sign * cosines->steps.of[side][axis];
		add_product(series, half, cosines + 1, count - 1);
	}
}

static GjSide
side_of_value(const GjFactor *value)
{
	return value->operands[GJ_INNER] != NULL ? GJ_INNER : GJ_OUTER;
}

/* Notes the values in a sine or a cosine. Returns false for another factor, or a third value. */
static bool
note_variables(const GjFactor *factor, Variable variables[GJ_SIDE_COUNT][2])
{
	ListCell *cell;

	if (factor->kind != GJ_FACTOR_SINE && factor->kind != GJ_FACTOR_COSINE)
		return false;
	foreach (cell, (List *) linitial(factor->sums))
	{
		const GjProduct *term = lfirst(cell);
		const GjFactor *value;
		Variable *variable;
		GjSide side;

		if (term->factors == NIL)
			continue;
		value = linitial(term->factors);
		if (list_length(term->factors) > 1 || value->kind != GJ_FACTOR_VALUE)
			return false;
		side = side_of_value(value);
		variable = variables[side];
		while (variable->value != NULL && !equal(variable->value, value->operands[side]))
			if (++variable == variables[side] + 2)
				return false;
		*variable =
			(Variable){value->operands[side], Max(variable->coefficient, fabs(term->coefficient))};
	}
	return true;
}

/* Returns false unless each value in the factor's angle comes in whole steps. */
static bool
read_cosine(const GjFactor *factor, const Frame *frame, Cosine *cosine)
{
	ListCell *cell;

	*cosine = (Cosine){.phase = factor->kind == GJ_FACTOR_SINE ? -GJ_PI / 2 : 0};
	foreach (cell, (List *) linitial(factor->sums))
	{
		const GjProduct *term = lfirst(cell);
		const GjFactor *value;
		GjSide side;
		int axis;
		double steps;

		if (term->factors == NIL)
		{
			cosine->phase += term->coefficient;
			cosine->error += fabs(term->coefficient) * factor->rounding;
			continue;
		}
		value = linitial(term->factors);
		side = side_of_value(value);
		axis = equal(value->operands[side], frame->longitudes[side]) ? LONGITUDE : LATITUDE;
		steps = 2 * term->coefficient / frame->units[axis];
		if (!(fabs(steps) < 3 && fabs(steps - rint(steps)) <= UNIT_MISMATCH))
			return false;
		cosine->steps.of[side][axis] += (int) rint(steps);
		cosine->error += (axis == LONGITUDE ? GJ_PI : GJ_PI / 4) *
						 (fabs(steps) * factor->rounding + fabs(steps - rint(steps)));
	}
	return true;
}

/* Whether a cosine is the sine of half the difference along one axis. */
static bool
is_half_sine(const Cosine *cosine)
{
	const int *inner = cosine->steps.of[GJ_INNER];
	const int *outer = cosine->steps.of[GJ_OUTER];

	return cosine->phase == -GJ_PI / 2 && abs(inner[0]) + abs(inner[1]) == 1 &&
		   inner[0] == -outer[0] && inner[1] == -outer[1];
}

/* Takes the best multiple of h out of a series, and returns the size of what is left. */
static double
take_haversine(List *series, GjSphereFit *fit)
{
	/* The angle's cosine, 1 - 2h, is the product of the first two plus that of the other three. */
	static const Cosine law[] = {
		{{{{0, 2}, {0, 0}}}, -GJ_PI / 2},
		{{{{0, 0}, {0, 2}}}, -GJ_PI / 2},
		{{{{0, 2}, {0, 0}}}},
		{{{{0, 0}, {0, 2}}}},
		{{{{2, 0}, {-2, 0}}}},
	};
	double multiple = 4 * creal(wave_at(&series, (Steps){{{0, 2}, {0, -2}}})->amplitude);
	Wave *constant = wave_at(&series, (Steps){0});
	double rest = 0;
	ListCell *cell;

	fit->offset = creal(constant->amplitude) + multiple;
	fit->factor = -2 * multiple;
	constant->amplitude = 0;
	add_product(&series, (Wave){.amplitude = -multiple}, law, 2);
	add_product(&series, (Wave){.amplitude = -multiple}, law + 2, 3);
	foreach (cell, series)
		rest += cabs(((Wave *) lfirst(cell))->amplitude);
	return rest;
}

/*
 * In general a term is off by its size times its rounding and the errors of its angles. But if only
 * one angle has longitudes, its error just moves one of the places, by at most twice as much.
 *
 * If the sum has two terms with two half sines each, it is the haversine as books have it. The root
 * of h is then the length of (s, t * root(c1 * c2)), for sines s and t and cosines c1 and c2. An
 * error in s or t moves that by no more, and each comes twice. An error e in c1 moves h by e * c2 *
 * t^2, and c2 * t is at most four times the root of h, so that root moves by at most 2e.
 */
static bool
fit_in_frame(const GjNormalForm *form, List *sum, const Frame *frame, GjSphereFit *fit)
{
	bool is_textbook = list_length(sum) == 2;
	List *series = NIL;
	int longitude_angles = 0;
	double longitude_error = 0;
	double error = 0;
	double root_error = 0;
	double rest;
	ListCell *cell;

	foreach (cell, sum)
	{
		const GjProduct *term = lfirst(cell);
		int count = list_length(term->factors);
		Cosine *cosines = palloc(count * sizeof(Cosine));
		double size = fabs(term->coefficient);
		int half_sines = 0;

		for (Cosine *cosine = cosines; cosine < cosines + count; cosine++)
		{
			if (!read_cosine(list_nth(term->factors, (int) (cosine - cosines)), frame, cosine))
				return false;
			half_sines += is_half_sine(cosine);
			root_error += cosine->error * (is_half_sine(cosine) ? 0.5 : 2);
			if (cosine->steps.of[GJ_INNER][LONGITUDE] != 0 ||
				cosine->steps.of[GJ_OUTER][LONGITUDE] != 0)
			{
				longitude_angles++;
				longitude_error += size * cosine->error;
				fit->shift = 2 * cosine->error;
			}
			else
				error += size * cosine->error;
		}
		error += size * form->rounding;
		is_textbook = is_textbook && half_sines == 2;
		add_product(&series, (Wave){.amplitude = term->coefficient}, cosines, count);
	}

	rest = take_haversine(series, fit);
	if (!(rest < SERIES_MISMATCH * fabs(fit->factor)))
		return false;
	if (longitude_angles > 1)
	{
		error += longitude_error;
		fit->shift = 0;
	}
	fit->error = (error + rest) / fabs(fit->factor);
	fit->root_error = is_textbook ? root_error + form->rounding + 4 * rest / fabs(fit->factor) : 0;
	if (is_textbook)
		fit->offset = 0;
	return true;
}

bool
gj_fit_sphere(const GjNormalForm *form, List *sum, GjSphereFit *fit)
{
	Variable variables[GJ_SIDE_COUNT][2] = {0};
	ListCell *term;
	ListCell *factor;

	foreach (term, sum)
		foreach (factor, ((GjProduct *) lfirst(term))->factors)
			if (!note_variables(lfirst(factor), variables))
				return false;
	if (variables[GJ_INNER][1].value == NULL || variables[GJ_OUTER][1].value == NULL ||
		list_length(sum) > MOST_TERMS)
		return false;

	/* Either value of a side may be its longitude, and the longitudes may come only in halves. */
	for (int guess = 0; guess < 8; guess++)
	{
		int longitude[GJ_SIDE_COUNT] = {guess & 1, guess >> 1 & 1};
		Frame frame = {
			.units = {variables[GJ_INNER][longitude[GJ_INNER]].coefficient * (guess & 4 ? 2 : 1),
					  variables[GJ_INNER][!longitude[GJ_INNER]].coefficient}};

		for (int axis = 0; axis < 2; axis++)
		{
			/* Degrees keep their values, so that a pole does not pass 90. */
			fit->scales[axis] = frame.units[axis] * (180 / GJ_PI);
			if (fabs(fit->scales[axis] - 1) < 1e-14)
			{
				fit->scales[axis] = 1;
				frame.units[axis] = GJ_PI / 180;
			}
		}
		for (int side = 0; side < GJ_SIDE_COUNT; side++)
		{
			frame.longitudes[side] = variables[side][longitude[side]].value;
			fit->axes[side] =
				list_make2(frame.longitudes[side], variables[side][!longitude[side]].value);
		}
		if (fit_in_frame(form, sum, &frame, fit))
			return true;
	}
	return false;
}
