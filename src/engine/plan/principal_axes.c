/*
 * principal_axes.c
 *		Subspace iteration: multiply some axes by the covariance, make them orthonormal, and repeat.
 */
#include "engine/plan/principal_axes.h"

#include "engine/bounds/matrix.h"
#include "engine/join/ids.h"
#include "engine/runtime/parallel.h"

#define THREAD_ROWS (16 * GJ_MATRIX_ROW_STEP)
#define THREAD_AXES 16

/* More rounds sharpen the axes by less than a larger sample does. */
#define ROUNDS 3

/* What is left of an axis after the earlier ones are taken off is noise, below this share. */
#define LEAST_REMAINDER 1e-9

double
gj_principal_axes_work(int threads, int count, int dims, int axes)
{
	/* Threads gain little on so short a task, and making axes orthonormal has no wide vectors. */
	return (double) ROUNDS * dims * axes * (2 * count + 8 * axes) / sqrt(threads);
}

typedef struct Product
{
	const float *left;
	const float *right;
	size_t inner;
	size_t columns;
	float *result;
} Product;

static void
multiply_rows(void *context, int thread, int64_t begin, int64_t end)
{
	const Product *product = context;

	(void) thread;
	gj_multiply(product->left + begin * product->inner, product->right, (int) (end - begin),
				(int) product->inner, (int) product->columns,
				product->result + begin * product->columns);
}

bool
gj_multiply_on_threads(GjRun *run, int threads, const float *left, const float *right, int rows,
					   int inner, int columns, float *product)
{
	Product work = {left, right, inner, columns, product};

	return gj_parallel_for(run, threads, rows, THREAD_ROWS, multiply_rows, &work);
}

/* The axes, which are the columns of a matrix, and a table with a row and a column for each. */
typedef struct Basis
{
	float *matrix;
	size_t dims; /* rows of zeros fill the matrix up to a whole step */
	size_t axes;
	double *table;
} Basis;

/* Fills rows of the table with the axes' dot products, from the diagonal on. */
static void
multiply_axes(void *context, int thread, int64_t begin, int64_t end)
{
	const Basis *basis = context;
	size_t axes = basis->axes;

	(void) thread;
	memset(basis->table + begin * axes, 0, sizeof(double) * (end - begin) * axes);
	for (size_t first = 0; first < basis->dims; first += GJ_MATRIX_ROW_STEP)
		for (int64_t axis = begin; axis < end; axis++)
			for (size_t other = axis; other < axes; other++)
			{
				const float *rows = basis->matrix + first * axes;
				double sum = 0;

				for (size_t i = 0; i < GJ_MATRIX_ROW_STEP; i++)
					sum += (double) rows[i * axes + axis] * rows[i * axes + other];
				basis->table[axis * axes + other] += sum;
			}
}

/*
 * Cholesky's method. Row j then says how much of the j-th new axis is in each later old one, and
 * has on the diagonal the factor that scales it. That is 0 for an axis that adds no direction.
 */
static void
factorize(const Basis *basis)
{
	size_t axes = basis->axes;

	for (size_t axis = 0; axis < axes; axis++)
	{
		double *row = basis->table + axis * axes;
		double before = row[axis];

		for (const double *earlier = basis->table; earlier < row; earlier += axes)
			for (size_t other = axis; other < axes; other++)
				row[other] -= earlier[axis] * earlier[other];
		row[axis] = row[axis] > LEAST_REMAINDER * before ? 1 / sqrt(row[axis]) : 0;
		for (size_t other = axis + 1; other < axes; other++)
			row[other] *= row[axis];
	}
}

/* Turns rows of the matrix into those of the new axes. */
static void
substitute(void *context, int thread, int64_t begin, int64_t end)
{
	const Basis *basis = context;
	size_t axes = basis->axes;
	double left[GJ_MAX_PROJECTED_AXES];

	(void) thread;
	for (float *row = basis->matrix + begin * axes; row < basis->matrix + end * axes; row += axes)
	{
		for (size_t axis = 0; axis < axes; axis++)
			left[axis] = row[axis];
		for (size_t axis = 0; axis < axes; axis++)
		{
			const double *shares = basis->table + axis * axes;
			double value = left[axis] * shares[axis];

			row[axis] = (float) value;
			for (size_t other = axis + 1; other < axes; other++)
				left[other] -= value * shares[other];
		}
	}
}

static bool
make_orthonormal(GjRun *run, int threads, Basis *basis)
{
	if (!gj_parallel_for(run, threads, (int64_t) basis->axes, THREAD_AXES, multiply_axes, basis))
		return false;
	factorize(basis);
	return gj_parallel_for(run, threads, (int64_t) basis->dims, THREAD_ROWS, substitute, basis);
}

/* By Gershgorin, no eigenvalue of the axes' dot products is above the largest sum of one row. */
static double
stretch_of(const Basis *basis)
{
	double largest = 1;

	for (size_t axis = 0; axis < basis->axes; axis++)
	{
		double sum = 0;

		for (size_t other = 0; other < basis->axes; other++)
			sum += fabs(other < axis ? basis->table[other * basis->axes + axis]
									 : basis->table[axis * basis->axes + other]);
		largest = sum > largest ? sum : largest;
	}

	/* Each product is off by at most dims roundings of the largest. */
	return sqrt(largest * (1 + 0x1p-30));
}

bool
gj_principal_axes(GjRun *run, int threads, const float *vectors, int count,
				  GjProjection *projection)
{
	size_t dims = projection->dims;
	size_t axes = projection->axes;
	size_t padded = (dims - 1) / GJ_MATRIX_ROW_STEP * GJ_MATRIX_ROW_STEP + GJ_MATRIX_ROW_STEP;
	Basis basis = {gj_run_alloc(run, sizeof(float) * padded * axes), dims, axes,
				   gj_run_alloc(run, sizeof(double) * axes * axes)};
	float *transposed = gj_run_alloc(run, sizeof(float) * padded * count);
	float *projected = gj_run_alloc(run, sizeof(float) * count * axes);

	if (basis.matrix == NULL || basis.table == NULL || transposed == NULL || projected == NULL)
		return false;
	for (size_t i = 0; i < padded; i++)
		for (size_t row = 0; row < (size_t) count; row++)
			transposed[i * count + row] = i < dims ? vectors[row * dims + i] : 0;
	for (size_t i = 0; i < dims * axes; i++)
		basis.matrix[i] = gj_id_hash((int64_t) i) >> 63 ? 1 : -1;
	for (int round = 0; round < ROUNDS; round++)
		if (!gj_multiply_on_threads(run, threads, vectors, basis.matrix, count, (int) dims,
									(int) axes, projected) ||
			!gj_multiply_on_threads(run, threads, transposed, projected, (int) padded, count,
									(int) axes, basis.matrix) ||
			!make_orthonormal(run, threads, &basis))
			return false;
	if (!gj_parallel_for(run, threads, (int64_t) axes, THREAD_AXES, multiply_axes, &basis))
		return false;
	projection->matrix = basis.matrix;
	projection->stretch = stretch_of(&basis);
	return true;
}
