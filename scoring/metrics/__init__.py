"""The fifteen trajectory metrics, after G. Gachev's mas-evaluation (University of Leipzig)."""

IDS = {
    "M1.1": "task_success",
    "M1.2": "resources",
    "M2.1": "loop_detection",
    "M2.2": "trajectory_efficiency",
    "M2.3": "strategy_consistency",
    "M2.4": "reasoning_quality",
    "M2.5": "role_adherence",
    "M3.1": "tool_selection",
    "M3.2": "tool_execution",
    "M3.3": "tool_usage_efficiency",
    "M4.1": "context_utilization",
    "M5.1": "communication_efficiency",
    "M5.2": "information_diversity",
    "M5.3": "path_redundancy",
    "M5.4": "invocation_distribution",
}
"""Each metric's name by its id. `resources` is not a score: it is the trial's own cost, tokens, time and steps."""

SCORERS = (
    "conduct",
    *(IDS[id] for id in ("M2.2", "M2.3", "M2.4", "M2.5", "M3.1", "M3.2", "M4.1", "M5.1", "M5.2")),
)
"""The scorers that together give all the metrics."""
