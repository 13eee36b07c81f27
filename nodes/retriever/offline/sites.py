"""The site where this user does this sort of thing."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from asusual.core.constraints import SiteCandidate
from asusual.core.events import Event
from asusual.core.habits import Habit, SiteNotes
from asusual.core.history import History
from asusual.core.text.matching import contains_phrase, singular_words
from asusual.core.vocabulary import word_table
from asusual.core.vocabulary.meanings import parse_keep_destination, parse_travel_mode
from asusual.core.web.sites import is_on_sites
from asusual.memory.episodes.event_text import event_text
from asusual.memory.habits.dominant_values import MIN_SUPPORT
from asusual.memory.habits.purchases import chosen_item_events, is_favourite_habit
from asusual.memory.habits.scope import habit_applies_to
from asusual.memory.profile.statements import habit_value_texts
from asusual.memory.things.matching import MIN_TOPIC_COSINE, find_similar_products
from asusual.memory.things.titles import BRAND_ATTRIBUTE
from asusual.nodes.common.event_text import summarise_event
from asusual.nodes.common.habits import MIN_ALLUDED_CONFIDENCE, habits_for_slot, is_reliable
from asusual.nodes.parsing.request import ParsedRequest
from asusual.nodes.parsing.site_names import sites_with_names
from asusual.nodes.retriever.offline.site_usage import (
    SiteUsage,
    is_site_of_kind,
    site_kind_from_name,
    site_name_similarity,
    site_usage_of,
)
from asusual.tools.embedder import Embedder

MAX_NEAREST_EVENTS = 60
MAX_CANDIDATES_PER_SOURCE = 5
MAX_FREQUENT_SITES = 12
EVENTS_PER_SITE = 16
MAX_LEADS = 3
# A site is judged by several different events, so that one stray page with a similar word cannot win.
SCORED_EVENTS_PER_SITE = 4
# What each sign adds to the likeness of a site's events, which is about 0.15 by chance and 0.4 on topic.
HAS_HABITS_WEIGHT = 0.18
HAS_CHOICES_WEIGHT = 0.1
HABIT_FIT_WEIGHT = 0.15
TRANSACTION_WEIGHT = 0.05
NOUN_IN_HOST_WEIGHT = 0.08
NOUN_IN_EVENTS_WEIGHT = 0.08
GENRE_WEIGHT = 0.15
SITE_KIND_WEIGHT = 0.25
BOUGHT_THERE_WEIGHT = 0.25
# What a site loses as "my usual" one, at most, for being seen on fewer than so many days.
RARE_USE_PENALTY, REGULAR_USE_DAYS = 0.1, 12
# An open slot's name says less about the site than the request does: every site has a "colour".
SLOT_NAME_WEIGHT = 0.85
MIN_NOUN_CHARS = 5
# The score of "none of these", and the lead at which one site is e times as likely as another.
NO_SITE_SCORE = 0.22
SOFTMAX_TEMPERATURE = 0.04
# Even a clear winner is sometimes not the site that was meant.
MAX_CONFIDENCE = 0.97
# Enough to be offered in a question, and too little to be assumed.
MAX_DOUBTFUL_CONFIDENCE = 0.3


def rank_sites(
    reading: ParsedRequest, history: History, habits: Sequence[Habit], things: Sequence[Event], embedder: Embedder
) -> list[SiteCandidate]:
    """The likeliest first."""
    by_site: dict[str, list[Habit]] = defaultdict(list)
    visited = Counter(history.sites()).most_common()
    refused = {*reading.avoided_sites, *_excluded_by_name(reading, habits, [site for site, _ in visited], embedder)}
    for habit in sorted(habits, key=lambda habit: habit.op != "not"):
        if habit.kind == "site" and (
            habit_applies_to(habit, reading.intent.subject or reading.topic, embedder)
            or (habit.said and any(contains_phrase(reading.topic, topic) for topic in habit.topics))
        ):
            if habit.op == "not":
                refused.update(habit_value_texts(habit) if habit.enabled else ())
                continue
            if not habit.enabled or is_on_sites(str(habit.value), refused):
                refused.add(str(habit.value))
                continue
            why = "you chose it for this before"
            return [SiteCandidate(site=str(habit.value), confidence=habit.confidence, evidence=habit.evidence, why=why)]
        if habit.site and habit.via and not habit.opaque:
            by_site[habit.site].append(habit)
    fit = {site: _habit_fit(reading, own, embedder) for site, own in by_site.items()}
    worked = sorted(by_site, key=lambda site: (-fit[site], -sum(habit.support for habit in by_site[site])))
    busiest = [site for site, _ in visited[:MAX_CANDIDATES_PER_SOURCE] if _has_choices(history, site)]
    # Habits of searching and sorting are no sign that a site is the one for booking or posting.
    trust = 0.5 if reading.intent.goal == "other" else 1.0
    nouns = [word for word in singular_words(reading.intent.subject) if len(word) >= MIN_NOUN_CHARS]
    namesakes = [site for site, _ in visited if any(noun in site for noun in nouns)][:MAX_CANDIDATES_PER_SOURCE]
    usual = reading.find_slot("site")
    frequent = [site for site, _ in visited[:MAX_FREQUENT_SITES] if usual]
    sources = _sites_with_subject(reading, habits, things, embedder)
    sites = dict.fromkeys(
        [
            *_sites_of_nearest_events(reading, history),
            *worked[:MAX_CANDIDATES_PER_SOURCE],
            *busiest[:2],
            *namesakes,
            *frequent,
            *sources,
        ]
    )
    uses = {site: site_usage_of(site, history) for site in sites if not is_on_sites(site, refused)}
    if usual or reading.intent.goal == "act":
        # A search engine's titles repeat whatever was sought, so it is like any request, but it has nothing of its own.
        uses = {site: use for site, use in uses.items() if not use.is_search_engine}
    kind = site_kind_from_name(usual.name, embedder) if usual else ""
    uses, are_of_kind = _filter_by_kind(uses, kind, embedder)
    # "My usual site" is one of the kind that is named, or else one that is gone back to.
    seldom = {site for site, use in uses.items() if usual and use.days < MIN_SUPPORT}
    doubted = set() if are_of_kind else seldom | {site for site, use in uses.items() if kind and use.names}
    # With one site in the history, there is no other that could be meant.
    wants_thing = reading.intent.subject and reading.intent.goal in ("list", "open", "act") and len(visited) > 1
    scored = []
    for site, use in uses.items():
        likeness, events = _event_similarity(reading, history.search(reading.topic, EVENTS_PER_SITE, site), embedder)
        dealt = sum(event.action in ("purchase", "book", "review") for event in events) / SCORED_EVENTS_PER_SITE
        known = (
            HAS_HABITS_WEIGHT + HABIT_FIT_WEIGHT * fit[site]
            if site in fit
            else HAS_CHOICES_WEIGHT * _has_choices(history, site)
        )
        same_noun = any(contains_phrase(event_text(event), noun) for event in events for noun in nouns[-1:])
        notes = history.site_notes(site)
        genre = _genre_fit(reading, notes)
        is_related = likeness >= MIN_TOPIC_COSINE or same_noun or (genre > 0 and not use.is_shop)
        # A habit of filtering flats is no reason to look for a tent there. Only a shop's search may find anything.
        if wants_thing and events and not is_related and not (use.is_shop and notes and notes.search):
            known = 0
        signs = (
            trust * known
            + TRANSACTION_WEIGHT * dealt
            + NOUN_IN_HOST_WEIGHT * (site in namesakes)
            + NOUN_IN_EVENTS_WEIGHT * same_noun * bool(known)
        )
        signs += GENRE_WEIGHT * genre + BOUGHT_THERE_WEIGHT * (site in sources)
        if usual:
            # A site that is always entered by one page has few witnesses, but that page says what it is for.
            likeness = max(likeness, site_name_similarity(use, reading.intent.subject or reading.topic, embedder))
            signs += SITE_KIND_WEIGHT * (are_of_kind and bool(use.names)) - RARE_USE_PENALTY * max(
                0, 1 - use.days / REGULAR_USE_DAYS
            )
        scored.append((likeness + signs, site, events))
    scored.sort(key=lambda each: (-each[0], each[1]))
    odds = np.exp((np.array([score for score, _, _ in scored]) - NO_SITE_SCORE) / SOFTMAX_TEMPERATURE)
    return [
        SiteCandidate(
            site=site,
            confidence=round(
                (MAX_DOUBTFUL_CONFIDENCE if site in doubted else MAX_CONFIDENCE) * float(odd / (odds.sum() + 1)), 2
            ),
            evidence=[event.id for event in events],
            why="where you do this sort of thing",
        )
        for odd, (score, site, events) in zip(odds, scored[:MAX_LEADS], strict=False)
        if score >= NO_SITE_SCORE - 2 * SOFTMAX_TEMPERATURE
    ]


def _excluded_by_name(
    reading: ParsedRequest, habits: Sequence[Habit], sites: list[str], embedder: Embedder
) -> list[str]:
    """In "never buy from Acme" the name may be a shop's as well as a maker's."""
    return [
        site
        for habit in habits
        if habit.source == "user" and habit.enabled and (habit.key, habit.op) == (BRAND_ATTRIBUTE, "not")
        if habit_applies_to(habit, reading.intent.subject or reading.topic, embedder)
        for site in sites_with_names(habit_value_texts(habit), sites)
    ]


def _sites_with_subject(
    reading: ParsedRequest, habits: Sequence[Habit], things: Sequence[Event], embedder: Embedder
) -> list[str]:
    """Where this kind of thing was bought, or where the channel or artist that is alluded to is a favourite."""
    bought = find_similar_products(reading.intent.subject, chosen_item_events(things), embedder).same
    favourites = list(filter(is_favourite_habit, habits))
    alluded = [
        it
        for slot in reading.slots
        if slot.value_type == "choice"
        for it in habits_for_slot(slot, favourites, embedder)
    ]
    sites = Counter([*(event.site for event in bought), *(habit.site for habit in alluded)])
    return [site for site, _ in sites.most_common(MAX_CANDIDATES_PER_SOURCE) if site]


def _filter_by_kind(uses: dict[str, SiteUsage], kind: str, embedder: Embedder) -> tuple[dict[str, SiteUsage], bool]:
    """The sites of that kind, and whether there are any; otherwise all. One with no titles may be of any kind."""
    fitting = {site for site, use in uses.items() if kind and use.names and is_site_of_kind(use, kind, embedder)}
    return {site: use for site, use in uses.items() if site in fitting or not (fitting and use.names)}, bool(fitting)


def _has_choices(history: History, site: str) -> bool:
    notes = history.site_notes(site)
    return notes is not None and any(not (choice.default or choice.opaque) for choice in notes.choices)


def _genre_fit(reading: ParsedRequest, notes: SiteNotes | None) -> float:
    """From -1 to 1. Someone who wants a forum usually says so, while a bare "toasters" is for a shop."""
    if notes is None or not notes.choices:
        return 0
    labels = " ".join(f"{choice.key} {choice.value}" for choice in notes.choices if choice.kind != "location")
    site, wanted = (
        _genre(f"{notes.title or ''} {notes.home_url} {notes.search_url or ''} {labels}"),
        _genre(reading.topic),
    )
    if wanted is None:
        return -0.4 if site == "forum" else 0
    return 0 if site is None else 1 if site == wanted else -0.6


def _genre(text: str) -> str | None:
    counts = {
        genre: sum(contains_phrase(text, word) for word in words) for genre, words in word_table("site_genres").items()
    }
    first, second = sorted(counts.values(), reverse=True)[:2]
    return max(counts, key=lambda genre: counts[genre]) if first > second else None


def _sites_of_nearest_events(reading: ParsedRequest, history: History) -> list[str]:
    """The sites of the nearest events, by reciprocal rank. A page that was opened many times votes once."""
    votes: dict[str, float] = defaultdict(float)
    for text in dict.fromkeys([reading.topic, reading.intent.subject or reading.topic]):
        nearest = dict.fromkeys(
            (event.site, summarise_event(event)) for event in history.search(text, MAX_NEAREST_EVENTS)
        )
        for rank, (site, _) in enumerate(nearest):
            if site:
                votes[site] += 1 / (rank + SCORED_EVENTS_PER_SITE)
    return sorted(votes, key=lambda site: -votes[site])[:MAX_CANDIDATES_PER_SOURCE]


def _event_similarity(reading: ParsedRequest, events: Sequence[Event], embedder: Embedder) -> tuple[float, list[Event]]:
    distinct = {text: event for event in events if (text := event_text(event))}
    if not distinct:
        return 0.0, []
    names = [slot.name for slot in reading.slots if slot.value_type == "choice"]
    alike = (
        embedder.embed(list(distinct))
        @ embedder.embed([reading.topic, reading.intent.subject or reading.topic, *names]).T
    )
    likeness = np.maximum(alike[:, :2].mean(axis=1), SLOT_NAME_WEIGHT * alike[:, 2:].max(axis=1, initial=0))
    best = np.argsort(-likeness)[:SCORED_EVENTS_PER_SITE]
    kept = list(distinct.values())
    return float(likeness[best].sum()) / SCORED_EVENTS_PER_SITE, [kept[index] for index in best]


def _habit_fit(reading: ParsedRequest, habits: Sequence[Habit], embedder: Embedder) -> float:
    """From -1 to 1: whether what the request asks for is what the user does on this site."""
    routes = any(
        habit.kind == "location" or (habit.kind == "mode" and parse_travel_mode(str(habit.value))) for habit in habits
    )
    lists = any(habit.kind in ("sort", "filter", "terminal_action") for habit in habits)
    if reading.intent.goal == "form":
        return 1.0 if routes else -1.0
    if routes and not lists:
        return -1.0
    wanted = [
        any(is_reliable(habit, MIN_ALLUDED_CONFIDENCE) for habit in habits_for_slot(slot, habits, embedder))
        for slot in reading.slots
        if slot.value_type not in ("site", "everything")
    ]
    if keeping := reading.find_stated("terminal_action"):
        follows = parse_keep_destination(str(keeping.value)) == "follow"
        wanted.append(
            any(
                habit.kind == "terminal_action" and (parse_keep_destination(str(habit.value)) == "follow") == follows
                for habit in habits
            )
        )
    return sum(wanted) / (len(wanted) + 1)
