"""Finds routines that only view something: a list with the user's usual settings, or a kind of page for any subject."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from urllib.parse import unquote

from asusual.core.skills import SkillStep
from asusual.core.text.labels import split_title
from asusual.core.text.matching import find_phrase, split_words
from asusual.core.text.templates import SLOT_PATTERN, path_segments, query_pairs
from asusual.core.vocabulary.meanings import parse_keep_destination
from asusual.memory.skills.alignment import MAX_OCCURRENCES, SlotCollector, align_actions, recent_majority
from asusual.memory.skills.navigation import navigate_step, steps_to_reach, steps_via_link
from asusual.memory.skills.page_visits import PageVisit, RecordedAction
from asusual.memory.skills.routines import Routine
from asusual.memory.skills.url_templates import infer_url_pattern, infer_url_template, is_id_segment
from asusual.memory.urls.parsing import choices_in_url

MIN_DAYS = 3  # twice may be chance
# Part of a name, such as the town in "Hotels in Leeds", is the subject only if this many values were seen there.
MIN_PARTIAL_SUBJECT_VALUES = 3
MAX_SUBJECT_WORDS = 6
_GAP = "⟨⟩"

_PageTemplate = tuple[str, str]
"""A page's title and path, with a gap for its subject."""


def find_view_routines(visits: Sequence[PageVisit], search_url: str | None) -> Iterator[Routine]:
    """Yields the views that the user opened on at least `MIN_DAYS` days. `visits` are newest first."""
    for template, group in _group_by_page_template(visits).items():
        refined = [(visit, subject) for visit, subject in group if _is_refined(visit)]
        # A page that is often just passed through may still have a usual view, so a third of its visits is enough.
        # Visits that only led to a page of the same kind, as a folder leads to a subfolder, are not counted.
        parents = {id(visit.previous) for visit, _ in group if visit.link_name}
        looked_at = sum(id(visit) not in parents for visit, _ in group)
        is_habit = _count_days(refined) >= MIN_DAYS and 3 * len(refined) >= looked_at
        chosen = (refined if is_habit else group)[:MAX_OCCURRENCES]
        subjects, slots = [subject for _, subject in chosen], SlotCollector()
        if _count_days(chosen) < MIN_DAYS:
            continue
        if len({split_words(subject or "") for subject in subjects}) < 2:
            subjects = [None] * len(chosen)
        occurrences = [visit for visit, _ in chosen]
        steps = (
            _steps_to_refined_view(occurrences, subjects, slots, search_url)
            if is_habit
            else _steps_to_page(occurrences, subjects, slots)
        )
        links = [_unexplained_link(visit) for visit in occurrences] if is_habit else []
        if steps and recent_majority(links) is None:
            yield Routine(template, occurrences, steps, slots.all, support=len(refined if is_habit else group))


def _unexplained_link(visit: PageVisit) -> str | None:
    """Returns the name of a link that was clicked without changing the URL.

    Such a link may have set part of the view, which a skill without it would not reproduce.
    """
    last = next((transition.actions[-1] for transition in visit.transitions if transition.is_change), None)
    return last.name if last and last.is_link and not parse_keep_destination(last.name) else None


def _count_days(group: Sequence[tuple[PageVisit, str | None]]) -> int:
    return len({visit.event.time.date() for visit, _ in group})


def _is_refined(visit: PageVisit) -> bool:
    if any(
        transition.actions
        and (transition.url_after is None or _is_other_view(transition.url_before, transition.url_after))
        for transition in visit.refinements
    ):
        return True
    return "=" in visit.final_url and any(not choice.default for choice in choices_in_url(visit.final_url))


def _is_other_view(before: str, after: str) -> bool:
    return (path_segments(before), query_pairs(before)) != (path_segments(after), query_pairs(after))


def _steps_to_page(visits: list[PageVisit], subjects: list[str | None], slots: SlotCollector) -> list[SkillStep] | None:
    """Returns steps that open a kind of page for any subject, or None if its URL has an id or no subject."""
    urls = [visit.url for visit in visits]
    url_template = infer_url_template(urls, SlotCollector(), subjects=subjects)
    if not (url_template and SLOT_PATTERN.search(url_template)):
        return None
    # Pages that share only the host are the site's sections, and no other name would lead anywhere.
    if not query_pairs(url_template) and all(map(SLOT_PATTERN.fullmatch, path_segments(url_template))):
        return None
    return steps_via_link(visits, slots, from_one_page=True) or [
        navigate_step(infer_url_template(urls, slots, subjects=subjects) or "")
    ]


def _steps_to_refined_view(
    visits: list[PageVisit], subjects: list[str | None], slots: SlotCollector, search_url: str | None
) -> list[SkillStep] | None:
    """Returns steps to a list with its usual settings: by URL if that holds them all, or else by its controls."""
    return _steps_by_url(visits, subjects, slots) or _steps_by_controls(visits, subjects, slots, search_url)


def _refining_actions(visits: list[PageVisit]) -> list[list[RecordedAction]]:
    return [[action for transition in visit.refinements for action in transition.actions] for visit in visits]


def _steps_by_url(visits: list[PageVisit], subjects: list[str | None], slots: SlotCollector) -> list[SkillStep] | None:
    transitions, final_urls = [visit.refinements for visit in visits], [visit.final_url for visit in visits]
    known = subjects if any(subjects) else None
    url_slots, control_slots = SlotCollector(), SlotCollector()
    url_template = infer_url_template(final_urls, url_slots, subjects=known, transitions=transitions)
    steps = align_actions(_refining_actions(visits), control_slots)
    choices = [step for step in steps if step.kind != "click" or step.role != "button"]
    # Every value that differs each time needs a slot in the URL, and every choice needs a part of it.
    varying = max(1 if known else 0, sum(slot.default is None for slot in control_slots.all))
    if not url_template or sum(slot.kind == "name" for slot in url_slots.all) < varying:
        return None
    if _count_added_url_parts(visits, url_template) < len(choices) or not (choices or query_pairs(url_template)):
        return None
    # An app may pass a list's filters on through its links, in which case the view is set before the click.
    linked = None if choices else steps_via_link(visits, slots, from_one_page=True)
    return linked or [
        navigate_step(infer_url_template(final_urls, slots, subjects=known, transitions=transitions) or "")
    ]


