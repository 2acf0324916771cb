"""The pieces of a Document. A block is wrapped only once it comes into view."""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise

from rich._wrap import divide_line
from textual.content import Content

from bakeoff.console.tui.styling import FAINT, MUTED, Part, styled


def wrap(body: Content, width: int, lead: Part = "", hang: Part | None = None) -> list[Content]:
    """`lead` goes before the first line and `hang`, as wide, before the others."""
    first = styled(lead)
    later = styled(" " * first.cell_length if hang is None else hang)
    room = max(4, width - first.cell_length)
    lines: list[Content] = []
    for paragraph in body.split("\n", allow_blank=True):
        cuts = divide_line(paragraph.plain, room)
        lines += [line.rstrip() for line in paragraph.divide(cuts)] if cuts else [paragraph]
    return [(later if number else first) + line for number, line in enumerate(lines)] if first else lines


class Flow:
    """Wraps a text that only ever grows, at a cost that depends on what was added."""

    def __init__(self, line: Callable[[str], Content]) -> None:
        self._line, self._width, self._taken = line, 0, 0
        self._settled: list[Content] = []

    def lines(self, text: str, width: int) -> list[Content]:
        if width != self._width:
            self._width, self._taken, self._settled = width, 0, []
        pieces: list[str] = []
        for paragraph in re.findall(r".*\n|.+", text[self._taken :]):
            edges = [0, *divide_line(paragraph.rstrip("\n"), max(4, width)), len(paragraph)]
            pieces += [paragraph[start:end] for start, end in pairwise(edges)]
        lines = [self._line(piece.rstrip()) for piece in pieces]
        # The last word may still grow, and move from the line before it.
        self._taken += sum(map(len, pieces[:-2]))
        self._settled += lines[:-2]
        return self._settled + lines[-2:]


def fit(text: Part, width: int, *, right: bool = False) -> Content:
    """One line of exactly this width."""
    line = styled(text)
    if "\n" in line.plain:
        line = Content(line.plain.replace("\n", " "), list(line.spans))
    if right and line.cell_length < width:
        return line.pad_left(width - line.cell_length)
    return line.truncate(max(0, width), ellipsis=True, pad=True)


def clip(body: Content, width: int, rows: int, lead: Part = "") -> list[Content]:
    """Wrapped to at most this many lines."""
    lines = wrap(body, width, lead)
    if len(lines) > rows:
        lines[rows - 1 :] = [styled(lines[rows - 1].rstrip().truncate(width - 1), ("…", MUTED))]
    return lines


def apart(left: Part, right: Part, width: int) -> Content:
    """One line with `right` at its end; `left` is cut to make room."""
    end = styled(right)
    return styled(fit(left, width - end.cell_length - 1), " ", end) if end else fit(left, width)


def beside(columns: Sequence[Sequence[Content]], widths: Sequence[int], gap: Part = "  ") -> list[Content]:
    return [
        styled(gap).join(
            fit(column[row] if row < len(column) else "", width)
            for column, width in zip(columns, widths, strict=True)
        )
        for row in range(max(map(len, columns), default=0))
    ]


class Block:
    height = 1
    """Its height when it was last drawn, or a guess before that."""
    gutter = Content()
    """A prefix for each of its lines."""
    _drawn: tuple[int, list[Content]] | None = None

    def draw(self, width: int) -> list[Content]:
        raise NotImplementedError

    def lines(self, width: int) -> list[Content]:
        if self._drawn is None or self._drawn[0] != width:
            self._drawn = width, self.draw(max(8, width - self.gutter.cell_length))
            self.height = len(self._drawn[1])
        return self._drawn[1]

    def touch(self) -> None:
        """Marks it to be drawn again."""
        self._drawn = None

    def toggle(self) -> None:
        """Enter was pressed on it, or it was clicked."""


class Drawn(Block):
    def __init__(self, draw: Callable[[int], Iterable[Content]]) -> None:
        self._draw = draw

    def draw(self, width: int) -> list[Content]:
        return list(self._draw(width))


class Text(Block):
    def __init__(self, *parts: Part, lead: Part = "") -> None:
        self._parts, self._lead = parts, lead

    def draw(self, width: int) -> list[Content]:
        return wrap(styled(*self._parts), width, self._lead)


class Heading(Block):
    def __init__(self, title: str, *, gap: bool = True) -> None:
        self._title, self.gap = title, gap

    def draw(self, width: int) -> list[Content]:
        line = styled((self._title, f"bold {MUTED}"), " ", ("─" * width, "$line")).truncate(width)
        return [styled(), line] if self.gap else [line]


class Fold(Block):
    """One line that opens to show more."""

    def __init__(
        self, summary: Callable[[], Part], body: Callable[[], Iterable[Block]], *, opened: bool = False
    ) -> None:
        self._summary, self._body, self.opened = summary, body, opened

    def draw(self, width: int) -> list[Content]:
        head = styled(("▾ " if self.opened else "▸ ", FAINT), fit(self._summary(), width - 2))
        inner = (line for block in self._body() for line in block.lines(width - 2)) if self.opened else ()
        return [head, *(line.pad_left(2) for line in inner)]

    def toggle(self) -> None:
        self.opened = not self.opened
        self.touch()


def fact(name: str, *parts: Part) -> Text:
    return Text(*parts, lead=(f"{name:<10} ", MUTED))


def plain_text(blocks: Iterable[Block], width: int = 100) -> str:
    return "\n".join(
        (block.gutter + line).plain.rstrip() for block in blocks for line in block.draw(width)
    ).strip()
