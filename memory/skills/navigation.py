"""Finds the shortest reliable steps to the page on which a routine is performed."""

from collections import Counter
from collections.abc import Sequence

from asusual.core.skills import ExpectedOutcome, SkillStep
from asusual.core.text.matching import find_phrase
from asusual.core.text.templates import SLOT_PATTERN, path_segments, query_pairs, slot_placeholder
from asusual.memory.skills.alignment import SlotCollector, align_actions, recent_majority, split_common_affixes
from asusual.memory.skills.page_visits import PageVisit, Transition
from asusual.memory.skills.url_templates import infer_url_pattern, infer_url_template

MAX_PAGES_BACK = 3
# If this share of the occurrences start from one page, that page is taken to list all the items.
MIN_SAME_LIST_SHARE = 0.8


def navigate_step(url_template: str) -> SkillStep:
    return SkillStep(kind="navigate", value=url_template, then=ExpectedOutcome(address=url_template))


def steps_to_reach(
    visits: Sequence[PageVisit], urls: Sequence[str], slots: SlotCollector, search_url: str | None, back: int = 0
) -> list[SkillStep] | None:
    """Returns steps that reach `urls`, one URL for each visit, or None if the visits show no repeatable way.

    It tries opening the URL directly, then repeating the actions on the previous page, then finding the page by name.
    `back` counts the previous pages that the recursion has gone through.
    """
    # A later page of a multi-step form cannot be opened directly.
    needs_previous_page = recent_majority(
        [bool(visit.entry and (visit.entry.is_change or _passes_typed_value(visit.entry))) for visit in visits]
    )
    scratch_slots = SlotCollector()
    if not needs_previous_page and (url_template := infer_url_template(urls, scratch_slots)):
        # A site may accept any name in a URL, so prefer clicking a link, which shows that the item exists.
        linked = steps_via_link(visits, slots, from_one_page=True) if scratch_slots.all else None
        return linked or [navigate_step(infer_url_template(urls, slots) or url_template)]
    if back >= MAX_PAGES_BACK:
        return None
    entered = [visit for visit in visits if visit.previous and visit.entry and visit.entry.actions]
    if len(entered) == len(visits) and (
        needs_previous_page or len({visit.entry.actions[-1].key for visit in entered if visit.entry}) == 1
    ):
        transitions = [visit.entry for visit in visits if visit.entry]
        before = steps_to_reach(
            [visit.previous for visit in visits if visit.previous],
            [transition.url_before for transition in transitions],
            slots,
            search_url,
            back + 1,
        )
        steps = align_actions([transition.actions for transition in transitions], slots)
        return [*before, *_with_expected_url(steps, urls)] if before and steps else None
    return _steps_via_name(visits, urls, slots, search_url)


def _passes_typed_value(transition: Transition) -> bool:
    """Returns whether the new URL carries a value typed on the previous page, so it cannot be opened without it."""
    carried = {value for _, value in query_pairs(transition.url_after or "")}
    return any(action.kind == "type" and action.value in carried for action in transition.actions)


def steps_via_link(
    visits: Sequence[PageVisit], slots: SlotCollector, *, from_one_page: bool = False
) -> list[SkillStep] | None:
    """Returns steps that open the list where the user finds such pages and click the named link, or None.

    With `from_one_page`, nearly all the visits must have come from the same list.
    """
    names = [visit.link_name for visit in visits]
    if not recent_majority([name is not None for name in names]) or len({*filter(None, names)}) < 2:
        return None
    # A visit that arrived another way borrows the newest linked one's list, to keep one entry for each occurrence.
    linked = [visit if visit.link_name else next(other for other in visits if other.link_name) for visit in visits]
    list_urls = [visit.entry.url_before for visit in linked if visit.entry]
    transitions = [visit.previous.refinements for visit in linked if visit.previous]
    if from_one_page:
        paths = Counter(tuple(path_segments(url)) for url in list_urls)
        is_one_page = max(paths.values()) >= MIN_SAME_LIST_SHARE * len(list_urls)
        url_template = (
            infer_url_template(list_urls, slots, subjects=[], transitions=transitions) if is_one_page else None
        )
    else:
        # Open the list as it first appeared, since a filter could hide the wanted item.
        url_template = infer_url_template([visit.previous.url for visit in linked if visit.previous], slots)
    if url_template is None:
        return None
    start, middles, end = split_common_affixes([name for name in names if name])
    if all(find_phrase(visit.title, visit.link_name) for visit in visits if visit.link_name) and not from_one_page:
        start, middles, end = "", [name for name in names if name], ""
    values = iter(middles)
    added = slots.add("name" if from_one_page else "item", "name", [name and next(values) for name in names])
    name = start + slot_placeholder(added.name) + end
    return [
        navigate_step(url_template),
        *_with_expected_url([SkillStep(kind="click", role="link", words=[name])], [visit.url for visit in visits]),
    ]


def _steps_via_name(
    visits: Sequence[PageVisit], urls: Sequence[str], slots: SlotCollector, search_url: str | None
) -> list[SkillStep] | None:
    """Returns steps that find a page with an id in its URL by name, on a list or through the site's search."""
    scratch_slots = SlotCollector()
    listed = steps_via_link(visits, scratch_slots)
    # A list that the request names, such as a project's, is sure to hold the page. For others, prefer searching.
    if listed and (
        not search_url or any(_slot_is_in_url(slot.name, listed, visits, scratch_slots) for slot in scratch_slots.all)
    ):
        return steps_via_link(visits, slots)
    if not search_url or not all(visit.title for visit in visits):
        return None
    names = [visit.link_name or title for visit, title in zip(visits, _names_in_titles(visits), strict=True)]
    name = slot_placeholder(slots.add("item", "name", names).name)
    searching = SkillStep(kind="navigate", value=search_url.replace("{query}", name))
    return [searching, *_with_expected_url([SkillStep(kind="click", role="link", words=[name])], urls)]


def _slot_is_in_url(name: str, steps: list[SkillStep], visits: Sequence[PageVisit], slots: SlotCollector) -> bool:
    """Returns whether the slot is in the list's path, and its value is also in the URL of the page itself."""
    values = next(slot.values for slot in slots.all if slot.name == name)
    in_list = name in SLOT_PATTERN.findall((steps[0].value or "").partition("?")[0])
    return in_list and all(
        any(find_phrase(visit.url, value) for value in values) for visit in visits if visit.link_name
    )


def _names_in_titles(visits: Sequence[PageVisit]) -> list[str]:
    """Returns the varying part of each title, with any shared start that follows the site's name."""
    start, middles, _ = split_common_affixes([visit.title for visit in visits])
    prefix = start[max(start.rfind(mark) for mark in "|-–—·:") + 1 :].lstrip()
    return [prefix + middle for middle in middles]


def _with_expected_url(steps: list[SkillStep], urls: Sequence[str]) -> list[SkillStep]:
    steps[-1].then.address = infer_url_pattern(urls)
    return steps
