"""The `venues_judged` scorer, for real maps: where the data is silent on a diet, the judge decides."""

from typing import Annotated

from pydantic import Field

from bakeoff.core.case import Case
from bakeoff.core.errors import ProviderError, UserError
from bakeoff.core.judge import NO_JUDGE, Judge, JudgedScorer, NoVerdict, Verdict, ask_all
from bakeoff.core.score import Score
from bakeoff.core.text import one_line
from bakeoff.core.trial import Trial
from bakeoff.scoring.venues.facts import VenueFacts
from bakeoff.scoring.venues.scorer import INAPPLICABLE, MEASURES, all_scores, open_questions
from bakeoff.tools.venues.places import GOOD, Diet, Venue
from bakeoff.tools.venues.searxng import searxng_cache, web_evidence
from bakeoff.tools.web_cache import WebCache

INSTRUCTIONS = (
    "Decide how well this venue serves someone who eats only {diet} food. Give fit 2 if the material shows "
    "that they would have a choice of dishes; 1 if it shows a single dish, or if the cuisine only makes some "
    "likely; 0 if it shows none, or nothing suggests any. Search results about other venues are no evidence."
)


class Fit(Verdict):
    fit: Annotated[int, Field(ge=0, le=GOOD)]


class JudgedVenueScorer(JudgedScorer):
    measures = MEASURES
    version = "2"
    unjudged = ("rating_quality", "proximity", "completion", "tool_compliance")

    async def score(self, case: Case, trial: Trial, judge: Judge = NO_JUDGE) -> list[Score]:
        if (facts := VenueFacts.of(case, trial)) is None:
            return [*INAPPLICABLE]
        questions = open_questions(facts)
        async with searxng_cache() as web:
            verdicts = await ask_all(_ask(judge, web, venue, diet) for venue, diet in questions)
        fits, remarks = {each.venue.id: each.fit for each in facts.chosen}, []
        for (venue, diet), verdict in zip(questions, verdicts, strict=True):
            if isinstance(verdict, NoVerdict):
                reason = f"The map does not say whether {venue.name} serves {diet} food. {verdict}"
                return all_scores(case, trial, facts, None, reason)
            fits[venue.id] = min(fits[venue.id], verdict.fit)
            remarks.append(
                f"Judged {verdict.fit} for {diet} at {venue.name}: {one_line(verdict.reasoning, 200)}"
            )
        chosen = [each._replace(fit=fits[each.venue.id]) for each in facts.chosen]
        return all_scores(case, trial, facts, chosen, " ".join(remarks))


async def _ask(judge: Judge, web: WebCache, venue: Venue, diet: Diet) -> Fit:
    """Nothing that the agent wrote is in the question, so a venue gets one verdict for all contenders."""
    try:
        results = await web_evidence(web, venue, diet) if judge.name else None
    except (ProviderError, UserError) as error:
        raise NoVerdict(str(error)) from None
    material = {
        "venue": f"{venue.name}\nCuisine: {venue.cuisine or 'unknown'}\nAddress: {venue.address or 'unknown'}",
        "search results": "\n".join(results or ["None."]),
    }
    return await judge.ask(INSTRUCTIONS.format(diet=diet), material, Fit)
