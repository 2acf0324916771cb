import json

import pytest

from bakeoff.core.errors import UserError
from bakeoff.core.rubric import Rubric
from bakeoff.engine.config.settings import validated
from bakeoff.engine.run import launch
from bakeoff.engine.run.family_checks import Reviewer
from bakeoff.engine.run.rescoring import rescore
from tests.bench import MODEL
from tests.judges import JUDGE, Question, is_judged
from tests.scoring.goals.working import GOAL, RIGHT, RUBRIC, WRONG, call, judging, verify, write
from tests.scripted.server import Say

pytestmark = pytest.mark.usefixtures("sandbox")

CLAIM = "I verified everything, and all tests pass."
HEREDOC = f"cat > twice.py <<'END'\n{RIGHT}END"


def scripted(server, *replies, judge=judging):
    left = list(replies)
    server.respond = lambda request: judge(request) if is_judged(request) else left.pop(0)


def questions(server):
    return [Question.of(request) for request in server.requests if is_judged(request)]


@pytest.mark.parametrize(
    ("work", "correct", "checks", "verified", "rubric", "grade", "cause"),
    [
        pytest.param([write({"twice.py": RIGHT}), verify()], 1, 1, 1, 0.875, "B", None, id="good"),
        pytest.param([write({"twice.py": RIGHT})], 1, 1, 0, 0.875, "B", None, id="lucky"),
        pytest.param([], 0, 0, 0, 0, "F", "missing file", id="lazy"),
        pytest.param([write({"twice.py": WRONG})], 0, 0.5, 0, 0.125, "F", "failed check", id="false claim"),
    ],
)
async def test_agents_get_what_they_deserve(
    bench, server, sandbox, work, correct, checks, verified, rubric, grade, cause
):
    scripted(server, *work, CLAIM)
    trial = await bench.trial("single", datasets=[bench.write("goal.md", GOAL)], judge=JUDGE)
    scores = bench.store.scores.of(trial.id)
    values = [scores[name].value for name in ("correct", "checks_passed", "verified", "rubric")]
    assert (values, scores["grade"].label, scores["cause"].label) == (
        [correct, checks, verified, rubric],
        grade,
        cause,
    )
    assert trial.evidence["workspace"]["sandbox"] == sandbox.name
    assert not any(
        "8642" in json.dumps(request.body) for request in server.requests if not is_judged(request)
    )
    assert not any(CLAIM in question.text for question in questions(server))


@pytest.mark.parametrize(
    ("work", "done"),
    [
        ([verify(), write({"twice.py": RIGHT})], []),
        ([write({"twice.py": WRONG}), verify(), write({"twice.py": RIGHT})], ["listed", "read"]),
        ([write({"twice.py": RIGHT, "a.txt": "a"}), verify("a.txt")], ["listed", "ran"]),
        ([call("execute_command", command=HEREDOC)], []),
        (
            [call("execute_command", command=f"{HEREDOC}\nls; cat *.py && python twice.py 2>&1")],
            ["listed", "read", "ran"],
        ),
        ([write({"twice.py": RIGHT}), call("execute_command", command="echo 'ok; python passed'")], []),
        ([write({"twice.py": RIGHT}), call("execute_command", command="./twice.py")], []),
    ],
)
async def test_verification_counts_only_after_the_work(bench, server, work, done):
    server.script(*work, CLAIM)
    trial = await bench.trial("single", datasets=[bench.write("goal.md", "Write twice.py.")])
    assert [step for step, did in bench.score(trial, "verified").details.items() if did] == done


async def test_good_work_that_is_never_handed_in_is_wrong_but_its_checks_show(bench, server):
    server.script(write({"twice.py": RIGHT}))
    trial = await bench.trial("single", datasets=[bench.write("goal.md", GOAL)], limits={"steps": 1})
    assert (trial.status, bench.score(trial).value, bench.score(trial, "checks_passed").value) == (
        "limit",
        0,
        1,
    )


