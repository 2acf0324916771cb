"""The flags that set an experiment. One table serves the command line, `BAKEOFF_<FLAG>` and `command_for`."""

from typing import NamedTuple


class Flag(NamedTuple):
    name: str
    field: str
    """Its place in an Experiment, and so in an experiment file."""
    kind: type
    """`list` may be repeated. `dict` too, with values of the form NAME=VALUE."""
    metavar: str
    group: str
    help: str

    @property
    def variable(self) -> str:
        return "BAKEOFF_" + self.name.upper().replace("-", "_")


_WHO, _WHAT, _MODEL, _LIMITS, _RUN = "Contenders", "Cases", "Sampling", "Limits", "Running"

FLAGS = (
    Flag("agent", "agents", list, "AGENT", _WHO, "A name or FILE.py:NAME. Default: four built-in agents."),
    Flag("model", "models", list, "MODEL", _WHO, "PROVIDER:NAME, such as ollama:qwen3:8b."),
    Flag("tool", "tools", list, "TOOL", _WHO, "A name, FILE.py or FILE.py:NAME to offer in every case."),
    Flag("dataset", "datasets", list, "NAME|PATH", _WHAT, "Default: math30."),
    Flag("question", "question", str, "TEXT", _WHAT, "Ask this one question instead."),
    Flag("expected", "expected", str, "TEXT", _WHAT, "The answer to --question."),
    Flag(
        "prompt-field", "prompt_field", str, "FIELD", _WHAT, "A column, or a template: '{body} {question}'."
    ),
    Flag("answer-field", "answer_field", str, "FIELD", _WHAT, "A column, or a template."),
    Flag("label", "labels", dict, "NAME=VALUE", _WHAT, "Keep only the cases with this label."),
    Flag("max-cases", "max_cases", int, "N", _WHAT, "Take the first N cases."),
    Flag("shuffle", "shuffle", bool, "", _WHAT, "Take the cases in seeded random order."),
    Flag("seed", "seed", int, "N", _WHAT, "For sampling, shuffling and generated cases. Default: 0."),
    Flag("repeats", "repeats", int, "K", _RUN, "Trials per contender and case. Default: 1."),
    Flag("scorer", "scorers", list, "SCORER", _RUN, "A name or FILE.py:NAME, beside the dataset's own."),
    Flag("primary", "primary", str, "SCORE", _RUN, "The score that the verdict is about."),
    Flag("until-decided", "until_decided", bool, "", _RUN, "Stop as soon as a leader is established."),
    Flag("concurrency", "concurrency", int, "N", _RUN, "Trials at once on each provider."),
    Flag("timeout", "timeout", float, "SECONDS", _RUN, "How long a server may stay silent. Default: 300."),
    Flag("retries", "retries", int, "N", _RUN, "Further tries of a call that fails. Default: 3."),
    Flag("tag", "tag", str, "TAG", _RUN, "A name by which to refer to the run."),
    Flag("dry-run", "dry_run", bool, "", _RUN, "Three cases, to try a set-up. Stored, never traced."),
    Flag("temperature", "sampling.temperature", float, "X", _MODEL, "Default: the model's."),
    Flag("top-p", "sampling.top_p", float, "X", _MODEL, "Default: the model's."),
    Flag("top-k", "sampling.top_k", int, "N", _MODEL, "Default: the model's."),
    Flag("max-tokens", "sampling.max_tokens", int, "N", _MODEL, "The longest reply."),
    Flag("context", "sampling.context", int, "N", _MODEL, "The context size, in tokens."),
    Flag("max-steps", "limits.steps", int, "N", _LIMITS, "Model calls per turn of a trial. Default: 20."),
    Flag("token-limit", "limits.tokens", int, "N", _LIMITS, "Tokens per trial."),
    Flag("time-limit", "limits.seconds", float, "SECONDS", _LIMITS, "Working time per trial. Default: 600."),
    Flag("max-cost", "max_cost", float, "USD", _LIMITS, "Start no trial once the run has cost this much."),
    Flag("max-tokens-total", "max_tokens_total", int, "N", _LIMITS, "The same, in tokens."),
)

CHANGEABLE = (
    *("max_cases", "repeats", "until_decided", "max_cost", "max_tokens_total"),
    *("concurrency", "timeout", "retries"),
)
"""The fields that `resume` may change. None of them makes a contender another one."""
