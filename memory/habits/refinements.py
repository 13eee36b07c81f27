"""Finds the parameters that a person added to a list that was on show: the same list without them, then with them."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import timedelta
from typing import NamedTuple

from asusual.core.habits import Place
from asusual.memory.habits.steps import UNATTENDED, Step
from asusual.memory.segments import IDLE
from asusual.memory.urls.clarity import SHORTEST_KEY, Clarity, is_readable, is_word
from asusual.memory.urls.names import DIRECTION, name_of
from asusual.memory.urls.parts import Parameter, Part, is_bare_segment
from asusual.memory.urls.shapes import is_token

Page = tuple[str, ...]

# Once, a parameter whose name says nothing may have been added by anything.
LEAST_REFINEMENTS = 2
# A choice may also come from a bookmark or a link, this many times for each time that it is seen being made.
ARRIVALS_A_CHOICE = 2
# More unknown parameters than this at once are the state of a page, not fields that somebody changed.
MOST_UNKNOWN_AT_ONCE = 3
# On a slow line, a page may take this long to add its own parameters.
SLOW_LOAD = timedelta(seconds=5)


class Visit(NamedTuple):
    step: Step
    candidates: dict[Part, Clarity]
    """The parts of its address that could be choices."""


def refined_parameters(visits: Sequence[Visit], lists: set[Page]) -> set[Parameter]:
    """`visits` are oldest first. `lists` are the pages that are known to be lists."""
    unasked, offered = Counter[Parameter](), Counter[Parameter]()
    refinements = []
    for visit, is_refinement in _with_only_new(visits):
        if is_refinement:
            refinements.append(visit)
        (offered if is_refinement else unasked).update({part.parameter for part in visit.candidates})
    kept = {part.parameter for visit in visits for part in _kept_from_another_page(visit)}
    values = Counter((part.parameter, part.raw) for visit in refinements for part in visit.candidates)
    times, chosen = Counter[Parameter](), set()
    together: defaultdict[tuple[Parameter, str], set[frozenset[str]]] = defaultdict(set)
    for step, new in refinements:
        likely = {
            part: level
            for part, level in new.items()
            if unasked[part.parameter] <= offered[part.parameter] * (ARRIVALS_A_CHOICE if level else 1)
        }
        for part in (meant := _meant(step, likely)):
            times[part.parameter] += 1
            # A stamp that is new each time is no other choice.
            beside = (it for it in meant if likely[it] >= Clarity.NAMED or values[it.parameter, it.raw] > 1)
            others = frozenset(it.written for it in beside if it is not part and likely[part] < Clarity.PLAIN_ON_A_LIST)
            together[part.parameter, part.raw].add(others)
            named = likely[part] >= Clarity.NAMED and _speaks_for_itself(step, part, likely)
            on_a_list = step.parsed.page in lists or part.parameter in kept or likely[part] == Clarity.PACKED
            if named or (on_a_list and times[part.parameter] >= LEAST_REFINEMENTS):
                chosen.add(part.parameter)
    # A value that never comes alone, but with whatever else is chosen, is a hidden field of the form.
    alone = {name for (name, _), others in together.items() if len(others) == 1 or frozenset() in others}
    counters = {part.parameter for visit in refinements for part in _counted_up(visit)}
    return {name for name in chosen & alone - counters if times[name] * ARRIVALS_A_CHOICE >= unasked[name]}


def _counted_up(visit: Visit) -> list[Part]:
    """An unknown number that goes from 2 to 3 is a page's."""
    threes = [part for part, level in visit.candidates.items() if part.raw == "3" and not level]
    return [part for part in threes if (part.parameter, "2") in _values_before(visit.step)]


def _speaks_for_itself(step: Step, part: Part, new: dict[Part, Clarity]) -> bool:
    """Whether a part that is named like a choice is one, even on a page that is not known to be a list."""
    if is_bare_segment(part):
        return bool(step.parsed.page)  # `/trending` at the top of a site is a section of it
    # An editor or a sign-in page writes its own tab or theme: as a code, or amid the rest of its state.
    is_state = 2 * sum(level >= Clarity.NAMED for level in new.values()) < len(new)
    return not is_state and (part.use != "mode" or is_readable(part))


