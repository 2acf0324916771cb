"""A program as an agent: it is started for each turn, reads the prompt, and prints its answer."""

import asyncio
import contextlib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import AsyncIterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from bakeoff.core.agent import Attempt
from bakeoff.core.errors import GaveUp, ProviderError, UserError
from bakeoff.core.events import Noted
from bakeoff.core.secrets import is_secret, is_secret_name, redact
from bakeoff.core.text import one_line
from bakeoff.engine.config.program_refs import words_of
from bakeoff.engine.trial.isolation.processes import kill_tree
from bakeoff.engine.trial.isolation.project_files import FileChanged, described, file_hash
from bakeoff.engine.trial.programs.proxy import Proxy
from bakeoff.engine.trial.programs.sources import CODE, source_files
from bakeoff.engine.trial.recording.attempt import RecordingAttempt

LONGEST_ANSWER = 4 << 20
MOST_PRINTED = 256 << 20
_KEPT_OUTPUT = 20_000
_WATCH_SECONDS = 0.2
_MODEL_SERVICES = (
    "BAKEOFF|OPENAI|AZURE_OPENAI|ANTHROPIC|CLAUDE|OLLAMA|GEMINI|GOOGLE_API|GOOGLE_GENERATIVE|GROQ|MISTRAL|"
    "DEEPSEEK|XAI|OPENROUTER|TOGETHER|FIREWORKS|CEREBRAS|COHERE|CO_API"
)
UNSEEN = (
    "No model call reached the proxy, so its tokens, cost and tool calls are unknown, and any model that it used "
    "was not this run's. Have it take its address from OPENAI_BASE_URL, ANTHROPIC_BASE_URL or OLLAMA_HOST."
)


class Program:
    def __init__(self, ref: str, folder: Path, key_names: Sequence[str]) -> None:
        """`key_names` are variables that hold keys to model servers, beyond the usual ones."""
        self.ref, self._folder, self._key_names = ref, folder, key_names
        words = [os.path.expanduser(word) for word in words_of(ref)]
        executable = shutil.which(folder / words[0] if os.path.dirname(words[0]) else words[0])
        if executable is None:
            raise UserError(
                f"There is no program '{words[0]}' that can be run. Begin the command with its path, or with "
                "its interpreter, as in 'cmd:.venv/bin/python my_agent.py'."
            )
        for word in words[1:2]:
            if word.endswith(CODE) and not word.startswith("-") and not os.path.isfile(folder / word):
                raise UserError(f"There is no file {folder / word}, which {ref} names.")
        self._command = [executable, *words[1:]]
        self.files = described(source_files(words, folder), folder)
        self._has_worked = False

    async def __call__(self, attempt: Attempt) -> str:
        """Runs one turn."""
        assert isinstance(attempt, RecordingAttempt)
        self._check_unchanged()
        proxy, errors = Proxy(attempt), ""
        with tempfile.TemporaryDirectory(prefix="bakeoff-", ignore_cleanup_errors=True) as scratch:
            files = _TurnFiles(Path(scratch), attempt)
            try:
                async with proxy.listening():
                    code = await self._run(files, proxy)
            finally:
                if errors := files.errors():
                    attempt.calls.recorder.add(Noted, attempt.scope(), topic="output", text=errors)
            answer = redact(files.answer.read_bytes().decode("utf-8-sig", "replace")).strip()
        self._has_worked |= proxy.called or code == 0
        if not proxy.called and attempt.calls.first_time(UNSEEN):
            attempt.calls.recorder.add(Noted, attempt.scope(), topic="unseen_models", text=UNSEEN)
            attempt.calls.recorder.add(Noted, attempt.scope(), topic="unseen_tools")
        if code == 0:
            return answer
        ending = f"The program ended with status {code}. {_last_error(errors)}".strip()
        if proxy.unserved:
            raise ProviderError(f"{proxy.unserved} {ending}")
        if not self._has_worked:
            raise ProviderError(f"It has not yet called a model or answered, so check the command. {ending}")
        raise GaveUp(ending)

    def _check_unchanged(self) -> None:
        """Each turn loads the files anew, so an edit in mid-run would put two versions under one name."""
        for file, known in self.files.items():
            if file_hash(self._folder / file) != known.hash:
                raise FileChanged(file)

    async def _run(self, files: "_TurnFiles", proxy: Proxy) -> int:
        variables = _variables(proxy.url, self._key_names) | {"BAKEOFF_HISTORY": str(files.history)}
        with (
            files.prompt.open("rb") as stdin,
            files.answer.open("wb") as stdout,
            files.log.open("wb") as stderr,
        ):
            streams = {"stdin": stdin, "stdout": stdout, "stderr": stderr}
            async with _started(self._command, cwd=self._folder, env=variables, **streams) as ended:
                while True:
                    watched: list[asyncio.Future[Any]] = [ended, proxy.failure]
                    await asyncio.wait(watched, timeout=_WATCH_SECONDS, return_when="FIRST_COMPLETED")
                    if proxy.failure.done():
                        raise proxy.failure.result()
                    files.check_sizes()
                    if ended.done():
                        return ended.result()


