"""How fast a local model ran and how much memory it took, as its server reports. Unknown is None."""

from bakeoff.core.record import Record


class ModelLoad(Record):
    """What was measured when the model was last loaded, or found loaded."""

    seconds: float | None = None
    """The time to load it. Unknown if it was in memory already."""
    prompt_tokens_per_second: float | None = None
    """On the first prompt after loading. Later ones are partly cached, and would seem faster."""
    memory_bytes: int | None = None
    gpu_bytes: int | None = None
    """The part of `memory_bytes` that is on the GPU."""
    quantization: str | None = None


class Speed(Record):
    """The server's figures for one reply."""

    model: str
    tokens: int
    """Tokens written, thinking included."""
    seconds: float
    """The time that writing them took."""
    load: ModelLoad
