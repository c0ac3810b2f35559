/*
 * source.h
 *		One table of a join, with its columns looked up.
 */
#ifndef GPUJOIN_TABLES_SOURCE_H
#define GPUJOIN_TABLES_SOURCE_H

#include "access/attnum.h"

#include "client/job.h"
#include "tables/request.h"

/* How an id or a group becomes the int64 that the engine sees. */
typedef enum GjKeyMode
{
	GJ_KEY_UNUSED,  /* there is none, or it only names rows in errors */
	GJ_KEY_INTEGER, /* it is one already */
	GJ_KEY_RANKED   /* the leader ranks it once every row is read */
} GjKeyMode;

typedef struct GjColumn
{
	AttrNumber number;
	Oid type; /* as it is read, and never a domain */
	Oid collation;
	int16 length;
	bool by_value;
	bool cast;       /* the table stores another type */
	bool nullable;   /* it is of order_by, where a NULL is sorted like any value */
	bool descending; /* in order_by */
} GjColumn;

/* Columns are read in this order: ids, order_by, groups, coordinates. It holds no pointers. */
typedef struct GjRowLayout
{
	GjKeyMode id_mode;
	GjKeyMode group_mode;
	int id_count;
	int order_count; /* if there are any, the ids are ranked */
	int group_count;
	int coordinate_count;
} GjRowLayout;

typedef struct GjSource
{
	Oid relation;
	GjSideLabel label;
	GjRowLayout layout;
	GjColumn *columns;
	double rows;     /* as last counted by VACUUM or ANALYZE, or negative */
	bool ids_unique; /* a constraint proves it */
} GjSource;

static inline int
gj_first_group(const GjRowLayout *layout)
{
	return layout->id_count + layout->order_count;
}

static inline int
gj_key_count(const GjRowLayout *layout)
{
	return gj_first_group(layout) + layout->group_count;
}

static inline int
gj_column_count(const GjRowLayout *layout)
{
	return gj_key_count(layout) + layout->coordinate_count;
}

/* Whether a join can read this kind of relation. */
extern bool gj_is_table_kind(char relkind);

/* Locks a table and looks up its columns. The key modes are left to gj_resolve_keys(). */
extern void gj_open_source(GjSource *source, const GjTableRequest *request, bool needs_id);

extern void gj_set_column_type(GjColumn *column, Oid type);

/* For messages: column "x" of table "t". */
extern char *gj_describe_column(Oid relation, const GjColumn *column);

#endif
