"""Gets to a list of the subject: by the site's own categories where they spell it, else by its search."""

from urllib.parse import unquote_plus

from asusual.core.constraints import Constraint
from asusual.core.execution import Decision
from asusual.core.habits import Via
from asusual.core.page import Page
from asusual.core.runs.task_checks import SUBJECT_CHECK_ID
from asusual.core.text.labels import strip_trailing_count
from asusual.core.text.matching import contains_phrase, singularise, split_words, stem_word
from asusual.core.web.locating import find_by_target
from asusual.core.web.sites import is_on_sites, site_of
from asusual.nodes.policy.actions import click_action, navigate_action
from asusual.nodes.policy.offline.actions import actions_to_activate
from asusual.nodes.policy.offline.controls.apply import actions_to_apply
from asusual.nodes.policy.offline.controls.choices import (
    Selectable,
    editable_fields,
    find_apply_button,
    links_to_other_page,
    selectables_on,
)
from asusual.nodes.policy.offline.controls.filters import find_filter_choices, is_entered
from asusual.nodes.policy.offline.controls.search_box import actions_to_search, find_search_box
from asusual.nodes.policy.offline.controls.sorting import is_sort_control
from asusual.nodes.policy.offline.labels import (
    contains_all_keywords,
    content_roots,
    label_matches_exactly,
    subject_keywords,
)
from asusual.nodes.policy.offline.lists import is_empty_list
from asusual.nodes.policy.offline.site_notes import open_usual_list
from asusual.nodes.policy.offline.steps.refine import find_pending_submit_button
from asusual.nodes.policy.offline.turn import Attempts, OfflineTurn, step_done, step_failed
from asusual.tools.embedder import Embedder

MIN_SYNONYM_SIMILARITY = 0.66
"""Other words for the same goods score above this, and neighbouring kinds of goods below."""
MAX_EMBEDDED_LABELS = 150
"""Half a second of embedding."""
_RESTART_PURPOSE = "start again from the unsearched list"


def run_search_step(turn: OfflineTurn, subject: str, embedder: Embedder) -> Decision:
    state = turn.state
    if state.rest is None:
        state.rest = _trim_generic_words(subject)
    if state.query:
        return reapply_subject(turn) or step_done()
    if state.searched:
        return _handle_search_results(turn)
    return (
        reapply_subject(turn)
        or _find_remaining_subject(turn, subject)
        or _open_nearest_category(turn, embedder)
        or _give_up(turn)
    )


def reapply_subject(turn: OfflineTurn) -> Decision | None:
    """Applies the subject's categories and search again if a later choice has dropped them."""
    page, state = turn.page, turn.state
    for facet in state.facets:
        tries = turn.attempts_for(facet.describe(), SUBJECT_CHECK_ID)
        if (
            tries.latest_step
            and (button := find_pending_submit_button(turn))
            and (sending := tries.try_next(actions_to_activate(button, page)))
        ):
            return sending
        if not _is_facet_applied(facet, tries, page):
            return tries.try_next(actions_to_apply(facet, page)) or step_failed(
                f'I could not keep the list to "{facet.value}".'
            )
    if state.query and not _is_query_applied(state.query, page):
        again = _search_attempts(turn, state.query).try_next(actions_to_search(state.query, turn))
        return again or step_failed(f'The site drops the search for "{state.query}" when the list is refined.')
    return None


def _search_attempts(turn: OfflineTurn, query: str) -> Attempts:
    return turn.attempts_for(f"search for {query}", SUBJECT_CHECK_ID)


def _is_facet_applied(facet: Constraint, tries: Attempts, page: Page) -> bool:
    label = facet.texts[0]
    if is_entered(facet, page) or (
        label_matches_exactly(page.heading, label) and not any(f.value for f in editable_fields(page))
    ):
        return True
    chose = (
        s
        for s in tries.steps
        if s.action.value == label or label_matches_exactly((s.action.target and s.action.target.name) or "", label)
    )
    taken = [step for step in chose if step.verdict.outcome == "worked"]
    if not taken or any(offer.has_state for offer in find_filter_choices(facet, label, page)):
        return False
    return contains_phrase(unquote_plus(page.url), label) or not contains_phrase(unquote_plus(taken[-1].url), label)


