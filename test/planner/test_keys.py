"""Conditions on keys, which the engine may apply, mean what the key's type says."""

import pytest

from differential import HASH, NEAREST, THRESHOLD

# The values of each side's key. A single entry serves both.
KEYS = {
    "int8 extremes": ["'{-9223372036854775808,-1,0,4294967296,9223372036854775807}'::int8[]"],
    "int2 and int8": ["'{-1,0,1}'::int2[]", "'{-1,0,65535,65536,65537}'::int8[]"],
    "oid": ["'{0,1,2147483648,4294967295}'::oid[]"],
    "bool": ["'{t,f}'::bool[]"],
    "char": ["""'{a,b,"\\\\377"}'::"char"[]"""],
    "float8": ["'{0,-0,NaN,-NaN,-1,-2,Infinity}'::float8[]"],
    "float4 and float8": ["'{0.1,0.5,-0}'::float4[]", "'{0.1,0.5,0}'::float8[]"],
    "numeric": ["'{1,1.0,1.00,2,NaN}'::numeric[]"],
    "padded text": ["""'{a,"a ",b}'::bpchar[]"""],
    "varchar and text": ["'{a,A,b}'::varchar[]", "'{a,A,c}'::text[]"],
    "name and text": ["'{a,A,b}'::name[]", "'{a,A,c}'::text[]"],
    "date": ["'{-infinity,1999-12-31,2000-01-01,infinity}'::date[]"],
    "date and timestamp": [
        "'{2000-01-01,2000-01-02,infinity}'::date[]",
        "'{2000-01-01,2000-01-02,2000-01-01 00:00:00.000001,infinity}'::timestamp[]",
    ],
    "timestamps with and without a zone": [
        "'{2000-01-01 00:00,2000-01-01 05:00}'::timestamp[]",
        "'{2000-01-01 00:00+00,2000-01-01 05:00+00}'::timestamptz[]",
    ],
    "interval": ["'{1 day,24 hours,1 mon,30 days}'::interval[]"],
    "enum": ["enum_range(NULL::size)"],
    "uuid": ["ARRAY[md5('a'), md5('b'), overlay(md5('a') PLACING '00' FROM 31)]::uuid[]"],
    "tid": ["""'{"(0,1)","(1,0)","(65536,1)"}'::tid[]"""],
    "jsonb": ["'{1,1.0,[],null}'::jsonb[]"],
    "money": ["'{-1,0,1}'::money[]"],
    "time": ["'{00:00,00:00:00.000001,24:00}'::time[]"],
}
UNHASHABLE = ("date and timestamp", "timestamps with and without a zone", "money")


def create_keys(both, kind):
    both.create("point")
    # The enum's order is not that of its OIDs.
    both.db.execute("CREATE TYPE size AS ENUM ('s', 'l'); ALTER TYPE size ADD VALUE 'm' AFTER 's'")
    both.db.set("timezone", "UTC+5")
    for table, values in zip("ab", KEYS[kind] * 2, strict=False):
        both.db.execute(
            f"""CREATE TABLE keyed AS
                SELECT id, v, ({values})[id % (cardinality({values}) + 1)] AS k
                FROM {table}; DROP TABLE {table}; ALTER TABLE keyed RENAME TO {table}"""
        )


@pytest.mark.parametrize("kind", [kind for kind in KEYS if kind not in UNHASHABLE])
def test_hash_key(both, kind):
    create_keys(both, kind)
    both.hash_joins = True
    for condition in ("a.k = b.k", "b.k = a.k AND a.id % 2 = b.id % 2"):
        query = f"SELECT a.id AS a_id, b.id AS b_id FROM a LEFT JOIN b ON {condition}"
        assert both.compare(HASH, query)["Pairs"] > 0


@pytest.mark.parametrize("kind", KEYS)
@pytest.mark.parametrize("node", [THRESHOLD, NEAREST])
def test_key(both, node, kind):
    create_keys(both, kind)
    for condition in ("a.k = b.k", "a.k < b.k", "b.k < a.k", "a.k <> b.k"):
        partners = {
            THRESHOLD: f"b ON {condition} AND a.v <-> b.v <= 1",
            NEAREST: f"""LATERAL (SELECT id FROM b WHERE {condition}
                         ORDER BY a.v <-> b.v, id LIMIT 2) b ON true""",
        }
        both.compare(node, f"SELECT a.id AS a_id, b.id AS b_id FROM a LEFT JOIN {partners[node]}")


@pytest.mark.parametrize("node", [THRESHOLD, NEAREST, HASH])
def test_collation_that_ignores_case(both, node):
    both.create("point")
    both.hash_joins = node == HASH
    if not both.db.execute("SELECT FROM pg_collation WHERE collname = 'und-x-icu'"):
        pytest.skip("icu")
    both.db.execute(
        """CREATE COLLATION blind
           (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
           ALTER TABLE b ALTER tag TYPE text COLLATE blind"""
    )
    partners = {
        THRESHOLD: "b WHERE a.tag = b.tag AND a.v <-> b.v <= 1",
        NEAREST: """LATERAL (SELECT id FROM b WHERE a.tag = b.tag
                    ORDER BY a.v <-> b.v, b.tag, id LIMIT 2) b""",
        HASH: "b WHERE a.tag = b.tag",
    }
    both.compare(node, f"SELECT a.id AS a_id, b.id AS b_id FROM a, {partners[node]}")
