/*
 * geometry.c
 *		Gives libFuzzer's bytes to the reader of PostGIS's stored values.
 *
 * The value is an allocation of its own, so the sanitizers see any read past its end. Of
 * PostgreSQL, the reader needs only detoasting.
 */
#include "postgres.h"

#include "columns/shape.h"
#include "support/compat.h"

int LLVMFuzzerTestOneInput(const uint8 *data, size_t size);

struct varlena *
pg_detoast_datum_packed(struct varlena *datum)
{
	return datum;
}

static void
require(bool holds)
{
	if (!holds)
		abort();
}

/* A shape that is called sound must have the parts that the engine counts on. */
static void
read_shape(const GjValue *value)
{
	double size;
	double box[2][2];
	GjShapeDefect defect = gj_shape_check(value, &size);
	GjPartCursor cursor = gj_shape_parts(value);
	GjStoredPart part;
	GjPartKind last = GJ_PART_END;

	while (defect <= GJ_SHAPE_GAPPED && gj_next_part(&cursor, &part))
	{
		require(part.count >= (part.kind >= GJ_PART_SHELL ? 4 : part.kind == GJ_PART_LINE ? 2 : 1));
		require(part.kind != GJ_PART_HOLE || last == GJ_PART_SHELL || last == GJ_PART_HOLE);
		for (uint32 i = 0; i < part.count; i++)
		{
			memcpy(box[0], part.corners + i * part.stride, sizeof(box[0]));
			require(fabs(box[0][0]) <= size && fabs(box[0][1]) <= size);
		}
		last = part.kind;
	}
	require(defect > GJ_SHAPE_GAPPED || (last != GJ_PART_END && size <= GJ_LARGEST_CORNER));
	if (gj_shape_box(value, box, &size))
		require(box[0][0] <= box[1][0] && box[0][1] <= box[1][1] && isfinite(size));
}

int
LLVMFuzzerTestOneInput(const uint8 *data, size_t size)
{
	char *stored = malloc(VARHDRSZ + size);
	GjValue value = {0};
	GjFlaw flaw;

	require(stored != NULL);
	SET_VARSIZE(stored, VARHDRSZ + size);
	memcpy(stored + VARHDRSZ, data, size);
	flaw = gj_open_postgis(NULL, PointerGetDatum(stored), &value);
	if (flaw == GJ_FLAW_NONE)
		require(value.data + value.format.dims * sizeof(double) <= stored + VARHDRSZ + size);
	else if (flaw == GJ_FLAW_NOT_A_POINT)
		read_shape(&value);
	free(stored);
	return 0;
}
