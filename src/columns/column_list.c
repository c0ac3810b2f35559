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

/* The cast from type name. Such a value comes from a catalog, so its case is kept. */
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
	char *literal = TextDatumGetCString(columns);

	*names = NIL;
	while (scanner_isspace(*literal))
		literal++;

	/* An array whose lower bound is not 1 begins with its bounds. */
	if (*literal == '{' || *literal == '[')
		return parse_array(literal, names);
	return SplitIdentifierString(literal, ',', names);
}
