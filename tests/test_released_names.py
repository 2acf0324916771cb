"""Everything that the docs and examples of 0.1.0 showed can still be imported."""

import pkgutil
import subprocess
import sys

import pytest

from bakeoff import aliases

DOCUMENTED = """
bakeoff:run bakeoff:compare bakeoff:open_store bakeoff:UserError bakeoff:__version__
bakeoff.agents.catalog:ENTRIES bakeoff.agents.react:react
bakeoff.console.cli.main:main bakeoff.console.tui.compare.tabs:TABS bakeoff.console.tui.desk:Desk.ask
bakeoff.console.tui.look:say bakeoff.console.tui.new.settings bakeoff.console.tui.trial.dossier:Dossier
bakeoff.console.tui.trial.sections:SECTIONS bakeoff.console.tui.compare.tab:Tab bakeoff.console.tui.keys:key
bakeoff.core.agent:Agent bakeoff.core.agent:Attempt bakeoff.core.case:Case bakeoff.core.case:Dataset
bakeoff.core.environment:Stage bakeoff.core.experiment:Selection bakeoff.core.judge:NO_JUDGE
bakeoff.core.judge:JudgedScorer bakeoff.core.judge:NoVerdict bakeoff.core.judge:Verdict
bakeoff.core.record:fingerprint bakeoff.core.registry:Entry bakeoff.core.score:Measure bakeoff.core.score:Score
bakeoff.core.score:Scorer bakeoff.core.secrets bakeoff.core.text bakeoff.core.transcript:tool_uses
bakeoff.core.trial:Trial
bakeoff.datasets.download:Download bakeoff.datasets.logs.endings:FINISHED bakeoff.datasets.logs.formats:FORMATS
bakeoff.datasets.logs.formats:Format bakeoff.datasets.logs.log:Log bakeoff.datasets.logs.log:Place
bakeoff.datasets.logs.log:contender bakeoff.datasets.logs.script:Script bakeoff.datasets.logs.shapes:Shape
bakeoff.engine.api:Results bakeoff.engine.comparison:Comparison bakeoff.engine.comparison:compare
bakeoff.engine.export:FORMATS bakeoff.engine.flags:Flag bakeoff.engine.guests bakeoff.engine.launch:start
bakeoff.engine.launch:resume bakeoff.engine.recording.attempt:RecordingAttempt bakeoff.engine.remote
bakeoff.engine.runner:Runner bakeoff.engine.sample:record bakeoff.engine.schedule:Job bakeoff.engine.store.schema
bakeoff.engine.tracing bakeoff.engine.trial:Entrant bakeoff.engine.trial:TrialInProgress
bakeoff.scoring.catalog:ENTRIES
"""
OLD_NAMES = [f"{module}:{name}" for module, names in aliases.NAMES.items() for name in names]


@pytest.mark.parametrize("name", [*DOCUMENTED.split(), *OLD_NAMES])
def test_a_documented_name_is_still_there(name):
    assert pkgutil.resolve_name(name if ":" in name else f"{name}:") is not None


@pytest.mark.parametrize(("old", "new"), aliases.MODULES.items())
def test_an_old_path_gives_todays_module_itself(old, new):
    assert pkgutil.resolve_name(f"{old}:") is pkgutil.resolve_name(f"{new}:")


def test_a_name_that_never_existed_is_still_an_error():
    with pytest.raises(ImportError):
        from bakeoff.engine.trial import Nothing  # noqa: F401
    with pytest.raises(ModuleNotFoundError):
        import bakeoff.engine.recording.nothing  # noqa: F401


def test_the_sample_recorder_still_runs_under_its_old_name():
    done = subprocess.run([sys.executable, "-m", "bakeoff.engine.sample"], capture_output=True, text=True)
    assert (done.returncode, "DATABASE RUN" in done.stderr, "Traceback" in done.stderr) == (1, True, False)
