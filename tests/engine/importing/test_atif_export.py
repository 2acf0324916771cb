import io
import json
from pathlib import Path

import pytest

from bakeoff.core.transcript import replies, tool_uses
from bakeoff.engine.export import export
from bakeoff.engine.export.jsonl import records
from bakeoff.engine.importing import import_logs
from bakeoff.engine.store import Store
from bakeoff.engine.store.filters import Filter
from tests.bench import calculate
from tests.datasets.logs.samples import SAMPLES, figures, results, save


def exported(store, run):
    export(store, run, "atif", out := io.StringIO())
    return out.getvalue()


def contents(store, run):
    """All but where it is stored, and the outcome that importing notes."""
    found = []
    for trial in map(store.trials.get, list(store.trials.ids(Filter(runs=(run.id,)), "case"))):
        evidence = {name: value for name, value in trial.evidence.items() if not name.startswith("outcome")}
        bare = trial.model_copy(update={"id": 0, "run": "", "source": None, "evidence": evidence})
        found.append((store.runs.case(run.id, trial.case), bare))
    return {each.label: each for each in run.contenders}, found


@pytest.fixture
def other(tmp_path):
    with Store(tmp_path / "other.db") as opened:
        yield opened


async def read_back(store, run, other):
    report = await import_logs(other, [save("exported.jsonl", exported(store, run))])
    assert report.refused == [] and report.remarks == []
    return other.runs.get(report.run)


async def test_a_run_of_ours_reads_back_equal(bench, other):
    bench.server.respond = lambda request: (
        calculate("1 + 100") if len(request.messages) < 3 else "ANSWER: 101"
    )
    run = await bench.run("react", "multi_agent", datasets=[bench.cases(2)], repeats=2)
    back = await read_back(bench.store, run, other)
    assert contents(other, back) == contents(bench.store, run)
    ours, theirs = list(records(bench.store, run)), list(records(other, back))
    assert {row["correct"] for row in ours} == {True, False}
    for before, after in zip(ours, theirs, strict=True):
        assert before["scores"].items() <= after["scores"].items()
        assert {name for name in before if before[name] != after[name]} - {"scores", "trial"} == {"source"}
    assert (await import_logs(other, [Path("exported.jsonl")])).imported == 0


async def imported_samples(store):
    paths = [save(f"logs/{name}.json", make()) for name, (make, _) in SAMPLES.items()]
    return store.runs.get((await import_logs(store, paths)).run)


async def test_imported_logs_read_back_equal(store, other):
    run = await imported_samples(store)
    assert contents(other, await read_back(store, run, other)) == contents(store, run)


async def test_the_standard_fields_alone_hold_the_steps_and_the_figures(store):
    def work(trial):
        uses = [
            (use.called.call.name, use.called.call.arguments, use.returned and use.returned.text)
            for use in tool_uses(trial.events)
        ]
        return (
            figures(trial),
            uses,
            [(event.reply.thinking, event.reply.text) for event in replies(trial.events)],
        )

    run = await imported_samples(store)
    plain = [json.loads(line) | {"extra": None} for line in exported(store, run).splitlines()]
    assert all(
        [step["step_id"] for step in each["steps"]] == list(range(1, len(each["steps"]) + 1))
        for each in plain
    )
    logs = results("\n".join(map(json.dumps, plain)))
    assert [work(log.trial) for log in logs] == [work(trial) for _, trial in contents(store, run)[1]]


async def test_an_export_whose_steps_were_edited_is_read_as_edited(store):
    line = exported(store, await imported_samples(store)).splitlines()[0]
    edited = json.loads(line)
    edited["steps"].append({"source": "agent", "message": "One more thing."})
    [log] = results(edited)
    assert log.trial.answer == "One more thing." and "changed after bakeoff exported it" in log.remarks[0]
