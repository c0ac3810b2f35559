/*
 * path.h
 *		Offering GpuKnnJoin for a join with a lateral subquery.
 */
#ifndef GPUJOIN_KNN_PATH_H
#define GPUJOIN_KNN_PATH_H

/* Says why, in a sentence, under gpujoin.explain_choice. */
extern void gj_knn_decline(const char *reason);

extern void gj_install_knn_join_hook(void);

#endif
