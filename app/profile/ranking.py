"""Puts the most useful habits first, and finds habits by meaning."""

from collections import defaultdict
from collections.abc import Sequence

from asusual.core.habits import Habit, ProfileEntry
from asusual.core.vocabulary.meanings import parse_travel_mode
from asusual.memory.habits.wording import format_habit_value
from asusual.tools.embedder import Embedder

# A profile this short is read at a glance, so nothing readable in it is held back.
MAX_SHORT_PROFILE_HABITS = 12
MAX_LEADING_SITES = 8
# Alone, a word has all its senses ("stars" are in the sky), so both sides are embedded as a choice on a site.
_EMBEDDING_TEMPLATE = "search results by {}"
# With the default embedder, unrelated words score up to about 0.6 in that frame, and near synonyms 0.7 or more.
WEAK_SIMILARITY, STRONG_SIMILARITY = 0.57, 0.7
# Where nothing is close, those this near to the best are as good a guess as it is.
SIMILARITY_MARGIN = 0.02


def rank_profile_entries(entries: Sequence[ProfileEntry]) -> list[ProfileEntry]:
    """By site: those that hold everywhere, then the sites whose habits say most, however often they are visited.

    Whether a habit is on does not count, so that switching one does not move it.
    """
    weights: defaultdict[str | None, float] = defaultdict(float)
    for habit in (entry.habit for entry in entries if _is_informative(entry.habit)):
        weights[habit.site] += habit.confidence
    leading = {None, *sorted(filter(None, weights), key=lambda site: -weights[site])[:MAX_LEADING_SITES]}
    is_short = sum(not entry.habit.opaque for entry in entries) <= MAX_SHORT_PROFILE_HABITS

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


def search_profile_entries(entries: Sequence[ProfileEntry], words: str, embedder: Embedder) -> list[ProfileEntry]:
    """Those that hold all the words, and then the nearest in meaning."""
    wanted = words.casefold().split()
    literal = [it for it in entries if all(word in f"{it.text} {it.habit.key}".casefold() for word in wanted)]
    others = [it for it in entries if it not in literal and not it.habit.opaque]
    if not (wanted and others and embedder.supports_script_of(words)):
        return literal
    phrases = [[_EMBEDDING_TEMPLATE.format(phrase) for phrase in _phrases_to_embed(entry.habit)] for entry in others]
    texts = [_EMBEDDING_TEMPLATE.format(words.strip()), *{text for each in phrases for text in each}]
    vectors = embedder.embed(texts)
    likeness = dict(zip(texts, map(float, vectors @ vectors[0]), strict=True))
    scores = [max(likeness[text] for text in each) for each in phrases]
    least = (
        STRONG_SIMILARITY if literal else max(WEAK_SIMILARITY, min(STRONG_SIMILARITY, max(scores) - SIMILARITY_MARGIN))
    )
    ranked = sorted(zip(scores, others, strict=True), key=lambda pair: -pair[0])
    return [*literal, *(entry for score, entry in ranked if score >= least)]


def _is_informative(habit: Habit) -> bool:
    """A site's tab or layout, a bare code and a rare choice say little about what a person wants."""
    is_layout = habit.kind == "mode" and not parse_travel_mode(str(habit.value))
    return habit.source == "user" or not (habit.opaque or habit.occasional or is_layout)


def _phrases_to_embed(habit: Habit) -> list[str]:
    value = format_habit_value(habit).replace("“", "").replace("”", "")
    named = [] if habit.kind == "sort" else [habit.key, f"{habit.key} {value}"]
    return [value, *named, *(habit.topics if habit.scope == "topic" else ())]
