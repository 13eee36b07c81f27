"""The retriever that needs no model: the site, then habits, events, episodes and whole trails."""

import asyncio
import re
from collections import Counter
from itertools import chain, zip_longest

from asusual.core.constraints import Evidence, Request
from asusual.core.events import Event
from asusual.core.habits import Habit, SiteNotes
from asusual.core.history import History
from asusual.core.sites import on_site, site_of
from asusual.core.skills import Skill
from asusual.memory.recall.trails import RELATED
from asusual.nodes.common.habits import habits_at
from asusual.nodes.common.passages import passage
from asusual.nodes.common.vetoes import unvetoed_at
from asusual.nodes.reading.follow_up import carry_over
from asusual.nodes.reading.goal import may_ask_about_past
from asusual.nodes.reading.read import Reading, read
from asusual.nodes.reading.site_names import addresses_in, avoided_sites, named_sites
from asusual.nodes.retriever.episodes import rank_episodes
from asusual.nodes.retriever.sites import find_leads
from asusual.nodes.retriever.skills import best_skills, lead_from_runs, switched_off, usable
from asusual.nodes.retriever.things import add_things
from asusual.nodes.retriever.trails import choose_trails, recurring_steps, searched_trails
from asusual.tools.embedder import Embedder

EVENTS_A_SEARCH = 30
EVENTS_A_SLOT = 12
LATEST_EVENTS = 60
LATEST_THINGS = 10_000
MOST_EVENTS = 80
MOST_NAMES = 12
# Enough for a model to see which site a request is about when its words match none.
MOST_OTHER_SITES = 24


class MemoryRetriever:
    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder

    async def retrieve(self, request: Request, history: History) -> Evidence:
        return await asyncio.to_thread(self._retrieve, request, history)

    def _retrieve(self, request: Request, history: History) -> Evidence:
        counts = history.sites()
        names = named_sites(request.text, sorted(counts, key=lambda site: -counts[site]))
        avoided = avoided_sites(request.text, counts)
        reading, carried = carry_over(read(request.text, tuple(names), avoided), request.previous)
        habits = history.habits()
        pages = history.pages_meant(request.text, request.now) if reading.intent.goal == "revisit" else []
        pages = [page for page in pages if not on_site(page.event.site or "", avoided)]
        given = [
            *(page.event.site for page in pages[:1]),
            *(site_of(str(each.value)) for each in (*reading.stated, *carried) if each.kind in ("site", "episode")),
            *names.values(),
            site_of(request.start_url or ""),
            site_of(request.answers.get("site", "")),
            *(need.site for need in request.needs),
        ]
        known = [site for site in given if site]
        is_site_given = any(given[len(pages[:1]) :])
        things = history.things(LATEST_THINGS) if counts else []
        leads = [] if known else find_leads(reading, history, habits, things, self._embedder)
        skills = [skill for skill in history.skills() if not on_site(skill.site, avoided)]
        if not known and (lead := lead_from_runs(skills, request.text, self._embedder)):
            leads = sorted([lead, *(it for it in leads if it.site != lead.site)], key=lambda it: -it.confidence)
        searched = [each.site for each in reversed(request.searches) if each.site in counts]
        sites = list(dict.fromkeys([*known, *filter(None, searched), *(lead.site for lead in leads)]))
        site = next(iter(sites), None)
        near = {
            habit.id: habit
            for each in sites or [""]
            for habit in unvetoed_at(each, habits, reading.intent.subject, self._embedder)
        }
        events = _events(request, reading, history, site, self._embedder) if counts else []
        evidence = Evidence(
            episodes=rank_episodes(request, reading, history, habits_at(site, habits), events, pages, self._embedder)
            if counts
            else [],
            habits=list(near.values()),
            events=events,
            pages=pages,
            entries=history.entries(request.text, request.now) if counts and may_ask_about_past(request.text) else None,
            sites=[history.site_notes(site) or _unknown(site, request, skills) for site in sites],
            skills=best_skills(usable(skills, habits, request), request.text, sites, is_site_given=is_site_given),
            skills_off=best_skills(switched_off(skills), request.text, sites, is_site_given=is_site_given),
            leads=leads,
            avoided_sites=list(avoided),
        )
        if counts:
            _add_trails(evidence, request, history, habits, counts)
            add_things(evidence, request, reading, things, self._embedder)
        return evidence


