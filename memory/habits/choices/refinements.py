"""Finds the parameters that a person added to a list that was on show: the same list without them, then with them."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import timedelta
from typing import NamedTuple

from asusual.core.habits import UrlComponent
from asusual.memory.episodes.segments import SESSION_TIMEOUT
from asusual.memory.habits.choices.page_views import MAX_AUTO_REWRITE_DELAY, PageView
from asusual.memory.urls.clarity import MIN_KEY_LETTERS, ChoiceClarity, is_human_readable, looks_like_word
from asusual.memory.urls.param_names import SORT_DIRECTION_KEY, parse_param_name
from asusual.memory.urls.parts import ParamId, UrlPart, is_bare_segment
from asusual.memory.urls.value_shapes import is_generated_id

PagePath = tuple[str, ...]

# Once, a parameter whose name says nothing may have been added by anything.
MIN_REFINEMENTS = 2
# A choice may also come from a bookmark or a link, this many times for each time that it is seen being made.
MAX_ARRIVALS_PER_CHOICE = 2
# More unknown parameters than this at once are the state of a page, not fields that somebody changed.
MAX_UNKNOWN_PARAMS_PER_VIEW = 3
# On a slow line, a page may take this long to add its own parameters.
SLOW_LOAD_TIME = timedelta(seconds=5)


class ViewCandidates(NamedTuple):
    view: PageView
    candidates: dict[UrlPart, ChoiceClarity]
    """The parts of its address that could be choices."""


def find_refinement_parameters(visits: Sequence[ViewCandidates], lists: set[PagePath]) -> set[ParamId]:
    """`visits` are oldest first. `lists` are the pages that are known to be lists."""
    unasked, offered = Counter[ParamId](), Counter[ParamId]()
    refinements = []
    for visit, is_refinement in _keep_new_candidates(visits):
        if is_refinement:
            refinements.append(visit)
        (offered if is_refinement else unasked).update({part.param_id for part in visit.candidates})
    kept = {part.param_id for visit in visits for part in _carried_over_parts(visit)}
    values = Counter((part.param_id, part.raw) for visit in refinements for part in visit.candidates)
    times, chosen = Counter[ParamId](), set()
    together: defaultdict[tuple[ParamId, str], set[frozenset[str]]] = defaultdict(set)
    for step, new in refinements:
        likely = {
            part: level
            for part, level in new.items()
            if unasked[part.param_id] <= offered[part.param_id] * (MAX_ARRIVALS_PER_CHOICE if level else 1)
        }
        for part in (meant := _intended_parts(step, likely)):
            times[part.param_id] += 1
            # A stamp that is new each time is no other choice.
            beside = (it for it in meant if likely[it] >= ChoiceClarity.NAMED or values[it.param_id, it.raw] > 1)
            others = frozenset(
                it.written for it in beside if it is not part and likely[part] < ChoiceClarity.PLAIN_ON_A_LIST
            )
            together[part.param_id, part.raw].add(others)
            named = likely[part] >= ChoiceClarity.NAMED and _is_choice_on_any_page(step, part, likely)
            on_a_list = step.parsed.page_path in lists or part.param_id in kept or likely[part] == ChoiceClarity.PACKED
            if named or (on_a_list and times[part.param_id] >= MIN_REFINEMENTS):
                chosen.add(part.param_id)
    # A value that never comes alone, but with whatever else is chosen, is a hidden field of the form.
    alone = {name for (name, _), others in together.items() if len(others) == 1 or frozenset() in others}
    counters = {part.param_id for visit in refinements for part in _incremented_parts(visit)}
    return {name for name in chosen & alone - counters if times[name] * MAX_ARRIVALS_PER_CHOICE >= unasked[name]}


def _incremented_parts(visit: ViewCandidates) -> list[UrlPart]:
    """An unknown number that goes from 2 to 3 is a page's."""
    threes = [part for part, level in visit.candidates.items() if part.raw == "3" and not level]
    return [part for part in threes if (part.param_id, "2") in _values_before(visit.view)]


def _is_choice_on_any_page(step: PageView, part: UrlPart, new: dict[UrlPart, ChoiceClarity]) -> bool:
    """Whether a part that is named like a choice is one, even on a page that is not known to be a list."""
    if is_bare_segment(part):
        return bool(step.parsed.page_path)  # `/trending` at the top of a site is a section of it
    # An editor or a sign-in page writes its own tab or theme: as a code, or amid the rest of its state.
    is_state = 2 * sum(level >= ChoiceClarity.NAMED for level in new.values()) < len(new)
    return not is_state and (part.use != "mode" or is_human_readable(part))


def site_added_defaults(step: PageView) -> bool:
    """Whether the list stayed the same, and either the page wrote its own address or a later page was turned to."""
    if step.previous is None or not step.is_same_page or step.search_text != step.previous.search_text or step.causes:
        return False
    if _loaded_within(step, MAX_AUTO_REWRITE_DELAY):
        return True
    return any(is_page_number(part) and part.raw not in ("0", "1") for part in step.new_parts())


