"""The console's speed, measured from outside: the real command, in a 160×45 pseudo-terminal. Linux only.

python -m benchmarks.console [--starts N] [--keys N]
"""

import argparse
import codecs
import fcntl
import os
import pty
import random
import re
import select
import socket
import statistics
import struct
import subprocess
import sys
import tempfile
import termios
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bakeoff.core import events as ev
from bakeoff.core.case import Case
from bakeoff.core.experiment import Experiment, Run
from bakeoff.core.model import Reply, ToolCall
from bakeoff.core.trial import Contender, Trial
from bakeoff.engine.store import Store
from tests.scripted.server import Say, ScriptedServer

AGENTS = ("cot", "react", "constrained", "multi_agent")
TYPING_SECONDS = 5
ESCAPES = re.compile(r"\x1b\[[0-9;?<>=$ ]*[a-zA-Z]")


class Terminal:
    def __init__(self, folder: Path, host: str, **settings: str) -> None:
        self._ours, theirs = pty.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("HHHH", 45, 160, 0, 0))
        environment = {name: os.environ[name] for name in ("PATH", "HOME") if name in os.environ} | {
            "TERM": "xterm-256color",
            "COLORTERM": "truecolor",
            "LANG": "C.UTF-8",
            "BAKEOFF_HOME": str(folder),
            "BAKEOFF_DB": str(folder / "bakeoff.db"),
            "OLLAMA_HOST": host,
            "OPENAI_BASE_URL": f"{host}/v1",
        }
        self._decode = codecs.getincrementaldecoder("utf-8")("replace").decode
        self.began = time.perf_counter()
        self._process = subprocess.Popen(
            [str(Path(sys.executable).with_name("bakeoff"))],
            **dict.fromkeys(("stdin", "stdout", "stderr"), theirs),
            cwd=folder,
            env=environment | settings,
            start_new_session=True,
        )
        os.close(theirs)

    def wait_for(self, text: str) -> None:
        painted, deadline = "", time.perf_counter() + 120
        while text not in ESCAPES.sub("", painted):
            if time.perf_counter() > deadline:
                raise SystemExit(f"The console never painted {text!r}.")
            painted = painted[-4000:] + self._read(0.1)

    def _read(self, patience: float) -> str:
        ready = select.select([self._ours], [], [], patience)[0]
        return self._decode(os.read(self._ours, 1 << 16)) if ready else ""

    def idle(self, seconds: float) -> None:
        end = time.perf_counter() + seconds
        while (left := end - time.perf_counter()) > 0:
            self._read(left)

    def press(self, key: str, shows: str) -> float:
        """Seconds from the key until that text is painted."""
        pressed = time.perf_counter()
        os.write(self._ours, key.encode())
        self.wait_for(shows)
        return time.perf_counter() - pressed

    def cpu(self) -> float:
        fields = Path(f"/proc/{self._process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def __enter__(self) -> "Terminal":
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.wait()
        os.close(self._ours)


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


def first_paint(starts: int) -> str:
    """With a provider that accepts connections and never answers. The first start only warms the caches."""
    seconds, cpu = [], []
    with socket.create_server(("127.0.0.1", 0)) as silent:
        for _ in range(starts + 1):
            with (
                scratch() as folder,
                Terminal(folder, f"http://127.0.0.1:{silent.getsockname()[1]}") as terminal,
            ):
                terminal.wait_for("max cases")
                seconds.append(time.perf_counter() - terminal.began)
                cpu.append(terminal.cpu())
    wall, used = statistics.median(seconds[1:]), statistics.median(cpu[1:])
    return f"first paint: {wall:.2f} s ({used:.2f} s of CPU), median of {starts}"


def streaming(keys: int) -> str:
    """The engine runs in the same process, so its work is part of the share of a core."""
    chance = random.Random(0)
    words = [
        "so",
        "the",
        "total",
        "is",
        "twelve",
        "boxes",
        "of",
        "48",
        "pens,",
        "which",
        "makes",
        "576.",
        "Next,\n",
    ]
    # The longest texts that the server still sends a word at a time.
    thinking, text = (" ".join(chance.choices(words, k=3000))[:10_000] for _ in range(2))
    settings = {"BAKEOFF_MODEL": "ollama:plain:1b", "BAKEOFF_CONCURRENCY": "4", "BAKEOFF_MAX_TOKENS": "9000"}
    with ScriptedServer(tokens_per_second=200) as server, scratch() as folder:
        server.models["plain:1b"].append("tools")
        server.respond = lambda _: Say(text, thinking)
        with Terminal(folder, server.url, **settings) as terminal:
            terminal.wait_for("120 trials")
            terminal.press("r", "tok/s")
            terminal.idle(2)
            began, used, delays = time.perf_counter(), terminal.cpu(), []
            # A fifth request means that a reply has ended, and fewer panes may be streaming.
            while len(delays) < keys and len(server.requests) == len(AGENTS):
                delays.append(terminal.press("\t", f"┏━ {AGENTS[(len(delays) + 1) % len(AGENTS)]}"))
                terminal.idle(chance.uniform(0.1, 0.3))
            share = (terminal.cpu() - used) / (time.perf_counter() - began)
    median, p95 = statistics.median(delays) * 1000, statistics.quantiles(delays, n=20)[-1] * 1000
    latency = f"key to paint {median:.0f} ms, p95 {p95:.0f} ms, over {len(delays)} keys"
    return f"four panes at 200 tokens/s: {latency}; {share:.0%} of a core"


def long_trial(starts: int) -> str:
    """From Enter on its row to its transcript, each time in a fresh process."""
    delays = []
    with scratch() as folder, ScriptedServer() as server:
        with Store(folder / "bakeoff.db") as store:
            contenders = (Contender(label="react", agent="react"),)
            run = Run(
                created="2030-01-01T00:00:00+00:00",
                dataset="long",
                contenders=contenders,
                experiment=Experiment(),
            )
            run = store.runs.add(run, [Case(id="1", prompt="Count on.")])
            store.trials.add(
                Trial(run=run.id, case="1", contender="react", status="ok", events=list(steps(1250)))
            )
        for _ in range(starts):
            with Terminal(folder, server.url) as terminal:
                terminal.wait_for("120 trials")
                terminal.press("3", "Trials of r1")
                terminal.idle(1)
                terminal.press("\r", "open")
                delays.append(terminal.press("\r", "Step 0 "))
    return f"a trial of 5,000 events opens in {statistics.median(delays):.2f} s, median of {starts}"


def edit_to_request(starts: int) -> str:
    """From the last of the three keys until the server has the edited prompt, each time in a fresh process."""
    delays, arrived = [], []
    with scratch() as folder, ScriptedServer() as server:
        server.respond = lambda _: arrived.append(time.perf_counter()) or "ANSWER: 0"
        environment = os.environ | {"OLLAMA_HOST": server.url, "BAKEOFF_DB": str(folder / "bakeoff.db")}
        command = [
            sys.executable,
            "-m",
            "bakeoff",
            "run",
            "--agent",
            "react",
            "--model",
            "ollama:scripted:1b",
        ]
        subprocess.run(command, env=environment, cwd=folder, check=True, capture_output=True)
        for _ in range(starts):
            with Terminal(folder, server.url) as terminal:
                terminal.wait_for("120 trials")
                terminal.press("3", "Trials of r")
                terminal.idle(1)
                terminal.press("\r", "open")
                terminal.press("E", "editing")
                terminal.press(" Check it.", "prompt *")
                terminal.idle(TYPING_SECONDS)
                terminal.press("\x12", "This case")
                arrived.clear()
                pressed = time.perf_counter()
                terminal.press("\r", "Fixed 0")
                delays.append(arrived[0] - pressed)
    return f"an edited prompt reaches the server in {statistics.median(delays):.2f} s, median of {starts}"


def steps(count: int) -> Iterator[ev.Event]:
    for step in range(count):
        seq, call = (
            step * 4,
            ToolCall(id=f"c{step}", name="calculator", arguments={"expression": f"{step} + 1"}),
        )
        text = f"Step {step} " + "needs one more sum, and the calculator is the tool for that. " * 4
        yield ev.ModelCalled(seq=seq + 1, time=step)
        yield ev.ModelReplied(seq=seq + 2, time=step, call=seq + 1, reply=Reply(text=text, calls=(call,)))
        yield ev.ToolCalled(seq=seq + 3, time=step, call=call)
        yield ev.ToolReturned(seq=seq + 4, time=step, call=seq + 3, text=str(step + 1), seconds=0.001)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--starts", type=int, default=5)
    parser.add_argument("--keys", type=int, default=60)
    asked = parser.parse_args()
    print(first_paint(asked.starts), flush=True)
    print(streaming(asked.keys), flush=True)
    print(long_trial(asked.starts), flush=True)
    print(edit_to_request(asked.starts))


if __name__ == "__main__":
    main()
