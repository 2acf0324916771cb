"""Axes with round numbers on them."""

import math
from collections.abc import Iterable

from bakeoff.console.tui.widgets.chart import Canvas
from bakeoff.core.text import quantity


def scale(canvas: Canvas, axis: str, values: Iterable[float | None], unit: str, margin: float = 0.0) -> float:
    """From zero to past the largest value; for a share, to 100%. Returns that end."""
    known = [value for value in values if value is not None]
    low, high = min([0.0, *known]), max([float(unit == "share"), *known]) * (1 + margin) or 1.0
    room = canvas.width // 14 if axis == "x" else canvas.height // 3
    rough = (high - low) / max(2, min(10, room))
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(
        each * power for each in (1, 2, 2.5 if unit == "share" else 2, 5, 10) if each * power >= rough * 0.999
    )
    first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
    ticks = [(number * step, quantity(number * step, unit)) for number in range(first, last + 1)]
    canvas.axis(axis, first * step, last * step, ticks)
    return last * step


def rows(canvas: Canvas, names: list[str]) -> None:
    """A row for each name, from the top: the first is at y = 0, the next at y = -1."""
    lines = canvas.height - 3  # less the frame and the ticks
    step = max(1, lines // len(names))
    above = max(0, lines - 1 - step * (len(names) - 1)) // 2
    low = min(1 - len(names), (above - lines + 1) / step)
    canvas.axis("y", low, above / step, [(-place, name) for place, name in enumerate(names)])
