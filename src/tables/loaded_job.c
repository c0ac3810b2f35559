/*
 * loaded_job.c
 *		The steps from a request to a job that has its rows.
 */
#include "postgres.h"

#include "lib/stringinfo.h"

#include "columns/postgis.h"
#include "support/settings.h"
#include "tables/degree_names.h"
#include "tables/loaded_job.h"
#include "tables/ranks.h"
#include "tables/resolve.h"

static const char *const flaw_reasons[GJ_FLAW_COUNT] = {
	[GJ_FLAW_NULL] = "with a NULL position",
	[GJ_FLAW_EMPTY] = "with an empty position",
	[GJ_FLAW_NOT_FINITE] = "with a NaN or infinite position",
	[GJ_FLAW_ZERO_VECTOR] = "with a zero vector",
	[GJ_FLAW_NULL_GROUP] = "with a NULL group",
	[GJ_FLAW_NULL_ID] = "skipped for a NULL id",
	[GJ_FLAW_NOT_A_POINT] = "skipped for not being a point",
	[GJ_FLAW_SHAPE] = "skipped for an unsupported shape",
	[GJ_FLAW_FORMAT] = "skipped for another dimension or SRID",
	[GJ_FLAW_LATITUDE] = "skipped for a latitude out of range",
};

typedef struct Loading
{
	GjJoinRequest request; /* with its spec complete */
	GjSource sources[GJ_SIDE_COUNT];
	GjTableRead reads[GJ_SIDE_COUNT];
	GjJobHandle *job;
} Loading;

static const GjOutline *
outline_of(const GjRowFormat *format)
{
	return format != NULL ? &format->outline : NULL;
}

/* Creates a job and reads the tables into it. A NULL in formats lets the first row decide. */
static void
read_tables(Loading *loading, GjRowFormat *const formats[GJ_SIDE_COUNT])
{
	GjSideLabel labels[] = {loading->sources[0].label, loading->sources[1].label};
	const GjRowFormat *other = formats[GJ_SIDE_PROBE];

	loading->job = gj_client_create(&loading->request.spec, labels);
	for (int side = 0; side < gj_side_count(&loading->request.spec); side++)
	{
		loading->reads[side] =
			gj_read_table(loading->job, &loading->request, &loading->sources[side], side,
						  formats[side], outline_of(other));
		other = loading->reads[side].format;
	}
}

/* Readers keep the first format that they see. If another is more common, this reads again. */
static void
keep_most_common_format(Loading *loading)
{
	List *formats[] = {loading->reads[0].formats, loading->reads[1].formats};
	GjRowFormat *winners[GJ_SIDE_COUNT];
	bool guessed_right = true;

	gj_elect_formats(formats, winners);
	for (int side = 0; side < GJ_SIDE_COUNT; side++)
	{
		if (winners[side] != NULL)
			gj_check_outline(&winners[side]->outline, &winners[side]->outline,
							 loading->request.spec.metric);
		else if (formats[side] != NIL)
			gj_report_lost_table(formats[side], &winners[!side]->outline);
		guessed_right = guessed_right && winners[side] == loading->reads[side].format;
	}
	if (guessed_right)
		return;
	gj_client_close(loading->job);
	read_tables(loading, winners);
}

/* Checks that the metric suits each SRID and any Z. Returns an SRID of the rows, or GJ_NO_SRID. */
static int32
check_geometries(const Loading *loading)
{
	const GjJoinRequest *request = &loading->request;
	int32 srid = GJ_NO_SRID;

	for (int side = 0; side < GJ_SIDE_COUNT; side++)
	{
		const GjSource *source = &loading->sources[side];
		const GjRowFormat *format = loading->reads[side].format;

		for (int i = 0; format != NULL && i < format->column_count; i++)
		{
			const GjColumn *column = &source->columns[gj_key_count(&source->layout) + i];
			const char *subject;

			if (format->columns[i].srid == GJ_NO_SRID)
				continue;
			srid = format->columns[i].srid;
			subject = gj_describe_column(source->relation, column);
			gj_check_srid_metric(srid, request->spec.metric, request->metric_given, subject);
			gj_check_z_metric(format->columns[i], request->metric_given, subject);
		}
	}
	return srid;
}

/* A job is created for WGS 84, before any SRID is known. For another spheroid, start again. */
static void
use_spheroid(Loading *loading, int32 srid)
{
	GjSpec *spec = &loading->request.spec;

	spec->spheroid = gj_srid_spheroid(srid);
	if (spec->spheroid.radius == 0)
		return;
	gj_client_close(loading->job);
	read_tables(loading, (GjRowFormat *[]){loading->reads[0].format, loading->reads[1].format});
}

