"""Runs the main job on a real model, and opens the console, with whichever bakeoff this Python has."""

import json
import os
import pty
import select
import subprocess
import sys
import tempfile
from pathlib import Path

command = str(Path(sys.executable).with_name("bakeoff"))
os.environ |= {
    "BAKEOFF_HOME": tempfile.mkdtemp(),
    "OLLAMA_HOST": os.environ["LIVE_OLLAMA_HOST"],
    "TERM": "xterm",
}
os.environ["OPENAI_BASE_URL"] = f"http://{os.environ['OLLAMA_HOST']}/v1"

model = f"ollama:{os.environ['LIVE_OLLAMA_MODEL']}"
arguments = ["run", "--dry-run", "--json", "--model", model, "--max-tokens", "64", "--max-steps", "4"]
summary = json.loads(subprocess.run([command, *arguments], stdout=subprocess.PIPE, check=True).stdout)
assert summary["finished"] == 12, summary
report = subprocess.run(
    [command, "export", "last", "--format", "html"], stdout=subprocess.PIPE, check=True
).stdout
assert b"multi_agent" in report

ours, theirs = pty.openpty()
with subprocess.Popen([command], stdin=theirs, stdout=theirs, stderr=theirs) as console:
    screen = b""
    try:
        while b"constrained" not in screen:
            assert select.select([ours], [], [], 60)[0], screen[-2000:]
            screen += os.read(ours, 65536)
    finally:
        console.terminate()
print("The installed bakeoff ran the main job and opened the console.")
