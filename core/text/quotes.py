"""Finds a quotation in its source, allowing for typesetting but for no change of words."""

import re
import unicodedata
from functools import lru_cache

# Thai, Japanese and Chinese have no spaces, so a quote may start at any of their characters.
_LETTER = r"(?:[^\W\d_\u0e00-\u0e7f\u3040-\u9fff]|[\u0300-\u036f])"
_ALPHANUMERIC = rf"(?:{_LETTER}|\d)"
_TOKEN = re.compile(rf"(?P<word>{_LETTER}+)|(?P<number>\d+(?:[.,]\d+)*)|(?P<dash>—|-{{2,}})|\S")
_LINE_BREAK_HYPHEN = re.compile(rf"(?<={_LETTER})- (?={_LETTER})")
# A quote may not start or end in the middle of "unsafe", "non-toxic", "can't", "-5" or "0.5".
_WORD_START = rf"(?<!{_ALPHANUMERIC})(?<!-)(?<!{_LETTER}')(?<!{_LETTER}- )(?!(?<=\d[.,])\d)"
_WORD_END = rf"(?!{_ALPHANUMERIC}|(?:- ?|'){_LETTER}|(?<=\d) ?[.,]\d)"
_EQUIVALENT_PUNCTUATION = str.maketrans("‘’‚`“”„«»‐‑−–―", '\'\'\'\'"""""---——')
_INVISIBLE = "\u200b\u200c\u200d\u2060\ufeff"
_SOFT_HYPHEN = "\u00ad"


def find_quote(quote: str, text: str) -> str | None:
    """Returns the part of `text` that `quote` copies, exactly as `text` has it, or None if there is none.

    Line breaks, words hyphenated across them, ligatures, case and the shapes of quotation marks and dashes may differ.
    Nothing else may: no word can be added, changed or left out, not even with an ellipsis.
    """
    wanted = _normalise_with_offsets(quote)[0].strip(" \"'").rstrip(".,;: ")
    if not any(map(str.isalnum, wanted)):
        return None
    source, offsets = _normalise_with_offsets(text)
    match = re.search(_quote_pattern(wanted), source)
    return text[offsets[match.start()] : offsets[match.end() - 1] + 1] if match else None


@lru_cache(maxsize=32)  # several quotes are looked for in one text
def _normalise_with_offsets(text: str) -> tuple[str, list[int]]:
    """Returns the text in lower case with single spaces, and the original offset of each of its characters."""
    characters: list[str] = []
    offsets: list[int] = []
    for offset, character in enumerate(text):
        if character.isspace():
            # A line break after a soft hyphen lies within a word.
            is_dropped = characters[-1:] == [" "] or text[offset - 1 : offset] == _SOFT_HYPHEN
            normalised = "" if is_dropped else " "
        elif character in _INVISIBLE or character == _SOFT_HYPHEN:
            normalised = ""
        elif unicodedata.category(character) == "No":  # 10² is not 102
            normalised = character
        else:
            normalised = unicodedata.normalize("NFKD", character.translate(_EQUIVALENT_PUNCTUATION)).casefold()
        characters += normalised
        offsets += [offset] * len(normalised)
    return "".join(characters), offsets


def _quote_pattern(quote: str) -> str:
    """Returns a regex that matches a normalised quote however its source spaces and hyphenates it."""
    quote = _LINE_BREAK_HYPHEN.sub("-", quote)
    parts, previous = [], None
    for token in _TOKEN.finditer(quote):
        if previous:
            # Text from a PDF has stray spaces around marks and subscripts, as in "F 1" and "9 .1%".
            needs_space = previous.lastgroup == token.lastgroup and token.lastgroup in ("word", "number")
            parts.append(" " if needs_space else " ?")
        parts.append(_token_pattern(token))
        previous = token
    start = _WORD_START if re.match(_ALPHANUMERIC, quote[0]) else ""
    end = _WORD_END if re.match(_ALPHANUMERIC, quote[-1]) else ""
    return start + "".join(parts) + end


def _token_pattern(token: re.Match[str]) -> str:
    if token.lastgroup == "word":
        # The source may break a word across lines after any letter.
        return "(?:- )?".join(map(re.escape, token[0]))
    if token.lastgroup == "number":
        return token[0].replace(".", r" ?\.")
    if token.lastgroup == "dash":
        return "(?:—|-+)"
    return "[-—]" if token[0] == "-" else re.escape(token[0])
