import time

import pytest

from tests.bench import calculate, solve
from tests.scripted.server import Say


@pytest.fixture(autouse=True)
def same_on_every_machine(monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.delenv("NO_COLOR", raising=False)
    with monkeypatch.context() as zone:
        zone.setenv("TZ", "UTC")
        time.tzset()
        yield
    time.tzset()


def contest(request):
    """With tools, a model gets every case of `Bench.cases` right. Without, it slips on the even ones."""
    answer = int(solve(request).split()[-1])
    if "You plan" in request.system:
        return "1. Add the numbers."
    if "Check a colleague" in request.system:
        return "VERDICT: ACCEPT"
    if request.tools and request.messages[-1]["role"] != "tool":
        return calculate(f"{answer - 100} + 100")
    if request.tools or answer % 2:
        return Say(f"ANSWER: {answer}", thinking="A simple sum.")
    return f"Carrying the one, {answer - 100} + 100 = {answer + 10}.\nANSWER: {answer + 10}"


@pytest.fixture
async def stored(bench):
    """Run r1: react beats cot on the first four of six labelled cases."""
    bench.server.respond = contest
    rows = (
        f"What is {n} + 100?,{n + 100},{'even' if n % 2 == 0 else 'odd'},{'small' if n < 3 else 'big'}"
        for n in range(1, 7)
    )
    bench.write("sums.csv", "\n".join(["question,answer,parity,size", *rows]))
    await bench.run("cot", "react", datasets=["sums.csv"], max_cases=4)
    return bench
