"""The services that spans can be sent to: their environment variables, and the extra attributes that each reads."""

import base64
import json
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote

from bakeoff.core.errors import UserError, suggest
from bakeoff.core.network import parse_url
from bakeoff.core.record import fingerprint
from bakeoff.core.score import Score
from bakeoff.engine.tracing.spans import Attributes, Span, Traced, clean_text

_LONGEST_COMMENT = 2000


@dataclass(frozen=True)
class Destination:
    name: str
    url: str = field(repr=False)
    headers: dict[str, str] = field(repr=False)
    extra_attributes: Callable[[Traced, Span], Attributes] = lambda traced, span: span.content
    """Gives a span's content under the names that this service reads, and its other special attributes."""
    scores_url: str | None = field(default=None, repr=False)
    as_json: bool = False
    timeout: float = 10
    certificates: tuple[str, str, str] = ("", "", "")
    """Files: the authority to trust, and the client's certificate and key."""


def destination(name: str) -> Destination:
    known = {"otlp": _otlp, "langfuse": _langfuse, "langsmith": _langsmith}
    if name not in known:
        raise UserError(f"--trace cannot be '{name:.40}'.{suggest(name, known)} Known: {', '.join(known)}.")
    found = known[name]()
    if not all(text.isascii() and text.isprintable() for pair in found.headers.items() for text in pair):
        raise UserError(
            f"A key, header or project for --trace {name} holds characters that HTTP cannot carry. Set it again."
        )
    return found


def otlp_setting(name: str) -> str:
    return _first(f"OTEL_EXPORTER_OTLP_TRACES_{name}", f"OTEL_EXPORTER_OTLP_{name}")


def _first(*variables: str) -> str:
    return next((value for name in variables if (value := os.environ.get(name, "").strip())), "")


def _address(default: str, *variables: str) -> str:
    name = next((name for name in variables if _first(name)), variables[0])
    return str(parse_url(_first(name) or default, name)).rstrip("/")


def _key(service: str, *variables: str) -> str:
    if not (key := _first(*variables)):
        raise UserError(
            f"--trace {service} needs {variables[0]}. Set it, or go without: OTEL_SDK_DISABLED=true"
        )
    return key


def _otlp() -> Destination:
    if (protocol := otlp_setting("PROTOCOL") or "http/protobuf") not in ("http/protobuf", "http/json"):
        raise UserError(
            "Traces go over HTTP. Set OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf, and name the collector's "
            "HTTP port, which is usually 4318."
        )
    whole = "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"
    if url := _first(whole):
        url = str(parse_url(url, whole))
    else:
        url = _address("http://localhost:4318", "OTEL_EXPORTER_OTLP_ENDPOINT") + "/v1/traces"
    pairs = [pair.partition("=") for pair in otlp_setting("HEADERS").split(",") if pair.strip()]
    if not all(name.strip() and equals for name, equals, _ in pairs):
        raise UserError("OTEL_EXPORTER_OTLP_HEADERS cannot be read. Write it as NAME=VALUE,NAME=VALUE.")
    headers = {name.strip().lower(): unquote(value).strip() for name, _, value in pairs}
    files = otlp_setting("CERTIFICATE"), otlp_setting("CLIENT_CERTIFICATE"), otlp_setting("CLIENT_KEY")
    return Destination(
        "the OTLP collector", url, headers, as_json=protocol == "http/json", certificates=files
    )


def _langfuse() -> Destination:
    login = f"{_key('langfuse', 'LANGFUSE_PUBLIC_KEY')}:{_key('langfuse', 'LANGFUSE_SECRET_KEY')}"
    base = _address("https://cloud.langfuse.com", "LANGFUSE_BASE_URL", "LANGFUSE_HOST") + "/api/public"
    headers = {
        "authorization": f"Basic {base64.b64encode(login.encode()).decode()}",
        "x-langfuse-ingestion-version": "4",
    }
    return Destination("Langfuse", f"{base}/otel/v1/traces", headers, _for_langfuse, f"{base}/scores")


