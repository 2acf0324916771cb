"""How long 100,000 cases take to load, and how much memory. The targets are 3 s and 300 MB.

Run: python benchmarks/datasets.py [CASES]
"""

import csv
import json
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

SECONDS, MEGABYTES = 3.0, 300


def rows(count: int) -> Iterator[dict[str, object]]:
    """Prompts of about 240 characters, as in GSM8K, with signs beyond ASCII. One answer in four is text."""
    for number in range(count):
        crates, each = 11 + number % 89, 7 + number // 89
        jars = crates * each - number % 7
        yield {
            "id": f"case-{number}",
            "question": f"Zoë’s depot receives {crates} crates on Monday, and each holds {each} jars of "
            f'"hill honey". A quarter of a jar is used for tasting, {number % 7} jars are dropped, and the rest '
            "go on the shelves. How many jars are on the shelves by the evening?",
            "answer": (jars, jars - 0.25, jars, f"shelf {each} of the depot")[number % 4],
            "difficulty": ("easy", "medium", "hard")[number % 3],
            "topic": f"topic {number % 20}",
        }


def write(folder: Path, count: int) -> list[Path]:
    table, lines = folder / "cases.csv", folder / "cases.jsonl"
    with table.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(next(rows(1))))
        writer.writeheader()
        writer.writerows(rows(count))
    with lines.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows(count))
    return [table, lines]


def measure(path: str) -> None:
    """In a process of its own, so that imports count and the peak of memory is this file's."""
    start = time.perf_counter()
    from bakeoff.core.experiment import Selection
    from bakeoff.datasets.load import load

    cases = load(Selection(datasets=(path,))).cases
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        1e6 if sys.platform == "darwin" else 1e6 / 1024
    )
    print(
        f"{Path(path).name}: {len(cases):,} cases, {Path(path).stat().st_size / 1e6:.0f} MB of file, "
        f"{seconds:.2f} s ({time.process_time():.2f} s of CPU), peak {peak:.0f} MB"
    )
    sys.exit(seconds > SECONDS or peak > MEGABYTES)


def main(arguments: list[str]) -> int:
    if arguments[:1] == ["--measure"]:
        measure(arguments[1])
    with tempfile.TemporaryDirectory() as folder:
        paths = write(Path(folder), int(arguments[0]) if arguments else 100_000)
        runs = [
            subprocess.run([sys.executable, __file__, "--measure", str(path)], check=False) for path in paths
        ]
    return max(run.returncode for run in runs)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
