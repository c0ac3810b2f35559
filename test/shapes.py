"""The ways to write a threshold join, a nearest join and a join on keys, as choices that combine.

The first option of each choice is its default.
"""

from differential import HASH, NEAREST, THRESHOLD
from harness.libpq import literal

# What stands for the tables: a WITH clause, then a and b.
INPUTS = {
    "tables": ("", "a", "b"),
    "self": ("", "a", "a b"),
    "filtered": ("", "(SELECT * FROM a WHERE id % 3 > 0) a", "(SELECT * FROM b WHERE id > 20) b"),
    "cte": ("WITH c AS MATERIALIZED (SELECT * FROM b) ", "a", "c b"),
    "union": ("", "(TABLE a UNION ALL TABLE b) a", "b"),
    "joined": ("", "(SELECT a.* FROM a JOIN b USING (id)) a", "b"),
    "no_outer_rows": ("", "(SELECT * FROM a WHERE id < 0) a", "b"),
    "no_inner_rows": ("", "a", "(SELECT * FROM b WHERE id < 0) b"),
}

CONDITIONS = {
    "none": "true",
    "id_less": "a.id < b.id",
    "id_greater": "a.id > b.id",
    "id_at_most": "a.id <= b.id",
    "id_differs": "a.id <> b.id",
    "nullable_less": "a.tenant < b.tenant",
    "nullable_differs": "a.tenant <> b.tenant",
    "tenant": "a.tenant = b.tenant",
    "tenant_of_another_type": "a.tenant::int8 = b.tenant",
    "text_key": "a.tag = b.tag",
    "numeric_key": "a.tenant / 1.0 = b.tenant::numeric",
    "keys_and_id": "a.tenant = b.tenant AND b.tag = a.tag AND a.id <> b.id",
    "text_differs": "a.tag <> b.tag",
    "rare": "(a.id + b.id) % 29 = 0",
    "outer_only": "a.id % 2 = 0",
    "either": "(a.tenant = 1 OR b.tag IS NULL)",
}

_PAIRS = "SELECT a.id AS a_id, b.id AS b_id, {d} AS d FROM {a} "
THRESHOLD_CHOICES = {
    "form": {
        "at_most": "{d} <= {r}",
        "below": "{d} < {r}",
        "reversed": "{r} >= {swapped}",
        "similarity": "1 - {d} >= 1 - {r}",
        "similarity_above": "1 - {d} > 1 - {r}",
        "negated": "-{d} > - {r}",
        "band": "{d} BETWEEN {r} - abs({r}) / 2 AND {r}",
    },
    "radius": {
        "constant": "{eps}",
        "parameter": "$1",
        "stable": "current_setting('test.eps')::float8",
        "subquery": "(SELECT {eps})",
        "column": "a.radius",
    },
    "join": {
        "inner": _PAIRS + "JOIN {b} ON {on}",
        "left": _PAIRS + "LEFT JOIN {b} ON {on}",
        "left_then_filter": _PAIRS + "LEFT JOIN {b} ON {on} WHERE b.tag IS DISTINCT FROM 'en'",
        "semi": "SELECT a.id FROM {a} WHERE EXISTS (SELECT FROM {b} WHERE {on})",
        "anti": "SELECT a.id FROM {a} WHERE NOT EXISTS (SELECT FROM {b} WHERE {on})",
        "count": "SELECT count(*) FROM (SELECT FROM {a} JOIN {b} ON {on} OFFSET 0) pairs",
        "whole_rows": "SELECT a::text AS a, b::text AS b FROM {a} JOIN {b} ON {on}",
    },
    "condition": CONDITIONS,
    "input": INPUTS,
}

_TOP = "(SELECT b.id AS b_id, {key} AS d FROM {b} WHERE {where} ORDER BY {order} {limit}) n"
_FIRST = "(SELECT {one} FROM {b} WHERE {where} ORDER BY {order} LIMIT 1)"
NEAREST_CHOICES = {
    # The key that is sorted, and its direction.
    "order": {
        "distance": ("{d}", ""),
        "swapped": ("{swapped}", ""),
        "similarity": ("1 - {d}", "DESC"),
        "similarity_nulls_last": ("1 - {d}", "DESC NULLS LAST"),
        "negated": ("-{d}", "DESC"),
    },
    "ties": {"any": "", "id": ", b.id", "id_descending": ", b.id DESC", "tag": ", b.tag, b.id"},
    "limit": {"three": "3", "one": "1", "forty": "40", "over": "1000", "parameter": "$1"},
    "join": {
        "lateral": "SELECT a.id AS a_id, n.* FROM {a}, LATERAL " + _TOP,
        "left": "SELECT a.id AS a_id, n.* FROM {a} LEFT JOIN LATERAL " + _TOP + " ON true",
        "left_on": "SELECT a.id AS a_id, n.* FROM {a} LEFT JOIN LATERAL " + _TOP + " ON n.d <> 0",
        "scalar": "SELECT a.id AS a_id, " + _FIRST + " AS nearest FROM {a}",
    },
    "condition": {**CONDITIONS, "threshold": "{d} <= {eps}", "apart": "{d} > {eps}"},
    "input": INPUTS,
}

