"""How much of a long trace the judge sees, and what the user is told about it."""

import pytest

from bakeoff.engine.config.settings import validated
from bakeoff.engine.importing import import_logs
from bakeoff.engine.run.rescoring import rescore
from tests.bench import MODEL
from tests.datasets.logs.samples import chat, save
from tests.judges import JUDGE, rated


async def judge_log(bench, server, steps, **settings):
    server.respond = lambda request: rated(5)
    replies = [{"role": "assistant", "content": f"{number} " + "word " * 100} for number in range(steps)]
    report = await import_logs(bench.store, [save("log.json", chat()[:2] + replies)])
    given = {"judge": JUDGE, "scorers": ["trajectory_efficiency"]} | settings
    return await rescore(bench.store, report.run, validated(given))


@pytest.mark.parametrize(("holds", "gets"), [(32768, 32768), (131072, 32768), (16000, 16000)])
async def test_an_ollama_judge_gets_room_for_a_whole_trace(bench, server, holds, gets):
    server.context = holds
    result = await judge_log(bench, server, 60)
    [request] = server.requests
    assert (request.body["options"]["num_ctx"], "left out" in request.last) == (gets, False)
    assert "in part" not in result.judges[0].line


async def test_a_judge_that_saw_only_some_steps_is_told_so_and_so_is_the_user(bench, server):
    result = await judge_log(bench, server, 80, judge_context=4096)
    shown = server.requests[0].last.count("Step ")
    assert "it was cut to fit here" in server.requests[0].last
    assert f"1 trial only in part, down to {shown} of 80 entries of the steps" in result.judges[0].line


async def test_the_judge_can_be_told_not_to_think(bench, server):
    await judge_log(bench, server, 1, judge=MODEL, judge_thinking="off")
    assert server.requests[0].body["think"] is False
