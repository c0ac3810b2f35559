/*
 * points.c
 *		Whether a PostGIS column holds points.
 *
 * Any other geometry is measured against every row, where an index would have spared most of them.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/tableam.h"
#include "catalog/pg_class.h"
#include "nodes/nodeFuncs.h"
#include "parser/parsetree.h"
#include "utils/snapmgr.h"

#include "planner/match/cost.h"

/* A type modifier has the SRID from bit 8, the kind of geometry from bit 2, and Z in bit 1. */
#define SRID_OF(typmod) ((typmod) >> 8 & 0xfffff)
#define IS_POINT(typmod) (((typmod) >> 2 & 0x3f) == 1)
#define HAS_Z(typmod) (((typmod) &2) != 0)

#define SAMPLED_PAGES 32

/* Functions that return a point if their first argument is one, and those that always do. */
static const char *const keepers[] = {"geography", "geometry", "st_setsrid", "st_transform", NULL};
static const char *const makers[] = {"st_makepoint", "st_point", "st_pointz", "st_centroid", NULL};

static bool
is_among(Oid function, const char *const *names)
{
	while (*names != NULL && !gj_function_is(function, "postgis", *names))
		names++;
	return *names != NULL;
}

/* Returns how many points there are on a page, or -1 if there is anything else. */
static int
count_points(Relation table, BlockNumber page, AttrNumber column, GjGauge *gauge)
{
	TupleTableSlot *slot = table_slot_create(table, NULL);
	ItemPointerData first;
	ItemPointerData last;
	TableScanDesc scan;
	int points = 0;

	ItemPointerSet(&first, page, FirstOffsetNumber);
	ItemPointerSet(&last, page, MaxOffsetNumber);
	scan = table_beginscan_tidrange(table, GetActiveSnapshot(), &first, &last);
	while (points >= 0 && table_scan_getnextslot_tidrange(scan, ForwardScanDirection, slot))
	{
		NullableDatum value;
		GjValueShape shape;
		GjRowClass class;

		value.value = slot_getattr(slot, column, &value.isnull);
		class = gj_gauge_open(gauge, value, &shape);
		points = class == GJ_ROW_DOUBTFUL ? -1 : points + (class == GJ_ROW_USABLE);
	}
	table_endscan(scan);
	ExecDropSingleTupleTableSlot(slot);
	return points;
}

static bool
sample_shows_points(PlannerInfo *root, const Var *column, GjMeasure measure)
{
	const RangeTblEntry *entry = planner_rt_fetch(column->varno, root);
	const RelOptInfo *rel = root->simple_rel_array[column->varno];
	const GjColumnType *type = gj_column_type(column->vartype);
	uint64 count;
	Relation table;
	GjGauge gauge;
	int points = 0;

	if (entry->rtekind != RTE_RELATION || entry->inh || !RELKIND_HAS_TABLE_AM(entry->relkind) ||
		!(rel->amflags & AMFLAG_HAS_TID_RANGE) || type == NULL || type->open != gj_open_postgis ||
		!ActiveSnapshotSet())
		return false;

	/* Under a cast or a transformation, the column's own SRID says nothing. */
	if (type->default_metric != measure.metric)
		measure = (GjMeasure){.metric = GJ_METRIC_L2, .arithmetic = GJ_ARITHMETIC_PLANE};
	measure.type = column->vartype;
	gj_gauge_init(&gauge, &measure);

	table = table_open(entry->relid, NoLock);
	count = Min(rel->pages, SAMPLED_PAGES);
	for (uint64 i = 0; i < count && points >= 0; i++)
	{
		int found =
			count_points(table, i * (rel->pages - 1) / Max(count - 1, 1), column->varattno, &gauge);

		points = found < 0 ? -1 : points + found;
	}
	table_close(table, NoLock);
	return points > 0;
}

static bool
is_point(PlannerInfo *root, Expr *position, const GjMeasure *measure)
{
	int32 typmod = exprTypmod((Node *) position);
	GjCall call = gj_call_of(position);

	if (typmod >= 0 && IS_POINT(typmod))
		return measure->arithmetic == GJ_ARITHMETIC_SPACE
				   ? HAS_Z(typmod)
				   : gj_column_type(exprType((Node *) position))->default_metric == GJ_METRIC_L2 ||
						 gj_is_usual_spheroid(SRID_OF(typmod));
	if (IsA(position, RelabelType))
		return is_point(root, ((RelabelType *) position)->arg, measure);
	if (IsA(position, Var))
		return sample_shows_points(root, (Var *) position, *measure);
	if (is_among(call.function, keepers))
		return gj_column_type(exprType(linitial(call.arguments))) != NULL &&
			   is_point(root, linitial(call.arguments), measure);
	return is_among(call.function, makers);
}

bool
gj_positions_are_points(PlannerInfo *root, const GjMatchPlan *match)
{
	const GjMeasure *measure = &match->options.measure;

	return measure->arithmetic < GJ_ARITHMETIC_PLANE ||
		   (is_point(root, match->positions[GJ_INNER], measure) &&
			is_point(root, match->positions[GJ_OUTER], measure));
}
