#!/usr/bin/env bash
# Builds the wheel, installs it into a new environment, and uses it from outside the checkout.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
work=$1
python3 -m venv "$work/installed"
pip=("$work/installed/bin/pip" --quiet --disable-pip-version-check)
"${pip[@]}" wheel --no-deps --wheel-dir "$work/dist" "$root"
"${pip[@]}" install -c "$root/constraints.txt" "$work"/dist/*.whl
cd "$work"
"$work/installed/bin/python" -P "$root/.ci/use_installed.py"
