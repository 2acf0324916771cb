"""The study of examples/venues.toml, 540 trials, against a scripted server: python benchmarks/venues.py

The command runs in a process of its own, so that its CPU time leaves out the server's.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path.append(str(ROOT))

from tests.scoring.venues.player import Player  # noqa: E402
from tests.scripted.server import ScriptedServer  # noqa: E402


def main() -> None:
    player, calls = Player(), []

    def respond(request):
        calls.append(request.model)
        return player(request)

    command = [sys.executable, "-m", "bakeoff", "run", "--config", ROOT / "examples" / "venues.toml"]
    command += ["--model", "ollama:scripted:1b", "--json", "--quiet"]
    with ScriptedServer() as server, tempfile.TemporaryDirectory() as home:
        server.respond, server.keep_requests = respond, False
        environment = {name: value for name, value in os.environ.items() if not name.startswith("BAKEOFF_")}
        environment |= {
            "OLLAMA_HOST": server.url,
            "OPENAI_BASE_URL": f"{server.url}/v1",
            "BAKEOFF_HOME": home,
        }
        began, own = time.perf_counter(), time.process_time()
        done = subprocess.run(command, env=environment, cwd=home, stdout=subprocess.PIPE, check=True)
        wall, own = time.perf_counter() - began, time.process_time() - own
        size = sum(path.stat().st_size for path in Path(home).glob("*.db*"))
    used, result = resource.getrusage(resource.RUSAGE_CHILDREN), json.loads(done.stdout)
    print(f"{result['finished']} trials, {len(calls):,} model calls, {size / 1e6:.0f} MB stored")
    print(f"wall {wall:.1f} s, CPU {used.ru_utime + used.ru_stime:.1f} s, and the server's CPU {own:.1f} s")
    for each in result["contenders"]:
        print(f"{each['contender']}: combined_vs_best {each['accuracy']:.4f} on {each['n']} cases")


if __name__ == "__main__":
    main()