def _add_trails(
    evidence: Evidence, request: Request, history: History, habits: list[Habit], counts: dict[str, int]
) -> None:
    """A model may choose another site than the rules did, so the trails' sites come with their notes and habits."""
    support: Counter[str] = Counter()
    for habit in habits:
        if habit.site and habit.via and habit.enabled:
            support[habit.site] += habit.support
    evidence.trails = searched_trails(request, history)
    evidence.trails = choose_trails(request, evidence, history, [site for site, _ in support.most_common()])
    likely = [notes.site for notes in evidence.sites]
    evidence.recurring = recurring_steps(likely[0], history) if likely else []
    if request.start_url:
        return
    shown = [event.site for trail in evidence.trails for event in trail.events if event.site]
    busiest = sorted(counts, key=lambda site: -counts[site])
    others = [site for site in dict.fromkeys([*shown, *busiest]) if site not in likely]
    evidence.other_sites = list(filter(None, map(history.site_notes, others[:MOST_OTHER_SITES])))
    known = {habit.id for habit in evidence.habits}
    added = set(shown).difference(likely)
    evidence.habits += [habit for habit in habits if habit.site in added and habit.id not in known]


def _unknown(site: str, request: Request, skills: list[Skill]) -> SiteNotes:
    said = " ".join([request.text, *request.answers.values()])
    spelled = [request.start_url or "", *(said[each.start : each.end] for each in addresses_in(said))]
    url = next((word for word in spelled if word.startswith(("http://", "https://")) and site_of(word) == site), None)
    url = url or next((skill.steps[0].value for skill in skills if skill.site == site), None)
    local = site.startswith(("localhost", "127.", "[::1]"))
    return SiteNotes(site=site, home_url=url or f"{'http' if local else 'https'}://{site}/")


def _names_in(events: list[Event]) -> str:
    names = Counter(
        name for event in events for name in re.findall(r"(?<=[,;: ] |\w )[A-Z][A-Za-z]{2,}", passage(event))
    )
    return " ".join(name for name, _ in names.most_common(MOST_NAMES))


def _on_topic(events: list[Event], topic: str, embedder: Embedder) -> list[Event]:
    """A search always finds something, and what it finds may be sent to a model."""
    wanted, *found = embedder.embed([topic, *map(passage, events)])
    return [event for event, vector in zip(events, found, strict=True) if vector @ wanted >= RELATED]


def _events(request: Request, reading: Reading, history: History, site: str | None, embedder: Embedder) -> list[Event]:
    """A search for each open slot, taken in turns, so that one preference cannot crowd out another."""
    open_names = [slot.name for slot in reading.slots if slot.sort not in ("site", "sort", "action", "everything")]
    names = dict.fromkeys([*open_names, *(need.key for need in request.needs)])
    queries = [f"{name} {reading.intent.subject}" for name in names]
    searches = [history.search(query, EVENTS_A_SLOT, site) for query in queries]
    if not site:
        searches = [_on_topic(found, query, embedder) for query, found in zip(queries, searches, strict=True)]
    if site:
        searches.insert(0, history.search(reading.topic, EVENTS_A_SEARCH, site))
        latest = history.latest(LATEST_EVENTS, site)
        searches.append(
            [event for event in reversed(latest) if event.action in ("purchase", "book", "search", "review", "cancel")]
        )
    searches.append(_on_topic(history.search(reading.topic, EVENTS_A_SLOT), reading.topic, embedder))
    sorts = {slot.sort for slot in reading.slots}
    # Where someone lives and what they must avoid show on every site.
    if "place" in sorts and (places := _names_in(searches[0])):
        searches.append(history.search(places, EVENTS_A_SEARCH))
    if "avoid" in sorts:
        searches.append(history.search("allergy free without", EVENTS_A_SLOT))
    found: dict[str, Event] = {}
    for event in filter(None, chain.from_iterable(zip_longest(*searches))):
        # Buying a thing again is more evidence; loading a page again is not.
        found.setdefault(event.id if event.action in ("purchase", "book") else f"{event.site} {passage(event)}", event)
    return list(found.values())[:MOST_EVENTS]
