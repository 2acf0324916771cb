"""The tabs of the Compare screen, in order. The reports of task families follow the first."""

from bakeoff.console.tui.compare.tab import Tab
from bakeoff.console.tui.compare.tabs import (
    agreement,
    cases,
    causes,
    cost,
    labels,
    latency,
    reports,
    roles,
    scores,
    trend,
    verdict,
)

TABS: tuple[type[Tab], ...] = (
    verdict.Verdict,
    causes.Causes,
    cases.Cases,
    scores.Scores,
    roles.Roles,
    labels.Labels,
    cost.Cost,
    latency.Latency,
    trend.Trend,
    reports.Details,
    agreement.Agreement,
)
