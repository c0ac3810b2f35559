/*
 * points.c
 *		Guessing, at planning time, whether a join's positions are all points of one format.
 *
 * The engine takes only such points. The backend compares any other value, such as a polygon, with
 * every row of the other side, where a native plan with an index would have skipped most of them.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/tableam.h"
#include "catalog/pg_class.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "parser/parsetree.h"
#include "utils/snapmgr.h"

#include "nodes/shared/errors/srid.h"
#include "nodes/shared/plan/cost.h"
#include "support/privileges.h"

#define SAMPLED_PAGES 32
#define ROWS_PER_PAGE 16

/* Functions that return a point if their first argument is one, and those that always do. */
static const char *const keepers[] = {"geography", "geometry", "st_setsrid", "st_transform", NULL};
static const char *const makers[] = {"st_makepoint", "st_point", "st_pointz", "st_centroid", NULL};

static bool
is_postgis_function(Oid function, const char *const *names)
{
	while (*names != NULL && !gj_function_is(function, "postgis", *names))
		names++;
	return *names != NULL;
}

/* What a few pages of a table show of one column. */
typedef struct Sample
{
	GjPositionReader position_reader;
	GjValueFormat format; /* of the first point */
	int points;
	bool has_other; /* an unsupported row was seen, or a point of another format */
} Sample;

static void
sample_page(Sample *sample, Relation table, BlockNumber page, AttrNumber column)
{
	TupleTableSlot *slot = table_slot_create(table, NULL);
	ItemPointerData first;
	ItemPointerData last;
	TableScanDesc scan;

	ItemPointerSet(&first, page, FirstOffsetNumber);
	ItemPointerSet(&last, page, MaxOffsetNumber);
	scan = table_beginscan_tidrange(table, GetActiveSnapshot(), &first, &last);
	for (int row = 0; row < ROWS_PER_PAGE && !sample->has_other &&
					  table_scan_getnextslot_tidrange(scan, ForwardScanDirection, slot);
		 row++)
	{
		NullableDatum value;
		GjValueFormat format;
		GjRowClass class;

		value.value = slot_getattr(slot, column, &value.isnull);
		class = gj_position_reader_open(&sample->position_reader, value, &format);
		if (class == GJ_ROW_USABLE && sample->points++ == 0)
			sample->format = format;
		sample->has_other = class == GJ_ROW_UNSUPPORTED ||
							(class == GJ_ROW_USABLE && (format.dims != sample->format.dims ||
														format.srid != sample->format.srid));
	}
	table_endscan(scan);
	ExecDropSingleTupleTableSlot(slot);
}

/* The role to sample rel as: a view's owner, unless a security barrier may hide some rows. */
static Oid
sampling_role(const PlannerInfo *root, const RelOptInfo *rel)
{
	ListCell *cell;

	for (root = root->parent_root; root != NULL; root = root->parent_root)
		foreach (cell, root->parse->rtable)
			if (lfirst_node(RangeTblEntry, cell)->security_barrier)
				return GetUserId();
	return OidIsValid(rel->userid) ? rel->userid : GetUserId();
}

/*
 * Samples a column from evenly spaced pages. The choice of plan reveals what was found, so the
 * sample is empty unless the column is in a plain table and the role may read all its rows.
 */
static Sample
take_sample(PlannerInfo *root, const Var *column, GjDistanceExpr distance_expr)
{
	const RangeTblEntry *entry = planner_rt_fetch(column->varno, root);
	const RelOptInfo *rel = root->simple_rel_array[column->varno];
	const GjColumnType *type = gj_column_type(column->vartype);
	Sample sample = {0};
	Relation table;
	uint64 count;

	if (entry->rtekind != RTE_RELATION || entry->inh || !RELKIND_HAS_TABLE_AM(entry->relkind) ||
		rel == NULL || !(rel->amflags & AMFLAG_HAS_TID_RANGE) || type == NULL ||
		!ActiveSnapshotSet() ||
		!gj_may_see_all(entry->relid, column->varattno, sampling_role(root, rel)))
		return sample;

	/* The query casts a column of another metric, so read it as planar and accept any SRID. */
	if (type->open == gj_open_postgis && type->default_metric != distance_expr.metric)
		distance_expr = (GjDistanceExpr){.metric = GJ_METRIC_L2, .arithmetic = GJ_ARITHMETIC_PLANE};
	distance_expr.type = column->vartype;
	gj_position_reader_init(&sample.position_reader, &distance_expr);

	table = table_open(entry->relid, NoLock);
	count = Min(rel->pages, SAMPLED_PAGES);
	for (uint64 i = 0; i < count; i++)
		sample_page(&sample, table, i * (rel->pages - 1) / Max(count - 1, 1), column->varattno);
	table_close(table, NoLock);
	return sample;
}

/* Whether a PostGIS expression gives points, by its typmod, its function or a sample. */
static bool
is_point(PlannerInfo *root, Expr *position, const GjDistanceExpr *distance_expr)
{
	int32 typmod = exprTypmod((Node *) position);
	GjCall call = gj_call_of(position);

	if (typmod >= 0 && GJ_TYPMOD_IS_POINT(typmod))
		return distance_expr->arithmetic == GJ_ARITHMETIC_SPACE
				   ? GJ_TYPMOD_HAS_Z(typmod)
				   : gj_column_type(exprType((Node *) position))->default_metric == GJ_METRIC_L2 ||
						 gj_is_usual_spheroid(GJ_TYPMOD_SRID(typmod));
	if (IsA(position, RelabelType))
		return is_point(root, ((RelabelType *) position)->arg, distance_expr);
	if (IsA(position, Var))
	{
		Sample sample = take_sample(root, (Var *) position, *distance_expr);

		return sample.points > 0 && !sample.has_other;
	}
	if (is_postgis_function(call.function, keepers))
		return gj_column_type(exprType(linitial(call.arguments))) != NULL &&
			   is_point(root, linitial(call.arguments), distance_expr);
	return is_postgis_function(call.function, makers);
}

bool
gj_positions_are_points(PlannerInfo *root, const GjMatchPlan *match)
{
	const GjDistanceExpr *distance_expr = &match->options.distance_expr;

	for (int side = 0; side < GJ_SIDE_COUNT; side++)
	{
		Expr *position = match->positions[side];

		/* PostGIS's types must be shown to hold points. Others pass unless a sample objects. */
		if (distance_expr->arithmetic >= GJ_ARITHMETIC_PLANE
				? !is_point(root, position, distance_expr)
				: distance_expr->dims == 0 && IsA(position, Var) &&
					  take_sample(root, (Var *) position, *distance_expr).has_other)
			return false;
	}
	return true;
}
