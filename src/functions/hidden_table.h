/*
 * hidden_table.h
 *		Refusing a table argument whose name a WITH query hides.
 *
 * In WITH places AS (...) SELECT * FROM eps_selfjoin('places', ...), the argument is looked up in
 * the catalogs, and the join would read the whole table where the user meant some of its rows.
 */
#ifndef GPUJOIN_FUNCTIONS_HIDDEN_TABLE_H
#define GPUJOIN_FUNCTIONS_HIDDEN_TABLE_H

#include "nodes/pathnodes.h"

/* The text of the statement that is being planned, or NULL if that is not known. */
extern const char *gj_planned_text;

/* For the calls of join functions in an expression that the planner has come upon. */
extern void gj_check_hidden_tables(PlannerInfo *root, Node *expression);

/* For all calls in the query of a view, as it is stored. */
extern void gj_check_stored_hidden_tables(Query *query);

#endif
