"""The tabs of the Compare screen, in order."""

from bakeoff.console.tui.compare.tab import Tab
from bakeoff.console.tui.compare.tabs import (
    agreement,
    cases,
    causes,
    cost,
    details,
    goals,
    labels,
    latency,
    roles,
    scores,
    trend,
    verdict,
)

TABS: tuple[type[Tab], ...] = (
    verdict.Verdict,
    goals.Goals,
    causes.Causes,
    cases.Cases,
    scores.Scores,
    roles.Roles,
    labels.Labels,
    cost.Cost,
    latency.Latency,
    trend.Trend,
    details.Details,
    agreement.Agreement,
)
