"""Events as text, and documents that wrap only what is in view."""

from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from bakeoff.console.tui.styling import colours, styled
from bakeoff.console.tui.transcript.builder import Transcript
from bakeoff.console.tui.widgets.blocks import Flow, plain_text, wrap
from bakeoff.core import events as ev
from bakeoff.core.case import Case
from bakeoff.core.experiment import Experiment, Run
from bakeoff.core.model import Reply, ToolCall
from bakeoff.core.trial import Contender, Trial
from tests.console.tui.driver import SMALL, console


def shown(*events):
    transcript = Transcript("")
    for seq, (kind, fields) in enumerate(events, 1):
        transcript.add(kind(seq=seq, **fields))
    return plain_text(transcript.blocks).splitlines()


def test_sub_agents_that_work_at_once_keep_their_own_text_under_their_names():
    assert shown(
        (ev.SpanStarted, {"recipient": "one"}),
        (ev.SpanStarted, {"recipient": "two"}),
        (ev.ModelReplied, {"span": 2, "actor": "two", "reply": Reply(text="b")}),
        (ev.SpanStarted, {"span": 1, "actor": "one", "recipient": "inner"}),
        (ev.ModelReplied, {"span": 4, "actor": "inner", "reply": Reply(text="a")}),
        (ev.SpanEnded, {"span": 1, "actor": "one", "text": "report"}),
        (ev.Answered, {"text": "done"}),
    ) == ["one", "│ inner", "│ │ a", "│ ↩ report", "two", "│ b", "◆ done"]


def test_a_tools_traceback_is_folded_and_an_agents_is_not():
    raised = (ev.Noted, {"topic": "traceback", "text": "first\nsecond"})
    called = (ev.ToolCalled, {"call": ToolCall(id="1", name="refund")})
    assert shown(called, raised) == ["⚙ refund", "▸ traceback  first second"]
    assert shown(raised) == ["! first", "  second"]


def test_a_call_says_what_it_waits_for_and_a_retry_voids_what_it_streamed():
    call = (ev.ModelCalled, {})
    assert shown(call, (ev.Noted, {"topic": "waiting", "text": "Waiting for ollama.", "call": 1})) == [
        "◌ Waiting for ollama."
    ]
    assert shown(
        call,
        (ev.Streamed, {"call": 1, "channel": "text", "text": "half"}),
        (ev.Noted, {"topic": "retry", "text": "It broke.", "call": 1}),
        (ev.Streamed, {"call": 1, "channel": "text", "text": "anew"}),
    ) == ["↻ It broke.", "anew▌"]


@given(st.lists(st.text("ab語", min_size=1, max_size=60), min_size=1, max_size=12), st.integers(4, 70))
def test_wrapping_loses_nothing_and_overflows_nowhere(words, width):
    text = " ".join(words * 12)
    lines = [line.plain for line in wrap(styled(text), width)]
    assert "".join(lines).replace(" ", "") == text.replace(" ", "")
    assert max(cell_len(line.rstrip()) for line in lines) <= width


@given(st.lists(st.text("ab \n", max_size=30), max_size=20), st.integers(4, 20))
def test_a_stream_is_wrapped_as_its_whole_text_would_be(pieces, width):
    flow = Flow(styled)
    for end in range(len(pieces) + 1):
        text = "".join(pieces[:end]).strip()
        assert flow.lines(text, width) == Flow(styled).lines(text, width)


def test_an_agent_keeps_its_colour_whoever_it_meets_and_rivals_differ():
    [react] = colours(["react"])
    together = colours(["mine.py:agent", "cot", "react", "react"])
    assert together[2] == react
    assert len(set(together)) == 4


async def test_a_long_imported_trial_is_wrapped_only_where_it_is_read(bench):
    events = [
        ev.Said(seq=n, actor="a", recipient="b", text=f"message {n} " + "word " * 30) for n in range(1, 3001)
    ]
    contenders = (Contender(label="team", agent="team"),)
    run = Run(
        created="2030-01-01T00:00:00+00:00",
        origin="import",
        dataset="log",
        contenders=contenders,
        experiment=Experiment(),
    )
    run = bench.store.runs.add(run, [Case(id="1", prompt="Talk")])
    bench.store.trials.add(Trial(run=run.id, case="1", contender="team", status="ok", events=events))
    async with console(SMALL) as user:
        await user.press("3", "enter", "enter")
        await user.sees("a → b message 1 ")
        await user.press("G")
        await user.sees("message 3000")
        await user.press("pageup", "pageup")
        await user.sees("message 2996", without=["message 3000"])
        assert sum(block.height > 1 for block in user.app.screen.reader.blocks) < 100
