"""MetaGPT: a text log of a team of agents."""

import ast
import hashlib
import re
import warnings
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, NamedTuple

from pydantic import Field, JsonValue

from bakeoff.core.errors import UserError
from bakeoff.core.events import ROOT, USER
from bakeoff.core.model import ToolCall, Usage
from bakeoff.datasets.logs.endings import FINISHED, UNFINISHED, Ending
from bakeoff.datasets.logs.log import Log, Place, contender
from bakeoff.datasets.logs.script import Scope, Script, Step
from bakeoff.datasets.logs.shapes import Shape, Text, summed

# A line of a tool's output can look like a record of some other program, so the module must match too.
_HEAD = (
    r"(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\.\d{3}) \| ([A-Z]+) *\| (?:metagpt[\w.]*|__main__):([\w<>]+):\d+ - ?"
)
_FIRST, _NEXT = re.compile(_HEAD), re.compile(r"\n" + _HEAD)
_COLOURS = re.compile(r"\x1b\[[\d;]*m")
_STRING = re.compile(r"""'(?:[^'\\\n]++|\\.)*+'?|"(?:[^"\\\n]++|\\.)*+"?""")
"""The closing quote is optional, or a string that lacks it would be scanned again from each quote in it."""
_LITERAL_LIMIT = 500_000
"""The limit on a literal's characters outside strings. Python's parser needs hundreds of bytes for each."""

_LAST_RUN = "it holds several runs. The last counts as the task that the file is named after."

_ROLE = re.compile(r"([^\n(]{1,80})\([^\n)]{0,200}\): (to do )?")
_NAMED = re.compile(r", named ([^\n,]{1,80}), your goal")
_ADDRESS = re.compile(r"\[Message\] from [^\n:]{1,200}: ")
_COST = re.compile(
    r"Total running cost: \$(\d{1,9}\.\d+) \| Max budget: \$(\d+\.\d+) \| Current cost: \$\d+\.\d+, "
    r"prompt_tokens: (\d{1,12}), completion_tokens: (\d{1,12})(?!\S)"
)
_TOKENS = re.compile(r"prompt_tokens: (\d{1,12}), completion_tokens: (\d{1,12})(?!\S)")


class Entry(NamedTuple):
    time: float
    level: str
    function: str
    text: str


def _entries(text: str) -> Iterator[Entry]:
    """Split the text into records. Raises ValueError for a date that does not exist."""
    if re.search(r"^\x1b\[[\d;]*m\d{4}-", text[:100_000], re.MULTILINE):  # saved from a terminal
        text = _COLOURS.sub("", text)
    if not (head := _FIRST.match(text) or _NEXT.search(text)):
        return
    time = _time(head)
    for following in _NEXT.finditer(text, head.end()):
        back = time - (then := _time(following))
        # An earlier time inside a command's output is a log that the agent printed, unless summer time ended.
        if back > 5 and abs(back - 3600) > 300 and text.startswith("Commands outputs:", head.end()):
            continue
        yield Entry(time, head[2], head[3], text[head.end() : following.start()])
        head, time = following, then
    yield Entry(time, head[2], head[3], text[head.end() :].removesuffix("\n"))


def _time(head: re.Match[str]) -> float:
    moment = datetime.fromisoformat(head[1]).replace(tzinfo=UTC)
    if not 1970 <= moment.year < 2200:
        raise ValueError(f"the year {moment.year} is out of range")
    return moment.timestamp()


def _literal(source: str) -> Any:
    """Parse a Python literal without running it. Raises ValueError for anything but plain data."""
    if len(source) > _LITERAL_LIMIT and len(_STRING.sub("", source)) > _LITERAL_LIMIT:
        raise ValueError("it has too many parts")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about escapes that Python does not know
            return ast.literal_eval(source)
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        raise ValueError("it is not a whole Python literal") from None


def _system_prompt(messages: str) -> str:
    """Every call repeats the whole conversation, so only the message that is wanted is parsed."""
    start = "[{'role': 'system', 'content': "
    return _string_at(messages, len(start)) if messages.startswith(start) else ""


def _latest_replies(messages: str, most: int) -> Iterator[str]:
    """The model's earlier replies that a prompt quotes, newest first."""
    start, end = "{'role': 'assistant', 'content': ", len(messages)
    for _ in range(most):
        if (end := messages.rfind(start, 0, end)) < 0:
            return
        yield _string_at(messages, end + len(start))


def _string_at(text: str, position: int) -> str:
    found = _STRING.match(text, position)
    try:
        return str(_literal(found[0])) if found else ""
    except ValueError:
        return ""


