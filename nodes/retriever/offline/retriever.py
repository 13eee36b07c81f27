"""The retriever that needs no model: the site, then habits, events, episodes and whole trails."""

import asyncio
import re
from collections import Counter

from asusual.core.constraints import Evidence, Request
from asusual.core.events import Event
from asusual.core.habits import Habit, SiteNotes
from asusual.core.history import History
from asusual.core.skills import Skill
from asusual.core.utils.interleaving import interleave
from asusual.core.web.sites import is_on_sites, site_of, with_scheme
from asusual.memory.recall.trails import MIN_RELATED_SCORE
from asusual.nodes.common.disabled_habits import habits_not_overridden
from asusual.nodes.common.event_text import summarise_event
from asusual.nodes.common.habits import habits_for_site
from asusual.nodes.parsing.follow_up import resolve_follow_up
from asusual.nodes.parsing.parts.goal import may_be_history_question
from asusual.nodes.parsing.request import ParsedRequest, parse_request
from asusual.nodes.parsing.site_names import find_avoided_sites, find_named_sites, find_urls
from asusual.nodes.retriever.offline.episodes import rank_episodes
from asusual.nodes.retriever.offline.purchases import add_purchases_and_favourites
from asusual.nodes.retriever.offline.sites import rank_sites
from asusual.nodes.retriever.offline.skills import disabled_skills, lead_from_runs, rank_skills, usable_skills
from asusual.nodes.retriever.offline.trails import choose_trails, find_recurring_steps, run_trail_searches
from asusual.tools.embedder import Embedder

EVENTS_PER_SEARCH = 30
EVENTS_PER_SLOT = 12
MAX_LATEST_EVENTS = 60
MAX_LATEST_THINGS = 10_000
MAX_EVENTS = 80
MAX_PROPER_NOUNS = 12
# Enough for a model to see which site a request is about when its words match none.
MAX_OTHER_SITES = 24


class MemoryRetriever:
    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder

    async def retrieve(self, request: Request, history: History) -> Evidence:
        return await asyncio.to_thread(self._retrieve, request, history)

    def _retrieve(self, request: Request, history: History) -> Evidence:
        counts = history.sites()
        names = find_named_sites(request.text, sorted(counts, key=lambda site: -counts[site]))
        avoided = find_avoided_sites(request.text, counts)
        reading, carried = resolve_follow_up(parse_request(request.text, tuple(names), avoided), request.previous)
        habits = history.habits()
        pages = history.pages_meant(request.text, request.now) if reading.intent.goal == "revisit" else []
        pages = [page for page in pages if not is_on_sites(page.event.site or "", avoided)]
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
        things = history.things(MAX_LATEST_THINGS) if counts else []
        leads = [] if known else rank_sites(reading, history, habits, things, self._embedder)
        skills = [skill for skill in history.skills() if not is_on_sites(skill.site, avoided)]
        if not known and (lead := lead_from_runs(skills, request.text, self._embedder)):
            leads = sorted([lead, *(it for it in leads if it.site != lead.site)], key=lambda it: -it.confidence)
        searched = [each.site for each in reversed(request.searches) if each.site in counts]
        sites = list(dict.fromkeys([*known, *filter(None, searched), *(lead.site for lead in leads)]))
        site = next(iter(sites), None)
        near = {
            habit.id: habit
            for each in sites or [""]
            for habit in habits_not_overridden(each, habits, reading.intent.subject, self._embedder)
        }
        events = _search_events(request, reading, history, site, self._embedder) if counts else []
        evidence = Evidence(
            episodes=rank_episodes(
                request, reading, history, habits_for_site(site, habits), events, pages, self._embedder
            )
            if counts
            else [],
            habits=list(near.values()),
            events=events,
            pages=pages,
            entries=history.entries(request.text, request.now)
            if counts and may_be_history_question(request.text)
            else None,
            sites=[history.site_notes(site) or _notes_for_unvisited_site(site, request, skills) for site in sites],
            skills=rank_skills(
                usable_skills(skills, habits, request), request.text, sites, is_site_given=is_site_given
            ),
            skills_off=rank_skills(disabled_skills(skills), request.text, sites, is_site_given=is_site_given),
            leads=leads,
            avoided_sites=list(avoided),
        )
        if counts:
            _add_trails(evidence, request, history, habits, counts)
            add_purchases_and_favourites(evidence, request, reading, things, self._embedder)
        return evidence


