"""The test split of GSM8K, from a fixed commit of its makers' repository."""

from bakeoff.datasets.download import Download

GSM8K = Download(
    name="gsm8k",
    url="https://raw.githubusercontent.com/openai/grade-school-math/"
    "3101c7d5072418e28b9008a6636bde82a006892c/grade_school_math/data/test.jsonl",
    size=749_738,
    sha256="3730d312f6e3440559ace48831e51066acaca737f6eabec99bccb9e4b3c39d14",
    credit="GSM8K's test split, by OpenAI, MIT licence. It is public, so a model may have been trained on it.",
)
