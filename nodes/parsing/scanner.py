"""The pattern language of the request parsers, and the scanner from which they consume words.

A pattern is a case-insensitive regular expression that may refer to word lists in `core.vocabulary`:

- `@fillers` matches any phrase in the list `request.fillers`.
- `@amounts.caps` matches any phrase in the list with that full name.
- `@sort.fields*` matches any phrase in any list of that table, with an optional plural "s" (except under `amounts`).

Phrases match only as whole words, and spaces and hyphens in them are interchangeable.
"""

import re
from collections.abc import Iterator
from functools import cache
from itertools import groupby

from asusual.core.text.strings import collapse_whitespace
from asusual.core.vocabulary import word_list, word_table

# These replace characters one for one, so offsets into the text stay valid.
CONSUMED_MARK = "¦"
SUBJECT_MARK = "§"
# One word, including forms such as "women's", "usb-c" and "2.5".
WORD = r"[^\W_][\w'’+/-]*(?:\.[^\W_]+)*"
CLAUSE_START = r"(?:^|[.,;:!?¦]|\s-|\b(?:and|then|so|but)\b|@fillers|@openers)"
# A count, such as "3", "x2", "two" or "dozen". "One" is left out because it is usually a pronoun.
NUMBER = r"(?<![\w.-])x?\d+x?(?![\w.-])|×|(?!one\b)@amounts.numbers*|\b(?:couple|few|several|dozen)\b"
# A word that changes the logic of a request, such as a negation.
OPERATOR = r"@operators|\w+n't\b"

_ABBREVIATIONS = {"w/": "with", "w/o": "without"}
# Enough for the few words that any pattern looks back over.
_MAX_LOOKBEHIND_CHARS = 60


def vocabulary_phrases(name: str) -> tuple[str, ...]:
    """Returns the phrases that `@name` stands for in a pattern."""
    if name.endswith("*"):
        return tuple(phrase for group in word_table(name[:-1]).values() for phrase in group)
    return word_list(name if "." in name else f"request.{name}")


def exact_sense(phrase: str | None, table: str) -> str | None:
    """Returns the name of the list in a vocabulary table that contains exactly this phrase."""
    normalised = collapse_whitespace((phrase or "").lower())
    return next((name for name, group in word_table(table).items() if normalised in group), None)


def _trie_regex(endings: list[str]) -> str:
    """Builds an alternation that shares common prefixes and prefers the longest match.

    For example, "cat" and "cats" become `cat(?:s|)`. A flat alternation is several times slower.
    """
    branches = [
        (r"[\s-]" if first in " -" else re.escape(first)) + _trie_regex([ending[1:] for ending in group])
        for first, group in groupby(sorted(filter(None, endings)), key=lambda ending: ending[0])
    ]
    if "" in endings:
        return f"(?:{'|'.join(branches)}|)" if branches else ""
    return branches[0] if len(branches) == 1 else f"(?:{'|'.join(branches)})"


@cache
def _word_list_regex(name: str) -> str:
    spaced = {phrase.replace("-", " ") for phrase in vocabulary_phrases(name)}
    words = [phrase for phrase in spaced if phrase[0].isalnum()]
    signs = "".join(f"|{re.escape(sign)}" for sign in sorted(spaced.difference(words), key=len, reverse=True))
    plural = "s?" if name.endswith("*") and not name.startswith("amounts") else ""
    return rf"(?:(?<![^\W\d_])(?<![^\W\d_]['-]){_trie_regex(words)}{plural}(?!['-]?[^\W\d_]){signs})"


@cache
def compile_pattern(template: str) -> re.Pattern[str]:
    """Compiles a pattern, expanding each `@name` to the phrases of that vocabulary list."""
    return re.compile(
        re.sub(r"@([a-z_]+(?:\.[a-z_]+)*\*?)", lambda match: _word_list_regex(match[1]), template), re.IGNORECASE
    )


def matches_pattern(text: str, template: str) -> bool:
    return compile_pattern(template).fullmatch(text.strip()) is not None


def contains_pattern(text: str, template: str) -> bool:
    return compile_pattern(template).search(text) is not None


def _normalise(text: str) -> str:
    """Normalises spaces, apostrophes, dashes and abbreviations, and removes the scanner's own marks.

    "St. Ives" loses its full stop, which would otherwise be read as the end of a sentence.
    """
    normalised = collapse_whitespace(re.sub(f"[{CONSUMED_MARK}{SUBJECT_MARK}]", " ", text.replace("’", "'")))
    normalised = re.sub(r"\b(St|Mt|Dr|Mrs?|[A-Z]\.[A-Z])\.(?= )", r"\1", normalised)
    normalised = re.sub(r"(?<=\S)[–—](?=\S)", "-", normalised)
    return " ".join(_ABBREVIATIONS.get(word, word) for word in normalised.split())


class TextScanner:
    """Tracks which words of a request have been consumed, so that no word is parsed twice."""

    def __init__(self, text: str) -> None:
        self.text = _normalise(text)
        self.rest = self.text
        """The text, with `CONSUMED_MARK` in place of each consumed character."""
        self.suspect_spans: list[tuple[int, int]] = []
        """Spans that count as not understood, even if they were consumed."""
        self._hidden: list[tuple[int, int]] = []

    @property
    def unparsed(self) -> str:
        """`rest`, with the hidden words restored."""
        rest = self.rest
        for start, end in self._hidden:
            rest = rest[:start] + self.text[start:end] + rest[end:]
        return rest

    def hide(self, start: int, end: int) -> None:
        """Hides words from later parsers without marking them as understood."""
        self._hidden.append((start, end))
        self.take(start, end)

    def find(self, template: str) -> re.Match[str] | None:
        return compile_pattern(template).search(self.rest)

    def find_all(self, template: str) -> Iterator[re.Match[str]]:
        """Yields each match in `rest`, skipping any that the caller has partly consumed in the meantime."""
        for match in compile_pattern(template).finditer(self.rest):
            if self.rest[match.start() : match.end()] == match[0]:
                yield match

    def take(self, start: int, end: int) -> None:
        self.rewrite(start, end, CONSUMED_MARK * (end - start))

    def rewrite(self, start: int, end: int, words: str) -> None:
        """Replaces a span of `rest`. The words are padded to its length, and must not be longer."""
        self.rest = self.rest[:start] + words.rjust(end - start) + self.rest[end:]

    def take_first(self, template: str) -> re.Match[str] | None:
        if match := self.find(template):
            self.take(*match.span())
        return match

    def take_before(self, position: int, template: str) -> bool:
        """Consumes a match that ends just before the position, and returns whether there was one."""
        if match := compile_pattern(rf"\b(?:{template})\s*$").search(self.rest, 0, position):
            self.take(*match.span())
        return match is not None

    def is_preceded_by(self, position: int, template: str) -> bool:
        """Returns whether a match ends just before the position, whether or not it has been consumed."""
        return contains_pattern(self.text[max(0, position - _MAX_LOOKBEHIND_CHARS) : position], rf"(?:{template})\s*$")
