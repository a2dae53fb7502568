"""The geometry of the charts that `parts.html` draws as inline SVG."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

_MAX_LABELS = 12


@dataclass(frozen=True)
class Point:
    label: str  # on the axis
    value: float | None  # None is unmeasured, and leaves a gap
    title: str = ""  # on hover
    tone: str = "accent"  # or good, bad, warn, muted


@dataclass(frozen=True)
class Placed:
    """Positions are percentages, so that the chart fits any width while its text keeps its size."""

    point: Point
    x: float
    y: float
    labelled: bool


@dataclass(frozen=True)
class LineChart:
    description: str
    points: list[Placed]
    segments: list[tuple[Placed, Placed]]
    ticks: list[tuple[float, str]]


def line_chart(description: str, points: Sequence[Point], *, top: float, tick_format: str = "{:g}") -> LineChart:
    """Values run from 0 to `top`. `tick_format` is such as `{:.0%}`."""
    top = top or 1
    every = math.ceil(len(points) / _MAX_LABELS)
    placed = [
        Placed(point, round(100 * (n + 0.5) / len(points), 2), _height(point.value or 0, top), n % every == 0)
        for n, point in enumerate(points)
    ]
    measured = [pair for pair in itertools.pairwise(placed) if all(each.point.value is not None for each in pair)]
    ticks = (0, top) if top > 1 and top % 2 else (0, top / 2, top)
    return LineChart(description, placed, measured, [(_height(tick, top), tick_format.format(tick)) for tick in ticks])


def _height(value: float, top: float) -> float:
    return round(92 - 84 * value / top, 2)