def is_page_number(part: UrlPart) -> bool:
    name = parse_param_name(part.key)
    return part.use == "paging" and (name.has_word_in("url.paging.pages") or name.is_one_of("url.paging.cursors"))


def _keep_new_candidates(visits: Sequence[ViewCandidates]) -> Iterator[tuple[ViewCandidates, bool]]:
    """Without the values that a site carries from page to page, or that a step back brings again.

    Each comes with whether it is a refinement.
    """
    seen: set[tuple[ParamId, str]] = set()
    last = None
    for step, candidates in visits:
        if last and step.event.time - last > SESSION_TIMEOUT:
            seen.clear()
        last = step.event.time
        if candidates:
            known = _values_before(step) if (is_refinement := _is_refinement(step)) else seen
            new = {it: level for it, level in candidates.items() if (it.param_id, it.raw) not in known}
            yield ViewCandidates(step, new), is_refinement
            seen.update((part.param_id, part.raw) for part in candidates)


def _values_before(step: PageView) -> set[tuple[ParamId, str]]:
    return {(part.param_id, part.raw) for part in step.previous.unfiltered.parts} if step.previous else set()


def _carried_over_parts(visit: ViewCandidates) -> list[UrlPart]:
    """A setting goes along to the next page, where an open dialog or a message does not."""
    held = _values_before(visit.view) if visit.candidates and not visit.view.is_same_page else ()
    return [part for part in visit.candidates if (part.param_id, part.raw) in held]


def _is_refinement(step: PageView) -> bool:
    """Whether the page before was the same list, and was on show long enough for a person to have changed it."""
    before = step.previous
    if before is None or not step.is_same_page or step.search_text != before.search_text:
        return False
    if step.causes or any(control.is_choice for control in step.actions):
        return False  # the record shows what was chosen, and the rest came along
    if site_added_defaults(step) or any(
        part.use == "plumbing" and is_generated_id(part.raw) for part in step.new_parts()
    ):
        return False  # a new id opens one thing over the list
    # Without search text, the rest of the address says which list or thing it is.
    was = {part.param: part.raw for part in before.unfiltered.parts if _is_identifier(part)}
    return bool(step.search_text) or all(was.get(part.param, part.raw) == part.raw for part in step.unfiltered.parts)


def _is_identifier(part: UrlPart) -> bool:
    return part.use == "plumbing" or (part.use in ("unsure", "tracking") and part.param.lower().endswith("id"))


def _place_in_url(step: PageView, part: UrlPart) -> UrlComponent:
    return step.parsed.split_url.cells[part.cell].place


def _loaded_within(step: PageView, limit: timedelta) -> bool:
    """Whether it followed the page before that soon, with no action. A file that has only minutes cannot tell."""
    if step.previous is None or step.actions:
        return False
    pause = step.event.time - step.previous.event.time
    return pause <= limit and bool(pause or step.event.time.second)


def _intended_parts(step: PageView, new: dict[UrlPart, ChoiceClarity]) -> list[UrlPart]:
    """Of what one step added, the parts that the person was after.

    A form adds only its fields. A link that adds trackers too is the site's own work, and stands for one choice.
    """
    added = step.new_parts()
    if _loaded_within(step, SLOW_LOAD_TIME):
        new = {part: level for part, level in new.items() if level >= ChoiceClarity.NAMED}
    # What follows `#` is never sent, so it does not narrow a list that the server has searched for.
    if step.parsed.search and _place_in_url(step, step.parsed.search) == "query":
        new = {
            it: level
            for it, level in new.items()
            if level >= ChoiceClarity.NAMED or _place_in_url(step, it) != "fragment"
        }
    asking = {part: level for part, level in new.items() if not part.neutral or len(new) == 1}
    named = [part for part, level in asking.items() if level >= ChoiceClarity.NAMED]
    if any(part.use == "paging" and part.raw not in ("0", "1") for part in added):
        return [part for part in named if asking[part] > ChoiceClarity.NAMED]
    if all(part.use not in ("tracking", "plumbing") for part in added):
        return list(asking) if len(asking) - len(named) <= MAX_UNKNOWN_PARAMS_PER_VIEW else named
    best = max(asking.values(), default=ChoiceClarity.UNKNOWN)
    clearest = [part for part, level in asking.items() if level == best or part.key == SORT_DIRECTION_KEY]
    if best > ChoiceClarity.UNKNOWN or len(new) == 1:
        return clearest
    # The rest are mostly letters and numbers.
    worded = [part for part in asking if part.raw.isalpha() and looks_like_word(part.raw, MIN_KEY_LETTERS)]
    return worded if len(worded) == 1 else []
