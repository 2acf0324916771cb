"""What a remote agent reports of its work, in one form whatever its protocol."""

from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, JsonValue, ValidationError, model_validator
from pydantic.alias_generators import to_camel

from bakeoff.core.errors import ProviderError

EXTENSION = "urn:bakeoff:steps:1"
"""In an agent card, this extension promises that every model reply and tool call is reported as a step."""
STEP_KEY = "bakeoff_step"
"""The one key of an A2A data part that holds a step."""
SEED_KEY = "bakeoff_seed"

Count = Annotated[int | None, Field(ge=0, le=10**12)]
Amount = Annotated[float | None, Field(ge=0, le=1e9, allow_inf_nan=False)]
Unseen = Literal["tool_calls", "model_calls"]


class LenientModel(BaseModel):
    """Reads another program's JSON. Keys may be camelCase or snake_case; unknown keys and nulls are ignored."""

    model_config = ConfigDict(
        alias_generator=to_camel, populate_by_name=True, coerce_numbers_to_str=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: Any) -> Any:
        return {k: v for k, v in given.items() if v is not None} if isinstance(given, dict) else given


S = TypeVar("S", bound=LenientModel)


def read(shape: type[S], value: object) -> S:
    try:
        return shape.model_validate(value)
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"])) or "the whole"
        raise ProviderError(
            f"The agent's reply does not follow its protocol ({place}: {fault['msg']})."
        ) from None


class Step(LenientModel):
    """Public: see docs/reference/remote.md. Fields are only ever added."""

    type: str
    """tool_call, tool_result, model_reply, delegation, report, draft or outcome. Others are ignored."""
    id: str = ""
    """A result has the id of its call, and a report has the id of its delegation."""
    within: str = ""
    """The id of the delegation that it is part of."""
    actor: str = ""
    name: str = ""
    """The name of the tool or the sub-agent."""
    text: str = ""
    thinking: str = ""
    arguments: JsonValue = None
    """An object, or its JSON text: A2A 1.0 turns every number into a float."""
    failed: bool | None = None
    finish: Literal["stop", "length", "repetition"] = "stop"
    seconds: Amount = None
    tokens_in: Count = None
    tokens_out: Count = None
    tokens_cached: Count = None
    cost_usd: Amount = None
    # The rest belong to the outcome.
    status: str = ""
    waited: Amount = None
    unseen: tuple[Unseen, ...] = ()
