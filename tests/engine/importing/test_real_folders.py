"""Logs as agents leave them on disk, and bakeoff's own spans."""

import json
from pathlib import Path

import pytest

from bakeoff.core.transcript import replies, spend_of, tool_uses
from bakeoff.engine.export import otlp
from bakeoff.engine.importing import import_logs
from bakeoff.engine.store import Store
from tests.bench import calculate
from tests.datasets.logs import samples
from tests.datasets.logs.samples import read, results, save


async def test_the_pieces_of_an_openhands_conversation_are_no_logs(store):
    for number, model in ((1, "small-1"), (2, "other-2")):
        log = json.loads(json.dumps(samples.openhands()).replace("small-1", model))
        save(f"logs/{number}/org__repo-{number}.json", log)
        save(f"logs/{number}/f00d/event_cache/0-25.json", log[:6])
        save(f"logs/{number}/f00d/events/0.json", log[0])
    save("report.json", {"resolved_ids": ["org__repo-1"], "unresolved_ids": ["org__repo-2"]})
    report = await import_logs(store, [Path("logs")], outcomes=["report.json"])
    assert [(each.logs, each.solved, each.unsolved) for each in report.contenders] == [(2, 1, 1)]
    assert "different models" in " ".join(report.remarks)
    assert (report.refused, [Path(each.file).name for each in report.skipped]) == ([], ["f00d"] * 2)


def test_zero_bytes_that_a_program_printed_do_not_hide_a_text_log():
    log = samples.metagpt()
    assert samples.figures(read(log.replace("\n", "\n\0\0\n", 1)).trial) == samples.figures(read(log).trial)


def test_the_last_of_two_runs_is_the_task_that_the_file_is_named_after():
    first, last = results(samples.metagpt() * 2, "org__repo-7.txt")
    assert (first.firm_task, last.firm_task, last.case.id) == (False, True, "org__repo-7")


@pytest.mark.parametrize(
    ("path", "task"),
    [
        ("model__tasks__default__t-0.00__install-1/puzzle.traj", "puzzle"),
        ("org__repo-7/attempt.traj", "org__repo-7"),
    ],
)
def test_the_folder_of_an_experiment_is_no_task(path, task):
    assert read(samples.swe_agent(), path).case.id == task


@pytest.mark.parametrize("with_content", [True, False])
async def test_our_own_spans_come_back_with_the_same_calls_and_tokens(bench, server, with_content):
    def work(trial):
        calls = [(use.called.actor, use.called.call.name) for use in tool_uses(trial.events)]
        turns = [(each.actor, each.reply.usage.tokens_in) for each in replies(trial.events)]
        said = [(use.called.call.arguments, use.returned.text) for use in tool_uses(trial.events)]
        counts = (
            trial.model_calls,
            trial.tool_calls,
            trial.tokens_in,
            spend_of(replies(trial.events)).tokens_out,
        )
        return trial.case, trial.status, calls, turns, counts, with_content and (said, trial.answer)

    def respond(request):
        if "calculator" in request.tools and request.messages[-1]["role"] != "tool":
            return calculate("6*7")
        return "VERDICT: ACCEPT" if "verdict" in request.last.lower() else "ANSWER: 42"

    server.respond = respond
    run = await bench.run("react", "multi_agent")
    with Path("spans.jsonl").open("w") as out:
        otlp.write(bench.store, run, out, with_content=with_content)
    with Store(Path("copy.db")) as copy:
        report = await import_logs(copy, [Path("spans.jsonl")])
        copies = [copy.trials.get(number) for number in (1, 2)]
    originals = bench.trials(run)
    assert {each.contender: work(each) for each in copies} == {
        each.contender: work(each) for each in originals
    }
    assert all(each.tool_calls for each in originals)
    assert [each.solved for each in report.contenders] == [1, 1]
