/*
 * shape_writer.c
 *		Filling buffers with the cells of shapes, and linking a full one to the next.
 */
#include "postgres.h"

#include "tables/shape_writer.h"

static void
put_buffer(GjShapeWriter *writer, uint32 cells)
{
	gj_client_put_rows(writer->job, writer->buffer,
					   (GjRowsHeader){writer->side, GJ_CORNER_DIMS, (int32) cells});
}

static pg_noinline void
take_buffer(GjShapeWriter *writer)
{
	GjMapping *next = gj_client_borrow(writer->job);

	/* The first buffer may be all that a small join needs, so its pages come only on demand. */
	if (writer->buffer != NULL)
	{
		gj_prefault(next, GJ_BUFFER_BYTES);
		((GjShapeCell *) writer->buffer->data)[GJ_LINK_CELL].next_buffer = next->name;
		put_buffer(writer, GJ_LINK_CELL + 1);
	}
	writer->buffer = next;
	writer->used = 0;
}

/* The next cell, after which the buffer has room for GJ_LINK_CELL - writer->used in all. */
static inline GjShapeCell *
next_cell(GjShapeWriter *writer)
{
	if (unlikely(writer->buffer == NULL || writer->used == GJ_LINK_CELL))
		take_buffer(writer);
	return (GjShapeCell *) writer->buffer->data + writer->used;
}

static inline void
write_part(GjShapeWriter *writer, GjStoredPart part)
{
	*next_cell(writer) = (GjShapeCell){.part = {part.kind, part.count}};
	writer->used++;
	writer->bytes += (int64) ((part.count + 1) * sizeof(GjShapeCell));
	while (part.count > 0)
	{
		GjShapeCell *cells = next_cell(writer);
		uint32 count = Min(part.count, GJ_LINK_CELL - writer->used);

		for (uint32 i = 0; i < count; i++, part.corners += part.stride)
			memcpy(&cells[i], part.corners, sizeof(GjShapeCell));
		writer->used += count;
		part.count -= count;
	}
}

static void
begin_shape(GjShapeWriter *writer, char *position)
{
	GjShapeRef ref;

	(void) next_cell(writer);
	ref = (GjShapeRef){writer->used, GJ_SHAPE_MARK, writer->buffer->name};
	memcpy(position, &ref, sizeof(ref));
}

void
gj_write_shape(GjShapeWriter *writer, const GjValue *value, char *position)
{
	GjPartCursor cursor = gj_shape_parts(value);
	GjStoredPart part;

	begin_shape(writer, position);
	while (gj_next_part(&cursor, &part))
		write_part(writer, part);
	write_part(writer, (GjStoredPart){GJ_PART_END});
}

void
gj_write_box(GjShapeWriter *writer, const double corners[2][2], char *position)
{
	begin_shape(writer, position);
	write_part(writer, (GjStoredPart){GJ_PART_BOX, 2, (const char *) corners, sizeof(corners[0])});
	write_part(writer, (GjStoredPart){GJ_PART_END});
}

void
gj_shape_writer_flush(GjShapeWriter *writer)
{
	if (writer->buffer != NULL)
		put_buffer(writer, writer->used);
	writer->buffer = NULL;
	writer->bytes = 0;
}
