"""Ratings and scores from tables, and the agreement between them."""

import csv
import json
import math

import pytest
from scipy.stats import entropy, spearmanr
from sklearn.metrics import cohen_kappa_score, roc_auc_score

from bakeoff.core.errors import UserError
from bakeoff.core.score import Score
from bakeoff.engine.analysis.agreement import agreement
from bakeoff.engine.config.settings import validated
from bakeoff.engine.importing import import_ratings, import_scores
from bakeoff.engine.run.rescoring import rescore
from bakeoff.engine.store import Store
from bakeoff.engine.store.filters import Filter
from bakeoff.engine.store.ratings import Rating
from bakeoff.scoring.metrics import IDS
from tests.bench import calculate, solve
from tests.judges import JUDGE, is_judged

SCORES = (
    "task_id,agent,M2.2,success\nt1,My-Agent,0.1,0\nt2,My-Agent,0.5,0\nt3,My-Agent,0.4,1\nt4,My-Agent,1,1\n"
)
RATINGS = (
    "case,contender,trajectory_efficiency,comments\nt1,my_agent,5,Direct.\nt2,my_agent,3,\nt3,my_agent,2,\n"
)


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path / "bakeoff.db") as opened:
        yield opened


@pytest.fixture
def table(tmp_path):
    def write(text, name="table.csv"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return write


def values(store, name="trajectory_efficiency"):
    return [row.scores.get(name) for row in store.trials.rows(Filter())]


def test_scores_without_logs_become_trials_without_events_and_come_in_once(store, table):
    brought = import_scores(store, table(SCORES, "them.csv"))
    assert (brought.runs, brought.added, brought.without_log) == (("r1",), 4, 4)
    assert (values(store), values(store, "correct")) == ([0.1, 0.5, 0.4, 1], [0, 0, 1, 1])
    trial = store.trials.get(1)
    assert (trial.events, trial.tokens_in, trial.source) == ([], None, "them.csv")
    assert store.scores.of(1)["trajectory_efficiency"].judge == "them"
    again = import_scores(store, table(SCORES, "them.csv"))
    assert (again.runs, again.added, len(values(store))) == (("r1",), 0, 4)


def test_a_table_saved_by_a_spreadsheet_reads_like_a_clean_one(store, table):
    saved = (
        "Task ID;Agent;M2.2 Efficiency;Checked\r\nt1 ;Mine;0,1;x\r\nt2;Mine;50%;x\r\nt3;Mine;N/A;\r\n;;;\r\n"
    )
    brought = import_scores(store, table(saved.encode("utf-8-sig")))
    assert (values(store), brought.remarks) == ([0.1, 0.5], ("Columns passed over: 'Checked'.",))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("task_id,M2.2\nt1,0.5\nt2,4\n", "row 3: 'M2.2' is '4'.*import-ratings"),
        ("task_id,M2.2\nt1,good\n", "should be a number"),
        ("task_id,M2.2\nt1,0.5\nt1,0.6\n", "row 3: row 2 gives the same trial another"),
        ('task_id,M3.3\nt1,"1,250"\n', "decimal point or may mark thousands"),
        ("task_id,agent,M2.2\nt1,,0.5\n", "'agent' is empty"),
        ("id,M2.2\nt1,0.5\n", "names no task"),
        ("task_id,quality\nt1,0.5\n", "no column of a score"),
        ("task_id,M2.2,success\nt1,0.5,partly\n", "true or false"),
    ],
)
def test_a_faulty_table_of_scores_leaves_nothing_behind(store, table, text, message):
    with pytest.raises(UserError, match=message):
        import_scores(store, table(text))
    assert store.runs.all() == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("case,M2.2\nt1,4\nt2,0.5\n", "whole number from 1 to 5"),
        ("case,M2.2\nt9,4\n", "No row of .* has a value for a trial of r1"),
    ],
)
def test_a_faulty_table_of_ratings_adds_none(store, table, text, message):
    import_scores(store, table(SCORES))
    with pytest.raises(UserError, match=message):
        import_ratings(store, table(text), ["r1"])
    assert store.ratings.of([1, 2, 3, 4]) == []


async def test_a_row_that_fits_several_trials_is_refused_and_our_own_runs_get_no_invented_ones(bench, table):
    bench.server.respond = solve
    run = await bench.run("cot", "react", datasets=[bench.cases(1)], repeats=2)
    case = bench.rows(run)[0].case
    for text, fix in (
        (f"case,M2.2\n{case},4", "called contender"),
        (f"case,agent,M2.2\n{case},cot,4", "called repeat"),
    ):
        with pytest.raises(UserError, match=fix):
            import_ratings(bench.store, table(text), ["r1"])
    text = f"case,agent,repeat,score:mine,success\n{case},cot,1,7,0\nother,cot,0,8,1\n"
    brought = import_scores(bench.store, table(text), ["r1"])
    assert (brought.added, brought.without_log, values(bench.store, "correct")) == (1, 0, [1] * 4)
    assert ["passed over" in brought.remarks[0], "outcome differs" in brought.remarks[1]] == [True, True]


