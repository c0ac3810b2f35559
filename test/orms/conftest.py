import pytest


@pytest.fixture
def schema(joins):
    """The test's own schema, on a server that has both extensions."""
    joins.need_extension("vector")
    joins.need_extension("postgis")
    return joins.db.value("SELECT current_schema")
