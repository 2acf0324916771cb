"""The report on one trial: its outcome, task, scores, usage and set-up, as report blocks."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Self

from bakeoff.core.case import Case
from bakeoff.core.events import ModelReplied
from bakeoff.core.experiment import Run
from bakeoff.core.family import trial_sections
from bakeoff.core.marks import mark
from bakeoff.core.report import Block, Code, Line, Section, Span, Table, Tone, dotted, fact, text_of
from bakeoff.core.score import Measure, Score, score_words
from bakeoff.core.text import UNKNOWN, count, dollars, duration, one_line, plural, quantity
from bakeoff.core.transcript import arguments_text, call_spans, passages, replies, spend_of
from bakeoff.core.trial import MAIN, Spend, Trial
from bakeoff.engine.store import Store
from bakeoff.engine.store.marks import Mark
from bakeoff.scoring.trajectory import Row, aligned_turns

_LONGEST_PROMPT = 1500
_MOST_CITED_EVENTS = 12
_CHECK_SIGNS: dict[object, tuple[str, Tone]] = {True: ("✓", "good"), False: ("✗", "bad")}
_SAME_TOOL: Span = ("✓ same tool", "good")
_MATCHES: dict[str, Span] = {
    "matched": ("✓ matched", "good"),
    "out_of_order": ("↕ out of order", "warning"),
    "other_arguments": ("≠ other arguments", "warning"),
    "missing": ("✗ missing", "bad"),
    "extra": ("+ extra", "bad"),
}


@dataclass(frozen=True)
class TrialDetails:
    """Everything that is stored about one trial."""

    run: Run
    case: Case
    trial: Trial
    scores: dict[str, Score]
    measures: dict[str, Measure]
    mark: Mark = field(default_factory=Mark)

    @classmethod
    def read(cls, store: Store, trial_id: int, *, most: int = -1) -> Self:
        """Reads at most `most` events, or all of them if the case has reference calls to compare with."""
        trial = store.trials.get(trial_id, events=False)
        run = store.runs.get(trial.run)
        case = store.runs.case(run.id, trial.case)
        most = -1 if any(turn.calls is not None for turn in case.turns) else most
        trial = trial.model_copy(update={"events": store.trials.events(trial_id, count=most)})
        return cls(
            run,
            case,
            trial,
            store.scores.of(trial_id),
            store.scores.measures(run.id),
            store.marks.of(trial_id),
        )

    @property
    def primary(self) -> Score | None:
        return self.scores.get(self.run.primary)


def extracted(scores: Mapping[str, Score]) -> str | None:
    """The text that a scorer took as the answer."""
    found = (score.details.get("extracted") for score in scores.values())
    return next((text for text in found if isinstance(text, str)), None)


def cause(scores: Mapping[str, Score]) -> Score | None:
    """The diagnosis of a wrong answer, if there is one."""
    score = scores.get("cause")
    return score if score and score.label else None


def what_went_wrong(trial: Trial, scores: Mapping[str, Score]) -> list[Line]:
    """One line, or none for a trial that went well."""
    if found := cause(scores):
        return [Line([(f"▲ {found.label}", "bad"), "  ", (found.reason, "muted")])]
    return [Line([mark(trial.status, None).span, "  ", (trial.problem, "muted")])] if trial.problem else []


def trial_report(details: TrialDetails) -> Section:
    """The numbered transcript and then the findings."""
    trial, found = details.trial, cause(details.scores)
    return Section(
        f"== {trial.contender}, case {trial.case}, repeat {trial.repeat + 1}: {trial.status}",
        [
            *passages(trial, found.events if found else ()),
            *findings(details, cite_events=True),
        ],
    )


def findings(details: TrialDetails, *, cite_events: bool = False) -> Iterator[Section]:
    """SECTIONS without the empty ones, and with those of the case's family before the scores."""
    for title, build in (SECTIONS | {"Scores": partial(_scores, cite_events=cite_events)}).items():
        if title == "Scores":
            yield from trial_sections(details.case, details.trial, details.scores)
        if blocks := list(build(details)):
            yield Section(title, blocks)


def _outcome(details: TrialDetails) -> Iterator[Block]:
    trial, primary = details.trial, details.primary
    found = primary.details if primary else {}
    outcome = mark(trial.status if details.mark.right is None else "ok", primary.value if primary else None)
    about = f"{score_words(primary.name)}: " if primary and primary.name != "correct" else ""
    reason = primary.reason if primary else ""
    repeated = (diagnosis := cause(details.scores)) and diagnosis.reason == reason
    yield Line([outcome.span] if repeated else [outcome.span, "  ", about, (reason, "muted")])
    yield from what_went_wrong(trial, details.scores)
    if details.mark.note:
        yield fact("note", details.mark.note)
    if trial.problem and cause(details.scores):
        yield fact("problem", trial.problem)
    if (answer := extracted(details.scores)) is not None:
        rule = f"  by rule: {found['rule']}" if found.get("rule") else ""
        yield fact("extracted", (answer, "strong"), (rule, "faint"))
    elif trial.answer:
        yield fact("answer", one_line(trial.answer, 300))
    if (expected := found.get("expected", details.case.expected)) is not None:
        yield fact(
            "expected",
            (str(expected), "strong"),
            ("  corrected" * bool(details.case.uncorrected_key), "faint"),
        )


def _checks(details: TrialDetails) -> Iterator[Block]:
    score = details.scores.get("correct")
    checks = score.details.get("checks") if score else None
    for check in checks if isinstance(checks, list) else ():
        if isinstance(check, dict):
            sign = _CHECK_SIGNS.get(check.get("passed"), ("?", "muted"))
            yield Line([str(check.get("check")), "  ", (str(check.get("reason")), "muted")], lead=[sign, " "])


