"""Skills that only show something: a list the way the user usually has it, or a kind of page for any subject."""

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
from asusual.memory.skills.page_visits import PageVisit
from asusual.memory.skills.routines import Routine
from asusual.memory.skills.url_templates import infer_url_pattern, infer_url_template, is_id_segment
from asusual.memory.urls.parsing import choices_in_url

MIN_DAYS = 3  # twice may be chance
# Part of a name, as the town in "Hotels in Leeds", is the subject only if this many were seen in its place.
MIN_PARTIAL_SUBJECT_VALUES = 3
MAX_SUBJECT_WORDS = 6  # words
_GAP = "⟨⟩"

_PageTemplate = tuple[str, str]
"""A page's title and path, with a gap for its subject."""


def find_view_routines(stays: Sequence[PageVisit], search_url: str | None) -> Iterator[Routine]:
    """`stays` are newest first."""
    for kind, found in _group_by_page_template(stays).items():
        refined = [(stay, subject) for stay, subject in found if _is_refined(stay)]
        # A page that is also passed through on the way to others is seldom refined, and yet has its usual view.
        # One that only led to another of its kind, as a folder leads to a subfolder, does not count at all.
        parents = {id(stay.previous) for stay, _ in found if stay.link_name}
        looked_at = sum(id(stay) not in parents for stay, _ in found)
        is_habit = _count_days(refined) >= MIN_DAYS and 3 * len(refined) >= looked_at
        chosen = (refined if is_habit else found)[:MAX_OCCURRENCES]
        subjects, slots = [subject for _, subject in chosen], SlotCollector()
        if _count_days(chosen) < MIN_DAYS:
            continue
        if len({split_words(subject or "") for subject in subjects}) < 2:
            subjects = [None] * len(chosen)
        doings = [stay for stay, _ in chosen]
        steps = (
            _steps_to_refined_view(doings, subjects, slots, search_url)
            if is_habit
            else _steps_to_page(doings, subjects, slots)
        )
        links = [_unexplained_link(stay) for stay in doings] if is_habit else []
        if steps and recent_majority(links) is None:
            yield Routine(kind, doings, steps, slots.all, support=len(refined if is_habit else found))


def _unexplained_link(stay: PageVisit) -> str | None:
    """A link that left the address as it was may have set the view too. Without it, the view is not the usual one."""
    last = next((hop.actions[-1] for hop in stay.transitions if hop.is_change), None)
    return last.name if last and last.is_link and not parse_keep_destination(last.name) else None


def _count_days(found: Sequence[tuple[PageVisit, str | None]]) -> int:
    return len({stay.event.time.date() for stay, _ in found})


def _is_refined(stay: PageVisit) -> bool:
    if any(
        hop.actions and (hop.url_after is None or _is_other_view(hop.url_before, hop.url_after))
        for hop in stay.refinements
    ):
        return True
    return "=" in stay.final_url and any(not each.default for each in choices_in_url(stay.final_url))


def _is_other_view(before: str, after: str) -> bool:
    return (path_segments(before), query_pairs(before)) != (path_segments(after), query_pairs(after))


def _steps_to_page(stays: list[PageVisit], subjects: list[str | None], slots: SlotCollector) -> list[SkillStep] | None:
    """A kind of page. One with an id in its address is a mere item."""
    urls = [stay.url for stay in stays]
    address = infer_url_template(urls, SlotCollector(), subjects=subjects)
    if not (address and SLOT_PATTERN.search(address)):
        return None
    # Pages that share nothing but the host are the site's sections, and no other name would lead anywhere.
    if not query_pairs(address) and all(map(SLOT_PATTERN.fullmatch, path_segments(address))):
        return None
    return steps_via_link(stays, slots, from_one_page=True) or [
        navigate_step(infer_url_template(urls, slots, subjects=subjects) or "")
    ]


