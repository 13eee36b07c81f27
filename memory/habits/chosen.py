"""Decides which parameters of a site's addresses are the user's choices. The rest are the site's own doing.

A parameter counts if a recorded control set it, if it was added to a list that was on show, if the title changes with
it, or if its meaning is plain.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from asusual.core.text import mentions, stems, words
from asusual.memory.habits.controls import Control
from asusual.memory.habits.outcomes import heading_of
from asusual.memory.habits.refinements import Page, Visit, is_page_number, refined_parameters, spells_out_defaults
from asusual.memory.habits.steps import Step
from asusual.memory.urls.address import PATHS
from asusual.memory.urls.clarity import Clarity, clarity_of, is_readable
from asusual.memory.urls.parts import KINDS, Parameter, Part, is_bare_segment


def could_be_choice(part: Part) -> bool:
    return part.use in KINDS or part.use == "unsure"


def chosen_parameters(segments: Sequence[Sequence[Step]]) -> set[Parameter]:
    """`segments`: the pages of each, oldest first, as read with `could_be_choice`."""
    if not any(could_be_choice(part) for steps in segments for step in steps for part in step.written.parts):
        return set()
    visits = [Visit(step, {part: clarity_of(part) for part in _candidates(step)}) for it in segments for step in it]
    lists = _lists(segments, visits)
    made = {part.parameter for step, _ in visits if step.actions for part in _set_by_controls(step)}
    made |= refined_parameters(visits, lists)
    return made | _followed_by_titles(visits, lists) | _plain(visits, lists, made, _revisited(segments))


def _candidates(step: Step) -> Iterator[Part]:
    for part in filter(could_be_choice, step.written.parts):
        echoes_search = part.use == "unsure" and step.search and stems(part.raw) == stems(step.search)
        if not (echoes_search or _names_page(step, part)):
            yield part


def _names_page(step: Step, part: Part) -> bool:
    """`/new` under the title "New Issue" is a page for one thing, where "New issues" would be a list in an order."""
    if not is_bare_segment(part):
        return False
    names = map(words, [heading_of(step), *(control.label for control in step.actions[-1:])])
    return any(len(said) == 2 and said[:1] == words(part.raw) and not said[1].endswith("s") for said in names)


def _lists(segments: Sequence[Sequence[Step]], visits: Sequence[Visit]) -> set[Page]:
    """The pages that were seen to be searched, turned, sorted or narrowed."""
    searched = Counter(page for steps in segments for page in {step.parsed.page for step in steps if step.search})
    # An item's address may repeat the search that led to it, but only the list is come back to.
    lists = {page for page, times in searched.items() if times > 1}
    for step, candidates in visits:
        if not step.parsed.parts or step.parsed.page in lists:
            continue
        levels = [level for part, level in candidates.items() if not (part.neutral or part.browsed)]
        narrowed = Clarity.PLAIN in levels or levels.count(Clarity.PLAIN_ON_A_LIST) >= max(2, len(levels) / 2)
        if narrowed or any(map(is_page_number, step.parsed.parts)):
            lists.add(step.parsed.page)
    return lists


def _revisited(segments: Sequence[Sequence[Step]]) -> set[Page]:
    sittings = Counter(page for steps in segments for page in {step.parsed.page for step in steps})
    return {page for page, times in sittings.items() if times > 1}


def _plain(visits: Sequence[Visit], lists: set[Page], made: set[Parameter], revisited: set[Page]) -> set[Parameter]:
    """Where choices are seen being made, a value that the list never comes without is the site's default."""
    views = Counter(step.parsed.page for step, _ in visits)
    refined = {step.parsed.page for step, candidates in visits if any(it.parameter in made for it in candidates)}
    plain: Counter[tuple[Page, Parameter, str]] = Counter()
    found, spelled_out = set(), set()
    for step, candidates in (visit for visit in visits if visit.candidates):
        bar = Clarity.PLAIN_ON_A_LIST if step.parsed.page in lists else Clarity.PLAIN
        for part in (part for part, level in candidates.items() if level >= bar):
            # What fills in a bare address is kept, for `defaults_of` to mark as a default that the site takes.
            if part in step.added and spells_out_defaults(step) and not (step.unattended and len(step.added) > 1):
                spelled_out.add((part.parameter, part.raw))
            if (part.parameter, part.raw) in spelled_out:
                continue
            # The link to an item may carry the order of the list that it stood in.
            if step.search or step.parsed.page in revisited:
                plain[step.parsed.page, part.parameter, part.raw] += 1
            # No site picks a place for its visitor, or redirects to a path of its own choosing each time.
            if part.use == "location" or step.parsed.address.cells[part.cell].place in PATHS:
                found.add(part.parameter)
    return found | {name for (page, name, _), times in plain.items() if page not in refined or times < views[page]}


def _set_by_controls(step: Step) -> Iterator[Part]:
    """A link to another page is a way about the site, unless it is named for a facet's value."""
    for part, control in step.causes.items():
        facet = part in step.written.parts and stems(control.without_count(part.raw).label) == stems(str(part.value))
        if (control.chooses or step.same_page or facet) and not _names_page(step, part):
            yield part
    new, typed = step.new_parts(), {control.entered for control in step.actions if control.searches}
    declaring = {name for part in step.parsed.choices for name, _ in part.beside}
    free = [control for control in step.actions if _is_free(control, step)]
    for part in new:
        doubted = part.use in ("plumbing", "tracking") and part.raw not in typed and part.param not in declaring
        if doubted and any(_sets(control, part, alone=len(new) == 1 and step.same_page) for control in free):
            yield part


def _is_free(control: Control, step: Step) -> bool:
    explained = any(control.event is cause.event for cause in step.causes.values())
    return not (explained or control.plumbing or control.searches)


def _sets(control: Control, part: Part, *, alone: bool) -> bool:
    """For a part that is named like no choice: whether the control's words are its own, or nothing else changed."""
    named = stems(control.without_count(part.raw).label) == stems(part.raw)
    if control.chooses:
        return named or alone or (control.event.action == "select" and stems(control.heading) == stems(part.key))
    return alone and named and stems(control.group) == stems(part.key)


def _followed_by_titles(visits: Sequence[Visit], lists: set[Page]) -> set[Parameter]:
    """Those whose value is always in the title, on a page whose title lacks it at other times."""
    titles: defaultdict[Page, set[str]] = defaultdict(set)
    latest: dict[Parameter, tuple[Page, str]] = {}
    untitled = set()
    for step, candidates in visits:
        if not (title := step.event.title):
            continue
        titles[step.parsed.page].add(title)
        for part, level in candidates.items():
            if part.parameter not in untitled and (level >= Clarity.NAMED or step.parsed.page in lists):
                value = str(part.value)
                latest[part.parameter] = step.parsed.page, value
                if not (mentions(title, value) and is_readable(part)) or mentions(step.search, value):
                    untitled.add(part.parameter)
    return {
        name
        for name, (page, value) in latest.items()
        if name not in untitled and not all(mentions(title, value) for title in titles[page])
    }
