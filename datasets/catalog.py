"""The built-in datasets."""

from bakeoff.core.registry import Entry

ENTRIES: list[Entry] = [
    Entry("math30", "30 word problems: easy, medium and hard", "bakeoff.datasets.math30:math30"),
    Entry(
        "wordproblems",
        "900 word problems in three difficulties, generated from the seed",
        "bakeoff.datasets.wordproblems.generate:wordproblems",
    ),
    Entry(
        "support", "40 tickets for a small shop with tools and a policy", "bakeoff.datasets.support:support"
    ),
    Entry(
        "goals",
        "Five things to build in a workspace, with hidden checks",
        "bakeoff.datasets.goals.read:bundled",
    ),
    Entry("gsm8k", "GSM8K's 1,319 test problems, downloaded on first use", "bakeoff.datasets.download:GSM8K"),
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
    ),
    Entry(
        "research",
        "18 questions on an invented corpus: one search, two searches, or no answer",
        "bakeoff.datasets.research:research",
    ),
]
