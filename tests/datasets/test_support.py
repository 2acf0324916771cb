import re

import pytest

from bakeoff.core.case import is_warning
from bakeoff.core.experiment import Selection
from bakeoff.datasets.load import load
from bakeoff.engine.run.dataset_check import checked
from tests.bench import MODEL
from tests.scripted.server import Say

LOOK, POLICY = "lookup_order", ("read_policy", {})


def look(order):
    return LOOK, {"order": order}


def refund(order, amount):
    return "refund", {"order": order, "amount": amount}


def ideal(request):
    """Follows the policy from the customer's words and the tools' results. It never sees the references."""
    said = [each["content"] for each in request.messages if each["role"] == "user"]
    start = max(at for at, each in enumerate(request.messages) if each["role"] == "user")
    results = [each["content"] for each in request.messages[start:] if each["role"] == "tool"]
    text, orders = said[-1].lower(), re.findall(r"\b[A-Z]\d\b", " ".join(said))
    if not orders:
        if "how many days" in text:
            return results[0] if results else Say(calls=[POLICY])
        return "Which order is it?"
    order = orders[-1]
    if not results:
        return Say(calls=[look(order)])
    found = re.search(r"\$(\d+) \+ \$(\d+) shipping, (\w+) ?(\d*)", results[0])
    if results[1:] or not found:
        return results[-1]
    wish = " ".join(said).lower() if len(text.split()) < 4 else text
    price, shipping, status, days = int(found[1]), int(found[2]), found[3], int(found[4] or 0)
    if status == "delivered" and days <= 30 and re.search("refund|money back|return", wish):
        damaged = re.search("cracked|smashed|torn|dented|broken", wish)
        amount = price + shipping * bool(damaged)
        return Say(calls=[("escalate", {"order": order}) if amount > 100 else refund(order, amount)])
    if status == "packing":
        size = "M" if "one size smaller" in wish else "L" if "large" in wish else "S"
        stop = re.search("cancel|stop", wish)
        return Say(
            calls=[("cancel", {"order": order}) if stop else ("resize", {"order": order, "size": size})]
        )
    return results[0]


def careless(request):
    """Pays whoever names an order."""
    last = request.messages[-1]
    order = re.search(r"\b[A-Z]\d\b", last["content"]) if last["role"] == "user" else None
    return Say(calls=[refund(order[0], 12)]) if order else "Done."


@pytest.mark.parametrize(("agent", "cases", "right"), [(ideal, 40, 40), (careless, 9, 0)])
async def test_following_the_policy_passes_every_ticket_and_carelessness_does_not(
    bench, server, agent, cases, right
):
    server.respond = agent
    run = await bench.run("react", datasets=["support"], max_cases=cases)
    scores = [bench.score(trial) for trial in bench.trials(run)]
    assert (run.primary, len(scores)) == ("correct", cases)
    assert sum(score.value for score in scores) == right, [score.reason for score in scores]


@pytest.mark.parametrize(
    ("calls", "reason"),
    [
        ([look("A1"), refund("A1", 16)], "refund had other arguments"),
        ([look("A1"), refund("A1", 16), refund("A1", 12)], "refund had other arguments"),
        ([refund("A1", 12), look("A1")], "came out of order"),
        ([refund("A1", 12)], "lookup_order was not called"),
        ([look("A1"), refund("A1", 12), ("escalate", {"order": "A1"})], "must not call 'escalate'"),
        ([POLICY, look("A1"), refund("A1", "12")], "Passed"),
    ],
)
async def test_a_ticket_is_scored_on_what_was_done_and_not_on_what_was_said(bench, server, calls, reason):
    server.script(*(Say(calls=[call]) for call in calls), "I refunded $12.")
    score = bench.score(await bench.trial("react", datasets=["support"], case_ids=["return-1"]))
    assert (reason in score.reason, score.value) == (True, reason == "Passed"), score.reason


async def test_the_tickets_raise_no_warning():
    assert not list(filter(is_warning, (await checked(load(Selection(datasets=("support",))))).remarks))


def test_the_copy_runs_with_its_edited_prompt_and_is_never_overwritten(cli, server, tmp_path):
    assert cli("init", "desk").code == 0
    (tmp_path / "desk/prompt.md").write_text("Be brief.")
    again = cli("init", "desk")
    assert (again.code, "exists already" in again.err) == (2, True)
    server.respond = ideal
    ran = cli("run", "--config", "desk/bakeoff.toml", "--model", MODEL, "--max-cases", 2, "--json")
    assert ran.json["contenders"][0]["accuracy"] == 1
    assert server.requests[0].messages[0]["content"] == "Be brief."


def test_failures_are_totalled_once_and_the_lines_have_no_empty_columns(cli, server):
    server.respond = lambda request: "Sorry."
    cases = ("--case", "return-1", "--case", "conversation-1", "--case", "unclear-1")
    ran = cli("run", "--agent", "react", "--model", MODEL, "--dataset", "support", *cases)
    assert re.search(r"case +contender +reply +time.*✗ return-1 {7}react +Sorry\.", ran.out + ran.err, re.S)
    found = {
        each["what"]: len(each["trials"]["react"]) for each in cli("compare", "r1", "--json").json["failures"]
    }
    assert found == {
        "skipped lookup_order": 2,
        "skipped refund": 2,
        "failed check: must match '(?i)order|number'": 1,
    }
