"""The `search` tool, over the user's documents or the bundled corpus. Nothing leaves the machine."""

import asyncio
import functools
import threading
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

import bm25s
import numpy as np
import snowballstemmer
from bm25s.stopwords import STOPWORDS_EN
from pydantic import JsonValue

from bakeoff.core.environment import Environment, EnvironmentContext, Tool
from bakeoff.core.errors import UserError
from bakeoff.core.words import words_in
from bakeoff.tools.search.passages import (
    QUERY,
    RESULTS,
    Passage,
    documents_at,
    listed,
    read_passages,
    text_argument,
    under_headings,
)
from bakeoff.tools.specs import tool_spec

_STOP_WORDS = frozenset(
    (*STOPWORDS_EN, "what", "which", "who", "when", "where", "how", "did", "does", "do", "s")
)
_LONGEST_WORD = 40

SPEC = tool_spec(
    "search", "Searches the documents, and returns the passages that match best.", 1, query=QUERY
)

_indexing = threading.Lock()


@functools.lru_cache(maxsize=200_000)
def _stem(word: str) -> str:
    # A stemmer keeps state while it works, so threads cannot share one.
    return str(snowballstemmer.stemmer("english").stemWord(word[:_LONGEST_WORD]))


def _terms(text: str) -> list[str]:
    return [_stem(word) for word in words_in(text) if word not in _STOP_WORDS]


class Index:
    """Ranks passages by BM25."""

    def __init__(self, passages: Sequence[Passage]) -> None:
        self._passages = passages
        self._ranker = bm25s.BM25()
        # The ranker refuses a passage without terms, so such a passage gets "-", which no query can match.
        terms = [_terms(f"{each.source} {each.text}") or ["-"] for each in passages]
        self._ranker.index(terms, show_progress=False)

    def search(self, query: str, most: int) -> list[Passage]:
        """The passages that share a term with the query, best first. Ties keep the order of the documents."""
        if not (known := [term for term in _terms(query) if term in self._ranker.vocab_dict]):
            return []
        scores = self._ranker.get_scores(known)
        return [self._passages[at] for at in np.argsort(-scores, kind="stable")[:most] if scores[at] > 0]

    async def call(self, arguments: dict[str, JsonValue]) -> str:
        return listed(self.search(text_argument(arguments, "query"), RESULTS))


def index_of(path: Path) -> Index:
    """The index of the documents at a path. It is cached until a document changes."""
    with _indexing:
        stats = ((file, file.stat()) for file in documents_at(path))
        return _built(path, tuple((file, stat.st_mtime_ns, stat.st_size) for file, stat in stats))


@functools.lru_cache(maxsize=4)
def _built(path: Path, versions: tuple[tuple[Path, int, int], ...]) -> Index:
    return Index(read_passages(path, [file for file, _, _ in versions]))


@functools.cache
def bundled_index() -> Index:
    corpus = Path(__file__).with_name("corpus.md").read_text("utf-8")
    # What comes before the first heading describes the corpus, and is not indexed.
    return Index([Passage(title, " ".join(text.split())) for title, text in under_headings(corpus) if title])


@asynccontextmanager
async def open_documents(
    settings: Mapping[str, JsonValue], context: EnvironmentContext
) -> AsyncIterator[Environment]:
    if not isinstance(path := settings.get("path"), str):
        raise UserError("Say which folder or file to search: --tool documents:PATH")
    yield Environment([Tool(SPEC, (await asyncio.to_thread(index_of, Path(path))).call)])


@asynccontextmanager
async def open_research(
    settings: Mapping[str, JsonValue], context: EnvironmentContext
) -> AsyncIterator[Environment]:
    yield Environment([Tool(SPEC, bundled_index().call)])
