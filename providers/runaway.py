"""Noticing a model that will not stop."""

from collections import deque

from bakeoff.providers.failures import Cut

_MOST_TOKENS = 131_072
_MOST_CHARACTERS = 32_000_000
_REPEATS = 20
_LONGEST_TOKEN = 40


class Runaway:
    def __init__(self, max_tokens: int | None) -> None:
        # Generous, because a chunk need not hold a whole token.
        self._chunks_left = 2 * (max_tokens or _MOST_TOKENS) + 4096
        self._characters_left = _MOST_CHARACTERS
        self._recent: deque[str] = deque(maxlen=_REPEATS * _LONGEST_TOKEN)

    def add(self, chunks: list[str]) -> None:
        """Raises Cut if the server has let the reply run far past its limit."""
        self._recent += chunks
        self._chunks_left -= len(chunks)
        self._characters_left -= sum(map(len, chunks))
        if self._chunks_left < 0 or self._characters_left < 0:
            raise Cut("length")

    def looping(self) -> bool:
        """Ollama ends the stream without a word after about 30 tokens that differ only in white space."""
        last = [chunk.strip() for chunk in self._recent][-_REPEATS:]
        if len(last) == _REPEATS and len(set(last)) == 1:
            return True
        # A proxy may have merged the chunks. Then only words count: one token can be a whole rule of dashes.
        tail = "".join(self._recent)
        units = (tail[-size:] for size in range(1, _LONGEST_TOKEN + 1))
        return any(any(map(str.isalnum, unit)) and tail.endswith(unit * _REPEATS) for unit in units)
