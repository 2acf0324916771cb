"""The sub-graphs of a user's graph as spans, so that their calls are credited like a sub-agent's."""

import threading
from collections.abc import Mapping
from typing import Any

from bakeoff.core.events import SpanEnded
from bakeoff.engine.trial.recording.attempt import RecordingAttempt
from bakeoff.engine.trial.recording.recorder import Scope


def namespace(metadata: Mapping[str, Any] | None) -> str:
    """LangGraph's path to the running node: `outer:id|inner:id`."""
    return str((metadata or {}).get("langgraph_checkpoint_ns", ""))


class Subgraphs:
    def __init__(self, attempt: RecordingAttempt) -> None:
        self._attempt = attempt
        self._open: dict[str, Scope] = {}
        self._lock = threading.RLock()

    def scope(self, node: str) -> Scope:
        """Where a call from that node belongs. A sub-graph that makes no call gets no span."""
        holder = node.rpartition("|")[0]
        # A bare number tells apart the graphs that one node runs in turn.
        if holder.rpartition("|")[2].isdigit():
            return self.scope(holder)
        if not holder:
            return self._attempt.scope()
        with self._lock:
            if holder not in self._open:
                name = holder.rpartition("|")[2].partition(":")[0]
                self._open[holder] = self._attempt.open_span(self.scope(holder), name, "")
            return self._open[holder]

    def end(self, node: str) -> None:
        """That node has finished, and with it the sub-graphs that it ran."""
        with self._lock:
            for holder in [each for each in reversed(self._open) if each.startswith(node)]:
                parent = self.scope(holder)
                self._attempt.calls.recorder.add(SpanEnded, self._open.pop(holder), recipient=parent.actor)
