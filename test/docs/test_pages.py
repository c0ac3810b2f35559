"""The manual's links lead somewhere, its reference is complete, and its chart is up to date."""

import re

import pytest
from pages import OTHER_PAGES, PAGES, anchors, links, prose

from bench import chart
from harness import ROOT

MEMBERS = """SELECT objid FROM pg_depend JOIN pg_extension e ON e.oid = refobjid
             WHERE extname = 'gpujoin' AND deptype = 'e' AND classid = '{}'::regclass"""
# Not those that serve a type, a cast, an access method or another function.
FUNCTIONS = f"""pg_proc p WHERE oid IN ({MEMBERS.format("pg_proc")}) AND NOT EXISTS (
                SELECT FROM pg_depend WHERE refclassid = p.tableoid AND refobjid = p.oid
                AND classid::regclass::text IN ('pg_type', 'pg_cast', 'pg_am', 'pg_proc'))"""
NAMES = {
    "settings": "SELECT name FROM pg_settings WHERE name LIKE 'gpujoin.%'",
    "functions": f"SELECT proname FROM {FUNCTIONS}",
    "arguments": f"SELECT unnest(proargnames) FROM {FUNCTIONS}",
    "views": f"SELECT relname FROM pg_class WHERE oid IN ({MEMBERS.format('pg_class')})",
    "columns": f"SELECT attname FROM pg_attribute WHERE attrelid IN ({MEMBERS.format('pg_class')})",
}


@pytest.mark.parametrize("page", PAGES + OTHER_PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_resolve(page):
    def resolves(link):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        return target.exists() and (not anchor or anchor in anchors(target))

    assert [link for link in links(page) if not resolves(link)] == []


def test_every_page_is_linked():
    linked = {(p.parent / link.partition("#")[0]).resolve() for p in PAGES for link in links(p)}
    assert [page.name for page in PAGES[1:] if page.resolve() not in linked] == []


@pytest.mark.parametrize("kind", NAMES)
def test_reference_is_complete(db, kind):
    db.execute("LOAD 'gpujoin'")
    names = {name for (name,) in db.execute(NAMES[kind])}
    code = " ".join(re.findall(r"`([^`]*)`", prose(ROOT / "docs/reference.md")))
    assert names
    assert sorted(names - set(re.findall(r"[\w.]+", code))) == []


def test_chart_is_current():
    assert chart.PICTURE.read_text() == chart.draw(chart.PAGE.read_text()), (
        "run: python3 -m bench.chart"
    )
