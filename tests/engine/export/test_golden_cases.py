import json
from pathlib import Path

import pytest

from bakeoff.core.errors import UserError
from bakeoff.core.experiment import Selection
from bakeoff.datasets.load import load
from bakeoff.engine.export.golden import save_golden
from tests.bench import calculate
from tests.engine.analysis.comparison.staging import case, stage
from tests.scripted.server import Say

GOLDEN = Path("golden.jsonl")


def lines():
    return [json.loads(line) for line in GOLDEN.read_text("utf-8").splitlines()]


def loaded():
    return load(Selection(datasets=(str(GOLDEN),))).cases


def answered(store, *answers, **fields):
    """The trials' ids."""
    cases = [case(number, **fields) for number in range(len(answers))]
    stage(store, {"a": [{"value": 1, "answer": each} for each in answers]}, cases=cases)
    return list(range(1, len(answers) + 1))


async def test_a_saved_trial_is_a_case_that_the_same_work_passes_and_other_work_fails(bench, server):
    server.script(calculate("6*"), calculate("6*7"), "Easy.\nANSWER: 42")
    trial = await bench.trial("react", expected=None)
    assert [save_golden(bench.store, [trial.id]).added for _ in range(2)] == [["1"], []]
    calls = [{"tool_name": "calculator", "tool_input": {"expression": "6*7"}}]
    assert lines() == [
        {"id": "1", "prompt": "What is 6 times 7?", "answer": "42", "reference_trajectory": calls}
    ]
    for expression, match in [("6*7", 1), ("7*6", 0)]:
        server.script(calculate(expression), "ANSWER: 42")
        again = await bench.trial("react", datasets=[str(GOLDEN)])
        assert [bench.score(again, name).value for name in ("correct", "trajectory_exact_match")] == [
            1,
            match,
        ]


async def test_conversations_and_single_questions_share_a_file(bench, server):
    bench.write(
        "talk.json",
        json.dumps([{"turns": [{"prompt": "2+2?", "answer": 4}, {"prompt": "Twice?", "answer": 8}]}]),
    )
    server.script(calculate("2+2"), "ANSWER: 4", "ANSWER: 8")
    talk = await bench.trial("react", datasets=["talk.json"])
    server.script(Say(calls=[("search", {"query": "Skerrow"})]), "ANSWER: 1863")
    search = await bench.trial("react", datasets=["research"], max_cases=1)
    save_golden(bench.store, [talk.id])
    assert "Run it with --tool research." in save_golden(bench.store, [search.id]).sentence
    first, second = loaded()
    assert [(turn.expected, len(turn.calls)) for turn in first.turns] == [("4", 1), ("8", 0)]
    assert (second.id, "the word unknown" in second.prompt, second.text(second).count("ANSWER:")) == (
        "1-2",
        True,
        1,
    )


def test_calls_that_were_not_seen_are_no_reference_and_the_way_of_checking_is_kept(store):
    save_golden(store, answered(store, "ANSWER: 007", expected="007", answer_type="text"))
    assert [(each.expected, each.answer_type, each.calls) for each in loaded()] == [("007", "text", None)]


def test_a_file_from_an_editor_keeps_its_cases(store):
    GOLDEN.write_bytes('# ours\r\n{"id": "c0", "prompt": "Café?", "answer": 5}'.encode("utf-16"))
    save_golden(store, answered(store, "ANSWER: 1"))
    assert [(each.id, each.prompt) for each in loaded()] == [("c0", "Café?"), ("c0-2", "What is 0 + 1?")]


@pytest.mark.parametrize(
    "content", ['{"prompt": "Cut', '[{"prompt": "A?", "answer": 1}]', '{"question": "A?", "answer": 1}']
)
def test_a_file_that_would_not_load_is_left_alone(store, content):
    GOLDEN.write_text(content)
    with pytest.raises(UserError, match=r"golden\.jsonl"):
        save_golden(store, answered(store, "ANSWER: 1"))
    assert (GOLDEN.read_text(), list(Path().glob(".*golden*"))) == (content, [])


def test_secrets_and_worlds_are_not_saved(store, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "hunter2hunter2")
    answered(store, "ANSWER: hunter2hunter2", expected=None)
    answered(store, "Done.", environment={"workspace": {"files": {}}})
    for trial, told in [(1, "secret"), (2, "environment 'workspace'")]:
        with pytest.raises(UserError, match=told):
            save_golden(store, [trial])
    assert not GOLDEN.exists()


def test_the_command_saves_the_right_trials_and_refuses_the_others(store, cli):
    right, wrong = ({"value": value, "answer": "ANSWER: 1"} for value in (1, 0))
    stage(store, {"a": [wrong, wrong, "limit", right], "b": [right, wrong, "limit", right]})
    command = ("golden", "last", "--db", store.path)
    assert cli(*command, "--case", "c0", "--json").json["added"] == ["c0"]
    assert cli(*command, "--json").json == {"path": "golden.jsonl", "added": ["c3"], "known": ["c0"]}
    assert "answer is wrong" in cli(*command, "--case", "c1").err
    assert "No trial of case c2 has an answer" in cli(*command, "--case", "c2").err
    assert len(lines()) == 2
