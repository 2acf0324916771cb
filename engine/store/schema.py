"""The tables and views, as named migrations. A released migration is never edited: add another."""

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


_VIEWS = {
    "current_trials": """
SELECT t.id, t.run, r.dataset, t.case_id, t.contender, k.agent, k.model, t.repeat, t.status, t.score,
    (SELECT label FROM scores WHERE trial = t.id AND name = 'cause' AND NOT superseded) AS cause,
    t.seconds, t.model_calls, t.tool_calls, t.tokens_in, t.tokens_out, t.cost_usd,
    c.labels, c.prompt, c.expected, t.answer, t.problem
FROM trials t
JOIN runs r ON r.id = t.run
LEFT JOIN contenders k ON k.run = t.run AND k.label = t.contender
LEFT JOIN cases c ON c.run = t.run AND c.id = t.case_id
WHERE t.superseded = 0""",
    "current_scores": """
SELECT s.trial, t.run, t.case_id, t.contender, t.repeat,
    s.name, s.state, s.value, s.label, s.scorer, s.judge, s.reason
FROM trials t JOIN scores s ON s.trial = t.id
WHERE t.superseded = 0 AND NOT s.superseded""",
    "contender_totals": """
SELECT k.run, r.dataset, k.label AS contender, k.agent, k.model, r.primary_score,
    (SELECT avg(score) FROM (
        SELECT avg(score) AS score FROM trials
        WHERE run = k.run AND superseded = 0 AND contender = k.label GROUP BY case_id
    )) AS mean_score,
    count(t.id) AS trials, count(t.score) AS scored, count(iif(t.status = 'error', 1, NULL)) AS errors,
    sum(t.seconds) AS seconds, sum(t.tokens_in) AS tokens_in, sum(t.tokens_out) AS tokens_out,
    sum(t.cost_usd) AS cost_usd
FROM contenders k
JOIN runs r ON r.id = k.run
LEFT JOIN trials t ON t.run = k.run AND t.superseded = 0 AND t.contender = k.label
GROUP BY k.run, k.label""",
    "tool_calls": """
SELECT e.trial, t.run, t.case_id, t.contender, t.repeat, t.score, e.seq,
    json_extract(e.body, '$.actor') AS actor,
    json_extract(e.body, '$.call.name') AS tool,
    json_extract(e.body, '$.call.arguments') AS arguments,
    json_extract(returned.body, '$.text') AS result,
    json_extract(returned.body, '$.failed') AS failed,
    json_extract(returned.body, '$.seconds') AS seconds
FROM trials t
JOIN events e ON e.trial = t.id AND e.kind = 'tool_called'
LEFT JOIN events returned ON returned.trial = t.id AND returned.seq = (
    SELECT seq FROM events
    WHERE trial = t.id AND seq > e.seq AND kind = 'tool_returned' AND json_extract(body, '$.call') = e.seq
    ORDER BY seq LIMIT 1
)
WHERE t.superseded = 0""",
}
"""For people who query the file themselves. bakeoff reads only the tables."""


def m005_views(db: "Database") -> None:
    """Not released yet, so further changes go here, above the views: `db.table(...).add_column(...)`."""
    db.table("files").create(
        {"run": str, "hash": str, "text": str}, pk=("run", "hash"), not_null={"run", "hash", "text"}
    )
    for name, select in _VIEWS.items():
        db.create_view(name, select.strip())


def m006_marks(db: "Database") -> None:
    db.execute(
        "CREATE TABLE marks (id INTEGER PRIMARY KEY, "
        "trial INTEGER NOT NULL REFERENCES trials (id) ON DELETE CASCADE, correct INTEGER CHECK (correct IN (0, 1)), "
        "cause TEXT NOT NULL, note TEXT NOT NULL, created TEXT NOT NULL)"
    )
    db.table("marks").create_index(["trial"])
    db.execute("CREATE INDEX scores_by_people ON scores (name) WHERE scorer = 'person' AND NOT superseded")


MIGRATIONS: list[Callable[["Database"], None]] = [
    m001_first_tables,
    m002_judge_calls_and_ratings,
    m003_imports,
    m004_replies,
    m005_views,
    m006_marks,
]
"""In order. Each is recorded under its function's name."""
