"""What the web says about a real venue and a diet, through the user's SearXNG."""

from bakeoff.core.errors import ProviderError
from bakeoff.core.text import encodable, one_line
from bakeoff.tools.venues.places import Diet, Venue
from bakeoff.tools.web_cache import Page, WebCache, base_url

VARIABLE = "SEARXNG_URL"
_RESULTS = 3


def searxng_cache() -> WebCache:
    return WebCache("searxng", "SearXNG")


async def web_evidence(web: WebCache, venue: Venue, diet: Diet) -> list[str] | None:
    """The top search results, or None without SearXNG. The agent and the judge get the same cached results."""
    if not (base := base_url(VARIABLE)):
        return None
    # To SearXNG, a word that starts with one of these signs picks an engine, a language or a time limit.
    words = (word.lstrip("!:<") for word in f"{venue.name} {venue.address} {diet} menu".split())
    page = await web.fetch(f"{base}/search", params={"q": " ".join(words), "format": "json"}, keep=_is_usable)
    if page.status == 403:
        raise ProviderError(
            "SearXNG refuses to answer in JSON. Add json to search.formats in its settings.yml."
        )
    if not _is_usable(page):
        raise ProviderError(
            f"SearXNG gave no results (status {page.status}). Check {VARIABLE} and its engines."
        )
    results = [each for each in page.json()["results"] if isinstance(each, dict)][:_RESULTS]
    return [
        encodable(
            f"{one_line(str(each.get('title') or ''))}: {one_line(str(each.get('content') or ''), 300)} "
            f"({one_line(str(each.get('url') or ''), 120)})"
        )
        for each in results
    ]


def _is_usable(page: Page) -> bool:
    """Whether the reply can be trusted. An empty list cannot, if some engines failed to answer."""
    reply = page.json()
    if page.status != 200 or not isinstance(reply, dict) or not isinstance(reply.get("results"), list):
        return False
    return bool(reply["results"] or not reply.get("unresponsive_engines"))
