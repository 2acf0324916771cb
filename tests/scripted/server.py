"""A model server on loopback that says what a test tells it to, as Ollama, OpenAI or Anthropic would.

    server.script(Say(calls=[("calculator", {"expression": "6*7"})]), "ANSWER: 42")
    server.respond = lambda request: "ANSWER: 5" if request.tools else Say(status=500)

Queued replies come first, then `respond`. For benchmarks: python -m tests.scripted.server --help
"""

import argparse
import contextlib
import socket
import sys
import threading
from collections import deque
from collections.abc import Callable
from http.server import ThreadingHTTPServer

from tests.scripted.handler import Handler
from tests.scripted.replies import ChatRequest, Say

__all__ = ["ChatRequest", "Say", "ScriptedServer"]


class ScriptedServer:
    def __init__(self, *, port: int = 0, delay: float = 0, tokens_per_second: float = 0) -> None:
        self.port, self.delay, self.tokens_per_second = port, delay, tokens_per_second
        self.models = {"scripted:1b": ["completion", "tools", "thinking"], "plain:1b": ["completion"]}
        self.pullable = {"fresh:1b"}
        self.loaded: list[str] = []
        self.unloaded: list[tuple[str, int]] = []
        """Each model that it was told to unload, and after how many requests."""
        self.in_memory: dict[str, dict[str, object]] = {}
        """By model, more fields for its entry in the list of loaded ones."""
        self.context = 32768
        self.architecture = "llama"
        self.service: Callable[[ChatRequest], Say | None] | None = None
        """One of `services.py`. A request that it refuses is not kept, and uses up no reply."""
        self.key: str | None = None
        """When set, other keys are refused, and echoed in the error as real servers do."""
        self.model_list = "guarded"
        """Whether /v1/models is "guarded" by the key, "open" or "missing"."""
        self.listed: dict[str, object] = {}
        """More fields for each entry in a list of models."""
        self.aliases: dict[str, str] = {}
        self.moved_to: str | None = None
        """When set, every request is redirected there."""
        self.requests: list[ChatRequest] = []
        self.visits: list[tuple[str, dict[str, str]]] = []
        """The path and headers of every request, chat or not."""
        self.keep_requests = True
        self.respond: Callable[[ChatRequest], str | Say] = lambda _: Say(status=400, error="nothing scripted")
        self._queue: deque[str | Say] = deque()
        self._lock = threading.Lock()
        self._listener: _Listener | None = None

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def script(self, *replies: str | Say) -> None:
        self._queue.extend(replies)

    def reply_to(self, request: ChatRequest) -> Say:
        if self.service and (refusal := self.service(request)):
            return refusal
        with self._lock:
            if self.keep_requests:
                self.requests.append(request)
            self.loaded = [request.model]
            queued = self._queue.popleft() if self._queue else None
        reply = self.respond(request) if queued is None else queued
        return Say(reply) if isinstance(reply, str) else reply

    def start(self) -> None:
        """After `stop`, it comes back on the same port."""
        self._listener = _Listener(self)
        self.port = self._listener.server_address[1]
        threading.Thread(target=self._listener.serve_forever, args=(0.005,), daemon=True).start()

    def stop(self) -> None:
        """Also breaks every open connection, as a crash would."""
        listener, self._listener = self._listener, None
        if listener:
            listener.stop()

    def __enter__(self) -> "ScriptedServer":
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()


class _Listener(ThreadingHTTPServer):
    request_queue_size = 1024

    def __init__(self, owner: ScriptedServer) -> None:
        self.owner = owner
        self.stopping = threading.Event()
        self._connections: set[socket.socket] = set()
        super().__init__(("127.0.0.1", owner.port), Handler)

    def process_request(self, request, client_address) -> None:
        self._connections.add(request)
        super().process_request(request, client_address)

    def close_request(self, request) -> None:
        self._connections.discard(request)
        super().close_request(request)

    def handle_error(self, request, client_address) -> None:
        # Clients hang up on purpose; anything else is a fault in a test's `respond`.
        if not isinstance(sys.exception(), OSError):
            super().handle_error(request, client_address)

    def stop(self) -> None:
        self.shutdown()
        self.server_close()
        for connection in list(self._connections):
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        self.stopping.set()


def calculate_then_answer(request: ChatRequest) -> Say:
    """Two calls of about 50 chunks each: the benchmarks' trial."""
    working = " ".join(f"step{number}" for number in range(47))
    if "calculator" in request.tools and request.messages[-1]["role"] != "tool":
        return Say(working, calls=[("calculator", {"expression": "6*7"})], usage=(120, 50))
    return Say(f"{working}\nANSWER: 42", usage=(180, 50))


def main() -> None:
    parser = argparse.ArgumentParser(description="Prints its URL, then answers every task with 6*7 = 42.")
    parser.add_argument("--port", type=int, default=0)
    parser.add_argument("--delay", type=float, default=0, help="seconds before each reply")
    parser.add_argument("--tokens-per-second", type=float, default=0, help="0 sends a reply at once")
    with ScriptedServer(**vars(parser.parse_args())) as server, contextlib.suppress(KeyboardInterrupt):
        server.respond, server.keep_requests = calculate_then_answer, False
        print(server.url, flush=True)
        threading.Event().wait()


if __name__ == "__main__":
    main()
