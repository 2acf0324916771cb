"""The routes of the scripted server."""

import hashlib
import itertools
import json
from http.server import BaseHTTPRequestHandler
from typing import Any

from tests.scripted.frames import FRAMES, Frames, OllamaFrames, body_frames
from tests.scripted.replies import ChatRequest, Say

_CHATS = {
    "/api/chat": "ollama",
    "/v1/chat/completions": "openai",
    "/v1/responses": "responses",
    "/v1/messages": "anthropic",
}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    @property
    def owner(self):
        return self.server.owner

    def log_message(self, *_: Any) -> None:
        pass

    def parse_request(self) -> bool:
        sound = super().parse_request()
        if sound:
            self.sent = {key.lower(): value for key, value in self.headers.items()}
            if self.owner.keep_requests:
                self.owner.visits.append((self.path, self.sent))
            self.path = self.path.partition("?")[0]
        return sound

    def do_GET(self) -> None:
        models = self.owner.models
        if self.path == "/v1/models" and self.owner.model_list == "missing":
            self._fail(404, "no such route")
        elif not (self.path == "/v1/models" and self.owner.model_list == "open") and not self._admit():
            return
        elif self.path == "/v1/models":
            data = [{"id": name, "object": "model", **self.owner.listed} for name in models]
            self._json({"object": "list", "data": data})
        elif (alias := self.path.removeprefix("/v1/models/")) in self.owner.aliases:
            self._json({"id": self.owner.aliases[alias], **self.owner.listed})
        elif self.path == "/api/version":
            self._json({"version": "0.24.0"})
        elif self.path == "/api/tags":
            self._json({"models": [_listing(name) | self.owner.listed for name in models]})
        elif self.path == "/api/ps":
            loaded = [_listing(name) | self.owner.in_memory.get(name, {}) for name in self.owner.loaded]
            self._json({"models": loaded})
        else:
            self._fail(404, "no such route")

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if not self._admit():
            return
        name = body["model"] = self.owner.aliases.get(body.get("model"), body.get("model"))
        if self.path == "/api/pull":
            self._pull(name)
        elif self.path not in ("/api/show", *_CHATS):
            self._fail(404, "no such route")
        elif name not in self.owner.models:
            self._fail(404, f"model '{name}' not found")
        elif self.path == "/api/show":
            family = self.owner.architecture
            info = {"general.architecture": family, f"{family}.context_length": self.owner.context}
            self._json({"capabilities": self.owner.models[name], "model_info": info})
        elif self.path == "/api/chat" and not body.get("messages") and body.get("keep_alive") == 0:
            self.owner.unloaded.append((name, len(self.owner.requests)))
            self.owner.loaded = [each for each in self.owner.loaded if each != name]
            self._json({"model": name, "done": True, "done_reason": "unload"})
        elif not (body.get("messages") or body.get("input")):
            self._fail(400, "messages must not be empty")
        else:
            self._chat(ChatRequest(_CHATS[self.path], body, self.sent))

    def _admit(self) -> bool:
        if self.owner.moved_to:
            head = (
                f"HTTP/1.1 307 -\r\nLocation: {self.owner.moved_to}{self.path}\r\nContent-Length: 0\r\n\r\n"
            )
            self.wfile.write(head.encode())
            return False
        anthropic = "anthropic-version" in self.sent
        sent = self.sent.get("x-api-key" if anthropic else "authorization", "")
        if self.owner.key is None or sent == ("" if anthropic else "Bearer ") + self.owner.key:
            return True
        self._fail(401, f"Wrong key: {sent.removeprefix('Bearer ')}")
        return False

    def _pull(self, name: str) -> None:
        frames: list[dict[str, Any]] = [{"error": "pull model manifest: file does not exist"}]
        if name in self.owner.pullable:
            self.owner.models[name] = ["completion", "tools"]
            layer = {"status": "pulling abc", "digest": "sha256:abc", "total": 100}
            frames = [layer | {"completed": 40}, layer | {"completed": 100}, {"status": "success"}]
        self._start(OllamaFrames.content_type)
        self._send([json.dumps(frame).encode() + b"\n" for frame in frames], end=True)

    def _chat(self, request: ChatRequest) -> None:
        abilities = self.owner.models[request.model]
        if request.tools and "tools" not in abilities:
            return self._fail(400, f"{request.model} does not support tools")
        if request.body.get("think") and "thinking" not in abilities:
            return self._fail(400, f"{request.model} does not support thinking")
        say = self.owner.reply_to(request)
        frames = FRAMES[request.protocol](request, say)
        if self.owner.delay:
            self.server.stopping.wait(self.owner.delay)
        if say.body is not None:
            self._json(say.body, say.status, say.retry_after)
        elif say.status != 200:
            self._fail(say.status, say.error, say.retry_after)
        elif say.fault == "overflow":
            self._fail(400, frames.overflow)
        elif say.fault == "silent":
            self.server.stopping.wait()
        elif say.raw:
            self._start(frames.content_type)
            self._send(list(say.raw), end=True)
        else:
            self._stream(frames, body_frames(frames, request, say), say)

    def _stream(self, frames: Frames, body: list[bytes], say: Say) -> None:
        self._start(frames.content_type)
        if say.gate or say.fault in ("drop", "stall"):
            half = (len(body) + 1) // 2
            self._send(body[:half])
            body = body[half:]
        while say.gate and not say.gate.wait(0.02):
            if self.server.stopping.is_set():
                return
        match say.fault:
            case "drop":
                self.close_connection = True
            case "stall":
                self.server.stopping.wait()
            case "endless":
                for start in itertools.count(step=500):
                    self._send([frames.text(f" word{start + step}") for step in range(500)])
            case "idle":
                self._send(body)
                while not self.server.stopping.wait(0.01):
                    self._send([frames.text("")])
            case "unclosed":
                self._send(body + frames.ending())
                self.server.stopping.wait()
            case "short":
                self._send(body, end=True)
            case "repeat":
                self._send(body + [frames.text(" again")] * 31, end=True)
            case "garbled":
                self._send([*body, frames.garbled, *frames.ending()], end=True)
            case "error":
                self._send([*body, frames.error(say.error)], end=True)
            case _:
                self._send(body + frames.ending(), end=True)

    def _start(self, content_type: str) -> None:
        head = f"HTTP/1.1 200 OK\r\nContent-Type: {content_type}\r\nTransfer-Encoding: chunked\r\n\r\n"
        self.wfile.write(head.encode())

    def _send(self, frames: list[bytes], end: bool = False) -> None:
        chunks = [b"%x\r\n%s\r\n" % (len(frame), frame) for frame in frames] + [b"0\r\n\r\n"] * end
        if not self.owner.tokens_per_second:
            self.wfile.write(b"".join(chunks))
            return
        for chunk in chunks:
            self.server.stopping.wait(1 / self.owner.tokens_per_second)
            self.wfile.write(chunk)

    def _fail(self, status: int, message: str, retry_after: str | None = None) -> None:
        error = {"message": message} if self.path.startswith("/v1") else message
        self._json({"error": error}, status, retry_after)

    def _json(self, value: Any, status: int = 200, retry_after: str | None = None) -> None:
        body = json.dumps(value).encode()
        head = f"HTTP/1.1 {status} -\r\nContent-Type: application/json\r\nContent-Length: {len(body)}\r\n"
        if retry_after is not None:
            head += f"Retry-After: {retry_after}\r\n"
        self.wfile.write(head.encode() + b"\r\n" + body)


def _listing(name: str) -> dict[str, Any]:
    return {"name": name, "model": name, "size": 10**9, "digest": hashlib.sha256(name.encode()).hexdigest()}
