"""Line charts as inline SVG."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from streamfilter.evaluation.report.markup import Markup, clipped, tag

Point = tuple[float, float]

_WIDTH, _HEIGHT = 520, 280
_LEFT, _RIGHT, _TOP, _BOTTOM = 62, 500, 14, 234


def as_percent(value: float) -> str:
    return f"{100 * value:.4g}%"


def as_count(value: float) -> str:
    return f"{value:,.0f}"


class Axis(NamedTuple):
    """One axis of a chart: its range, its ticks, and how values are spaced and written."""

    title: str
    low: float
    high: float
    ticks: list[float]
    show: Callable[[float], str]
    scale: Callable[[float], float]

    def place(self, value: float, start: float, end: float) -> float:
        """Where the value falls between two pixels. One that is off the axis is at its edge."""
        low, high = self.scale(self.low), self.scale(self.high)
        along = (self.scale(min(max(value, self.low), self.high)) - low) / (high - low)
        return round(start + along * (end - start), 1)


def share_axis(title: str, low: float, high: float) -> Axis:
    """A linear axis within 0 to 100% that covers this range and ends on round values."""
    steps = (unit * 10.0**power for power in range(-3, 0) for unit in (1, 2, 5))
    step = next(step for step in steps if 5 * step >= high - low)
    last = max(1, math.ceil(high / step - 1e-9))
    first = min(math.floor(low / step + 1e-9), last - 1)
    ticks = [index * step for index in range(first, last + 1)]
    return Axis(title, ticks[0], ticks[-1], ticks, as_percent, float)


def log_axis(title: str, low: float, high: float, show: Callable[[float], str] = as_count) -> Axis:
    high = max(high, 2 * low)
    units = (1,) if high > 300 * low else (1, 2, 5)
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    ticks = [unit * 10.0**power for power in powers for unit in units]
    return Axis(title, low, high, [t for t in ticks if low <= t <= high], show, math.log10)


class Chart:
    """Lines and dots on two axes, drawn as SVG."""

    def __init__(self, x: Axis, y: Axis) -> None:
        self._x, self._y = x, y
        self._parts = list(self._frame())

    def line(self, points: Sequence[Point], *, shaded: bool = True) -> None:
        pixels = list(dict.fromkeys(map(self._pixel, points)))
        path = " ".join(f"{x},{y}" for x, y in pixels)
        if shaded and pixels:
            outline = f"{pixels[0][0]},{_BOTTOM} {path} {pixels[-1][0]},{_BOTTOM}"
            self._parts.append(tag("polygon", points=outline, class_="shade"))
        self._parts.append(tag("polyline", points=path, class_="curve"))

    def guide(self, start: Point, end: Point) -> None:
        (x1, y1), (x2, y2) = self._pixel(start), self._pixel(end)
        self._parts.append(tag("line", x1=x1, y1=y1, x2=x2, y2=y2, class_="guide"))

    def dot(self, point: Point, hint: str = "", radius: float = 3.5) -> None:
        x, y = self._pixel(point)
        hint = hint or f"{self._x.show(point[0])}: {self._y.show(point[1])}"
        self._parts.append(tag("circle", tag("title", hint), cx=x, cy=y, r=radius, class_="dot"))

    def mark(self, point: Point, text: str, *, above: bool = False) -> None:
        """A dot with words beside it, on the side that has room."""
        x, y = self._pixel(point)
        leftward = x > _LEFT + 0.75 * (_RIGHT - _LEFT)
        words = tag(
            "text",
            text,
            x=x - 8 if leftward else x + 8,
            y=y - 10 if y > _BOTTOM - 30 or (above and y > _TOP + 12) else y + 18,
            text_anchor="end" if leftward else "start",
        )
        self._parts.append(tag("g", tag("circle", cx=x, cy=y, r=4.5), words, class_="mark"))

    def svg(self) -> Markup:
        name = f"{self._y.title} against {self._x.title}"
        box = f"0 0 {_WIDTH} {_HEIGHT}"
        return tag("svg", self._parts, viewBox=box, role="img", aria_label=name)

    def _pixel(self, point: Point) -> Point:
        return self._x.place(point[0], _LEFT, _RIGHT), self._y.place(point[1], _BOTTOM, _TOP)

    def _frame(self) -> Iterator[Markup]:
        for tick in self._x.ticks:
            x = self._x.place(tick, _LEFT, _RIGHT)
            yield tag("line", x1=x, x2=x, y1=_TOP, y2=_BOTTOM, class_="grid")
            yield tag("text", self._x.show(tick), x=x, y=_BOTTOM + 18, text_anchor="middle")
        for tick in self._y.ticks:
            y = self._y.place(tick, _BOTTOM, _TOP)
            yield tag("line", x1=_LEFT, x2=_RIGHT, y1=y, y2=y, class_="grid")
            yield tag("text", self._y.show(tick), x=_LEFT - 8, y=y + 4, text_anchor="end")
        for axis, move in (
            (self._x, f"translate({(_LEFT + _RIGHT) / 2} {_HEIGHT - 6})"),
            (self._y, f"translate(11 {(_TOP + _BOTTOM) / 2}) rotate(-90)"),
        ):
            yield tag("text", clipped(axis.title, 36), transform=move, text_anchor="middle")
