"""The tables, as named migrations. A released migration is never edited: add another."""

from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sqlite_utils import Database

APPLICATION_ID = 0x42414B45  # "BAKE": tells our files from other programs'

_FIRST_TABLES = """
CREATE TABLE runs (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT UNIQUE,
    created TEXT NOT NULL,
    origin TEXT NOT NULL,
    dataset TEXT NOT NULL,
    primary_score TEXT NOT NULL,
    tag TEXT,
    note TEXT NOT NULL DEFAULT '',
    state TEXT NOT NULL,
    reason TEXT NOT NULL DEFAULT '',
    cases INTEGER NOT NULL DEFAULT 0,
    plan TEXT NOT NULL
);
CREATE TABLE contenders (
    run TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    label TEXT NOT NULL,
    id TEXT NOT NULL,
    agent TEXT NOT NULL,
    model TEXT,
    PRIMARY KEY (run, label)
);
CREATE TABLE cases (
    run TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    id TEXT NOT NULL,
    position INTEGER NOT NULL,
    key TEXT NOT NULL,
    labels TEXT NOT NULL,
    expected TEXT,
    prompt TEXT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (run, id)
);
CREATE UNIQUE INDEX cases_in_order ON cases (run, position);
CREATE TABLE trials (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    run TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    case_id TEXT NOT NULL,
    contender TEXT NOT NULL,
    repeat INTEGER NOT NULL,
    superseded INTEGER NOT NULL DEFAULT 0,
    status TEXT NOT NULL,
    score REAL,
    scores TEXT NOT NULL DEFAULT '{}',
    seconds REAL,
    waited REAL,
    first_token REAL,
    retries INTEGER,
    retry_seconds REAL,
    model_calls INTEGER,
    tool_calls INTEGER,
    tokens_in INTEGER,
    tokens_out INTEGER,
    cost_usd REAL,
    seed INTEGER,
    started TEXT,
    source TEXT,
    problem TEXT,
    actors TEXT NOT NULL DEFAULT '{}',
    answer TEXT,
    evidence TEXT NOT NULL DEFAULT '{}'
);
CREATE UNIQUE INDEX trials_latest ON trials (run, case_id, contender, repeat) WHERE NOT superseded;
CREATE INDEX trials_by_run ON trials (run, superseded, contender, status, score, tokens_in, tokens_out, cost_usd);
CREATE TABLE events (
    trial INTEGER NOT NULL REFERENCES trials (id) ON DELETE CASCADE,
    seq INTEGER NOT NULL,
    kind TEXT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (trial, seq)
);
CREATE TABLE scores (
    id INTEGER PRIMARY KEY,
    trial INTEGER NOT NULL REFERENCES trials (id) ON DELETE CASCADE,
    name TEXT NOT NULL,
    superseded INTEGER NOT NULL DEFAULT 0,
    state TEXT NOT NULL,
    value REAL,
    label TEXT,
    scorer TEXT NOT NULL,
    version TEXT NOT NULL,
    judge TEXT,
    created TEXT NOT NULL,
    reason TEXT NOT NULL,
    body TEXT NOT NULL
);
CREATE INDEX scores_by_trial ON scores (trial, name);
CREATE INDEX scores_by_category ON scores (name, trial, label) WHERE label IS NOT NULL AND NOT superseded;
CREATE TABLE measures (
    run TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    name TEXT NOT NULL,
    unit TEXT NOT NULL,
    better TEXT,
    summary TEXT NOT NULL,
    PRIMARY KEY (run, name)
);
CREATE TABLE commands (
    id INTEGER PRIMARY KEY,
    run TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    action TEXT NOT NULL,
    trial INTEGER
);
CREATE VIRTUAL TABLE transcripts USING fts5 (text)
"""


def m001_first_tables(db: "Database") -> None:
    db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    for statement in _FIRST_TABLES.split(";"):
        db.execute(statement)


_JUDGING_TABLES = """
CREATE TABLE judge_calls (
    id INTEGER PRIMARY KEY,
    run TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    key TEXT NOT NULL,
    judge TEXT NOT NULL,
    usable INTEGER NOT NULL,
    created TEXT NOT NULL,
    tokens_in INTEGER,
    tokens_out INTEGER,
    cost_usd REAL,
    seconds REAL,
    reply TEXT NOT NULL
);
CREATE INDEX judge_calls_by_key ON judge_calls (key);
CREATE INDEX judge_calls_by_run ON judge_calls (run);
CREATE TABLE ratings (
    id INTEGER PRIMARY KEY,
    trial INTEGER NOT NULL REFERENCES trials (id) ON DELETE CASCADE,
    name TEXT NOT NULL,
    rater TEXT NOT NULL,
    rating INTEGER CHECK (rating BETWEEN 1 AND 5),
    comment TEXT NOT NULL,
    created TEXT NOT NULL
);
CREATE INDEX ratings_by_trial ON ratings (trial)
"""


def m002_judge_calls_and_ratings(db: "Database") -> None:
    for statement in _JUDGING_TABLES.split(";"):
        db.execute(statement)


def m003_imports(db: "Database") -> None:
    db.execute(
        "CREATE TABLE imports (trial INTEGER PRIMARY KEY REFERENCES trials (id) ON DELETE CASCADE, "
        "fingerprint TEXT NOT NULL, task TEXT)"
    )
    db.execute("CREATE INDEX imports_by_fingerprint ON imports (fingerprint)")


def m004_replies(db: "Database") -> None:
    replies = db.table("replies").create(
        {"key": str, "run": str, "reply": str}, pk="key", not_null={"run", "reply"}
    )
    replies.create_index(["run"])


MIGRATIONS: list[Callable[["Database"], None]] = [
    m001_first_tables,
    m002_judge_calls_and_ratings,
    m003_imports,
    m004_replies,
]
"""In order. Each is recorded under its function's name."""