class _TurnFiles:
    """Files stand in for pipes, which a child that the program leaves behind would hold open."""

    def __init__(self, folder: Path, attempt: Attempt) -> None:
        self.prompt, self.history = folder / "prompt.txt", folder / "history.json"
        self.answer, self.log = folder / "stdout", folder / "stderr"
        earlier = [
            {"role": "user" if each.type == "human" else "assistant", "content": each.text}
            for each in attempt.history
        ]
        self.prompt.write_bytes(attempt.prompt.encode(errors="replace"))
        self.history.write_text(json.dumps(earlier))
        self.log.touch()

    def check_sizes(self) -> None:
        for file, most, stream in (
            (self.answer, LONGEST_ANSWER, "output"),
            (self.log, MOST_PRINTED, "error"),
        ):
            if file.stat().st_size > most:
                raise GaveUp(f"It printed more than {most >> 20} MB to standard {stream}.")

    def errors(self) -> str:
        """The end of what the program wrote to standard error."""
        with self.log.open("rb") as file:
            skipped = file.seek(max(0, self.log.stat().st_size - _KEPT_OUTPUT))
            text = file.read().decode(errors="replace")
        # The first word goes too, because a part of a secret would not be recognised as one.
        return redact(re.sub(r"^\S*", "…", text) if skipped else text).strip()


def _last_error(errors: str) -> str:
    """Python ends with its error. Node and Java put theirs above the stack."""
    lines = [line for line in errors.splitlines() if line.strip()]
    named = [line for line in lines if re.match(r"\S*(Error|Exception)\b", line)]
    return one_line((named or lines or [""])[-1], 300)


def _variables(url: str, key_names: Sequence[str]) -> dict[str, str]:
    """The user's environment without keys to model servers, and with every usual client pointed at the proxy."""
    usual = (name for name in os.environ if is_secret_name(name) and re.match(_MODEL_SERVICES, name))
    keys = {name: os.environ.get(name, "") for name in (*usual, *key_names)}
    copies = {value for value in keys.values() if is_secret("key", value)}
    kept = {name: value for name, value in os.environ.items() if name not in keys and value not in copies}
    direct = ",".join(filter(None, (os.environ.get("no_proxy") or os.environ.get("NO_PROXY"), "127.0.0.1")))
    settings: Mapping[tuple[str, ...], str] = {
        ("OPENAI_BASE_URL", "OPENAI_API_BASE", "OLLAMA_BASE_URL"): f"{url}/v1",
        ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_URL", "OLLAMA_HOST", "OLLAMA_API_BASE"): url,
        ("OPENAI_API_KEY", "ANTHROPIC_API_KEY"): "bakeoff-proxy",
        ("NO_PROXY", "no_proxy"): direct,
        # These frameworks upload traces to their makers, whatever the address of the model.
        ("OPENAI_AGENTS_DISABLE_TRACING",): "1",
        ("CREWAI_DISABLE_TELEMETRY",): "true",
        (
            "CREWAI_TRACING_ENABLED",
            "LANGSMITH_TRACING",
            "LANGSMITH_TRACING_V2",
            "LANGCHAIN_TRACING_V2",
        ): "false",
        ("PYTHONIOENCODING",): "utf-8",
    }
    return kept | {name: value for group, value in settings.items() for name in group}


@contextlib.asynccontextmanager
async def _started(command: Sequence[str], **settings: Any) -> AsyncIterator[asyncio.Future[int]]:
    """Starts the program, and gives its exit status as a future. Afterwards it is killed with its children."""
    try:
        program = await asyncio.create_subprocess_exec(*command, start_new_session=True, **settings)
    except OSError as error:
        raise ProviderError(f"{command[0]} could not be started: {error.strerror}.") from None
    ended = asyncio.ensure_future(program.wait())
    with contextlib.ExitStack() as guards:
        try:
            if sys.platform != "win32":
                # The guard's input closes when bakeoff ends, even by kill -9. It then kills the program's group.
                script = ["/bin/sh", "-c", 'read -r _; kill -s KILL -- "-$0" 2>/dev/null', str(program.pid)]
                guards.enter_context(subprocess.Popen(script, stdin=subprocess.PIPE, start_new_session=True))
            yield ended
        finally:
            kill_tree(program.pid)
            await ended
