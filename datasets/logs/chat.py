"""Plain lists of chat messages, bare or as the `messages` of an object. A file may hold many."""

from collections.abc import Iterator
from typing import Any

from pydantic import StrictInt

from bakeoff.core.errors import UserError
from bakeoff.core.model import ToolCall
from bakeoff.core.record import fingerprint
from bakeoff.datasets.logs.endings import FINISHED, UNFINISHED
from bakeoff.datasets.logs.log import Log, Place, case_of_prompt, contender
from bakeoff.datasets.logs.messages import Messages, langchain_message, take_call
from bakeoff.datasets.logs.script import Script
from bakeoff.datasets.logs.shapes import ChatUsage, dig


class _Chat(Messages):
    task_id: str | StrictInt | None = None
    model: str | None = None
    usage: ChatUsage | None = None


def _is_chat(value: Any) -> bool:
    """Messages without a reply are a prompt, as datasets hold them. With a `response`, they are one call's."""
    if dig(value, "response") is not None:
        return False
    messages = value.get("messages") if isinstance(value, dict) else value
    return isinstance(messages, list) and any(map(_is_reply, messages))


def _is_reply(message: Any) -> bool:
    kind = langchain_message(message).get("type") or dig(message, "type")
    return dig(message, "role") == "assistant" or kind in ("function_call", "ai")


def _are_chats(value: Any) -> bool:
    return isinstance(value, list) and any(map(_is_chat, value))


def detect(value: Any) -> bool:
    return _is_chat(value) or _are_chats(value)


def split(value: Any, place: Place) -> Iterator[tuple[Any, Place]]:
    if _are_chats(value):
        yield from ((each, place.within(f"chat {number}")) for number, each in enumerate(value, 1))
    else:
        yield value, place


def read(value: Any, place: Place) -> Log:
    chat = _Chat.model_validate({"messages": value} if isinstance(value, list) else value)
    script, waiting, messages = Script(), list[tuple[int, ToolCall]](), chat.joined()
    asked: list[str] = []
    for message in messages:
        for result in message.results:
            if seq := take_call(waiting, result.id):
                script.returned(seq, result.text, result.failed)
            else:
                script.noted(result.text)
        if message.role == "assistant":
            usage = message.usage and message.usage.to_usage(None)
            step = script.step(message.content, message.reasoning_content, usage or None)
            waiting = [(script.call(call, step), call) for call in message.calls]
        elif message.role == "system":
            script.prompted(message.content)
        elif message.content:
            asked += [] if script.steps else [message.content]
            script.said(message.content)
    if not script.steps:
        raise UserError(f"{place} has no message with the role assistant, so it records no work.")
    prompt, stated = "\n\n".join(asked), None if chat.task_id is None else str(chat.task_id)
    case, firm = (case_of_prompt(prompt), False) if place.part and not stated else place.task(prompt, stated)
    totals = chat.usage.to_usage(None).model_dump(include={"tokens_in", "tokens_out"}) if chat.usage else {}
    return Log(
        # Short chats are often equal word for word, and each is still an attempt of its own.
        fingerprint=fingerprint(value, place.part and (place.name, place.part)),
        case=case,
        firm_task=firm,
        contender=contender(place.name if place.part else "chat", chat.model),
        trial=script.trial(UNFINISHED if script.steps[-1].calls else FINISHED, **totals),
    )