def _task(details: TrialDetails) -> Iterator[Block]:
    case = details.case
    for number, turn in enumerate(case.turns, 1):
        prompt = turn.prompt[:_LONGEST_PROMPT] + "…" * (len(turn.prompt) > _LONGEST_PROMPT)
        yield Line([prompt], lead=[(f"{number}. ", "muted")] if case.followups else [])
    if case.labels:
        yield Line(dotted(*((f"{name}={value}", "muted") for name, value in case.labels.items())))


def _only_name_matched(pair: Row, names_only: bool) -> bool:
    """Another scorer, such as BFCL's, may still find the arguments wrong."""
    unchecked = names_only or (pair.reference is not None and pair.reference.arguments is None)
    return pair.kind == "matched" and unchecked


def _reference_calls(details: TrialDetails) -> Iterator[Block]:
    if all(turn.calls is None for turn in details.case.turns):
        return
    names_only, strict = (
        any(score.settings.get(name) for score in details.scores.values())
        for name in ("names_only", "require_success")
    )
    for number, pairs in enumerate(aligned_turns(details.case, details.trial, names_only, strict), 1):
        if pairs is not None and details.case.followups:
            yield Line([(f"turn {number}", "muted")])
        rows = [
            [
                _SAME_TOOL if _only_name_matched(pair, names_only) else _MATCHES[pair.kind],
                f"{call.name} {arguments_text(call.arguments or {})}"
                if (call := pair.reference)
                else UNKNOWN,
                text_of(call_spans(pair.made)) if pair.made else UNKNOWN,
            ]
            for pair in pairs or ()
        ]
        if rows:
            yield Table("", ["", "reference", "made"], rows, words=3)
        elif pairs is not None:
            yield Line([("✓ no calls, as expected", "good")])


def _scores(details: TrialDetails, cite_events: bool = False) -> Iterator[Block]:
    """Those that apply. A reason that the score above has too is not given again."""
    said = ""
    for score in (score for score in details.scores.values() if score.state != "not_applicable"):
        measure = details.measures.get(score.name)
        value = quantity(score.value, measure.unit if measure else "number")
        tones: tuple[Tone, Tone, Tone] = ("plain", "strong", "muted")
        if score.state != "scored":
            value, tones = score.state.replace("_", " "), ("muted", "faint", "faint")
        elif score.value is None:
            value = score.label or ""
        remarks = f"  judged by {score.judge}" if score.judge else ""
        if cite_events and score.events:
            remarks += "  at " + " ".join(f"[{seq}]" for seq in score.events[:_MOST_CITED_EVENTS])
        yield Line([(score_words(score.name), tones[0]), "  ", (value, tones[1]), (remarks, "faint")])
        if score.reason and score.reason != said:
            yield Line([(score.reason, tones[2])], lead=["  "])
        said = score.reason


def _patch(details: TrialDetails) -> Iterator[Block]:
    if isinstance(patch := details.trial.evidence.get("patch"), str) and patch.strip():
        yield Code(patch, "diff")


def _spending(details: TrialDetails) -> Iterator[Block]:
    def usage(spend: Spend) -> tuple[str, str]:
        return plural(spend.calls, "call"), f"{count(spend.tokens_in)} in, {count(spend.tokens_out)} out"

    if (trial := details.trial).status == "running":
        return
    first = "" if trial.first_token is None else f"first token {duration(trial.first_token)}"
    waited = f"waited {duration(trial.waited)}" if (trial.waited or 0) >= 0.05 else ""
    yield fact("time", *dotted(duration(trial.seconds), (first, "muted"), (waited, "muted")))
    tokens = f"{count(trial.tokens_in)} in", f"{count(trial.tokens_out)} out"
    thought = sum(each.reply.usage.tokens_thinking or 0 for each in replies(trial.events))
    of_them = f"{count(thought)} of them thinking" if thought else ""
    yield fact("tokens", *dotted(*tokens, (of_them, "muted"), dollars(trial.cost_usd)))
    calls = f"{count(trial.model_calls)} model", f"{count(trial.tool_calls)} tool"
    yield fact("calls", *dotted(*calls, f"{trial.retries} retried" if trial.retries else ""))
    for actor, spend in trial.actors.items() if len(trial.actors) > 1 else ():
        yield fact(actor, *dotted(*usage(spend), duration(spend.seconds)))
    unbilled = [each for each in trial.events if isinstance(each, ModelReplied) and not each.billed]
    for role in details.run.stage_models:
        if (spend := spend_of([each for each in unbilled if each.actor == role])).calls:
            yield fact(role, *dotted(*usage(spend), dollars(spend.cost_usd), ("not counted above", "muted")))


def _setup(details: TrialDetails) -> Iterator[Block]:
    trial, contender = details.trial, details.run.contender(details.trial.contender)
    yield fact("agent", contender.agent)
    for role, model in contender.models.items():
        settings = (f"{name} {value}" for name, value in model.sampling.shown().items())
        yield fact("model" if role == MAIN else role, *dotted(model.ref, *((s, "muted") for s in settings)))
    others = {"model": contender.logged_model, "seed": trial.seed, "source": trial.source}
    yield from (fact(name, str(value)) for name, value in others.items() if value is not None)


SECTIONS: dict[str, Callable[[TrialDetails], Iterable[Block]]] = {
    "": _outcome,
    "Tool calls against the reference": _reference_calls,
    "Checks": _checks,
    "Task": _task,
    "Scores": _scores,
    "Patch": _patch,
    "Spent": _spending,
    "Set-up": _setup,
}
"""The sections of the findings in order, by title. One that yields nothing is left out."""

LEADING = ("", "Task", "Checks", "Tool calls against the reference")
"""The sections that say how the outcome came about. The console folds the others."""
