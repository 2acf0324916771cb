"""Ranking passages by BM25."""

import functools
from collections.abc import Sequence

import bm25s
import numpy as np
import snowballstemmer
from bm25s.stopwords import STOPWORDS_EN

from bakeoff.core.words import words_in
from bakeoff.tools.search.passages import Passage

_COMMON = frozenset((*STOPWORDS_EN, "what", "which", "who", "when", "where", "how", "did", "does", "do", "s"))
_LONGEST_WORD = 40


@functools.lru_cache(maxsize=200_000)
def _stem(word: str) -> str:
    # A stemmer keeps state while it works, so threads cannot share one.
    return str(snowballstemmer.stemmer("english").stemWord(word[:_LONGEST_WORD]))


def _terms(text: str) -> list[str]:
    return [_stem(word) for word in words_in(text) if word not in _COMMON]


class Index:
    def __init__(self, passages: Sequence[Passage]) -> None:
        self._passages = passages
        self._ranker = bm25s.BM25()
        # The ranker cannot take a passage without terms. No query has this one.
        terms = [_terms(f"{each.source} {each.text}") or ["-"] for each in passages]
        self._ranker.index(terms, show_progress=False)

    def search(self, query: str, most: int) -> list[Passage]:
        """Those that share a term with the query, best first. Of two equals, the earlier."""
        if not (known := [term for term in _terms(query) if term in self._ranker.vocab_dict]):
            return []
        scores = self._ranker.get_scores(known)
        return [self._passages[at] for at in np.argsort(-scores, kind="stable")[:most] if scores[at] > 0]
