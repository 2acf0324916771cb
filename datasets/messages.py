"""Text from the lists that cells hold: chat messages as OpenAI and LangChain write them, and titled passages."""

from typing import Any

from bakeoff.datasets.calls import unpacked
from bakeoff.datasets.files.table import Row, Table

_ASKING = ("system", "developer", "user", "human")
_ANSWERING = ("assistant", "ai")
_AS_TURNS = "Write it as text, or as 'turns', each with a prompt and an answer."


def with_lists_read(values: list[Any]) -> list[Any]:
    """Reads the lists of messages that a spreadsheet's cells hold as text. Any other text stays."""
    return [
        read if type(value) is str and value[:1] == "[" and is_chat(read := unpacked(value)) else value
        for value in values
    ]


def is_chat(value: Any) -> bool:
    if isinstance(value, list) and len(value) == 1 and is_chat(value[0]):
        return True
    return isinstance(value, list) and bool(value) and all(_message(item) for item in value)


def prompt_in(items: list[Any], table: Table, row: Row) -> str:
    if len(items) > 1 and all(map(is_chat, items)):
        raise table.fault(row, f"the prompt is a list of several turns. {_AS_TURNS}")
    texts = []
    for item in items:
        if message := _message(item):
            if message[0] not in _ASKING:
                cause = "the prompt holds messages that are not the user's, which could give the answer away."
                raise table.fault(row, f"{cause} {_AS_TURNS}")
            text = _text(message[1])
        else:
            text = prompt_in(item, table, row) if is_chat(item) else _passage(item)
        if text is None:
            raise table.fault(row, "the prompt is a list, and not all of it is text. Write it as text.")
        texts.append(text.strip())
    return "\n\n".join(texts)


def keep_last_message(table: Table, column: str) -> None:
    """Replaces each chat in a column of answers with the text of its last message, which must be the assistant's."""
    for row, value in zip(table.rows, with_lists_read(table.values(column)), strict=True):
        if type(value) is list and is_chat(value):
            role, content = _message(value[-1]) or ("", None)
            if role not in _ANSWERING or (text := _text(content)) is None:
                raise table.fault(row, "the answer's messages do not end in the assistant's text. Add it.")
            row.cells[column] = text


def _message(item: Any) -> tuple[str, Any] | None:
    """The role and the content."""
    if isinstance(item, list) and len(item) == 2 and item[0] in (*_ASKING, *_ANSWERING):
        return item[0], item[1]
    if not isinstance(item, dict):
        return None
    inner = next((item[key] for key in ("kwargs", "data") if isinstance(item.get(key), dict)), item)
    # LangChain's own form ends its id with the message's class, such as HumanMessage.
    named = item["id"][-1] if isinstance(item.get("id"), list) and item["id"] else None
    role = inner.get("role") or inner.get("type") or named or item.get("type")
    return (
        (str(role).lower().removesuffix("message"), inner["content"]) if role and "content" in inner else None
    )


def _text(content: Any) -> str | None:
    parts = content if isinstance(content, list) else [content]
    texts = [part.get("text") if isinstance(part, dict) else part for part in parts]
    return "\n".join(map(str, texts)) if all(isinstance(text, str) for text in texts) else None


def _passage(item: Any) -> str | None:
    """Text, or a title with its text or sentences."""
    if isinstance(item, dict) and item.keys() == {"title", "text"}:
        item = [item["title"], item["text"]]
    if isinstance(item, list) and len(item) == 2 and isinstance(item[0], str):
        sentences = item[1] if isinstance(item[1], list) else [item[1]]
        if all(isinstance(sentence, str) for sentence in sentences):
            return f"{item[0]}: {' '.join(sentence.strip() for sentence in sentences)}"
    return item if isinstance(item, str) else None
