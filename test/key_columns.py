"""The tables of the joins on equal keys: a number for each row, in columns of many types."""

# Each draws the numbers of one table.
LAYOUTS = {
    "duplicates": lambda rng, rows: rng.integers(-rows // 6, rows // 6 + 1, rows),
    "unique": lambda rng, rows: rng.permutation(2 * rows)[:rows],
    "one_heavy": lambda rng, rows: rng.integers(0, rows, rows) * rng.integers(0, 2, rows),
    # They are equal in their low 16 or 32 bits, which is all that the narrower columns hold.
    "low_bits": lambda rng, rows: (
        rng.integers(-2, 3, rows) << rng.choice([0, 16, 32, 61], rows) | 1
    ),
}

COLUMNS = {
    "n8": "n",
    "n4": "n::bit(32)::int4",
    "n2": "(n << 48 >> 48)::int2",
    "day": "date '2000-01-01' + (n % 9999)::int",
    "moment": "timestamp '2000-01-01' + n % 9999 * interval '12 hours'",
    "instant": "timestamptz '2000-01-01' + n % 9999 * interval '1 microsecond'",
    "token": "(lpad(to_hex(n / 3), 16, '0') || lpad(to_hex(n % 3), 16, '0'))::uuid",
    "word": "repeat('w', (abs(n) % 200)::int) || n",
    "amount": "round(n, id % 3)",
    # Around the largest that an inner row's id can hold, alone and beside one or two others.
    "edge": "(1 - id % 2 * 2) * (1::int8 << (ARRAY[62, 30, 20, 2])[1 + id / 2 % 4]) - id / 8 % 2",
}


def create_table(db, rng, name, rows, layout):
    """It also has the id, tenant and tag of spellings.py. All but id hold some NULLs."""
    numbers = ",".join(map(str, LAYOUTS[layout](rng, rows)))
    columns = {
        **COLUMNS,
        "tenant": "(ARRAY[1, 2, 2, 3, -2147483648])[1 + id % 5]",
        "tag": "(ARRAY['en', 'fr', 'EN', ''])[1 + id / 3 % 4]",
    }
    nullable = ", ".join(
        f"CASE WHEN hashint4(id # {rng.integers(2**31)}) % 13 <> 0 THEN {value} END AS {column}"
        for column, value in columns.items()
    )
    db.execute(
        f"""CREATE TABLE {name} AS SELECT id, {nullable} FROM
            unnest('{{{numbers}}}'::int8[]) WITH ORDINALITY u(n, place), int4(place - 1) id;
            ANALYZE {name}"""
    )
