"""Parsing the Runs screen's filter line, such as `agent:react status:error difficulty=hard wrong refund`."""

import shlex
from typing import Any, get_args

from bakeoff.core.errors import UserError, suggest
from bakeoff.core.trial import Status
from bakeoff.engine.store.filters import Filter

HINT = "words in transcripts, wrong, marked, cause: agent: model: dataset: status: case: LABEL=VALUE"
WRONG = "wrong"
_FIELDS = ("agent", "contender", "model", "dataset", "case", "cause")
_STATUSES: tuple[Status, ...] = get_args(Status)


def parse(query: str) -> Filter:
    """Any word that is not a filter is searched for in the transcripts."""
    fields: dict[str, Any] = {"statuses": (), "labels": ()}
    words = []
    for word in _split(query):
        name, colon, value = word.partition(":")
        label, equals, wanted = word.partition("=")
        if word in (WRONG, "marked"):
            fields[word] = True
        elif colon and name in _FIELDS:
            fields[name] = value or None
        elif colon and name == "status":
            fields["statuses"] += _statuses(value)
        elif equals and wanted and label[:1].isalpha():
            fields["labels"] += ((label, wanted),)
        else:
            words.append(word)
    return Filter(**fields, text=" ".join(words))


def _split(query: str) -> list[str]:
    lexer = shlex.shlex(query, posix=True)
    lexer.whitespace_split, lexer.quotes, lexer.escape, lexer.commenters = True, '"', "", ""
    try:
        return list(lexer)
    except ValueError:  # the closing quotation mark has not been typed yet
        return query.replace('"', " ").split()


def _statuses(start: str) -> tuple[Status, ...]:
    if found := tuple(status for status in _STATUSES if status.startswith(start)):
        return found
    raise UserError(
        f"There is no status '{start}'.{suggest(start, _STATUSES)} Known: {', '.join(_STATUSES)}."
    )
