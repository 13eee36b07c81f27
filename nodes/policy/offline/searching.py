"""Gets to a list of the subject: by the site's own categories where they spell it, else by its search."""

from urllib.parse import unquote_plus

from asusual.core.constraints import Constraint
from asusual.core.execution import Decision
from asusual.core.habits import Via
from asusual.core.page import Page
from asusual.core.sites import on_site, site_of
from asusual.core.task import SUBJECT
from asusual.core.text import mentions, root, singular, words
from asusual.nodes.policy.offline.actions import click, go, press
from asusual.nodes.policy.offline.filters import choices, is_entered
from asusual.nodes.policy.offline.labels import bare, covers, roots, same, telling
from asusual.nodes.policy.offline.offers import Offer, apply_button, fields, leads_away, offers
from asusual.nodes.policy.offline.refining import unsent_button
from asusual.nodes.policy.offline.remembered import to_usual_list
from asusual.nodes.policy.offline.results import is_empty
from asusual.nodes.policy.offline.search_box import search_box, ways_to_search
from asusual.nodes.policy.offline.sorting import is_sorter
from asusual.nodes.policy.offline.turn import Tries, Turn, done, failed
from asusual.nodes.policy.offline.widgets import ways
from asusual.tools.embedder import Embedder

SYNONYM = 0.66
"""Other words for the same goods score above this, and neighbouring kinds of goods below."""
MAX_LABELS = 150
"""Half a second of embedding."""
_RESTARTING = "start again from the unsearched list"


def search(turn: Turn, subject: str, embedder: Embedder) -> Decision:
    state = turn.state
    if state.rest is None:
        state.rest = _trimmed(subject)
    if state.query:
        return hold_subject(turn) or done()
    if state.searched:
        return _judge_results(turn)
    return hold_subject(turn) or _find_rest(turn, subject) or _show_nearest(turn, embedder) or _give_up(turn)


def hold_subject(turn: Turn) -> Decision | None:
    """Applies the subject's categories and search again if a later choice has dropped them."""
    page, state = turn.page, turn.state
    for facet in state.facets:
        tries = turn.tries(facet.describe(), SUBJECT)
        if tries.just_now and (button := unsent_button(turn)) and (sending := tries.first(press(button, page))):
            return sending
        if not _is_applied(facet, tries, page):
            return tries.first(ways(facet, page)) or failed(f'I could not keep the list to "{facet.value}".')
    if state.query and not _is_searched(state.query, page):
        again = _searching(turn, state.query).first(ways_to_search(state.query, turn))
        return again or failed(f'The site drops the search for "{state.query}" when the list is refined.')
    return None


def _searching(turn: Turn, query: str) -> Tries:
    return turn.tries(f"search for {query}", SUBJECT)


def _is_applied(facet: Constraint, tries: Tries, page: Page) -> bool:
    label = facet.texts[0]
    if is_entered(facet, page) or (same(page.heading, label) and not any(f.value for f in fields(page))):
        return True
    chose = (
        s
        for s in tries.steps
        if s.action.value == label or same((s.action.target and s.action.target.name) or "", label)
    )
    taken = [step for step in chose if step.verdict.outcome == "worked"]
    if not taken or any(offer.has_state for offer in choices(facet, label, page)):
        return False
    return mentions(unquote_plus(page.url), label) or not mentions(unquote_plus(taken[-1].url), label)


def _is_searched(query: str, page: Page) -> bool:
    typed = any(mentions(field.value or "", query) for field in fields(page))
    return typed or mentions(unquote_plus(page.url), query) or all(covers(i.text or i.title, query) for i in page.items)


def _trimmed(subject: str) -> str:
    """The subject without the words at its ends that would fit any entry."""
    tokens = subject.split()
    kept = [index for index, token in enumerate(tokens) if telling(token)]
    return " ".join(tokens[kept[0] : kept[-1] + 1]) if kept else ""


def _find_rest(turn: Turn, subject: str) -> Decision | None:
    page, rest, named = turn.page, turn.state.rest or "", turn.job.intent.named
    if not rest:
        return to_usual_list(turn) or _open_kind(turn, subject) or done()
    if any(same(item.title, rest) for item in page.items) or (named and same(page.heading, rest)):
        return done()
    spelling = _spelling(rest, page)
    whole = bool(spelling) and covers(" ".join(offer.label for offer in spelling), rest)
    if spelling and ((whole and not named) or _has_searched(turn) or search_box(turn) is None):
        _adopt(spelling[0], turn)
        turn.state.rest = _trimmed(
            " ".join(w for w in rest.split() if not roots(w) or roots(w) - roots(bare(spelling[0].label)))
        )
        return hold_subject(turn) or (_find_rest(turn, subject) if turn.state.rest != rest else None)
    if moving := to_usual_list(turn) or _next_search(turn):
        return moving
    readable = not _has_searched(turn) and page.items and turn.plans("pick", "answer")
    return done("The site has no search, so its list is read instead.") if readable else None


