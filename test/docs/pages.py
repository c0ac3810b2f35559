"""Reads the manual: README.md and the pages under docs/."""

import re
from dataclasses import dataclass
from pathlib import Path

from harness import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]

# Only their links are tested. Their code blocks are not run.
OTHER_PAGES = [
    ROOT / "CONTRIBUTING.md",
    ROOT / "CHANGELOG.md",
    *sorted(page for folder in ("src", "cuda") for page in (ROOT / folder).rglob("README.md")),
]

# The fences may be indented, as in a list.
_FENCED = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)


@dataclass
class Example:
    page: Path
    line: int
    section: int  # how many second-level headings precede it
    language: str
    code: str
    shown: str | None = None  # its output, if the page has that

    def __str__(self) -> str:
        return f"{self.page.name}:{self.line}"


def examples(page: Path) -> list[Example]:
    """A block that names a language is an example. A plain one right after it is its output."""
    text = page.read_text()
    found: list[Example] = []
    end = None
    for block in _FENCED.finditer(text):
        indent, language, body = block.groups()
        body = re.sub(f"^{indent}", "", body, flags=re.MULTILINE)
        before = text[: block.start()]
        if language:
            section = before.count("\n## ")
            found.append(Example(page, before.count("\n") + 1, section, language, body))
        elif end is not None and before[end:].isspace():
            found[-1].shown = body
        end = block.end() if language else None
    return found


def prose(page: Path) -> str:
    return _FENCED.sub("", page.read_text())


def anchors(page: Path) -> set[str]:
    """Those that GitHub makes of the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page: Path) -> list[str]:
    """The targets of its links and images, except those outside the project."""
    targets = re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`]*`", "", prose(page)))
    return [target for target in targets if not re.match(r"\w+:", target)]
