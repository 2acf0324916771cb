"""A run of 50,000 trials, a store of 100,000, a trial of 500 steps, and how fast commands start."""

import asyncio
import os
import time
from collections.abc import Callable
from pathlib import Path

import bakeoff
from bakeoff.engine.run.progress import run_progress
from bakeoff.engine.store import Store
from bakeoff.engine.store.filters import Filter
from benchmarks.measuring import BAKEOFF, Cost, measure, report, serving, workplace
from benchmarks.throughput import query, run
from tests.scripted.server import Say, ScriptedServer


def paced(folder: Path, trials: int) -> tuple[Cost, float]:
    """With its CPU time as a multiple of the server's, whose work per trial never changes.

    That takes out the speed of a shared machine, which can halve from one minute to the next.
    """

    def used() -> float:
        return os.times().children_user + os.times().children_system

    before = used()
    with serving():
        # 1,000 cases each time, so that only the number of trials differs.
        cost = run(folder, "ollama", trials, 32, repeats=trials // 1000)
    return cost, cost.cpu / (used() - before - cost.cpu)


def long_run(folder: Path) -> None:
    (small, early), (large, late) = paced(folder, 5_000), paced(folder, 50_000)
    report("5,000 trials", f"{small}; {early:.1f}× the server's CPU")
    reached = late <= 1.1 * early and large.megabytes <= 1.25 * small.megabytes
    report("50,000 trials", f"{large}; {late:.1f}× the server's CPU", "time linear, memory flat", reached)


def fill(folder: Path) -> None:
    """Copies the stored trials, without running them again, until there are 100,000."""
    with Store(folder / "bakeoff.db") as store, store.connection.transaction():
        source = store.runs.get("last")
        copy = store.runs.add(source, store.runs.cases(source.id))
        store.scores.declare(copy.id, store.scores.measures(source.id).values())
        missing = 100_000 - store.trials.count(Filter())
        for row in store.trials.rows(Filter(runs=(source.id,)), count=missing):
            trial = store.trials.add(store.trials.get(row.id).model_copy(update={"run": copy.id}))
            store.scores.add(trial.id, list(store.scores.of(row.id).values()))


def large_store(folder: Path) -> None:
    def timed(what: str, work: Callable[[Store], object]) -> None:
        began = time.monotonic()
        with Store(folder / "bakeoff.db") as store:
            work(store)
        seconds = time.monotonic() - began
        report(f"100,000 trials: {what}", f"{seconds:.2f} s", "under 0.3 s", seconds < 0.3)

    def list_runs(store: Store) -> object:
        tallies = store.trials.totals()
        return [run_progress(store, each, tallies) for each in store.runs.all()]

    def page(chosen: Filter) -> Callable[[Store], object]:
        return lambda store: (store.trials.count(chosen), store.trials.rows(chosen, count=100))

    timed("the list of runs", list_runs)
    timed("filter by agent and status", page(Filter(agent="react", statuses=("ok",))))
    timed("filter by wrong", page(Filter(wrong=True)))
    timed("search for a rare word", page(Filter(text="order 777")))
    timed("search for a word in every trial", page(Filter(text="pens")))
    small, large = (measure([BAKEOFF, "export", name], folder) for name in ("r1", "r2"))
    found = f"{small.megabytes:.0f} MB for 5,000 trials, {large.megabytes:.0f} MB for 50,000 in {large.seconds:.0f} s"
    report("Export", found, "constant memory", large.megabytes <= 1.25 * small.megabytes)


def long_trial(folder: Path) -> None:
    sizes = {}
    with ScriptedServer() as server:
        os.environ["OLLAMA_HOST"] = server.url
        for steps in (50, 500):
            server.script(
                *(Say("Next.", calls=[("calculator", {"expression": f"{n}+1"})]) for n in range(steps - 1))
            )
            server.script("ANSWER: 42")
            settings = {"agents": "react", "models": "ollama:scripted:1b", "limits": {"steps": steps}}
            asyncio.run(bakeoff.run(question="Count.", expected="42", **settings))
            [(sizes[steps],)] = query(
                folder, "SELECT sum(length(body)) FROM events, last WHERE trial = last.id"
            )
    found = f"{sizes[500] / 1e3:.0f} kB, {sizes[500] / sizes[50]:.1f}× that of 50 steps"
    report("A trial of 500 steps", found, "linear", sizes[500] <= 11 * sizes[50])


def start_up(folder: Path) -> None:
    for command in ("--help", "list"):
        seconds = sorted(measure([BAKEOFF, command], folder).seconds for _ in range(7))[3]
        report(f"bakeoff {command}", f"{seconds:.2f} s", "under 0.4 s", seconds < 0.4)


if __name__ == "__main__":
    with workplace() as place:
        long_run(place)
        fill(place)
        large_store(place)
        start_up(place)
        long_trial(place)
