"""MetaGPT: a text log of a team of agents."""

import hashlib
import re
from collections import defaultdict, deque
from collections.abc import Iterator
from typing import Any

from pydantic import Field, JsonValue

from bakeoff.core.errors import UserError
from bakeoff.core.events import ROOT, USER
from bakeoff.core.model import ToolCall, Usage
from bakeoff.datasets.logs import metagpt_records as records
from bakeoff.datasets.logs.endings import FINISHED, UNFINISHED, Ending
from bakeoff.datasets.logs.log import Log, Place, contender
from bakeoff.datasets.logs.metagpt_records import Entry
from bakeoff.datasets.logs.script import Scope, Script, Step
from bakeoff.datasets.logs.shapes import Shape, Text

_ROLE = re.compile(r"([^\n(]{1,80})\([^\n)]{0,200}\): (to do )?")
_NAMED = re.compile(r", named ([^\n,]{1,80}), your goal")
_ADDRESS = re.compile(r"\[Message\] from [^\n:]{1,200}: ")
_COST = re.compile(
    r"Total running cost: \$(\d{1,9}\.\d+) \| Max budget: \$(\d+\.\d+) \| Current cost: \$\d+\.\d+, "
    r"prompt_tokens: (\d{1,12}), completion_tokens: (\d{1,12})(?!\S)"
)
_TOKENS = re.compile(r"prompt_tokens: (\d{1,12}), completion_tokens: (\d{1,12})(?!\S)")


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
    return isinstance(value, str) and records.is_log(value)


def split(value: Any, place: Place) -> Iterator[tuple[Any, Place]]:
    """MetaGPT adds every run of a day to one file."""
    if not detect(value):
        raise UserError(
            f"{place} is no MetaGPT log: it has no line such as 'TIME | INFO | metagpt.team:...'."
        )
    if not value.endswith(("\n", "]", "}", ".", "True")):
        raise UserError(f"{place} is cut off in the middle of a line. Copy it again, or remove that line.")
    runs: list[list[Entry]] = [[]]
    begun = False
    try:
        entries = list(records.entries(value))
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
        yield run, place.within(f"run {number}") if len(runs) > 1 else place


def read(entries: list[Entry], place: Place) -> Log:
    reader, digest = _Reader(), hashlib.sha256()
    for entry in entries:
        digest.update(f"{entry.time}{entry.text.rstrip()}".encode())
        try:
            reader.take(entry)
        except ValueError as error:
            cause = "it lacks a field, or has one of the wrong kind" if hasattr(error, "errors") else error
            raise UserError(
                f"{place}: the record '{entry.text[:15].strip()}' at {_clock(entry.time)} is damaged: {cause}. "
                "Copy the log again."
            ) from None
    if not reader.script.steps and not reader.bills:
        raise UserError(f"{place} records no work: no model call and no command.")
    case, firm = place.task(reader.task)
    ending = reader.finish()
    return Log(
        fingerprint=digest.hexdigest()[:16],
        case=case,
        firm_task=firm,
        contender=contender("metagpt", None),
        trial=reader.script.trial(ending, answer=reader.answer, **reader.totals()),
    )


def _clock(time: float) -> str:
    return f"{time // 3600 % 24:02.0f}:{time // 60 % 60:02.0f}:{time % 60:06.3f}"


class _Reader:
    def __init__(self) -> None:
        self.script = Script()
        self.task = self.answer = ""
        self.bills: list[Usage] = []
        self._running = 0.0
        self._idle = self._broke = False
        self._asking = deque[str | None]()
        self._unbilled: defaultdict[str | None, list[Usage]] = defaultdict(list)
        self._prompts: dict[str | None, str] = {}
        self._latest: dict[str, Step] = {}
        self._running_steps: dict[str, list[tuple[int, str]]] = {}

    def take(self, entry: Entry) -> None:
        self.script.at(entry.time)
        function, text = entry.function, entry.text
        if function == "aask":
            self._asked(text)
        elif function == "update_cost":
            self._billed(text)
        elif function == "publish_message":
            self._published(_Published.model_validate_json(text.partition(": ")[2].partition("\n")[0]))
        elif function == "_act" and text.startswith("Commands:"):
            listed = records.literal(text.removeprefix("Commands:").strip().partition("\n")[0])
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
            # Side questions have short system prompts of their own.
            self._prompts[name] = max(self._prompts.get(name, ""), records.system_prompt(messages), key=len)
        elif step.calls and not step.text:
            # A reply is not logged, but the agent's next prompt quotes it.
            quoted = records.latest_replies(messages, 5)
            own = next((text for text in quoted if all(call.name in text for call in step.calls)), "")
            step.text = own.partition("```json")[0] if "```json" in own else ""

    def _billed(self, text: str) -> None:
        if found := _COST.match(text):
            total, budget = float(found[1]), float(found[2])
            cost = total - self._running if total >= self._running else total
            self._running, self._broke = total, total >= budget
            usage = Usage(tokens_in=int(found[3]), tokens_out=int(found[4]), cost_usd=round(cost, 6))
        elif found := _TOKENS.match(text):
            usage = Usage(tokens_in=int(found[1]), tokens_out=int(found[2]))
        elif text.startswith("Total running cost"):
            raise ValueError("its figures cannot be read")
        else:
            return
        self.bills.append(usage)
        self._unbilled[self._asking.popleft() if self._asking else None].append(usage)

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
        self._charge(step, actor, None)
        return step

    def _charge(self, step: Step, *names: str | None) -> None:
        """A step also pays for the side questions around it, such as which language to answer in."""
        paid = [step.usage] if step.usage.tokens_in is not None else []
        paid += [usage for name in names for usage in self._unbilled.pop(name, ())]
        step.usage = Usage(**_summed(paid))

    def _commanded(self, commands: list[_Command]) -> None:
        step, actor = self._step(), self.script.scope.actor
        self._running_steps.pop(actor, None)
        calls = [ToolCall(id="", name=each.command_name, arguments=each.args or {}) for each in commands]
        self._running_steps[actor] = [(self.script.call(call, step), call.name) for call in calls]
        for call in calls:
            if call.name.endswith("reply_to_human") and isinstance(
                said := call.arguments.get("content"), str
            ):
                self.answer = said

    def _returned(self, block: str) -> None:
        """The commands of a step share one block. Those after a failure are never run."""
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
            self.script.returned(
                seq, output, not text.startswith("executed") or output.startswith("Traceback")
            )
            if end < 0:
                break
            position = end + 2

    def finish(self) -> Ending:
        for name in list(self._unbilled) if self.script.steps else ():
            self._charge(self._latest.get(name or ROOT) or self.script.steps[-1], name)
        last = self.script.steps[-1].calls if self.script.steps else []
        signed_off = any(call.name == "end" or call.name.endswith("reply_to_human") for call in last)
        if self._idle or (signed_off and not self._running_steps):
            return FINISHED
        return Ending("limit", "The team's budget was spent.") if self._broke else UNFINISHED

    def totals(self) -> dict[str, Any]:
        return _summed(self.bills) | {"model_calls": len(self.bills) or None}


def _summed(usages: list[Usage]) -> dict[str, Any]:
    parts = {
        name: [getattr(usage, name) for usage in usages] for name in ("tokens_in", "tokens_out", "cost_usd")
    }
    return {name: round(sum(each), 6) for name, each in parts.items() if each and None not in each}
