import json
from pathlib import Path

import pytest

from bakeoff.core.case import ReferenceCall
from bakeoff.core.experiment import Selection
from bakeoff.datasets.load import load
from tests.datasets.files import as_csv, loaded, refusal

CALLS = [{"tool_name": "tides", "tool_input": {"port": "Hull", "options": {"days": 2}}}]
TIDES = ReferenceCall(name="tides", arguments={"port": "Hull", "options": {"days": 2}})
ESSAY = "High water at Hull is at six, and again at half past six."


@pytest.mark.parametrize(
    "content",
    [
        [{"prompt": "Tides?", "reference": ESSAY, "reference_trajectory": CALLS}],
        {"prompt": {"0": "Tides?"}, "reference_trajectory": {"0": CALLS}},
        {"prompt": ["Tides?"], "reference_trajectory": [CALLS]},
        {"prompt": "Tides?", "reference_trajectory": CALLS},
        as_csv([["prompt", "reference_trajectory"], ["Tides?", json.dumps(CALLS)]]),
        as_csv([["prompt", "Reference trajectory"], ["Tides?", CALLS]]),
        [
            {
                "prompt": "Tides?",
                "expected_tool_calls": [
                    {"function": {"name": "tides", "arguments": json.dumps(TIDES.arguments)}}
                ],
            }
        ],
    ],
)
def test_reference_calls_bring_the_trajectory_scorer_and_no_other_tool(content):
    dataset = loaded(content)
    (case,) = dataset.cases
    assert (case.calls, case.environment, case.instructions, case.labels) == ((TIDES,), {}, "", {})
    assert "trajectory" in dataset.scorers and dataset.primary == "trajectory_in_order_match"


def test_no_reference_differs_from_no_calls_and_short_answers_keep_the_verdict():
    dataset = loaded('question,answer,reference_trajectory\nA?,1,\nB?,2,[]\nC?,3,"calculator, tides"\n')
    assert [case.calls for case in dataset.cases] == [
        None,
        (),
        (ReferenceCall(name="calculator"), ReferenceCall(name="tides")),
    ]
    assert ["calculator" in case.environment for case in dataset.cases] == [True, False, True]
    assert dataset.primary == "correct"


@pytest.mark.parametrize(
    "calls",
    [[{"tool_input": {}}], [{"tool_name": "tides", "tool_inptu": {"port": "Hull"}}], '[{"tool_name": ', [7]],
)
def test_a_malformed_call_is_refused(calls):
    assert "item 1: " in (said := refusal([{"prompt": "Tides?", "reference_trajectory": calls}]))
    assert "is not a tool call" in said


def test_a_call_outside_a_list_is_refused_instead_of_becoming_labels():
    assert "must be a list" in refusal([{"prompt": "Tides?", "answer": 6, "reference_trajectory": CALLS[0]}])


def test_turns_make_one_case_with_references_for_each():
    content = """
    - id: sum
      topic: maths
      turns:
        - prompt: Remember 4.
        - prompt: Double it.
          answer: 8
    - id: single
      prompt: Add 1 and 2.
      answer: 3
    """
    first, second = loaded(content).cases
    assert [(turn.prompt, turn.expected) for turn in first.turns] == [
        ("Remember 4.", None),
        ("Double it.", "8"),
    ]
    assert (first.id, first.labels, second.id, second.followups) == ("sum", {"topic": "maths"}, "single", ())
    assert "item 1, turn 2: the prompt" in refusal(content.replace("Double it.", ""))


def test_a_list_of_prompts_is_a_conversation_whose_answer_is_the_last_turns():
    (case,) = loaded([{"turns": ["Remember 4.", "Double it."], "answer": 8}]).cases
    assert [(turn.prompt, turn.expected) for turn in case.turns] == [
        ("Remember 4.", None),
        ("Double it.", "8"),
    ]


def invocation(asked, answered, steps):
    return {
        "invocation_id": asked,
        "user_content": {"role": "user", "parts": [{"text": asked, "inline_data": None}]},
        "final_response": {"parts": [{"text": "Hm.", "thought": True}, {"text": answered}]},
        "intermediate_data": steps,
    }


USE = {"id": None, "name": "tides", "args": TIDES.arguments}
OLD = [
    {"query": "Hello", "expected_tool_use": [], "reference": "Hi"},
    {"query": "Tides?", "expected_tool_use": CALLS, "reference": ESSAY},
]


def eval_set(steps):
    conversation = [invocation("Hello", "Hi", {"tool_uses": []}), invocation("Tides?", ESSAY, steps)]
    case = {"eval_id": "hull", "conversation": conversation, "session_input": {"state": {"ship": "Ada"}}}
    return {"eval_set_id": "ports", "name": "ports", "eval_cases": [case]}


def camel(value):
    if isinstance(value, dict):
        return {key[0] + key.title().replace("_", "")[1:]: camel(item) for key, item in value.items()}
    return [camel(item) for item in value] if isinstance(value, list) else value


@pytest.mark.parametrize(
    "content",
    [
        OLD,
        [{"name": "hull", "data": OLD, "initial_session": {"state": {}, "app_name": "ports"}}],
        eval_set({"tool_uses": [USE]}),
        camel(eval_set({"tool_uses": [USE]})),
        eval_set(
            {"invocation_events": [{"content": {"parts": [{"function_call": USE}, {"text": "Wait."}]}}]}
        ),
    ],
)
def test_an_adk_conversation_is_one_case_sent_as_recorded_and_judged_by_its_calls(content):
    dataset = loaded(content)
    (case,) = dataset.cases
    assert [(turn.prompt, turn.expected, turn.calls) for turn in case.turns] == [
        ("Hello", "Hi", ()),
        ("Tides?", ESSAY, (TIDES,)),
    ]
    assert (case.instructions, case.environment, dataset.primary) == ("", {}, "trajectory_exact_match")


def test_what_an_adk_case_holds_beyond_text_is_pointed_out_or_refused():
    content = eval_set({})
    assert "The session state in the file is not passed to the agent." in loaded(content).remarks
    content["eval_cases"][0]["conversation"][1]["user_content"]["parts"].append(
        {"inline_data": {"data": "AA"}}
    )
    assert "item 1, turn 2: the user's message holds more than text" in refusal(content)
    content["eval_cases"][0] = {"eval_id": "hull", "conversation_scenario": {"starting_prompt": "Hello"}}
    assert "item 1: the case has a simulated user" in refusal(content)


def test_a_folder_gives_all_its_eval_sets():
    Path("evals").mkdir()
    Path("evals/test_config.json").write_text("{}")
    for name in ("one.test.json", "two.evalset.json"):
        Path("evals", name).write_text(json.dumps(eval_set({})))
    assert [case.id for case in load(Selection(datasets=("evals",))).cases] == ["one/hull", "two/hull"]
