"""The flags that set an experiment. One table serves the command line, `BAKEOFF_<FLAG>` and `command_for`."""

from typing import NamedTuple


class Flag(NamedTuple):
    name: str
    field: str
    """The field of Experiment that the flag sets, which is also its key in an experiment file."""
    kind: type
    """A `list` or `dict` flag may be repeated. The values of a `dict` flag are NAME=VALUE."""
    metavar: str
    help: str

    @property
    def variable(self) -> str:
        return "BAKEOFF_" + self.name.upper().replace("-", "_")


FLAGS = (
    Flag(
        "agent",
        "agents",
        list,
        "AGENT",
        "A name, FILE.py:NAME, folder, cmd:COMMAND or URL. Default: 4 built in.",
    ),
    Flag("model", "models", list, "MODEL", "PROVIDER:NAME, such as ollama:qwen3:8b."),
    Flag(
        "set", "set", dict, "NAME=VALUE", "An agent's option, a sampling setting or a limit; or NAME=@FILE."
    ),
    Flag("vary", "vary", dict, "NAME=A,B", "Try several values of a setting, in every combination."),
    Flag("tool", "tools", list, "TOOL", "A name, FILE.py or FILE.py:NAME to offer in every case."),
    Flag("mcp-config", "mcp_config", str, "FILE", "Also offer the tools of these MCP servers."),
    Flag("isolation", "isolation", str, "trial|run", "One process of your code per trial (default) or run."),
    Flag("python", "python", str, "PATH", "The interpreter for your code. Default: a .venv beside it."),
    Flag("unsafe-shell", "unsafe_shell", bool, "", "Where there is no sandbox, run commands without one."),
    Flag("dataset", "datasets", list, "NAME|PATH", "Default: math30."),
    Flag("question", "question", str, "TEXT", "Ask this one question instead."),
    Flag("expected", "expected", str, "TEXT", "The answer to --question."),
    Flag("prompt-field", "prompt_field", str, "FIELD", "A column, or a template: '{body} {question}'."),
    Flag("answer-field", "answer_field", str, "FIELD", "A column, or a template."),
    Flag("id-field", "id_field", str, "FIELD", "The column that names each case, or none to number them."),
    Flag(
        "encoding", "encoding", str, "NAME", "The dataset files' encoding, such as cp1252. Default: detected."
    ),
    Flag("skip-validation", "skip_validation", bool, "", "Skip the check of the cases before the run."),
    Flag("label", "labels", dict, "NAME=VALUE", "Keep only the cases with this label."),
    Flag("case", "case_ids", list, "ID", "Keep only the case with this id."),
    Flag("sample", "sample", int, "N", "Take N cases at random, by the seed."),
    Flag("max-cases", "max_cases", int, "N", "Take the first N cases."),
    Flag("shuffle", "shuffle", bool, "", "Take the cases in seeded random order."),
    Flag("seed", "seed", int, "N", "For sampling, shuffling and generated cases. Default: 0."),
    Flag("repeats", "repeats", int, "K", "Trials per contender and case. Default: 1."),
    Flag("scorer", "scorers", list, "SCORER", "A name or FILE.py:NAME, beside the dataset's own."),
    Flag("primary", "primary", str, "SCORE", "The score that the verdict is about."),
    Flag("judge", "judge", str, "MODEL", "The model for judged scores, as PROVIDER:NAME."),
    Flag(
        "judge-context", "judge_context", int, "N", "The judge's context size. Longer traces are condensed."
    ),
    Flag("judge-temperature", "judge_temperature", float, "X", "Default: 0."),
    Flag("judge-max-tokens", "judge_max_tokens", int, "N", "The judge's longest reply."),
    Flag(
        "judge-thinking",
        "judge_thinking",
        str,
        "LEVEL",
        "on, off, low, medium or high. Default: the model's.",
    ),
    Flag("sample-rate", "sample_rate", int, "N", "Judge every Nth tool call. Default: 1."),
    Flag("embedder", "embedder", str, "MODEL", "For embeddings: PROVIDER:NAME. Default: local."),
    Flag("simulator", "simulator", str, "MODEL", "A model to play simulated people. Default: rules."),
    Flag(
        "cluster-by",
        "cluster_by",
        str,
        "LABEL",
        "Its groups of cases are the sample; or none. Default: the dataset's.",
    ),
    Flag("against", "against", str, "CONTENDER", "Test each of the others against this one only."),
    Flag("until-decided", "until_decided", bool, "", "Stop as soon as a leader is established."),
    Flag("knockout", "knockout", bool, "", "Stop running a contender once it is shown to be behind."),
    Flag(
        "budget",
        "budget",
        int,
        "TRIALS",
        "A knockout that halves the field in rounds, within this many trials.",
    ),
    Flag("concurrency", "concurrency", int, "N", "Trials at once on each provider."),
    Flag("timeout", "timeout", float, "SECONDS", "How long a server may stay silent. Default: 300."),
    Flag("retries", "retries", int, "N", "Further tries of a call that fails. Default: 3."),
    Flag("cache", "cache", bool, "", "Answer a call that was made before from the database."),
    Flag("unload", "unload", bool, "", "Unload each Ollama model before the next is loaded."),
    Flag("scheduler", "scheduler", str, "ADDRESS", "Run the trials on this Dask cluster; '' for none."),
    Flag("tag", "tag", str, "TAG", "A name by which to refer to the run."),
    Flag("trace", "trace", list, "TO", "Send each trial as spans to otlp, langfuse or langsmith."),
    Flag("trace-content", "trace_content", bool, "", "Whether spans hold prompts and replies. Default: yes."),
    Flag("dry-run", "dry_run", bool, "", "Three cases, to try a set-up. Stored, never traced."),
    Flag("temperature", "sampling.temperature", float, "X", "Default: the model's."),
    Flag("top-p", "sampling.top_p", float, "X", "Default: the model's."),
    Flag("top-k", "sampling.top_k", int, "N", "Default: the model's."),
    Flag(
        "thinking", "sampling.thinking", str, "LEVEL", "on, off, low, medium or high. Default: the model's."
    ),
    Flag("max-tokens", "sampling.max_tokens", int, "N", "The longest reply."),
    Flag("context", "sampling.context", int, "N", "The context size, in tokens."),
    Flag("max-steps", "limits.steps", int, "N", "Model calls per turn. Default: 20, or the dataset's."),
    Flag("token-limit", "limits.tokens", int, "N", "Tokens per trial."),
    Flag(
        "time-limit",
        "limits.seconds",
        float,
        "SECONDS",
        "Working time per trial. Default: 600, or the dataset's.",
    ),
    Flag("max-cost", "max_cost", float, "USD", "Start no trial once the run has cost this much."),
    Flag(
        "max-tokens-total",
        "max_tokens_total",
        int,
        "N",
        "Start no trial once the run has used this many tokens.",
    ),
)

