import re
import sqlite3
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bakeoff.core.case import Case
from bakeoff.core.errors import UserError
from bakeoff.core.events import Said, ToolCalled, ToolReturned
from bakeoff.core.experiment import Experiment, Run
from bakeoff.core.model import ToolCall
from bakeoff.core.score import Measure, Score
from bakeoff.core.trial import Contender, Trial
from bakeoff.engine.store import Store
from bakeoff.engine.store.filters import Filter
from tests.conftest import ROOT


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path / "a.db") as opened:
        yield opened


def add_run(store, **fields):
    contenders = (Contender(label="cot", agent="cot"),)
    run = Run(created="2031-01-01", dataset="d", contenders=contenders, experiment=Experiment(), **fields)
    return store.runs.add(run, [Case(id="1", prompt="p", labels={"level": "easy"}), Case(id="2", prompt="q")])


def add_trial(store, run, case="1", text="hello"):
    said = [Said(seq=1, text=text)]
    return store.trials.add(Trial(run=run.id, case=case, contender="cot", status="ok", events=said))


def sql(path, *statements):
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        return [db.execute(statement).fetchall() for statement in statements][-1]


def test_a_trial_run_again_supersedes_the_old_one_which_stays(store):
    run = add_run(store)
    old, new = add_trial(store, run), add_trial(store, run)
    assert [row.id for row in store.trials.rows(Filter())] == [new.id]
    assert store.trials.get(old.id) == old
    assert [tally.trials for tally in store.trials.totals()] == [1]


def test_scoring_again_adds_scores_and_readers_see_the_latest(store):
    run = add_run(store)
    trial = add_trial(store, run)
    store.scores.declare(run.id, [Measure(name="correct")])
    for value in (0, 1):
        store.scores.add(trial.id, [Score(name="correct", value=value)])
    assert (store.scores.of(trial.id)["correct"].value, store.trials.rows(Filter())[0].score) == (1, 1)
    assert sql(store.path, "SELECT value FROM scores") == [(0,), (1,)]


def test_a_tag_names_the_latest_run_that_has_it_and_ids_are_never_reused(store):
    add_run(store, tag="main")
    store.runs.delete(add_run(store).id)
    assert add_run(store, tag="main").id == store.runs.get("main").id == store.runs.get("last").id == "r3"


def test_deleting_a_run_leaves_nothing_of_it_and_all_of_the_others(store):
    kept, doomed = add_run(store), add_run(store)
    trial = add_trial(store, kept)
    add_trial(store, doomed, text="doomed")
    store.runs.delete(doomed.id)
    counts = [
        sql(store.path, f"SELECT count(*) FROM {table}") for table in ("trials", "events", "transcripts")
    ]
    assert (counts, store.trials.get(trial.id)) == ([[(1,)]] * 3, trial)


def test_trials_are_found_by_words_and_labels(store):
    run = add_run(store)
    first, second = add_trial(store, run, "1", "well-known pens"), add_trial(store, run, "2", "pencils")
    assert list(store.trials.ids(Filter(text="pen"))) == [first.id, second.id]
    assert list(store.trials.ids(Filter(text="well-known"))) == [first.id]
    assert list(store.trials.ids(Filter(labels=(("level", "easy"),)))) == [first.id]


@given(st.text(alphabet="\"'*-:^()\0 %;aNDOR"))
def test_any_search_is_only_text(store, text):
    assert store.trials.count(Filter(text=text, model=text)) == 0


def test_the_views_show_only_the_latest_trials_and_scores(store):
    run = add_run(store)
    store.scores.declare(run.id, [Measure(name="correct")])
    store.scores.add(add_trial(store, run).id, [Score(name="correct", value=0)])
    latest = add_trial(store, run)
    for value in (0, 1):
        store.scores.add(latest.id, [Score(name="correct", value=value)])
    trials = sql(store.path, "SELECT id, dataset, prompt, agent, score FROM current_trials")
    assert trials == [(latest.id, "d", "p", "cot", 1)]
    assert sql(store.path, "SELECT trial, name, value FROM current_scores") == [(latest.id, "correct", 1)]
    assert sql(store.path, "SELECT trials, mean_score FROM contender_totals") == [(1, 1)]


def test_the_totals_count_each_case_once_and_leave_errors_out_of_the_mean(store):
    run = add_run(store)
    totals = "SELECT trials, scored, errors, mean_score, tokens_in, cost_usd FROM contender_totals"
    assert sql(store.path, totals) == [(0, 0, 0, None, None, None)]
    for case, repeat, value in (("1", 0, 1), ("1", 1, 1), ("2", 0, 0), ("2", 1, None)):
        status = "error" if value is None else "ok"
        trial = Trial(run=run.id, case=case, contender="cot", repeat=repeat, status=status, tokens_in=10)
        store.scores.add(
            store.trials.add(trial).id, [] if value is None else [Score(name="correct", value=value)]
        )
    assert sql(store.path, totals) == [(4, 3, 1, 0.5, 40, None)]


def test_the_view_of_tool_calls_pairs_each_call_with_its_own_result(store):
    events = [
        *(ToolCalled(seq=n, call=ToolCall(id=str(n), name="add", arguments={"a": n})) for n in (1, 2, 3)),
        ToolReturned(seq=4, call=2, text="two", failed=True),
        ToolReturned(seq=5, call=1, text="one"),
    ]
    trial = Trial(run=add_run(store).id, case="1", contender="cot", status="ok", events=events)
    for _ in range(2):  # the second supersedes the first
        store.trials.add(trial)
    assert sql(store.path, "SELECT tool, arguments, result, failed FROM tool_calls ORDER BY seq") == [
        ("add", '{"a":1}', "one", 0),
        ("add", '{"a":2}', "two", 1),
        ("add", '{"a":3}', None, None),
    ]


def newer(path):
    Store(path).close()
    sql(path, "INSERT INTO _sqlite_migrations (migration_set, name) VALUES ('bakeoff', 'm999_future')")


@pytest.mark.parametrize(
    ("make", "told"),
    [
        (newer, "newer bakeoff"),
        (lambda path: path.write_text("x"), "not a SQLite file"),
        (lambda path: sql(path, "CREATE TABLE recipes (name)"), "another program's"),
        (
            lambda path: path.write_text("A shopping list, long enough to be no database."),
            "not a SQLite file",
        ),
    ],
)
def test_a_file_that_is_not_ours_to_write_is_refused_untouched(tmp_path, make, told):
    make(path := tmp_path / "other.db")
    before = path.read_bytes()
    with pytest.raises(UserError, match=told):
        Store(path)
    assert path.read_bytes() == before


def test_the_docs_name_every_column_and_their_queries_run(store):
    docs = (ROOT / "docs/reference/database.md").read_text()
    tables = "SELECT name FROM pragma_table_list WHERE type != 'shadow' AND name NOT GLOB '*sqlite_*'"
    for (table,) in sql(store.path, tables):
        row = next(line for line in docs.splitlines() if line.startswith(f"| `{table}`"))
        assert [
            name for _, name, *_ in sql(store.path, f"PRAGMA table_info({table})") if f"`{name}`" not in row
        ] == []
    assert sql(store.path, "PRAGMA journal_mode") == [("wal",)]
    sql(store.path, *re.findall(r"```sql\n(.*?)```", docs, re.S))
