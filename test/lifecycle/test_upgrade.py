"""ALTER EXTENSION UPDATE keeps users' views, and leaves what a fresh installation has."""

import re

import pytest

from harness import ROOT
from harness.libpq import SqlError
from users_objects import SETUP, contents, create_objects

INSTALLED = sorted(
    found[1]
    for path in (ROOT / "install").iterdir()
    if (found := re.fullmatch(r"gpujoin--([\d.]+)\.sql", path.name))
)

MEMBERS = """
    SELECT pg_describe_object(classid, objid, 0), CASE classid
        WHEN 'pg_proc'::regclass THEN (
            SELECT concat(proacl, CASE WHEN prokind <> 'a' THEN pg_get_functiondef(oid) END)
            FROM pg_proc WHERE oid = objid)
        WHEN 'pg_class'::regclass THEN (
            SELECT concat(relacl, pg_get_viewdef(oid)) FROM pg_class WHERE oid = objid) END,
        obj_description(objid, classid::regclass::name)
    FROM pg_depend JOIN pg_extension e ON refobjid = e.oid
    WHERE extname = 'gpujoin' AND deptype = 'e' ORDER BY 1"""

ADDITION = "CREATE FUNCTION gpujoin_later() RETURNS int RETURN 1;"
CHANGE = "ALTER FUNCTION gpujoin_columns_from_name(name) COST 2;"


def members(db):
    db.execute("ALTER EXTENSION gpujoin SET SCHEMA public; RESET search_path")
    return db.execute(MEMBERS)


def install(db, version):
    db.execute(f"DROP EXTENSION gpujoin CASCADE; CREATE EXTENSION gpujoin VERSION '{version}'")


@pytest.fixture
def latest(db):
    return db.value("SELECT default_version FROM pg_available_extensions WHERE name = 'gpujoin'")


@pytest.fixture
def release(tree, latest, request):
    """Ships a later version, whose install script has an addition and a change."""
    folder = tree.path("sharedir") / "extension"
    version = re.sub(r"\W", "_", request.node.name)
    paths = [folder / f"gpujoin--{version}.sql", folder / f"gpujoin--{latest}--{version}.sql"]

    def ship(upgrade):
        paths[0].write_text((folder / f"gpujoin--{latest}.sql").read_text() + ADDITION + CHANGE)
        paths[1].write_text(upgrade)
        return version

    yield ship
    for path in paths:
        path.unlink(missing_ok=True)


@pytest.mark.parametrize("old", INSTALLED)
def test_update(server, db, old, latest, release):
    later = release(ADDITION + CHANGE)
    install(db, old)
    db.execute(SETUP)
    sources = list(create_objects(db))
    expected = contents(server, sources)

    found = {}
    for version in (latest, later):
        db.execute(f"ALTER EXTENSION gpujoin UPDATE TO '{version}'")
        found[version] = members(db)
        assert contents(server, sources) == expected
    assert found[latest] != found[later]
    for version, updated in found.items():
        install(db, version)
        assert members(db) == updated


def test_an_incomplete_upgrade_script_would_show(db, release):
    later = release(ADDITION)
    db.execute(f"ALTER EXTENSION gpujoin UPDATE TO '{later}'")
    updated = members(db)
    install(db, later)
    (differing,) = set(members(db)) - set(updated)
    assert "gpujoin_columns_from_name" in differing[0]


def test_an_upgrade_cannot_drop_what_a_view_uses(db, release):
    later = release("DROP FUNCTION eps_suggest;")
    db.execute("CREATE VIEW v AS SELECT eps_suggest('small', 'x', 2)")
    with pytest.raises(SqlError, match="view v depends on"):
        db.execute(f"ALTER EXTENSION gpujoin UPDATE TO '{later}'")
    assert db.value("TABLE v") >= 1
