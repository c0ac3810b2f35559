/*
 * tree.c
 *		The inputs and the sizes of each kind of path.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/extensible.h"
#include "nodes/makefuncs.h"
#include "optimizer/pathnode.h"

#include "nodes/shared/node_names.h"
#include "nodes/shared/plan/tree.h"
#include "support/compat.h"

static List *
cells_of(List *paths)
{
	List *inputs = NIL;
	ListCell *cell;

	foreach (cell, paths)
		inputs = lappend(inputs, (void *) &lfirst(cell));
	return inputs;
}

#define ONE_INPUT(type)                                                                            \
	case T_##type:                                                                                 \
		return list_make1((void *) &((type *) path)->subpath)

List *
gj_path_inputs(Path *path)
{
	switch (nodeTag(path))
	{
		ONE_INPUT(AggPath);
		ONE_INPUT(GatherMergePath);
		ONE_INPUT(GatherPath);
		ONE_INPUT(GroupingSetsPath);
		ONE_INPUT(GroupPath);
		ONE_INPUT(LimitPath);
		ONE_INPUT(LockRowsPath);
		ONE_INPUT(MaterialPath);
		ONE_INPUT(MemoizePath);
		ONE_INPUT(ModifyTablePath);
		ONE_INPUT(ProjectionPath);
		ONE_INPUT(ProjectSetPath);
		ONE_INPUT(UniquePath);
		GJ_OLDER_PATHS(ONE_INPUT);
		ONE_INPUT(WindowAggPath);
		case T_IncrementalSortPath:
			ONE_INPUT(SortPath);
		case T_HashPath:
		case T_MergePath:
		case T_NestPath:
			return list_make2((void *) &((JoinPath *) path)->outerjoinpath,
							  (void *) &((JoinPath *) path)->innerjoinpath);
		case T_AppendPath:
			return cells_of(((AppendPath *) path)->subpaths);
		case T_MergeAppendPath:
			return cells_of(((MergeAppendPath *) path)->subpaths);
		case T_CustomPath:
			return cells_of(((CustomPath *) path)->custom_paths);
		default:
			return NIL;
	}
}

#define COPY(type)                                                                                 \
	case T_##type:                                                                                 \
		return memcpy(palloc(sizeof(type)), path, sizeof(type))

Path *
gj_copy_projecting_path(const Path *path)
{
	switch (nodeTag(path))
	{
		COPY(AggPath);
		COPY(BitmapHeapPath);
		COPY(GatherMergePath);
		COPY(GatherPath);
		COPY(GroupPath);
		COPY(HashPath);
		COPY(IndexPath);
		COPY(MergePath);
		COPY(NestPath);
		COPY(Path);
		COPY(SubqueryScanPath);
		COPY(TidRangePath);
		COPY(WindowAggPath);
		default:
			return NULL;
	}
}

/* Collects the Vars for a row's identity in a tree's targets. Returns whether it has our joins. */
static bool
find_identities(Path *path, List **identities)
{
	bool has_join = false;
	ListCell *cell;

	check_stack_depth();
	if (IsA(path, CustomPath))
		has_join = strcmp(((CustomPath *) path)->methods->CustomName, GJ_DISTANCE_JOIN_NAME) == 0 ||
				   strcmp(((CustomPath *) path)->methods->CustomName, GJ_KNN_JOIN_NAME) == 0;
	foreach (cell, path->pathtarget->exprs)
		if (IsA(lfirst(cell), Var) && lfirst_node(Var, cell)->varno == ROWID_VAR)
			*identities = lappend(*identities, lfirst(cell));
	foreach (cell, gj_path_inputs(path))
		has_join |= find_identities(*(Path **) lfirst(cell), identities);
	return has_join;
}

/* An Append maps its children's columns by their places, so the Vars above it may have any name. */
void
gj_name_row_identities(PlannerInfo *root, RelOptInfo *final)
{
	RangeTblEntry *entry;
	List *identities = NIL;
	List *names = NIL;
	bool has_join = false;
	ListCell *cell;

	foreach (cell, root->row_identity_vars != NIL ? final->pathlist : NIL)
		has_join |= find_identities(lfirst(cell), &identities);
	if (!has_join)
		return;
	foreach (cell, root->row_identity_vars)
		names = lappend(names, makeString(lfirst_node(RowIdentityVarInfo, cell)->rowidname));
	entry = makeNode(RangeTblEntry);
	entry->rtekind = RTE_RESULT;
	entry->eref = makeAlias("target", names);
	gj_add_range_entry(root, entry);
	foreach (cell, identities)
		lfirst_node(Var, cell)->varno = list_length(root->parse->rtable);
}

int
gj_add_range_entry(PlannerInfo *root, RangeTblEntry *entry)
{
	root->parse->rtable = lappend(root->parse->rtable, entry);
	expand_planner_arrays(root, 1);
	root->simple_rte_array[list_length(root->parse->rtable)] = entry;
	return list_length(root->parse->rtable);
}
