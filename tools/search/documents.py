"""The `search` tool, over the user's documents or the bundled corpus. Nothing leaves the machine."""

import asyncio
import functools
import threading
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from pathlib import Path

from pydantic import JsonValue

from bakeoff.core.environment import Environment, EnvironmentContext, Tool
from bakeoff.core.errors import UserError
from bakeoff.tools.search.index import Index
from bakeoff.tools.search.passages import Passage, documents_at, read_passages, under_headings
from bakeoff.tools.search.results import RESULTS, listed, search_spec, text_argument

SPEC = search_spec("search", "Searches the documents, and returns the passages that match best.")

_indexing = threading.Lock()


def index_of(path: Path) -> Index:
    """Built once, and again only when a document has changed."""
    with _indexing:
        stats = ((file, file.stat()) for file in documents_at(path))
        return _built(path, tuple((file, stat.st_mtime_ns, stat.st_size) for file, stat in stats))


@functools.lru_cache(maxsize=4)
def _built(path: Path, versions: tuple[tuple[Path, int, int], ...]) -> Index:
    return Index(read_passages(path, [file for file, _, _ in versions]))


@functools.cache
def bundled_index() -> Index:
    corpus = Path(__file__).with_name("corpus.md").read_text("utf-8")
    # What comes before the first heading is about the corpus, and no part of it.
    return Index([Passage(title, " ".join(text.split())) for title, text in under_headings(corpus) if title])


def _searching(index: Index) -> Environment:
    async def search(arguments: dict[str, JsonValue]) -> str:
        return listed(index.search(text_argument(arguments, "query"), RESULTS))

    return Environment([Tool(SPEC, search)])


@asynccontextmanager
async def open_documents(
    settings: Mapping[str, JsonValue], context: EnvironmentContext
) -> AsyncIterator[Environment]:
    if not isinstance(path := settings.get("path"), str):
        raise UserError("Say which folder or file to search: --tool documents:PATH")
    yield _searching(await asyncio.to_thread(index_of, Path(path)))


@asynccontextmanager
async def open_research(
    settings: Mapping[str, JsonValue], context: EnvironmentContext
) -> AsyncIterator[Environment]:
    yield _searching(bundled_index())
