"""The retriever that needs no model. It finds the likely sites first, and then the evidence on those sites."""

import asyncio
from collections import Counter
from collections.abc import Iterable

from asusual.core.constraints import Constraint, Evidence, Request, SiteCandidate
from asusual.core.habits import Habit, SiteNotes
from asusual.core.history import History
from asusual.core.skills import Skill
from asusual.core.web.sites import is_on_sites, site_of, with_scheme
from asusual.nodes.common.disabled_habits import habits_not_overridden
from asusual.nodes.common.habits import habits_for_site
from asusual.nodes.parsing.follow_up import resolve_follow_up
from asusual.nodes.parsing.parts.goal import may_be_history_question
from asusual.nodes.parsing.request import parse_request
from asusual.nodes.parsing.site_names import find_avoided_sites, find_named_sites, find_urls
from asusual.nodes.retriever.offline.episodes import rank_episodes
from asusual.nodes.retriever.offline.events import search_events
from asusual.nodes.retriever.offline.purchases import add_purchases_and_favourites
from asusual.nodes.retriever.offline.sites import rank_sites
from asusual.nodes.retriever.offline.skills import disabled_skills, lead_from_runs, rank_skills, usable_skills
from asusual.nodes.retriever.offline.trails import choose_trails, find_recurring_steps, run_trail_searches
from asusual.tools.embedder import Embedder

MAX_LATEST_THINGS = 10_000
# Enough for a model to see which site a request is about when its words match none.
MAX_OTHER_SITES = 24


class MemoryRetriever:
    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder

    async def retrieve(self, request: Request, history: History) -> Evidence:
        return await asyncio.to_thread(self._retrieve, request, history)

    def _retrieve(self, request: Request, history: History) -> Evidence:
        event_counts = history.sites()
        busiest_sites = sorted(event_counts, key=lambda site: -event_counts[site])
        sites_by_name = find_named_sites(request.text, busiest_sites)
        avoided = find_avoided_sites(request.text, event_counts)
        parsed, carried = resolve_follow_up(
            parse_request(request.text, tuple(sites_by_name), avoided), request.previous
        )
        habits = history.habits()
        pages = history.pages_meant(request.text, request.now) if parsed.intent.goal == "revisit" else []
        pages = [page for page in pages if not is_on_sites(page.event.site or "", avoided)]
        things = history.things(MAX_LATEST_THINGS) if event_counts else []
        skills = [skill for skill in history.skills() if not is_on_sites(skill.site, avoided)]

        stated_sites = _stated_sites(request, [*parsed.stated, *carried], sites_by_name.values())
        known_sites = [page.event.site for page in pages[:1] if page.event.site] + stated_sites
        leads: list[SiteCandidate] = []
        if not known_sites:
            leads = rank_sites(parsed, history, habits, things, self._embedder)
            leads = _with_lead(leads, lead_from_runs(skills, request.text, self._embedder))
        searched_sites = [search.site for search in reversed(request.searches) if search.site in event_counts]
        sites = list(dict.fromkeys([*known_sites, *filter(None, searched_sites), *(lead.site for lead in leads)]))

        is_site_given = bool(stated_sites)
        evidence = Evidence(
            habits=self._habits_on(sites, habits, parsed.intent.subject),
            pages=pages,
            sites=[history.site_notes(site) or _notes_for_unvisited_site(site, request, skills) for site in sites],
            skills=rank_skills(
                usable_skills(skills, habits, request), request.text, sites, is_site_given=is_site_given
            ),
            skills_off=rank_skills(disabled_skills(skills), request.text, sites, is_site_given=is_site_given),
            leads=leads,
            avoided_sites=list(avoided),
        )
        if not event_counts:
            return evidence

        likeliest_site = next(iter(sites), None)
        site_habits = habits_for_site(likeliest_site, habits)
        evidence.events = search_events(request, parsed, history, likeliest_site, self._embedder)
        evidence.episodes = rank_episodes(request, parsed, history, site_habits, evidence.events, pages, self._embedder)
        if may_be_history_question(request.text):
            evidence.entries = history.entries(request.text, request.now)
        _add_trails(evidence, request, history, habits)
        if not request.start_url:
            _add_other_sites(evidence, history, habits, busiest_sites)
        add_purchases_and_favourites(evidence, request, parsed, things, self._embedder)
        return evidence

    def _habits_on(self, sites: list[str], habits: list[Habit], subject: str) -> list[Habit]:
        """Returns the habits that hold on any of the sites, or with no site, those that hold everywhere."""
        by_id = {
            habit.id: habit
            for site in sites or [""]
            for habit in habits_not_overridden(site, habits, subject, self._embedder)
        }
        return list(by_id.values())


def _stated_sites(request: Request, constraints: Iterable[Constraint], named_sites: Iterable[str]) -> list[str]:
    """Returns the sites that the request, its answers or the run in progress determine, highest priority first."""
    sites = [
        *(site_of(str(constraint.value)) for constraint in constraints if constraint.kind in ("site", "episode")),
        *named_sites,
        site_of(request.start_url or ""),
        site_of(request.answers.get("site", "")),
        *(need.site for need in request.needs),
    ]
    return [site for site in sites if site]


def _with_lead(leads: list[SiteCandidate], new_lead: SiteCandidate | None) -> list[SiteCandidate]:
    """Merges a lead into a ranked list, replacing any other lead for the same site."""
    if new_lead is None:
        return leads
    others = [lead for lead in leads if lead.site != new_lead.site]
    return sorted([new_lead, *others], key=lambda lead: -lead.confidence)


def _add_trails(evidence: Evidence, request: Request, history: History, habits: list[Habit]) -> None:
    support: Counter[str] = Counter()
    for habit in habits:
        if habit.site and habit.via and habit.enabled:
            support[habit.site] += habit.support
    evidence.trails = run_trail_searches(request, history)
    evidence.trails = choose_trails(request, evidence, history, [site for site, _ in support.most_common()])
    evidence.recurring = find_recurring_steps(evidence.sites[0].site, history) if evidence.sites else []


def _add_other_sites(evidence: Evidence, history: History, habits: list[Habit], busiest_sites: list[str]) -> None:
    """Adds notes on further sites, and the habits of those in the trails, since a model may choose one of them."""
    likely_sites = [notes.site for notes in evidence.sites]
    trail_sites = [event.site for trail in evidence.trails for event in trail.events if event.site]
    other_sites = [site for site in dict.fromkeys([*trail_sites, *busiest_sites]) if site not in likely_sites]
    evidence.other_sites = list(filter(None, map(history.site_notes, other_sites[:MAX_OTHER_SITES])))
    included_ids = {habit.id for habit in evidence.habits}
    added_sites = set(trail_sites).difference(likely_sites)
    evidence.habits += [habit for habit in habits if habit.site in added_sites and habit.id not in included_ids]


def _notes_for_unvisited_site(site: str, request: Request, skills: list[Skill]) -> SiteNotes:
    """Returns notes for a site with no history. Its home URL comes from the request or a skill, if either has one."""
    user_text = " ".join([request.text, *request.answers.values()])
    urls = [request.start_url or "", *(user_text[mention.start : mention.end] for mention in find_urls(user_text))]
    url = next((url for url in urls if url.startswith(("http://", "https://")) and site_of(url) == site), None)
    url = url or next((skill.steps[0].value for skill in skills if skill.site == site), None)
    return SiteNotes(site=site, home_url=url or with_scheme(f"{site}/"))
