"""The writer: a model that reads an agent's failures and rewrites one of its prompts. Its reply is checked here."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from bakeoff.core.case import Case
from bakeoff.core.errors import ContextOverflow, ProviderError, UserError
from bakeoff.core.experiment import Run
from bakeoff.core.model import Message, Model, ModelSpec, Reply, Request, Sampling, Thinking, Usage
from bakeoff.core.secrets import is_secret, redact
from bakeoff.core.text import one_line
from bakeoff.core.transcript import passages
from bakeoff.core.trial import MAIN, Contender, Trial
from bakeoff.engine.config.settings import validated
from bakeoff.engine.grading.failures import findings_of
from bakeoff.engine.grading.setup import connect_for
from bakeoff.engine.store import Store
from bakeoff.providers.pool import Providers

MOST_FAILURES = 3
LONGEST_REPLY = 4096
_ROOM = 6000
"""The most characters that the failures take together. A local model reads slowly."""
_IRRELEVANT_REMARKS = ("has no tool calling",)
_PLACEHOLDER = re.compile(r"\$?\{[A-Za-z_]\w*\}")

_TASK = """\
An AI agent works from the prompt below, which is its "{option}". It failed the cases that follow.

<prompt>
{prompt}
</prompt>

{failures}

Write a better prompt, so that the agent avoids such mistakes on other cases of this kind. Keep what works, and keep \
it short. Give general rules only: do not mention these cases or their answers.{placeholders} Reply with the new \
prompt and nothing else."""

_LEAD_IN = re.compile(r"\A(?:(?:here\b[^\n:]{0,60}|new |revised |improved )?prompt):\s*", re.IGNORECASE)
"""Words with which a small model introduces its prompt, although it was told not to."""


class WriterChoice(NamedTuple):
    model: str | None = None
    """By default the agent's."""
    thinking: Thinking | str | None = None
    """By default as the run's models."""
    max_tokens: int | None = None


class Written(NamedTuple):
    text: str
    rejected: str | None
    usage: Usage


async def connect_writer(
    providers: Providers, choice: WriterChoice, contender: Contender, run: Sampling
) -> Model:
    """The writer has the context size of the run's models, or a local server would load it anew."""
    main = contender.models.get(MAIN)
    if not (ref := choice.model or (main and main.ref)):
        raise UserError(f"{contender.label} brings its own model, so name a writer: --writer PROVIDER:NAME")
    context = main.sampling.context if main and main.ref == ref else run.context
    settings = {
        "context": context,
        "thinking": run.thinking if choice.thinking is None else choice.thinking,
        "max_tokens": LONGEST_REPLY if choice.max_tokens is None else choice.max_tokens,
    }
    checked = validated(
        {"sampling": settings}, lambda name: f"--writer-{name.split('.')[-1].replace('_', '-')}"
    )
    return await connect_for("writer", providers, ref, checked.sampling, _IRRELEVANT_REMARKS)


async def reconnect_writer(providers: Providers, spec: ModelSpec) -> Model:
    return await connect_for("writer", providers, spec.ref, spec.sampling, _IRRELEVANT_REMARKS)


