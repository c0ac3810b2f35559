/*
 * shape_writer.h
 *		Sending the corners of shapes to the engine, as common/shapes.h lays them out.
 */
#ifndef GPUJOIN_TABLES_SHAPE_WRITER_H
#define GPUJOIN_TABLES_SHAPE_WRITER_H

#include "client/job.h"
#include "columns/shape.h"

/* Starts with job and side set, and the rest zero. */
typedef struct GjShapeWriter
{
	GjJobHandle *job;
	GjSide side;
	GjMapping *buffer; /* or NULL */
	uint32 used;       /* cells of that buffer */
	int64 bytes;       /* written since the last flush */
} GjShapeWriter;

/* Write a sound shape, or only the box around one, and put its reference in a record's position. */
extern void gj_write_shape(GjShapeWriter *writer, const GjValue *value, char *position);
extern void gj_write_box(GjShapeWriter *writer, const double corners[2][2], char *position);

/* Hands what has been written to the job. This must come before the job starts or probes. */
extern void gj_shape_writer_flush(GjShapeWriter *writer);

#endif
