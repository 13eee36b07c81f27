"""The shortest sure way to the page on which a job is done."""

from collections import Counter
from collections.abc import Sequence

from asusual.core.skills import Outcome, SkillStep
from asusual.core.templates import SLOT, find_phrase, path_segments, query_pairs, slot
from asusual.memory.skills.addresses import address_pattern, common_address
from asusual.memory.skills.alignment import Slots, line_up, usual, varying_parts
from asusual.memory.skills.stays import Hop, Stay

MOST_PAGES_BACK = 3
# A page from which this share of the doings set out is taken to list them all.
ONE_PAGE = 0.8


def opening(address: str) -> SkillStep:
    return SkillStep(kind="navigate", value=address, then=Outcome(address=address))


def route_to(
    stays: Sequence[Stay], urls: Sequence[str], slots: Slots, search_url: str | None, back: int = 0
) -> list[SkillStep] | None:
    """Steps that reach `urls`, which are of the stays' pages. None if the doings show no way that can be repeated."""
    wizard = usual([bool(stay.entry and (stay.entry.is_change or _hands_on(stay.entry))) for stay in stays])
    tried = Slots()
    if not wizard and (address := common_address(urls, tried)):
        # A site may answer to any name in an address. A link with that name shows that the thing exists.
        linked = tried.all and by_link(stays, slots, from_one_page=True)
        return linked or [opening(common_address(urls, slots) or address)]
    if back >= MOST_PAGES_BACK:
        return None
    entered = [stay for stay in stays if stay.previous and stay.entry and stay.entry.moves]
    if len(entered) == len(stays) and (
        wizard or len({stay.entry.moves[-1].key for stay in entered if stay.entry}) == 1
    ):
        hops = [stay.entry for stay in stays if stay.entry]
        before = route_to(
            [s.previous for s in stays if s.previous], [h.before for h in hops], slots, search_url, back + 1
        )
        steps = line_up([hop.moves for hop in hops], slots)
        return [*before, *_arriving(steps, urls)] if before and steps else None
    return _by_name(stays, urls, slots, search_url)


def _hands_on(hop: Hop) -> bool:
    """The page was opened for what had been typed on the one before, so its bare address would not do."""
    carried = {value for _, value in query_pairs(hop.after or "")}
    return any(move.kind == "type" and move.value in carried for move in hop.moves)


def by_link(stays: Sequence[Stay], slots: Slots, *, from_one_page: bool = False) -> list[SkillStep] | None:
    """Opens the list on which the user finds such pages, and clicks the one that is named."""
    names = [stay.link for stay in stays]
    if not usual([name is not None for name in names]) or len({*filter(None, names)}) < 2:
        return None
    # Doings that came by another way take the nearest one's list, so that the columns stay as long as the others.
    linked = [stay if stay.link else next(each for each in stays if each.link) for stay in stays]
    lists = [stay.entry.before for stay in linked if stay.entry]
    hops = [stay.previous.refinements for stay in linked if stay.previous]
    if from_one_page:
        paths = Counter(tuple(path_segments(url)) for url in lists)
        is_one = max(paths.values()) >= ONE_PAGE * len(lists)
        address = common_address(lists, slots, subjects=[], hops=hops) if is_one else None
    else:
        # A filter could hide the one that is wanted.
        address = common_address([stay.previous.url for stay in linked if stay.previous], slots)
    if address is None:
        return None
    start, middles, end = varying_parts([name for name in names if name])
    if all(find_phrase(stay.title, stay.link) for stay in stays if stay.link) and not from_one_page:
        start, middles, end = "", [name for name in names if name], ""
    values = iter(middles)
    added = slots.add("name" if from_one_page else "item", "name", [name and next(values) for name in names])
    name = start + slot(added.name) + end
    return [opening(address), *_arriving([SkillStep(kind="click", role="link", words=[name])], [s.url for s in stays])]


def _by_name(
    stays: Sequence[Stay], urls: Sequence[str], slots: Slots, search_url: str | None
) -> list[SkillStep] | None:
    """For a page with an id in its address."""
    tried = Slots()
    listed = by_link(stays, tried)
    # A list that is itself named by what the request says, such as a project's, holds the page. Others may not.
    if listed and (not search_url or any(_is_in_address(each.name, listed, stays, tried) for each in tried.all)):
        return by_link(stays, slots)
    if not search_url or not all(stay.title for stay in stays):
        return None
    names = [stay.link or title for stay, title in zip(stays, _names_in_titles(stays), strict=True)]
    name = slot(slots.add("item", "name", names).name)
    searching = SkillStep(kind="navigate", value=search_url.replace("{query}", name))
    return [searching, *_arriving([SkillStep(kind="click", role="link", words=[name])], urls)]


def _is_in_address(name: str, steps: list[SkillStep], stays: Sequence[Stay], slots: Slots) -> bool:
    """Whether the slot names the list, and also stands in the address of the page itself."""
    values = next(each.values for each in slots.all if each.name == name)
    in_list = name in SLOT.findall((steps[0].value or "").partition("?")[0])
    return in_list and all(any(find_phrase(stay.url, value) for value in values) for stay in stays if stay.link)


def _names_in_titles(stays: Sequence[Stay]) -> list[str]:
    """Less the site's name, which is set off by punctuation."""
    start, middles, _ = varying_parts([stay.title for stay in stays])
    kept = start[max(start.rfind(mark) for mark in "|-–—·:") + 1 :].lstrip()
    return [kept + middle for middle in middles]


def _arriving(steps: list[SkillStep], urls: Sequence[str]) -> list[SkillStep]:
    steps[-1].then.address = address_pattern(urls)
    return steps
