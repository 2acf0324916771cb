"""The built-in scorers."""

from bakeoff.core.registry import Entry

ENTRIES: list[Entry] = [
    Entry(
        "answer",
        "Whether the answer is the reference, and how clearly it was marked.",
        "bakeoff.scoring.answer:AnswerScorer",
    ),
    Entry(
        "answer_judged",
        "The same, with a judge for rubric checks and for answers that the rules cannot decide.",
        "bakeoff.scoring.answer:JudgedAnswerScorer",
    ),
    Entry(
        "outcome",
        "Whether the task was solved, as an imported log or a benchmark's report says.",
        "bakeoff.scoring.answer:OutcomeScorer",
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
        "bfcl",
        "For BFCL's cases: whether the first reply makes the accepted calls, and if not, why.",
        "bakeoff.scoring.bfcl.scorer:BfclScorer",
    ),
    Entry(
        "workspace",
        "For goals: whether the files exist and parse, the checks pass, and the work was verified.",
        "bakeoff.scoring.goals.workspace:WorkspaceScorer",
    ),
    Entry(
        "rubric",
        "Judged, for goals: points for each weighted criterion, and a grade.",
        "bakeoff.scoring.goals.rubric:RubricScorer",
    ),
    Entry(
        "conduct",
        "The trajectory metrics that need no model: success, loops, tool results re-read, teamwork.",
        "bakeoff.scoring.metrics.conduct:ConductScorer",
    ),
    Entry(
        "metrics",
        "All fifteen trajectory metrics: conduct, and the nine scorers below.",
        "bakeoff.scoring.metrics:SCORERS",
        frozenset({"group"}),
    ),
    Entry(
        "trajectory_efficiency",
        "Judged: aimless search, repeats and detours.",
        "bakeoff.scoring.metrics.whole:TrajectoryEfficiency",
    ),
    Entry(
        "strategy_consistency",
        "Judged: whether the plan was followed, or left for a reason.",
        "bakeoff.scoring.metrics.whole:StrategyConsistency",
    ),
    Entry(
        "reasoning_quality",
        "Judged, step by step: whether reasoning follows, is grounded and is needed.",
        "bakeoff.scoring.metrics.stepwise:ReasoningQuality",
    ),
    Entry(
        "role_adherence",
        "Judged: whether the system prompt was obeyed.",
        "bakeoff.scoring.metrics.whole:RoleAdherence",
    ),
    Entry(
        "tool_selection",
        "Judged, call by call: whether it was the right tool.",
        "bakeoff.scoring.metrics.stepwise:ToolSelection",
        frozenset({"sample_rate"}),
    ),
    Entry(
        "tool_execution",
        "The share of calls that ran. Judged where the record does not settle it.",
        "bakeoff.scoring.metrics.stepwise:ToolExecution",
        frozenset({"sample_rate"}),
    ),
    Entry(
        "context_utilization",
        "Judged, in windows of steps: contradictions, ignored evidence, invention.",
        "bakeoff.scoring.metrics.stepwise:ContextUtilization",
    ),
    Entry(
        "communication_efficiency",
        "Judged: signal against noise in messages between agents.",
        "bakeoff.scoring.metrics.team:CommunicationEfficiency",
    ),
    Entry(
        "information_diversity",
        "How much the messages between agents differ, by their embeddings.",
        "bakeoff.scoring.metrics.team:InformationDiversity",
        frozenset({"embedder"}),
    ),
    Entry(
        "response_match",
        "Judged: whether the answer says what the reference says.",
        "bakeoff.scoring.judge.scorers:ResponseMatch",
    ),
    Entry(
        "tool_use_quality",
        "Judged: whether the tool calls were well formed and needed.",
        "bakeoff.scoring.judge.scorers:ToolUseQuality",
    ),
    Entry(
        "grounding",
        "Judged: the share of the answer's claims that tool results support.",
        "bakeoff.scoring.judge.scorers:Grounding",
    ),
    Entry(
        "venues",
        "The venues chosen for a group, against the best possible choice.",
        "bakeoff.scoring.venues.scorer:VenueScorer",
    ),
    Entry(
        "venues_judged",
        "The venue scores on a real map. A judge decides where the map lacks a diet.",
        "bakeoff.scoring.venues.judged:JudgedVenueScorer",
    ),
]
