"""mini-swe-agent and Live-SWE-agent, which builds on it: a list of chat messages, bare or with `info`."""

import re
from collections import deque
from typing import Any, Literal

from pydantic import Field, StrictInt, field_validator, model_validator

from bakeoff.core.model import ToolCall, Usage
from bakeoff.core.record import fingerprint
from bakeoff.datasets.logs.endings import FINISHED, UNFINISHED, Ending, command_result, ended_by
from bakeoff.datasets.logs.log import Log, Place, contender
from bakeoff.datasets.logs.script import Script, Step
from bakeoff.datasets.logs.shapes import Amount, ChatMessage, ChatResponse, Shape, dig, dig_text, epoch
from bakeoff.datasets.logs.swe_agent import Info, bash_call

_FENCE = re.compile(r"```(?:bash|mswea_bash_command)[^\S\n]*\n")
_RAN = re.compile(r"\s*<returncode>(-?\d{1,9})</returncode>\n?")
_REFUSED = "Please always provide EXACTLY ONE action"
_SUBMITS = re.compile(r"COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT|MINI_SWE_AGENT_FINAL_OUTPUT")
_DIFF = re.compile(r"^(?:diff |--- |@@ )", re.MULTILINE)
_LIVE_SIGN = "tools you can create"


class _Action(Shape):
    command: str
    tool_call_id: str | None = None


class _Extra(Shape):
    response: ChatResponse | None = None
    cost: Amount | None = None
    timestamp: Any = None
    actions: list[_Action] | None = None
    returncode: StrictInt | None = None
    interrupt_type: str | None = None

    @field_validator("response", mode="before")
    @classmethod
    def _unless_text(cls, response: Any) -> Any:
        return None if isinstance(response, str) else response


class _Message(ChatMessage):
    role: Literal["system", "user", "assistant", "tool", "exit"]
    extra: _Extra = Field(default_factory=_Extra)

    @model_validator(mode="before")
    @classmethod
    def _from_responses_api(cls, item: Any) -> Any:
        if dig(item, "type") == "function_call_output":
            return item | {"role": "tool", "content": item.get("output")}
        if dig(item, "object") != "response" or not isinstance(item.get("output"), list):
            return item
        said = [each.get("content") for each in item["output"] if dig(each, "type") == "message"]
        extra = item["extra"] if isinstance(item.get("extra"), dict) else {}
        return {"role": "assistant", "content": said[0] if said else "", "extra": extra | {"response": item}}


class _Info(Info):
    config: Any = None


class _File(Shape):
    messages: list[_Message] = Field(min_length=1)
    info: _Info = Field(default_factory=_Info)
    instance_id: str | None = None


def detect(value: Any) -> bool:
    if isinstance(value, dict):
        named = (dig_text(value, "trajectory_format") or "").startswith("mini-swe-agent")
        return named or ("messages" in value and dig(value, "info", "model_stats") is not None)
    # Any chat is a list of messages, so look for one with this agent's own markers.
    texts = (dig_text(message, "content") or "" for message in value) if isinstance(value, list) else ()
    return any(_RAN.match(text) or text.startswith(_REFUSED) or _SUBMITS.search(text) for text in texts)


def read(value: Any, place: Place) -> Log:
    whole = {"messages": value} if isinstance(value, list) else value
    file = _File.model_validate(whole)
    script, info, agent = _script(file.messages), file.info, dig(file.info.config, "agent")
    task = next((message.content for message in file.messages if message.role == "user"), "")
    case, firm = place.task(_problem(task), file.instance_id)
    served = (each.extra.response.model for each in file.messages if each.extra.response)
    is_live = any(_LIVE_SIGN in each.content for each in file.messages[:4] if each.role != "assistant")
    return Log(
        fingerprint=fingerprint(whole["messages"]),
        case=case,
        firm_task=firm,
        contender=contender(
            "live-swe-agent" if is_live or _LIVE_SIGN in str(agent) else "mini-swe-agent",
            dig_text(info.config, "model", "model_name") or next(served, None),
            *(dig(agent, name) for name in ("system_template", "instance_template")),
            dig(info.config, "model", "model_kwargs", "temperature"),
        ),
        trial=script.trial(
            _ending(info.exit_status, script),
            # After an exception, the submission is its message.
            patch=info.submission if _DIFF.search(info.submission or "") else None,
            **dict(info.model_stats),
        ),
        config=info.config,
    )