def _add_trails(
    evidence: Evidence, request: Request, history: History, habits: list[Habit], counts: dict[str, int]
) -> None:
    """A model may choose another site than the rules did, so the trails' sites come with their notes and habits."""
    support: Counter[str] = Counter()
    for habit in habits:
        if habit.site and habit.via and habit.enabled:
            support[habit.site] += habit.support
    evidence.trails = run_trail_searches(request, history)
    evidence.trails = choose_trails(request, evidence, history, [site for site, _ in support.most_common()])
    likely = [notes.site for notes in evidence.sites]
    evidence.recurring = find_recurring_steps(likely[0], history) if likely else []
    if request.start_url:
        return
    shown = [event.site for trail in evidence.trails for event in trail.events if event.site]
    busiest = sorted(counts, key=lambda site: -counts[site])
    others = [site for site in dict.fromkeys([*shown, *busiest]) if site not in likely]
    evidence.other_sites = list(filter(None, map(history.site_notes, others[:MAX_OTHER_SITES])))
    known = {habit.id for habit in evidence.habits}
    added = set(shown).difference(likely)
    evidence.habits += [habit for habit in habits if habit.site in added and habit.id not in known]


def _notes_for_unvisited_site(site: str, request: Request, skills: list[Skill]) -> SiteNotes:
    said = " ".join([request.text, *request.answers.values()])
    spelled = [request.start_url or "", *(said[each.start : each.end] for each in find_urls(said))]
    url = next((word for word in spelled if word.startswith(("http://", "https://")) and site_of(word) == site), None)
    url = url or next((skill.steps[0].value for skill in skills if skill.site == site), None)
    return SiteNotes(site=site, home_url=url or with_scheme(f"{site}/"))


def _common_proper_nouns(events: list[Event]) -> str:
    names = Counter(
        name for event in events for name in re.findall(r"(?<=[,;: ] |\w )[A-Z][A-Za-z]{2,}", summarise_event(event))
    )
    return " ".join(name for name, _ in names.most_common(MAX_PROPER_NOUNS))


def _filter_on_topic(events: list[Event], topic: str, embedder: Embedder) -> list[Event]:
    """A search always finds something, and what it finds may be sent to a model."""
    wanted, *found = embedder.embed([topic, *map(summarise_event, events)])
    return [event for event, vector in zip(events, found, strict=True) if vector @ wanted >= MIN_RELATED_SCORE]


def _search_events(
    request: Request, reading: ParsedRequest, history: History, site: str | None, embedder: Embedder
) -> list[Event]:
    """A search for each open slot, taken in turns, so that one preference cannot crowd out another."""
    open_names = [
        slot.name for slot in reading.slots if slot.value_type not in ("site", "sort", "action", "everything")
    ]
    names = dict.fromkeys([*open_names, *(need.key for need in request.needs)])
    queries = [f"{name} {reading.intent.subject}" for name in names]
    searches = [history.search(query, EVENTS_PER_SLOT, site) for query in queries]
    if not site:
        searches = [_filter_on_topic(found, query, embedder) for query, found in zip(queries, searches, strict=True)]
    if site:
        searches.insert(0, history.search(reading.topic, EVENTS_PER_SEARCH, site))
        latest = history.latest(MAX_LATEST_EVENTS, site)
        searches.append(
            [event for event in reversed(latest) if event.action in ("purchase", "book", "search", "review", "cancel")]
        )
    searches.append(_filter_on_topic(history.search(reading.topic, EVENTS_PER_SLOT), reading.topic, embedder))
    sorts = {slot.value_type for slot in reading.slots}
    # Where someone lives and what they must avoid show on every site.
    if "place" in sorts and (places := _common_proper_nouns(searches[0])):
        searches.append(history.search(places, EVENTS_PER_SEARCH))
    if "avoid" in sorts:
        searches.append(history.search("allergy free without", EVENTS_PER_SLOT))
    found: dict[str, Event] = {}
    for event in interleave(searches):
        # Buying a thing again is more evidence; loading a page again is not.
        found.setdefault(
            event.id if event.action in ("purchase", "book") else f"{event.site} {summarise_event(event)}", event
        )
    return list(found.values())[:MAX_EVENTS]