def test_agreement_sets_the_judge_against_ratings_and_success_and_lists_the_largest_gaps(store, table):
    import_scores(store, table(SCORES), judge="them")
    assert [import_ratings(store, table(RATINGS, "ann.csv"), ["last"]).added for _ in range(2)] == [3, 0]
    found = agreement(store, ["r1"])
    [match], [sign] = found.spearman, found.auc
    assert (match.judge, match.n, match.value, match.low) == ("them", 3, pytest.approx(-0.5), None)
    assert (sign.n, sign.successes, sign.value) == (4, 2, 0.75)
    [gap] = found.disagreements
    assert (gap.case, gap.value, gap.other_value, gap.other_reason) == ("t1", 1.4, 5, "Direct.")


def test_raters_are_averaged_and_each_ones_latest_stands(store, table):
    import_scores(store, table(SCORES))
    given = [("ann", 1), ("ann", 5), ("bo", 4), ("cy", 1), ("cy", None)]
    store.ratings.add([Rating(1, "trajectory_efficiency", rater, rating) for rater, rating in given])
    found = agreement(store, ["r1"])
    assert (found.raters, found.disagreements[0].other_value) == (("ann", "bo"), 4.5)


def test_five_is_the_best_rating_also_where_a_lower_score_is_better(store, table):
    import_scores(store, table("case,path_redundancy\nt1,0\nt2,0.5\nt3,1\n"))
    import_ratings(store, table("case,M5.3\nt1,5\nt2,3\nt3,1\n"), ["r1"])
    found = agreement(store, ["r1"], score="M5.3")
    assert (found.spearman[0].value, found.disagreements) == (pytest.approx(1), ())


async def test_two_sample_rates_of_one_judge_are_compared_by_kappa(bench, server):
    def respond(request):
        if is_judged(request):
            return json.dumps(
                {"choice": "poor" if "What is 1 " in request.last or "2*2" in request.last else "good"}
            )
        done = sum(message["role"] == "tool" for message in request.messages) + 1
        return calculate(f"{done}*{done}") if done < 3 else solve(request)

    server.respond = respond
    run = await bench.run("react", datasets=[bench.cases(3)], scorers=["tool_selection"], judge=JUDGE)
    calls = len(server.requests)
    await rescore(bench.store, run.id, validated({"sample_rate": 2}))
    assert len(server.requests) == calls
    [match] = agreement(bench.store, [run.id]).kappa
    assert (match.judge, match.other) == (f"{JUDGE} sample_rate=1", f"{JUDGE} sample_rate=2")
    assert match.value == pytest.approx(
        cohen_kappa_score([2, 3, 3], [2, 4, 4], labels=range(1, 6), weights="quadratic")
    )


def test_the_commands_import_and_print(cli, table):
    assert cli("import-scores", table(SCORES), "--judge", "one", "--tag", "study").code == 0
    cli("import-scores", table(SCORES.replace("0.1", "0.9")), "--judge", "two", "--into", "study")
    assert "Added 3 ratings to 3 trials of r1." in cli("import-ratings", table(RATINGS)).out
    shown = cli("agreement", "study", "--score", "trajectory_efficiency").out
    assert all(words in shown for words in ("one vs two", "0.75 (", "one down, ratings across", "rated 5"))
    assert cli("agreement", "study", "--json").json["kappa"][0]["n"] == 4
    assert cli("agreement", "study", "--score", "M9").code == 2
    exported = json.loads(cli("export", "study").out.splitlines()[0])["scores"]
    assert [exported[f"trajectory_efficiency{judge}"] for judge in ("", "@one", "@two")] == [0.9, 0.1, 0.9]
    unknown = cli("compare", "study", "--score", "trajectory_efficiency@on")
    assert (unknown.code, "Did you mean 'one'?" in unknown.err) == (2, True)


