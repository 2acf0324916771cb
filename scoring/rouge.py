"""ROUGE-1, as Google's Agent Development Kit (ADK) computes its `response_match_score`."""

import functools
from collections import Counter
from collections.abc import Callable

from bakeoff.core.errors import missing_extra
from bakeoff.core.words import words_in


@functools.cache
def _stemmer() -> Callable[[str], str]:
    # NLTK's Porter stemmer departs from the published one, so no other gives ADK's figures.
    try:
        from nltk.stem.porter import PorterStemmer
    except ImportError as error:
        raise missing_extra("ADK's response_match_score", "adk") from error
    return functools.lru_cache(maxsize=100_000)(PorterStemmer().stem)


def _counted(text: str) -> Counter[str]:
    stem = _stemmer()
    return Counter(stem(word) if len(word) > 3 and word.isascii() else word for word in words_in(text))


def rouge_1(answer: str, reference: str) -> float:
    """The F-measure of the words that the two texts share, or 0 if either has no words."""
    given, wanted = _counted(answer), _counted(reference)
    shared = (given & wanted).total()
    return 2 * shared / (given.total() + wanted.total()) if shared else 0.0
