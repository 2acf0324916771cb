"""The built-in task families. Their hooks are named here, and imported only when they are needed."""

import os
from pathlib import Path

from bakeoff.core.family import Family, lazy
from bakeoff.datasets.catalog import LONG_TASK


def _is_goal(name: str) -> bool:
    if not os.path.isdir(name):
        return name.lower().endswith((".md", ".markdown"))
    return bool(lazy("bakeoff.datasets.goals.read:goal_files")(Path(name)))


def _is_map(name: str) -> bool:
    return name.partition(":")[0] == "google-maps" or name.lower().removesuffix(".gz").endswith(".geojson")


def _is_bfcl(name: str) -> bool:
    path = Path(name)
    return path.match("BFCL_v*.json") or (os.path.isdir(name) and any(path.glob("BFCL_v*.json")))


FAMILIES = [
    Family(
        name="bfcl",
        title="BFCL",
        owns=lambda case: "bfcl" in case.prepared,
        marks=lambda _: True,
        recognises=_is_bfcl,
        read=lazy("bakeoff.datasets.bfcl.read:read_path"),
    ),
    Family(
        name="goal",
        title="Goals",
        owns=lambda case: "workspace" in case.environment,
        marks=lazy("bakeoff.scoring.goals.workspace:is_checkable"),
        recognises=_is_goal,
        read=lazy("bakeoff.datasets.goals.read:read_path"),
        folder_files="goals (*.md)",
        check=lazy("bakeoff.scoring.goals.validation:check_goals"),
        report=lazy("bakeoff.scoring.goals.report:goal_report"),
        in_run=lambda run: "workspace" in run.scorers,
        trial_sections=lazy("bakeoff.scoring.goals.trial_sections:sections"),
        limits=LONG_TASK,
        prompt_file="goal.md",
        export_files=lazy("bakeoff.scoring.goals.trial_sections:workspace_files"),
    ),
    Family(
        name="venue",
        title="Venues",
        owns=lambda case: "venues" in case.environment,
        marks=lambda _: True,
        recognises=_is_map,
        read=lazy("bakeoff.datasets.venues.real:read_map"),
        trial_sections=lazy("bakeoff.scoring.venues.trial_sections:sections"),
        limits=LONG_TASK,
        grid=("information", "guidance"),
        label_order={
            "information": ("centralized", "decentralized", "adaptive"),
            "guidance": ("steps", "approach", "goal"),
        },
    ),
]
