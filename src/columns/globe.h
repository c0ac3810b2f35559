/*
 * globe.h
 *		The size and shape of the body on which PostGIS measures geography of some SRID.
 */
#ifndef GPUJOIN_COLUMNS_GLOBE_H
#define GPUJOIN_COLUMNS_GLOBE_H

typedef enum GjGlobeKind
{
	GJ_GLOBE_USUAL,    /* that of gj_is_usual_spheroid(), or the positions are no geography */
	GJ_GLOBE_MEASURED, /* the radii are set */
	GJ_GLOBE_UNKNOWN   /* PostGIS may raise an error for the SRID, or no bound holds for it */
} GjGlobeKind;

/* PostGIS takes an SRID's spheroid from PROJ, and for its sphere a radius of (2a + b) / 3. */
typedef struct GjGlobe
{
	GjGlobeKind kind;
	double mean_radius;    /* of the sphere, in metres */
	double equator_radius; /* a */
} GjGlobe;

/* Each radius of a measured globe is right to this many metres, beside a few float64 roundings. */
#define GJ_GLOBE_PRECISION 1e-7

/* Whether an SRID is WGS 84, NAD83 or ETRS89, whose spheroids differ by a tenth of a millimetre. */
extern bool gj_is_usual_spheroid(int32 srid);

/*
 * Whether PostGIS is sure to accept an SRID as longitude and latitude, for the current user. type
 * is geometry or geography, or a domain over one.
 */
extern bool gj_srid_is_geographic(Oid type, int32 srid);

/* Asks PostGIS for the globe of an SRID. type is geography, or a domain over it. */
extern GjGlobe gj_measure_globe(Oid type, int32 srid);

#endif
