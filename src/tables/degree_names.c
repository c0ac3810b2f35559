/*
 * degree_names.c
 *		Telling a longitude and a latitude by their names, such as pickup_lon and pickup_lat.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "tables/degree_names.h"

typedef struct Globe
{
	const char *longitudes[5]; /* each list ends with NULL */
	const char *latitudes[3];
	const char *description;
	const char *metric;
	const char *unit;
} Globe;

static const Globe globes[] = {
	{{"lon", "lng", "long", "longitude"},
	 {"lat", "latitude"},
	 "a longitude and a latitude",
	 "haversine",
	 "metres on the Earth"},
	{{"ra"},
	 {"dec", "decl"},
	 "a right ascension and a declination",
	 "angular",
	 "degrees on the sky"},
};

/* A word this long is part of no other, so it needs no boundary, as in decimallongitude. */
#define UNMISTAKABLE_LETTERS 8

static bool
is_upper(char c)
{
	return c >= 'A' && c <= 'Z';
}

static bool
is_lower(char c)
{
	return (c >= 'a' && c <= 'z') || IS_HIGHBIT_SET(c);
}

/* Whether a word may begin or end at an offset: as in a_lon, lon2, startLon, GPSLon and RAdeg. */
static bool
is_boundary(const char *name, size_t offset)
{
	const char *next = name + offset;

	if (offset == 0 || !(is_upper(next[-1]) || is_lower(next[-1])))
		return true;
	if (is_lower(next[0]))
		return offset > 1 && is_upper(next[-1]) && is_upper(next[-2]);
	return !is_upper(next[0]) || is_lower(next[-1]) || is_lower(next[1]);
}

/* What follows the word, if it stands at an offset in a name, or NULL. */
static const char *
after_word(const char *name, size_t offset, const char *word)
{
	size_t length = strlen(word);

	if (pg_strncasecmp(name + offset, word, length) != 0 ||
		(length < UNMISTAKABLE_LETTERS &&
		 !(is_boundary(name, offset) && is_boundary(name, offset + length))))
		return NULL;
	return name + offset + length;
}

static bool
differ_at(const Globe *globe, const char *longitude, const char *latitude, size_t offset)
{
	for (const char *const *first = globe->longitudes; *first != NULL; first++)
		for (const char *const *second = globe->latitudes; *second != NULL; second++)
		{
			const char *rest = after_word(longitude, offset, *first);
			const char *other = rest != NULL ? after_word(latitude, offset, *second) : NULL;

			if (other != NULL && pg_strcasecmp(rest, other) == 0)
				return true;
		}
	return false;
}

/* A quick test of one name, which spares a table of 1,000 columns a million comparisons. */
static bool
may_be_longitude(const char *name)
{
	for (size_t i = 0; i < lengthof(globes); i++)
		for (const char *const *word = globes[i].longitudes; *word != NULL; word++)
			if (strcasestr(name, *word) != NULL)
				return true;
	return false;
}

/* The globe of which two names are the coordinates, in this order, or NULL. */
static const Globe *
find_globe(const char *longitude, const char *latitude)
{
	for (size_t offset = 0;
		 longitude[offset] != '\0' && pg_strncasecmp(longitude, latitude, offset) == 0; offset++)
		for (size_t i = 0; i < lengthof(globes); i++)
			if (differ_at(&globes[i], longitude, latitude, offset))
				return &globes[i];
	return NULL;
}

static void
report(const GjJoinRequest *request, GjSide side, const Globe *globe, const char *longitude,
	   const char *latitude, bool swapped)
{
	const char *table = get_rel_name(request->tables[side].relation);
	const char *order = quote_literal_cstr(
		psprintf("%s, %s", quote_identifier(longitude), quote_identifier(latitude)));
	bool as_given = !swapped && list_length(request->tables[side].coordinates) == 2;

	if (!request->metric_given)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s have no default metric", globe->description),
				errdetail("Columns \"%s\" and \"%s\" of table \"%s\" are named like them.",
						  longitude, latitude, table),
				errhint("Pass metric => '%s' for %s%s%s, or metric => 'l2' for degrees on a plane.",
						globe->metric, globe->unit, as_given ? "" : ", with the columns ",
						as_given ? "" : order));
	if (swapped)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("columns \"%s\" and \"%s\" of table \"%s\" are in the wrong order", latitude,
					   longitude, table),
				errdetail("Metric %s takes %s, in that order.",
						  gj_metrics[request->spec.metric].name, globe->description),
				errhint("Name the columns as %s.", order));
}

void
gj_check_degree_names(const GjJoinRequest *request, GjSide side)
{
	List *names = request->tables[side].coordinates;
	const GjSpec *spec = &request->spec;

	/* Equal positions are the same under any metric. */
	if (request->metric_given ? !gj_metric_on_globe(spec->metric)
							  : spec->eps == 0 && spec->kind != GJ_JOB_SUGGEST)
		return;
	for (int first = 0; first < list_length(names); first++)
		for (int second = 0;
			 may_be_longitude(list_nth(names, first)) && second < list_length(names); second++)
		{
			const Globe *globe = find_globe(list_nth(names, first), list_nth(names, second));

			if (globe != NULL)
				report(request, side, globe, list_nth(names, first), list_nth(names, second),
					   second < first);
		}
}
