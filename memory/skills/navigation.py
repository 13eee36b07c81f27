"""The shortest sure way to the page on which a job is done."""

from collections import Counter
from collections.abc import Sequence

from asusual.core.skills import ExpectedOutcome, SkillStep
from asusual.core.text.matching import find_phrase
from asusual.core.text.templates import SLOT_PATTERN, path_segments, query_pairs, slot_placeholder
from asusual.memory.skills.alignment import SlotCollector, align_actions, recent_majority, split_common_affixes
from asusual.memory.skills.page_visits import PageVisit, Transition
from asusual.memory.skills.url_templates import infer_url_pattern, infer_url_template

MAX_PAGES_BACK = 3
# A page from which this share of the doings set out is taken to list them all.
MIN_SAME_LIST_SHARE = 0.8


def navigate_step(address: str) -> SkillStep:
    return SkillStep(kind="navigate", value=address, then=ExpectedOutcome(address=address))


def steps_to_reach(
    stays: Sequence[PageVisit], urls: Sequence[str], slots: SlotCollector, search_url: str | None, back: int = 0
) -> list[SkillStep] | None:
    """Steps that reach `urls`, which are of the stays' pages. None if the doings show no way that can be repeated."""
    wizard = recent_majority(
        [bool(stay.entry and (stay.entry.is_change or _passes_typed_value(stay.entry))) for stay in stays]
    )
    tried = SlotCollector()
    if not wizard and (address := infer_url_template(urls, tried)):
        # A site may answer to any name in an address. A link with that name shows that the thing exists.
        linked = tried.all and steps_via_link(stays, slots, from_one_page=True)
        return linked or [navigate_step(infer_url_template(urls, slots) or address)]
    if back >= MAX_PAGES_BACK:
        return None
    entered = [stay for stay in stays if stay.previous and stay.entry and stay.entry.actions]
    if len(entered) == len(stays) and (
        wizard or len({stay.entry.actions[-1].key for stay in entered if stay.entry}) == 1
    ):
        hops = [stay.entry for stay in stays if stay.entry]
        before = steps_to_reach(
            [s.previous for s in stays if s.previous], [h.url_before for h in hops], slots, search_url, back + 1
        )
        steps = align_actions([hop.actions for hop in hops], slots)
        return [*before, *_with_expected_url(steps, urls)] if before and steps else None
    return _steps_via_name(stays, urls, slots, search_url)


def _passes_typed_value(hop: Transition) -> bool:
    """The page was opened for what had been typed on the one before, so its bare address would not do."""
    carried = {value for _, value in query_pairs(hop.url_after or "")}
    return any(move.kind == "type" and move.value in carried for move in hop.actions)


def steps_via_link(
    stays: Sequence[PageVisit], slots: SlotCollector, *, from_one_page: bool = False
) -> list[SkillStep] | None:
    """Opens the list on which the user finds such pages, and clicks the one that is named."""
    names = [stay.link_name for stay in stays]
    if not recent_majority([name is not None for name in names]) or len({*filter(None, names)}) < 2:
        return None
    # Doings that came by another way take the nearest one's list, so that the columns stay as long as the others.
    linked = [stay if stay.link_name else next(each for each in stays if each.link_name) for stay in stays]
    lists = [stay.entry.url_before for stay in linked if stay.entry]
    hops = [stay.previous.refinements for stay in linked if stay.previous]
    if from_one_page:
        paths = Counter(tuple(path_segments(url)) for url in lists)
        is_one = max(paths.values()) >= MIN_SAME_LIST_SHARE * len(lists)
        address = infer_url_template(lists, slots, subjects=[], hops=hops) if is_one else None
    else:
        # A filter could hide the one that is wanted.
        address = infer_url_template([stay.previous.url for stay in linked if stay.previous], slots)
    if address is None:
        return None
    start, middles, end = split_common_affixes([name for name in names if name])
    if all(find_phrase(stay.title, stay.link_name) for stay in stays if stay.link_name) and not from_one_page:
        start, middles, end = "", [name for name in names if name], ""
    values = iter(middles)
    added = slots.add("name" if from_one_page else "item", "name", [name and next(values) for name in names])
    name = start + slot_placeholder(added.name) + end
    return [
        navigate_step(address),
        *_with_expected_url([SkillStep(kind="click", role="link", words=[name])], [s.url for s in stays]),
    ]


def _steps_via_name(
    stays: Sequence[PageVisit], urls: Sequence[str], slots: SlotCollector, search_url: str | None
) -> list[SkillStep] | None:
    """For a page with an id in its address."""
    tried = SlotCollector()
    listed = steps_via_link(stays, tried)
    # A list that is itself named by what the request says, such as a project's, holds the page. Others may not.
    if listed and (not search_url or any(_slot_is_in_url(each.name, listed, stays, tried) for each in tried.all)):
        return steps_via_link(stays, slots)
    if not search_url or not all(stay.title for stay in stays):
        return None
    names = [stay.link_name or title for stay, title in zip(stays, _names_in_titles(stays), strict=True)]
    name = slot_placeholder(slots.add("item", "name", names).name)
    searching = SkillStep(kind="navigate", value=search_url.replace("{query}", name))
    return [searching, *_with_expected_url([SkillStep(kind="click", role="link", words=[name])], urls)]


def _slot_is_in_url(name: str, steps: list[SkillStep], stays: Sequence[PageVisit], slots: SlotCollector) -> bool:
    """Whether the slot names the list, and also stands in the address of the page itself."""
    values = next(each.values for each in slots.all if each.name == name)
    in_list = name in SLOT_PATTERN.findall((steps[0].value or "").partition("?")[0])
    return in_list and all(any(find_phrase(stay.url, value) for value in values) for stay in stays if stay.link_name)


def _names_in_titles(stays: Sequence[PageVisit]) -> list[str]:
    """Less the site's name, which is set off by punctuation."""
    start, middles, _ = split_common_affixes([stay.title for stay in stays])
    kept = start[max(start.rfind(mark) for mark in "|-–—·:") + 1 :].lstrip()
    return [kept + middle for middle in middles]


def _with_expected_url(steps: list[SkillStep], urls: Sequence[str]) -> list[SkillStep]:
    steps[-1].then.address = infer_url_pattern(urls)
    return steps
