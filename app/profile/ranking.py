"""Orders habits by usefulness, and searches them by words and meaning."""

from collections import defaultdict
from collections.abc import Sequence

from asusual.core.habits import Habit, ProfileEntry
from asusual.core.vocabulary.meanings import parse_travel_mode
from asusual.memory.habits.wording import format_habit_value
from asusual.tools.embedder import Embedder

# A profile this short can be read at a glance, so only its opaque habits are marked as minor.
MAX_SHORT_PROFILE_HABITS = 12
MAX_LEADING_SITES = 8
# A word on its own is ambiguous ("stars" may be in the sky), so the query and the habits are embedded in this phrase.
_EMBEDDING_TEMPLATE = "search results by {}"
# With the default embedder, unrelated words score up to about 0.6 in that phrase, and near synonyms 0.7 or more.
WEAK_SIMILARITY, STRONG_SIMILARITY = 0.57, 0.7
# If no habit is a strong match, all those within this margin of the best one are returned.
SIMILARITY_MARGIN = 0.02


def rank_profile_entries(entries: Sequence[ProfileEntry]) -> list[ProfileEntry]:
    """Sorts the entries for display, and marks as `minor` those that a long profile hides by default.

    Habits that apply everywhere come first. Sites follow by the total confidence of their informative habits, not by
    how often they are visited. Whether a habit is enabled is ignored, so that switching it off does not move it.
    """
    weights: defaultdict[str | None, float] = defaultdict(float)
    for habit in (entry.habit for entry in entries if _is_informative(entry.habit)):
        weights[habit.site] += habit.confidence
    leading_sites = {None, *sorted(filter(None, weights), key=lambda site: -weights[site])[:MAX_LEADING_SITES]}
    is_short = sum(not entry.habit.opaque for entry in entries) <= MAX_SHORT_PROFILE_HABITS

    def is_major(habit: Habit) -> bool:
        return not habit.opaque and (is_short or habit.source == "user" or habit.site in leading_sites)

    def sort_key(entry: ProfileEntry) -> tuple[object, ...]:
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

    return sorted((entry.model_copy(update={"minor": not is_major(entry.habit)}) for entry in entries), key=sort_key)


def search_profile_entries(entries: Sequence[ProfileEntry], words: str, embedder: Embedder) -> list[ProfileEntry]:
    """Returns the entries that contain all the words, followed by those closest in meaning."""
    terms = words.casefold().split()
    literal = [
        entry for entry in entries if all(word in f"{entry.text} {entry.habit.key}".casefold() for word in terms)
    ]
    others = [entry for entry in entries if entry not in literal and not entry.habit.opaque]
    if not (terms and others and embedder.supports_script_of(words)):
        return literal
    phrases = [[_EMBEDDING_TEMPLATE.format(phrase) for phrase in _phrases_to_embed(entry.habit)] for entry in others]
    texts = [_EMBEDDING_TEMPLATE.format(words.strip()), *{text for entry_phrases in phrases for text in entry_phrases}]
    vectors = embedder.embed(texts)
    similarity = dict(zip(texts, map(float, vectors @ vectors[0]), strict=True))
    scores = [max(similarity[text] for text in entry_phrases) for entry_phrases in phrases]
    if literal:
        threshold = STRONG_SIMILARITY
    else:
        threshold = max(WEAK_SIMILARITY, min(STRONG_SIMILARITY, max(scores) - SIMILARITY_MARGIN))
    ranked = sorted(zip(scores, others, strict=True), key=lambda pair: -pair[0])
    return [*literal, *(entry for score, entry in ranked if score >= threshold)]


def _is_informative(habit: Habit) -> bool:
    """Returns False for habits that say little about a person: a site's tab or layout, a bare code, a rare choice."""
    is_layout = habit.kind == "mode" and not parse_travel_mode(str(habit.value))
    return habit.source == "user" or not (habit.opaque or habit.occasional or is_layout)


def _phrases_to_embed(habit: Habit) -> list[str]:
    value = format_habit_value(habit).replace("“", "").replace("”", "")
    with_key = [] if habit.kind == "sort" else [habit.key, f"{habit.key} {value}"]
    return [value, *with_key, *(habit.topics if habit.scope == "topic" else ())]
