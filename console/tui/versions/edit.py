"""The edit screen: a contender's prompts, files and settings, above the trial that prompted the change."""

import contextlib
import importlib
import os
import shlex
import subprocess
import tempfile
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

from textual.app import ComposeResult, SuspendNotSupported
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.widgets import TextArea

from bakeoff.console.tui.background import in_thread
from bakeoff.console.tui.dialogs import Choose, Confirm
from bakeoff.console.tui.keys import key, keys
from bakeoff.console.tui.page import Page
from bakeoff.console.tui.race.case_trials import ContenderTrial
from bakeoff.console.tui.race.panes import Pane
from bakeoff.console.tui.styling import FAINT, MUTED, TOOL, WARN, colours_of, problem, styled
from bakeoff.console.tui.topbar import caption
from bakeoff.console.tui.versions.diff import DiffPage
from bakeoff.console.tui.versions.draft import Draft, Entry
from bakeoff.console.tui.versions.writer import Offer, chosen_writer, writer_settings
from bakeoff.console.tui.widgets.blocks import apart, clip, wrap
from bakeoff.console.tui.widgets.painted import Painted
from bakeoff.console.tui.widgets.table import Column, Table
from bakeoff.core import registry
from bakeoff.core.decoding import read_text
from bakeoff.core.errors import UserError
from bakeoff.core.text import literal, one_line, plural
from bakeoff.engine.run.improve.writer import MOST_FAILURES
from bakeoff.engine.run.versions import Version
from bakeoff.engine.store.filters import Filter


