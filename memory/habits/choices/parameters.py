"""Decides which parameters of a site's addresses are the user's choices. The rest are the site's own doing.

A parameter counts if a recorded control set it, if it was added to a list that was on show, if the title changes with
it, or if its meaning is plain.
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
    """`segments`: the pages of each, oldest first, as read with `could_be_choice`."""
    if not any(could_be_choice(part) for steps in segments for step in steps for part in step.unfiltered.parts):
        return set()
    visits = [
        ViewCandidates(step, {part: choice_clarity_of(part) for part in _candidate_parts(step)})
        for it in segments
        for step in it
    ]
    lists = _find_list_pages(segments, visits)
    made = {part.param_id for step, _ in visits if step.actions for part in _parts_set_by_controls(step)}
    made |= find_refinement_parameters(visits, lists)
    return (
        made
        | _find_parameters_in_titles(visits, lists)
        | _find_self_evident_parameters(visits, lists, made, _find_revisited_pages(segments))
    )


def _candidate_parts(step: PageView) -> Iterator[UrlPart]:
    for part in filter(could_be_choice, step.unfiltered.parts):
        echoes_search = (
            part.use == "unsure" and step.search_text and singular_words(part.raw) == singular_words(step.search_text)
        )
        if not (echoes_search or _is_page_name(step, part)):
            yield part


def _is_page_name(step: PageView, part: UrlPart) -> bool:
    """`/new` under the title "New Issue" is a page for one thing, where "New issues" would be a list in an order."""
    if not is_bare_segment(part):
        return False
    names = map(split_words, [title_heading_of(step), *(control.label for control in step.actions[-1:])])
    return any(len(said) == 2 and said[:1] == split_words(part.raw) and not said[1].endswith("s") for said in names)


def _find_list_pages(segments: Sequence[Sequence[PageView]], visits: Sequence[ViewCandidates]) -> set[PagePath]:
    """The pages that were seen to be searched, turned, sorted or narrowed."""
    searched = Counter(
        page for steps in segments for page in {step.parsed.page_path for step in steps if step.search_text}
    )
    # An item's address may repeat the search that led to it, but only the list is come back to.
    lists = {page for page, times in searched.items() if times > 1}
    for step, candidates in visits:
        if not step.parsed.parts or step.parsed.page_path in lists:
            continue
        levels = [level for part, level in candidates.items() if not (part.neutral or part.is_category)]
        narrowed = ChoiceClarity.PLAIN in levels or levels.count(ChoiceClarity.PLAIN_ON_A_LIST) >= max(
            2, len(levels) / 2
        )
        if narrowed or any(map(is_page_number, step.parsed.parts)):
            lists.add(step.parsed.page_path)
    return lists


def _find_revisited_pages(segments: Sequence[Sequence[PageView]]) -> set[PagePath]:
    sittings = Counter(page for steps in segments for page in {step.parsed.page_path for step in steps})
    return {page for page, times in sittings.items() if times > 1}


def _find_self_evident_parameters(
    visits: Sequence[ViewCandidates], lists: set[PagePath], made: set[ParamId], revisited: set[PagePath]
) -> set[ParamId]:
    """Where choices are seen being made, a value that the list never comes without is the site's default."""
    views = Counter(step.parsed.page_path for step, _ in visits)
    refined = {step.parsed.page_path for step, candidates in visits if any(it.param_id in made for it in candidates)}
    plain: Counter[tuple[PagePath, ParamId, str]] = Counter()
    found, spelled_out = set(), set()
    for step, candidates in (visit for visit in visits if visit.candidates):
        bar = ChoiceClarity.PLAIN_ON_A_LIST if step.parsed.page_path in lists else ChoiceClarity.PLAIN
        for part in (part for part, level in candidates.items() if level >= bar):
            # What fills in a bare address is kept, for `defaults_of` to mark as a default that the site takes.
            if part in step.added and site_added_defaults(step) and not (step.is_auto_rewrite and len(step.added) > 1):
                spelled_out.add((part.param_id, part.raw))
            if (part.param_id, part.raw) in spelled_out:
                continue
            # The link to an item may carry the order of the list that it stood in.
            if step.search_text or step.parsed.page_path in revisited:
                plain[step.parsed.page_path, part.param_id, part.raw] += 1
            # No site picks a place for its visitor, or redirects to a path of its own choosing each time.
            if part.use == "location" or step.parsed.split_url.cells[part.cell].place in PATH_PLACES:
                found.add(part.param_id)
    return found | {name for (page, name, _), times in plain.items() if page not in refined or times < views[page]}


def _parts_set_by_controls(step: PageView) -> Iterator[UrlPart]:
    """A link to another page is a way about the site, unless it is named for a facet's value."""
    for part, control in step.causes.items():
        facet = part in step.unfiltered.parts and singular_words(
            control.without_count(part.raw).label
        ) == singular_words(str(part.value))
        if (control.is_choice or step.is_same_page or facet) and not _is_page_name(step, part):
            yield part
    new, typed = step.new_parts(), {control.entered for control in step.actions if control.is_search}
    declaring = {name for part in step.parsed.choices for name, _ in part.beside}
    free = [control for control in step.actions if _is_unexplained(control, step)]
    for part in new:
        doubted = part.use in ("plumbing", "tracking") and part.raw not in typed and part.param not in declaring
        if doubted and any(
            _control_sets_part(control, part, alone=len(new) == 1 and step.is_same_page) for control in free
        ):
            yield part


def _is_unexplained(control: ControlUse, step: PageView) -> bool:
    explained = any(control.event is cause.event for cause in step.causes.values())
    return not (explained or control.is_plumbing or control.is_search)


def _control_sets_part(control: ControlUse, part: UrlPart, *, alone: bool) -> bool:
    """For a part that is named like no choice: whether the control's words are its own, or nothing else changed."""
    named = singular_words(control.without_count(part.raw).label) == singular_words(part.raw)
    if control.is_choice:
        return (
            named
            or alone
            or (control.event.action == "select" and singular_words(control.heading) == singular_words(part.key))
        )
    return alone and named and singular_words(control.group) == singular_words(part.key)


def _find_parameters_in_titles(visits: Sequence[ViewCandidates], lists: set[PagePath]) -> set[ParamId]:
    """Those whose value is always in the title, on a page whose title lacks it at other times."""
    titles: defaultdict[PagePath, set[str]] = defaultdict(set)
    latest: dict[ParamId, tuple[PagePath, str]] = {}
    untitled = set()
    for step, candidates in visits:
        if not (title := step.event.title):
            continue
        titles[step.parsed.page_path].add(title)
        for part, level in candidates.items():
            if part.param_id not in untitled and (level >= ChoiceClarity.NAMED or step.parsed.page_path in lists):
                value = str(part.value)
                latest[part.param_id] = step.parsed.page_path, value
                if not (contains_phrase(title, value) and is_human_readable(part)) or contains_phrase(
                    step.search_text, value
                ):
                    untitled.add(part.param_id)
    return {
        name
        for name, (page, value) in latest.items()
        if name not in untitled and not all(contains_phrase(title, value) for title in titles[page])
    }
