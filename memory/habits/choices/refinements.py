"""Finds the parameters that the user added to a list: a view without them, followed by the same list with them."""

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

# A parameter with an uninformative name that appeared only once may have been added by anything.
MIN_REFINEMENTS = 2
# A choice may also arrive by a bookmark or link, up to this many times for each time that it is seen being made.
MAX_ARRIVALS_PER_CHOICE = 2
# More unknown parameters than this at once are page state, not fields that the user changed.
MAX_UNKNOWN_PARAMS_PER_VIEW = 3
# On a slow connection, a page may take this long to add its own parameters.
SLOW_LOAD_TIME = timedelta(seconds=5)


class ViewCandidates(NamedTuple):
    view: PageView
    candidates: dict[UrlPart, ChoiceClarity]
    """The parts of its URL that could be choices."""


def find_refinement_parameters(view_candidates: Sequence[ViewCandidates], lists: set[PagePath]) -> set[ParamId]:
    """Returns the parameters that the user added to lists.

    `view_candidates` are oldest first, and `lists` are the pages known to be lists.
    """
    in_refinements, elsewhere = Counter[ParamId](), Counter[ParamId]()
    refinements = []
    for entry, is_refinement in _keep_new_candidates(view_candidates):
        param_ids = {part.param_id for part in entry.candidates}
        if is_refinement:
            refinements.append(entry)
            in_refinements.update(param_ids)
        else:
            elsewhere.update(param_ids)
    carried_over = {part.param_id for entry in view_candidates for part in _carried_over_parts(entry)}
    value_counts = Counter((part.param_id, part.raw) for entry in refinements for part in entry.candidates)

    def is_mostly_refinement(part: UrlPart, clarity: ChoiceClarity) -> bool:
        allowed = 1 if clarity == ChoiceClarity.UNKNOWN else MAX_ARRIVALS_PER_CHOICE
        return elsewhere[part.param_id] <= in_refinements[part.param_id] * allowed

    times_added, chosen = Counter[ParamId](), set()
    companions: defaultdict[tuple[ParamId, str], set[frozenset[str]]] = defaultdict(set)
    for view, new in refinements:
        likely = {part: clarity for part, clarity in new.items() if is_mostly_refinement(part, clarity)}
        intended = _intended_parts(view, likely)
        # An unknown value that is new each time, such as a timestamp, is not another choice.
        lasting = [
            other
            for other in intended
            if likely[other] >= ChoiceClarity.NAMED or value_counts[other.param_id, other.raw] > 1
        ]
        for part in intended:
            times_added[part.param_id] += 1
            # A clear choice counts as added alone, whatever came with it.
            others = lasting if likely[part] < ChoiceClarity.PLAIN_ON_A_LIST else []
            companions[part.param_id, part.raw].add(frozenset(other.written for other in others if other is not part))
            named = likely[part] >= ChoiceClarity.NAMED and _is_choice_on_any_page(view, part, likely)
            on_a_list = (
                view.parsed.page_path in lists or part.param_id in carried_over or likely[part] == ChoiceClarity.PACKED
            )
            if named or (on_a_list and times_added[part.param_id] >= MIN_REFINEMENTS):
                chosen.add(part.param_id)

    # A value that never appears alone, but with whatever else is chosen, is a hidden field of the form.
    independent = {param_id for (param_id, _), sets in companions.items() if len(sets) == 1 or frozenset() in sets}
    page_counters = {part.param_id for entry in refinements for part in _incremented_parts(entry)}
    return {
        param_id
        for param_id in (chosen & independent) - page_counters
        if times_added[param_id] * MAX_ARRIVALS_PER_CHOICE >= elsewhere[param_id]
    }


def _incremented_parts(entry: ViewCandidates) -> list[UrlPart]:
    """Returns the unknown parts that went from 2 to 3, which are taken to be page numbers."""
    threes = [
        part for part, clarity in entry.candidates.items() if part.raw == "3" and clarity == ChoiceClarity.UNKNOWN
    ]
    return [part for part in threes if (part.param_id, "2") in _values_before(entry.view)]


def _is_choice_on_any_page(view: PageView, part: UrlPart, new: dict[UrlPart, ChoiceClarity]) -> bool:
    """Returns whether a part that is named like a choice is one, even on a page not known to be a list."""
    if is_bare_segment(part):
        return bool(view.parsed.page_path)  # `/trending` at the top of a site is a section of it
    # An editor or a sign-in page writes its own tab or theme, either as a code or among other state.
    is_state = 2 * sum(clarity >= ChoiceClarity.NAMED for clarity in new.values()) < len(new)
    return not is_state and (part.use != "mode" or is_human_readable(part))


def site_added_defaults(view: PageView) -> bool:
    """Returns whether the site added the new parts: the same list rewrote its URL on loading, or the user paged on."""
    if not view.is_same_list or view.causes:
        return False
    if _loaded_within(view, MAX_AUTO_REWRITE_DELAY):
        return True
    return any(is_page_number(part) and part.is_later_page for part in view.new_parts())


