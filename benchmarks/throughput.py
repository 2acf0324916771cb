"""Whole runs of `react` (two streamed calls of about 50 chunks, one tool call) against a scripted server."""

import json
import math
import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import datetime
from pathlib import Path

from benchmarks.measuring import BAKEOFF, ROOT, Cost, measure, report, serving, workplace

INSPECT = ("inspect-ai==0.3.298", "openai")


def write_cases(folder: Path, count: int) -> Path:
    rows = (
        {"question": f"Order {n} is 6 boxes of 7 pens. How many pens?", "answer": "42"} for n in range(count)
    )
    (path := folder / f"cases{count}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def run(folder: Path, provider: str, trials: int, concurrency: int, repeats: int = 1) -> Cost:
    flags = {"model": f"{provider}:scripted:1b", "concurrency": concurrency, "repeats": repeats}
    flags["dataset"] = write_cases(folder, trials // repeats)
    cost = measure(
        [BAKEOFF, "run", "--quiet", "--agent=react", *(f"--{name}={value}" for name, value in flags.items())],
        folder,
    )
    assert query(folder, "SELECT total(score) FROM last") == [(trials,)]
    return cost


def query(folder: Path, sql: str) -> list[tuple]:
    last = "WITH last AS (SELECT * FROM trials WHERE run = (SELECT id FROM runs ORDER BY number DESC))"
    with closing(sqlite3.connect(folder / "bakeoff.db")) as db:
        return db.execute(f"{last} {sql}").fetchall()


def peer_python() -> Path:
    folder = Path(os.environ.get("BENCH_PEERS") or ROOT / ".venv/peers")
    if not (folder / "bin/inspect").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin/pip", "install", "--quiet", *INSPECT], check=True)
    return folder / "bin/python"


def against_inspect() -> None:
    with workplace() as folder, serving():
        task = Path(__file__).with_name("inspect_task.py")
        theirs = measure([peer_python(), "-P", task, write_cases(folder, 500), 32], folder)
        report("Inspect AI, 500 trials, 32 at a time", theirs)
        for provider in ("ollama", "openai"):
            start_up, ours = (
                [run(folder, provider, 1, 1) for _ in range(2)][-1],
                run(folder, provider, 500, 32),
            )
            ratio = theirs.seconds / ours.seconds
            reached = ratio >= 5 and ours.megabytes < theirs.megabytes
            report(f"bakeoff on {provider}", f"{ours}: {ratio:.1f}× faster", "5×, in less memory", reached)
            report(
                "  CPU per trial, start-up aside",
                f"{(ours.cpu - start_up.cpu) / 499 * 1000:.1f} ms",
                "toward 6",
            )


def with_slow_calls(trials: int = 500, width: int = 64) -> None:
    with workplace() as folder, serving("--delay", "1"):
        for provider in ("ollama", "openai"):
            run(folder, provider, trials, width)
            rows = query(
                folder, "SELECT started, (SELECT max(created) FROM scores WHERE trial = last.id) FROM last"
            )
            began, ended = min(row[0] for row in rows), max(row[1] for row in rows)
            seconds = (datetime.fromisoformat(ended) - datetime.fromisoformat(began)).total_seconds()
            ideal = 2 * math.ceil(trials / width)
            found = f"{seconds:.1f} s, {seconds / ideal - 1:.0%} over the ideal {ideal} s"
            report(
                f"1 s per call, {width} at a time, on {provider}", found, "within 20%", seconds <= 1.2 * ideal
            )


if __name__ == "__main__":
    against_inspect()
    with_slow_calls()