def test_the_published_scores_give_the_figures_of_scipy_and_scikit_learn(store, public_data):
    folder = public_data / "trajectories/labels"
    files = [folder / "judge_scores.csv", folder / "manual_annotations.csv"]
    import_scores(store, files[0])
    import_ratings(store, files[1], ["r1"])
    scores, ratings = (
        {(row["task_id"], row["agent_name"]): {name[:4]: cell for name, cell in row.items()} for row in rows}
        for rows in (csv.DictReader(file.read_text().splitlines()) for file in files)
    )
    # As a second judge, the ratings give kappa something to measure.
    ids = [id for id in IDS if id in next(iter(scores.values()))]
    rows = [[*key, *(row[id] and (int(row[id]) - 1) / 4 for id in ids)] for key, row in ratings.items()]
    (second := store.path.with_name("second.csv")).write_text(
        "\n".join(",".join(map(str, row)) for row in [["task", "agent", *ids], *rows])
    )
    import_scores(store, second, ["r1"])
    found = agreement(store, ["r1"])
    assert len(ids) == 8
    for id in ids:
        rho, kappa, area = (
            next(each for each in figures if (each.score, each.judge) == (IDS[id], "judge_scores"))
            for figures in (found.spearman, found.kappa, found.auc)
        )
        judged = {key: float(row[id]) for key, row in scores.items() if row[id]}
        given, rated = zip(
            *((judged[key], int(ratings[key][id])) for key in judged if ratings[key][id]), strict=True
        )
        assert (rho.n, rho.value) == (len(given), pytest.approx(spearmanr(given, rated).statistic))
        levels = [min(5, math.floor(5 * value + 1 + 1e-9)) for value in given]
        assert kappa.value == pytest.approx(
            cohen_kappa_score(levels, rated, labels=range(1, 6), weights="quadratic")
        )
        won = [int(ratings[key]["M1.1"]) for key in judged]
        assert area.value == (pytest.approx(roc_auc_score(won, list(judged.values()))) if any(won) else None)


def test_the_spread_of_turns_in_real_team_logs_follows_from_their_steps_by_agent(cli, public_data):
    folder = public_data / "trajectories"
    expected = json.loads((folder / "expected.json").read_text())
    assert cli("import", folder / "metagpt").code == 0
    rows = [json.loads(line) for line in cli("export", "last", "--format", "metrics").out.splitlines()]
    assert len(rows) == 2
    for row in rows:
        turns = expected[f"metagpt/{row['meta']['source']}"]["steps_by_agent"]
        spread = row["metrics"]["invocation_distribution"]
        assert spread["details"]["turns"] == turns
        assert spread["score"] == pytest.approx(entropy(list(turns.values()), base=len(turns)))


def test_a_folder_gets_one_json_per_trial_with_all_fifteen_metrics(cli, table, tmp_path):
    cli("import-scores", table("task,agent,M2.2,comment\n../a/b,x,0.5,Wandered.\n../a:b,x,1,\n"))
    assert cli("export", "last", "--format", "metrics", "--output", "out").code == 0
    first, _ = (json.loads(file.read_text()) for file in sorted((tmp_path / "out").iterdir()))
    assert (first["meta"]["case"], [each["id"] for each in first["metrics"].values()]) == (
        "../a/b",
        list(IDS),
    )
    given, absent = first["metrics"]["trajectory_efficiency"], first["metrics"]["role_adherence"]
    assert (given["score"], given["reasoning"], given["judge"]) == (0.5, "Wandered.", "table")
    assert (absent["score"], absent["state"]) == (None, "unscored")


def test_scores_into_a_run_add_no_trials_and_say_which_rows_fit_none(store, table):
    import_scores(store, table(SCORES))
    brought = import_scores(store, table(f"{SCORES}t1,Other,1,1\nt9,Other,1,1\n", "more.csv"), ["r1"])
    assert (brought.without_log, len(values(store)), len(store.runs.get("r1").contenders)) == (0, 4, 1)
    assert brought.remarks[0].startswith("2 rows were passed over")


def test_an_attempt_that_is_in_two_runs_counts_once(store, table):
    for name in ("a.csv", "b.csv"):
        import_scores(store, table(SCORES, name), judge="them")
        import_ratings(store, table(RATINGS, "ann.csv"), ["last"])
    found = agreement(store, ["r1", "r2"])
    assert ([each.n for each in found.spearman], [each.n for each in found.auc]) == ([3], [4])


def test_a_judge_that_fails_does_not_hide_the_one_before(cli, store, table):
    import_scores(store, table(SCORES), judge="one")
    name = "trajectory_efficiency"
    for trial in range(1, 5):
        store.scores.add(trial, [Score(name=name, state="unscored", judge="two")])
    exported = json.loads(cli("export", "last").out.splitlines()[0])["scores"]
    assert (exported[name], exported[f"{name}@one"]) == (None, 0.1)
    assert any(f"--score {name}@one" in each for each in cli("compare", "last", "--json").json["warnings"])
