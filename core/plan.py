"""A task split into sub-tasks, as an agent announces it and as its events show it carried out."""

from pydantic import Field

from bakeoff.core.record import Record


class SubTask(Record):
    id: str
    task: str
    needs: tuple[str, ...] = ()
    """The ids of those whose results it waits for."""
    tools: tuple[str, ...] = ()
    """Empty for all."""
    why: str = ""
    actor: str = Field(min_length=1)
    """The name of the sub-agent that is to do it."""

    @property
    def line(self) -> str:
        return f"{self.id}. {self.task}" + (f" (after {', '.join(self.needs)})" if self.needs else "")
