"""Files in the layout of SQuAD: articles, their paragraphs, and questions about each paragraph."""

import re
from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError

from bakeoff.core.decoding import read_text
from bakeoff.core.errors import UserError

_LAYOUT = re.compile(r'\s*+\{.{0,2000}?"data"\s*+:\s*+\[\s*+\{.{0,2000}?"paragraphs"\s*+:\s*+\[', re.DOTALL)


class _Part(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, defer_build=True)


class Answer(_Part):
    text: str


class Question(_Part):
    id: str = ""
    question: str
    answers: tuple[Answer, ...] = ()
    is_impossible: bool = False


class Paragraph(_Part):
    context: str
    qas: tuple[Question, ...] = ()


class Article(_Part):
    title: str = ""
    paragraphs: tuple[Paragraph, ...]


class _File(_Part):
    data: tuple[Article, ...]


def is_squad(value: object) -> bool:
    """Whether parsed JSON has SQuAD's layout."""
    articles = value.get("data") if isinstance(value, dict) else None
    first = articles[0] if isinstance(articles, list) and articles else None
    return isinstance(first, dict) and isinstance(first.get("paragraphs"), list)


def read_articles(path: Path) -> tuple[Article, ...] | None:
    """The file's articles, or None if it does not begin like a SQuAD file."""
    if not _LAYOUT.match(text := read_text(path)):
        return None
    try:
        return _File.model_validate_json(text).data
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"]))
        raise UserError(
            f"{path} begins like a SQuAD file, but cannot be read{f' at {place}' if place else ''}: "
            f"{fault['msg']}. Correct it there."
        ) from None


def is_json(path: Path) -> bool:
    return path.name.lower().endswith((".json", ".json.gz"))