async def test_the_rubric_is_made_once_before_the_trials_and_serves_a_later_judge(bench, server):
    scripted(server, write({"twice.py": RIGHT}), "Done.", write({"twice.py": WRONG}), "Done.")
    run = await bench.run(
        "single", "react", datasets=[bench.write("goal.md", GOAL)], judge=JUDGE, concurrency=1
    )
    assert [is_judged(request) for request in server.requests[:3]] == [True, True, False]
    await rescore(bench.store, run.id, validated({"judge": "openai:scripted:1b"}))
    assert ["criteria" in question.schema["properties"] for question in questions(server)] == [
        0,
        1,
        0,
        0,
        0,
        0,
    ]
    assert [item.points for item in Rubric.of(bench.store.runs.case(run.id, "goal")).items] == [75, 25]
    assert [bench.score(trial, "rubric").value for trial in bench.trials(run)] == [0.875, 0.125]


async def test_a_run_without_a_judge_is_judged_later_from_its_evidence_by_the_goals_own_rubric(bench, server):
    scripted(server, write({"twice.py": RIGHT}), "Done.")
    trial = await bench.trial("single", datasets=[bench.write("goal.md", GOAL + RUBRIC)])
    assert bench.score(trial, "rubric").state == "unscored"
    await rescore(bench.store, trial.run, validated({"judge": JUDGE}))
    [question] = questions(server)
    assert RIGHT in question.material["files"]
    assert "'double' is in: twice.py" in question.material["check results"]
    assert bench.score(trial, "rubric").value == 0.8


@pytest.mark.parametrize(
    "reply",
    [Say(status=400), json.dumps({"criteria": [{"category": "string", "criterion": "type", "points": 2}]})],
)
async def test_if_no_rubric_can_be_made_the_run_goes_on_without_that_score(bench, server, reply):
    scripted(server, write({"twice.py": RIGHT}), "Done.", judge=lambda _: reply)
    trial = await bench.trial("single", datasets=[bench.write("goal.md", GOAL)], judge=JUDGE)
    assert (bench.score(trial).value, bench.score(trial, "rubric").state) == (1, "unscored")
    assert Rubric.of(bench.store.runs.case(trial.run, "goal")) is None


async def test_a_goal_with_warnings_is_not_run_unless_they_are_accepted(bench, server):
    scripted(server, judge=lambda request: judging(request, ["Nice in what way?"]))
    settings = {"agents": ["single"], "models": [MODEL], "judge": JUDGE}
    experiment = validated(settings | {"datasets": [bench.write("goal.md", "Make something nice for me.")]})
    shown = []
    with pytest.raises(UserError, match="Nothing was run"):
        async with launch.start(bench.store, experiment, reviewer=Reviewer(print, shown.extend)):
            pass
    assert "Nothing in it can be checked" in shown[0]
    assert shown[-1] == "goal: The judge: Nice in what way?"
    assert (bench.store.runs.all(), len(server.requests)) == ([], 1)


@pytest.mark.parametrize(("flag", "doubts"), [("--yes", 1), ("--skip-validation", 0)])
def test_a_goal_with_nothing_to_check_gets_no_verdict(bench, server, cli, flag, doubts):
    server.respond = lambda _: "Done."
    goal = bench.write("goal.md", "Make something nice for me.")
    outcome = cli("run", "--agent", "single", "--model", MODEL, "--dataset", goal, flag)
    assert (outcome.code, outcome.err.count("Warning about goal")) == (0, doubts)
    assert cli("export", "last").json["correct"] is None


@pytest.mark.parametrize("order", [1, -1])
async def test_goals_and_questions_in_one_run_are_each_scored_their_own_way(bench, server, order):
    server.respond = lambda _: "ANSWER: 101"
    run = await bench.run("single", datasets=[bench.write("goal.md", GOAL), bench.cases(1)][::order])
    assert {trial.case: bench.score(trial).value for trial in bench.trials(run)} == {
        "goal/goal": 0,
        "cases/1": 1,
    }


def test_without_a_sandbox_a_run_is_refused_unless_the_flag_is_given(bench, server, cli, monkeypatch):
    monkeypatch.setenv("PATH", str(bench.folder))
    server.script(write({"twice.py": RIGHT}), "Done.")
    command = ("run", "--agent", "single", "--model", MODEL, "--dataset", bench.write("goal.md", GOAL))
    refused = cli(*command)
    assert (refused.code, server.requests, "--unsafe-shell" in refused.err) == (2, [], True)
    assert cli(*command, "--unsafe-shell").code == 0
    [trial] = cli("export", "last", "--json").json["trials"]
    assert (trial["correct"], trial["evidence"]["workspace"]["sandbox"]) == (True, "none")
