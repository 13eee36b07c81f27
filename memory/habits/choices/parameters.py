"""Decides which parameters in a site's URLs are the user's choices rather than the site's own.

A parameter counts if a recorded control set it, if it was added to a list that was already showing, if the page title
changes with it, or if its meaning is evident.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from asusual.core.text.matching import contains_phrase, singular_words, split_words
from asusual.memory.habits.choices.controls import ControlUse
from asusual.memory.habits.choices.final_choices import title_heading_of
from asusual.memory.habits.choices.page_views import PageView
from asusual.memory.habits.choices.refinements import (
    PagePath,
    ViewCandidates,
    find_refinement_parameters,
    is_page_number,
    site_added_defaults,
)
from asusual.memory.urls.clarity import ChoiceClarity, choice_clarity_of, is_human_readable
from asusual.memory.urls.parts import CHOICE_KIND_BY_USE, ParamId, UrlPart, is_bare_segment
from asusual.memory.urls.splitting import PATH_PLACES


def could_be_choice(part: UrlPart) -> bool:
    return part.use in CHOICE_KIND_BY_USE or part.use == "unsure"


def find_chosen_parameters(segments: Sequence[Sequence[PageView]]) -> set[ParamId]:
    """Returns the parameters that hold choices. `segments` are views built with `could_be_choice`, oldest first."""
    if not any(could_be_choice(part) for views in segments for view in views for part in view.unfiltered.parts):
        return set()
    view_candidates = [
        ViewCandidates(view, {part: choice_clarity_of(part) for part in _candidate_parts(view)})
        for views in segments
        for view in views
    ]
    lists = _find_list_pages(segments, view_candidates)
    seen_chosen = {
        part.param_id for view, _ in view_candidates if view.actions for part in _parts_set_by_controls(view)
    }
    seen_chosen |= find_refinement_parameters(view_candidates, lists)
    return (
        seen_chosen
        | _find_parameters_in_titles(view_candidates, lists)
        | _find_self_evident_parameters(view_candidates, lists, seen_chosen, _find_revisited_pages(segments))
    )


def _candidate_parts(view: PageView) -> Iterator[UrlPart]:
    for part in filter(could_be_choice, view.unfiltered.parts):
        echoes_search = (
            part.use == "unsure" and view.search_text and singular_words(part.raw) == singular_words(view.search_text)
        )
        if not (echoes_search or _is_page_name(view, part)):
            yield part


def _is_page_name(view: PageView, part: UrlPart) -> bool:
    """Returns whether a bare segment names the page: `/new` does if titled "New Issue", but sorts if "New issues"."""
    if not is_bare_segment(part):
        return False
    names = map(split_words, [title_heading_of(view), *(control.label for control in view.actions[-1:])])
    return any(len(words) == 2 and words[:1] == split_words(part.raw) and not words[1].endswith("s") for words in names)


def _find_list_pages(
    segments: Sequence[Sequence[PageView]], view_candidates: Sequence[ViewCandidates]
) -> set[PagePath]:
    """Returns the pages that were seen being searched, paged, sorted or filtered."""
    searched = Counter(
        page for views in segments for page in {view.parsed.page_path for view in views if view.search_text}
    )
    # An item's URL may repeat the search that led to it, but only the list recurs across segments.
    lists = {page for page, times in searched.items() if times > 1}
    for view, candidates in view_candidates:
        if not view.parsed.parts or view.parsed.page_path in lists:
            continue
        clarities = [clarity for part, clarity in candidates.items() if not (part.neutral or part.is_category)]
        clear_on_a_list = clarities.count(ChoiceClarity.PLAIN_ON_A_LIST)
        narrowed = ChoiceClarity.PLAIN in clarities or clear_on_a_list >= max(2, len(clarities) / 2)
        if narrowed or any(map(is_page_number, view.parsed.parts)):
            lists.add(view.parsed.page_path)
    return lists


def _find_revisited_pages(segments: Sequence[Sequence[PageView]]) -> set[PagePath]:
    segment_counts = Counter(page for views in segments for page in {view.parsed.page_path for view in views})
    return {page for page, times in segment_counts.items() if times > 1}


def _find_self_evident_parameters(
    view_candidates: Sequence[ViewCandidates], lists: set[PagePath], seen_chosen: set[ParamId], revisited: set[PagePath]
) -> set[ParamId]:
    """Returns the parameters that are clearly choices by their name and value.

    On a page where other choices are seen being made, a value that is in every view is the site's default and does not
    count.
    """
    view_counts = Counter(view.parsed.page_path for view, _ in view_candidates)
    refined = {
        view.parsed.page_path
        for view, candidates in view_candidates
        if any(part.param_id in seen_chosen for part in candidates)
    }
    value_counts: Counter[tuple[PagePath, ParamId, str]] = Counter()
    always_chosen, site_added = set(), set()
    for view, candidates in (entry for entry in view_candidates if entry.candidates):
        min_clarity = ChoiceClarity.PLAIN_ON_A_LIST if view.parsed.page_path in lists else ChoiceClarity.PLAIN
        for part in (part for part, clarity in candidates.items() if clarity >= min_clarity):
            # What a page adds to its own bare URL is kept, so that `find_site_defaults` can mark it as a default.
            if part in view.added and site_added_defaults(view) and not (view.is_auto_rewrite and len(view.added) > 1):
                site_added.add((part.param_id, part.raw))
            if (part.param_id, part.raw) in site_added:
                continue
            # A link to an item may carry the sort order of its list, so pages seen in only one segment do not count.
            if view.search_text or view.parsed.page_path in revisited:
                value_counts[view.parsed.page_path, part.param_id, part.raw] += 1
            # Sites do not choose a location for the visitor, or redirect to a path of their own choosing each time.
            if part.use == "location" or view.parsed.split_url.cells[part.cell].place in PATH_PLACES:
                always_chosen.add(part.param_id)
    return always_chosen | {
        param_id
        for (page, param_id, _), times in value_counts.items()
        if page not in refined or times < view_counts[page]
    }


def _parts_set_by_controls(view: PageView) -> Iterator[UrlPart]:
    """Yields the parts that a recorded control set.

    A link to another page is navigation, not a choice, unless its label is the part's value.
    """
    for part, control in view.causes.items():
        label = control.without_count(part.raw).label
        facet = part in view.unfiltered.parts and singular_words(label) == singular_words(str(part.value))
        if (control.is_choice or view.is_same_page or facet) and not _is_page_name(view, part):
            yield part
    new, typed = view.new_parts(), {control.entered for control in view.actions if control.is_search}
    declaring = {param for part in view.parsed.choices for param, _ in part.beside}
    unexplained = [control for control in view.actions if _is_unexplained(control, view)]
    for part in new:
        looks_technical = part.use in ("plumbing", "tracking") and part.raw not in typed and part.param not in declaring
        if looks_technical and any(
            _control_sets_part(control, part, alone=len(new) == 1 and view.is_same_page) for control in unexplained
        ):
            yield part


def _is_unexplained(control: ControlUse, view: PageView) -> bool:
    explained = any(control.event is cause.event for cause in view.causes.values())
    return not (explained or control.is_plumbing or control.is_search)


def _control_sets_part(control: ControlUse, part: UrlPart, *, alone: bool) -> bool:
    """Returns whether the control set a part that looks technical. `alone` says that no other part changed."""
    named = singular_words(control.without_count(part.raw).label) == singular_words(part.raw)
    if control.is_choice:
        return (
            named
            or alone
            or (control.event.action == "select" and singular_words(control.heading) == singular_words(part.key))
        )
    return alone and named and singular_words(control.group) == singular_words(part.key)


def _find_parameters_in_titles(view_candidates: Sequence[ViewCandidates], lists: set[PagePath]) -> set[ParamId]:
    """Returns the parameters whose value is always in the title, on a page whose title lacks it at other times."""
    titles: defaultdict[PagePath, set[str]] = defaultdict(set)
    latest: dict[ParamId, tuple[PagePath, str]] = {}
    untitled = set()
    for view, candidates in view_candidates:
        if not (title := view.event.title):
            continue
        titles[view.parsed.page_path].add(title)
        for part, clarity in candidates.items():
            if part.param_id not in untitled and (clarity >= ChoiceClarity.NAMED or view.parsed.page_path in lists):
                value = str(part.value)
                latest[part.param_id] = view.parsed.page_path, value
                is_in_title = contains_phrase(title, value) and is_human_readable(part)
                if not is_in_title or contains_phrase(view.search_text, value):
                    untitled.add(part.param_id)
    return {
        param_id
        for param_id, (page, value) in latest.items()
        if param_id not in untitled and not all(contains_phrase(title, value) for title in titles[page])
    }
