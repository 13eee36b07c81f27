"""The site where this user does this sort of thing."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from asusual.core.constraints import Lead
from asusual.core.events import Event
from asusual.core.habits import Habit
from asusual.core.history import History
from asusual.core.meanings import keep_meaning, travel_meaning
from asusual.memory.habits.scope import applies
from asusual.nodes.extractor.habits import LIKELY, habits_for, is_firm
from asusual.nodes.extractor.passages import passage
from asusual.nodes.extractor.reading.read import Reading
from asusual.tools.embedder import Embedder

NEAREST_EVENTS = 60
CANDIDATES = 5
EVENTS_A_SITE = 16
MOST_LEADS = 3
# A site is judged by several different events, so that one stray page with a similar word cannot win.
WITNESSES = 4
# What each sign adds to the likeness of a site's events, which is about 0.15 by chance and 0.4 on topic.
WORKED = 0.15
FITS = 0.15
DEALT = 0.05
# The score of "none of these", and the lead at which one site is e times as likely as another.
NO_SITE = 0.22
SPREAD = 0.04
# Even a clear winner is sometimes not the site that was meant.
SUREST = 0.97


def find_leads(reading: Reading, history: History, habits: Sequence[Habit], embedder: Embedder) -> list[Lead]:
    by_site: dict[str, list[Habit]] = defaultdict(list)
    for habit in habits:
        if habit.kind == "site" and habit.enabled and applies(habit, reading.intent.subject or reading.topic, embedder):
            return [
                Lead(
                    site=str(habit.value),
                    confidence=habit.confidence,
                    evidence=habit.evidence,
                    why="you chose it for this before",
                )
            ]
        if habit.site and habit.via:
            by_site[habit.site].append(habit)
    nearest = {(event.site, passage(event)): event for event in history.search(reading.topic, NEAREST_EVENTS)}
    votes: Counter[str] = Counter()
    for rank, (site, _) in enumerate(nearest):
        votes[site or ""] += 1 / (rank + 3)  # type: ignore[assignment]
    fit = {site: _fit(reading, own, embedder) for site, own in by_site.items()}
    worked = sorted(by_site, key=lambda site: (-fit[site], -sum(habit.support for habit in by_site[site])))
    candidates = dict.fromkeys([*(site for site, _ in votes.most_common(CANDIDATES) if site), *worked[:CANDIDATES]])
    scored = []
    for site in candidates:
        likeness, events = _likeness(reading, history.search(reading.topic, EVENTS_A_SITE, site), embedder)
        dealt = sum(event.action in ("purchase", "book", "review") for event in events) / WITNESSES
        signs = (WORKED + FITS * fit[site] if site in fit else 0) + DEALT * dealt
        scored.append((likeness + signs, site, events))
    scored.sort(key=lambda each: (-each[0], each[1]))
    odds = np.exp((np.array([score for score, _, _ in scored]) - NO_SITE) / SPREAD)
    return [
        Lead(
            site=site,
            confidence=round(SUREST * float(odd / (odds.sum() + 1)), 2),
            evidence=[event.id for event in events],
            why="where you did the most similar things",
        )
        for odd, (score, site, events) in zip(odds, scored[:MOST_LEADS], strict=False)
        if score >= NO_SITE - SPREAD
    ]


def _likeness(reading: Reading, events: Sequence[Event], embedder: Embedder) -> tuple[float, list[Event]]:
    distinct = {text: event for event in events if (text := passage(event))}
    if not distinct:
        return 0.0, []
    queries = [reading.topic, reading.intent.subject or reading.topic]
    likeness = (embedder.embed(list(distinct)) @ embedder.embed(queries).T).mean(axis=1)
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