async def write(
    store: Store, run: Run, model: Model, option: str, prompt: str, failed: Sequence[Trial], seed: int
) -> Written:
    """Raises UserError if the model fails."""
    failed = failed[:MOST_FAILURES]
    shown = [store.runs.case(run.id, trial.case) for trial in failed]
    # At most half of the context, at three characters a token, is for the question.
    fitting = model.context * 3 // 2 - len(prompt) if model.context else _ROOM
    room = max(600, min(_ROOM, fitting) // len(failed))
    notes = _notes(store, run)
    kept = ", ".join(dict.fromkeys(_PLACEHOLDER.findall(prompt)))
    question = _TASK.format(
        option=option,
        prompt=prompt,
        failures="\n\n".join(
            _failure(store, run, case, trial, notes[case.key], room)
            for case, trial in zip(shown, failed, strict=True)
        ),
        placeholders=f" Keep these placeholders, which are filled in later: {kept}." * bool(kept),
    )
    try:
        reply = await model.stream(
            Request(messages=(Message(role="user", text=question),), seed=seed % 2**31), lambda _: None
        )
    except (ProviderError, ContextOverflow) as error:
        raise UserError(f"The writer {model.spec.ref} failed. {one_line(redact(str(error)), 400)}") from None
    text, rejected = read_prompt(reply)
    rejected = rejected or fault_in(text, prompt, shown, store.runs.cases(run.id))
    if is_secret(option, json.dumps(text)):
        text, rejected = "", "it holds what looks like a secret"
    return Written(text, rejected, reply.usage)


def _notes(store: Store, run: Run) -> defaultdict[str, list[str]]:
    """By case key, what people wrote about trials of this dataset in any run."""
    notes = defaultdict[str, list[str]](list)
    for each in store.runs.all():
        for trial, mark in store.marks.in_run(each.id).items() if each.dataset == run.dataset else ():
            case = store.runs.case(each.id, store.trials.get(trial, events=False).case)
            notes[case.key] += filter(None, (mark.cause, mark.note))
    return notes


def _failure(store: Store, run: Run, case: Case, trial: Trial, notes: Sequence[str], room: int) -> str:
    scores = store.scores.of(trial.id)
    cause, primary = scores.get("cause"), scores.get(run.primary)
    findings = findings_of(store, run, [trial.id]).get(trial.id, [])
    facts: dict[str, Sequence[str | None]] = {
        "Expected": [turn.expected for turn in case.turns],
        "What went wrong": [
            trial.problem,
            primary.reason if primary else None,
            cause.label if cause and cause.label != "unexplained" else None,
            *(each.text for each in findings),
        ],
        "The user's notes": notes,
    }
    lines = [
        f"{name}: {one_line('; '.join(dict.fromkeys(filter(None, texts))), room // 4)}"
        for name, texts in facts.items()
        if any(texts)
    ]
    steps = [
        f"{each.heading}: {_shortened(each.text.strip(), room // 3)}"
        for each in passages(trial)
        if each.kind not in ("prompt", "thinking")
    ]
    return "\n".join(["<case>", _shortened("\n".join(steps), room * 2 // 3), *lines, "</case>"])


def _shortened(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most // 2]} […] {text[-(most // 2) :]}"


def read_prompt(reply: Reply) -> tuple[str, str | None]:
    """The prompt in a reply, which is plain text or has one fenced block, and why it cannot be used."""
    text = reply.text.strip()
    if reply.cut:
        return text, "it was cut off at the writer's output limit"
    fences = list(re.finditer(r"^ {0,3}(`{3,}|~{3,})([^`\n]*)$", text, re.MULTILINE))
    if len(fences) % 2:
        return text, "it was cut off inside a fenced block"
    if fences:
        before, inside = text[: fences[0].start()], text[fences[0].end() : fences[-1].start()]
        # A block of code or data within other text is an example in the prompt, and not the prompt.
        example = before and fences[0][2].strip().lower() not in (
            "",
            "text",
            "txt",
            "plaintext",
            "markdown",
            "md",
            "prompt",
        )
        if (
            len(fences) > 2
            and not example
            and not (fences[1][2].strip() or len(fences[1][1]) < len(fences[0][1]))
        ):
            return text, "it has several fenced blocks"
        text = text if example else inside.strip()
    text = _LEAD_IN.sub("", text)
    if tagged := re.search(r"<prompt>(.*)</prompt>", text, re.DOTALL):
        text = tagged[1].strip()
    return text, None if re.search(r"\w", text) else "it is empty"


def fault_in(text: str, old: str, shown: Sequence[Case], cases: Sequence[Case]) -> str | None:
    """Why this rewrite of `old` must not be run. `shown` are the cases that the writer read."""
    if text.split() == old.split():
        return "it changes nothing"
    if lost := next((each for each in _PLACEHOLDER.findall(old) if each not in text), None):
        return f"it lacks the placeholder {lost}"
    new, before = _words(text), _words(old)

    def added(words: str) -> bool:
        return words in new and words not in before

    # An answer that several cases share is a category, which a prompt may well name.
    uses = Counter(answer for case in cases for answer in _answers(case))
    quoted = {answer for answer in uses if uses[answer] <= 2 and added(answer)}
    # One answer of a case that the writer never read is a coincidence.
    if len(quoted) >= 3 or any(quoted & _answers(case) for case in shown):
        return "it quotes the cases' answers"
    if any(len(case.prompt.split()) > 3 and added(_words(case.prompt)) for case in shown):
        return "it quotes a case"
    return None


def _words(text: str) -> str:
    """Lower case and without punctuation, with a space at each end so that only whole words match."""
    return " {} ".format(
        " ".join(re.findall(r"\d+(?:\.\d+)?|[^\W\d]+", re.sub(r"(?<=\d),(?=\d{3})", "", text.lower())))
    )


def _answers(case: Case) -> set[str]:
    """Those that would not be in a prompt by chance, as a single character or a power of ten may be."""
    answers = (_words(answer) for turn in case.turns for answer in turn.references)
    return {each for each in answers if not re.fullmatch(r".?|10+", each.strip())}


def option_to_rewrite(prompts: Mapping[str, str], failed: Sequence[Trial], tried: Sequence[str]) -> str:
    """Of the prompts that show in these trials, or else of all, the one that has been rewritten least."""
    sent = [each.text for trial in failed for each in passages(trial)]
    longest_parts = {name: max(_PLACEHOLDER.split(text), key=len).strip() for name, text in prompts.items()}
    used = [name for name, part in longest_parts.items() if any(part in text for text in sent)]
    return min(used or prompts, key=tried.count)
