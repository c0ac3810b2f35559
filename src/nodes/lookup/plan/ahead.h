/*
 * ahead.h
 *		Which rows of a tree of paths may never be read, and what it would do to read them ahead.
 */
#ifndef GPUJOIN_NODES_LOOKUP_PLAN_AHEAD_H
#define GPUJOIN_NODES_LOOKUP_PLAN_AHEAD_H

#include "nodes/pathnodes.h"

/* Whether the levels above, or the client, may leave some of a level's result unread. */
extern bool gj_result_may_go_unread(const PlannerInfo *root);

/* Whether a path reads all of its input of that number before it returns a row. */
extern bool gj_reads_all_first(const Path *path, int input);

/* Whether a path may leave some rows of its input of that number unread. */
extern bool gj_input_may_go_unread(const Path *path, int input, bool may_go_unread);

/* The expressions that a path's inputs give it, and those of its target that it computes itself. */
extern List *gj_input_columns(Path *path);
extern List *gj_own_entries(Path *path);

/* Whether an expression is among those columns, whichever outer joins have made it nullable. */
extern bool gj_is_among(Node *expression, List *columns);

/* As contain_volatile_functions(), but looks into planned subqueries too. */
extern bool gj_calls_volatile(PlannerInfo *root, void *expression);

/* Why a path's rows must not be read ahead, or NULL. It no longer has the given filters. */
extern const char *gj_read_ahead_obstacle(PlannerInfo *root, Path *path, List *filters,
										  bool may_go_unread);

/* Whether a node may return the rows of a path in another order, which lets it work faster. */
extern bool gj_order_is_unnoticed(PlannerInfo *root, const Path *path);

#endif
