/*
 * cost.c
 *		Estimates of a distance or kNN join's time, and of the memory for its inner rows.
 *
 * Planning never starts the engine, so the CPU matcher is assumed unless there is a sign of a GPU.
 */
#include "postgres.h"

#include <unistd.h>

#include "access/detoast.h"
#include "access/heaptoast.h"
#include "access/xact.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "utils/lsyscache.h"

#include "nodes/shared/counters.h"
#include "nodes/shared/errors/srid.h"
#include "nodes/shared/exec/store.h"
#include "nodes/shared/plan/cost.h"
#include "support/settings.h"

/* The most that one expression is taken to last, whatever its functions' declared costs. */
#define LONGEST_EXPRESSION_SECONDS 2e-6

/* The engine's buffers for each backend: for rows on their way in, and a full queue of results. */
#define BUFFERS_PER_PROCESS 12

/* What the engine holds for a shape, apart from its corners. */
#define SHAPE_BYTES 100

/* Assumed if neither the type nor the statistics give the dimensions. */
#define UNKNOWN_DIMS 16

/* Up to this many dimensions, the engine's index leaves too few pairs to count their time. */
#define INDEXED_DIMS 4

/* The most CPU threads to count on: other queries run too, and a container may limit them. */
#define MOST_THREADS 4

/* The seconds that one CPU thread, or a GPU, takes in the engine. */
typedef struct Rates
{
	double row;      /* for each row of either side */
	double match;    /* for each match returned */
	double pair;     /* for each pair compared */
	double pair_dim; /* and for each dimension of that pair */
} Rates;

static const Rates cpu_thread = {190e-9, 20e-9, 0.5e-9, 0.04e-9};
static const Rates shape_thread = {220e-9, 40e-9};
static const Rates gpu = {1e-9, 0.15e-9, 0.05e-12, 0.003e-12};

static double
position_bytes(const GjDistanceExpr *distance_expr, int32 dims)
{
	const GjColumnType *type = gj_column_type_under(distance_expr->metric, distance_expr->type);

	return (double) gj_position_bytes(gj_column_element(type), dims);
}

static double
fetch_seconds(double bytes, double byte_seconds, double detoast_seconds)
{
	return bytes * byte_seconds + (bytes > TOAST_TUPLE_THRESHOLD ? detoast_seconds : 0);
}

int32
gj_estimate_dims(PlannerInfo *root, const GjMatchPlan *match)
{
	const GjDistanceExpr *distance_expr = &match->options.distance_expr;
	const Var *column = (const Var *) match->positions[GJ_INNER];
	const RangeTblEntry *entry = IsA(column, Var) ? planner_rt_fetch(column->varno, root) : NULL;
	int32 width = entry != NULL && entry->rtekind == RTE_RELATION
					  ? get_attavgwidth(entry->relid, column->varattno)
					  : 0;

	if (distance_expr->dims > 0)
		return distance_expr->dims;
	if (distance_expr->sphere_radius > 0 || distance_expr->formula.reads_m ||
		gj_metric_on_globe(distance_expr->metric))
		return 3;

	/* For values stored out of line, the statistics give only the TOAST pointer's width. */
	if (width == TOAST_POINTER_SIZE)
		width = TOAST_TUPLE_THRESHOLD + 64;
	return width > 0 ? (int32) Max(64 * width / position_bytes(distance_expr, 64), 1)
					 : UNKNOWN_DIMS;
}

static double
usual_threads(void)
{
	static long cores;

	if (cores == 0)
		cores = sysconf(_SC_NPROCESSORS_ONLN);
	return (double) Min(cores, MOST_THREADS);
}

static bool
has_typed_shapes(const GjMatchPlan *match)
{
	return gj_is_typed_shape((Node *) match->positions[GJ_INNER]) ||
		   gj_is_typed_shape((Node *) match->positions[GJ_OUTER]);
}

bool
gj_expects_shapes(const GjMatchPlan *match)
{
	GjShapeTest test = match->options.distance_expr.shapes;

	return test >= GJ_SHAPES_INTERSECT || (test != GJ_SHAPES_NONE && has_typed_shapes(match));
}

static double
engine_seconds(const GjMatchPlan *match, const GjMatchWork *work)
{
	const GjDistanceExpr *distance_expr = &match->options.distance_expr;
	double dims = gj_metric_on_bits(distance_expr->metric) ? work->dims / 16.0 : work->dims;
	double rows = work->rows[GJ_INNER] + work->rows[GJ_OUTER];
	double pairs = work->rows[GJ_INNER] * work->rows[GJ_OUTER] * work->group_share;
	GjSpec spec;
	const Rates *rates;
	double threads = 1;

	gj_apply_settings(&spec);
	rates = gj_expects_gpu() ? &gpu : gj_expects_shapes(match) ? &shape_thread : &cpu_thread;
	if (rates != &gpu)
		threads = spec.cpu_threads > 0 ? spec.cpu_threads : usual_threads();
	if (work->dims <= INDEXED_DIMS && gj_space_norm(distance_expr->metric) != GJ_NORM_DOT)
		pairs = 0;
	return (rows * rates->row * Max(dims / 16, 1) + work->matches * rates->match +
			pairs * (rates->pair + dims * rates->pair_dim)) /
		   threads;
}

