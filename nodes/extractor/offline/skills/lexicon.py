"""The lexicon of a skill: the words of its controls, pages and usual values."""

from asusual.core.skills import Skill
from asusual.core.text.matching import split_words, strip_inflection
from asusual.core.text.strings import collapse_whitespace
from asusual.core.text.templates import SLOT_PATTERN
from asusual.memory.episodes.event_text import url_words
from asusual.nodes.parsing.scanner import matches_pattern
from asusual.tools.embedder import Embedder

# Unrelated words have a cosine similarity of about 0.25, while "costs" and "expenses" have over 0.6.
MIN_RELATED_SIMILARITY = 0.4
MIN_SYNONYM_SIMILARITY = 0.6


class SkillLexicon:
    def __init__(self, skill: Skill, embedder: Embedder) -> None:
        self._embedder = embedder
        self._title = collapse_whitespace(SLOT_PATTERN.sub(" ", skill.title))

        labels = [text for step in skill.steps for text in (step.name, *step.words) if text]
        urls = [SLOT_PATTERN.sub(" ", step.value or "") for step in skill.steps if step.kind == "navigate"]
        defaults = [slot.default for slot in skill.slots if slot.default and slot.kind != "date"]
        choices = " ".join([*labels, *defaults, *(word for url in urls for word in url_words(url))])
        self._choice_words = set(split_words(SLOT_PATTERN.sub(" ", choices))) - set(split_words(self._title))

        description = SLOT_PATTERN.sub(" ", f"{skill.name} {skill.title} {skill.about}")
        self._stems = {strip_inflection(word) for word in (*self._choice_words, *split_words(description))}
        self._action_stems = {
            strip_inflection(word) for step in skill.steps if step.changes for word in split_words(step.name or "")
        }

    def has(self, word: str) -> bool:
        return all(strip_inflection(part) in self._stems for part in split_words(word))

    def is_action_word(self, word: str) -> bool:
        """Returns whether the word is in the label of a control that makes the skill's change."""
        return not matches_pattern(word, "@grammar") and strip_inflection(word.casefold()) in self._action_stems

    def similarity(self, word: str, clause: str = "") -> float:
        """Returns the similarity of the word, or of the clause around it, to the title of the skill's page.

        Opposites have similar embeddings. A word that is closer to one of the skill's choices than to the title, as
        "closed" is to "open", is probably a different value for that choice, and scores 0.
        """
        context = " ".join(part for part in clause.split() if matches_pattern(part, "@grammar") or not self.has(part))
        to_title = max(self._nearest(word, set(split_words(self._title))), self._nearest(context, {self._title}))
        return to_title if to_title > self._nearest(word, self._choice_words) else 0.0

    def _nearest(self, text: str, among: set[str]) -> float:
        known = sorted(word for word in among if len(word) > 2 and not matches_pattern(word, "@grammar"))
        if not (text and known):
            return 0.0
        text_vector, *vectors = self._embedder.embed([text.lower(), *known])
        return max(float(text_vector @ vector) for vector in vectors)
