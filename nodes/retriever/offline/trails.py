"""Chooses the trails for a request, in the order in which they deserve a place in a prompt."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from asusual.core.constraints import Evidence, Request
from asusual.core.events import Event
from asusual.core.history import EpisodeTrail, History
from asusual.core.utils.interleaving import interleave
from asusual.memory.recall.time_expressions import parse_time_expression, refers_to_past_page
from asusual.nodes.common.prompts.trails import format_event_action

# Three of a kind make a habit, and a site is used for several kinds of thing.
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
# What recurs is counted over this many of a site's latest events, and must have been done on this many days.
RECURRING_WINDOW_EVENTS, MIN_RECURRING_DAYS = 400, 3
MAX_RECURRING_STEPS = 16


def run_trail_searches(request: Request, history: History) -> list[EpisodeTrail]:
    """What the extractor's own searches find, the latest search first, and what bears on a page's need."""
    found = [
        history.trails(each.text, TRAILS_PER_SEARCH, site=each.site, since=each.since, until=each.until)
        for each in reversed(request.searches)
    ]
    for need in request.needs[-1:]:
        found += [history.trails(need.key, BEST_TRAILS, site=site) for site in dict.fromkeys([need.site, None])]
    return interleave(found)


def choose_trails(request: Request, evidence: Evidence, history: History, worked: Sequence[str]) -> list[EpisodeTrail]:
    """`worked` are the sites on which the user has habits. They stand in where the request's words match nothing,
    as when it is in another language than the history."""
    sites = [notes.site for notes in evidence.sites]
    # Where the likeliest site has habits, what merely sounds alike elsewhere is seldom worth sending to a model.
    is_worked = any(site in worked for site in sites[:1])
    alike = history.trails(request.text, TRAILS_OF_ANY_SITE)
    if is_worked:
        alike = [trail for rank, trail in enumerate(alike) if rank < BEST_TRAILS or trail.events[0].site in worked]
    if not request.start_url:
        nearest = [] if is_worked else [trail.events[0].site for trail in alike[:BEST_TRAILS]]
        sites = list(dict.fromkeys([*sites, *worked[:1], *filter(None, nearest), *worked]))[:MAX_SITES]
    first, *others = [
        history.trails(request.text, TRAILS_OF_OTHER_SITE if rank else TRAILS_OF_FIRST_SITE, site=site)
        for rank, site in enumerate(sites)
    ] or [[]]
    newest = history.trails("", NEWEST_TRAILS, site=sites[0]) if sites else []
    episodes = [episode for episode in evidence.episodes if set(episode.sites) & set(sites)]
    examples = history.trails_holding([id for episode in episodes for id in episode.event_ids[:1]])
    events = [event for event in evidence.events if not is_worked or event.site in sites]
    found = history.trails_holding([event.id for event in events[:MAX_EVENTS_EXPANDED]])
    pointed = history.trails_holding([page.event.id for page in evidence.pages], following=True)
    dated = _trails_on_named_days(request, history)
    # In "flights in March" the date is no reason to look at March first.
    leading = [*pointed, *dated] if refers_to_past_page(request.text) else pointed
    likeliest = interleave([first[:BEST_TRAILS], examples[:BEST_TRAILS], dated[:BEST_TRAILS]])
    rest = interleave([first[BEST_TRAILS:], interleave([newest, examples, dated]), alike, interleave(others)])
    return deduplicate_trails([*evidence.trails, *leading, *likeliest, *rest, *found])[:MAX_TRAILS]


def deduplicate_trails(trails: Iterable[EpisodeTrail]) -> list[EpisodeTrail]:
    """Each episode keeps its first place, and the most repeats that any search found for it. None is counted twice."""
    kept: dict[str, EpisodeTrail] = {}
    seen: set[str] = set()
    for trail in trails:
        if (earlier := kept.get(trail.episode_id)) and len(trail.events) == len(earlier.events):
            earlier.repeats = max(earlier.repeats, trail.repeats, key=len)
        elif not earlier and not seen.issuperset(event.id for event in trail.events):
            kept[trail.episode_id] = trail
        seen.update(event.id for event in (*trail.events, *trail.repeats))
    firsts = {trail.events[0].id for trail in kept.values()}
    for trail in kept.values():
        trail.repeats = [event for event in trail.repeats if event.id not in firsts]
    return list(kept.values())


def find_recurring_steps(site: str, history: History) -> list[list[Event]]:
    """The pages opened and the things done on several days: one event a day, newest first."""
    by_step: dict[str, dict[object, Event]] = defaultdict(dict)
    for event in reversed(history.latest(RECURRING_WINDOW_EVENTS, site)):
        step = (
            format_event_action(event) if event.target else f"{event.url or event.title} {format_event_action(event)}"
        )
        if not event.by_agent and event.action != "submit":
            by_step[step].setdefault(event.time.date(), event)
    often = [list(days.values()) for days in by_step.values() if len(days) >= MIN_RECURRING_DAYS]
    return sorted(often, key=len, reverse=True)[:MAX_RECURRING_STEPS]


def _trails_on_named_days(request: Request, history: History) -> list[EpisodeTrail]:
    when = parse_time_expression(request.text, request.now)
    if when is None:
        return []
    return [
        trail
        for rank, spans in enumerate(when.interpretations[:MAX_DATE_INTERPRETATIONS])
        for trail in interleave(
            history.trails(when.remaining_text, TRAILS_PER_SEARCH, since=start, until=end)
            for start, end in spans[-SPANS_PER_INTERPRETATION:]
        )[: BEST_TRAILS if rank else TRAILS_PER_SEARCH]
    ]
