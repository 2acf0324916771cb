"""The tabs of the Compare screen, in order. The reports of task families follow the first."""

from bakeoff.console.tui.compare.tab import Tab
from bakeoff.console.tui.compare.tabs.agreement import Agreement
from bakeoff.console.tui.compare.tabs.cases import Cases
from bakeoff.console.tui.compare.tabs.charts import Cost, Labels, Latency, Trend
from bakeoff.console.tui.compare.tabs.reports import Details, Factors, Ranking, Roles
from bakeoff.console.tui.compare.tabs.verdict import Scores, Verdict
from bakeoff.console.tui.compare.tabs.why import Causes

TABS: tuple[type[Tab], ...] = (
    Verdict,
    Factors,
    Ranking,
    Causes,
    Cases,
    Scores,
    Roles,
    Labels,
    Cost,
    Latency,
    Trend,
    Details,
    Agreement,
)
