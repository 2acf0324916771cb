"""Telling `<think>` from the answer while a reply streams, wherever the chunks happen to break."""

from typing import Literal

OPEN, CLOSE = "<think>", "</think>"
Piece = tuple[Literal["thinking", "text"], str]


class ThinkSplitter:
    """Only a tag that opens the reply starts thinking: later on, the model is writing about the tag."""

    def __init__(self) -> None:
        self._state: Literal["start", "thinking", "after", "text"] = "start"
        self._held = ""

    def feed(self, chunk: str) -> list[Piece]:
        if self._state == "text":
            return [("text", chunk)]
        text, self._held = self._held + chunk, ""
        if self._state == "thinking":
            return self._think(text)
        opening = text.lstrip()
        if opening.startswith(OPEN):
            self._state = "thinking"
            return self._think(opening.removeprefix(OPEN))
        if OPEN.startswith(opening):
            self._held = text
            return []
        text = opening if self._state == "after" else text
        self._state = "text"
        return [("text", text)]

    def flush(self) -> list[Piece]:
        """What was held back because it might have become a tag."""
        held, self._held = self._held, ""
        if self._state == "thinking":
            return [("thinking", held)] if held else []
        held = held.lstrip() if self._state == "after" else held
        return [("text", held)] if held else []

    def _think(self, text: str) -> list[Piece]:
        thought, closed, rest = text.partition(CLOSE)
        if closed:
            self._state = "after"
        elif (tag := text.rfind("<")) >= 0 and CLOSE.startswith(text[tag:]):
            thought, self._held = text[:tag], text[tag:]
        pieces: list[Piece] = [("thinking", thought)] if thought else []
        return pieces + self.feed(rest) if closed else pieces


def split_unopened(text: str) -> tuple[str, str]:
    """Thinking and answer, for chat templates that put the opening tag in the prompt."""
    thought, closed, answer = text.partition(CLOSE)
    return (thought, answer.lstrip()) if closed and OPEN not in thought else ("", text)
