"""The providers' share of a trial: CPU for two streamed calls, and the time to import and connect.

python -m benchmarks.providers [--trials N] [--concurrency N]
"""

import argparse
import asyncio
import os
import subprocess
import sys
import time

PROVIDERS = ("ollama", "openai", "anthropic")
CLIENTS = ("langchain_ollama", "langchain_openai", "langchain_anthropic", "genai_prices", "huggingface_hub")


async def measure(provider: str, trials: int, concurrency: int) -> str:
    began = time.process_time()
    from bakeoff.core.model import Message, Request, Sampling
    from bakeoff.providers.pool import Providers
    from bakeoff.tools.calculator import SPEC

    imported = time.process_time()
    question = (Message(role="system", text="Solve the task."), Message(role="user", text="What is 6 * 7?"))

    async def work(count: int) -> None:
        for seed in range(count):
            first = await model.stream(Request(messages=question, tools=(SPEC,), seed=seed), lambda _: None)
            messages = (
                *question,
                Message(role="assistant", text=first.text, calls=first.calls),
                Message(role="tool", text="42", call_id=first.calls[0].id),
            )
            last = await model.stream(Request(messages=messages, tools=(SPEC,), seed=seed), lambda _: None)
            assert last.text.endswith("ANSWER: 42")

    async with Providers(concurrency=concurrency, retries=0) as providers:
        model = await providers.connect(f"{provider}:scripted:1b", Sampling())
        await work(1)
        ready = time.process_time()
        each = max(1, trials // concurrency)
        await asyncio.gather(*(work(each) for _ in range(concurrency)))
        per_trial = (time.process_time() - ready) / (each * concurrency)
    loaded = ", ".join(client for client in CLIENTS if client in sys.modules)
    return (
        f"{provider:<10}{per_trial * 1000:>9.2f}{imported - began:>10.2f}{ready - imported:>11.2f}  {loaded}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--trials", type=int, default=640)
    parser.add_argument("--concurrency", type=int, default=32)
    parser.add_argument("--child", choices=PROVIDERS, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.child:
        print(asyncio.run(measure(options.child, options.trials, options.concurrency)))
        return
    command = [sys.executable, "-m", "tests.scripted.server"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().strip()
            # None of the user's keys or hosts is passed on.
            env = {"OLLAMA_HOST": url, "OPENAI_BASE_URL": f"{url}/v1", "ANTHROPIC_BASE_URL": url}
            env |= {name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ}
            print("CPU time   ms/trial  import s  connect s  libraries loaded", flush=True)
            for provider in PROVIDERS:
                child = [sys.executable, "-m", "benchmarks.providers", *sys.argv[1:], "--child", provider]
                subprocess.run(child, env=env, check=True)
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