def _steps_by_controls(
    visits: list[PageVisit], subjects: list[str | None], slots: SlotCollector, search_url: str | None
) -> list[SkillStep] | None:
    urls = [visit.url for visit in visits]
    if any(subjects):
        direct = infer_url_template(urls, SlotCollector(), subjects=subjects)
        navigation = steps_via_link(visits, slots, from_one_page=True)
        if not navigation and direct and SLOT_PATTERN.search(direct):
            navigation = [navigate_step(infer_url_template(urls, slots, subjects=subjects) or "")]
    else:
        navigation = steps_to_reach(visits, urls, slots, search_url)
    if not navigation or not (steps := align_actions(_refining_actions(visits), slots)):
        return None
    steps[-1].then.address = infer_url_pattern([visit.final_url for visit in visits])
    return [*navigation, *steps]


def _count_added_url_parts(visits: list[PageVisit], url_template: str) -> int:
    """Counts the parameters and path segments that the view's URL adds to the page's own."""
    initial_depth = recent_majority([len(path_segments(visit.url)) for visit in visits]) or 0
    initial_params = set.intersection(*({name for name, _ in query_pairs(visit.url)} for visit in visits))
    return sum(name not in initial_params for name, _ in query_pairs(url_template)) + max(
        len(path_segments(url_template)) - initial_depth, 0
    )


def _group_by_page_template(visits: Sequence[PageVisit]) -> dict[_PageTemplate, list[tuple[PageVisit, str | None]]]:
    """Groups the visits to pages that differ only by their subject, pairing each visit with its subject."""
    candidates = [{text: _page_template(visit, text) for text in _candidate_subjects(visit)} for visit in visits]
    seen: dict[_PageTemplate, Counter[tuple[str, ...]]] = defaultdict(Counter)
    for templates in candidates:
        for text, template in templates.items():
            seen[template][split_words(text)] += 1
    groups: dict[_PageTemplate, list[tuple[PageVisit, str | None]]] = defaultdict(list)
    for visit, templates in zip(visits, candidates, strict=True):
        subject = _choose_subject(templates, seen)
        groups[templates[subject] if subject else _page_template(visit, None)].append((visit, subject))
    return groups


def _choose_subject(
    templates: dict[str, _PageTemplate], seen: dict[_PageTemplate, Counter[tuple[str, ...]]]
) -> str | None:
    """Returns the narrowest candidate that varies between visits, preferring the one with the most distinct values.

    `templates` maps one visit's candidates to their page templates. `seen` counts each template's subjects.
    """
    possible = []
    for text, template in templates.items():
        is_partial = any(text != other and text in other for other in templates)
        if is_partial and len(seen[template]) < MIN_PARTIAL_SUBJECT_VALUES:
            continue
        if _is_variable_subject(split_words(text), template, seen[template]):
            possible.append(text)
    narrowest = [text for text in possible if not any(other != text and other in text for other in possible)]
    return max(narrowest, key=lambda text: len(seen[templates[text]]), default=None)


def _is_variable_subject(subject: tuple[str, ...], template: _PageTemplate, seen: Counter[tuple[str, ...]]) -> bool:
    """Returns whether other subjects were seen in this one's place.

    A section that is visited more than all its siblings together is a page of its own, not a subject.
    """
    _, path = template
    is_main = seen[subject] >= MIN_DAYS and 2 * seen[subject] > seen.total()
    return len(seen) > 1 and not (is_main and path.rstrip().endswith(_GAP))


def _candidate_subjects(visit: PageVisit) -> Iterator[str]:
    """Yields what the page may be about: texts in both its title and its URL or entry actions, and their parts."""
    actions = visit.entry.actions if visit.entry else []
    texts = [*(action.value or action.name for action in actions), *(value for _, value in query_pairs(visit.url))]
    # A link may say more than the title does, as "Open the folder Taxes" leads to "Folder: Taxes".
    texts += [
        piece
        for piece in split_title(visit.title, marks="|-–—·", at_colon=True)
        if visit.link_name and find_phrase(visit.link_name, piece)
    ]
    for text in dict.fromkeys([*texts, *path_segments(visit.url)]):
        if not 0 < len(split_words(text)) <= MAX_SUBJECT_WORDS or is_id_segment(text):
            continue
        if match := find_phrase(visit.title or unquote(visit.url), text):
            yield match[0]
            for gap in re.finditer(r"[\s:]+", match[0]):
                yield from (match[0][: gap.start()], match[0][gap.end() :])


def _page_template(visit: PageVisit, subject: str | None) -> _PageTemplate:
    """Returns the page's title and path as words, without numbers and with a gap in place of the subject."""
    title = _words_without_numbers(visit.title)
    path = _words_without_numbers("/".join(segment for segment in path_segments(visit.url) if not segment.isdigit()))
    if not subject:
        return title, path
    phrase = f" {_words_without_numbers(subject)} "
    return f" {title} ".replace(phrase, f" {_GAP} ", 1), f" {path} ".replace(phrase, f" {_GAP} ", 1)


def _words_without_numbers(text: str) -> str:
    return " ".join(word for word in split_words(text) if not word[0].isdigit())
