"""The built-in datasets."""

from bakeoff.core.registry import Entry

# A debate works a task through six times, and the longest of these take nine model calls each time.
SHORT_TASK = {"steps": 60}
# A team makes up to three model calls for each tool call, and a large goal or group takes forty tool calls.
LONG_TASK = {"steps": 120, "seconds": 1800.0}

ENTRIES: list[Entry] = [
    Entry(
        "math30",
        "30 word problems: easy, medium and hard",
        "bakeoff.datasets.math30:math30",
        limits=SHORT_TASK,
    ),
    Entry(
        "wordproblems",
        "900 word problems in three difficulties, generated from the seed",
        "bakeoff.datasets.wordproblems.generate:wordproblems",
        limits=SHORT_TASK,
    ),
    Entry(
        "support",
        "40 tickets for a small shop with tools and a policy",
        "bakeoff.datasets.support:support",
        limits=SHORT_TASK,
    ),
    Entry(
        "goals",
        "Five things to build in a workspace, with hidden checks",
        "bakeoff.datasets.goals.read:bundled",
        limits=LONG_TASK,
    ),
    Entry(
        "gsm8k",
        "GSM8K's 1,319 test problems, downloaded on first use",
        "bakeoff.datasets.download:GSM8K",
        limits=SHORT_TASK,
    ),
    Entry(
        "shootout",
        "24 short cases for choosing a model: tools, arithmetic, formats",
        "bakeoff.datasets.shootout:shootout",
    ),
    Entry(
        "bfcl",
        "3,491 tool-calling cases of the Berkeley leaderboard, downloaded on first use",
        "bakeoff.datasets.bfcl.download:BFCL",
    ),
    Entry(
        "venues",
        "Find a group somewhere to eat: 70 scenarios in 9 conditions of information and guidance",
        "bakeoff.datasets.venues.fictional:venues",
        limits=LONG_TASK,
    ),
    Entry(
        "research",
        "18 questions on an invented corpus: one search, two searches, or no answer",
        "bakeoff.datasets.research:research",
        limits=SHORT_TASK,
    ),
]
