"""What a server has refused, and how to ask without it."""

from bakeoff.core.model import Request
from bakeoff.core.record import fingerprint
from bakeoff.providers import text_protocol
from bakeoff.providers.failures import Feature


class Fallbacks:
    def __init__(self, native_tools: bool) -> None:
        self._lacks: set[Feature] = set() if native_tools else {"tools"}
        # One by one, so that a schema which the server dislikes does not cost other trials theirs.
        self._bad_schemas: set[str] = set()

    @property
    def text_tools(self) -> bool:
        return "tools" in self._lacks

    def adapt(self, request: Request) -> Request:
        if self.text_tools:
            request = text_protocol.rewrite(request)
        if self._bad_schemas and fingerprint(request.json_schema) in self._bad_schemas:
            request = request.model_copy(update={"json_schema": None})
        if "require_tool" in self._lacks:
            request = request.model_copy(update={"require_tool": False})
        if "seed" in self._lacks:
            request = request.model_copy(update={"seed": None})
        return request

    def learn(self, sent: Request, suspects: list[Feature]) -> bool:
        """Gives up the first of these features that the request used. False if it used none."""
        used = {
            "require_tool": sent.require_tool,
            "tools": sent.tools,
            "schema": sent.json_schema,
            "seed": sent.seed is not None,
        }
        feature = next((suspect for suspect in suspects if used[suspect]), None)
        if feature == "schema":
            self._bad_schemas.add(fingerprint(sent.json_schema))
        elif feature:
            self._lacks.add(feature)
        return feature is not None
