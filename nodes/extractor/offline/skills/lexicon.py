"""The words of a skill's controls, pages and usual values, and how near other words come to them."""

from asusual.core.skills import Skill
from asusual.core.text.matching import split_words, stem_word
from asusual.core.text.strings import collapse_whitespace
from asusual.core.text.templates import SLOT_PATTERN
from asusual.memory.episodes.event_text import url_words
from asusual.nodes.parsing.scanner import matches_pattern
from asusual.tools.embedder import Embedder

# Unrelated words are about 0.25 alike, and "costs" is over 0.6 like "expenses".
MIN_RELATED_SIMILARITY = 0.4
MIN_SYNONYM_SIMILARITY = 0.6


class SkillLexicon:
    def __init__(self, skill: Skill, embedder: Embedder) -> None:
        labels = [text for step in skill.steps for text in (step.name, *step.words) if text]
        opened = [SLOT_PATTERN.sub(" ", step.value or "") for step in skill.steps if step.kind == "navigate"]
        usual = [each.default for each in skill.slots if each.default and each.kind != "date"]
        chosen = [*labels, *usual, *(word for url in opened for word in url_words(url))]
        self._title, self._embedder = collapse_whitespace(SLOT_PATTERN.sub(" ", skill.title)), embedder
        self._chosen = set(split_words(SLOT_PATTERN.sub(" ", " ".join(chosen)))) - set(split_words(self._title))
        self._roots = set(
            map(
                stem_word,
                {*self._chosen, *split_words(SLOT_PATTERN.sub(" ", f"{skill.name} {skill.title} {skill.about}"))},
            )
        )
        self._doing = {stem_word(word) for step in skill.steps if step.changes for word in split_words(step.name or "")}

    def has(self, word: str) -> bool:
        return all(stem_word(each) in self._roots for each in split_words(word))

    def is_action_word(self, word: str) -> bool:
        """Whether it is a word of the control that makes the change."""
        return not matches_pattern(word, "@grammar") and stem_word(word.casefold()) in self._doing

    def similarity(self, word: str, clause: str = "") -> float:
        """To the page's title, of the word or of the clause that it stands in.

        Opposites are alike too: a word that is nearer to one of the skill's choices, as "closed" is to "open", is
        another value for it, and counts for nothing.
        """
        around = " ".join(each for each in clause.split() if matches_pattern(each, "@grammar") or not self.has(each))
        to_title = max(self._nearest(word, set(split_words(self._title))), self._nearest(around, {self._title}))
        return to_title if to_title > self._nearest(word, self._chosen) else 0.0

    def _nearest(self, text: str, among: set[str]) -> float:
        known = sorted(each for each in among if len(each) > 2 and not matches_pattern(each, "@grammar"))
        if not (text and known):
            return 0.0
        asked, *others = self._embedder.embed([text.lower(), *known])
        return max(float(asked @ other) for other in others)