void
gj_report_flaws(const GjSource *sources, const GjTableRead *reads)
{
	StringInfoData detail;
	int64 total = 0;

	initStringInfo(&detail);
	for (int side = GJ_SIDE_COUNT - 1; side >= 0; side--)
	{
		int64 earlier = total;

		for (int flaw = 0; flaw < GJ_FLAW_COUNT; flaw++)
		{
			int64 rows = reads[side].flaws[flaw];

			if (rows == 0)
				continue;
			if (total == earlier)
				appendStringInfo(&detail, "%sTable \"%s\" has", total > 0 ? " " : "",
								 sources[side].label.table);
			appendStringInfo(&detail, "%s %lld %s", total > earlier ? "," : "", (long long) rows,
							 flaw_reasons[flaw]);
			total += rows;
		}
		if (total > earlier)
			appendStringInfoChar(&detail, '.');
	}
	if (total > 0)
		ereport(NOTICE,
				errmsg_plural("%lld row matches nothing", "%lld rows match nothing", total,
							  (long long) total),
				errdetail_internal("%s", detail.data));
}

GjResolvedJoin
gj_resolve_join(const GjJoinRequest *request)
{
	GjResolvedJoin join = {*request};
	GjSpec *spec = &join.request.spec;
	const GjRowLayout *layout = &join.sources[GJ_SIDE_BUILD].layout;

	for (int side = gj_side_count(spec) - 1; side >= 0; side--)
	{
		gj_open_source(&join.sources[side], &request->tables[side], OidIsValid(request->id_type));
		gj_check_degree_names(request, side);
		spec->expected_rows += Max(join.sources[side].rows, 0);
	}
	gj_resolve_positions(request, join.sources, spec);
	gj_resolve_keys(request, join.sources, spec);
	gj_apply_settings(spec);
	if (gj_side_count(spec) == 1 && layout->id_mode == GJ_KEY_INTEGER &&
		layout->group_mode != GJ_KEY_RANKED)
		spec->flags |= GJ_KEYS_FINAL;
	if (spec->element == GJ_ELEMENT_F64 && gj_metric_takes_shapes(spec->metric) &&
		!gj_metric_on_globe(spec->metric))
		spec->shape_test = GJ_SHAPES_DISTANCE;
	return join;
}

GjRequestCheck
gj_check_request(const GjJoinRequest *request)
{
	GjResolvedJoin join = gj_resolve_join(request);
	GjRequestCheck check = {join.request.spec.metric, request->skip_invalid};

	for (int side = 0; side < gj_side_count(&request->spec); side++)
	{
		const GjSource *source = &join.sources[side];

		for (int i = gj_key_count(&source->layout); i < gj_column_count(&source->layout); i++)
		{
			const GjColumnType *type = gj_column_type_under(check.metric, source->columns[i].type);
			bool may_have_z =
				type->open == gj_open_postgis && !gj_metric_is(check.metric, GJ_TWO_DIMS);

			check.depends_on_rows |=
				gj_column_may_round(type) || (may_have_z && !request->metric_given);
		}
	}
	return check;
}

GjLoadedJob
gj_load_input(const GjResolvedJoin *join)
{
	Loading loading = {join->request, {join->sources[0], join->sources[1]}};
	GjSpec *spec = &loading.request.spec;
	GjLoadedJob input = {0};
	int32 srid;

	read_tables(&loading, (GjRowFormat *[GJ_SIDE_COUNT]){NULL});
	if (join->request.skip_invalid)
		keep_most_common_format(&loading);
	srid = check_geometries(&loading);
	if (gj_metric_is(spec->metric, GJ_ON_SPHEROID))
		use_spheroid(&loading, srid);
	input.id_memory = gj_key_memory_create(loading.job);
	gj_rank_keys(input.id_memory, &loading.request, loading.sources, loading.reads, input.id_maps);
	gj_report_flaws(loading.sources, loading.reads);

	input.job = loading.job;
	input.non_points = loading.reads[0].non_points + loading.reads[1].non_points;
	input.readers = Max(loading.reads[0].readers, loading.reads[1].readers);
	return input;
}

void
gj_share_ids(GjLoadedJob *input)
{
	GjIdMap *build = &input->id_maps[GJ_SIDE_BUILD];
	GjIdMap *probe = &input->id_maps[GJ_SIDE_PROBE];
	bool is_one_map = probe->kind == GJ_IDS_PRIVATE && probe->private_ids == build->private_ids;

	*build = gj_id_map_share(build);
	*probe = is_one_map ? *build : gj_id_map_share(probe);
	gj_key_memory_free(input->id_memory);
	input->id_memory = NULL;
}