class EditPage(Page):
    BINDINGS = keys(
        key("ctrl+r", "run", "run", "Run the new version: on this case, the wrong ones or all"),
        key("tab", "app.focus_next", "other settings", "Move between the text and the list", palette=False),
        key("ctrl+g", "suggest", "suggest", "Ask a writer for a better text, from this version's failures"),
        key("ctrl+o", "editor", "$EDITOR", "Edit this in your own editor"),
        key("escape", "leave", "back", "Go back"),
    )
    AUTO_FOCUS = "TextArea"

    def __init__(self, draft: Draft) -> None:
        super().__init__()
        self.draft, self.entry, self._failure = draft, draft.entries[0], ""
        self._notice, self._suggestions = "", 0
        self.about = f"editing {draft.version.contender.label} · {caption(draft.version.run)}"

    def body(self) -> ComposeResult:
        self.list, self.area = Table[Entry]("Settings", id="entries"), TextArea(highlight_cursor_line=False)
        self.list.one_click = True
        self.hint, self.pane = Painted(self._hint, id="hint"), Pane(self.app_state.store)
        self.pane.display = self.draft.trial is not None
        self.area.add_class("panel")
        yield Horizontal(self.list, Vertical(self.area, self.hint))
        yield Painted(self._case, id="case")
        yield self.pane

    def on_mount(self) -> None:
        columns = [
            Column[Entry](
                "", lambda each: (f"{each.name} *", f"bold {WARN}") if each.changed else each.name, most=24
            ),
            Column[Entry](
                "", lambda each: (one_line(each.text, 40), MUTED) if each.text else ("–", FAINT), grow=True
            ),
        ]
        self.list.show(self.draft.entries, columns)
        self._open(self.entry)
        run, contender = self.draft.version
        for row in (
            self.app_state.store.trials.rows(Filter(ids=(self.draft.trial,))) if self.draft.trial else ()
        ):
            self.pane.take(ContenderTrial(contender.label, colours_of(run)[contender.label], row))
            self.call_after_refresh(self.pane.advance)
        tools = [
            name for case in self.app_state.store.runs.cases(run.id, count=1) for name in case.environment
        ]
        prepare = partial(_import_engine, self.draft.version, [*tools, *run.experiment.tools])
        self.run_worker(in_thread(prepare), group="watch", exit_on_error=False)

    def _case(self, width: int) -> list[Content]:
        if self.draft.case is None:
            return []
        case = self.app_state.store.runs.case(self.draft.version.run.id, self.draft.case)
        text = styled((f"Case {one_line(case.id, 24)}  ", "bold"), one_line(case.prompt, 3 * width))
        expected = (
            styled(("  expected ", MUTED), (one_line(case.expected, 24), "bold"))
            if case.expected
            else styled()
        )
        first, *more = clip(text, width - expected.cell_length - 1, 1 + self.has_class("-tall"))
        return [apart(first, expected, width), *more]

    def _open(self, entry: Entry) -> None:
        self.entry, area = entry, self.area
        area.read_only, area.show_line_numbers = not entry.is_plain, entry.kind == "file"
        area.border_title = styled(entry.name)
        with area.prevent(TextArea.Changed):
            area.load_text(entry.text if entry.is_plain else literal(entry.text))
        if entry.kind in ("value", "name"):
            area.select_all()
        elif entry.kind == "text":
            area.move_cursor(area.document.end)
        self.list.refresh()
        self.hint.repaint()

    def _hint(self, width: int) -> list[Content]:
        if self._failure:
            return wrap(problem(self._failure), width)
        if self._notice:
            return clip(styled((self._notice, TOOL)), width, 3)
        if not self.entry.is_plain:
            return wrap(
                styled(("It has characters that only your editor can keep: press ctrl+o.", WARN)), width
            )
        return clip(styled((self.entry.hint, FAINT)), width, 2)

    def report(self, message: str) -> None:
        self._failure, self._notice = message, ""
        self.hint.repaint()

    def on_text_area_changed(self) -> None:
        if not self.area.read_only:
            self.entry.text = self.area.text
        self.list.show(self.draft.entries)
        self.report("")

    def on_table_moved(self) -> None:
        if (entry := self.draft.entries[self.list.cursor]) is not self.entry:
            self._notice = ""
            self._open(entry)

    def on_table_chosen(self) -> None:
        self.area.focus()

    def action_suggest(self) -> None:
        if (entry := self.entry).kind != "text":
            raise UserError("A writer suggests prompts and descriptions of tools. Move to one in the list.")
        about = f"A writer reads up to {MOST_FAILURES} failures, and proposes a text to accept or change."
        settings = writer_settings(self, self.draft.version, self.action_suggest)
        start = partial(self.attempt, partial(self._suggest, entry), "suggest")
        self.app.push_screen(Offer(f"Suggest a new {entry.name}", about, start, settings))

    async def _suggest(self, entry: Entry) -> None:
        from bakeoff.engine.run.improve.suggest import suggest_prompt  # loads LangChain

        self._tell(f"The writer is rewriting {entry.name}…")
        self._suggestions += 1
        text, used = await suggest_prompt(
            self.app_state.store,
            self.draft.version,
            entry.name,
            entry.text,
            self.draft.trial,
            chosen_writer(self),
            self._suggestions,
        )
        self.list.move_to(self.draft.entries.index(entry))
        self._open(entry)
        entry.text = literal(text)
        with self.area.prevent(TextArea.Changed):
            self.area.replace(entry.text, (0, 0), self.area.document.end, maintain_selection_offset=False)
        self.area.focus()
        self.list.show(self.draft.entries)
        self._tell(f"Change it, run it, or undo it with ctrl+z. {used.line}")

    def _tell(self, notice: str) -> None:
        self._failure, self._notice = "", notice
        self.hint.repaint()

    def action_editor(self) -> None:
        entry = self.entry
        if entry.path:
            entry.write_file()
            self._edit_outside(entry.path)
            entry.read_file()
        else:
            with tempfile.TemporaryDirectory() as folder:
                (path := Path(folder) / "text.md").write_text(f"{entry.text}\n", encoding="utf-8")
                self._edit_outside(path)
                entry.text = read_text(path).removesuffix("\n") if path.stat().st_size else ""
        self._open(entry)

    def _edit_outside(self, path: Path) -> None:
        editor = (
            os.environ.get("VISUAL") or os.environ.get("EDITOR") or ("notepad" if os.name == "nt" else "vi")
        )
        failure = None
        with contextlib.ExitStack() as stack:
            with contextlib.suppress(SuspendNotSupported):  # an editor with a window of its own still works
                stack.enter_context(self.app.suspend())
            try:
                subprocess.run([*shlex.split(editor, posix=os.name != "nt"), str(path)], check=True)
            except (OSError, ValueError, subprocess.CalledProcessError) as error:
                failure = error  # raised later, because Textual would not resume after an exception
        if failure:
            raise UserError(f"The editor '{editor}' failed. Set EDITOR to one that works.") from failure

    def action_run(self) -> None:
        draft, options = self.draft, list[tuple[list[str], str, str]]()
        if draft.case is not None:
            options.append(([draft.case], "This case", one_line(draft.case, 40)))
        if 0 < len(draft.wrong) < draft.cases and draft.wrong != [draft.case]:
            wrong = plural(len(draft.wrong), "wrong case")
            options.append((draft.wrong, f"The {wrong}", "Shows what it fixes. The rest can follow."))
        options.append(
            ([], f"All {plural(draft.cases, 'case')}", "Also shows what it breaks, and gives a verdict.")
        )
        self.app.push_screen(Choose("Run on", options, lambda cases: self.attempt(lambda: self._run(cases))))

    async def _run(self, cases: list[str]) -> None:
        self.report("")
        plan = await self.app_state.ask(lambda store: self.draft.plan(store, cases))
        page = DiffPage(run := await self.app.begin(plan))
        self.app_state.comparing = (plan.parent.id, run)
        # Each round of edits replaces the last, so that Escape leads back to where the first began.
        while isinstance(self.app.screen, EditPage | DiffPage):
            self.app.pop_screen()
        self.app.push_screen(page)

    def action_leave(self) -> None:
        if any(each.changed for each in self.draft.entries):
            self.app.push_screen(Confirm("Back", "Discard your changes?", self.app.pop_screen))
        else:
            self.app.pop_screen()


def _import_engine(version: Version, tools: Sequence[str]) -> None:
    """Imports what the run will need while the user types, so that the first request does not wait for that."""
    import bakeoff.engine.run.launch  # noqa: F401

    run, contender = version
    needed: dict[registry.Kind, Iterable[str]] = {
        "agent": [contender.agent],
        "tool": tools,
        "scorer": run.scorers,
    }
    for kind, names in needed.items():
        known = registry.entries(kind)
        for name in names:
            if name in known and known[name].target.startswith("bakeoff."):
                known[name].load()
    if "calculator" in tools:  # it imports sympy only when it opens
        importlib.import_module("bakeoff.tools.arithmetic")
    for spec in contender.models.values():
        endpoint = run.experiment.endpoints.get(spec.provider)
        if (protocol := endpoint.protocol if endpoint else spec.provider) in (
            "ollama",
            "openai",
            "anthropic",
        ):
            with contextlib.suppress(ImportError):  # a missing extra is reported when the run starts
                importlib.import_module(f"bakeoff.providers.{protocol}_client")