class _Command(Shape):
    command_name: str
    args: dict[str, JsonValue] | None = None


class _Commands(Shape):
    commands: list[_Command]


class _Published(Shape):
    content: Text
    sent_from: str
    send_to: list[str] = Field(default_factory=list)


def detect(value: Any) -> bool:
    start = _COLOURS.sub("", value[:100_000]) if isinstance(value, str) else ""
    return any("| metagpt" in head[0] for head in _NEXT.finditer("\n" + start))


def split(value: Any, place: Place) -> Iterator[tuple[Any, Place]]:
    """Split a log into runs. MetaGPT appends all of a day's runs to one file."""
    if not detect(value):
        raise UserError(
            f"{place} is not a MetaGPT log: it has no line such as 'TIME | INFO | metagpt.team:...'."
        )
    if not value.endswith(("\n", "]", "}", ".", "True")):
        raise UserError(f"{place} is cut off in the middle of a line. Copy it again, or remove that line.")
    runs: list[list[Entry]] = [[]]
    begun = False
    try:
        entries = list(_entries(value))
    except ValueError as error:
        raise UserError(
            f"{place} has a record with an impossible time: {error}. Copy the log again."
        ) from None
    for entry in entries:
        if entry.function == "invest" and begun:
            runs.append([])
        begun |= entry.function in ("invest", "update_cost", "_act")
        runs[-1].append(entry)
    for number, run in enumerate(runs, 1):
        # In a file that is named after a task, the last run is the one whose result was handed in.
        is_named = number == len(runs) and place.benchmark_id is not None
        yield run, replace(place.within(f"run {number}"), takes_name=is_named) if len(runs) > 1 else place


def read(entries: list[Entry], place: Place) -> Log:
    reader, digest = _Reader(), hashlib.sha256()
    for entry in entries:
        digest.update(f"{entry.time}{entry.text.rstrip()}".encode())
        try:
            reader.take(entry)
        except ValueError as error:
            cause = "it lacks a field, or has one of the wrong kind" if hasattr(error, "errors") else error
            clock = datetime.fromtimestamp(entry.time, UTC).time().isoformat("milliseconds")
            raise UserError(
                f"{place}: the record '{entry.text[:15].strip()}' at {clock} is damaged: {cause}. "
                "Copy the log again."
            ) from None
    if not reader.script.steps and not reader.usages:
        raise UserError(f"{place} records no work: no model call and no command.")
    case, firm = place.task(reader.task)
    return Log(
        fingerprint=digest.hexdigest()[:16],
        case=case,
        firm_task=firm,
        contender=contender("metagpt", None),
        trial=reader.script.trial(reader.finish(), answer=reader.answer, **reader.totals()),
        remarks=(_LAST_RUN,) if place.takes_name else (),
    )