def _steps_to_refined_view(
    stays: list[PageVisit], subjects: list[str | None], slots: SlotCollector, search_url: str | None
) -> list[SkillStep] | None:
    hops, ends = [stay.refinements for stay in stays], [stay.final_url for stay in stays]
    moves = [[move for hop in its for move in hop.actions] for its in hops]
    tried, known = SlotCollector(), subjects if any(subjects) else None
    address = infer_url_template(ends, tried, subjects=known, hops=hops)
    entered = SlotCollector()
    choices = [step for step in align_actions(moves, entered) if step.kind != "click" or step.role != "button"]
    # What differs each time must have its place in the address.
    differing = max(any(subjects), sum(each.default is None for each in entered.all))
    names_subject = sum(each.kind == "name" for each in tried.all) >= differing
    if (
        address
        and names_subject
        and _count_added_url_parts(stays, address) >= len(choices)
        and (choices or query_pairs(address))
    ):
        # A view that its link brought along, as an app's pages may hand on their filters, is set before the click.
        linked = None if choices else steps_via_link(stays, slots, from_one_page=True)
        return linked or [navigate_step(infer_url_template(ends, slots, subjects=known, hops=hops) or "")]
    urls = [stay.url for stay in stays]
    if any(subjects):
        direct = infer_url_template(urls, SlotCollector(), subjects=subjects)
        route = steps_via_link(stays, slots, from_one_page=True)
        if not route and direct and SLOT_PATTERN.search(direct):
            route = [navigate_step(infer_url_template(urls, slots, subjects=subjects) or "")]
    else:
        route = steps_to_reach(stays, urls, slots, search_url)
    if not route or not (steps := align_actions(moves, slots)):
        return None
    steps[-1].then.address = infer_url_pattern(ends)
    return [*route, *steps]


def _count_added_url_parts(stays: list[PageVisit], address: str) -> int:
    """How many parts the view's address has that the page's own lacks."""
    start = recent_majority([len(path_segments(stay.url)) for stay in stays]) or 0
    given = set.intersection(*({name for name, _ in query_pairs(stay.url)} for stay in stays))
    return sum(name not in given for name, _ in query_pairs(address)) + max(len(path_segments(address)) - start, 0)


def _group_by_page_template(stays: Sequence[PageVisit]) -> dict[_PageTemplate, list[tuple[PageVisit, str | None]]]:
    """Groups the stays on pages that differ only by their subject, and gives each one's."""
    readings = [{subject: _page_template(stay, subject) for subject in _candidate_subjects(stay)} for stay in stays]
    seen: dict[_PageTemplate, Counter[tuple[str, ...]]] = defaultdict(Counter)
    for reading in readings:
        for text, kind in reading.items():
            seen[kind][split_words(text)] += 1
    groups: dict[_PageTemplate, list[tuple[PageVisit, str | None]]] = defaultdict(list)
    for stay, reading in zip(stays, readings, strict=True):
        possible = [
            each for each in reading if _is_variable_subject(split_words(each), reading[each], seen[reading[each]])
        ]
        parts = [each for each in possible if any(each != other and each in other for other in reading)]
        possible = [
            each for each in possible if each not in parts or len(seen[reading[each]]) >= MIN_PARTIAL_SUBJECT_VALUES
        ]
        narrowest = [each for each in possible if not any(other != each and other in each for other in possible)]
        subject = max(narrowest, key=lambda each: len(seen[reading[each]]), default=None)
        groups[reading[subject] if subject else _page_template(stay, None)].append((stay, subject))
    return groups


def _is_variable_subject(subject: tuple[str, ...], kind: _PageTemplate, seen: Counter[tuple[str, ...]]) -> bool:
    """A section that the user is on more than on all its siblings together is a place of its own."""
    is_main = seen[subject] >= MIN_DAYS and 2 * seen[subject] > seen.total()
    return len(seen) > 1 and not (is_main and kind[1].rstrip().endswith(_GAP))


def _candidate_subjects(stay: PageVisit) -> Iterator[str]:
    """What the page may be about: the texts that both its title and the way to it hold."""
    moves = stay.entry.actions if stay.entry else []
    given = [*(move.value or move.name for move in moves), *(value for _, value in query_pairs(stay.url))]
    # A link may say more than the title does, as "Open the folder Taxes" leads to "Folder: Taxes".
    given += [
        piece
        for piece in split_title(stay.title, marks="|-–—·", at_colon=True)
        if stay.link_name and find_phrase(stay.link_name, piece)
    ]
    for text in dict.fromkeys([*given, *path_segments(stay.url)]):
        if not 0 < len(split_words(text)) <= MAX_SUBJECT_WORDS or is_id_segment(text):
            continue
        if found := find_phrase(stay.title or unquote(stay.url), text):
            yield found[0]
            for gap in re.finditer(r"[\s:]+", found[0]):
                yield from (found[0][: gap.start()], found[0][gap.end() :])


def _page_template(stay: PageVisit, subject: str | None) -> _PageTemplate:
    path = "/".join(each for each in path_segments(stay.url) if not each.isdigit())
    title, path = (" ".join(word for word in split_words(text) if not word[0].isdigit()) for text in (stay.title, path))
    if not subject:
        return title, path
    gap = f" {' '.join(word for word in split_words(subject) if not word[0].isdigit())} "
    return f" {title} ".replace(gap, f" {_GAP} ", 1), f" {path} ".replace(gap, f" {_GAP} ", 1)
