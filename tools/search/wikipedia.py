"""Tools that search and read Wikipedia through the MediaWiki Action API, following its etiquette rules."""

import asyncio
import os
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any
from weakref import WeakValueDictionary

from pydantic import JsonValue

from bakeoff.core.environment import Environment, EnvironmentContext, Tool
from bakeoff.core.errors import ProviderError, ToolError, UserError
from bakeoff.core.text import encodable, one_line
from bakeoff.tools.search.passages import LONGEST, QUERY, RESULTS, Passage, listed, split, text_argument
from bakeoff.tools.specs import INTEGER, TEXT, tool_spec
from bakeoff.tools.web_cache import Page, WebCache, base_url

ADDRESS, CONTACT = "WIKIPEDIA_URL", "WIKIPEDIA_CONTACT"
SEARCH = tool_spec(
    "wikipedia_search", "Searches Wikipedia, and returns how the best articles begin.", 1, query=QUERY
)
_PART = INTEGER | {"description": "From 1."}
READ = tool_spec("wikipedia_read", "Returns one part of a Wikipedia article.", 1, title=TEXT, part=_PART)

_DAYS = 30
_COMMON = {"action": "query", "format": "json", "formatversion": "2", "maxlag": "5", "prop": "extracts"}
_BUSY = ("maxlag", "ratelimited", "cirrussearch-too-busy-error")
_ASKED_BADLY = ("invalidtitle", "cirrussearch-parse", "cirrussearch-query", "cirrussearch-regex-syntax")

_turns: WeakValueDictionary[int, asyncio.Lock] = WeakValueDictionary()


class Wikipedia(Environment):
    def __init__(self, web: WebCache, url: str, contact: str) -> None:
        super().__init__([Tool(SEARCH, self._search), Tool(READ, self._read)])
        self._web, self._url = web, url
        self._headers = {"user-agent": f"bakeoff/{version('bakeoff')} ({contact}) httpx/{version('httpx')}"}

    async def _search(self, arguments: dict[str, JsonValue]) -> str:
        query = text_argument(arguments, "query")
        pages = await self._pages(generator="search", gsrsearch=query, gsrlimit=str(RESULTS), exintro="1")
        # The API returns search results unordered, each with its rank in `index`.
        ranked = sorted(pages, key=lambda page: page.get("index", 0))
        return listed(
            [Passage(_text(page, "title"), next(split(_text(page, "extract")), "")) for page in ranked]
        )

    async def _read(self, arguments: dict[str, JsonValue]) -> str:
        title, part = text_argument(arguments, "title"), arguments.get("part") or 1
        if "|" in title:
            raise ToolError("Give one title, without |.")
        page = next(iter(await self._pages(titles=title, redirects="1")), {})
        if not (parts := list(split(_text(page, "extract"), 2 * LONGEST))):
            raise ToolError(f"There is no article '{title}'. Search for its title.")
        if not isinstance(part, int) or not 1 <= part <= len(parts):
            raise ToolError(f"Give a part from 1 to {len(parts)}.")
        return f"[{_text(page, 'title')}, part {part} of {len(parts)}] {parts[part - 1]}"

    async def _pages(self, **asked: str) -> list[dict[str, Any]]:
        params = {**_COMMON, "explaintext": "1", **asked}

        async def ask() -> list[dict[str, Any]]:
            # One request at a time across all trials. A pause that the server asks for holds them all.
            async with _turns.setdefault(id(asyncio.get_running_loop()), asyncio.Lock()):
                page = await self._web.request(self._url, params=params, headers=self._headers, busy=_is_busy)
            return _pages_in(page)

        pages: list[dict[str, Any]] = await self._web.remembered([self._url, params], ask)
        return pages


def _text(page: Mapping[str, Any], name: str) -> str:
    return encodable(str(page.get(name) or ""))


def _fault(page: Page) -> dict[str, Any]:
    fault = reply.get("error") if isinstance(reply := page.json(), dict) else None
    return fault if isinstance(fault, dict) else {}


def _is_busy(page: Page) -> bool:
    """Whether the server asks us to wait. MediaWiki sends these errors with status 200."""
    return _fault(page).get("code") in _BUSY


def _pages_in(page: Page) -> list[dict[str, Any]]:
    if fault := _fault(page):
        said = one_line(_text(fault, "info") or _text(fault, "code"), 240)
        if _text(fault, "code").startswith(_ASKED_BADLY):
            raise ToolError(said)
        raise ProviderError(f"Wikipedia refused the request: {said}")
    match page.status, page.json():
        case 200, {"query": {"pages": [*pages]}} if all(isinstance(each, dict) for each in pages):
            # Warnings do not stop a query, and one for an unknown `prop` leaves every article empty.
            if "warnings" in page.json() and not any(
                "extract" in each or "missing" in each for each in pages
            ):
                raise ProviderError(
                    f"The wiki at {ADDRESS} gave no text. It needs the TextExtracts extension."
                )
            return pages
        case 200, {"batchcomplete": True}:
            return []
    raise ProviderError(
        f"Wikipedia did not answer as its API does (status {page.status}). Check {ADDRESS} and {CONTACT}."
    )


@asynccontextmanager
async def open_wikipedia(
    settings: Mapping[str, JsonValue], context: EnvironmentContext
) -> AsyncIterator[Environment]:
    contact = os.environ.get(CONTACT, "").strip()
    if not (contact and contact.isascii() and contact.isprintable()):
        raise UserError(
            f"Wikipedia asks every program for a way to reach its user. Set {CONTACT} to your e-mail address "
            "or web page, in ASCII. It is sent with each request."
        )
    base = base_url(ADDRESS, "https://en.wikipedia.org")
    async with WebCache("wikipedia", "Wikipedia", _DAYS) as web:
        yield Wikipedia(web, base if base.endswith("/api.php") else f"{base}/w/api.php", contact)
