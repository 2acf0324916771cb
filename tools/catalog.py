"""The built-in entries."""

from bakeoff.core.registry import Entry

ENTRIES: list[Entry] = [
    Entry(
        "calculator",
        "Exact arithmetic on one expression.",
        "bakeoff.tools.calculator:open_calculator",
        frozenset({"optional"}),
    ),
    Entry(
        "workspace",
        "A fresh folder, with file tools and a sandboxed shell.",
        "bakeoff.tools.workspace.environment:open_workspace",
        frozenset({"unsafe_shell"}),
    ),
    Entry(
        "declared",
        "The tools that a case declares, with fixed results.",
        "bakeoff.tools.declared:open_declared",
        frozenset({"of_cases"}),
    ),
    Entry(
        "venues",
        "The map of a fictional city.",
        "bakeoff.tools.venues.environment:open_venues",
        frozenset({"of_cases"}),
    ),
    Entry(
        "documents",
        "Offline search in a folder or a file, named as documents:PATH.",
        "bakeoff.tools.search.documents:open_documents",
        frozenset({"path"}),
    ),
    Entry(
        "research", "Search in the research dataset's corpus.", "bakeoff.tools.search.documents:open_research"
    ),
    Entry("shop", "The orders of the support dataset.", "bakeoff.datasets.support:TOOLS"),
    Entry("wikipedia", "Search and read Wikipedia, online.", "bakeoff.tools.search.wikipedia:open_wikipedia"),
]