def _is_query_applied(query: str, page: Page) -> bool:
    typed = any(contains_phrase(field.value or "", query) for field in editable_fields(page))
    return (
        typed
        or contains_phrase(unquote_plus(page.url), query)
        or all(contains_all_keywords(i.text or i.title, query) for i in page.items)
    )


def _trim_generic_words(subject: str) -> str:
    """The subject without the words at its ends that would fit any entry."""
    tokens = subject.split()
    kept = [index for index, token in enumerate(tokens) if subject_keywords(token)]
    return " ".join(tokens[kept[0] : kept[-1] + 1]) if kept else ""


def _find_remaining_subject(turn: OfflineTurn, subject: str) -> Decision | None:
    page, rest, named = turn.page, turn.state.rest or "", turn.job.intent.named
    if not rest:
        return open_usual_list(turn) or _open_list_of_kind(turn, subject) or step_done()
    if any(label_matches_exactly(item.title, rest) for item in page.items) or (
        named and label_matches_exactly(page.heading, rest)
    ):
        return step_done()
    spelling = _facets_in_subject(rest, page)
    whole = bool(spelling) and contains_all_keywords(" ".join(offer.label for offer in spelling), rest)
    if spelling and ((whole and not named) or _has_exhausted_queries(turn) or find_search_box(turn) is None):
        _add_facet(spelling[0], turn)
        turn.state.rest = _trim_generic_words(
            " ".join(
                w
                for w in rest.split()
                if not content_roots(w) or content_roots(w) - content_roots(strip_trailing_count(spelling[0].label))
            )
        )
        return reapply_subject(turn) or (_find_remaining_subject(turn, subject) if turn.state.rest != rest else None)
    if moving := open_usual_list(turn) or _try_next_query(turn):
        return moving
    readable = not _has_exhausted_queries(turn) and page.items and turn.has_plan_step("pick", "answer")
    return step_done("The site has no search, so its list is read instead.") if readable else None


def _open_list_of_kind(turn: OfflineTurn, subject: str) -> Decision | None:
    """A subject that names only the kind of entry still needs the page that lists them."""
    if turn.page.items or turn.state.facets:
        return None
    links = [
        o.element
        for o in _categories(turn.page)
        if content_roots(o.label) and content_roots(o.label) <= content_roots(subject)
    ]
    return turn.attempts_for(f"open {subject}", SUBJECT_CHECK_ID).try_next(
        click_action(link) for link in links[:1] if not link.current
    )


def _open_nearest_category(turn: OfflineTurn, embedder: Embedder) -> Decision | None:
    """A category that means the same is worth showing. It is no proof, so nothing is ever picked from it."""
    labelled = [o for o in _categories(turn.page) if o.label and o.element.item is None][:MAX_EMBEDDED_LABELS]
    if turn.has_plan_step("pick", "act", "answer") or not labelled:
        return None
    vectors = embedder.embed([turn.state.rest or "", *(strip_trailing_count(offer.label) for offer in labelled)])
    scores = vectors[1:] @ vectors[0]
    nearest = labelled[int(scores.argmax())]
    if scores.max() < MIN_SYNONYM_SIMILARITY or not (
        links_to_other_page(nearest.element, turn.page) or nearest.has_state
    ):
        return None
    _add_facet(nearest, turn)
    turn.state.rest = ""
    return reapply_subject(turn) or step_done()


def _give_up(turn: OfflineTurn) -> Decision:
    lead = (
        "Nothing on the site matches"
        if turn.state.searched or _has_exhausted_queries(turn)
        else "The page has no way to look for"
    )
    return step_failed(f'{lead} "{turn.state.rest}".', "not_found")


