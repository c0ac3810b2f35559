/*
 * toast_cursor.h
 *		Fetching a column's out-of-line values, row after row.
 */
#ifndef GPUJOIN_COLUMNS_TOAST_CURSOR_H
#define GPUJOIN_COLUMNS_TOAST_CURSOR_H

typedef struct GjToastCursor GjToastCursor;

/* The cursor lives in the current memory context, and holds resources until it is closed. */
extern GjToastCursor *gj_toast_cursor_create(void);

/*
 * Returns a varlena with any out-of-line data fetched into the current context, or else as it was.
 * Either way the caller still detoasts the result.
 */
extern Datum gj_toast_cursor_fetch(GjToastCursor *cursor, Datum value);

extern void gj_toast_cursor_close(GjToastCursor *cursor);

#endif
