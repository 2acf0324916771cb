"""The facts of a venue trial: who the people were, what the agent chose, and what it could have chosen."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

from bakeoff.core.case import Case
from bakeoff.core.trial import Trial
from bakeoff.scoring.venues.reading import Choice, read_choice
from bakeoff.tools.venues.merit import Merit, Needs, best_choice, merit
from bakeoff.tools.venues.scenario import NAME, Evidence, Scenario


@dataclass(frozen=True)
class VenueFacts:
    scenario: Scenario
    evidence: Evidence
    choice: Choice
    needs: Needs

    @classmethod
    def of(cls, case: Case, trial: Trial) -> Self | None:
        """None if the trial is not a venue task."""
        if NAME not in case.environment or NAME not in trial.evidence:
            return None
        scenario = Scenario.model_validate(case.environment[NAME])
        evidence = Evidence.model_validate(trial.evidence[NAME])
        choice = Choice(fault=f"No answer: the trial ended as {trial.status}.")
        if trial.status == "ok":
            choice = read_choice(trial.answer or "", evidence.shown, scenario.wanted)
        return cls(scenario, evidence, choice, Needs.of(evidence.people))

    @cached_property
    def chosen(self) -> list[Merit]:
        return [merit(venue, self.needs) for venue in self.choice.venues]

    @cached_property
    def found(self) -> list[Merit]:
        return [merit(venue, self.needs) for venue in self.evidence.shown]

    @cached_property
    def known(self) -> list[Merit]:
        """The venues that the agent found, plus enough unseen ones to include every best choice."""
        return [*self.found, *(merit(venue, self.needs) for venue in self.evidence.unseen)]

    @cached_property
    def best(self) -> list[Merit]:
        return best_choice(self.known, self.scenario.wanted)

    @cached_property
    def best_found(self) -> list[Merit]:
        return best_choice(self.found, self.scenario.wanted)