class _Reader:
    def __init__(self) -> None:
        self.script = Script()
        self.task = self.answer = ""
        self.usages: list[Usage] = []
        self._running = 0.0
        self._idle = self._over_budget = False
        self._asking = deque[str | None]()
        self._unassigned: defaultdict[str | None, list[Usage]] = defaultdict(list)
        self._prompts: dict[str | None, str] = {}
        self._latest: dict[str, Step] = {}
        self._running_steps: dict[str, list[tuple[int, str]]] = {}

    def take(self, entry: Entry) -> None:
        self.script.at(entry.time)
        function, text = entry.function, entry.text
        if function == "aask":
            self._asked(text)
        elif function == "update_cost":
            self._add_usage(text)
        elif function == "publish_message":
            self._published(_Published.model_validate_json(text.partition(": ")[2].partition("\n")[0]))
        elif function == "_act" and text.startswith("Commands:"):
            listed = _literal(text.removeprefix("Commands:").strip().partition("\n")[0])
            self._commanded(_Commands(commands=listed).commands)
        elif function == "_act" and text.startswith("Commands outputs:"):
            self._returned(text.removeprefix("Commands outputs:").lstrip())
        elif function in ("_react", "_act") and (role := _ROLE.match(text)):
            self.script.scope = Scope(role[1])
            if role[2]:  # a role with fixed actions, whose result is the message that it publishes
                self._step().text = text[role.end() :]
        elif function == "run" and text.startswith(("is idle: True", "All roles are idle")):
            self._idle = True
        elif function == "parse_commands" and entry.level == "WARNING":
            self.script.noted("A reply held no valid commands, and was sent for repair.", "violation")

    def _asked(self, messages: str) -> None:
        named = _NAMED.search(messages, 0, 2000)
        self._asking.append(name := named[1] if named else None)
        if (step := self._latest.get(name or "")) is None:
            # Keep the longest system prompt: auxiliary calls have short ones of their own.
            self._prompts[name] = max(self._prompts.get(name, ""), _system_prompt(messages), key=len)
        elif step.calls and not step.text:
            # A reply is not logged, but the agent's next prompt quotes it.
            quoted = _latest_replies(messages, 5)
            own = next((text for text in quoted if all(call.name in text for call in step.calls)), "")
            step.text = own.partition("```json")[0] if "```json" in own else ""

    def _add_usage(self, text: str) -> None:
        if found := _COST.match(text):
            total, budget = float(found[1]), float(found[2])
            cost = total - self._running if total >= self._running else total
            self._running, self._over_budget = total, total >= budget
            usage = Usage(tokens_in=int(found[3]), tokens_out=int(found[4]), cost_usd=round(cost, 6))
        elif found := _TOKENS.match(text):
            usage = Usage(tokens_in=int(found[1]), tokens_out=int(found[2]))
        elif text.startswith("Total running cost"):
            raise ValueError("its figures cannot be read")
        else:
            return
        self.usages.append(usage)
        self._unassigned[self._asking.popleft() if self._asking else None].append(usage)

    def _published(self, message: _Published) -> None:
        address = _ADDRESS.match(message.content)
        text = message.content[address.end() :] if address else message.content
        # Older versions name the sender by its class.
        sender = self.script.scope.actor if "." in message.sent_from else message.sent_from or USER
        self.task = self.task or (text if sender == USER else "")
        recipients = [name for name in message.send_to if not name.startswith("<")]
        for recipient in sorted(recipients) or ["all"]:
            self.script.said(text, sender, recipient)

    def _step(self) -> Step:
        actor, self._idle = self.script.scope.actor, False
        self.script.prompted(self._prompts.pop(actor, ""))
        self._latest[actor] = step = self.script.step()
        self._assign_usage(step, actor, None)
        return step

    def _assign_usage(self, step: Step, *names: str | None) -> None:
        """Add usage to a step, including that of auxiliary calls, such as to choose the language of the answer."""
        paid = [step.usage] if step.usage.tokens_in is not None else []
        paid += [usage for name in names for usage in self._unassigned.pop(name, ())]
        step.usage = Usage(**_summed(paid))

    def _commanded(self, commands: list[_Command]) -> None:
        step, actor = self._step(), self.script.scope.actor
        self._running_steps.pop(actor, None)
        calls = [ToolCall(id="", name=each.command_name, arguments=each.args or {}) for each in commands]
        self._running_steps[actor] = [(self.script.call(call, step), call.name) for call in calls]
        for call in calls:
            said = call.arguments.get("content")
            if call.name.endswith("reply_to_human") and isinstance(said, str):
                self.answer = said

    def _returned(self, block: str) -> None:
        """Split the block that holds the outputs of all of a step's commands. Commands after a failure never ran."""
        waiting = reversed(self._running_steps.items())
        fits = (actor for actor, calls in waiting if not calls or block.startswith(f"Command {calls[0][1]} "))
        if (actor := next(fits, None)) is None:
            self.script.noted(block)
            return
        calls, position = self._running_steps.pop(actor), 0
        for (seq, name), following in zip(calls, [*calls[1:], None], strict=False):
            end = block.find(f"\n\nCommand {following[1]} ", position) if following else -1
            text = block[position : end if end >= 0 else None].removeprefix(f"Command {name} ")
            output = text.removeprefix("executed").removeprefix(":").strip() or text.strip()
            failed = not text.startswith("executed") or output.startswith("Traceback")
            self.script.returned(seq, output, failed)
            if end < 0:
                break
            position = end + 2

    def finish(self) -> Ending:
        for name in list(self._unassigned) if self.script.steps else ():
            self._assign_usage(self._latest.get(name or ROOT) or self.script.steps[-1], name)
        last = self.script.steps[-1].calls if self.script.steps else []
        signed_off = any(call.name == "end" or call.name.endswith("reply_to_human") for call in last)
        if self._idle or (signed_off and not self._running_steps):
            return FINISHED
        return Ending("limit", "The team's budget was spent.") if self._over_budget else UNFINISHED

    def totals(self) -> dict[str, Any]:
        return _summed(self.usages) | {"model_calls": len(self.usages) or None}


def _summed(usages: list[Usage]) -> dict[str, Any]:
    return {name: round(total, 6) for name, total in summed(usages).items()}
