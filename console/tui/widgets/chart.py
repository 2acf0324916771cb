"""Charts, drawn by plotext in the theme's colours."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from rich.style import Style
from rich.text import Text
from textual.color import Color
from textual.content import Content, Span
from textual.widget import Widget

from bakeoff.console.tui.styling import FAINT, MUTED, styled
from bakeoff.core.text import one_line, quantity

_SMALLEST = (24, 5)


class Canvas:
    """What a chart draws with. Colours are theme variables, as everywhere else."""

    def __init__(self, variables: dict[str, str], width: int, height: int) -> None:
        import plotext  # it is not installed where it has no wheel

        self._plotext: Any = plotext
        self._variables, self.width, self.height = variables, width, height
        self.figure: Any = plotext.figure  # one for the whole process, so only the console's thread draws
        self.columns = width
        """The width inside the frame. It is known once the y axis is set."""
        self.figure.clear()
        plotext.terminal.limit(False, False)
        self.figure.plot_size(width, height)
        self.figure.theme("colorless")
        self.figure.axes(pixel=self._pixel("$line"))
        for axis in "xy":
            self.figure.ruler(axis).pixel(self._pixel(MUTED))

    def _pixel(self, colour: str) -> Any:
        found = Color.parse(self._variables[colour.removeprefix("$")])
        return self._plotext.pixel() if found.ansi is not None else self._plotext.pixel(foreground=found.rgb)

    def _marker(self, symbol: str, colour: str) -> Any:
        return self._plotext.marker(symbol, self._pixel(colour))

    def axis(self, name: str, low: float, high: float, ticks: Sequence[tuple[float, str]]) -> None:
        ruler = self.figure.ruler(name)
        ruler.lim(low, high if high > low else low + 1)
        labels = [_plain(label, self.width // 3) for _, label in ticks]
        ruler.ticks([place for place, _ in ticks], labels)
        if name == "y":
            self.columns = self.width - max(map(len, labels)) - 2

    def points(
        self, x: Sequence[float], y: Sequence[float], symbol: str, colour: str, *, joined: bool = False
    ) -> None:
        signal = self.figure.signal(list(x), list(y), marker=self._marker(symbol, colour))
        self.figure.draw(signal.lines() if joined else signal)

    def bar(self, left: float, right: float, height: float, colour: str) -> None:
        marker = self._marker("hd" if height else "▁", colour)
        self.figure.draw(self.figure.rectangle((left, right), (0, height), marker=marker))

    def label(self, x: float, y: float, text: str, colour: str = FAINT, side: str = "left") -> None:
        label = self._plotext.colorize(_plain(text, 40), self._pixel(colour))
        self.figure.draw(self.figure.text(x, y, label, alignment=side))


def _plain(text: str, width: int) -> str:
    """Replaces wide characters, because plotext gives every character one cell."""
    return "".join(each if Content(each).cell_length == 1 else "?" for each in one_line(text, max(4, width)))


class Chart(Widget):
    _drawn: Content | None = None
    _paint: Callable[[Canvas], None] | None = None
    _instead = ""

    def draw(self, paint: Callable[[Canvas], None] | None, instead: str = "") -> None:
        """Without `paint`, it shows the sentence `instead`."""
        self._paint, self._instead = paint, instead
        self.on_resize()

    def on_resize(self) -> None:
        self._drawn = None
        self.refresh()

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._drawn = None

    def render(self) -> Content:
        width, height = self.size
        if self._paint is None or width < _SMALLEST[0] or height < _SMALLEST[1]:
            return styled("\n " if self._instead else "", (self._instead, MUTED))
        if self._drawn is None:
            try:
                canvas = Canvas(self.app.theme_variables, width, height)
                self._paint(canvas)
                drawn = Text.from_ansi(canvas.figure.build().string().rstrip("\n"))
            except ImportError:
                fix = "Charts need plotext, which may need a C++ compiler here. Run: pip install 'plotext<7'"
                return styled("\n ", (fix, MUTED))
            except (ArithmeticError, LookupError, TypeError, ValueError) as error:
                # Raised while painting, it would end the console and any run with it.
                return styled("\n ", (f"This chart cannot be drawn: {one_line(repr(error))}", MUTED))
            # plotext gives its frame a white background, whatever it is asked for.
            inks = ((span, span.style.color) for span in drawn.spans if isinstance(span.style, Style))
            spans = [Span(span.start, span.end, ink.get_truecolor().hex) for span, ink in inks if ink]
            self._drawn = Content(drawn.plain, spans)
        return self._drawn


def scale(canvas: Canvas, axis: str, values: Iterable[float | None], unit: str, margin: float = 0.0) -> float:
    """Sets an axis with round ticks, from zero to past the largest value or to 100%. Returns its end."""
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


def interval_bar(
    low: float | None,
    mean: float | None,
    high: float | None,
    values: Iterable[float | None],
    unit: str,
    width: int,
) -> str:
    """A mean with its interval as one line of text, on a scale from zero that holds all the `values`."""
    if mean is None:
        return ""
    known = [0.0, float(unit == "share"), *(value for value in values if value is not None)]
    least, extent = min(known), max(known) - min(known) or 1.0
    start, middle, end = (
        round(((mean if value is None else value) - least) / extent * (width - 1))
        for value in (low, mean, high)
    )
    return f"{'·' * start}{'─' * (middle - start)}●{'─' * (end - middle)}".ljust(width, "·")


def rows(canvas: Canvas, names: list[str]) -> None:
    """Sets a y axis with a row for each name: the first is at y = 0, the next at y = -1."""
    lines = canvas.height - 3  # less the frame and the ticks
    step = max(1, lines // len(names))
    above = max(0, lines - 1 - step * (len(names) - 1)) // 2
    low = min(1 - len(names), (above - lines + 1) / step)
    canvas.axis("y", low, above / step, [(-place, name) for place, name in enumerate(names)])
