"""The line at the top of every screen: the four tabs, and the watched run's progress."""

from __future__ import annotations

from typing import TYPE_CHECKING

from textual.content import Content

from bakeoff.console.tui.styling import FAINT, GOOD, KEY, MUTED, TOOL, WARN, bar, clickable, dotted, styled
from bakeoff.console.tui.widgets.blocks import apart, fit
from bakeoff.core.text import one_line, rough_duration

if TYPE_CHECKING:
    from bakeoff.console.tui.app_state import AppState
    from bakeoff.console.tui.race.watched_run import WatchedRun
    from bakeoff.core.experiment import Run

SCREENS = ("new", "live", "runs", "compare")
STATE_MARKS = {"running": ("▸", TOOL), "paused": ("‖", WARN), "stopped": ("■", MUTED), "done": ("✓", GOOD)}


def top_bar(app_state: AppState, current: str, about: str, width: int) -> list[Content]:
    tabs = styled(
        (" bakeoff ", KEY), *(_tab(number, name, name == current) for number, name in enumerate(SCREENS, 1))
    )
    room = width - tabs.cell_length - 2
    if app_state.starting:
        status = styled((f"◌ {app_state.starting.status}…", TOOL))
    elif app_state.watched and not about and (app_state.watched.run.going or current == "live"):
        status = _progress(app_state.watched, room)
    else:
        status = styled((about, MUTED))
    return [apart(tabs, styled(fit(status, max(0, min(room, status.cell_length))), " "), width)]


def _tab(number: int, name: str, selected: bool) -> Content:
    digit, title = (KEY, "bold") if selected else (FAINT, MUTED)
    tab = styled(" ", (str(number), digit), " ", (name.title(), title), " ")
    return clickable(tab.stylize_before("on $background" * selected), f"app.show('{name}')")


def models_of(run: Run) -> str:
    names = dict.fromkeys(
        each.logged_model or each.model.partition(":")[2] for each in run.contenders if each.model
    )
    return ", ".join(names)


def run_name(run: Run) -> str:
    return f"{run.id} {one_line(run.tag, 24)}" if run.tag else run.id


def caption(run: Run) -> str:
    """A run's id, tag, dataset, models and note, for the top bar."""
    if run.origin == "sample":
        return f"a recording of {models_of(run)}"
    return " · ".join(filter(None, (run_name(run), run.dataset, models_of(run), one_line(run.note, 60))))


def _progress(watched: WatchedRun, room: int) -> Content:
    run, left = watched.run, watched.seconds_left
    symbol, style = STATE_MARKS[run.state]
    state = (f"{symbol} {run.state}", style) if left is None else (f"{rough_duration(left)} left", "")
    if run.state == "running" and run.reason:
        state = "▸ writing" if run.search and "is rewriting" in run.reason else "▸ judging", TOOL
    if run.origin == "sample":
        state = "recording", WARN
    track = bar(watched.done / max(1, run.planned), 16 if room > 70 else 8)
    progress = styled(f"{watched.done:,}/{run.planned:,} ", track, " ", state)
    names = [
        (name, MUTED) for name in (run_name(run), one_line(run.dataset, 30), one_line(models_of(run), 40))
    ]
    options = (dotted(*names[:kept], progress) for kept in (3, 2, 1, 0))
    return next((option for option in options if option.cell_length <= room), progress)
