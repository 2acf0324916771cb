"""Searches for better prompts, against a scripted agent that is right only when its prompt says "careful"."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import bakeoff
from bakeoff.core.case import Case
from bakeoff.core.errors import UserError
from bakeoff.core.model import Reply
from bakeoff.core.trial import Contender
from bakeoff.engine.analysis.comparison import compare
from bakeoff.engine.analysis.improvement import improvement
from bakeoff.engine.config.settings import validated
from bakeoff.engine.run.improve.plan import SearchPlan, prompts_of, split_cases
from bakeoff.engine.run.improve.search import SearchOver, best, search
from bakeoff.engine.run.improve.writer import fault_in, read_prompt
from bakeoff.engine.run.launch import start
from bakeoff.engine.store.marks import Mark
from tests.bench import MODEL, solve
from tests.scripted.server import Say


def is_writer(request):
    return "Write a better prompt" in request.messages[-1]["content"]


def script(server, *proposals):
    """The writer gives these replies in turn, and then the last one again. Returns the questions that it gets."""
    asked = []

    def respond(request):
        if is_writer(request):
            asked.append(request.messages[-1]["content"])
            return proposals[min(len(asked), len(proposals)) - 1]
        return solve(request) if "Be careful" in json.dumps(request.messages) else "ANSWER: 0"

    server.respond = respond
    return asked


def searching(bench, agent="cot", budget=None):
    settings = {"agents": [agent], "models": [MODEL], "datasets": [bench.cases(20)], "retries": 0}
    return start(bench.store, SearchPlan(validated(settings), budget=budget))


def improve(cli, bench, *more, cases=20):
    return cli("improve", "--agent", "cot", "--model", MODEL, "--dataset", bench.cases(cases), *more)


def test_the_verdict_comes_from_cases_that_only_the_original_and_the_winner_met(cli, bench, server):
    asked = script(server, "", "Be quick.", "Here it is:\n```\nBe careful.\n```\nGood luck!")
    outcome = improve(cli, bench, "--json", "--writer-thinking", "off", "--writer-max-tokens", "200")
    sent = next(filter(is_writer, server.requests)).body
    assert (sent["think"], sent["options"]["num_predict"]) == (False, 200)
    found, run = outcome.json, bench.store.runs.get("last")
    assert (outcome.code, found["verdict"], found["options"]) == (0, "better", {"prompt": "Be careful."})
    assert 0 < found["low"] < found["difference"] == 1 == found["high"]
    assert "too few for a useful test" in outcome.err and found["writer"]["calls"] == len(asked) == 3
    assert [each["outcome"] for each in found["candidates"]] == [
        "original",
        "it is empty",
        "no better than its parent",
        "winner",
    ]
    choose, learn, test = run.search.split.parts(bench.store.runs.cases(run.id))
    assert not any(case.prompt in question for case in (*choose, *test) for question in asked)
    assert any(f"Expected: {case.expected}" in asked[0] for case in learn) and "ANSWER: 0" in asked[0]
    tested = [row.contender for row in bench.rows(run) if row.case in {case.id for case in test}]
    assert sorted(tested) == ["cot"] * 10 + ["cot v3"] * 10
    assert len(server.requests) - 3 == found["trials"] == run.planned <= 80

    [pair] = compare(bench.store, [run.id]).pairs
    assert pair.n == cli("diff", "last", "--json").json["cases"] == 10
    assert "--contender 'cot v3' --save bakeoff.toml" in cli("show", "last").out
    assert cli("versions", "last", "--contender", "cot v3", "--save", "bakeoff.toml").code == 0
    assert 'prompt = "Be careful."' in Path("bakeoff.toml").read_text()
    assert "is a search" in cli("resume", "last", "--repeats", "2").err


async def test_a_stopped_search_goes_on_without_repeating_work_and_keeps_its_budget(bench, server):
    asked = script(server, *(f"Try harder{'!' * n}" for n in range(30)))
    async with searching(bench, budget=50) as runner:
        run = await runner.go(lambda *_: len(asked) == 2 and runner.stop())
    assert (run.state, improvement(bench.store, run).verdict) == ("stopped", None)
    finished = {row.id for row in bench.rows(run) if row.status == "ok"}
    run = await bench.resume(run)
    found = improvement(bench.store, run)
    assert finished < {row.id for row in bench.rows(run)} and len(asked) == len(run.search.proposals) > 2
    assert (found.verdict, found.winner, found.diff) == ("too close to call", "cot", None)
    assert (found.difference, found.low, found.high) == (None, None, None)
    assert (
        found.ended == "The search used its share."
        and len(server.requests) - len(asked) <= found.trials <= 30
    )


async def test_a_failing_writer_stops_the_search_and_an_error_is_no_score(bench, server):
    asked = script(server, Say(status=500), "Be careful.")
    async with searching(bench) as runner:
        run = await runner.go()
    assert (run.state, len(asked), len(bench.rows(run))) == ("stopped", 1, 9) and "The writer" in run.reason

    choose, learn, _ = run.search.split.parts(bench.store.runs.cases(run.id))
    for row in bench.rows(run):
        bench.store.scores.mark(
            row.id, Mark(note="Too hasty." if row.case in {c.id for c in learn} else "Hidden.")
        )
    respond = server.respond
    server.respond = lambda request: (
        Say(status=500) if choose[0].prompt in str(request.messages) else respond(request)
    )
    found = improvement(bench.store, await bench.resume(run))
    assert "Too hasty." in asked[1] and "Hidden." not in asked[1]
    assert (found.verdict, found.candidates[1].choose) == ("better", 1)


async def test_resuming_a_test_that_meets_errors_never_exceeds_the_budget(bench, server):
    script(server, "Be careful.")
    async with searching(bench, budget=50) as runner:
        broken, respond = runner.run.compared(bench.store.runs.cases(runner.run.id))[-2:], server.respond
        server.respond = lambda request: (
            Say(status=500)
            if any(case.prompt in str(request.messages) for case in broken)
            else respond(request)
        )
        run = await runner.go()
    for _ in range(4):
        run = await bench.resume(run)
    found = improvement(bench.store, run)
    assert (found.trials, len(server.requests) - found.writer.calls, found.candidates[1].test) == (50, 50, 1)
    assert "Only 8 of the 10 test cases have both scores." in found.diff.warnings


async def test_a_teams_prompts_are_rewritten_in_turn_and_useless_replies_end_the_search(bench, server):
    script(server, "")
    async with searching(bench, "multi_agent") as runner:
        run = await runner.go()
    assert len({each.option for each in run.search.proposals}) > 1
    assert (run.state, len(run.contenders)) == ("done", 1) and "5 proposals in a row" in run.search.ended


def test_the_text_option_of_a_users_agent_is_improved_from_python(bench, server):
    script(server, "Be careful.")

    def agent(prompt, style="Be quick."):
        return str(int(prompt.split()[2]) + 100 * ("careful" in style))

    with pytest.warns(UserWarning, match="too few for a useful test"):
        found = bakeoff.improve_sync(
            agents=[agent], writer=MODEL, datasets=[bench.cases(20)], db=bench.store.path
        )
    assert (found.verdict, found.options) == ("better", {"style": "Be careful."})


async def test_a_second_winner_on_the_same_test_cases_counts_as_a_second_try(bench, server):
    runs = []
    for proposal in ("Be careful.", "Be careful now."):
        script(server, proposal)
        async with searching(bench) as runner:
            runs.append(await runner.go())
    assert [improvement(bench.store, run).diff.versions_tried for run in runs] == [1, 2]


@pytest.mark.parametrize(
    ("cases", "flags", "message"),
    [
        (19, (), "Too few cases"),
        (20, ("--budget", "49"), "at least 50"),
        (20, ("--agent", "react"), "one contender"),
        (20, ("--rewrite", "promt"), "Did you mean 'prompt'"),
        (20, ("--writer-thinking", "maybe"), "--writer-thinking cannot be"),
        (20, ("--writer-max-tokens", "0"), "--writer-max-tokens cannot be"),
        (20, ("--writer", "nowhere:model"), "The writer cannot be used"),
    ],
)
def test_what_cannot_work_is_refused_before_anything_is_spent(cli, bench, server, cases, flags, message):
    outcome = improve(cli, bench, *flags, cases=cases)
    assert outcome.code == 2 and message in outcome.err
    assert not server.requests and bench.store.runs.is_empty()


@given(st.lists(st.integers(1, 9), min_size=20, max_size=60), st.integers(50, 2000), st.integers(0, 9))
def test_no_group_is_in_two_parts_and_the_budget_allows_a_candidate(sizes, budget, seed):
    cases = [
        Case(id=f"{group}.{n}", prompt=f"{group}.{n}", labels={"topic": str(group)})
        for group, size in enumerate(sizes)
        for n in range(size)
    ]
    split, ordered = split_cases(cases, "topic", budget, seed)
    parts = [{case.labels["topic"] for case in part} for part in split.parts(ordered)]
    assert all(parts) and sum(map(len, parts)) == len(set.union(*parts))
    assert sorted(case.id for case in ordered) == sorted(case.id for case in cases)
    assert split.affords_candidate(split.choose + 4)


def test_copies_of_a_case_count_once():
    with pytest.raises(UserError, match="and has 10"):
        split_cases([Case(id=str(n), prompt=str(n % 10)) for n in range(40)], None, None, 0)


def test_one_word_options_are_settings_unless_they_are_named():
    options = {"style": "Answer briefly.", "system": "", "mode": "fast", "tries": 2}
    agent = Contender(label="mine", agent="mine.py:mine", options=options)
    assert (prompts_of(agent), prompts_of(agent, ["mode"])) == (("style", "system"), ("mode",))


def test_a_search_without_failures_ends_and_a_missing_score_is_no_loss():
    class Perfect:
        def scores(self, prompts, cases):
            return [None, *[1.0] * (len(cases) - 1)]

        def rewrite(self, prompts, cases):
            raise SearchOver("It saw a failure.")

    assert "No failure" in search({"prompt": ""}, list("abcde"), list("fg"), Perfect(), 0)
    assert best([1, 1, 0], {"errors": [None, None, 1], "same": [1, 0, 1]}) == "errors"
    assert best([None, 1], {"same": [1, 1]}) is None


@pytest.mark.parametrize(
    ("reply", "prompt"),
    [
        ("  Think.\n", "Think."),
        ("Here is an improved version of your prompt:\n\nThink.", "Think."),
        ("Prompt: Think.", "Think."),
        ("Read the prompt: then think.", "Read the prompt: then think."),
        ("Sure:\n```text\nThink.\n```\nDone.", "Think."),
        ("<prompt>\nThink.\n</prompt>", "Think."),
        ("```\nReply as:\n```json\n{}\n```\n```", "Reply as:\n```json\n{}\n```"),
        ("Reply as:\n```json\n{}\n```", "Reply as:\n```json\n{}\n```"),
    ],
)
def test_a_reply_is_plain_text_or_one_fenced_block(reply, prompt):
    assert read_prompt(Reply(text=reply)) == (prompt, None)


@pytest.mark.parametrize(
    ("reply", "why"),
    [
        (Reply(text="Think ab", finish="length"), "cut off"),
        (Reply(text="```\nThink ab"), "cut off"),
        (Reply(thinking="Hm."), "empty"),
        (Reply(text="```\n```"), "empty"),
        (Reply(text="Old:\n```\nA\n```\nNew:\n```\nB\n```"), "several"),
    ],
)
def test_an_unusable_reply_is_rejected(reply, why):
    assert why in read_prompt(reply)[1]


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("Do  {task}.", "changes nothing"),
        ("Do it.", "placeholder {task}"),
        ("{task} It is 1250.", "answers"),
        ("{task} Say LIMA, Oslo or Bern.", "answers"),
        ("{task} For example: how much is the fee?", "a case"),
        ("{task} 1. Say spam or ham. 2. Oslo. 3. Not 12500.", None),
    ],
)
def test_a_rewrite_may_name_categories_but_not_answers(text, why):
    answers = ["1,250", "2", "spam", "spam", "spam", "Lima", "Oslo", "Bern"]
    cases = [Case(id=str(n), prompt="How much is the fee?", expected=each) for n, each in enumerate(answers)]
    found = fault_in(text, "Do {task}.", cases[:3], cases)
    assert why in found if why else found is None
