"""Where the marks of the HTML report's charts go. The template draws them as SVG."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from bakeoff.core.text import count, dollars, one_line, quantity
from bakeoff.engine.analysis.comparison import Comparison

WIDTH = 480
_ROW = 44
_PLOT_HEIGHT = 200


class Tick(NamedTuple):
    at: float
    text: str


class Mark(NamedTuple):
    contender: int
    """The contender's index in the comparison, which decides its colour."""
    name: str
    text: str
    x: float
    y: float
    low: float
    high: float
    """With `low`, the ends of its interval along the score's axis."""
    hollow: bool = False
    name_y: float = 0


class Chart(NamedTuple):
    height: float
    x_ticks: list[Tick]
    y_ticks: list[Tick]
    marks: list[Mark]


def score_chart(comparison: Comparison) -> Chart | None:
    """A row per contender: its score and interval."""
    if not (scores := _scores(comparison)):
        return None
    x, ticks = _score_axis(comparison, 24, WIDTH - 24)
    marks = [
        Mark(place, *_names(comparison, place), x(value), row * _ROW + 30, x(low), x(high))
        for row, (place, (value, low, high)) in enumerate(scores.items())
    ]
    return Chart(len(marks) * _ROW + 24, ticks, [], marks)


def cost_chart(comparison: Comparison) -> Chart | None:
    """The score against what a trial costs."""
    scores, basis = _scores(comparison), comparison.cost_basis
    if basis is None or len(scores) < 2:
        return None
    costs = {place: getattr(comparison.contenders[place], basis) for place in scores}
    x, x_ticks = _axis([0, *costs.values()], 56, WIDTH - 24, dollars if basis == "cost_usd" else count)
    y, y_ticks = _score_axis(comparison, _PLOT_HEIGHT + 12, 12)
    marks: list[Mark] = []
    for place, (value, low, high) in sorted(scores.items(), key=lambda item: -item[1][0]):
        beaten = comparison.contenders[place].unbeaten is False
        mark = Mark(place, *_names(comparison, place), x(costs[place]), y(value), y(low), y(high), beaten)
        # From the top down, each name moves below any neighbour's that it would cover.
        taken = [
            other.name_y + 14 for other in marks if abs(other.x - mark.x) < 7 * len(mark.name + other.name)
        ]
        marks.append(mark._replace(name_y=max([mark.y + 4, *taken])))
    return Chart(max(_PLOT_HEIGHT + 36, *(mark.name_y + 6 for mark in marks)), x_ticks, y_ticks, marks)


def _names(comparison: Comparison, place: int) -> tuple[str, str]:
    each = comparison.contenders[place]
    return one_line(each.contender, 32), quantity(each.accuracy, comparison.unit)


def _scores(comparison: Comparison) -> dict[int, tuple[float, float, float]]:
    return {
        place: (value, value if each.low is None else each.low, value if each.high is None else each.high)
        for place, each in enumerate(comparison.contenders)
        if (value := each.accuracy) is not None
    }


def _score_axis(
    comparison: Comparison, start: float, end: float
) -> tuple[Callable[[float], float], list[Tick]]:
    ends = [end for each in _scores(comparison).values() for end in each]
    values = [1.0] if comparison.unit == "share" else ends
    return _axis([0, *values], start, end, lambda value: quantity(value, comparison.unit))


def _axis(
    values: Sequence[float], start: float, end: float, write: Callable[[float], str]
) -> tuple[Callable[[float], float], list[Tick]]:
    """A scale that holds these values between round ticks."""
    reach = (max(values) - min(values)) or 1
    power = 10.0 ** math.floor(math.log10(reach / 5))
    step = next(size * power for size in (1, 2, 5, 10) if size * power >= reach / 5)
    first = math.floor(min(values) / step)
    last = max(math.ceil(max(values) / step), first + 1)

    def scale(value: float) -> float:
        return round(start + (value / step - first) / (last - first) * (end - start), 1)

    return scale, [Tick(scale(tick * step), write(tick * step)) for tick in range(first, last + 1)]
