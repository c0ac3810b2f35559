import pytest

from differential import Differential


@pytest.fixture
def both(joins, rng):
    return Differential(joins, rng)
