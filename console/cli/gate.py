"""The commands `gate` and `golden`. No variable sets their options, so a CI file shows all that it requires."""

from pathlib import Path
from typing import Annotated

import typer

from bakeoff.console.cli.options import (
    GATE_FAILED,
    INCOMPLETE,
    Db,
    Json,
    RunName,
    database,
    open_store,
    takes,
)
from bakeoff.console.cli.output import check_writable, print_json, say, writing
from bakeoff.core.errors import UserError

_EXITS = {"pass": 0, "fail": GATE_FAILED, "undecided": INCOMPLETE}


def gate(
    run: RunName,
    minima: Annotated[
        list[str] | None, takes("SCORE=VALUE", "The lowest mean allowed, as in correct=0.8.", "--min")
    ] = None,
    maxima: Annotated[
        list[str] | None,
        takes("SCORE=VALUE", "The highest allowed, as in seconds.p95=20 or cost_usd.total=2.", "--max"),
    ] = None,
    baseline: Annotated[str | None, takes("RUN", "Fail if worse than this, case by case.")] = None,
    margin: Annotated[str | None, takes("X", "How much worse it may be. Default: 0.")] = None,
    score: Annotated[
        str | None, takes("NAME", "The score to compare with the baseline. Default: primary.")
    ] = None,
    baseline_contender: Annotated[
        str | None, takes("LABEL", "The contender to compare with, in --baseline or else in RUN.")
    ] = None,
    adk_config: Annotated[Path | None, takes("FILE", "ADK's test_config.json.")] = None,
    max_missing: Annotated[
        str, takes("SHARE", "The share of trials that may lack a value. Default: 0.")
    ] = "0",
    contender: Annotated[list[str] | None, takes("LABEL", "Only these. Default: all.")] = None,
    label: Annotated[list[str] | None, takes("NAME=VALUE", "Only these cases.")] = None,
    cluster_by: Annotated[
        str | None, takes("LABEL", "Groups of alike cases, for the interval; or none. Default: the run's.")
    ] = None,
    junit: Annotated[Path | None, takes("FILE", "Also write JUnit XML there.")] = None,
    markdown: Annotated[Path | None, takes("FILE", "Also write a summary there.")] = None,
    json: Json = False,
    db: Db = None,
) -> None:
    """Say whether a run is good enough: exit 0 if so, 1 if not, 3 if data is missing."""
    from bakeoff.engine.analysis import gate as gating
    from bakeoff.engine.analysis.gate.config import GateConfig, amount, read_adk_config, threshold
    from bakeoff.engine.config.settings import labels_of
    from bakeoff.engine.export import gate

    gate_config = GateConfig(
        thresholds=[
            *(threshold("min", each) for each in minima or ()),
            *(threshold("max", each) for each in maxima or ()),
        ],
        adk=read_adk_config(adk_config) if adk_config else None,
        baseline=baseline,
        baseline_contender=baseline_contender,
        score=score,
        margin=None if margin is None else amount(margin, "--margin"),
        max_missing=amount(max_missing, "--max-missing").value,
        contenders=contender or (),
        labels=labels_of(label or ()),
        cluster_by=cluster_by,
    )
    files = {flag: path for flag, path in (("--junit", junit), ("--markdown", markdown)) if path}
    _check_files(files, database(db))
    with open_store(db) as store:
        decision = gating.gate(store, run, gate_config)
    for flag, path in files.items():
        with writing(path, store.path, flag) as stream:
            stream.write((gate.as_junit if flag == "--junit" else gate.as_markdown)(decision))
    if json:
        print_json(decision.model_dump(mode="json"))
    else:
        print(gate.as_text(decision), end="")
    raise typer.Exit(_EXITS[decision.outcome])


def _check_files(files: dict[str, Path], db: Path) -> None:
    if len({path.resolve() for path in files.values()}) < len(files) or Path("-") in files.values():
        raise UserError("Give --junit and --markdown each a file of its own.")
    for flag, path in files.items():
        check_writable(path, db, flag)


def golden(
    run: RunName,
    case: Annotated[
        list[str] | None, takes("ID", "Default: each case that has a trial with a primary score of 1.")
    ] = None,
    contender: Annotated[str | None, takes("LABEL", "Only this contender's trials.")] = None,
    output: Annotated[Path | None, takes("FILE", "Default: BAKEOFF_GOLDEN, or golden.jsonl.")] = None,
    json: Json = False,
    db: Db = None,
) -> None:
    """Add good trials to a dataset of golden cases, with their answers and tool calls."""
    from bakeoff.engine.export.golden import best_trials, save_golden

    with open_store(db) as store:
        found = store.runs.get(run)
        if contender is not None:
            contender = found.contender(contender).label
        saved = save_golden(store, best_trials(store, found, case or (), contender), output)
    if json:
        print_json({"path": str(saved.path), "added": saved.added, "known": saved.known})
    else:
        say(saved.sentence)
