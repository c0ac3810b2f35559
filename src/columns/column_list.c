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

const char gj_expression_hint[] =
	"Only names of columns can be listed. Put an expression in a view.";

PG_FUNCTION_INFO_V1(gpujoin_columns_from_name);

/* The cast from type name. Such a value comes from a catalog, so its case is kept. */
Datum
gpujoin_columns_from_name(PG_FUNCTION_ARGS)
{
	PG_RETURN_TEXT_P(cstring_to_text(quote_identifier(NameStr(*PG_GETARG_NAME(0)))));
}

static char *
skip_spaces(char *text)
{
	while (scanner_isspace(*text))
		text++;
	return text;
}

/* An array whose lower bound is not 1 begins with its bounds. */
static bool
is_array(const char *literal)
{
	return *literal == '{' || *literal == '[';
}

/* The elements of an array, as C strings. Returns false if one is NULL. */
static bool
split_array(char *literal, List **items)
{
	Datum array = OidInputFunctionCall(F_ARRAY_IN, literal, TEXTOID, -1);
	Datum *elements;
	bool *nulls;
	int count;

	deconstruct_array(DatumGetArrayTypeP(array), TEXTOID, -1, false, TYPALIGN_INT, &elements,
					  &nulls, &count);
	for (int i = 0; i < count; i++)
	{
		if (nulls[i])
			return false;
		*items = lappend(*items, TextDatumGetCString(elements[i]));
	}
	return true;
}

/* Cuts a list at each comma that is outside double quotes. */
static List *
split_at_commas(char *literal)
{
	List *items = *literal != '\0' ? list_make1(literal) : NIL;
	bool quoted = false;

	for (char *next = literal; *next != '\0'; next++)
	{
		quoted ^= *next == '"';
		if (*next == ',' && !quoted)
		{
			*next = '\0';
			items = lappend(items, next + 1);
		}
	}
	return items;
}

/* The length of a text without the spaces at its end. */
static size_t
trimmed_length(const char *text, size_t length)
{
	while (length > 0 && scanner_isspace(text[length - 1]))
		length--;
	return length;
}

/* If an item is a name and then a word, in any letter case, cuts the word off and returns true. */
static bool
cut_last_word(char *item, const char *word)
{
	size_t length = trimmed_length(item, strlen(item));
	size_t start = length - strlen(word);

	if (length <= strlen(word) || pg_strncasecmp(item + start, word, strlen(word)) != 0 ||
		!(scanner_isspace(item[start - 1]) || item[start - 1] == '"') ||
		trimmed_length(item, start) == 0)
		return false;
	item[trimmed_length(item, start)] = '\0';
	return true;
}

/* The name in one item of a list, or NULL if it is malformed. */
static char *
name_in(char *item, bool is_exact)
{
	List *names;

	if (!is_exact)
		return SplitIdentifierString(item, ',', &names) && list_length(names) == 1 ? linitial(names)
																				   : NULL;
	truncate_identifier(item, (int) strlen(item), false);
	return item;
}

bool
gj_parse_sort_list(Datum columns, List **names, Bitmapset **descending)
{
	char *literal = skip_spaces(TextDatumGetCString(columns));
	bool is_exact = is_array(literal);
	List *items = NIL;
	ListCell *cell;

	*names = NIL;
	if (!is_exact)
		items = split_at_commas(literal);
	else if (!split_array(literal, &items))
		return false;
	foreach (cell, items)
	{
		char *name;

		if (descending != NULL && !cut_last_word(lfirst(cell), "asc") &&
			cut_last_word(lfirst(cell), "desc"))
			*descending = bms_add_member(*descending, foreach_current_index(cell));
		if ((name = name_in(lfirst(cell), is_exact)) == NULL)
			return false;
		*names = lappend(*names, name);
	}
	return true;
}

bool
gj_parse_column_list(Datum columns, List **names)
{
	return gj_parse_sort_list(columns, names, NULL);
}

bool
gj_looks_like_expression(const char *text, const char *allowed)
{
	for (; *text != '\0'; text++)
		if (strchr("!\"#%&'()*+,-./:;<=>?@[\\]^`{|}~", *text) != NULL &&
			strchr(allowed, *text) == NULL)
			return true;
	return false;
}
