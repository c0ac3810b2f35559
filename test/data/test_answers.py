"""The known answers of the data sets in the folder that DATA names, by every method."""

from collections import defaultdict

import pytest

from harness import tables
from harness.answers import read_answers, read_data_set
from harness.results import call

CHECKSUM = "coalesce(sum((left_id * 1000003 + right_id) % 1000000007), 0)"


def pytest_generate_tests(metafunc):
    by_set = defaultdict(list)
    for answer in read_answers(metafunc.config.option.data):
        by_set[answer["dataset"], answer["metric"], answer["job"].split("_")[0]].append(answer)
    cases = [pytest.param(*key[:2], rows, id="-".join(key)) for key, rows in by_set.items()]
    metafunc.parametrize(("name", "metric", "answers"), cases)


def check_epsilon(db, answer, arguments, metric):
    join = call("eps_selfjoin", *arguments, metric=metric)
    pairs = int(answer["pairs"])
    found = db.execute(f"SELECT count(*), {CHECKSUM} FROM {join}")
    assert found == [(pairs, int(answer["checksum"]))]
    count = call("eps_count", *arguments, metric=metric)
    assert db.value(f"SELECT sum(neighbors) FROM {count}") == 2 * pairs
    return join


def check_knn(db, answer, arguments, metric):
    join = call("knn_selfjoin", *arguments, metric=metric)
    ((pairs, total),) = db.execute(f"SELECT count(*), sum(distance) FROM {join}")
    assert pairs == int(answer["pairs"])
    # The answers have ten digits.
    assert total == pytest.approx(float(answer["distance_sum"]), rel=1e-9)
    return join


def test_answers(request, joins, name, metric, answers):
    ids, points = read_data_set(request.config.option.data, name)
    tables.load(joins.db, "t", {"id": ("int8", ids), "v": ("float8[]", points)})
    joins.db.execute("ANALYZE t")
    for method in joins.methods(metric):
        for answer in answers:
            print(method, answer["job"], answer["parameter"])
            check, parse = (check_knn, int) if answer["job"] == "knn" else (check_epsilon, float)
            join = check(joins.db, answer, ("t", "v", parse(answer["parameter"])), metric)
        joins.plan(f"SELECT * FROM {join} LIMIT 1")
