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

/* Raises an error if a call in an expression that is being planned names a hidden table. */
extern void gj_check_hidden_tables(PlannerInfo *root, Node *expression);

/* Raises an error if a call in the stored query of a view names a hidden table. */
extern void gj_check_stored_hidden_tables(Query *query);

#endif
