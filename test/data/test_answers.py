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
        by_set[answer["dataset"], answer["metric"]].append(answer)
    cases = [pytest.param(*key, answers, id="-".join(key)) for key, answers in by_set.items()]
    metafunc.parametrize(("name", "metric", "answers"), cases)


def test_epsilon_answers(request, joins, name, metric, answers):
    ids, points = read_data_set(request.config.option.data, name)
    tables.load(joins.db, "t", {"id": ("int8", ids), "v": ("float8[]", points)})
    joins.db.execute("ANALYZE t")
    for method in joins.methods(metric):
        for answer in answers:
            arguments = ("t", "v", float(answer["parameter"]))
            pairs, checksum = int(answer["pairs"]), int(answer["checksum"])
            join = call("eps_selfjoin", *arguments, metric=metric)
            found = joins.db.execute(f"SELECT count(*), {CHECKSUM} FROM {join}")
            assert found == [(pairs, checksum)], (method, join)
            count = call("eps_count", *arguments, metric=metric)
            assert joins.db.value(f"SELECT sum(neighbors) FROM {count}") == 2 * pairs, (
                method,
                count,
            )
        joins.plan(f"SELECT * FROM {join} LIMIT 1")
