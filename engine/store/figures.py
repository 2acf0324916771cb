"""Reads a whole run's results in bulk, for comparisons and exports."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from pydantic_core import from_json

from bakeoff.core.events import ROOT, NoteTopic
from bakeoff.core.trial import Status
from bakeoff.engine.store.connection import Queries, to_json
from bakeoff.engine.store.marks import PERSON
from bakeoff.engine.store.trials import RESULTS

_SCORES = "FROM scores WHERE trial IN (SELECT value FROM json_each(?)) AND name = ?"
_LATEST = "FROM scores WHERE trial = t.id AND NOT superseded"
_EXPORTED = {
    "trial": "t.id",
    "case": "c.id",
    **{name: f"c.{name}" for name in ("prompt", "expected", "labels")},
    **{name: f"t.{name}" for name in ("contender", "repeat", "scores", *RESULTS)},
    "extracted": f"(SELECT json_extract(body, '$.details.extracted') {_LATEST} AND name = 'correct')",
    "cause": f"(SELECT label {_LATEST} AND name = 'cause')",
}
"""The fields of an exported row, each with its SQL."""
_SINGLE_ACTOR = re.compile(rf'{{("{ROOT}": ?{{[^{{}}]*}})?}}')


class Columns(NamedTuple):
    """One contender's trials, a sequence per field."""

    ids: Sequence[int] = ()
    cases: Sequence[str] = ()
    statuses: Sequence[Status] = ()
    seconds: Sequence[float | None] = ()
    first_token: Sequence[float | None] = ()
    tokens_in: Sequence[int | None] = ()
    tokens_out: Sequence[int | None] = ()
    cost_usd: Sequence[float | None] = ()
    scores: Sequence[dict[str, float | None]] = ()
    actors: Sequence[dict[str, dict[str, Any]]] = ()
    """Each actor's `Spend`. Empty for a contender that always acted alone."""


class CaseKey(NamedTuple):
    id: str
    key: str
    labels: dict[str, str]