def is_page_number(part: UrlPart) -> bool:
    param_id = parse_param_name(part.key)
    return part.use == "paging" and (
        param_id.has_word_in("url.paging.pages") or param_id.is_one_of("url.paging.cursors")
    )


def _keep_new_candidates(view_candidates: Sequence[ViewCandidates]) -> Iterator[tuple[ViewCandidates, bool]]:
    """Yields each view with only its new candidates, and whether the view is a refinement.

    Values that the site carries from page to page, or that going back restores, are not new.
    """
    seen: set[tuple[ParamId, str]] = set()
    last = None
    for view, candidates in view_candidates:
        if last and view.event.time - last > SESSION_TIMEOUT:
            seen.clear()
        last = view.event.time
        if candidates:
            is_refinement = _is_refinement(view)
            known = _values_before(view) if is_refinement else seen
            new = {other: clarity for other, clarity in candidates.items() if (other.param_id, other.raw) not in known}
            yield ViewCandidates(view, new), is_refinement
            seen.update((part.param_id, part.raw) for part in candidates)


def _values_before(view: PageView) -> set[tuple[ParamId, str]]:
    return {(part.param_id, part.raw) for part in view.previous.unfiltered.parts} if view.previous else set()


def _carried_over_parts(entry: ViewCandidates) -> list[UrlPart]:
    """Returns the parts kept from a different page. A setting is carried over, but an open dialog or message is not."""
    previous_values = _values_before(entry.view) if entry.candidates and not entry.view.is_same_page else ()
    return [part for part in entry.candidates if (part.param_id, part.raw) in previous_values]


def _is_refinement(view: PageView) -> bool:
    """Returns whether the previous view was the same list, shown long enough for a person to have changed it."""
    before = view.previous
    if before is None or not view.is_same_list:
        return False
    if view.causes or any(control.is_choice for control in view.actions):
        return False  # the recorded actions show what was chosen, and the rest are side effects
    if site_added_defaults(view) or any(
        part.use == "plumbing" and is_generated_id(part.raw) for part in view.new_parts()
    ):
        return False  # a new generated id means that an item was opened over the list
    # Without search text, the ids in the URL say which list it is, so they must not have changed.
    previous_ids = {part.param: part.raw for part in before.unfiltered.parts if _is_identifier(part)}
    return bool(view.search_text) or all(
        previous_ids.get(part.param, part.raw) == part.raw for part in view.unfiltered.parts
    )


def _is_identifier(part: UrlPart) -> bool:
    return part.use == "plumbing" or (part.use in ("unsure", "tracking") and part.param.lower().endswith("id"))


def _place_in_url(view: PageView, part: UrlPart) -> UrlComponent:
    return view.parsed.split_url.cells[part.cell].place


def _loaded_within(view: PageView, limit: timedelta) -> bool:
    """Returns whether the view followed the previous one within `limit`, with no action in between.

    A history with times in whole minutes cannot show this, so equal times on the minute give False.
    """
    if view.previous is None or view.actions:
        return False
    pause = view.event.time - view.previous.event.time
    return pause <= limit and bool(pause or view.event.time.second)


def _intended_parts(view: PageView, new: dict[UrlPart, ChoiceClarity]) -> list[UrlPart]:
    """Returns those of a view's new parts that the user meant to set.

    A form adds only its fields, so all may count. A link that also adds tracking parameters was written by the site,
    and stands for one choice.
    """
    added = view.new_parts()
    if _loaded_within(view, SLOW_LOAD_TIME):
        new = {part: clarity for part, clarity in new.items() if clarity >= ChoiceClarity.NAMED}
    # The fragment is never sent to the server, so it cannot narrow the results of a server-side search.
    if view.parsed.search and _place_in_url(view, view.parsed.search) == "query":
        new = {
            other: clarity
            for other, clarity in new.items()
            if clarity >= ChoiceClarity.NAMED or _place_in_url(view, other) != "fragment"
        }
    non_neutral = {part: clarity for part, clarity in new.items() if not part.neutral or len(new) == 1}
    named = [part for part, clarity in non_neutral.items() if clarity >= ChoiceClarity.NAMED]
    if any(part.is_later_page for part in added):
        return [part for part in named if non_neutral[part] > ChoiceClarity.NAMED]
    if all(part.use not in ("tracking", "plumbing") for part in added):
        return list(non_neutral) if len(non_neutral) - len(named) <= MAX_UNKNOWN_PARAMS_PER_VIEW else named
    best = max(non_neutral.values(), default=ChoiceClarity.UNKNOWN)
    clearest = [part for part, clarity in non_neutral.items() if clarity == best or part.key == SORT_DIRECTION_KEY]
    if best > ChoiceClarity.UNKNOWN or len(new) == 1:
        return clearest
    # Among unknown parts, a single one whose value is a word stands out from codes and numbers.
    worded = [part for part in non_neutral if part.raw.isalpha() and looks_like_word(part.raw, MIN_KEY_LETTERS)]
    return worded if len(worded) == 1 else []