def _script(messages: list[_Message]) -> Script:
    script, waiting, reminders = Script(), deque[int](), {""}
    for message, following in zip(messages, [*messages[1:], None], strict=True):
        extra = message.extra
        script.at(epoch(extra.timestamp) or epoch(extra.response and extra.response.created))
        if message.role == "assistant":
            text, calls = _actions(message, following)
            step = _step(script, text, message)
            waiting = deque(script.call(call, step) for call in calls)
        elif message.role == "system":
            script.prompted(message.content)
        elif extra.interrupt_type == "FormatError" or (script.steps and message.content.startswith(_REFUSED)):
            if extra.response:  # newer versions keep a refused reply only here
                _step(script, extra.response.message.content, message)
            script.noted(message.content, "violation")
        elif waiting:
            output, code, reminder = _output(message.content)
            code = extra.returncode if code is None else code
            script.returned(waiting.popleft(), *command_result(output, code))
            if reminder not in reminders:
                reminders.add(reminder)
                script.prompted(reminder, "user")
        elif message.role != "exit":
            script.said(message.content)
    return script


def _step(script: Script, text: str, message: _Message) -> Step:
    response, cost = message.extra.response or ChatResponse(), message.extra.cost
    usage = response.usage.to_usage(cost) if response.usage else Usage(cost_usd=cost)
    return script.step(text, message.reasoning_content or response.message.reasoning_content, usage)


def _actions(message: _Message, following: _Message | None) -> tuple[str, list[ToolCall]]:
    """The reply without its command, and the commands that were run."""
    prose, commands = _fenced(message.content)
    answer = following.content if following else ""
    if message.extra.actions is not None:
        commands = [action.command for action in message.extra.actions]
    elif message.tool_calls:
        return message.content, message.calls
    elif _RAN.match(answer) and len(commands) != 1:  # a set-up with its own way to mark the command
        prose, commands = "", [message.content]
    elif len(commands) != 1 or answer.startswith(_REFUSED):
        return message.content, []
    return message.content if message.tool_calls else prose, [bash_call(command) for command in commands]


def _fenced(text: str) -> tuple[str, list[str]]:
    prose, commands, position = [], [], 0
    while (opened := _FENCE.search(text, position)) and (end := text.find("\n```", opened.end() - 1)) >= 0:
        prose.append(text[position : opened.start()])
        commands.append(text[opened.end() : end].strip())
        position = end + 4
    return "".join([*prose, text[position:]]), commands


def _output(text: str) -> tuple[str, int | None, str]:
    """What the command printed, its exit code, and the reminder that some set-ups add every time."""
    if not (ran := _RAN.match(text)):
        return text, None, ""
    rest = text[ran.end() :]
    if not rest.startswith("<output>") or "</output>" not in rest:
        return rest, int(ran[1]), ""
    output, _, reminder = rest.removeprefix("<output>").rpartition("</output>")
    return output.removeprefix("\n"), int(ran[1]), reminder.strip()


def _problem(task: str) -> str:
    inside, closed, _ = task.partition("<pr_description>")[2].partition("</pr_description>")
    return inside.strip().removeprefix("Consider the following PR description:").strip() if closed else task


def _ending(status: str | None, script: Script) -> Ending:
    if status:
        return FINISHED if status == "Submitted" else ended_by(status)
    last = script.steps[-1].calls if script.steps else []
    return FINISHED if any(_SUBMITS.search(str(call.arguments)) for call in last) else UNFINISHED