def spells_out_defaults(step: Step) -> bool:
    """Whether the list stayed the same, and either the page wrote its own address or a later page was turned to."""
    if step.before is None or not step.same_page or step.search != step.before.search or step.causes:
        return False
    if _came_within(step, UNATTENDED):
        return True
    return any(is_page_number(part) and part.raw not in ("0", "1") for part in step.new_parts())


def is_page_number(part: Part) -> bool:
    name = name_of(part.key)
    return part.use == "paging" and (name.holds("paging.pages") or name.among("paging.cursors"))


def _with_only_new(visits: Sequence[Visit]) -> Iterator[tuple[Visit, bool]]:
    """Without the values that a site carries from page to page, or that a step back brings again.

    Each comes with whether it is a refinement.
    """
    seen: set[tuple[Parameter, str]] = set()
    last = None
    for step, candidates in visits:
        if last and step.event.time - last > IDLE:
            seen.clear()
        last = step.event.time
        if candidates:
            known = _values_before(step) if (is_refinement := _is_refinement(step)) else seen
            new = {it: level for it, level in candidates.items() if (it.parameter, it.raw) not in known}
            yield Visit(step, new), is_refinement
            seen.update((part.parameter, part.raw) for part in candidates)


def _values_before(step: Step) -> set[tuple[Parameter, str]]:
    return {(part.parameter, part.raw) for part in step.before.written.parts} if step.before else set()


def _kept_from_another_page(visit: Visit) -> list[Part]:
    """A setting goes along to the next page, where an open dialog or a message does not."""
    held = _values_before(visit.step) if visit.candidates and not visit.step.same_page else ()
    return [part for part in visit.candidates if (part.parameter, part.raw) in held]


def _is_refinement(step: Step) -> bool:
    """Whether the page before was the same list, and was on show long enough for a person to have changed it."""
    before = step.before
    if before is None or not step.same_page or step.search != before.search:
        return False
    if step.causes or any(control.chooses for control in step.actions):
        return False  # the record shows what was chosen, and the rest came along
    if spells_out_defaults(step) or any(part.use == "plumbing" and is_token(part.raw) for part in step.new_parts()):
        return False  # a new id opens one thing over the list
    # Without search text, the rest of the address says which list or thing it is.
    was = {part.param: part.raw for part in before.written.parts if _identifies(part)}
    return bool(step.search) or all(was.get(part.param, part.raw) == part.raw for part in step.written.parts)


def _identifies(part: Part) -> bool:
    return part.use == "plumbing" or (part.use in ("unsure", "tracking") and part.param.lower().endswith("id"))


def _place(step: Step, part: Part) -> Place:
    return step.parsed.address.cells[part.cell].place


def _came_within(step: Step, limit: timedelta) -> bool:
    """Whether it followed the page before that soon, with no action. A file that has only minutes cannot tell."""
    if step.before is None or step.actions:
        return False
    pause = step.event.time - step.before.event.time
    return pause <= limit and bool(pause or step.event.time.second)


def _meant(step: Step, new: dict[Part, Clarity]) -> list[Part]:
    """Of what one step added, the parts that the person was after.

    A form adds only its fields. A link that adds trackers too is the site's own work, and stands for one choice.
    """
    added = step.new_parts()
    if _came_within(step, SLOW_LOAD):
        new = {part: level for part, level in new.items() if level >= Clarity.NAMED}
    # What follows `#` is never sent, so it does not narrow a list that the server has searched for.
    if step.parsed.search and _place(step, step.parsed.search) == "query":
        new = {it: level for it, level in new.items() if level >= Clarity.NAMED or _place(step, it) != "fragment"}
    asking = {part: level for part, level in new.items() if not part.neutral or len(new) == 1}
    named = [part for part, level in asking.items() if level >= Clarity.NAMED]
    if any(part.use == "paging" and part.raw not in ("0", "1") for part in added):
        return [part for part in named if asking[part] > Clarity.NAMED]
    if all(part.use not in ("tracking", "plumbing") for part in added):
        return list(asking) if len(asking) - len(named) <= MOST_UNKNOWN_AT_ONCE else named
    best = max(asking.values(), default=Clarity.UNKNOWN)
    clearest = [part for part, level in asking.items() if level == best or part.key == DIRECTION]
    if best > Clarity.UNKNOWN or len(new) == 1:
        return clearest
    # The rest are mostly letters and numbers.
    worded = [part for part in asking if part.raw.isalpha() and is_word(part.raw, SHORTEST_KEY)]
    return worded if len(worded) == 1 else []
