"""The leaderboard that Live shows when there are too many contenders for a row and a pane each."""

import math
from collections.abc import Collection

from textual.content import Content

from bakeoff.console.tui.race.watched_run import WatchedRun
from bakeoff.console.tui.styling import FAINT, KEY, MUTED, clickable, mark, short, styled
from bakeoff.console.tui.widgets.blocks import beside, fit
from bakeoff.core.names import SHORT
from bakeoff.core.text import quantity

_FIGURES = 13
"""The width of a row without its name."""
_ROOM_FOR_BOTH = 6
"""With this much more, one that dropped out shows its score as well as when."""


def leaderboard(
    watched: WatchedRun, index: int, in_view: Collection[str], width: int, rows: int
) -> list[Content]:
    """The contenders in columns, best first, each with its outcome on the case at `index`. A click opens its pane."""
    labels, out = list(watched.standings), watched.dropped
    names = min(SHORT, max(len(short(label, labels)) for label in labels))
    across = max(1, width // (names + _FIGURES))
    each = min(width // across, names + _FIGURES + _ROOM_FOR_BOTH)

    def figures(label: str, room: int) -> Content:
        score, row = quantity(watched.standings[label].mean, watched.measure.unit), watched.row(index, label)
        if label not in out:
            return styled(
                fit((score, "bold"), 6, right=True), " ", mark(row.status, row.score).short if row else ""
            )
        when = f" out {out[label]}"
        return styled((f"{score:>6}{when}" if room >= len(when) + 7 else when, FAINT))

    def line(place: int, label: str) -> Content:
        cells = styled(
            fit((f"{place}", MUTED), len(str(len(labels))), right=True),
            ("▌", KEY) if label in in_view else " ",
            fit((short(label, labels), FAINT if label in out else watched.colours[label]), names),
            figures(label, each - names - 3),
        )
        return clickable(cells, f"screen.contender({labels.index(label)})")

    lines = [line(place, label) for place, label in enumerate(watched.best_first(), 1)]
    if len(lines) > (room := across * max(1, rows)):
        lines[room - 1 :] = [
            styled((f"   {len(lines) - room + 1} more: ", MUTED), ("b", KEY), (" shows all", MUTED))
        ]
    down = math.ceil(len(lines) / across)
    columns = [lines[start : start + down] for start in range(0, len(lines), down)]
    return beside(columns, [each] * len(columns), "")