_GROUPS = {
    "Contenders": "agent model set vary",
    "Cases": "dataset sample max-cases repeats label case shuffle seed question expected",
    "Dataset files": "prompt-field answer-field id-field encoding skip-validation",
    "Sampling": "thinking temperature top-p top-k max-tokens context",
    "Limits": "max-cost max-steps time-limit token-limit max-tokens-total",
    "Scores": "scorer primary judge sample-rate judge-context judge-temperature judge-max-tokens "
    "judge-thinking embedder",
    "Verdict": "until-decided knockout budget against cluster-by",
    "Tools and code": "tool mcp-config isolation python unsafe-shell simulator",
    "Tracing": "trace trace-content",
    "Running": "tag dry-run concurrency cache unload timeout retries scheduler",
}


def grouped() -> dict[str, list[Flag]]:
    """The flags by purpose, the most used first, for the help and the console. Any other is in the last group."""
    left = {flag.name: flag for flag in FLAGS}
    groups = {title: [left.pop(name) for name in names.split()] for title, names in _GROUPS.items()}
    groups["Running"] += left.values()
    return groups


JUDGING = (
    "judge",
    "judge_context",
    "judge_temperature",
    "judge_max_tokens",
    "judge_thinking",
    "sample_rate",
    "embedder",
)

CHANGEABLE = (
    *("sample", "max_cases", "repeats", "until_decided", "knockout", "max_cost", "max_tokens_total"),
    *("concurrency", "timeout", "retries", "cache", "unload", "scheduler"),
    *("trace", "trace_content"),
    *JUDGING,
)
"""The fields that `resume` may change. None of them is part of a contender's identity."""

RESCORING = (*JUDGING, "concurrency", "timeout", "retries", "max_cost")
"""The fields that `score` may change."""
