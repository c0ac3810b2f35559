/*
 * obstacle.h
 *		Telling a user why an expression that looks like a distance was not taken.
 */
#ifndef GPUJOIN_SPELLINGS_OBSTACLE_H
#define GPUJOIN_SPELLINGS_OBSTACLE_H

#include "spellings/recognize.h"

/* Whether an expression, or a list of them, has a known distance between the sides in it. */
extern bool gj_mentions_distance(const GjJoinSides *sides, Node *expression);

/*
 * For a condition, a sort key or a list of them that was not recognized: sentences that name the
 * obstacle and a wording that would be taken. NULL if there is nothing to say.
 */
extern const char *gj_distance_obstacle(const GjJoinSides *sides, Node *expression);

#endif
