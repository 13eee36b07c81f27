"""Puts the most useful habits first, and finds habits by meaning."""

from collections import defaultdict
from collections.abc import Sequence

from asusual.core.habits import Habit, ProfileEntry
from asusual.core.meanings import travel_meaning
from asusual.memory.habits.wording import value_words
from asusual.tools.embedder import Embedder

# A profile this short is read at a glance, so nothing readable in it is held back.
SHORT_PROFILE = 12
LEADING_SITES = 8
# Alone, a word has all its senses ("stars" are in the sky), so both sides are embedded as a choice on a site.
_AS_A_CHOICE = "search results by {}"
# With the default embedder, unrelated words score up to about 0.6 in that frame, and near synonyms 0.7 or more.
FAINT, CLOSE = 0.57, 0.7
# Where nothing is close, those this near to the best are as good a guess as it is.
MARGIN = 0.02


def most_useful_first(entries: Sequence[ProfileEntry]) -> list[ProfileEntry]:
    """By site: those that hold everywhere, then the sites whose habits say most, however often they are visited.

    Whether a habit is on does not count, so that switching one does not move it.
    """
    weights: defaultdict[str | None, float] = defaultdict(float)
    for habit in (entry.habit for entry in entries if _is_telling(entry.habit)):
        weights[habit.site] += habit.confidence
    leading = {None, *sorted(filter(None, weights), key=lambda site: -weights[site])[:LEADING_SITES]}
    is_short = sum(not entry.habit.opaque for entry in entries) <= SHORT_PROFILE

    def leads(habit: Habit) -> bool:
        return not habit.opaque and (is_short or habit.source == "user" or habit.site in leading)

    def place(entry: ProfileEntry) -> tuple[object, ...]:
        habit = entry.habit
        return (
            habit.opaque,
            entry.minor,
            bool(habit.site),
            -weights[habit.site],
            habit.site or "",
            habit.kind,
            habit.key,
        )

    return sorted((entry.model_copy(update={"minor": not leads(entry.habit)}) for entry in entries), key=place)


def closest(entries: Sequence[ProfileEntry], words: str, embedder: Embedder) -> list[ProfileEntry]:
    """Those that hold all the words, and then the nearest in meaning."""
    wanted = words.casefold().split()
    literal = [it for it in entries if all(word in f"{it.text} {it.habit.key}".casefold() for word in wanted)]
    others = [it for it in entries if it not in literal and not it.habit.opaque]
    if not (wanted and others and embedder.can_read(words)):
        return literal
    phrases = [[_AS_A_CHOICE.format(phrase) for phrase in _phrases(entry.habit)] for entry in others]
    texts = [_AS_A_CHOICE.format(words.strip()), *{text for each in phrases for text in each}]
    vectors = embedder.embed(texts)
    likeness = dict(zip(texts, map(float, vectors @ vectors[0]), strict=True))
    scores = [max(likeness[text] for text in each) for each in phrases]
    least = CLOSE if literal else max(FAINT, min(CLOSE, max(scores) - MARGIN))
    ranked = sorted(zip(scores, others, strict=True), key=lambda pair: -pair[0])
    return [*literal, *(entry for score, entry in ranked if score >= least)]


def _is_telling(habit: Habit) -> bool:
    """A site's tab or layout, a bare code and a rare choice say little about what a person wants."""
    is_layout = habit.kind == "mode" and not travel_meaning(str(habit.value))
    return habit.source == "user" or not (habit.opaque or habit.occasional or is_layout)


def _phrases(habit: Habit) -> list[str]:
    value = value_words(habit).replace("“", "").replace("”", "")
    named = [] if habit.kind == "sort" else [habit.key, f"{habit.key} {value}"]
    return [value, *named, *(habit.topics if habit.scope == "topic" else ())]
