"""How to reproduce a run."""

from typing import NamedTuple

from bakeoff.core.experiment import Run
from bakeoff.core.secrets import redact
from bakeoff.engine.config.command import FILE_NAME, command_for, experiment_toml, needs_file
from bakeoff.engine.trial.user_code import in_memory


class Reproduction(NamedTuple):
    command: str
    files: dict[str, str]
    """What the command needs beside it, by name."""
    notes: list[str]


def reproduction(run: Run) -> Reproduction:
    made = f"Made with bakeoff {run.version}".strip()
    if run.origin == "import":
        return Reproduction(
            "bakeoff import PATH", {}, [f"{made}, from other agents' logs. PATH is where they are."]
        )
    if run.git_commit:
        made += f", in a repository at commit {run.git_commit}"
        made += " with uncommitted changes" if run.git_dirty else ""
    notes = [f"{made}. The seed was {run.experiment.seed}."]
    digests = {spec.ref: spec.digest for each in run.contenders for spec in each.models.values()}
    notes += [
        f"The weights of {model} had the digest {digest}." for model, digest in digests.items() if digest
    ]
    if run.experiment.mcp_config:
        notes.append(f"{run.experiment.mcp_config} is not kept with the run, since it may hold secrets.")
    if any(map(in_memory.key_of, [*in_memory.refs_in(run), *run.experiment.datasets])):
        notes.append(
            "Names that start with memory- are objects that were passed from Python. Run that code again."
        )
    if run.extensions:
        notes.append("The run was extended after it began. The command runs all of it at once.")
    files = {FILE_NAME: redact(experiment_toml(run.experiment))} if needs_file(run.experiment) else {}
    return Reproduction(redact(command_for(run.experiment)), files, notes)
