"""How long `bakeoff import` takes on generated logs of 4 and 40 MB, as a whole command, and how much memory.

The targets: under 1 s for 4 MB, and no more than ten times the time and memory for ten times the size.
Run: python -m benchmarks.importing [FORMAT...]
"""

import json
import random
import sys
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from pathlib import Path

from benchmarks.measuring import BAKEOFF, measure, report, workplace

SECONDS = 1.0
SIZES = (4, 40)
TASK = "The parser drops the last field of a row. Find out why, and mend it."


def steps(megabytes: int) -> Iterator[tuple[int, datetime, str, str, str]]:
    """A step for every 10 KB, none like another. Real logs repeat their prompts, and so hold far less."""
    rng = random.Random(0)
    words = ["".join(rng.choices("abcdefghijklmnopqrstuvwxyz_", k=rng.randint(2, 12))) for _ in range(20_000)]
    for number in range(megabytes * 100):
        lines = (f"{line}\t{' '.join(rng.choices(words, k=7))}" for line in range(156))
        moment = datetime(2025, 3, 1) + timedelta(seconds=3 * number)
        yield number, moment, " ".join(rng.choices(words, k=30)), f"cat part_{number}.py", "\n".join(lines)


def openhands(megabytes: int) -> object:
    events: list[object] = [{"id": 0, "source": "user", "action": "message", "args": {"content": TASK}}]
    for number, moment, thought, command, output in steps(megabytes):
        usage = {"prompt_tokens": 900 * number, "completion_tokens": 40 * number}
        shared = {"source": "agent", "timestamp": moment.isoformat()}
        action = {"id": 2 * number + 1, "action": "run", "args": {"command": command, "thought": thought}}
        events.append(shared | action | {"llm_metrics": {"accumulated_token_usage": usage}})
        events.append(shared | {"observation": "run", "cause": 2 * number + 1, "content": output})
    return events


def swe_agent(megabytes: int) -> object:
    taken = [
        {"thought": thought, "action": command, "observation": output}
        for *_, thought, command, output in steps(megabytes)
    ]
    return {
        "trajectory": taken,
        "history": [{"role": "user", "content": TASK}],
        "info": {"exit_status": "submitted"},
    }


def mini_swe_agent(megabytes: int) -> object:
    messages = [{"role": "user", "content": TASK}]
    for *_, thought, command, output in steps(megabytes):
        messages.append({"role": "assistant", "content": f"{thought}\n```bash\n{command}\n```"})
        messages.append(
            {"role": "user", "content": f"<returncode>0</returncode>\n<output>\n{output}</output>"}
        )
    return messages


def metagpt(megabytes: int) -> str:
    records = []
    for number, moment, thought, command, output in steps(megabytes):
        name = ("Lead", "Dev")[number % 7 > 0]
        prompt = [{"role": "system", "content": f"You are a worker, named {name}, your goal is {thought}"}]
        bill = f"Total running cost: ${number / 100:.3f} | Max budget: $99.000 | Current cost: $0.010"
        for function, text in (
            ("aask", repr(prompt)),
            ("update_cost", f"{bill}, prompt_tokens: 900, completion_tokens: 40"),
            ("_react", f"{name}(Engineer): will do RunCommand"),
            ("_act", f"Commands: \n{[{'command_name': 'Terminal.run', 'args': {'cmd': command}}]}"),
            ("_act", f"Commands outputs: \nCommand Terminal.run executed: {output[:-500]}"),
        ):
            records.append(f"{moment}.000 | INFO     | metagpt.roles:{function}:1 - {text}\n")
    return "".join(records)


def atif(megabytes: int) -> object:
    taken: list[object] = [{"source": "user", "message": TASK}]
    for number, _, thought, command, output in steps(megabytes):
        call = {"tool_call_id": f"c{number}", "function_name": "bash", "arguments": {"command": command}}
        results = {"results": [{"source_call_id": f"c{number}", "content": output}]}
        taken.append({"source": "agent", "message": thought, "tool_calls": [call], "observation": results})
    return {"schema_version": "ATIF-v1.6", "agent": {"name": "generated"}, "steps": taken}


def inspect(megabytes: int) -> object:
    samples = []
    for number, _, thought, command, output in steps(megabytes):
        if number % 20 == 0:
            messages: list[object] = [{"role": "user", "content": TASK}]
            samples.append({"id": number, "epoch": 1, "input": TASK, "messages": messages})
        call = {"id": f"c{number}", "function": "bash", "arguments": {"command": command}}
        messages.append({"role": "assistant", "content": thought, "tool_calls": [call]})
        messages.append({"role": "tool", "content": output, "tool_call_id": f"c{number}"})
    return {"version": 2, "eval": {"task": "generated", "model": "none"}, "samples": samples}


FORMATS: dict[str, Callable[[int], object]] = {
    make.__name__.replace("_", "-"): make
    for make in (openhands, swe_agent, mini_swe_agent, metagpt, atif, inspect)
}


def write(name: str, megabytes: int, path: Path) -> None:
    log = FORMATS[name](megabytes)
    path.write_text(log if isinstance(log, str) else json.dumps(log, indent=1))


def main(names: list[str]) -> None:
    with workplace() as folder:
        for name in names or FORMATS:
            costs = []
            for megabytes in SIZES:
                log, db = folder / "log", folder / f"{name}-{megabytes}.db"
                write(name, megabytes, log)
                measure([BAKEOFF, "list", "--db", db], folder)  # a database is made once, not at each import
                costs.append(measure([BAKEOFF, "import", log, "--db", db, "--quiet"], folder))
                what = f"{name}, {log.stat().st_size / 1e6:.1f} MB"
                if len(costs) == 1:
                    report(what, costs[0], f"under {SECONDS:g} s", costs[0].seconds < SECONDS)
            small, large = costs
            linear = large.cpu < 10 * small.cpu and large.megabytes < 10 * small.megabytes
            report(what, large, "at most ten times that", linear)


if __name__ == "__main__":
    main(sys.argv[1:])
