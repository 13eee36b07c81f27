"""Skills that only show something: a list the way the user usually has it, or a kind of page for any subject."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from urllib.parse import unquote

from asusual.core.meanings import keep_meaning
from asusual.core.skills import SkillStep
from asusual.core.templates import SLOT, find_phrase, path_segments, query_pairs
from asusual.core.text import words
from asusual.memory.skills.addresses import address_pattern, common_address, is_id
from asusual.memory.skills.alignment import MOST_DOINGS, Slots, line_up, usual
from asusual.memory.skills.jobs import Job
from asusual.memory.skills.routes import by_link, opening, route_to
from asusual.memory.skills.stays import Stay
from asusual.memory.urls.read import choices_in

FEWEST_DAYS = 3  # twice may be chance
# Part of a name, as the town in "Hotels in Leeds", is the subject only if this many were seen in its place.
FEWEST_PART_VALUES = 3
LONGEST_SUBJECT = 6  # words
_GAP = "⟨⟩"
_TITLE_PIECES = re.compile(r": | [|–—·-] ")

_Kind = tuple[str, str]
"""A page's title and path, with a gap for its subject."""


def view_jobs(stays: Sequence[Stay], search_url: str | None) -> Iterator[Job]:
    """`stays` are newest first."""
    for kind, found in _by_kind(stays).items():
        refined = [(stay, subject) for stay, subject in found if _is_refined(stay)]
        # A page that is also passed through on the way to others is seldom refined, and yet has its usual view.
        # One that only led to another of its kind, as a folder leads to a subfolder, does not count at all.
        parents = {id(stay.previous) for stay, _ in found if stay.link}
        looked_at = sum(id(stay) not in parents for stay, _ in found)
        is_habit = _days(refined) >= FEWEST_DAYS and 3 * len(refined) >= looked_at
        chosen = (refined if is_habit else found)[:MOST_DOINGS]
        subjects, slots = [subject for _, subject in chosen], Slots()
        if _days(chosen) < FEWEST_DAYS:
            continue
        if len({words(subject or "") for subject in subjects}) < 2:
            subjects = [None] * len(chosen)
        doings = [stay for stay, _ in chosen]
        steps = _refined(doings, subjects, slots, search_url) if is_habit else _plain(doings, subjects, slots)
        links = [_next_link(stay) for stay in doings] if is_habit else []
        if steps and usual(links) is None:
            yield Job(kind, doings, steps, slots.all, support=len(refined if is_habit else found))


def _next_link(stay: Stay) -> str | None:
    """A link that left the address as it was may have set the view too. Without it, the view is not the usual one."""
    last = next((hop.moves[-1] for hop in stay.hops if hop.is_change), None)
    return last.name if last and last.is_link and not keep_meaning(last.name) else None


def _days(found: Sequence[tuple[Stay, str | None]]) -> int:
    return len({stay.event.time.date() for stay, _ in found})


def _is_refined(stay: Stay) -> bool:
    if any(hop.moves and (hop.after is None or _is_other_view(hop.before, hop.after)) for hop in stay.refinements):
        return True
    return "=" in stay.end and any(not each.default for each in choices_in(stay.end))


def _is_other_view(before: str, after: str) -> bool:
    return (path_segments(before), query_pairs(before)) != (path_segments(after), query_pairs(after))


def _plain(stays: list[Stay], subjects: list[str | None], slots: Slots) -> list[SkillStep] | None:
    """A kind of page. One with an id in its address is a mere item."""
    urls = [stay.url for stay in stays]
    address = common_address(urls, Slots(), subjects=subjects)
    if not (address and SLOT.search(address)):
        return None
    # Pages that share nothing but the host are the site's sections, and no other name would lead anywhere.
    if not query_pairs(address) and all(map(SLOT.fullmatch, path_segments(address))):
        return None
    return by_link(stays, slots, from_one_page=True) or [opening(common_address(urls, slots, subjects=subjects) or "")]


