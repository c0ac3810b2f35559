"""Comparing a search through a gpujoin index with a sequential scan."""

from harness import explain


def both_plans(db, query):
    """The rows by PostgreSQL's own plan and by GpuIndexScan, in the session's snapshot."""
    db.execute("LOAD 'gpujoin'; SET gpujoin.enable_distance_join = off")
    assert not explain.our_nodes(explain.planned(db, query), "GpuIndexScan")
    plain = db.execute(query)
    db.execute("RESET gpujoin.enable_distance_join; SET gpujoin.force = on")
    nodes = explain.our_nodes(explain.analyze(db, query), "GpuIndexScan")
    assert any(node["Index Searches"] > 0 for node in nodes), query
    return plain, db.execute(query)


def expect_same(db, query):
    """For a query whose order is total. Returns its rows."""
    plain, indexed = both_plans(db, query)
    assert repr(indexed) == repr(plain), query
    return plain


def expect_cached(db, query, cached=True):
    rows = expect_same(db, query)
    (node,) = explain.our_nodes(explain.analyze(db, query), "GpuIndexScan")
    assert node["Uncached Searches"] == (0 if cached else 1)
    return rows


def both_ways(db, query):
    """Checks that a join gives the same rows without the index. Returns them, and its node."""
    db.execute("LOAD 'gpujoin'; SET enable_indexscan = off")
    plain = sorted(map(repr, db.execute(query)))
    db.execute("RESET enable_indexscan")
    rows = db.execute(query)
    assert sorted(map(repr, rows)) == plain, query
    return rows, explain.our_nodes(explain.analyze(db, query))[0]


def random_array(dims, of="id"):
    """SQL for an array of floats that is drawn anew for each value of a column."""
    return f"ARRAY(SELECT random()::float4 FROM generate_series(1, {dims}) WHERE {of} IS NOT NULL)"


def nearest(table, dims, limit="ALL", where="true"):
    distance = f"gpujoin_distance(v, array_fill(0.5::float4, '{{{dims}}}'))"
    return f"SELECT id, {distance} FROM {table} WHERE {where} ORDER BY 2, id LIMIT {limit}"
