#!/usr/bin/env bash
# Starts a candidate revision beside the live one, evaluates both, and promotes it if the gate passes.
#
#   promote.sh LIVE.toml CANDIDATE.toml [FLAGS FOR bakeoff gate]
#
# It exits as the gate does: 0 promoted, 1 blocked, 3 too little data. 2 is a fault in the set-up.
set -euo pipefail

if [ $# -lt 2 ]; then
  echo "Usage: $0 LIVE.toml CANDIDATE.toml [FLAGS FOR bakeoff gate]" >&2
  exit 2
fi
live=$1 candidate=$2
shift 2
[ $# -gt 0 ] || set -- --min correct=0.8 --margin 0.06

out=${REPORTS:-gate-reports}
export BAKEOFF_DATASET=${BAKEOFF_DATASET:-research} BAKEOFF_DB=${BAKEOFF_DB:-$out/runs.db}
mkdir -p "$out"
rm -f "$out/junit.xml" "$out/summary.md"

servers=()
trap 'kill "${servers[@]}" 2>/dev/null || true; wait' EXIT

# Sets $url. In your pipeline, this deploys a revision that gets no traffic yet.
deploy() {
  local name=$1 revision=$2
  : >"$out/$name.url"
  bakeoff serve --config "$revision" --host 127.0.0.1 --port 0 >"$out/$name.url" 2>"$out/$name.log" &
  servers+=("$!")
  # The URL is printed once the agent is ready.
  until read -r url <"$out/$name.url"; do
    if ! kill -0 "$!" 2>/dev/null; then
      echo "The $name revision did not start:" >&2
      cat "$out/$name.log" >&2
      exit 2
    fi
    sleep 0.2
  done
}

# Trials in error (exit 3) are for the gate to report.
evaluate() {
  bakeoff run --agent "$2" --tag "$1" --yes --quiet || [ $? -eq 3 ] || exit 2
}

# In your pipeline, this moves the traffic.
promote() {
  cp -- "$candidate" "$live"
  echo "Promoted $candidate."
}

if [ -z "${LIVE_URL:-}" ]; then
  deploy live "$live"
  LIVE_URL=$url
fi
deploy candidate "$candidate"

evaluate live "$LIVE_URL"
evaluate candidate "$url"
bakeoff gate candidate --baseline live --junit "$out/junit.xml" --markdown "$out/summary.md" "$@"
promote
