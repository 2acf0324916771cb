"""Importing other agents' logs as a run.

All logs are read first (`buffer`), then given their contenders (`contenders`) and outcomes (`outcomes`),
and then stored and scored (`storing`).
"""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from bakeoff.core.errors import UserError
from bakeoff.core.experiment import Run
from bakeoff.core.text import encodable, listed, plural
from bakeoff.datasets.logs.finding import Candidate, candidates
from bakeoff.datasets.logs.formats import find_format
from bakeoff.engine.importing.logs import contenders, storing
from bakeoff.engine.importing.logs.buffer import BufferedLog, LogBuffer
from bakeoff.engine.importing.logs.outcomes import OutcomeFile, attach, outcome_file
from bakeoff.engine.importing.logs.report import ContenderLogs, Progress, Report
from bakeoff.engine.importing.runs import ReceivedRun, import_runs, is_export
from bakeoff.engine.store import Store
from bakeoff.engine.store.runs import check_tag


async def import_logs(
    store: Store,
    paths: Sequence[Path],
    *,
    format: str | None = None,
    outcomes: Sequence[str] = (),
    contender: str | None = None,
    tag: str | None = None,
    progress: Progress = lambda what, done, total: None,
) -> Report:
    """Import the logs under `paths`.

    Unreadable files are listed in the report. Any other problem raises UserError before a log is stored.
    """
    check_tag(tag)
    if contender is not None and not contender.strip():
        raise UserError("--contender is empty. Give the name to show for these logs, or leave it out.")
    chosen = find_format(format) if format else None
    given = [outcome_file(each) for each in outcomes]
    exports = [path for path in paths if is_export(path)]
    if exports and (chosen or given or contender):
        raise UserError(
            f"{exports[0]} is a whole run, so --format, --outcomes and --contender do not apply to it."
        )
    files, missing = candidates([path for path in paths if path not in exports])
    with closing(LogBuffer()) as buffer:
        for path, error in missing:
            buffer.record_problem(Candidate(path, named=True), error)
        for done, file in enumerate(files, 1):
            buffer.read(file, chosen)
            progress("Reading", done, len(files))
            await asyncio.sleep(0)  # lets Ctrl-C interrupt
        with store.imports.lock():
            received = _drop_own_trials(store, buffer)
            for path in exports:
                try:
                    received += import_runs(store, path, tag)
                except UserError as error:
                    buffer.record_problem(Candidate(path, named=True), error)
            report = await _store(store, buffer, given, contender and contender.strip(), tag, progress)
    return _with_runs(report, received) if received else report


def _drop_own_trials(store: Store, buffer: LogBuffer) -> list[ReceivedRun]:
    """Takes out of the buffer the ATIF that was exported from this database's trials, and counts it by run."""
    holders = {
        item: store.imports.holder(buffer.log(item).trial)
        for item in buffer.items
        if item.exported and not store.imports.of(item.fingerprint)
    }
    buffer.items[:] = [item for item in buffer.items if not holders.get(item)]
    return [ReceivedRun(run, known=trials) for run, trials in Counter(holders.values()).items() if run]


def _with_runs(report: Report, received: Sequence[ReceivedRun]) -> Report:
    new = [each.run for each in received if each.added]
    several = [f"The runs are {listed(new)}."] if len(new) > 1 else []
    return report.model_copy(
        update={
            "run": report.run or (new or [received[-1].run])[-1],
            "imported": report.imported + sum(each.added for each in received),
            "duplicates": report.duplicates + sum(each.known for each in received),
            "marks": sum(each.marks for each in received),
            "unit": "trial",
            "remarks": [*report.remarks, *several, *(text for each in received for text in each.remarks)],
        }
    )


async def _store(
    store: Store,
    buffer: LogBuffer,
    given: Sequence[OutcomeFile],
    name: str | None,
    tag: str | None,
    progress: Progress,
) -> Report:
    earlier_runs = _mark_imported(store, buffer.items)
    new = [item for item in buffer.items if not item.known]
    run = _run_to_extend(store, earlier_runs, tag)
    remarks = [_file_remark(remark, *files) for remark, files in buffer.remarks.items()]
    if new:
        remarks += contenders.assign(new, run.contenders if run else (), name)
        remarks += contenders.repeats_remark(new)
    if name and any(item.known and item.known.contender != name for item in buffer.items):
        remarks.append(
            "Logs that were imported before keep their contender. To rename it, delete their run first."
        )
    if buffer.items:
        remarks += attach(given, buffer.items)
    updated = await storing.update(store, buffer.items)
    if new:
        run = await storing.add(store, run or storing.new_run(new, tag), buffer, new, progress)
    elif not (run and run.id in earlier_runs):
        run = next(reversed(earlier_runs.values()), None)
    if run and tag and run.tag != tag:
        if run.tag is None:
            store.runs.set_tag(run.id, tag)
        else:
            remarks.append(f"Run {run.id} keeps its tag '{run.tag}'.")
    return Report(
        run=run.id if run else None,
        imported=len(new),
        duplicates=len(buffer.items) - len(new) + buffer.copies,
        updated=updated,
        contenders=_count_outcomes(store, buffer.items, run),
        refused=buffer.refused,
        skipped=buffer.skipped,
        remarks=[encodable(remark) for remark in remarks],
    )


def _mark_imported(store: Store, items: Sequence[BufferedLog]) -> dict[str, Run]:
    """Set `known` on the logs that were imported before, and return the runs that hold them."""
    earlier_runs: dict[str, Run] = {}
    for item in items:
        stored = store.imports.of(item.fingerprint)
        item.known = next((each for each in stored if item.is_same(each.task)), None)
        if known := item.known:
            run = earlier_runs[known.run] = earlier_runs.get(known.run) or store.runs.get(known.run)
            item.contender = next(each for each in run.contenders if each.label == known.contender)
    return earlier_runs


def _run_to_extend(store: Store, earlier_runs: dict[str, Run], tag: str | None) -> Run | None:
    """The imported run that has the tag, or else the one run that has some of these logs."""
    if tag and (tagged := next((run for run in store.runs.all() if run.tag == tag), None)):
        return tagged if tagged.origin == "import" else None
    [only] = earlier_runs.values() if len(earlier_runs) == 1 else [None]
    return only if only and not (tag and only.tag) else None


def _file_remark(remark: str, first: Path, *others: Path) -> str:
    more = f" (and {plural(len(others), 'more file')})" if others else ""
    return f"{first.name}{more}: {remark}"


def _count_outcomes(store: Store, items: Sequence[BufferedLog], run: Run | None) -> list[ContenderLogs]:
    groups: defaultdict[tuple[str, str], list[BufferedLog]] = defaultdict(list)
    for item in items:
        groups[item.known.run if item.known else run.id if run else "", item.contender.label].append(item)
    counts = []
    for (run_id, label), own in groups.items():
        outcomes = [storing.stored_outcome(store, item) if item.known else item.outcome for item in own]
        counts.append(
            ContenderLogs(
                run=run_id,
                contender=label,
                agent=own[0].contender.agent,
                model=own[0].contender.model,
                logs=len(own),
                solved=outcomes.count(True),
                unsolved=outcomes.count(False),
                unknown=outcomes.count(None),
            )
        )
    return counts
