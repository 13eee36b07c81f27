"""The words of a skill's controls, pages and usual values, and how near other words come to them."""

from asusual.core.skills import Skill
from asusual.core.templates import SLOT
from asusual.core.text import root, words
from asusual.memory.gist import url_words
from asusual.nodes.reading.sentence import is_a
from asusual.tools.embedder import Embedder

# Unrelated words are about 0.25 alike, and "costs" is over 0.6 like "expenses".
NEAR = 0.4
SYNONYM = 0.6


class OwnWords:
    def __init__(self, skill: Skill, embedder: Embedder) -> None:
        labels = [text for step in skill.steps for text in (step.name, *step.words) if text]
        opened = [SLOT.sub(" ", step.value or "") for step in skill.steps if step.kind == "navigate"]
        usual = [each.default for each in skill.slots if each.default and each.kind != "date"]
        chosen = [*labels, *usual, *(word for url in opened for word in url_words(url))]
        self._title, self._embedder = " ".join(SLOT.sub(" ", skill.title).split()), embedder
        self._chosen = set(words(SLOT.sub(" ", " ".join(chosen)))) - set(words(self._title))
        self._roots = set(
            map(root, {*self._chosen, *words(SLOT.sub(" ", f"{skill.name} {skill.title} {skill.about}"))})
        )
        self._doing = {root(word) for step in skill.steps if step.changes for word in words(step.name or "")}

    def has(self, word: str) -> bool:
        return all(root(each) in self._roots for each in words(word))

    def does(self, word: str) -> bool:
        """Whether it is a word of the control that makes the change."""
        return not is_a(word, "@grammar") and root(word.casefold()) in self._doing

    def likeness(self, word: str, clause: str = "") -> float:
        """To the page's title, of the word or of the clause that it stands in.

        Opposites are alike too: a word that is nearer to one of the skill's choices, as "closed" is to "open", is
        another value for it, and counts for nothing.
        """
        around = " ".join(each for each in clause.split() if is_a(each, "@grammar") or not self.has(each))
        to_title = max(self._nearest(word, set(words(self._title))), self._nearest(around, {self._title}))
        return to_title if to_title > self._nearest(word, self._chosen) else 0.0

    def _nearest(self, text: str, among: set[str]) -> float:
        known = sorted(each for each in among if len(each) > 2 and not is_a(each, "@grammar"))
        if not (text and known):
            return 0.0
        asked, *others = self._embedder.embed([text.lower(), *known])
        return max(float(asked @ other) for other in others)