def _open_kind(turn: Turn, subject: str) -> Decision | None:
    """A subject that names only the kind of entry still needs the page that lists them."""
    if turn.page.items or turn.state.facets:
        return None
    links = [o.element for o in _categories(turn.page) if roots(o.label) and roots(o.label) <= roots(subject)]
    return turn.tries(f"open {subject}", SUBJECT).first(click(link) for link in links[:1] if not link.current)


def _show_nearest(turn: Turn, embedder: Embedder) -> Decision | None:
    """A category that means the same is worth showing. It is no proof, so nothing is ever picked from it."""
    labelled = [o for o in _categories(turn.page) if o.label and o.element.item is None][:MAX_LABELS]
    if turn.plans("pick", "act", "answer") or not labelled:
        return None
    vectors = embedder.embed([turn.state.rest or "", *(bare(offer.label) for offer in labelled)])
    scores = vectors[1:] @ vectors[0]
    nearest = labelled[int(scores.argmax())]
    if scores.max() < SYNONYM or not (leads_away(nearest.element, turn.page) or nearest.has_state):
        return None
    _adopt(nearest, turn)
    turn.state.rest = ""
    return hold_subject(turn) or done()


def _give_up(turn: Turn) -> Decision:
    lead = (
        "Nothing on the site matches"
        if turn.state.searched or _has_searched(turn)
        else "The page has no way to look for"
    )
    return failed(f'{lead} "{turn.state.rest}".', "not_found")


def _categories(page: Page) -> list[Offer]:
    """What could narrow the list: not its results, its forms' buttons, or links to other sites."""
    titles = {item.element for item in page.items}
    home = [site_of(page.url) or ""]
    return [
        offer
        for offer in offers(page)
        if offer.usable
        and offer.element.id not in titles
        and offer.element.region != "footer"
        and not offer.element.posts
        and (not leads_away(offer.element, page) or on_site(offer.element.href or "", home))
        and (offer.element.item is None or offer.element.role == "link")
    ]


def _spelling(subject: str, page: Page) -> list[Offer]:
    """The categories and filter values that are words of the subject; the one for its noun first."""
    wanted = roots(subject)
    fitting = [o for o in _categories(page) if (own := roots(bare(o.label))) and own <= wanted and not is_sorter(o)]
    noun = root(words(subject)[-1])

    def worth(offer: Offer) -> tuple[object, ...]:
        own, element = roots(bare(offer.label)), offer.element
        return noun not in own, -len(own), element.item is not None, element.hidden

    return sorted(fitting, key=worth)


def _adopt(offer: Offer, turn: Turn) -> None:
    element, label = offer.element, bare(offer.label)
    via = Via(role=element.role, name=element.name, group=element.group, option=label if offer.option else None)
    key = (element.name if offer.option else element.group) or "category"
    turn.state.facets.append(Constraint(kind="filter", key=key, value=label, via=via))


def _next_search(turn: Turn) -> Decision | None:
    """Some sites match words exactly. A named item is also looked for by its noun, as its title must still fit."""
    *lead, noun = (turn.state.rest or "").split()
    queries = [" ".join([*lead, noun]), " ".join([*lead, singular(noun)]), *[singular(noun)] * turn.job.intent.named]
    for query in (each for each in queries if not _searching(turn, each).steps):
        if searching := _searching(turn, query).first(ways_to_search(query, turn)):
            turn.state.searched.append(query)
            return searching
    return None


def _judge_results(turn: Turn) -> Decision:
    page, state, query = turn.page, turn.state, turn.state.searched[-1]
    tries = _searching(turn, query)
    taken = [step for step in tries.steps if step.verdict.outcome in ("worked", "wrong_effect")]
    if not taken and page.items and mentions(unquote_plus(page.url), query):
        taken = tries.steps  # the search met a wall, and the person has got past it
    if not any(step.action.submit or step.action.kind == "navigate" for step in taken):
        if again := tries.first(ways_to_search(query, turn)):
            return again
    elif same(page.heading, state.rest or "") and not (page.items or is_empty(page)):
        return done("The search led straight to it.")
    else:
        last = taken[-1]
        answered = last.url != last.url_before or bool(page.effect.exchanges)
        fitting = [covers(f"{item.title} {item.text}", state.rest or "") for item in page.items]
        if any(fitting) and not is_empty(page) and (answered or all(fitting) or turn.plans("pick")):
            state.query = query
            return hold_subject(turn) or done()
        box = next((field for field in fields(page) if field.target == last.action.target), None)
        button = apply_button(page, box) if box and not (answered or is_empty(page)) else None
        if sending := tries.first([click(button)] if button else []):
            return sending
    if searching := _next_search(turn):
        return searching
    # The categories may still spell a part of it, and an empty list often shows none.
    first = _searching(turn, state.searched[0]).steps
    if not first or turn.job.intent.named or _has_searched(turn):
        return _give_up(turn)
    state.searched = []
    return turn.tries(_RESTARTING, SUBJECT).take(go(first[0].url_before))


def _has_searched(turn: Turn) -> bool:
    """Whether the whole subject was searched for in vain."""
    return bool(turn.tries(_RESTARTING).steps)
