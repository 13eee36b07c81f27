"""Gets to a list of the subject, through facets where the site has them and otherwise through its search.

`state.rest` starts as the whole subject, and loses the words of each facet that is applied. If every query fails,
the step returns to the original list once and tries facets for a part of the subject.
"""

from urllib.parse import unquote_plus

from asusual.core.constraints import Constraint
from asusual.core.execution import Decision, Step
from asusual.core.habits import Via
from asusual.core.page import Action, Page
from asusual.core.runs.task_checks import SUBJECT_CHECK_ID
from asusual.core.text.labels import strip_trailing_count
from asusual.core.text.matching import contains_phrase, singularise, split_words, strip_inflection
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
"""Synonyms for a kind of product score above this, and related kinds of product below it."""
MAX_EMBEDDED_LABELS = 150
"""Embedding this many labels takes about half a second."""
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
    """Returns an action that applies a facet or the query if it is not in effect, as after a later filter."""
    page, state = turn.page, turn.state
    for facet in state.facets:
        attempts = turn.attempts_for(facet.describe(), SUBJECT_CHECK_ID)
        button = find_pending_submit_button(turn) if attempts.latest_step else None
        if button and (decision := attempts.try_next(actions_to_activate(button, page))):
            return decision
        if not _is_facet_applied(facet, attempts, page):
            return attempts.try_next(actions_to_apply(facet, page)) or step_failed(
                f'I could not keep the list to "{facet.value}".'
            )
    if state.query and not _is_query_applied(state.query, page):
        decision = _search_attempts(turn, state.query).try_next(actions_to_search(state.query, turn))
        return decision or step_failed(f'The site drops the search for "{state.query}" when the list is refined.')
    return None


def _search_attempts(turn: OfflineTurn, query: str) -> Attempts:
    return turn.attempts_for(f"search for {query}", SUBJECT_CHECK_ID)


def _is_facet_applied(facet: Constraint, attempts: Attempts, page: Page) -> bool:
    label = facet.texts[0]
    if is_entered(facet, page) or (
        label_matches_exactly(page.heading, label) and not any(field.value for field in editable_fields(page))
    ):
        return True
    worked = [
        step for step in attempts.steps if step.verdict.outcome == "worked" and _selects_label(step.action, label)
    ]
    if not worked or any(choice.has_state for choice in find_filter_choices(facet, label, page)):
        return False
    # A link shows no state, so it counts as applied unless it put the label in the URL and that has gone since.
    return contains_phrase(unquote_plus(page.url), label) or not contains_phrase(unquote_plus(worked[-1].url), label)


def _selects_label(action: Action, label: str) -> bool:
    target_name = action.target.name if action.target else None
    return action.value == label or label_matches_exactly(target_name or "", label)


def _is_query_applied(query: str, page: Page) -> bool:
    is_typed = any(contains_phrase(field.value or "", query) for field in editable_fields(page))
    return (
        is_typed
        or contains_phrase(unquote_plus(page.url), query)
        or all(contains_all_keywords(item.text or item.title, query) for item in page.items)
    )


def _trim_generic_words(subject: str) -> str:
    """Strips stop words and nouns such as "items" from both ends of the subject."""
    tokens = subject.split()
    keyword_indexes = [index for index, token in enumerate(tokens) if subject_keywords(token)]
    return " ".join(tokens[keyword_indexes[0] : keyword_indexes[-1] + 1]) if keyword_indexes else ""


def _find_remaining_subject(turn: OfflineTurn, subject: str) -> Decision | None:
    """Applies a facet or starts a search for `state.rest`. Returns None if the page offers neither."""
    page, rest, is_named = turn.page, turn.state.rest or "", turn.job.intent.named
    if not rest:
        return open_usual_list(turn) or _open_list_of_kind(turn, subject) or step_done()
    is_listed = any(label_matches_exactly(item.title, rest) for item in page.items)
    if is_listed or (is_named and label_matches_exactly(page.heading, rest)):
        return step_done()

    facets = _facets_in_subject(rest, page)
    covers_subject = contains_all_keywords(" ".join(facet.label for facet in facets), rest)
    if facets and ((covers_subject and not is_named) or _has_exhausted_queries(turn) or find_search_box(turn) is None):
        _add_facet(facets[0], turn)
        turn.state.rest = _without_label(rest, facets[0].label)
        if decision := reapply_subject(turn):
            return decision
        return _find_remaining_subject(turn, subject) if turn.state.rest != rest else None

    if decision := open_usual_list(turn) or _try_next_query(turn):
        return decision
    can_read_list = not _has_exhausted_queries(turn) and page.items and turn.has_plan_step("pick", "answer")
    return step_done("The site has no search, so its list is read instead.") if can_read_list else None


def _without_label(subject: str, label: str) -> str:
    """Removes a facet's words from the subject: "red kettles" without "Kettles (12)" is "red"."""
    label_roots = content_roots(strip_trailing_count(label))
    words = [word for word in subject.split() if not content_roots(word) or content_roots(word) - label_roots]
    return _trim_generic_words(" ".join(words))


def _open_list_of_kind(turn: OfflineTurn, subject: str) -> Decision | None:
    """Opens the list for a subject that has no keywords, such as "products", if the page shows no items yet."""
    if turn.page.items or turn.state.facets:
        return None
    links = [
        choice.element
        for choice in _categories(turn.page)
        if content_roots(choice.label) and content_roots(choice.label) <= content_roots(subject)
    ]
    return turn.attempts_for(f"open {subject}", SUBJECT_CHECK_ID).try_next(
        click_action(link) for link in links[:1] if not link.current
    )


