"""The site where this user does this sort of thing."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from asusual.core.constraints import Lead
from asusual.core.events import Event
from asusual.core.habits import Habit, SiteNotes
from asusual.core.history import History
from asusual.core.meanings import keep_meaning, travel_meaning
from asusual.core.sites import on_site
from asusual.core.text import mentions, stems
from asusual.core.vocabulary import senses
from asusual.memory.gist import event_text
from asusual.memory.habits.orders import is_favourite, kept_things
from asusual.memory.habits.scope import applies
from asusual.memory.habits.tally import MIN_SUPPORT
from asusual.memory.statements import values_of
from asusual.memory.things.kinds import ON_TOPIC, products_like
from asusual.memory.things.titles import BRAND
from asusual.nodes.common.habits import LIKELY, habits_for, is_firm
from asusual.nodes.common.passages import passage
from asusual.nodes.reading.read import Reading
from asusual.nodes.reading.site_names import sites_called
from asusual.nodes.retriever.site_use import SiteUse, is_of_kind, kind_named, likeness_of_name, use_of
from asusual.tools.embedder import Embedder

NEAREST_EVENTS = 60
CANDIDATES = 5
FREQUENT = 12
EVENTS_A_SITE = 16
MOST_LEADS = 3
# A site is judged by several different events, so that one stray page with a similar word cannot win.
WITNESSES = 4
# What each sign adds to the likeness of a site's events, which is about 0.15 by chance and 0.4 on topic.
HAS_HABITS = 0.18
HAS_CHOICES = 0.1
FITS = 0.15
DEALT = 0.05
NAMESAKE = 0.08
SAME_NOUN = 0.08
GENRE = 0.15
OF_KIND = 0.25
HAS_THING = 0.25
# What a site loses as "my usual" one, at most, for being seen on fewer than so many days.
SELDOM, MANY_DAYS = 0.1, 12
# An open slot's name says less about the site than the request does: every site has a "colour".
SLOT_SHARE = 0.85
SHORTEST_NAMESAKE = 5
# The score of "none of these", and the lead at which one site is e times as likely as another.
NO_SITE = 0.22
SPREAD = 0.04
# Even a clear winner is sometimes not the site that was meant.
SUREST = 0.97
# Enough to be offered in a question, and too little to be assumed.
DOUBTED = 0.3


def find_leads(
    reading: Reading, history: History, habits: Sequence[Habit], things: Sequence[Event], embedder: Embedder
) -> list[Lead]:
    """The likeliest first."""
    by_site: dict[str, list[Habit]] = defaultdict(list)
    visited = Counter(history.sites()).most_common()
    refused = {*reading.avoided_sites, *_excluded_by_name(reading, habits, [site for site, _ in visited], embedder)}
    for habit in sorted(habits, key=lambda habit: habit.op != "not"):
        if habit.kind == "site" and (
            applies(habit, reading.intent.subject or reading.topic, embedder)
            or (habit.said and any(mentions(reading.topic, topic) for topic in habit.topics))
        ):
            if habit.op == "not":
                refused.update(values_of(habit) if habit.enabled else ())
                continue
            if not habit.enabled or on_site(str(habit.value), refused):
                refused.add(str(habit.value))
                continue
            why = "you chose it for this before"
            return [Lead(site=str(habit.value), confidence=habit.confidence, evidence=habit.evidence, why=why)]
        if habit.site and habit.via and not habit.opaque:
            by_site[habit.site].append(habit)
    fit = {site: _fit(reading, own, embedder) for site, own in by_site.items()}
    worked = sorted(by_site, key=lambda site: (-fit[site], -sum(habit.support for habit in by_site[site])))
    busiest = [site for site, _ in visited[:CANDIDATES] if _has_choices(history, site)]
    # Habits of searching and sorting are no sign that a site is the one for booking or posting.
    trust = 0.5 if reading.intent.goal == "other" else 1.0
    nouns = [word for word in stems(reading.intent.subject) if len(word) >= SHORTEST_NAMESAKE]
    namesakes = [site for site, _ in visited if any(noun in site for noun in nouns)][:CANDIDATES]
    usual = reading.slot("site")
    frequent = [site for site, _ in visited[:FREQUENT] if usual]
    sources = _sources(reading, habits, things, embedder)
    sites = dict.fromkeys(
        [*_most_alike(reading, history), *worked[:CANDIDATES], *busiest[:2], *namesakes, *frequent, *sources]
    )
    uses = {site: use_of(site, history) for site in sites if not on_site(site, refused)}
    if usual or reading.intent.goal == "act":
        # A search engine's titles repeat whatever was sought, so it is like any request, but it has nothing of its own.
        uses = {site: use for site, use in uses.items() if not use.is_search_engine}
    kind = kind_named(usual.name, embedder) if usual else ""
    uses, are_of_kind = _narrowed(uses, kind, embedder)
    # "My usual site" is one of the kind that is named, or else one that is gone back to.
    seldom = {site for site, use in uses.items() if usual and use.days < MIN_SUPPORT}
    doubted = set() if are_of_kind else seldom | {site for site, use in uses.items() if kind and use.names}
    # With one site in the history, there is no other that could be meant.
    wants_thing = reading.intent.subject and reading.intent.goal in ("list", "open", "act") and len(visited) > 1
    scored = []
    for site, use in uses.items():
        likeness, events = _likeness(reading, history.search(reading.topic, EVENTS_A_SITE, site), embedder)
        dealt = sum(event.action in ("purchase", "book", "review") for event in events) / WITNESSES
        known = HAS_HABITS + FITS * fit[site] if site in fit else HAS_CHOICES * _has_choices(history, site)
        same_noun = any(mentions(event_text(event), noun) for event in events for noun in nouns[-1:])
        notes = history.site_notes(site)
        genre = _genre_fit(reading, notes)
        is_related = likeness >= ON_TOPIC or same_noun or (genre > 0 and not use.sells)
        # A habit of filtering flats is no reason to look for a tent there. Only a shop's search may find anything.
        if wants_thing and events and not is_related and not (use.sells and notes and notes.search):
            known = 0
        signs = trust * known + DEALT * dealt + NAMESAKE * (site in namesakes) + SAME_NOUN * same_noun * bool(known)
        signs += GENRE * genre + HAS_THING * (site in sources)
        if usual:
            # A site that is always entered by one page has few witnesses, but that page says what it is for.
            likeness = max(likeness, likeness_of_name(use, reading.intent.subject or reading.topic, embedder))
            signs += OF_KIND * (are_of_kind and bool(use.names)) - SELDOM * max(0, 1 - use.days / MANY_DAYS)
        scored.append((likeness + signs, site, events))
    scored.sort(key=lambda each: (-each[0], each[1]))
    odds = np.exp((np.array([score for score, _, _ in scored]) - NO_SITE) / SPREAD)
    return [
        Lead(
            site=site,
            confidence=round((DOUBTED if site in doubted else SUREST) * float(odd / (odds.sum() + 1)), 2),
            evidence=[event.id for event in events],
            why="where you do this sort of thing",
        )
        for odd, (score, site, events) in zip(odds, scored[:MOST_LEADS], strict=False)
        if score >= NO_SITE - 2 * SPREAD
    ]


def _excluded_by_name(reading: Reading, habits: Sequence[Habit], sites: list[str], embedder: Embedder) -> list[str]:
    """In "never buy from Acme" the name may be a shop's as well as a maker's."""
    return [
        site
        for habit in habits
        if habit.source == "user" and habit.enabled and (habit.key, habit.op) == (BRAND, "not")
        if applies(habit, reading.intent.subject or reading.topic, embedder)
        for site in sites_called(values_of(habit), sites)
    ]


def _sources(reading: Reading, habits: Sequence[Habit], things: Sequence[Event], embedder: Embedder) -> list[str]:
    """Where this kind of thing was bought, or where the channel or artist that is alluded to is a favourite."""
    bought = products_like(reading.intent.subject, kept_things(things), embedder).same
    favourites = list(filter(is_favourite, habits))
    alluded = [it for slot in reading.slots if slot.sort == "choice" for it in habits_for(slot, favourites, embedder)]
    sites = Counter([*(event.site for event in bought), *(habit.site for habit in alluded)])
    return [site for site, _ in sites.most_common(CANDIDATES) if site]


def _narrowed(uses: dict[str, SiteUse], kind: str, embedder: Embedder) -> tuple[dict[str, SiteUse], bool]:
    """The sites of that kind, and whether there are any; otherwise all. One with no titles may be of any kind."""
    fitting = {site for site, use in uses.items() if kind and use.names and is_of_kind(use, kind, embedder)}
    return {site: use for site, use in uses.items() if site in fitting or not (fitting and use.names)}, bool(fitting)


def _has_choices(history: History, site: str) -> bool:
    notes = history.site_notes(site)
    return notes is not None and any(not (choice.default or choice.opaque) for choice in notes.choices)


def _genre_fit(reading: Reading, notes: SiteNotes | None) -> float:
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
    counts = {genre: sum(mentions(text, word) for word in words) for genre, words in senses("genres.words").items()}
    first, second = sorted(counts.values(), reverse=True)[:2]
    return max(counts, key=lambda genre: counts[genre]) if first > second else None


def _most_alike(reading: Reading, history: History) -> list[str]:
    """The sites of the nearest events, by reciprocal rank. A page that was opened many times votes once."""
    votes: dict[str, float] = defaultdict(float)
    for text in dict.fromkeys([reading.topic, reading.intent.subject or reading.topic]):
        nearest = dict.fromkeys((event.site, passage(event)) for event in history.search(text, NEAREST_EVENTS))
        for rank, (site, _) in enumerate(nearest):
            if site:
                votes[site] += 1 / (rank + WITNESSES)
    return sorted(votes, key=lambda site: -votes[site])[:CANDIDATES]


def _likeness(reading: Reading, events: Sequence[Event], embedder: Embedder) -> tuple[float, list[Event]]:
    distinct = {text: event for event in events if (text := event_text(event))}
    if not distinct:
        return 0.0, []
    names = [slot.name for slot in reading.slots if slot.sort == "choice"]
    alike = (
        embedder.embed(list(distinct))
        @ embedder.embed([reading.topic, reading.intent.subject or reading.topic, *names]).T
    )
    likeness = np.maximum(alike[:, :2].mean(axis=1), SLOT_SHARE * alike[:, 2:].max(axis=1, initial=0))
    best = np.argsort(-likeness)[:WITNESSES]
    kept = list(distinct.values())
    return float(likeness[best].sum()) / WITNESSES, [kept[index] for index in best]


def _fit(reading: Reading, habits: Sequence[Habit], embedder: Embedder) -> float:
    """From -1 to 1: whether what the request asks for is what the user does on this site."""
    routes = any(
        habit.kind == "location" or (habit.kind == "mode" and travel_meaning(str(habit.value))) for habit in habits
    )
    lists = any(habit.kind in ("sort", "filter", "terminal_action") for habit in habits)
    if reading.intent.goal == "form":
        return 1.0 if routes else -1.0
    if routes and not lists:
        return -1.0
    wanted = [
        any(is_firm(habit, LIKELY) for habit in habits_for(slot, habits, embedder))
        for slot in reading.slots
        if slot.sort not in ("site", "everything")
    ]
    if keeping := reading.states("terminal_action"):
        follows = keep_meaning(str(keeping.value)) == "follow"
        wanted.append(
            any(
                habit.kind == "terminal_action" and (keep_meaning(str(habit.value)) == "follow") == follows
                for habit in habits
            )
        )
    return sum(wanted) / (len(wanted) + 1)
