"""A request from which each reader takes the words it understands, so that no word is read twice."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import groupby

from asusual.core.text import singular
from asusual.core.vocabulary import senses, terms

GAP = "¦"
WORD = r"[^\W_][\w'’+/-]*(?:\.[^\W_]+)*"
CLAUSE_START = r"(?:^|[.,;:!?¦]|\s-|\b(?:and|then|so|but)\b|@fillers|@leading)"
# Shorter words are one slip away from too many real ones.
SHORTEST_SWAP = 5
SHORTEST_SLIP = 8

_GRAMMAR = ("determiners", "pronouns", "prepositions", "conjunctions", "auxiliaries", "fillers")
_VERBS = ("looking", "opening", "getting", "wanting", "keeping", "other_work")
_MENDED = ("usual", "habitually", "superlatives", "degrees", "on_top", "sorting", "looking", "routing")


def phrases(name: str) -> tuple[str, ...]:
    """A list of the vocabulary, or all the lists of a table. A name without a dot is under `request`."""
    if name in ("grammar", "verbs"):
        return tuple(phrase for part in (_GRAMMAR if name == "grammar" else _VERBS) for phrase in phrases(part))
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


def _slips(word: str) -> set[str]:
    """The word with two neighbours swapped, or with a doubled letter typed once."""
    inner = range(1, len(word) - 1)
    swapped = {word[:at] + word[at + 1] + word[at] + word[at + 2 :] for at in inner}
    return (swapped | {word[:at] + word[at + 1 :] for at in inner if word[at] == word[at + 1]}) - {word}


def mended(text: str, known: set[str]) -> str:
    """The text with each long word that is one slip from a known word replaced by it."""
    forms = {
        form for word in known if len(word) > SHORTEST_SWAP for form in (word, singular(word), f"{singular(word)}s")
    }
    table = {slip: word for word in sorted(forms) for slip in _slips(word) if slip not in forms}
    return " ".join(table.get(word, word) for word in text.split())


@cache
def _mendings() -> dict[str, str]:
    names = (*_MENDED, "keep.places*", "request.slots*")
    known = {word for name in names for phrase in phrases(name) for word in phrase.split()}
    table = {slip: word for word in sorted(known) if len(word) >= SHORTEST_SWAP for slip in _slips(word)}
    table |= {word[0] + word[2] + word[1] + word[3]: word for word in phrases("looking") if len(word) == 4}
    for word in sorted(known):
        if len(word) >= SHORTEST_SLIP:
            table |= {word[:at] + word[at + 1 :]: word for at in range(1, len(word) - 2)}
    table |= {short: word for word, shorts in senses("request.shorthand").items() for short in shorts}
    return {slip: word for slip, word in table.items() if slip not in known}


def _mend(text: str) -> str:
    plain = " ".join(text.replace("’", "'").replace(GAP, " ").split())
    plain = re.sub(r"\b(St|Mt|Dr|Mrs?|[A-Z]\.[A-Z])\.(?= )", r"\1", plain)
    plain = re.sub(r"(?<=\S)[–—](?=\S)", "-", plain)
    return re.sub(r"(?<!\S)(?:w/o?|[a-z]+)(?![\w'/-]|\.\w)", lambda found: _mendings().get(found[0], found[0]), plain)


class Sentence:
    def __init__(self, text: str) -> None:
        self.text = _mend(text)
        self.rest = self.text
        """The text, with a gap in place of each character that has been taken."""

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
