"""Themes, the colour of each contender, and the symbol of each outcome."""

from collections.abc import Iterable, Mapping, Sequence

from textual.color import Color
from textual.content import Content
from textual.theme import Theme

from bakeoff.core import marks
from bakeoff.core.experiment import Run
from bakeoff.core.names import short_names, shortened, split_at
from bakeoff.core.registry import entries
from bakeoff.core.report import Tone
from bakeoff.core.text import literal
from bakeoff.core.trial import Status

DARK = Theme(
    name="bakeoff-dark",
    primary="#f0a45d",
    secondary="#6cb6ff",
    accent="#f0a45d",
    success="#5fc77e",
    warning="#e2bd5b",
    error="#f0616d",
    foreground="#dfe1e8",
    background="#15161c",
    surface="#1d1f27",
    panel="#272a35",
)
LIGHT = Theme(
    name="bakeoff-light",
    primary="#b85c0a",
    secondary="#1f66c1",
    accent="#b85c0a",
    success="#22a455",
    warning="#c79200",
    error="#e5384a",
    foreground="#2a2931",
    background="#fcfaf5",
    surface="#f3efe6",
    panel="#e9e3d6",
    dark=False,
)

MUTED, FAINT, KEY = "$muted", "$faint", "bold $text-primary"
GOOD, BAD, WARN, TOOL = "$text-success", "$text-error", "$text-warning", "$text-primary"
STYLES: dict[Tone, str] = {
    "plain": "",
    "strong": "bold",
    "muted": MUTED,
    "faint": FAINT,
    "good": GOOD,
    "bad": BAD,
    "warning": WARN,
    "accent": TOOL,
    "border": "$line",
}

# Contenders are never green or red, because those colours mean right and wrong.
_ON_DARK = ("#6cb6ff", "#c9a2ff", "#4fd6c8", "#ff9bcd", "#e6d27a", "#ffab70", "#a5b4fc", "#b8c4cf")
_ON_LIGHT = ("#1f66c1", "#7c3fd0", "#08807a", "#c02a7c", "#857000", "#c2560c", "#4a52c9", "#55636f")

Part = str | Content | tuple[str, str]


def styled(*parts: Part) -> Content:
    """The one way that text reaches the screen: never read as markup, and without control characters."""
    return Content.assemble(*map(_safe, parts), strip_control_codes=False)


def _safe(part: Part) -> Part:
    if isinstance(part, Content):
        return part
    if isinstance(part, str):
        return printable(part)
    return printable(part[0]), part[1]


def printable(text: str) -> str:
    return literal(text).replace("\t", "    ")


def dotted(*parts: Part | None) -> Content:
    """The parts that are not empty, with dots between."""
    return styled((" · ", FAINT)).join(filter(None, (styled(part) for part in parts if part)))


def clickable(content: Content, action: str) -> Content:
    """`action` is written by us, never taken from data."""
    return content.stylize(f"@click={action}")


def variables(theme: Theme) -> dict[str, str]:
    """The colours that we add to any theme."""
    made = theme.to_color_system().generate()
    ink, paper = Color.parse(made["foreground"]), Color.parse(made["background"])
    shades = {"muted": 0.64, "faint": 0.4, "line": 0.2, "cursor": 0.11}
    if not theme.dark:
        shades = {"muted": 0.72, "faint": 0.5, "line": 0.24, "cursor": 0.09}
    mixed = {name: paper.blend(ink, share, 1).hex for name, share in shades.items()}
    if theme.ansi:
        mixed = dict.fromkeys(shades, "ansi_bright_black") | {"muted": "ansi_default"}
    hues = _ON_DARK if theme.dark else _ON_LIGHT
    return mixed | {f"contender-{number}": hue for number, hue in enumerate(hues)}


def colours_of(run: Run) -> dict[str, str]:
    """The colour of each contender, by label."""
    hues = colours([each.agent for each in run.contenders])
    return {each.label: hue for each, hue in zip(run.contenders, hues, strict=True)}


def colours(agents: Sequence[str]) -> list[str]:
    """A colour for each contender, given its agent. An agent's first contender gets the agent's own colour."""
    known = {name: number for number, name in enumerate(list(entries("agent"))[: len(_ON_DARK)])}
    own = [known.pop(agent, None) for agent in agents]
    free = [number for number in range(len(_ON_DARK)) if number not in own] or list(range(len(_ON_DARK)))
    others = iter(free * len(agents))
    return [f"$contender-{next(others) if number is None else number}" for number in own]


def short(label: str, labels: Iterable[str]) -> str:
    """A contender's name on screen: its label, or where the labels are long, what tells it from the others."""
    return short_names(tuple(labels)).get(label, label)


def named(sentence: str, hues: Mapping[str, str]) -> Content:
    """The sentence with each contender's name shortened, and in its colour."""
    by_name = {name: hues[label] for label, name in short_names(tuple(hues)).items()}
    return styled(
        *((piece, by_name.get(piece, "")) for piece in split_at(by_name, shortened(sentence, hues)))
    )


def headline(verdict: str, hues: Mapping[str, str]) -> Content:
    """The verdict with its first sentence in bold."""
    first, stop, rest = verdict.partition(". ")
    return styled(named(first + stop, hues).stylize_before("bold"), named(rest, hues).stylize_before(MUTED))


class Mark(marks.Mark):
    """An outcome's symbol and word, ready for the screen."""

    @property
    def style(self) -> str:
        return STYLES[self.tone]

    @property
    def short(self) -> Content:
        return styled((self.symbol, self.style))

    @property
    def long(self) -> Content:
        return styled((self.span[0], self.style))


PENDING = Mark(*marks.PENDING)
MARKS = [Mark(*each) for each in marks.MARKS]


def mark(status: Status, score: float | None) -> Mark:
    return Mark(*marks.mark(status, score))


def bar(share: float, width: int, style: str = TOOL) -> Content:
    filled = round(max(0.0, min(1.0, share)) * width)
    return styled(("━" * filled, style), ("─" * (width - filled), "$line"))


def problem(error: BaseException | str) -> Content:
    return styled(("! ", f"bold {BAD}"), (str(error), BAD))
