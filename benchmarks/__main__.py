"""Runs every benchmark, or those named: python -m benchmarks [NAME...]"""

import subprocess
import sys
from pathlib import Path

FOLDER = Path(__file__).parent
NOT_BENCHMARKS = ("__main__", "measuring", "inspect_task")

known = sorted(path.stem for path in FOLDER.glob("*.py") if path.stem not in NOT_BENCHMARKS)
if unknown := [name for name in sys.argv[1:] if name not in known]:
    sys.exit(f"There is no benchmark '{unknown[0]}'. Known: {', '.join(known)}.")
failed = False
for name in sys.argv[1:] or known:
    print(f"\n== {name}", flush=True)
    failed |= subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], cwd=FOLDER.parent).returncode != 0
sys.exit(failed)
