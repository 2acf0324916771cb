"""A gate's decision as plain text, as Markdown and as JUnit XML."""

import re
from collections import Counter
from collections.abc import Iterator
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from bakeoff.core.report import Block, Caveat, Line, Section, Table
from bakeoff.core.text import literal, one_line, plural
from bakeoff.engine.analysis.gate.checks import format_number
from bakeoff.engine.analysis.gate.records import CaseResult, Check, Decision
from bakeoff.engine.export.markdown import render

_MARKS = {"pass": "✓", "fail": "✗", "undecided": "?"}
_IN_TERMINAL, _IN_FILE = 10, 100
"""How many cases are listed for each check. The JSON lists them all."""


def headline(decision: Decision) -> str:
    counts = Counter(check.outcome for check in decision.checks)
    checks = plural(len(decision.checks), "check")
    return {
        "pass": f"Gate passed: {checks}",
        "fail": f"Gate failed: {counts['fail']:,} of {checks}",
        "undecided": f"Gate undecided: too little data for {counts['undecided']:,} of {checks}",
    }[decision.outcome]


def _about(decision: Decision) -> str:
    parts = [
        f"Run {decision.run}" + (f" ({decision.tag})" if decision.tag else ""),
        decision.git_commit
        and f"commit {decision.git_commit[:12]}" + " with changes" * bool(decision.git_dirty),
        decision.baseline and f"baseline {decision.baseline}",
    ]
    return ", ".join(filter(None, parts)) + "."


def _title(check: Check) -> str:
    return f"{check.contender}: {check.name}" if check.contender else check.name


def _figures(case: CaseResult) -> list[str]:
    if case.baseline is None:
        return [format_number(case.value)]
    return [format_number(case.baseline, case.value), format_number(case.value, case.baseline)]


def _rest(check: Check, most: int) -> tuple[str, ...]:
    more = len(check.cases) - most
    return (f"And {more:,} more, which --json lists.",) if more > 0 else ()


def _case_lines(check: Check, most: int) -> Iterator[str]:
    for case in check.cases[:most]:
        yield f"case {one_line(case.case)}: {' → '.join(_figures(case))}  {one_line(case.prompt, 60)}"
    yield from _rest(check, most)


def as_text(decision: Decision) -> str:
    lines = [f"{headline(decision)}. {_about(decision)}"]
    for check in decision.checks:
        lines += ["", f"{_MARKS[check.outcome]} {_title(check)}", f"  {check.reason}"]
        lines += [f"    {line}" for line in _case_lines(check, _IN_TERMINAL)]
    lines += [""] * bool(decision.warnings) + [f"! {warning}" for warning in decision.warnings]
    return literal("\n".join(lines)) + "\n"


def as_markdown(decision: Decision) -> str:
    rows = [(f"{_MARKS[each.outcome]} {each.outcome}", _title(each), each.reason) for each in decision.checks]
    blocks: list[Block] = [Line([_about(decision)]), Table("", ("Result", "Check", "Finding"), rows, words=3)]
    blocks += map(Caveat, decision.warnings)
    for check in (check for check in decision.checks if check.cases):
        paired = check.kind == "regression"
        title = f"Cases {'that got worse' if paired else 'beyond the limit'} ({_title(check)})"
        header = ("Case", "Prompt", *(("Baseline", "Now") if paired else ("Value",)))
        cases = [(each.case, one_line(each.prompt, 120), *_figures(each)) for each in check.cases[:_IN_FILE]]
        blocks.append(Table(title, header, cases, _rest(check, _IN_FILE), words=2))
    return render([Section(f"{_MARKS[decision.outcome]} {headline(decision)}", blocks)])


def as_junit(decision: Decision) -> str:
    """An undecided check is an error: most CI systems show a skipped test as harmless."""
    counts = Counter(check.outcome for check in decision.checks)
    tally = {"tests": counts.total(), "failures": counts["fail"], "errors": counts["undecided"]}
    totals = {name: str(count) for name, count in tally.items()}
    root = Element("testsuites", totals)
    suite = SubElement(root, "testsuite", {"name": "bakeoff gate", **totals, "skipped": "0"})
    for check in decision.checks:
        test = SubElement(suite, "testcase", classname=check.contender or "run", name=check.name)
        told = "\n".join([check.reason, *_case_lines(check, _IN_FILE)])
        if check.outcome == "pass":
            SubElement(test, "system-out").text = told
        else:
            tag = "failure" if check.outcome == "fail" else "error"
            SubElement(test, tag, message=check.reason, type=check.kind).text = told
    SubElement(suite, "system-out").text = "\n".join([_about(decision), *decision.warnings])
    indent(root)
    # XML has no way to write control characters, nor these two.
    text = re.sub("[\ufffe\uffff]", "\ufffd", literal(tostring(root, encoding="unicode")))
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n'
