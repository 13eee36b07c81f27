"""Ranks the sites that a request may be meant for, when it names none.

A site that the user chose for this topic before wins outright. Otherwise candidates are collected from several sources
and scored by how similar their events are to the request, plus weighted features. A softmax against a "none of these"
score turns the scores into confidences.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from asusual.core.constraints import SiteCandidate
from asusual.core.events import Event
from asusual.core.habits import Habit
from asusual.core.history import History
from asusual.core.text.matching import contains_phrase, singular_words
from asusual.core.web.sites import is_on_sites
from asusual.memory.episodes.event_text import event_text
from asusual.memory.habits.dominant_values import MIN_SUPPORT
from asusual.memory.habits.purchases import chosen_item_events, is_favourite_habit
from asusual.memory.habits.scope import habit_applies_to
from asusual.memory.profile.statements import habit_value_texts
from asusual.memory.things.matching import MIN_TOPIC_COSINE, find_similar_products
from asusual.memory.things.titles import BRAND_ATTRIBUTE
from asusual.nodes.common.event_text import summarise_event
from asusual.nodes.common.habits import habits_for_slot
from asusual.nodes.parsing.request import ParsedRequest
from asusual.nodes.parsing.site_names import sites_with_names
from asusual.nodes.retriever.offline.site_fit import SCORED_EVENTS_PER_SITE, event_similarity, genre_fit, habit_fit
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


# What each feature adds to the similarity of a site's events, which is about 0.15 by chance and 0.4 on topic.
HAS_HABITS_WEIGHT = 0.18
HAS_CHOICES_WEIGHT = 0.1
HABIT_FIT_WEIGHT = 0.15
TRANSACTION_WEIGHT = 0.05
NOUN_IN_HOST_WEIGHT = 0.08
NOUN_IN_EVENTS_WEIGHT = 0.08
GENRE_WEIGHT = 0.15
SITE_KIND_WEIGHT = 0.25
BOUGHT_THERE_WEIGHT = 0.25
# Habits of searching and sorting say little about which site is meant for a free task, such as booking or posting.
FREE_TASK_HABIT_FACTOR = 0.5
# For "my usual site", a site loses up to this much for being seen on fewer than this many days.
RARE_USE_PENALTY = 0.1
REGULAR_USE_DAYS = 12
# Shorter nouns occur by accident inside host names.
MIN_NOUN_CHARS = 5

# The score of "none of these".
NO_SITE_SCORE = 0.22
# The difference in score at which one site is e times as likely as another.
SOFTMAX_TEMPERATURE = 0.04
# Even a clear winner is sometimes not the site that was meant.
MAX_CONFIDENCE = 0.97
# Enough to be offered in a question, and too little to be assumed.
MAX_DOUBTFUL_CONFIDENCE = 0.3


class _ScoredSite(NamedTuple):
    site: str
    score: float
    top_events: list[Event]


def rank_sites(
    parsed: ParsedRequest, history: History, habits: Sequence[Habit], things: Sequence[Event], embedder: Embedder
) -> list[SiteCandidate]:
    """Returns up to `MAX_LEADS` candidate sites, likeliest first."""
    visited = [site for site, _ in Counter(history.sites()).most_common()]
    excluded = {*parsed.avoided_sites, *_excluded_by_name(parsed, habits, visited, embedder)}
    habits_by_site: dict[str, list[Habit]] = defaultdict(list)
    # Exclusions come first, so that they can overrule a site that was chosen before.
    for habit in sorted(habits, key=lambda habit: habit.op != "not"):
        if not _is_site_choice_for(parsed, habit, embedder):
            if habit.site and habit.via and not habit.opaque:
                habits_by_site[habit.site].append(habit)
        elif habit.op == "not":
            if habit.enabled:
                excluded.update(habit_value_texts(habit))
        elif not habit.enabled or is_on_sites(str(habit.value), excluded):
            excluded.add(str(habit.value))
        else:
            why = "you chose it for this before"
            return [SiteCandidate(site=str(habit.value), confidence=habit.confidence, evidence=habit.evidence, why=why)]

    subject_sites = _sites_with_subject(parsed, habits, things, embedder)
    return _SiteRanker(parsed, history, visited, habits_by_site, subject_sites, embedder).rank(excluded)


def _is_site_choice_for(parsed: ParsedRequest, habit: Habit, embedder: Embedder) -> bool:
    """Returns whether the habit chooses or excludes a site for requests like this one."""
    if habit.kind != "site":
        return False
    if habit_applies_to(habit, parsed.intent.subject or parsed.topic, embedder):
        return True
    return bool(habit.said) and any(contains_phrase(parsed.topic, topic) for topic in habit.topics)


class _SiteRanker:
    """Collects and scores the candidate sites for one request. `visited` has every site, busiest first."""

    def __init__(
        self,
        parsed: ParsedRequest,
        history: History,
        visited: list[str],
        habits_by_site: dict[str, list[Habit]],
        subject_sites: list[str],
        embedder: Embedder,
    ) -> None:
        self._parsed = parsed
        self._history = history
        self._visited = visited
        self._habits_by_site = habits_by_site
        self._subject_sites = subject_sites
        self._embedder = embedder
        self._habit_fit = {site: habit_fit(parsed, habits, embedder) for site, habits in habits_by_site.items()}
        self._nouns = [word for word in singular_words(parsed.intent.subject) if len(word) >= MIN_NOUN_CHARS]
        hosts_with_noun = [site for site in visited if any(noun in site for noun in self._nouns)]
        self._hosts_with_noun = hosts_with_noun[:MAX_CANDIDATES_PER_SOURCE]
        # Set if the request says something like "my usual news site".
        self._site_slot = parsed.find_slot("site")

    def rank(self, excluded: set[str]) -> list[SiteCandidate]:
        usages = {
            site: site_usage_of(site, self._history) for site in self._candidates() if not is_on_sites(site, excluded)
        }
        if self._site_slot or self._parsed.intent.goal == "act":
            # A search engine's titles repeat its queries, so it resembles any request, but it has no items of its own.
            usages = {site: usage for site, usage in usages.items() if not usage.is_search_engine}
        kind = site_kind_from_name(self._site_slot.name, self._embedder) if self._site_slot else ""
        usages, kind_matched = _filter_by_kind(usages, kind, self._embedder)

        doubtful: set[str] = set()
        if self._site_slot and not kind_matched:
            # No site is of the kind asked for. Doubt those that are rarely used, or known to be of another kind.
            doubtful = {site for site, usage in usages.items() if usage.days < MIN_SUPPORT or (kind and usage.names)}
        return _leads_from_scores([self._score(site, usage, kind_matched) for site, usage in usages.items()], doubtful)

    def _candidates(self) -> list[str]:
        def by_fit_then_support(site: str) -> tuple[float, int]:
            return -self._habit_fit[site], -sum(habit.support for habit in self._habits_by_site[site])

        with_habits = sorted(self._habits_by_site, key=by_fit_then_support)
        with_choices = [site for site in self._visited[:MAX_CANDIDATES_PER_SOURCE] if _has_choices(self._history, site)]
        frequent = self._visited[:MAX_FREQUENT_SITES] if self._site_slot else []
        sites = [
            *_sites_of_nearest_events(self._parsed, self._history),
            *with_habits[:MAX_CANDIDATES_PER_SOURCE],
            *with_choices[:2],
            *self._hosts_with_noun,
            *frequent,
            *self._subject_sites,
        ]
        return list(dict.fromkeys(sites))

    def _score(self, site: str, usage: SiteUsage, kind_matched: bool) -> _ScoredSite:
        parsed, intent = self._parsed, self._parsed.intent
        nearest = self._history.search(parsed.topic, EVENTS_PER_SITE, site)
        similarity, events = event_similarity(parsed, nearest, self._embedder)
        transactions = sum(event.action in ("purchase", "book", "review") for event in events)
        has_noun = any(contains_phrase(event_text(event), noun) for event in events for noun in self._nouns[-1:])
        notes = self._history.site_notes(site)
        genre = genre_fit(parsed, notes)

        familiarity = self._familiarity(site)
        # With only one site in the history, no other could be meant.
        wants_item = intent.subject and intent.goal in ("list", "open", "act") and len(self._visited) > 1
        is_related = similarity >= MIN_TOPIC_COSINE or has_noun or (genre > 0 and not usage.is_shop)
        may_sell_anything = usage.is_shop and notes and notes.search
        if wants_item and events and not is_related and not may_sell_anything:
            # A habit of filtering flats on a site is no reason to look for a tent there.
            familiarity = 0

        bonus = (
            (FREE_TASK_HABIT_FACTOR if intent.goal == "other" else 1.0) * familiarity
            + TRANSACTION_WEIGHT * (transactions / SCORED_EVENTS_PER_SITE)
            + (NOUN_IN_HOST_WEIGHT if site in self._hosts_with_noun else 0)
            + (NOUN_IN_EVENTS_WEIGHT if has_noun and familiarity else 0)
        )
        bonus += GENRE_WEIGHT * genre + (BOUGHT_THERE_WEIGHT if site in self._subject_sites else 0)
        if self._site_slot:
            # A site that is always entered through one page has few distinct events, but its name shows its purpose.
            similarity = max(similarity, site_name_similarity(usage, intent.subject or parsed.topic, self._embedder))
            rarity = max(0, 1 - usage.days / REGULAR_USE_DAYS)
            bonus += (SITE_KIND_WEIGHT if kind_matched and usage.names else 0) - RARE_USE_PENALTY * rarity
        return _ScoredSite(site, similarity + bonus, events)

    def _familiarity(self, site: str) -> float:
        """Returns the bonus for a site on which the user has habits, or has at least made choices."""
        if site in self._habit_fit:
            return HAS_HABITS_WEIGHT + HABIT_FIT_WEIGHT * self._habit_fit[site]
        return HAS_CHOICES_WEIGHT if _has_choices(self._history, site) else 0


def _leads_from_scores(scored: list[_ScoredSite], doubtful: set[str]) -> list[SiteCandidate]:
    """Applies the softmax, and returns the best sites that do not score far below "none of these"."""
    scored = sorted(scored, key=lambda entry: (-entry.score, entry.site))
    all_odds = np.exp((np.array([entry.score for entry in scored]) - NO_SITE_SCORE) / SOFTMAX_TEMPERATURE)
    leads = []
    for odds, (site, score, top_events) in zip(all_odds, scored[:MAX_LEADS], strict=False):
        if score >= NO_SITE_SCORE - 2 * SOFTMAX_TEMPERATURE:
            ceiling = MAX_DOUBTFUL_CONFIDENCE if site in doubtful else MAX_CONFIDENCE
            leads.append(
                SiteCandidate(
                    site=site,
                    confidence=round(ceiling * float(odds / (all_odds.sum() + 1)), 2),
                    evidence=[event.id for event in top_events],
                    why="where you do this sort of thing",
                )
            )
    return leads


def _excluded_by_name(
    parsed: ParsedRequest, habits: Sequence[Habit], sites: list[str], embedder: Embedder
) -> list[str]:
    """Returns the sites named like an excluded brand. In "never buy from Acme", Acme may be a shop or a maker."""
    return [
        site
        for habit in habits
        if habit.source == "user" and habit.enabled and (habit.key, habit.op) == (BRAND_ATTRIBUTE, "not")
        if habit_applies_to(habit, parsed.intent.subject or parsed.topic, embedder)
        for site in sites_with_names(habit_value_texts(habit), sites)
    ]


def _sites_with_subject(
    parsed: ParsedRequest, habits: Sequence[Habit], things: Sequence[Event], embedder: Embedder
) -> list[str]:
    """Returns the sites where this kind of product was bought, or where the user has the favourite alluded to."""
    bought = find_similar_products(parsed.intent.subject, chosen_item_events(things), embedder).same
    favourites = list(filter(is_favourite_habit, habits))
    alluded = [
        habit
        for slot in parsed.slots
        if slot.value_type == "choice"
        for habit in habits_for_slot(slot, favourites, embedder)
    ]
    sites = Counter([*(event.site for event in bought), *(habit.site for habit in alluded)])
    return [site for site, _ in sites.most_common(MAX_CANDIDATES_PER_SOURCE) if site]


def _filter_by_kind(usages: dict[str, SiteUsage], kind: str, embedder: Embedder) -> tuple[dict[str, SiteUsage], bool]:
    """Keeps the sites of the given kind, and returns whether there were any. If there were none, it keeps all.

    A site with no titles is always kept, because it may be of any kind.
    """
    matching = {
        site for site, usage in usages.items() if kind and usage.names and is_site_of_kind(usage, kind, embedder)
    }
    if not matching:
        return usages, False
    return {site: usage for site, usage in usages.items() if site in matching or not usage.names}, True


def _has_choices(history: History, site: str) -> bool:
    notes = history.site_notes(site)
    return notes is not None and any(not (choice.default or choice.opaque) for choice in notes.choices)


def _sites_of_nearest_events(parsed: ParsedRequest, history: History) -> list[str]:
    """Returns the sites of the most similar events, by reciprocal rank. A page opened many times counts once."""
    votes: dict[str, float] = defaultdict(float)
    for text in dict.fromkeys([parsed.topic, parsed.intent.subject or parsed.topic]):
        nearest = dict.fromkeys(
            (event.site, summarise_event(event)) for event in history.search(text, MAX_NEAREST_EVENTS)
        )
        for rank, (site, _) in enumerate(nearest):
            if site:
                votes[site] += 1 / (rank + SCORED_EVENTS_PER_SITE)
    return sorted(votes, key=lambda site: -votes[site])[:MAX_CANDIDATES_PER_SOURCE]
