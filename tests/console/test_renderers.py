"""Each of the four renderers draws every kind of report block, and keeps its text literal."""

import io
from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from rich.cells import cell_len
from rich.console import Console

from bakeoff.console.cli import render as cli
from bakeoff.console.layout import code_lines, table_rows
from bakeoff.console.tui.widgets import render as tui
from bakeoff.console.tui.widgets.blocks import plain_text
from bakeoff.core import events as ev
from bakeoff.core.model import Reply
from bakeoff.core.report import (
    Block,
    Caveat,
    Code,
    Drawing,
    Fold,
    Line,
    Passage,
    Section,
    Table,
    Tone,
    text_of,
)
from bakeoff.core.transcript import passages
from bakeoff.core.trial import Trial
from bakeoff.engine.export import html, markdown
from tests.engine.export.test_formats import Page

TEXT = "<i>a</i> [red]b[/] *c* ``` :smile: &lt; \x1b[2J|"
SHOWN = TEXT.replace("\x1b", "␛")
BLOCKS = [
    # Each block, with how often it shows the text.
    (Line([(TEXT, "strong")]), 1),
    *((Line([(TEXT, tone)], lead=[TEXT]), 2) for tone in get_args(Tone)),
    (Caveat(TEXT), 1),
    (Table(TEXT, [TEXT, "n"], [[(TEXT, "good"), "1"]], [TEXT]), 4),
    (Table(TEXT, (), (), [TEXT]), 2),
    (Fold([TEXT], "hidden"), 1),
    (Drawing(lambda width: [[TEXT], [(TEXT, "border")]]), 2),
    (Code(f"@@\n+{TEXT}", "diff"), 1),
    (Passage("reply", TEXT, TEXT, 3, marked=True), 2),
    (Section(TEXT, [Section(TEXT, [Line([TEXT])])]), 3),
]


def on_the_command_line(blocks):
    console = Console(file=io.StringIO(), width=120)
    cli.render(console, blocks)
    return console.file.getvalue()


RENDERERS = {
    "cli": on_the_command_line,
    "console": lambda blocks: plain_text(tui.render(blocks), 120),
    "markdown": lambda blocks: Page(MarkdownIt().enable("table").render(markdown.render(blocks))).text,
    "html": lambda blocks: Page(html.render(blocks)).text,
}


@pytest.mark.parametrize("medium", RENDERERS)
def test_every_kind_of_block_is_drawn_with_its_text_unchanged(medium):
    assert {type(block) for block, _ in BLOCKS} == set(get_args(Block))
    assert [RENDERERS[medium]([block]).count(SHOWN) for block, _ in BLOCKS] == [times for _, times in BLOCKS]


@given(
    st.lists(st.lists(st.text("ab語 ", max_size=50), min_size=4, max_size=4), min_size=1, max_size=3),
    st.integers(0, 4),
    st.integers(0, 1),
    st.integers(20, 100),
)
def test_a_table_fits_any_width_and_loses_nothing(rows, words, last_words, width):
    table = Table("", ["w", "x", "y", "z"], rows, words=words, last_words=last_words)
    lines = [text_of(row) for row in table_rows(table, width, "plain")]
    assert max(map(cell_len, lines)) <= width
    assert all("".join(lines).count(sign) >= str(rows).count(sign) for sign in "ab語")


def test_a_removed_line_of_dashes_is_not_taken_for_the_name_of_a_file():
    tones = [tone for _, tone in code_lines("--- a\n+++ b\n@@ 1 @@\n--- comment\n+new\n same", "diff")]
    assert tones == ["faint", "strong", "accent", "bad", "good", "muted"]


@pytest.mark.parametrize(("answer", "kinds"), [("42", ["reply"]), ("41", ["reply", "answer"])])
def test_a_transcript_shows_the_answer_only_if_it_is_not_the_last_reply(answer, kinds):
    events = [ev.ModelReplied(seq=1, reply=Reply(text="42\n")), ev.Answered(seq=2, text=answer)]
    for recorded in (events, events[:1]):
        trial = Trial(case="1", contender="a", answer=answer, events=recorded)
        assert [each.kind for each in passages(trial)] == kinds
