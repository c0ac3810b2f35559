/*
 * waves.h
 *		Proving that a sum of sines and cosines measures the angle between two places.
 */
#ifndef GPUJOIN_SPELLINGS_FORMULA_WAVES_H
#define GPUJOIN_SPELLINGS_FORMULA_WAVES_H

#include "spellings/formula/normal_form.h"

/* A sum whose value is offset + factor * h, where h is the squared sine of half that angle. */
typedef struct GjSphereFit
{
	List *axes[GJ_SIDE_COUNT]; /* the longitude, then the latitude */
	double scales[2];          /* which turn those into degrees */
	double offset;
	double factor;

	/* These hold for longitudes up to 360 degrees either way, and latitudes up to 90. */
	double error;      /* in h, once the longitudes' difference has been moved by shift */
	double shift;      /* in radians */
	double root_error; /* in the root of h if nothing cancels in the sum, and otherwise 0 */
} GjSphereFit;

extern bool gj_fit_sphere(const GjNormalForm *form, List *sum, GjSphereFit *fit);

#endif
