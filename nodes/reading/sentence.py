"""A request from which each reader takes the words it understands, so that no word is read twice."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import groupby

from asusual.core.vocabulary import senses, terms

GAP = "¦"
SUBJECT = "§"
WORD = r"[^\W_][\w'’+/-]*(?:\.[^\W_]+)*"
CLAUSE_START = r"(?:^|[.,;:!?¦]|\s-|\b(?:and|then|so|but)\b|@fillers|@leading)"
NUMBER = r"(?<![\w.-])x?\d+x?(?![\w.-])|×|(?!one\b)@amounts.numbers*|\b(?:couple|few|several|dozen)\b"
OPERATOR = r"@operators|\w+n't\b"

_GROUPS = {
    "grammar": ("determiners", "pronouns", "prepositions", "conjunctions", "auxiliaries", "fillers"),
    "verbs": ("looking", "opening", "getting", "wanting", "keeping", "other_work"),
    "operators": ("negations", "other_operators"),
    "fillers": ("courtesies", "adverbs"),
}
_SHORTHAND = {"w/": "with", "w/o": "without"}


def phrases(name: str) -> tuple[str, ...]:
    """A list of the vocabulary, or all the lists of a table. A name without a dot is under `request`."""
    if name in _GROUPS:
        return tuple(phrase for part in _GROUPS[name] for phrase in phrases(part))
    if name.endswith("*"):
        return tuple(phrase for group in senses(name[:-1]).values() for phrase in group)
    return terms(name if "." in name else f"request.{name}")


def meaning(phrase: str | None, table: str) -> str | None:
    """The entry of a table that lists exactly this phrase."""
    spelled = " ".join((phrase or "").lower().split())
    return next((name for name, group in senses(table).items() if spelled in group), None)


def _tree(endings: list[str]) -> str:
    """Alternatives that share their beginnings, longest first: a flat list is several times slower."""
    branches = [
        (r"[\s-]" if first in " -" else re.escape(first)) + _tree([ending[1:] for ending in group])
        for first, group in groupby(sorted(filter(None, endings)), key=lambda ending: ending[0])
    ]
    if "" in endings:
        return f"(?:{'|'.join(branches)}|)" if branches else ""
    return branches[0] if len(branches) == 1 else f"(?:{'|'.join(branches)})"


@cache
def _either(name: str) -> str:
    spaced = {phrase.replace("-", " ") for phrase in phrases(name)}
    words = [phrase for phrase in spaced if phrase[0].isalnum()]
    signs = "".join(f"|{re.escape(sign)}" for sign in sorted(spaced.difference(words), key=len, reverse=True))
    plural = "s?" if name.endswith("*") and not name.startswith("amounts") else ""
    return rf"(?:(?<![^\W\d_])(?<![^\W\d_]['-]){_tree(words)}{plural}(?!['-]?[^\W\d_]){signs})"


@cache
def pattern(template: str) -> re.Pattern[str]:
    """A regular expression in which `@name` is any phrase of that list of the vocabulary."""
    return re.compile(re.sub(r"@([a-z_]+(?:\.[a-z_]+)*\*?)", lambda found: _either(found[1]), template), re.IGNORECASE)


def is_a(text: str, template: str) -> bool:
    return pattern(template).fullmatch(text.strip()) is not None


def holds(text: str, template: str) -> bool:
    return pattern(template).search(text) is not None


def _normalised(text: str) -> str:
    plain = " ".join(re.sub(f"[{GAP}{SUBJECT}]", " ", text.replace("’", "'")).split())
    plain = re.sub(r"\b(St|Mt|Dr|Mrs?|[A-Z]\.[A-Z])\.(?= )", r"\1", plain)
    plain = re.sub(r"(?<=\S)[–—](?=\S)", "-", plain)
    return " ".join(_SHORTHAND.get(word, word) for word in plain.split())


class Sentence:
    def __init__(self, text: str) -> None:
        self.text = _normalised(text)
        self.rest = self.text
        """The text, with a gap in place of each character that has been taken."""
        self.doubted: list[tuple[int, int]] = []
        """Spans that count as not understood, even if they were taken."""
        self._hidden: list[tuple[int, int]] = []

    @property
    def unread(self) -> str:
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
        return pattern(template).search(self.rest)

    def each(self, template: str) -> Iterator[re.Match[str]]:
        """Every match that is still whole when its turn comes."""
        for found in pattern(template).finditer(self.rest):
            if self.rest[found.start() : found.end()] == found[0]:
                yield found

    def take(self, start: int, end: int) -> None:
        self.reword(start, end, GAP * (end - start))

    def reword(self, start: int, end: int, words: str) -> None:
        self.rest = self.rest[:start] + words.rjust(end - start) + self.rest[end:]

    def take_first(self, template: str) -> re.Match[str] | None:
        if found := self.find(template):
            self.take(*found.span())
        return found

    def take_before(self, position: int, template: str) -> bool:
        """Takes those words if they stand just before the position."""
        if found := pattern(rf"\b(?:{template})\s*$").search(self.rest, 0, position):
            self.take(*found.span())
        return found is not None

    def follows(self, position: int, template: str) -> bool:
        """Whether those words stand just before the position, taken or not."""
        return holds(self.text[max(0, position - 60) : position], rf"(?:{template})\s*$")