def _refined(
    stays: list[Stay], subjects: list[str | None], slots: Slots, search_url: str | None
) -> list[SkillStep] | None:
    hops, ends = [stay.refinements for stay in stays], [stay.end for stay in stays]
    moves = [[move for hop in its for move in hop.moves] for its in hops]
    tried, known = Slots(), subjects if any(subjects) else None
    address = common_address(ends, tried, subjects=known, hops=hops)
    entered = Slots()
    choices = [step for step in line_up(moves, entered) if step.kind != "click" or step.role != "button"]
    # What differs each time must have its place in the address.
    differing = max(any(subjects), sum(each.default is None for each in entered.all))
    names_subject = sum(each.kind == "name" for each in tried.all) >= differing
    if address and names_subject and _added(stays, address) >= len(choices) and (choices or query_pairs(address)):
        # A view that its link brought along, as an app's pages may hand on their filters, is set before the click.
        linked = None if choices else by_link(stays, slots, from_one_page=True)
        return linked or [opening(common_address(ends, slots, subjects=known, hops=hops) or "")]
    urls = [stay.url for stay in stays]
    if any(subjects):
        direct = common_address(urls, Slots(), subjects=subjects)
        route = by_link(stays, slots, from_one_page=True)
        if not route and direct and SLOT.search(direct):
            route = [opening(common_address(urls, slots, subjects=subjects) or "")]
    else:
        route = route_to(stays, urls, slots, search_url)
    if not route or not (steps := line_up(moves, slots)):
        return None
    steps[-1].then.address = address_pattern(ends)
    return [*route, *steps]


def _added(stays: list[Stay], address: str) -> int:
    """How many parts the view's address has that the page's own lacks."""
    start = usual([len(path_segments(stay.url)) for stay in stays]) or 0
    given = set.intersection(*({name for name, _ in query_pairs(stay.url)} for stay in stays))
    return sum(name not in given for name, _ in query_pairs(address)) + max(len(path_segments(address)) - start, 0)


def _by_kind(stays: Sequence[Stay]) -> dict[_Kind, list[tuple[Stay, str | None]]]:
    """Groups the stays on pages that differ only by their subject, and gives each one's."""
    readings = [{subject: _kind(stay, subject) for subject in _subjects(stay)} for stay in stays]
    seen: dict[_Kind, Counter[tuple[str, ...]]] = defaultdict(Counter)
    for reading in readings:
        for text, kind in reading.items():
            seen[kind][words(text)] += 1
    groups: dict[_Kind, list[tuple[Stay, str | None]]] = defaultdict(list)
    for stay, reading in zip(stays, readings, strict=True):
        possible = [each for each in reading if _is_one_of_many(words(each), reading[each], seen[reading[each]])]
        parts = [each for each in possible if any(each != other and each in other for other in reading)]
        possible = [each for each in possible if each not in parts or len(seen[reading[each]]) >= FEWEST_PART_VALUES]
        narrowest = [each for each in possible if not any(other != each and other in each for other in possible)]
        subject = max(narrowest, key=lambda each: len(seen[reading[each]]), default=None)
        groups[reading[subject] if subject else _kind(stay, None)].append((stay, subject))
    return groups


def _is_one_of_many(subject: tuple[str, ...], kind: _Kind, seen: Counter[tuple[str, ...]]) -> bool:
    """A section that the user is on more than on all its siblings together is a place of its own."""
    is_main = seen[subject] >= FEWEST_DAYS and 2 * seen[subject] > seen.total()
    return len(seen) > 1 and not (is_main and kind[1].rstrip().endswith(_GAP))


def _subjects(stay: Stay) -> Iterator[str]:
    """What the page may be about: the texts that both its title and the way to it hold."""
    moves = stay.entry.moves if stay.entry else []
    given = [*(move.value or move.name for move in moves), *(value for _, value in query_pairs(stay.url))]
    # A link may say more than the title does, as "Open the folder Taxes" leads to "Folder: Taxes".
    given += [piece for piece in _TITLE_PIECES.split(stay.title) if stay.link and find_phrase(stay.link, piece)]
    for text in dict.fromkeys([*given, *path_segments(stay.url)]):
        if not 0 < len(words(text)) <= LONGEST_SUBJECT or is_id(text):
            continue
        if found := find_phrase(stay.title or unquote(stay.url), text):
            yield found[0]
            for gap in re.finditer(r"[\s:]+", found[0]):
                yield from (found[0][: gap.start()], found[0][gap.end() :])


def _kind(stay: Stay, subject: str | None) -> _Kind:
    path = "/".join(each for each in path_segments(stay.url) if not each.isdigit())
    title, path = (" ".join(word for word in words(text) if not word[0].isdigit()) for text in (stay.title, path))
    if not subject:
        return title, path
    gap = f" {' '.join(word for word in words(subject) if not word[0].isdigit())} "
    return f" {title} ".replace(gap, f" {_GAP} ", 1), f" {path} ".replace(gap, f" {_GAP} ", 1)
