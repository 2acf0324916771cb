"""Find out which LLM agent design is better on your task, by how much, at what cost and why."""

import importlib
import os
import sys
from typing import TYPE_CHECKING

from bakeoff.aliases import AliasFinder

if TYPE_CHECKING:
    from bakeoff.core.agent import Agent, Attempt
    from bakeoff.core.case import Case, Dataset
    from bakeoff.core.errors import UserError
    from bakeoff.core.score import Measure, Score, Scorer
    from bakeoff.engine.api import (
        Progress,
        compare,
        diff,
        improve,
        improve_sync,
        open_store,
        rerun,
        rerun_sync,
        resume,
        resume_sync,
        run,
        run_sync,
        score,
        score_sync,
    )

__all__ = ["Agent", "Attempt", "Case", "Dataset", "Measure", "Progress", "Score", "Scorer", "UserError"]
__all__ += ["compare", "open_store", "resume", "resume_sync", "run", "run_sync", "score", "score_sync"]
__all__ += ["diff", "improve", "improve_sync", "rerun", "rerun_sync"]

__version__ = "0.2.0"

# A checkout without symlinks has plain files where the links to the top-level folders should be.
if not os.path.isdir(os.path.join(__path__[0], "console")):
    __path__.append(os.path.dirname(os.path.dirname(__path__[0])))

sys.meta_path.insert(0, AliasFinder())


def __getattr__(name: str) -> object:
    # Every module of the package is imported through this one, so it loads the API only when asked.
    if name not in __all__:
        raise AttributeError(f"module 'bakeoff' has no attribute '{name}'")
    places = ("core.errors", "core.agent", "core.case", "core.score", "engine.api")
    modules = (importlib.import_module(f"bakeoff.{place}") for place in places)
    return next(getattr(module, name) for module in modules if hasattr(module, name))


def __dir__() -> list[str]:
    return [*globals(), *__all__]
