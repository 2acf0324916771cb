"""Splitting text in any script into words, for searching and for counting overlap."""

import re
import unicodedata

_ONE_EACH = re.compile("[\u3040-\u30ff\u4e00-\u9fff\uac00-\ud7af]")  # kana, Han, Hangul
_CLUSTERED = "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]"  # Thai, Lao, Myanmar, Khmer
_CLUSTER_EDGE = re.compile(rf"(?<={_CLUSTERED})(?=\w)|(?=\w)(?={_CLUSTERED})")


def words_in(text: str) -> list[str]:
    """The words in lower case. In scripts that are written without spaces, each letter with its marks is a word.

    This must split as Google's ADK does, or `scoring/rouge.py` no longer gives ADK's figures.
    """
    text = unicodedata.normalize("NFKC", text).lower()
    if text.isascii():
        return re.findall("[a-z0-9]+", text)
    spaced = text.translate({ord(character): _spaced(character) for character in set(text)})
    return _CLUSTER_EDGE.sub(" ", spaced).split()


def _spaced(character: str) -> str:
    if not character.isalnum() and unicodedata.category(character)[0] != "M":
        return " "
    return f" {character} " if _ONE_EACH.match(character) else character
