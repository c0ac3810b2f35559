/*
 * hostile.c
 *		What the fuzzer sends: near enough to the real thing to get past the engine's checks.
 */
#include "hostile.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "common/distance.h"

#define ANY_OF(random, array) ((array)[random_below(random, COUNT_OF(array))])

static const double odd_reals[] = {NAN,     -NAN,     INFINITY, -INFINITY, 0,     -0.0, -1,  1e-320,
								   DBL_MAX, -DBL_MAX, FLT_MAX,  1e-40,     1e300, 91,   1e18};
static const int64_t odd_integers[] = {
	0,     1,       2,         3,         -1,         16,        17,        255,
	16001, 1 << 20, INT32_MAX, INT32_MIN, UINT32_MAX, INT64_MAX, INT64_MIN, (int64_t) 1 << 32};

static GjColumnRef
any_column(Random *random, const GjEquality *equality)
{
	GjSide side = equality->formats[GJ_SIDE_BUILD].column_count > 0 && one_in(random, 2)
					  ? GJ_SIDE_BUILD
					  : GJ_SIDE_PROBE;

	return (GjColumnRef){side, random_below(random, equality->formats[side].column_count)};
}

static GjEquality
any_equality(Random *random)
{
	GjEquality equality = {.key_bytes = 4 << random_below(random, 3)};

	if (one_in(random, 2))
	{
		equality.type = random_below(random, 2);
		equality.formats[GJ_SIDE_PROBE].id_bytes = 4;
		equality.formats[GJ_SIDE_BUILD].id_bytes = 4 * random_below(random, 3);
		return equality;
	}
	equality.type = random_below(random, GJ_JOIN_TYPE_COUNT);
	for (GjSide side = 0; side < GJ_SIDE_COUNT; side++)
	{
		GjRecordFormat *format = &equality.formats[side];

		if (side == GJ_SIDE_BUILD &&
			(equality.type == GJ_JOIN_SEMI || equality.type == GJ_JOIN_ANTI))
			continue;
		format->nullable = one_in(random, 2);
		format->column_count = 1 + random_below(random, GJ_MAX_COLUMNS);
		for (int i = 0; i < format->column_count; i++)
			format->column_bytes[i] = 4 << random_below(random, 2);
	}
	equality.group_count = random_below(random, GJ_MAX_GROUP_COLUMNS + 1);
	equality.aggregate_count = 1 + random_below(random, GJ_MAX_AGGREGATES);
	for (int i = 0; i < equality.group_count; i++)
		equality.groups[i] = any_column(random, &equality);
	for (int i = 0; i < equality.aggregate_count; i++)
		equality.aggregates[i] =
			(GjAggregate){random_below(random, GJ_FUNCTION_COUNT), any_column(random, &equality)};
	return equality;
}

static uint32_t
any_flags(Random *random, GjJobKind kind)
{
	uint32_t flags = random_bits(random) & GJ_ALL_FLAGS;

	if (kind == GJ_JOB_HASH)
		return GJ_STREAMED;
	if (kind != GJ_JOB_PAIRS || (flags & GJ_COUNTED) == 0)
		flags &= ~(GJ_COUNTED | GJ_ROW_SURE);
	if ((kind == GJ_JOB_PAIRS || kind == GJ_JOB_NEAREST) && (flags & GJ_STREAMED) != 0)
		return flags & (~(GJ_STREAMED - 1) | GJ_GROUPED) & ~GJ_KEYS_FINAL;

	/* Mostly without the checks, which would stop a job with repeated ids early. */
	flags &= (GJ_STREAMED - 1) | GJ_COUNTED | GJ_KEYS_FINAL;
	flags &= one_in(random, 4) ? ~0u : ~(GJ_CHECK_BUILD_IDS | GJ_CHECK_PROBE_IDS);
	return kind == GJ_JOB_PAIRS || kind == GJ_JOB_NEAREST || kind == GJ_JOB_LINKS
			   ? flags
			   : flags | GJ_SELF_JOIN;
}

GjSpec
hostile_spec(Random *random)
{
	static const double radii[] = {0, 1e-300, 0.01, 0.1, 0.5, 3, 1e5, 1e300, INFINITY};
	GjSpec spec = {.device = options.device, .parts = 1};

	spec.kind = random_below(random, GJ_JOB_COUNT);
	spec.flags = any_flags(random, spec.kind);
	spec.metric = random_below(random, GJ_METRIC_COUNT);
	do
		spec.element = random_below(random, GJ_ELEMENT_COUNT);
	while ((spec.element == GJ_ELEMENT_BIT) != gj_metric_on_bits(spec.metric));
	spec.method = random_below(random, GJ_METHOD_COUNT);
	spec.disabled = one_in(random, 2) ? 0 : random_bits(random);
	spec.eps = ANY_OF(random, radii);
	spec.k = 1 + random_below(random, 40);
	spec.neighbors = 30 * random_unit(random);
	spec.min_points = 1 + random_below(random, 5);
	spec.expected_probe_rows = (double) random_below(random, 2000);
	spec.equality = any_equality(random);
	if (one_in(random, 5) && (spec.flags & GJ_STREAMED) == 0 && spec.kind != GJ_JOB_CLUSTERS &&
		spec.kind != GJ_JOB_THIN)
		spec.part = random_below(random, spec.parts = 3);
	spec.batch_rows = one_in(random, 2) ? 0 : 1 + random_below(random, 2000);
	spec.cpu_threads = (int32_t) random_below(random, 4);
	if (one_in(random, 4))
	{
		spec.logical_devices = (int32_t) (1 + random_below(random, 3));
		spec.device_memory_limit = (int64_t) 1024 << random_below(random, 14);
	}
	return spec;
}