double
gj_expression_seconds(Expr *expression)
{
	QualCost cost;

	cost_qual_eval_node(&cost, (Node *) expression, NULL);
	return Min(cost.per_tuple * GJ_SECONDS_PER_COST, LONGEST_EXPRESSION_SECONDS);
}

GjMatchTime
gj_match_time(const GjMatchPlan *match, const GjMatchWork *work)
{
	const GjDistanceExpr *distance_expr = &match->options.distance_expr;
	double fetch = fetch_seconds(position_bytes(distance_expr, work->dims), GJ_ROW_BYTE_SECONDS,
								 GJ_ROW_DETOAST_SECONDS);

	return (GjMatchTime){
		.build = work->rows[GJ_INNER] *
				 (GJ_INNER_ROW_SECONDS + fetch + gj_expression_seconds(match->positions[GJ_INNER])),
		.probe = work->rows[GJ_OUTER] *
				 (GJ_OUTER_ROW_SECONDS + fetch + gj_expression_seconds(match->positions[GJ_OUTER])),
		.engine = engine_seconds(match, work),
	};
}

double
gj_operator_seconds(const GjDistanceExpr *distance_expr, int32 dims)
{
	static const double seconds[] = {
		[GJ_ARITHMETIC_EXACT] = GJ_CALL_EXACT_SECONDS,
		[GJ_ARITHMETIC_OURS] = GJ_CALL_OURS_SECONDS,
		[GJ_ARITHMETIC_FLOAT32] = GJ_CALL_FLOAT32_SECONDS,
		[GJ_ARITHMETIC_FLOAT64] = GJ_CALL_FLOAT64_SECONDS,
		[GJ_ARITHMETIC_FORMULA] = 0,
		[GJ_ARITHMETIC_PLANE] = GJ_CALL_PLANE_SECONDS,
		[GJ_ARITHMETIC_SPACE] = GJ_CALL_SPACE_SECONDS,
		[GJ_ARITHMETIC_SPHERE] = GJ_CALL_SPHERE_SECONDS,
		[GJ_ARITHMETIC_SPHEROID] = GJ_CALL_SPHEROID_SECONDS,
	};

	Assert((size_t) distance_expr->arithmetic < lengthof(seconds));
	return seconds[distance_expr->arithmetic] + distance_expr->formula.seconds +
		   fetch_seconds(position_bytes(distance_expr, dims), GJ_CALL_BYTE_SECONDS,
						 GJ_CALL_DETOAST_SECONDS) +
		   (distance_expr->sphere_radius > 0 ? GJ_CALL_ARC_SECONDS : 0);
}

const char *
gj_shape_obstacle(const GjMatchPlan *match)
{
	if (gj_force || !has_typed_shapes(match) ||
		match->options.distance_expr.shapes != GJ_SHAPES_NONE)
		return NULL;
	return "The type of one side says that it has no points, and this distance is taken only "
		   "for points. Write ST_DWithin, ST_Intersects or <->.";
}

/* Asking takes a system call, so like the GPU it is looked at once for each statement. */
static double
free_shared_bytes(void)
{
	static TimestampTz looked;
	static int64 bytes;

	if (looked != GetCurrentStatementStartTimestamp())
		bytes = gj_free_shared_bytes();
	looked = GetCurrentStatementStartTimestamp();
	return (double) bytes;
}

bool
gj_inner_fits(const RelOptInfo *inner, int32 dims, const GjMatchPlan *match, bool shared)
{
	double position = position_bytes(&match->options.distance_expr, dims);
	double tuple = sizeof(GjStoredRow) + MAXALIGN(SizeofMinimalTupleHeader) +
				   MAXALIGN(inner->reltarget->width);

	/* The engine holds each record and its image. A shared area may be twice what it holds. */
	double engine = 1.5 * (position + 4 * sizeof(int64));
	double buffers = gj_force ? 0
							  : (double) GJ_BUFFER_BYTES * BUFFERS_PER_PROCESS *
									(shared ? max_parallel_workers_per_gather + 1 : 1);

	/* A shape's corners are there as they were sent, and again with their boxes. */
	if (gj_expects_shapes(match))
		engine += SHAPE_BYTES + 2.5 * inner->reltarget->width;

	/* Under a band a row may have two records. */
	if (match->options.band.axis != GJ_AXIS_NONE)
		engine = 2 * (engine + sizeof(GjBand));
	return Max(inner->rows * tuple, inner->rows * engine + buffers) <=
			   (double) gj_host_memory_limit() &&
		   (!shared || 3 * inner->rows * tuple <= free_shared_bytes());
}

uint64 gj_choices_explained;

void
gj_explain_choice(const char *node, bool offered, const char *reason, ...)
{
	char detail[2 * GJ_TEXT_BYTES];
	va_list arguments;

	if (!gj_explain_choices)
		return;
	gj_choices_explained++;
	va_start(arguments, reason);
	vsnprintf(detail, sizeof(detail), reason, arguments);
	va_end(arguments);
	ereport(NOTICE,
			offered ? errmsg("%s was offered to the planner", node)
					: errmsg("%s was not used", node),
			errdetail_internal("%s", detail));
}
