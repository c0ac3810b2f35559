/*
 * column_list.c
 *		The type gpujoin_columns.
 *
 * A value is text. Arrays are cast to it as their literals, whose names are exact. Anything else
 * is a list of SQL identifiers.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "parser/scansup.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/varlena.h"

#include "columns/column_list.h"

PG_FUNCTION_INFO_V1(gpujoin_columns_from_name);

/* A value of type name comes from a catalog, so it is exact too. */
Datum
gpujoin_columns_from_name(PG_FUNCTION_ARGS)
{
	PG_RETURN_TEXT_P(cstring_to_text(quote_identifier(NameStr(*PG_GETARG_NAME(0)))));
}

static bool
parse_array(char *literal, List **names)
{
	Datum array = OidInputFunctionCall(F_ARRAY_IN, literal, NAMEOID, -1);
	Datum *elements;
	bool *nulls;
	int count;

	deconstruct_array(DatumGetArrayTypeP(array), NAMEOID, NAMEDATALEN, false, TYPALIGN_CHAR,
					  &elements, &nulls, &count);
	for (int i = 0; i < count; i++)
	{
		if (nulls[i])
			return false;
		*names = lappend(*names, NameStr(*DatumGetName(elements[i])));
	}
	return true;
}

bool
gj_parse_column_list(Datum columns, List **names)
{
	char *spelling = TextDatumGetCString(columns);

	*names = NIL;
	while (scanner_isspace(*spelling))
		spelling++;

	/* An array whose lower bound is not 1 begins with its bounds. */
	if (*spelling == '{' || *spelling == '[')
		return parse_array(spelling, names);
	return SplitIdentifierString(spelling, ',', names);
}