def _langsmith() -> Destination:
    headers = {
        "x-api-key": _key("langsmith", "LANGSMITH_API_KEY", "LANGCHAIN_API_KEY"),
        "langsmith-project": _first("LANGSMITH_PROJECT", "LANGCHAIN_PROJECT") or "bakeoff",
    }
    if workspace := _first("LANGSMITH_WORKSPACE_ID"):
        headers["x-tenant-id"] = workspace
    base = _address("https://api.smith.langchain.com", "LANGSMITH_ENDPOINT", "LANGCHAIN_ENDPOINT")
    # A self-hosted server takes spans under /api/v1, and the cloud at its root.
    base = base.removesuffix("/api/v1") if base.endswith("smith.langchain.com/api/v1") else base
    return Destination("LangSmith", f"{base}/otel/v1/traces", headers, _for_langsmith)


def _facets(traced: Traced) -> dict[str, str]:
    """The fields that users can filter traces by."""
    contender, run = traced.contender, traced.run
    facets = {"agent": contender.agent, "contender": contender.label, "model": contender.model}
    facets |= {"run": run.id, "dataset": run.dataset, "tag": run.tag, "case": traced.case.id} if run else {}
    return {name: value for name, value in facets.items() if value}


def _tags(traced: Traced) -> list[str]:
    return [f"{name}:{value}" for name, value in _facets(traced).items() if name != "case"]


def _for_langfuse(traced: Traced, span: Span) -> Attributes:
    """Langfuse filters spans, not traces, so every span carries the trace's facets."""
    cost, run = span.attributes.get("bakeoff.cost_usd"), traced.run
    kinds = {"invoke_agent": "agent", "chat": "generation", "execute_tool": "tool"}
    fields = {
        "langfuse.observation.type": kinds[span.operation],
        "langfuse.observation.input": span.input,
        "langfuse.observation.output": span.output,
        "langfuse.environment": _first("LANGFUSE_TRACING_ENVIRONMENT") or None,
    }
    if span.operation == "chat" and cost is not None:
        fields["langfuse.observation.cost_details"] = json.dumps({"total": cost})
    if traced.caller:  # the calling program names the trace
        return fields
    return fields | {
        "langfuse.trace.name": traced.contender.label,
        "langfuse.trace.tags": _tags(traced),
        "session.id": run and f"{run.id} {run.created[:19]}",
        **{f"langfuse.trace.metadata.{name}": value for name, value in _facets(traced).items()},
    }


def _latency(traced: Traced) -> dict[str, Score]:
    """The trial's working time as a score. A trace's own duration includes waiting for the server."""
    seconds = traced.trial.seconds
    return {} if seconds is None else {"latency": Score(name="latency", value=seconds)}


def langfuse_scores(trials: Iterable[Traced], *, with_content: bool) -> list[dict[str, Any]]:
    """With the same id and timestamp, a score that is sent again replaces the earlier one."""
    environment = _first("LANGFUSE_TRACING_ENVIRONMENT")
    return [
        {
            "id": f"{traced.top.trace}-{fingerprint(score.name)}",
            "traceId": traced.top.trace,
            "observationId": traced.top.span,
            "timestamp": traced.began.isoformat(),
            "name": score.name,
            "value": score.label if score.value is None else score.value,
            "dataType": "CATEGORICAL" if score.value is None else "NUMERIC",
            **(
                {"comment": clean_text(score.reason)[:_LONGEST_COMMENT]}
                if with_content and score.reason
                else {}
            ),
            **({"environment": environment} if environment else {}),
        }
        for traced in trials
        for score in (_latency(traced) | dict(traced.scores)).values()
        if score.state == "scored" and (score.value is not None or score.label)
    ]


def _for_langsmith(traced: Traced, span: Span) -> Attributes:
    def wrapped(text: str | None, key: str) -> str | None:
        """LangSmith shows only JSON objects."""
        return text and json.dumps(
            {key: text} if span.operation == "execute_tool" else {"messages": json.loads(text)}
        )

    kinds = {"invoke_agent": "chain", "chat": "llm", "execute_tool": "tool"}
    scores = {
        name.removeprefix("bakeoff."): value
        for name, value in span.attributes.items()
        if name.startswith("bakeoff.score.")
    }
    return {
        "langsmith.span.kind": kinds[span.operation],
        "langsmith.span.tags": ",".join(_tags(traced)),
        "gen_ai.system": span.attributes.get("gen_ai.provider.name"),
        "gen_ai.prompt": wrapped(span.input, "input"),
        "gen_ai.completion": wrapped(span.output, "output"),
        **{f"langsmith.metadata.{name}": value for name, value in (_facets(traced) | scores).items()},
    }
