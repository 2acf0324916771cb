"""The built-in entries."""

from bakeoff.core.registry import Entry

ENTRIES: list[Entry] = [
    Entry(
        "answer",
        "Whether the answer is the reference, and how clearly it was marked.",
        "bakeoff.scoring.answer:AnswerScorer",
    ),
    Entry(
        "outcome",
        "Whether the task was solved, as an imported log or a benchmark's report says.",
        "bakeoff.scoring.outcome:OutcomeScorer",
    ),
    Entry(
        "process",
        "How many steps and tool calls it took, and how many were wasted.",
        "bakeoff.scoring.process:ProcessScorer",
    ),
    Entry(
        "diagnosis",
        "Why a wrong trial went wrong, and which role fixed or broke a draft.",
        "bakeoff.scoring.diagnosis:DiagnosisScorer",
    ),
    Entry(
        "trajectory",
        "The tool calls made, against the reference calls.",
        "bakeoff.scoring.trajectory:TrajectoryScorer",
    ),
    Entry(
        "conduct",
        "The trajectory metrics that need no model: success, loops, context carried, teamwork.",
        "bakeoff.scoring.metrics.conduct:ConductScorer",
    ),
]