def _categories(page: Page) -> list[Selectable]:
    """What could narrow the list: not its results, its forms' buttons, or links to other sites."""
    titles = {item.element for item in page.items}
    home = [site_of(page.url) or ""]
    return [
        offer
        for offer in selectables_on(page)
        if offer.is_enabled
        and offer.element.id not in titles
        and offer.element.region != "footer"
        and not offer.element.posts
        and (not links_to_other_page(offer.element, page) or is_on_sites(offer.element.href or "", home))
        and (offer.element.item is None or offer.element.role == "link")
    ]


def _facets_in_subject(subject: str, page: Page) -> list[Selectable]:
    """The categories and filter values that are words of the subject; the one for its noun first."""
    wanted = content_roots(subject)
    fitting = [
        o
        for o in _categories(page)
        if (own := content_roots(strip_trailing_count(o.label))) and own <= wanted and not is_sort_control(o)
    ]
    noun = stem_word(split_words(subject)[-1])

    def worth(offer: Selectable) -> tuple[object, ...]:
        own, element = content_roots(strip_trailing_count(offer.label)), offer.element
        return noun not in own, -len(own), element.item is not None, element.hidden

    return sorted(fitting, key=worth)


def _add_facet(offer: Selectable, turn: OfflineTurn) -> None:
    element, label = offer.element, strip_trailing_count(offer.label)
    via = Via(role=element.role, name=element.name, group=element.group, option=label if offer.option else None)
    key = (element.name if offer.option else element.group) or "category"
    turn.state.facets.append(Constraint(kind="filter", key=key, value=label, via=via))


def _try_next_query(turn: OfflineTurn) -> Decision | None:
    """Some sites match words exactly. A named item is also looked for by its noun, as its title must still fit."""
    *lead, noun = (turn.state.rest or "").split()
    queries = [
        " ".join([*lead, noun]),
        " ".join([*lead, singularise(noun)]),
        *[singularise(noun)] * turn.job.intent.named,
    ]
    for query in (each for each in queries if not _search_attempts(turn, each).steps):
        if searching := _search_attempts(turn, query).try_next(actions_to_search(query, turn)):
            turn.state.searched.append(query)
            return searching
    return None


def _handle_search_results(turn: OfflineTurn) -> Decision:
    page, state, query = turn.page, turn.state, turn.state.searched[-1]
    tries = _search_attempts(turn, query)
    taken = [step for step in tries.steps if step.verdict.outcome in ("worked", "wrong_effect")]
    if not taken and page.items and contains_phrase(unquote_plus(page.url), query):
        taken = tries.steps  # the search met a wall, and the person has got past it
    if not any(step.action.submit or step.action.kind == "navigate" for step in taken):
        if again := tries.try_next(actions_to_search(query, turn)):
            return again
    elif label_matches_exactly(page.heading, state.rest or "") and not (page.items or is_empty_list(page)):
        return step_done("The search led straight to it.")
    else:
        last = taken[-1]
        answered = last.url != last.url_before or bool(page.effect.exchanges)
        fitting = [contains_all_keywords(f"{item.title} {item.text}", state.rest or "") for item in page.items]
        if any(fitting) and not is_empty_list(page) and (answered or all(fitting) or turn.has_plan_step("pick")):
            state.query = query
            return reapply_subject(turn) or step_done()
        box = next(iter(find_by_target(last.action, editable_fields(page))), None)
        button = find_apply_button(page, box) if box and not (answered or is_empty_list(page)) else None
        if sending := tries.try_next([click_action(button)] if button else []):
            return sending
    if searching := _try_next_query(turn):
        return searching
    # The categories may still spell a part of it, and an empty list often shows none.
    first = _search_attempts(turn, state.searched[0]).steps
    if not first or turn.job.intent.named or _has_exhausted_queries(turn):
        return _give_up(turn)
    state.searched = []
    return turn.attempts_for(_RESTART_PURPOSE, SUBJECT_CHECK_ID).try_action(navigate_action(first[0].url_before))


def _has_exhausted_queries(turn: OfflineTurn) -> bool:
    """Whether the whole subject was searched for in vain."""
    return bool(turn.attempts_for(_RESTART_PURPOSE).steps)
