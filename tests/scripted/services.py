"""What real services refuse, in their own words. Set one as `server.service`: None lets a request through."""

import re

from tests.scripted.replies import ChatRequest, Say


def _turns(request: ChatRequest) -> list[dict]:
    return [message for message in request.body["messages"] if message["role"] == "assistant"]


def openai_reasoning_model(request: ChatRequest) -> Say | None:
    body = request.body
    if "max_tokens" in body:
        hint = "Use 'max_completion_tokens' instead."
        return Say(
            status=400, error=f"Unsupported parameter: 'max_tokens' is not supported with this model. {hint}"
        )
    if body.get("temperature", 1) != 1:
        words = f"'temperature' does not support {body['temperature']} with this model."
        return Say(status=400, error=f"Unsupported value: {words} Only the default (1) value is supported.")
    for name in body.keys() & {"top_p", "stop"}:
        return Say(status=400, error=f"Unsupported parameter: '{name}' is not supported with this model.")
    if body.get("reasoning_effort") == "none":
        return Say(
            status=400, error="Unsupported value: 'reasoning_effort' does not support 'none' with this model."
        )
    return None


def openai_tools_need_responses(request: ChatRequest) -> Say | None:
    if request.protocol == "responses" or not request.tools:
        return None
    return Say(
        status=400,
        error=f"Function tools with reasoning_effort are not supported for {request.model} in /v1/chat/completions. "
        "To use function tools, use /v1/responses or set reasoning_effort to 'none'.",
    )


def openai_responses_only(request: ChatRequest) -> Say | None:
    error = "This model is only supported in v1/responses and not in v1/chat/completions."
    return None if request.protocol == "responses" else Say(status=404, error=error)


def deepseek(request: ChatRequest) -> Say | None:
    if any("tool_calls" in turn and "reasoning_content" not in turn for turn in _turns(request)):
        return Say(
            status=400, error="The `reasoning_content` in the thinking mode must be passed back to the API."
        )
    return None


def gemini(request: ChatRequest) -> Say | None:
    if any("extra_content" not in turn["tool_calls"][0] for turn in _turns(request) if "tool_calls" in turn):
        message = "Function call is missing a thought_signature in functionCall parts."
        return Say(
            status=400, body=[{"error": {"code": 400, "message": message, "status": "INVALID_ARGUMENT"}}]
        )
    return None


def gemini_quota(period: str) -> Say:
    details = [
        {"violations": [{"quotaId": f"GenerateRequestsPer{period}PerProjectPerModel-FreeTier"}]},
        {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "34s"},
    ]
    message = "You exceeded your current quota, please check your plan and billing details."
    return Say(status=429, retry_after=None, body=[{"error": {"message": message, "details": details}}])


def mistral(request: ChatRequest) -> Say | None:
    if any("reasoning_content" in turn for turn in _turns(request)):
        place = ["body", "messages", 1, "assistant", "reasoning_content"]
        detail = [{"type": "extra_forbidden", "loc": place, "msg": "Extra inputs are not permitted"}]
        return Say(status=422, body={"object": "error", "message": {"detail": detail}})
    return None


def anthropic_always_thinking(request: ChatRequest) -> Say | None:
    """For a script in which every reply has thinking: none may be missing between two others."""
    kept = "".join("T" if "'signature'" in str(turn["content"]) else "-" for turn in _turns(request))
    if re.search("T-+T", kept):
        return Say(status=400, error="messages.5.content.0: Invalid `signature` in `thinking` block.")
    return None
