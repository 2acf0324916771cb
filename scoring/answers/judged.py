"""Asking the judge about an answer that the rules could not call right or wrong."""

from dataclasses import replace

from pydantic import Field

from bakeoff.core.judge import Judge, NoVerdict, Verdict
from bakeoff.scoring.answers.check import Check
from bakeoff.scoring.answers.text import normalised
from bakeoff.scoring.turns import PlayedTurn

_SAME = """Say whether the agent's answer means the same as the reference answer. If there are several references, \
one is enough. Do not solve the question or doubt the reference: the question only shows what the two are about. \
Spelling, notation and wording do not matter. An answer that names something else, is too vague to tell, or offers \
several possibilities is not the same."""


class _Sameness(Verdict):
    same: bool = Field(description="Whether the two mean the same.")


async def judged(result: Check, played: PlayedTurn, judge: Judge) -> Check:
    """The result with the judge's verdict, if the rules could not decide or may have missed a synonym."""
    found = result.extracted
    if found is None or (result.right is not None and not result.may_be_synonym):
        return result
    material = {
        "question": played.turn.prompt,
        "reference answer": "\n".join(played.turn.references),
        "agent's answer": found.line or found.text,
    }
    try:
        verdict = await judge.ask(_SAME, material, _Sameness)
    except NoVerdict as failure:
        return replace(result, right=None, reason=f"{result.reason} {failure}")
    finding = "the same" if verdict.same else "different"
    reason = f"{result.reason} The judge finds them {finding}. {verdict.reasoning}".strip()
    return Check(verdict.same, reason, found, normalised(found.text[:500]))
