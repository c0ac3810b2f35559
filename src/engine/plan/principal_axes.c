/*
 * principal_axes.c
 *		Subspace iteration: multiply some axes by the covariance, make them orthonormal, and repeat.
 */
#include "engine/plan/principal_axes.h"

#include "engine/bounds/matrix.h"
#include "engine/join/ids.h"
#include "engine/runtime/parallel.h"

#define THREAD_ROWS (16 * GJ_MATRIX_ROW_STEP)

/* More rounds sharpen the axes by less than a larger sample does. */
#define ROUNDS 3

/* What is left of an axis after the earlier ones are taken off is noise, below this share. */
#define LEAST_REMAINDER 1e-9

double
gj_principal_axes_work(int threads, int count, int dims, int axes)
{
	/* Threads gain little on so short a task, and making axes orthonormal has no wide vectors. */
	return (double) ROUNDS * dims * axes * (2 * count / sqrt(threads) + 8 * axes);
}

static double
dot(const double *a, const double *b, int dims)
{
	return gj_sum(GJ_TERM_PRODUCT, GJ_ELEMENT_F64, dims, a, b, 1, 1);
}

/* Gram-Schmidt on a matrix's columns. One that adds no direction becomes zero. */
static void
make_orthonormal(GjRun *run, float *matrix, size_t dims, size_t axes, double *columns)
{
	for (size_t axis = 0; axis < axes && !gj_run_stopped(run); axis++)
	{
		double *column = columns + axis * dims;
		double before;
		double after;

		for (size_t i = 0; i < dims; i++)
			column[i] = matrix[i * axes + axis];
		before = dot(column, column, (int) dims);
		for (const double *earlier = columns; earlier < column; earlier += dims)
		{
			double share = dot(column, earlier, (int) dims);

			for (size_t i = 0; i < dims; i++)
				column[i] -= share * earlier[i];
		}
		after = dot(column, column, (int) dims);
		after = after > LEAST_REMAINDER * before ? 1 / sqrt(after) : 0;
		for (size_t i = 0; i < dims; i++)
			matrix[i * axes + axis] = (float) (column[i] *= after);
	}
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

bool
gj_principal_axes(GjRun *run, int threads, const float *vectors, int count, int dims, int axes,
				  float *matrix)
{
	size_t padded =
		(size_t) (dims - 1) / GJ_MATRIX_ROW_STEP * GJ_MATRIX_ROW_STEP + GJ_MATRIX_ROW_STEP;
	size_t floats = padded * count + (size_t) count * axes + padded * axes;
	double *columns = gj_run_alloc(run, sizeof(double) * dims * axes + sizeof(float) * floats);
	float *transposed;
	float *projected;
	float *found;

	if (columns == NULL)
		return false;
	transposed = (float *) (columns + (size_t) dims * axes);
	projected = transposed + padded * count;
	found = projected + (size_t) count * axes;
	for (size_t i = 0; i < padded; i++)
		for (size_t row = 0; row < (size_t) count; row++)
			transposed[i * count + row] = i < (size_t) dims ? vectors[row * dims + i] : 0;
	for (size_t i = 0; i < (size_t) dims * axes; i++)
		found[i] = gj_id_hash((int64_t) i) >> 63 ? 1 : -1;
	for (int round = 0; round < ROUNDS; round++)
		if (gj_multiply_on_threads(run, threads, vectors, found, count, dims, axes, projected) &&
			gj_multiply_on_threads(run, threads, transposed, projected, (int) padded, count, axes,
								   found))
			make_orthonormal(run, found, dims, axes, columns);
	memcpy(matrix, found, sizeof(float) * dims * axes);
	gj_run_free(run, columns);
	return !gj_run_stopped(run);
}

/* By Gershgorin, no eigenvalue of the axes' dot products is above the largest sum of one row. */
double
gj_stretch_of(const float *matrix, int dims, int axes)
{
	double largest = 0;

	for (int axis = 0; axis < axes; axis++)
	{
		double sum = 0;

		for (int first = 0; first < axes; first += GJ_PROJECTION_STEP)
		{
			double products[GJ_PROJECTION_STEP] = {0};

			for (const float *row = matrix; row < matrix + (size_t) dims * axes; row += axes)
				for (int i = 0; i < GJ_PROJECTION_STEP; i++)
					products[i] += (double) row[axis] * row[first + i];
			for (int i = 0; i < GJ_PROJECTION_STEP; i++)
				sum += fabs(products[i]);
		}
		largest = sum > largest ? sum : largest;
	}

	/* Each product is off by at most dims roundings of the largest. */
	return sqrt(fmax(largest, 1) * (1 + 0x1p-30));
}
