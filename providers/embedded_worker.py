"""The child process of an embedded model: a job comes in as a line of JSON, frames go out the same way.

It is a process of its own because mistralrs blocks and logs to the terminal. It ends when its parent
does, by finding its input or output closed.
"""

import json
import os
import sys
from collections.abc import Iterator
from typing import Any


def frames(runner: Any, job: dict[str, Any]) -> Iterator[dict[str, Any]]:
    from mistralrs import ChatCompletionRequest

    for chunk in runner.send_chat_completion_request(
        ChatCompletionRequest(model="default", stream=True, **job)
    ):
        choice, usage = chunk.choices[0], chunk.usage
        yield {
            "text": choice.delta.content,
            "thinking": choice.delta.reasoning_content,
            "finish": choice.finish_reason,
            "tokens_in": usage and usage.prompt_tokens,
            "tokens_out": usage and usage.completion_tokens,
        }


def skip_draws(runner: Any, seed: int) -> None:
    """Advances the random numbers: on a CPU mistralrs takes no seed, and every process draws the same ones.

    Skipping some keeps the repeats that a resumed run adds from being copies of the first.
    """
    job = {"max_tokens": 1 + seed % 31, "temperature": 1.0, "ignore_eos": True}
    list(frames(runner, {"messages": [{"role": "user", "content": "Hi"}], **job}))


def main(folder: str, quantization: str | None = None) -> None:
    # Send mistralrs's log to standard error, so that standard output holds only frames.
    output = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)

    def send(frame: dict[str, Any]) -> None:
        print(json.dumps(frame), file=output)

    try:
        from mistralrs import Runner, Which

        which: Any = Which.Plain(model_id=folder)
        # The default keeps the caches of sixteen conversations, which comes to gigabytes.
        runner = Runner(
            which=which, max_seqs=1, prefix_cache_n=2, token_source="none", in_situ_quant=quantization
        )
    except (ImportError, ValueError, RuntimeError) as error:
        return send({"error": str(error)[:2000] or repr(error)})
    send({})
    for number, line in enumerate(sys.stdin):
        job = json.loads(line)
        seed = job.pop("seed")
        try:
            if number == 0:
                skip_draws(runner, seed)
            send({"ready": True})
            for frame in frames(runner, job):
                send(frame)
        except (ValueError, RuntimeError) as error:
            send({"error": str(error)[:2000] or repr(error)})


if __name__ == "__main__":
    main(*sys.argv[1:])
