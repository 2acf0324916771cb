"""Keeps a model's thinking, so that it can go back to the server with the replies that it led to."""

from collections.abc import Hashable

from bakeoff.core.model import Message, Reply, Request, Thought

_MOST_KEPT = 4096


class Thoughts:
    """Agents pass on only a reply's text and calls, so those identify it when it comes back."""

    def __init__(self) -> None:
        self._kept: dict[Hashable, Thought] = {}

    def keep(self, request: Request, reply: Reply) -> None:
        if request.messages and (reply.thinking or reply.native_thought):
            thought = Thought(text=reply.thinking, native=reply.native_thought)
            self._kept[_key(request.messages[-1], reply)] = thought
            if len(self._kept) > _MOST_KEPT:
                del self._kept[next(iter(self._kept))]

    def add_to(self, request: Request) -> Request:
        if not self._kept:
            return request
        messages = list(request.messages)
        for position, message in enumerate(messages[1:], 1):
            if message.role == "assistant" and (key := _key(messages[position - 1], message)) in self._kept:
                # Moved to the end, so that a long trial's first thoughts outlast those of finished trials.
                thought = self._kept[key] = self._kept.pop(key)
                messages[position] = message.model_copy(update={"thought": thought})
        return request.model_copy(update={"messages": tuple(messages)})


def _key(before: Message, reply: Message | Reply) -> Hashable:
    return frozenset(call.id for call in reply.calls) or (before.call_id, before.text, reply.text.strip())
