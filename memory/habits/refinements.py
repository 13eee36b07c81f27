"""Finds the parameters that a person added to a list that was on show: the same list without them, then with them."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import timedelta
from typing import NamedTuple

from asusual.memory.habits.steps import UNATTENDED, Step
from asusual.memory.segments import IDLE
from asusual.memory.urls.clarity import Clarity
from asusual.memory.urls.names import DIRECTION
from asusual.memory.urls.parts import Parameter, Part, is_bare_segment

Page = tuple[str, ...]

# Once, a parameter whose name says nothing may have been added by anything.
LEAST_REFINEMENTS = 2
# A choice may also come from a bookmark or a link, this many times for each time that it is seen being made.
ARRIVALS_A_CHOICE = 2
# More unknown parameters than this at once are the state of a page, not fields that somebody changed.
MOST_UNKNOWN_AT_ONCE = 3


class Visit(NamedTuple):
    step: Step
    candidates: dict[Part, Clarity]
    """The parts of its address that could be choices."""


def refined_parameters(visits: Sequence[Visit], lists: set[Page]) -> set[Parameter]:
    """`visits` are oldest first. `lists` are the pages that are known to be lists."""
    unasked, offered = Counter[Parameter](), Counter[Parameter]()
    refinements = []
    for visit in _with_only_new(visits):
        if is_refinement := _is_refinement(visit.step):
            refinements.append(visit)
        (offered if is_refinement else unasked).update({part.parameter for part in visit.candidates})
    kept = {part.parameter for visit in visits for part in _kept_from_another_page(visit)}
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
            others = frozenset(it.written for it in meant if it is not part and likely[part] < Clarity.PLAIN_ON_A_LIST)
            together[part.parameter, part.raw].add(others)
            # `/trending` at the top of a site is a section of it.
            named = likely[part] >= Clarity.NAMED and (step.parsed.page or not is_bare_segment(part))
            on_a_list = step.parsed.page in lists or part.parameter in kept or likely[part] == Clarity.PACKED
            if named or (on_a_list and times[part.parameter] >= LEAST_REFINEMENTS):
                chosen.add(part.parameter)
    # A value that never comes alone, but with whatever else is chosen, is a hidden field of the form.
    alone = {name for (name, _), others in together.items() if len(others) == 1 or frozenset() in others}
    return {name for name in chosen & alone if times[name] * ARRIVALS_A_CHOICE >= unasked[name]}


def _with_only_new(visits: Sequence[Visit]) -> Iterator[Visit]:
    """Without the values that a site carries from page to page, or that a step back brings again."""
    seen: set[tuple[Parameter, str]] = set()
    last = None
    for step, candidates in visits:
        if last and step.event.time - last > IDLE:
            seen.clear()
        last = step.event.time
        if candidates:
            known = _values_before(step) if _is_refinement(step) else seen
            yield Visit(step, {it: level for it, level in candidates.items() if (it.parameter, it.raw) not in known})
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
    pause = step.event.time - before.event.time
    only_minutes = pause == timedelta() and not step.event.time.second
    if pause <= UNATTENDED and not (step.actions or only_minutes):
        return False
    # Without search text, the rest of the address says which list or thing it is.
    was = {part.param: part.raw for part in before.written.parts if _identifies(part)}
    return bool(step.search) or all(was.get(part.param, part.raw) == part.raw for part in step.written.parts)


def _identifies(part: Part) -> bool:
    return part.use == "plumbing" or (part.use in ("unsure", "tracking") and part.param.lower().endswith("id"))


def _meant(step: Step, new: dict[Part, Clarity]) -> list[Part]:
    """Of what one step added, the parts that the person was after.

    A form adds only its fields. A link that adds trackers too is the site's own work, and stands for one choice.
    """
    added = step.new_parts()
    asking = {part: level for part, level in new.items() if not part.neutral or len(new) == 1}
    named = [part for part, level in asking.items() if level >= Clarity.NAMED]
    if any(part.use == "paging" and part.raw not in ("0", "1") for part in added):
        return [part for part in named if asking[part] > Clarity.NAMED]
    if all(part.use not in ("tracking", "plumbing") for part in added):
        return list(asking) if len(asking) - len(named) <= MOST_UNKNOWN_AT_ONCE else named
    best = max(asking.values(), default=Clarity.UNKNOWN)
    clearest = [part for part, level in asking.items() if level == best or part.key == DIRECTION]
    return clearest if best > Clarity.UNKNOWN or len(new) == 1 else []