int32_t
hostile_dims(Random *random, const GjSpec *spec)
{
	static const int32_t dims[] = {1, 2, 2, 3, 4, 7, 16, 17, 65, 130};

	return gj_metric_is(spec->metric, GJ_TWO_DIMS) ? 2 : ANY_OF(random, dims);
}

/* Mostly one of a few hundred, so that there are copies. */
static double
any_real(Random *random, double odd_share)
{
	return random_unit(random) < odd_share ? ANY_OF(random, odd_reals)
										   : (double) (1 + random_below(random, 200)) / 200;
}

static int64_t
any_integer(Random *random, double odd_share, int64_t usual)
{
	return random_unit(random) < odd_share ? ANY_OF(random, odd_integers) : usual;
}

static void
write_position(Random *random, GjElement element, int32_t dims, double odd_share, char *position)
{
	memset(position, 0, gj_position_bytes(element, dims));
	for (int32_t i = 0; i < dims; i++)
		if (element == GJ_ELEMENT_F64)
			((double *) position)[i] = any_real(random, odd_share);
		else if (element == GJ_ELEMENT_F32)
			((float *) position)[i] = (float) any_real(random, odd_share);
		else if (element == GJ_ELEMENT_BIT)
			position[i / 8] = (char) (position[i / 8] | one_in(random, 2) << (7 - i % 8));
		else
			((uint16_t *) position)[i] = random_unit(random) < odd_share
											 ? 0x7800 | random_below(random, 0x10000)
											 : 0x3000 + random_below(random, 0xc00);
}

static char *
write_record(Random *random, const GjSpec *spec, int32_t dims, double odd_share, char *record)
{
	bool grouped = (spec->flags & GJ_GROUPED) != 0;
	int64_t *words = (int64_t *) record;
	char *end = record + gj_record_bytes(grouped, spec->element, dims);

	words[0] = any_integer(random, odd_share, (int64_t) random_bits(random));
	if (grouped || dims == 0)
		words[1] = any_integer(random, odd_share, random_below(random, 3));
	if (dims == 0)
		return end;

	write_position(random, spec->element, dims, odd_share / dims,
				   record + gj_position_offset(grouped));
	for (size_t at = 0; at < gj_trailer_bytes(spec->flags); at += sizeof(double))
		*(double *) (end + at) = any_real(random, odd_share);
	return end + gj_trailer_bytes(spec->flags);
}

static void
write_words(Random *random, double odd_share, uint32_t *words, size_t count)
{
	for (size_t i = 0; i < count; i++)
		words[i] = random_unit(random) < odd_share ? random_bits(random) : random_bits(random) % 3;
}

void
hostile_rows(Random *random, const GjSpec *spec, GjRowsHeader rows, char *buffer)
{
	static const double odd_shares[] = {0, 0, 0, 0, 0.002, 0.02, 0.3, 1};
	double odd_share = ANY_OF(random, odd_shares);
	char *end = buffer;

	if (spec->kind == GJ_JOB_HASH)
	{
		write_words(random, odd_share, (uint32_t *) buffer,
					rows.count * gj_equality_record_bytes(&spec->equality, rows.side) / 4);
		return;
	}
	for (int32_t row = 0; row < rows.count; row++)
		end = write_record(random, spec, rows.dims, odd_share, end);
	if (one_in(random, 10))
		write_words(random, 1, (uint32_t *) buffer, (size_t) (end - buffer) / 4);
}

/* A word of any width, at any place that is aligned for it. */
static void
scribble(Random *random, void *object, size_t size)
{
	size_t width = one_in(random, 6) ? 1 : 4 << random_below(random, size >= 8 ? 2 : 1);
	char *at = (char *) object + random_below(random, (int64_t) (size / width)) * width;
	int64_t value = any_integer(random, 0.8, (int64_t) random_bits(random));

	if (width == sizeof(double) && one_in(random, 2))
		memcpy(&value, &ANY_OF(random, odd_reals), sizeof(value));
	memcpy(at, &value, width);
}

void
hostile_change(Random *random, GjRequest *request)
{
	if (one_in(random, 8))
		scribble(random, request, sizeof(*request));
	else if (request->op == GJ_OP_CREATE)
		scribble(random, &request->spec, sizeof(request->spec));
	else if (request->op == GJ_OP_PUT_ROWS)
		scribble(random, &request->rows, sizeof(request->rows));
	else if (request->op == GJ_OP_PROBE || request->op == GJ_OP_SELF_PROBE)
		scribble(random, &request->k, sizeof(request->k));
	else
		scribble(random, request, offsetof(GjRequest, k));
}
