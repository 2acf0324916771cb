"""Import paths and names that an earlier release documented, and where they are today.

Every alias is kept here. `bakeoff` installs the finder on import, and nothing is loaded until it is used.
"""

import importlib
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType

MODULES = {
    "bakeoff.console.tui.desk": "bakeoff.console.tui.app_state",
    "bakeoff.console.tui.look": "bakeoff.console.tui.styling",
    "bakeoff.console.tui.trial.dossier": "bakeoff.engine.analysis.trial_report",
    "bakeoff.console.tui.trial.sections": "bakeoff.engine.analysis.trial_report",
    "bakeoff.engine.comparison": "bakeoff.engine.analysis.comparison",
    "bakeoff.engine.flags": "bakeoff.engine.config.flags",
    "bakeoff.engine.guests": "bakeoff.engine.trial.user_code",
    "bakeoff.engine.launch": "bakeoff.engine.run.launch",
    "bakeoff.engine.recording": "bakeoff.engine.trial.recording",
    "bakeoff.engine.runner": "bakeoff.engine.run.runner",
    "bakeoff.engine.sample": "bakeoff.engine.store.sample",
    "bakeoff.engine.schedule": "bakeoff.engine.run.schedule",
}
"""A package's alias also covers the modules in it."""

NAMES = {
    "bakeoff.console.tui.app_state": {"Desk": ":AppState"},
    "bakeoff.console.tui.styling": {"say": ":styled"},
    "bakeoff.core.environment": {"Stage": ":EnvironmentContext"},
    "bakeoff.engine.analysis.trial_report": {"Dossier": ":TrialDetails"},
    "bakeoff.engine.trial": {
        "Entrant": ".execution:LoadedContender",
        "TrialInProgress": ".execution:TrialInProgress",
    },
}
"""By today's module: each old name, and today's as `:name` or `.submodule:name`."""


class _MovedModule(SourceFileLoader):
    """Gives today's module itself, so that its classes stay the same objects. `python -m` runs its code."""

    def __init__(self, name: str, today: ModuleSpec) -> None:
        super().__init__(name, today.origin or "")
        self._today = today.name

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[self.name] = importlib.import_module(self._today)


class _ModuleWithOldNames(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        def old_name(name: str) -> object:
            if name not in NAMES[self.name]:
                raise AttributeError(f"module '{self.name}' has no attribute '{name}'")
            place, _, today = NAMES[self.name][name].partition(":")
            return getattr(importlib.import_module(self.name + place), today)

        super().exec_module(module)
        vars(module)["__getattr__"] = old_name


class AliasFinder:
    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if name in NAMES and (spec := PathFinder.find_spec(name, path)) and spec.origin:
            spec.loader = _ModuleWithOldNames(name, spec.origin)
            return spec
        for old, new in MODULES.items() if name.startswith("bakeoff.") else ():
            if f"{name}.".startswith(f"{old}."):
                from importlib.util import find_spec

                today = find_spec(new + name.removeprefix(old))
                return today and ModuleSpec(name, _MovedModule(name, today), origin=today.origin)
        return None
