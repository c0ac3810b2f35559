/*
 * scalar.h
 *		Scalar subqueries that look for the nearest row.
 */
#ifndef GPUJOIN_KNN_SCALAR_H
#define GPUJOIN_KNN_SCALAR_H

extern void gj_install_knn_scalar_hook(void);

#endif
