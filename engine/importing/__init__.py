"""Bringing in work that was done elsewhere. importing.md and judging.md in docs/reference/ give the formats.

`logs/` turns other agents' logs into trials. `ratings/` adds a table of ratings or scores to trials.
"""

from bakeoff.engine.importing.logs import import_logs
from bakeoff.engine.importing.logs.report import Progress, Report
from bakeoff.engine.importing.ratings import RatingsImport, import_ratings, import_scores, known_measures

__all__ = [
    "Progress",
    "RatingsImport",
    "Report",
    "import_logs",
    "import_ratings",
    "import_scores",
    "known_measures",
]
