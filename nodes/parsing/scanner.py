"""A request from which each reader takes the words it understands, so that no word is read twice."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import groupby

from asusual.core.text.strings import collapse_whitespace
from asusual.core.vocabulary import word_list, word_table

CONSUMED_MARK = "¦"
SUBJECT_MARK = "§"
WORD = r"[^\W_][\w'’+/-]*(?:\.[^\W_]+)*"
CLAUSE_START = r"(?:^|[.,;:!?¦]|\s-|\b(?:and|then|so|but)\b|@fillers|@openers)"
NUMBER = r"(?<![\w.-])x?\d+x?(?![\w.-])|×|(?!one\b)@amounts.numbers*|\b(?:couple|few|several|dozen)\b"
OPERATOR = r"@operators|\w+n't\b"

_ABBREVIATIONS = {"w/": "with", "w/o": "without"}


def vocabulary_phrases(name: str) -> tuple[str, ...]:
    """A list of the vocabulary, or all the lists of a table. A name without a dot is under `request`."""
    if name.endswith("*"):
        return tuple(phrase for group in word_table(name[:-1]).values() for phrase in group)
    return word_list(name if "." in name else f"request.{name}")


def exact_sense(phrase: str | None, table: str) -> str | None:
    """The entry of a table that lists exactly this phrase."""
    spelled = collapse_whitespace((phrase or "").lower())
    return next((name for name, group in word_table(table).items() if spelled in group), None)


def _trie_regex(endings: list[str]) -> str:
    """Alternatives that share their beginnings, longest first: a flat list is several times slower."""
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
    """A regular expression in which `@name` is any phrase of that list of the vocabulary."""
    return re.compile(
        re.sub(r"@([a-z_]+(?:\.[a-z_]+)*\*?)", lambda found: _word_list_regex(found[1]), template), re.IGNORECASE
    )


def matches_pattern(text: str, template: str) -> bool:
    return compile_pattern(template).fullmatch(text.strip()) is not None


def contains_pattern(text: str, template: str) -> bool:
    return compile_pattern(template).search(text) is not None


def _normalise(text: str) -> str:
    plain = collapse_whitespace(re.sub(f"[{CONSUMED_MARK}{SUBJECT_MARK}]", " ", text.replace("’", "'")))
    plain = re.sub(r"\b(St|Mt|Dr|Mrs?|[A-Z]\.[A-Z])\.(?= )", r"\1", plain)
    plain = re.sub(r"(?<=\S)[–—](?=\S)", "-", plain)
    return " ".join(_ABBREVIATIONS.get(word, word) for word in plain.split())


class TextScanner:
    def __init__(self, text: str) -> None:
        self.text = _normalise(text)
        self.rest = self.text
        """The text, with a gap in place of each character that has been taken."""
        self.suspect_spans: list[tuple[int, int]] = []
        """Spans that count as not understood, even if they were taken."""
        self._hidden: list[tuple[int, int]] = []

    @property
    def unparsed(self) -> str:
        """`rest`, with the words that were only hidden put back."""
        rest = self.rest
        for start, end in self._hidden:
            rest = rest[:start] + self.text[start:end] + rest[end:]
        return rest

    def hide(self, start: int, end: int) -> None:
        """Keeps words from the later readers without claiming to have understood them."""
        self._hidden.append((start, end))
        self.take(start, end)

    def find(self, template: str) -> re.Match[str] | None:
        return compile_pattern(template).search(self.rest)

    def find_all(self, template: str) -> Iterator[re.Match[str]]:
        """Every match that is still whole when its turn comes."""
        for found in compile_pattern(template).finditer(self.rest):
            if self.rest[found.start() : found.end()] == found[0]:
                yield found

    def take(self, start: int, end: int) -> None:
        self.rewrite(start, end, CONSUMED_MARK * (end - start))

    def rewrite(self, start: int, end: int, words: str) -> None:
        self.rest = self.rest[:start] + words.rjust(end - start) + self.rest[end:]

    def take_first(self, template: str) -> re.Match[str] | None:
        if found := self.find(template):
            self.take(*found.span())
        return found

    def take_before(self, position: int, template: str) -> bool:
        """Takes those words if they stand just before the position."""
        if found := compile_pattern(rf"\b(?:{template})\s*$").search(self.rest, 0, position):
            self.take(*found.span())
        return found is not None

    def is_preceded_by(self, position: int, template: str) -> bool:
        """Whether those words stand just before the position, taken or not."""
        return contains_pattern(self.text[max(0, position - 60) : position], rf"(?:{template})\s*$")