def _open_nearest_category(turn: OfflineTurn, embedder: Embedder) -> Decision | None:
    """Opens the category whose label is closest in meaning to the subject.

    Similarity does not prove a match, so this is only done when the task is just to show a list.
    """
    labelled = [choice for choice in _categories(turn.page) if choice.label and choice.element.item is None][
        :MAX_EMBEDDED_LABELS
    ]
    if turn.has_plan_step("pick", "act", "answer") or not labelled:
        return None
    vectors = embedder.embed([turn.state.rest or "", *(strip_trailing_count(choice.label) for choice in labelled)])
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
    message = (
        "Nothing on the site matches"
        if turn.state.searched or _has_exhausted_queries(turn)
        else "The page has no way to look for"
    )
    return step_failed(f'{message} "{turn.state.rest}".', "not_found")


def _categories(page: Page) -> list[Selectable]:
    """Returns the controls that could narrow the list, without item titles, POST controls and off-site links."""
    title_ids = {item.element for item in page.items}
    this_site = [site_of(page.url) or ""]
    return [
        choice
        for choice in selectables_on(page)
        if choice.is_enabled
        and choice.element.id not in title_ids
        and choice.element.region != "footer"
        and not choice.element.posts
        and (not links_to_other_page(choice.element, page) or is_on_sites(choice.element.href or "", this_site))
        and (choice.element.item is None or choice.element.role == "link")
    ]


def _facets_in_subject(subject: str, page: Page) -> list[Selectable]:
    """Returns the categories and filter values made of the subject's words, those with its last word first."""
    wanted = content_roots(subject)
    facets = [
        choice
        for choice in _categories(page)
        if (roots := content_roots(strip_trailing_count(choice.label)))
        and roots <= wanted
        and not is_sort_control(choice)
    ]
    noun = strip_inflection(split_words(subject)[-1])

    def rank(choice: Selectable) -> tuple[object, ...]:
        roots, element = content_roots(strip_trailing_count(choice.label)), choice.element
        return noun not in roots, -len(roots), element.item is not None, element.hidden

    return sorted(facets, key=rank)


def _add_facet(choice: Selectable, turn: OfflineTurn) -> None:
    element, label = choice.element, strip_trailing_count(choice.label)
    via = Via(role=element.role, name=element.name, group=element.group, option=label if choice.option else None)
    key = (element.name if choice.option else element.group) or "category"
    turn.state.facets.append(Constraint(kind="filter", key=key, value=label, via=via))


def _try_next_query(turn: OfflineTurn) -> Decision | None:
    """Searches for the subject, and then for its singular, since some sites match words exactly.

    A named item is also searched for by its last word alone. That is safe because its full title is checked later.
    """
    *modifiers, noun = (turn.state.rest or "").split()
    queries = [" ".join([*modifiers, noun]), " ".join([*modifiers, singularise(noun)])]
    if turn.job.intent.named:
        queries.append(singularise(noun))
    for query in queries:
        attempts = _search_attempts(turn, query)
        if not attempts.steps and (decision := attempts.try_next(actions_to_search(query, turn))):
            turn.state.searched.append(query)
            return decision
    return None


def _handle_search_results(turn: OfflineTurn) -> Decision:
    """Accepts the results of the last query, or else submits it another way, tries the next query or starts again."""
    page, query = turn.page, turn.state.searched[-1]
    attempts = _search_attempts(turn, query)
    effective = [step for step in attempts.steps if step.verdict.outcome in ("worked", "wrong_effect")]
    if not effective and page.items and contains_phrase(unquote_plus(page.url), query):
        effective = attempts.steps  # The search hit a wall, and the user has got past it.
    if any(step.action.submit or step.action.kind == "navigate" for step in effective):
        decision = _judge_results(turn, query, effective[-1], attempts)
    else:
        decision = attempts.try_next(actions_to_search(query, turn))
    return decision or _try_next_query(turn) or _restart_without_search(turn)


def _judge_results(turn: OfflineTurn, query: str, last_step: Step, attempts: Attempts) -> Decision | None:
    """Accepts results that mention the subject, or clicks the search button if Enter did nothing. Else returns None."""
    page, rest = turn.page, turn.state.rest or ""
    is_empty = is_empty_list(page)
    if label_matches_exactly(page.heading, rest) and not (page.items or is_empty):
        return step_done("The search led straight to it.")
    site_responded = last_step.url != last_step.url_before or bool(page.effect.exchanges)
    mentions = [contains_all_keywords(f"{item.title} {item.text}", rest) for item in page.items]
    if any(mentions) and not is_empty and (site_responded or all(mentions) or turn.has_plan_step("pick")):
        turn.state.query = query
        return reapply_subject(turn) or step_done()
    if site_responded or is_empty:
        return None
    boxes = find_by_target(last_step.action, editable_fields(page))
    button = find_apply_button(page, boxes[0]) if boxes else None
    return attempts.try_next([click_action(button)]) if button else None


def _restart_without_search(turn: OfflineTurn) -> Decision:
    """Returns to the page before the first search to try its facets, which an empty list of results often hides."""
    first_search = _search_attempts(turn, turn.state.searched[0]).steps
    if not first_search or turn.job.intent.named or _has_exhausted_queries(turn):
        return _give_up(turn)
    turn.state.searched = []
    return turn.attempts_for(_RESTART_PURPOSE, SUBJECT_CHECK_ID).try_action(navigate_action(first_search[0].url_before))


def _has_exhausted_queries(turn: OfflineTurn) -> bool:
    """Returns whether every query has failed, so that the step has restarted."""
    return bool(turn.attempts_for(_RESTART_PURPOSE).steps)
