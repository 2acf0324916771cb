"""An ADK agent on a scripted model. It runs in an environment that has google-adk, not in ours."""

from google.adk.agents import LlmAgent
from google.adk.models import BaseLlm, LlmResponse
from google.genai import types


def multiply(a: int, b: int) -> int:
    """The product of two numbers."""
    return a * b


class Scripted(BaseLlm):
    async def generate_content_async(self, llm_request, stream=False):
        last = llm_request.contents[-1].parts[0]
        if last.function_response:
            parts = [types.Part(text=f"ANSWER: {last.function_response.response['result']}")]
        elif last.text.startswith("tools"):
            parts = [
                types.Part(text="About 40."),
                types.Part.from_function_call(name="multiply", args={"a": 6, "b": 7}),
            ]
        elif last.text.startswith("crash"):
            raise RuntimeError("it broke")
        else:
            parts = [types.Part(text=f"ANSWER: {len(llm_request.contents)}")]
        usage = types.GenerateContentResponseUsageMetadata(prompt_token_count=10, candidates_token_count=5)
        yield LlmResponse(content=types.Content(role="model", parts=parts), usage_metadata=usage)


root_agent = LlmAgent(name="maths", model=Scripted(model="scripted"), instruction="Answer.", tools=[multiply])
