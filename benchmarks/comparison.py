"""How long `compare` takes, from reading the database to the JSON.

    python -P benchmarks/comparison.py [--trials 100000] [--keep FILE]

Exits with 1 if a comparison of up to 100,000 trials takes 2 s of CPU or more.
"""

import argparse
import random
import sys
import tempfile
import time
from pathlib import Path

from bakeoff.core.case import Case
from bakeoff.core.experiment import Experiment, Run
from bakeoff.core.score import Measure, Score
from bakeoff.core.trial import Contender, Spend, Trial
from bakeoff.engine.analysis.comparison import compare
from bakeoff.engine.store import Store

ACCURACY = {"direct": 0.55, "cot": 0.7, "react": 0.8, "team": 0.79}
TOKENS = {"direct": 80, "cot": 200, "react": 350, "team": 900}
GRADED = ("answer_clarity", "efficiency", "tool_call_count", "reasoning_steps")
CAUSES = ("no fault found", "arithmetic slip", "format miss", "loop")


def fill(store: Store, tag: str, trials: int, repeats: int, *, sequential: bool = False) -> None:
    """A run of four contenders, one of them a team, with the scores that the default scorers give."""
    luck = random.Random(0)
    cases = [
        Case(id=f"c{n}", prompt=f"What is {n} + 1?", expected=str(n + 1), labels={"level": str(n % 3)})
        for n in range(trials // len(ACCURACY) // repeats)
    ]
    contenders = tuple(Contender(label=name, agent=name) for name in ACCURACY)
    plan = {"experiment": Experiment(repeats=repeats), "state": "done", "sequential": sequential, "tag": tag}
    with store.connection.transaction():
        run = store.runs.add(Run(created="2030-01-01", dataset="sums", contenders=contenders, **plan), cases)
        store.scores.declare(run.id, [Measure(name=name) for name in ("correct", *GRADED)])
        store.scores.declare(run.id, [Measure(name=name, unit="category") for name in ("cause", "revisions")])
        for case in cases:
            for repeat in range(repeats):
                for name in ACCURACY:
                    trial = store.trials.add(_trial(luck, run.id, case.id, name, repeat))
                    store.scores.add(trial.id, _scores(luck, name))


def _trial(luck: random.Random, run: str, case: str, name: str, repeat: int) -> Trial:
    spend = {
        "tokens_in": TOKENS[name],
        "tokens_out": luck.randrange(50),
        "cost_usd": 0,
        "seconds": luck.random(),
    }
    roles = ("planner", "solver", "verifier") if name == "team" else ("agent",)
    actors = {role: Spend(calls=1, **spend) for role in roles}
    answer = "Adding one gives the next number. " * 10
    return Trial(
        run=run, case=case, contender=name, repeat=repeat, status="ok", answer=answer, actors=actors, **spend
    )


def _scores(luck: random.Random, name: str) -> list[Score]:
    right = luck.random() < ACCURACY[name]
    given = "1" if right else str(luck.randrange(2, 5))
    details = {"extracted": given, "rule": "answer line", "expected": "1", "canonical": given}
    revised = {"verifier": {"fixed": 1, "broke": 0}} if name == "team" and luck.random() < 0.1 else {}
    return [
        Score(name="correct", value=right, details=details, reason=f"It answered {given}."),
        *(Score(name=score, value=luck.random()) for score in GRADED),
        Score(name="cause", label=None if right else luck.choice(CAUSES)),
        Score(name="revisions", label="unchanged" if name == "team" else None, details=revised),
    ]


def timed(store: Store, tag: str, **choices: object) -> tuple[float, float]:
    """The median of three, in seconds of CPU and on the clock."""
    times = []
    for _ in range(3):
        cpu, clock = time.process_time(), time.perf_counter()
        compare(store, [tag], **choices).model_dump_json()
        times.append((time.process_time() - cpu, time.perf_counter() - clock))
    return sorted(times)[1]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--trials", type=int, default=100_000)
    parser.add_argument("--keep", type=Path, help="a database to fill once and use again")
    options = parser.parse_args()
    size = options.trials
    runs = {"small": (120, 1, True), "once": (size, 1, False), "repeated": (size, 5, True)}
    with tempfile.TemporaryDirectory() as folder, Store(options.keep or Path(folder, "runs.db")) as store:
        for tag, (trials, repeats, sequential) in runs.items():
            if all(run.tag != tag for run in store.runs.all()):
                fill(store, tag, trials, repeats, sequential=sequential)
        slowest = 0.0
        for what, tag, choices in (
            ("as the live screen does", "small", {}),
            ("right or wrong", "once", {}),
            ("a graded score, by label", "once", {"score": "efficiency", "by": ["level"]}),
            ("5 repeats, repeated looks, a vote", "repeated", {}),
        ):
            cpu, clock = timed(store, tag, **choices)
            print(f"{store.runs.get(tag).planned:>9,} trials, {what:34} {cpu:6.3f} s of CPU, {clock:6.3f} s")
            slowest = max(slowest, cpu)
    return int(size <= 100_000 and slowest >= 2)


if __name__ == "__main__":
    sys.exit(main())
