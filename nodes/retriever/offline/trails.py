"""Chooses the trails for a request. The most useful come first, because a prompt has room for only some."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from asusual.core.constraints import Evidence, Request
from asusual.core.events import Event
from asusual.core.history import EpisodeTrail, History
from asusual.core.utils.interleaving import interleave
from asusual.memory.recall.back_references import refers_to_past_page
from asusual.memory.recall.time_expressions import parse_time_expression
from asusual.nodes.common.prompts.trails import format_event_action

# It takes three similar trails to show a habit, and a site is used for several kinds of task.
TRAILS_OF_FIRST_SITE = 14
TRAILS_OF_OTHER_SITE = 7
TRAILS_OF_ANY_SITE = 10
TRAILS_PER_SEARCH = 10
# The newest show whether a habit has changed.
NEWEST_TRAILS = 3
BEST_TRAILS = 3
MAX_SITES = 5
# "Last Friday" may be this week's or the week before's.
MAX_DATE_INTERPRETATIONS = 2
SPANS_PER_INTERPRETATION = 5
MAX_EVENTS_EXPANDED = 24
MAX_TRAILS = 60
# A step recurs if it was done on `MIN_RECURRING_DAYS` days within this many of a site's latest events.
RECURRING_WINDOW_EVENTS = 400
MIN_RECURRING_DAYS = 3
MAX_RECURRING_STEPS = 16


def run_trail_searches(request: Request, history: History) -> list[EpisodeTrail]:
    """Returns the trails for the extractor's searches, latest search first, and for the value that a page needs."""
    results = [
        history.trails(search.text, TRAILS_PER_SEARCH, site=search.site, since=search.since, until=search.until)
        for search in reversed(request.searches)
    ]
    for need in request.needs[-1:]:
        results += [history.trails(need.key, BEST_TRAILS, site=site) for site in dict.fromkeys([need.site, None])]
    return interleave(results)


def choose_trails(
    request: Request, evidence: Evidence, history: History, habit_sites: Sequence[str]
) -> list[EpisodeTrail]:
    """Returns the trails already in `evidence`, followed by the best from several further searches.

    `habit_sites` are the sites on which the user has habits. They are the fallback if the request's words match
    nothing, as happens when the request and the history are in different languages.
    """
    sites = [notes.site for notes in evidence.sites]
    # If the likeliest site has habits, trails that merely sound similar elsewhere are seldom worth sending to a model.
    first_site_has_habits = bool(sites) and sites[0] in habit_sites
    similar = history.trails(request.text, TRAILS_OF_ANY_SITE)
    if first_site_has_habits:
        similar = similar[:BEST_TRAILS] + [
            trail for trail in similar[BEST_TRAILS:] if trail.events[0].site in habit_sites
        ]
    if not request.start_url:
        similar_sites = [] if first_site_has_habits else [trail.events[0].site for trail in similar[:BEST_TRAILS]]
        sites = list(dict.fromkeys([*sites, *habit_sites[:1], *filter(None, similar_sites), *habit_sites]))[:MAX_SITES]

    on_first_site = history.trails(request.text, TRAILS_OF_FIRST_SITE, site=sites[0]) if sites else []
    on_other_sites = [history.trails(request.text, TRAILS_OF_OTHER_SITE, site=site) for site in sites[1:]]
    newest = history.trails("", NEWEST_TRAILS, site=sites[0]) if sites else []
    episodes = [episode for episode in evidence.episodes if set(episode.sites) & set(sites)]
    examples = history.trails_holding([event_id for episode in episodes for event_id in episode.event_ids[:1]])
    events = [event for event in evidence.events if not first_site_has_habits or event.site in sites]
    around_events = history.trails_holding([event.id for event in events[:MAX_EVENTS_EXPANDED]])
    around_pages = history.trails_holding([page.event.id for page in evidence.pages], following=True)
    dated = _trails_on_named_days(request, history)

    # A date takes priority only if the request refers to the past, which "flights in March" does not.
    referred_to = [*around_pages, *dated] if refers_to_past_page(request.text) else around_pages
    likeliest = interleave([on_first_site[:BEST_TRAILS], examples[:BEST_TRAILS], dated[:BEST_TRAILS]])
    rest = interleave(
        [on_first_site[BEST_TRAILS:], interleave([newest, examples, dated]), similar, interleave(on_other_sites)]
    )
    return _deduplicate_trails([*evidence.trails, *referred_to, *likeliest, *rest, *around_events])[:MAX_TRAILS]


def _deduplicate_trails(trails: Iterable[EpisodeTrail]) -> list[EpisodeTrail]:
    """Keeps the first trail of each episode, with the longest list of repeats that any search found for it.

    No episode appears both as a trail and as a repeat of another trail, so a model cannot count it twice.
    """
    kept: dict[str, EpisodeTrail] = {}
    seen_ids: set[str] = set()
    for trail in trails:
        if (earlier := kept.get(trail.episode_id)) and len(trail.events) == len(earlier.events):
            earlier.repeats = max(earlier.repeats, trail.repeats, key=len)
        elif not earlier and not seen_ids.issuperset(event.id for event in trail.events):
            kept[trail.episode_id] = trail
        seen_ids.update(event.id for event in (*trail.events, *trail.repeats))
    first_event_ids = {trail.events[0].id for trail in kept.values()}
    for trail in kept.values():
        trail.repeats = [event for event in trail.repeats if event.id not in first_event_ids]
    return list(kept.values())


def find_recurring_steps(site: str, history: History) -> list[list[Event]]:
    """Returns the page visits and actions that recur on several days, most frequent first.

    Each has one event for each day, newest first.
    """
    by_step: dict[str, dict[object, Event]] = defaultdict(dict)
    for event in reversed(history.latest(RECURRING_WINDOW_EVENTS, site)):
        step = (
            format_event_action(event) if event.target else f"{event.url or event.title} {format_event_action(event)}"
        )
        if not event.by_agent and event.action != "submit":
            by_step[step].setdefault(event.time.date(), event)
    recurring = [list(days.values()) for days in by_step.values() if len(days) >= MIN_RECURRING_DAYS]
    return sorted(recurring, key=len, reverse=True)[:MAX_RECURRING_STEPS]


def _trails_on_named_days(request: Request, history: History) -> list[EpisodeTrail]:
    """Returns trails from the time that the request mentions, most of them for its likeliest interpretation."""
    when = parse_time_expression(request.text, request.now)
    if when is None:
        return []
    trails = []
    for rank, spans in enumerate(when.interpretations[:MAX_DATE_INTERPRETATIONS]):
        limit = TRAILS_PER_SEARCH if rank == 0 else BEST_TRAILS
        trails += interleave(
            history.trails(when.remaining_text, TRAILS_PER_SEARCH, since=start, until=end)
            for start, end in spans[-SPANS_PER_INTERPRETATION:]
        )[:limit]
    return trails
