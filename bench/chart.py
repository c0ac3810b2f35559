"""python3 -m bench.chart draws docs/benchmarks.svg from the times in docs/benchmarks.md."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from html import escape
from pathlib import Path

PAGE = Path(__file__).resolve().parent.parent / "docs/benchmarks.md"
PICTURE = PAGE.with_suffix(".svg")

SECONDS = {"ms": 0.001, "s": 1, "min": 60, "h": 3600, "days": 86400}
TIME = re.compile(rf"~?([\d.,]+) ({'|'.join(SECONDS)})\b")

WIDTH, LEFT, RIGHT, TOP = 860, 190, 850, 56
ROW, GAP = 17, 14
LABEL_ROOM = 130  # beside the longest bar

# The picture brings its own background, because it cannot know the page's.
PAPER, INK, FAINT, RULE = "#ffffff", "#1f2328", "#59636e", "#dde2e7"
OURS, THEIRS = "#0969da", "#a5aeb8"


@dataclass
class Bar:
    label: str
    seconds: float


@dataclass
class Job:
    title: str
    join: str
    bars: list[Bar]  # gpujoin's comes first


def read_bar(label: str) -> Bar:
    time = TIME.search(label)
    if not time:
        raise ValueError(f"{PAGE.name} has no time in {label!r}")
    return Bar(label, float(time[1].replace(",", "")) * SECONDS[time[2]])


def read_jobs(page: str) -> Iterator[Job]:
    """The rows of the first table that has a column of peers."""
    table = re.search(r"^\|.*\| peers \|.*\n(\|.*\n)+", page, re.MULTILINE)
    if not table:
        raise ValueError(f"{PAGE.name} has no table with peers")
    header, _, *rows = (
        [cell.strip() for cell in line.replace("`", "").strip("|").split("|")]
        for line in table[0].splitlines()
    )
    for cells in rows:
        row = dict(zip(header, cells, strict=True))
        data, _, join = row["join"].partition(", ")
        labels = [f"gpujoin {row['median']}", *filter(None, row["peers"].split(", "))]
        yield Job(f"Job {row['job']}: {data}", join, [read_bar(label) for label in labels])


def text(x: float, y: float, words: str, colour: str, more: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" fill="{colour}"{more}>{escape(words)}</text>'


def box(x: float, y: float, width: float, height: float, colour: str, more: str = "") -> str:
    size = f'width="{width:.0f}" height="{height:.0f}"'
    return f'<rect x="{x:.0f}" y="{y:.0f}" {size} fill="{colour}"{more}/>'


class Axis:
    """Logarithmic, from a power of ten that leaves the shortest bar some length."""

    def __init__(self, times: list[float]) -> None:
        self.first = math.floor(math.log10(min(times) / 2))
        self.last = math.log10(max(times))

    def x(self, seconds: float) -> float:
        share = (math.log10(seconds) - self.first) / (self.last - self.first)
        return LEFT + share * (RIGHT - LABEL_ROOM - LEFT)

    def draw(self, bottom: int) -> Iterator[str]:
        for power in range(self.first, math.floor(self.last) + 1):
            x = self.x(10**power)
            yield box(x, TOP - 6, 1, bottom - TOP, RULE)
            yield text(
                x, TOP - 12, f"{10**power:,} s", FAINT, ' text-anchor="middle" font-size="10"'
            )


def draw_job(job: Job, axis: Axis, top: int) -> Iterator[str]:
    bold = ' font-weight="bold"'
    yield text(16, top + 11, job.title, INK, bold)
    yield text(16, top + 11 + ROW, job.join, FAINT)
    for i, bar in enumerate(job.bars):
        y, end = top + i * ROW, axis.x(bar.seconds)
        yield box(LEFT, y, end - LEFT, ROW - 3, THEIRS if i else OURS)
        yield text(end + 6, y + 11, bar.label, INK if i else OURS, "" if i else bold)


def draw(page: str) -> str:
    jobs = list(read_jobs(page))
    axis = Axis([bar.seconds for job in jobs for bar in job.bars])
    shapes: list[str] = []
    y = TOP
    for job in jobs:
        shapes += draw_job(job, axis, y)
        y += max(len(job.bars), 2) * ROW + GAP
    caption = "Time of each join, on a logarithmic scale. ~ is scaled up from a sample."
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y}"'
        f' viewBox="0 0 {WIDTH} {y}" font-family="Helvetica, Arial, sans-serif" font-size="12">',
        box(0, 0, WIDTH, y, PAPER, ' rx="6"'),
        text(16, 22, caption, INK),
        *axis.draw(y),
        *shapes,
        "</svg>",
    ]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PICTURE.write_text(draw(PAGE.read_text()))