_MET = "SELECT a.id AS a_id, {columns} FROM {a} "
HASH_CHOICES = {
    # Those that the node must check again are named hashed.
    "key": {
        "int4": "a.n4 = b.n4",
        "int2": "a.n2 = b.n2",
        "int8": "b.n8 = a.n8",
        "int2_int4": "a.n2 = b.n4",
        "int8_int2": "a.n8 = b.n2",
        "int4_int8": "a.n4 = b.n8",
        "int8_int4": "b.n4 = a.n8",
        "date": "a.day = b.day",
        "timestamp": "a.moment = b.moment",
        "timestamptz": "a.instant = b.instant",
        "uuid": "a.token = b.token",
        "expression": "a.n8 / 2 = b.n4 % 50",
        "three_bytes": "a.n2 = b.n8 AND (a.tag = 'en') = (b.tenant = 2)",
        "eight_bytes": "a.n4 = b.n4 AND a.tenant = b.tenant",
        "fourteen_bytes": "a.n2 = b.n4 AND a.n8 / 2 = b.n8 / 2 AND b.tenant = a.tenant",
        "sixteen_bytes": "a.n8 / 4 = b.n8 / 4 AND a.n8 % 4 = b.n8 % 4",
        "hashed_text": "a.word = b.word",
        "hashed_numeric": "a.amount = b.amount",
        "hashed_floats": "a.n4::float4 = b.n8::float8",
        "hashed_array": "ARRAY[a.n8] = ARRAY[b.n8]",
        "hashed_and_exact": "a.n8 = b.n8 AND a.tag = b.tag",
        "hashed_for_width": "a.token = b.token AND a.tenant = b.tenant",
    },
    "join": {
        "inner": _MET + "JOIN {b} ON {on}",
        "left": _MET + "LEFT JOIN {b} ON {on}",
        "right": _MET + "RIGHT JOIN {b} ON {on}",
        "left_then_filter": _MET + "LEFT JOIN {b} ON {on} WHERE b.tag IS DISTINCT FROM 'en'",
        "semi": "SELECT a.id, a.word FROM {a} WHERE EXISTS (SELECT FROM {b} WHERE {on})",
        "anti": "SELECT a.id, a.word FROM {a} WHERE NOT EXISTS (SELECT FROM {b} WHERE {on})",
        "count": "SELECT count(*) FROM (SELECT FROM {a} JOIN {b} ON {on} OFFSET 0) j",
    },
    "columns": {
        "id": "b.id",
        "one_large": "b.edge",
        "two_large": "b.edge, b.n4",
        "three_large": "b.n2, b.edge, b.id",
        "outer_only": "a.moment",
        "text": "a.word AS a_word, a.token, b.word, b.amount",
        "whole_rows": "a::text AS a, b::text AS b",
    },
    "condition": {**CONDITIONS, "parameter": "a.id + b.id > $1"},
    "input": INPUTS,
}


def each_option(choices):
    """Every option but the defaults, as choice=option."""
    return [f"{name}={option}" for name in choices for option in list(choices[name])[1:]]


def random_options(rng, choices):
    """The inputs that are empty would waste the other choices."""
    return {
        name: str(rng.choice([option for option in options if not option.startswith("no_")]))
        for name, options in choices.items()
    }


def picked_options(choices, options):
    return {name: table[options.get(name, next(iter(table)))] for name, table in choices.items()}


def compare_threshold(both, spelling, form=None, choices=THRESHOLD_CHOICES, **options):
    __tracebackhide__ = True
    picked = picked_options(choices, options)
    prefix, a, b = picked["input"]
    both.db.set("test.eps", repr(both.eps))
    radius = picked["radius"].format(eps=literal(both.eps))
    test = THRESHOLD_CHOICES["form"].get(form or "at_most", form)
    test = test.format(d=spelling.of(), swapped=spelling.of("b", "a"), r=radius, a="a.v", b="b.v")
    query = picked["join"].format(a=a, b=b, d=spelling.of(), on=f"{test} AND {picked['condition']}")
    return both.compare(THRESHOLD, prefix + query, (both.eps,) if radius == "$1" else ())


def compare_nearest(both, spelling, **options):
    __tracebackhide__ = True
    picked = picked_options(NEAREST_CHOICES, options)
    prefix, a, b = picked["input"]
    key, direction = picked["order"]
    key = key.format(d=spelling.of(), swapped=spelling.of("b", "a"))
    scalar = options.get("join") == "scalar"

    def query(limit):
        return prefix + picked["join"].format(
            a=a,
            b=b,
            key=key,
            one="b.id" if picked["ties"] else key,
            where=picked["condition"].format(d=spelling.of(), eps=literal(both.eps)),
            order=f"{key} {direction}{picked['ties']}",
            limit=limit,
        )

    arguments = (4,) if picked["limit"] == "$1" else ()
    limited = query(f"LIMIT {picked['limit']}")
    if picked["ties"] or scalar:
        return both.compare(NEAREST, limited, arguments)
    # A left join's row of NULLs is legal exactly if PostgreSQL has it.
    ties_from = f"({query('')}) UNION ALL SELECT * FROM expected WHERE b_id IS NULL"
    return both.compare(NEAREST, limited, arguments, ties_from)


def compare_hash(both, **options):
    __tracebackhide__ = True
    picked = picked_options(HASH_CHOICES, options)
    prefix, a, b = picked["input"]
    on = f"{picked['key']} AND {picked['condition']}"
    query = picked["join"].format(a=a, b=b, columns=picked["columns"], on=on)
    return both.compare(HASH, prefix + query, (60,) if "$1" in on else ())
