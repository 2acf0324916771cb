import pytest

from bakeoff.core.checks import CaseCheck
from bakeoff.scoring import checks
from bakeoff.scoring.answer import JudgedAnswerScorer
from tests.scoring.trials import Script, answered, case_of, scores

PERSON = {"required": ["name"], "properties": {"name": {"pattern": "^[A-Z]"}}}


async def correct(trial, *given, expected=None):
    return (await scores("answer", case_of(expected, checks=given), trial))["correct"]


@pytest.mark.parametrize(
    ("check", "passes", "fails"),
    [
        ({"kind": "equals", "value": "42"}, "It is so.\nANSWER: 42", "ANSWER: 420"),
        ({"kind": "equals", "value": "Yes"}, " Yes\n", "yes"),
        ({"kind": "equals", "value": {"a": 1}}, '{ "a": 1.0 }', '{"a": true}'),
        ({"kind": "contains", "value": "Lima"}, "In Lima.", "<think>Lima?</think>Cusco"),
        ({"kind": "contains", "value": "É", "ignore_case": True}, "café", "cafe"),
        ({"kind": "contains", "value": ["a", "b"]}, "b a", "a"),
        ({"kind": "contains", "value": ["a", "b"], "any_of": True}, "b", "c"),
        ({"kind": "contains", "value": "Zoe\u0308\xa0Li"}, "Zoë Li", "Zoe Li"),
        ({"kind": "starts_with", "value": "Dear"}, "Dear Ada", "Oh Dear"),
        ({"kind": "regex", "value": r"(?<id>T-\d+)$"}, "See T-12", "T-12 it is"),
        ({"kind": "number", "value": 0.3, "tolerance": 0.1}, "ANSWER: 0.4", "ANSWER: 0.41"),
        ({"kind": "number", "value": 1250}, "ANSWER: 1,250", "ANSWER: 1250 or 1251"),
        ({"kind": "json"}, "[1, null]", "[1, NaN]"),
        ({"kind": "json"}, "{}", "{} Done."),
        ({"kind": "json", "value": PERSON}, '{"name": "Ada"}', '{"name": "ada"}'),
        ({"kind": "contains_json"}, '```json\n{"a": 1}\n```', "As {shown} in [1]."),
        ({"kind": "contains_json", "value": PERSON}, '{} {"name": "Ada"}', '{"in": {"name": "Ada"}}'),
    ],
)
@pytest.mark.parametrize("negated", [False, True])
async def test_each_kind_tells_a_good_reply_from_a_bad_one(check, passes, fails, negated):
    check = CaseCheck(**check, negated=negated)
    assert (await correct(answered(passes), check)).value == (not negated)
    assert (await correct(answered(fails), check)).value == negated


async def test_correct_is_the_reference_and_every_check_each_with_its_reason():
    trial = Script().calls("refund").answers("ANSWER: 28").ends()
    looked, refunded = CaseCheck(kind="called", value="lookup"), CaseCheck(kind="called", value="refund")
    score = await correct(trial, refunded, looked, expected="28")
    assert (score.value, score.reason) == (0, "Failed 1 of 3 checks: must call 'lookup'. It called refund.")
    assert [each["passed"] for each in score.details["checks"]] == [True, True, False]
    assert (await correct(trial, refunded, expected="28")).value == 1
    assert (await correct(trial, refunded, expected="29")).value == 0


async def test_other_scorers_agree_that_a_failed_check_is_a_failure():
    case = case_of("28", checks=[CaseCheck(kind="contains", value="refund")])
    assert (await scores("conduct", case, answered("ANSWER: 28")))["task_success"].value == 0
    assert (await scores("diagnosis", case, answered("ANSWER: 28")))["cause"].label == "failed check"
    assert (await scores("diagnosis", case, Script().ends("truncated")))["cause"].label == "truncation"


async def test_no_answer_passes_no_check_and_unknown_calls_decide_none():
    avoided = CaseCheck(kind="called", value="refund", negated=True)
    assert (await correct(Script().ends("limit"), avoided)).value == 0
    unrecorded = Script().answers("ANSWER: 1").ends(tool_calls=None)
    assert {(await correct(unrecorded, avoided, expected=each)).state for each in "12"} == {"unscored"}


@pytest.mark.parametrize(
    "check", [{"kind": "regex", "value": "(a|aa)+$"}, {"kind": "json", "value": {"pattern": "(a|aa)+$"}}]
)
async def test_a_pattern_that_does_not_finish_is_unscored(check, monkeypatch):
    monkeypatch.setattr(checks, "REGEX_SECONDS", 0.01)
    score = await correct(answered(f'"{"a" * 80}!"'), CaseCheck(**check))
    assert score.state == "unscored"
    assert "did not finish" in score.reason


class PolitenessJudge:
    name = "scripted"

    async def ask(self, instructions, material, form):
        assert "It is polite." in instructions
        return form(reasoning="As read.", meets_requirement="please" in material["agent's answer"])


async def test_a_rubric_needs_the_judge_even_where_another_check_fails():
    given = (CaseCheck(kind="rubric", value="It is polite."), CaseCheck(kind="contains", value="Sit"))
    assert (await correct(answered("Go"), *given)).state == "unscored"
    for reply, value in (("Sit, please", 1), ("Sit", 0), ("Go, please", 0)):
        score, _ = await JudgedAnswerScorer().score(case_of(checks=given), answered(reply), PolitenessJudge())
        assert score.value == value


async def test_checks_on_calls_tell_the_truth_about_a_trial_that_was_cut_off():
    made, avoided = (
        CaseCheck(kind="called", value="find"),
        CaseCheck(kind="called", value="pay", negated=True),
    )
    score = await correct(Script().calls("find").ends("truncated"), made, avoided)
    assert (score.value, score.reason) == (0, "No answer: the trial ended as truncated.")
    assert [each["passed"] for each in score.details["checks"]] == [False, True, True]


async def test_patterns_on_the_names_of_a_schema_hold_and_have_the_time_limit(monkeypatch):
    schema = {"patternProperties": {"^n.": {"type": "number"}}, "additionalProperties": False}
    replies = ('{"n+": 1}', '{"n+": "1"}', '{"other": 1}')
    given = [await correct(answered(reply), CaseCheck(kind="json", value=schema)) for reply in replies]
    assert [score.value for score in given] == [1, 0, 0]
    assert "'^n.'" in given[2].reason
    monkeypatch.setattr(checks, "REGEX_SECONDS", 0.01)
    slow = CaseCheck(kind="json", value={"patternProperties": {"(a|aa)+$": {}}})
    assert "did not finish" in (await correct(answered(f'{{"{"a" * 80}!": 1}}'), slow)).reason