class Figures(Queries):
    def columns(self, run: str, contender: str) -> Columns:
        # Selecting the ids first lets SQLite read the rows in their stored order, without sorting them.
        rows = self._db.read(
            "SELECT id, case_id, status, seconds, first_token, tokens_in, tokens_out, cost_usd, scores, actors "
            "FROM trials WHERE id IN (SELECT id FROM trials WHERE run = ? AND superseded = 0 AND contender = ?) "
            "ORDER BY id",
            (run, contender),
        )
        if not rows:
            return Columns()
        *plain, scores, actors = zip(*rows, strict=True)
        alone = all(map(_SINGLE_ACTOR.fullmatch, actors))
        return Columns._make((*plain, _parsed(scores), () if alone else _parsed(actors)))

    def thinking_tokens(self, trials: Sequence[int]) -> int | None:
        """The agents' total in these trials. None if no reply counts them apart."""
        sql = (
            "SELECT sum(json_extract(body, '$.reply.usage.tokens_thinking')) FROM events "
            "WHERE trial IN (SELECT value FROM json_each(?)) AND kind = 'model_replied' "
            "AND json_extract(body, '$.billed') IS NOT 0"
        )
        total: int | None = self._db.read(sql, (to_json(trials),))[0][0]
        return total

    def case_keys(self, run: str) -> list[CaseKey]:
        """The id, key and labels of a run's cases, in order. Cases with the same labels share one dict."""
        rows = self._db.read("SELECT id, key, labels FROM cases WHERE run = ? ORDER BY position", (run,))
        labels = {text: from_json(text) for text in {row[2] for row in rows}}
        return [CaseKey(case, key, labels[text]) for case, key, text in rows]

    def case_setups(self, run: str) -> dict[str, str]:
        """By case key, the other settings that affect a case's result. The text is only meant to be compared."""
        sql = (
            "SELECT key, json_extract(body, '$.instructions', '$.environment', '$.tolerance', '$.calls') "
            "FROM cases WHERE run = ?"
        )
        return dict(self._db.read(sql, (run,)))

    def categories(self, trials: Sequence[int], name: str) -> dict[int, str]:
        """The label of a category score, by trial."""
        sql = f"SELECT trial, label {_SCORES} AND label IS NOT NULL AND NOT superseded"
        return dict(self._db.read(sql, (to_json(trials), name)))

    def unscored(self, trials: Sequence[int], name: str) -> list[int]:
        """The trials to which this score applies, but could not be given."""
        sql = f"SELECT trial {_SCORES} AND state = 'unscored' AND NOT superseded"
        return [trial for (trial,) in self._db.read(sql, (to_json(trials), name))]

    def details(self, trials: Sequence[int], name: str) -> dict[int, dict[str, Any]]:
        """The details of a score, by trial, where it has any."""
        sql = f"SELECT trial, body {_SCORES} AND NOT superseded AND body != '{{}}'"
        bodies = dict(self._db.read(sql, (to_json(trials), name)))
        parsed = zip(bodies, _parsed(bodies.values()), strict=True)
        return {trial: body["details"] for trial, body in parsed if "details" in body}

    def judged(self, trials: Sequence[int], name: str, judge: str) -> dict[int, float | None]:
        """The latest value that this judge gave, by trial, even if another judge came after it."""
        sql = f"SELECT trial, value {_SCORES} AND judge = ? ORDER BY id"
        return dict(self._db.read(sql, (to_json(trials), name, judge)))

    def scored_by(self, trials: Sequence[int], name: str) -> list[tuple[str, str, str | None]]:
        """Each scorer, version and judge behind the latest values of a score."""
        sql = f"SELECT DISTINCT scorer, version, judge {_SCORES} AND NOT superseded AND value IS NOT NULL"
        return self._db.read(f"{sql} AND scorer != ?", (to_json(trials), name, PERSON))

    def overruled(self, trials: Sequence[int], name: str) -> list[bool]:
        """For each of these trials whose score a person set, whether a scorer had given another value."""
        # Marks are few, so reading them all through their index is faster than looking each trial up.
        sql = "SELECT trial, json_extract(body, '$.details.scorer_value') != value FROM scores"
        marked = dict(
            self._db.read(f"{sql} WHERE scorer = '{PERSON}' AND NOT superseded AND name = ?", (name,))
        )
        return [bool(marked[trial]) for trial in trials if trial in marked]

    def corrected_cases(self, run: str) -> list[str]:
        sql = "SELECT id FROM cases WHERE run = ? AND instr(body, 'uncorrected_key\":\"')"
        return [case for (case,) in self._db.read(sql, (run,))]

    def with_reference_calls(self, trials: Sequence[int]) -> list[int]:
        rows = self._db.read(
            "SELECT t.id FROM trials t JOIN cases c ON c.run = t.run AND c.id = t.case_id "
            "WHERE t.id IN (SELECT value FROM json_each(?)) AND (json_type(c.body, '$.calls') = 'array' OR EXISTS "
            "(SELECT 1 FROM json_each(c.body, '$.followups') f WHERE json_type(f.value, '$.calls') = 'array'))",
            (to_json(trials),),
        )
        return [trial for (trial,) in rows]

    def failed_calls(self, trials: Sequence[int]) -> list[tuple[int, str]]:
        """The trial and the tool of each call that failed."""
        return self._db.read(
            "SELECT e.trial, json_extract(called.body, '$.call.name') FROM events e CROSS JOIN events called "
            "ON called.trial = e.trial AND called.seq = json_extract(e.body, '$.call') "
            "WHERE e.trial IN (SELECT value FROM json_each(?)) AND e.kind = 'tool_returned' "
            "AND json_extract(e.body, '$.failed') AND called.kind = 'tool_called'",
            (to_json(trials),),
        )

    def failed_checks(self, trials: Sequence[int]) -> list[tuple[int, str]]:
        """The trial and the name of each check of its case that failed, except for lack of any answer."""
        return self._db.read(
            "SELECT trial, json_extract(c.value, '$.check') AS what FROM scores, "
            "json_each(body, '$.details.checks') c WHERE trial IN (SELECT value FROM json_each(?)) "
            "AND name = 'correct' AND NOT superseded AND c.type = 'object' "
            "AND json_extract(c.value, '$.passed') = 0 AND what IS NOT NULL "
            "AND json_extract(c.value, '$.reason') NOT LIKE 'No answer:%'",
            (to_json(trials),),
        )

    def notes(self, trials: Sequence[int], topics: Sequence[NoteTopic]) -> list[tuple[NoteTopic, str]]:
        """The topic and text of each different note in these trials."""
        return self._db.read(
            "SELECT DISTINCT json_extract(body, '$.topic') AS topic, json_extract(body, '$.text') FROM events "
            "WHERE trial IN (SELECT value FROM json_each(?)) AND kind = 'noted' "
            "AND topic IN (SELECT value FROM json_each(?))",
            (to_json(trials), to_json(topics)),
        )

    def export_rows(self, run: str) -> Iterator[dict[str, Any]]:
        """Every trial with its case, in the order of the cases, one at a time."""
        rows = self._db.stream(
            f"SELECT {', '.join(_EXPORTED.values())} "
            "FROM cases c CROSS JOIN trials t ON t.run = c.run AND t.case_id = c.id AND NOT t.superseded "
            "WHERE c.run = ? ORDER BY c.position, t.contender, t.repeat",
            (run,),
        )
        for row in rows:
            fields = dict(zip(_EXPORTED, row, strict=True))
            yield fields | {name: from_json(fields[name]) for name in ("labels", "scores")}

    def label_names(self, run: str) -> list[str]:
        sql = "SELECT DISTINCT l.key FROM cases c, json_each(c.labels) l WHERE c.run = ? ORDER BY 1"
        return [name for (name,) in self._db.read(sql, (run,))]


def _parsed(texts: Iterable[str]) -> list[Any]:
    """Parse many JSON texts in one call, which is several times faster than a call for each."""
    values: list[Any] = from_json(f"[{','.join(texts)}]")
    return values
