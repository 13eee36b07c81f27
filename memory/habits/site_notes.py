"""What the history teaches about working a site: where to begin, how to search, and the choices that it takes."""

from collections import Counter
from collections.abc import Sequence

from asusual.core.events import Event
from asusual.core.habits import SiteNotes, Via
from asusual.memory.habits.choices.catalogue import ChoiceCatalogue
from asusual.memory.habits.choices.controls import ControlUse
from asusual.memory.habits.choices.page_views import ChoiceId, PageView, choice_id_of
from asusual.memory.habits.dominant_values import MIN_SHARE, MIN_SUPPORT
from asusual.memory.urls.editing import search_url_template, url_without_parts
from asusual.memory.urls.parts import UrlPart

# Far more than a site has controls; the rest are values typed once.
MAX_CHOICES = 300
# Only the latest searches show how the site spells one today.
MAX_RECENT_SEARCHES = 20


def build_site_notes(
    site: str,
    events: Sequence[Event],
    trails: Sequence[Sequence[PageView | ControlUse]],
    labels: ChoiceCatalogue,
    defaults: set[ChoiceId],
) -> SiteNotes:
    visits = [[item for item in trail if isinstance(item, PageView)] for trail in trails]
    home_url, title = _find_home_page(site, [steps[0] for steps in visits if steps], defaults)
    notes = SiteNotes(site=site, home_url=home_url, title=title, events=len(events))
    notes.last_seen = max((event.time for event in events), default=None)
    searches = [step for steps in visits for step in steps if step.search_text][-MAX_RECENT_SEARCHES:]
    boxes = [item for trail in trails for item in trail if isinstance(item, ControlUse) and item.is_search]
    boxes += [step.search_box for steps in visits for step in steps if step.search_box]
    if boxes:
        notes.search = Via(role=boxes[-1].role or None, name=boxes[-1].name or None)
    if searches:
        # The search with the least in it is the likeliest to be the site's main one, as it first comes up.
        unneeded = [_removable_parts(step, defaults) + _optional_unknown_parts(step, searches) for step in searches]
        plainest, dispensable = min(
            reversed(list(zip(searches, unneeded, strict=True))),
            key=lambda it: (len(_chosen_parts(it[0], defaults)), len(it[0].parsed.page_path), len(it[1])),
        )
        notes.search = notes.search or Via()
        notes.search.param = plainest.parsed.search.param if plainest.parsed.search else None
        notes.search_url = search_url_template(url_without_parts(plainest.parsed, dispensable), notes.search.param)
    notes.list_url = _find_list_url(visits, defaults)
    latest = sorted(labels.latest_uses.values(), key=lambda pick: pick.event.time)[-MAX_CHOICES:]
    for pick in latest:
        choice = labels.choice(pick.choice_id)
        choice.default = pick.choice_id in defaults or bool(pick.part and pick.part.neutral and not pick.control)
        notes.choices.append(choice)
    return notes


def _chosen_parts(step: PageView, defaults: set[ChoiceId]) -> list[UrlPart]:
    return [part for part in step.parsed.choices if not part.neutral and choice_id_of(part) not in defaults]


def _removable_parts(step: PageView, defaults: set[ChoiceId]) -> list[UrlPart]:
    noise = [p for p in step.parsed.parts if p.use == "tracking" or (p.use == "paging" and p.raw not in ("0", "1"))]
    return _chosen_parts(step, defaults) + noise


def _optional_unknown_parts(step: PageView, searches: Sequence[PageView]) -> list[UrlPart]:
    """The unknown parts that the site does not need: it has answered a search on this page without them."""
    others = [
        it for it in searches if it.parsed.page_path == step.parsed.page_path and it.search_text != step.search_text
    ]
    unknown = {(part.param, part.raw): part for part in step.parsed.parts if part.use == "unsure"}
    always = set(unknown).intersection(*({(it.param, it.raw) for it in other.parsed.parts} for other in others))
    return [part for pair, part in unknown.items() if not others or pair not in always]


def _find_list_url(visits: Sequence[Sequence[PageView]], defaults: set[ChoiceId]) -> str | None:
    """A page that is only ever seen as the answer to a search is no list to begin on."""
    pages = [{step.parsed.page_path for step in steps if _chosen_parts(step, defaults)} for steps in visits]
    for page, times in Counter(page for each in pages for page in each).most_common(1):
        bare = [step for steps in visits for step in steps if step.parsed.page_path == page and not step.search_text]
        # One path may serve a form and its results, told apart by a parameter that only the form has.
        known = {part.param for step in bare if _chosen_parts(step, defaults) for part in step.parsed.parts}
        bare = [step for step in bare if not known or known.issuperset(part.param for part in step.parsed.parts)]
        if bare and times >= max(MIN_SUPPORT, MIN_SHARE * sum(map(bool, pages))):
            # A list that is given one filter drops those that it would have set by itself, such as "not closed".
            plainest = min(
                reversed(bare), key=lambda step: (-_count_default_filters(step, defaults), len(step.parsed.parts))
            )
            dispensable = _removable_parts(plainest, defaults)
            return url_without_parts(
                plainest.parsed, [p for p in dispensable if p.use != "paging" or "size" not in p.key]
            )
    return None


def _count_default_filters(step: PageView, defaults: set[ChoiceId]) -> int:
    filters = (part for part in step.unfiltered.choices if part.use == "filter" and not part.neutral)
    return sum(choice_id_of(part) in defaults or part not in step.parsed.choices for part in filters)


def _find_home_page(site: str, firsts: Sequence[PageView], defaults: set[ChoiceId]) -> tuple[str, str | None]:
    """The page that segments most often begin on. One that began a single segment is just a page."""
    if not firsts:
        return f"https://{site}/", None
    plain = [step for step in firsts if not step.search_text]
    urls = [
        url_without_parts(step.parsed, _removable_parts(step, defaults)) if step.parsed.parts else step.event.url
        for step in plain
    ]
    for url, times in Counter(reversed(urls)).most_common(1):
        if url and (times > 1 or len(plain[urls.index(url)].parsed.page_path) <= 1):
            return url, plain[urls.index(url)].event.title
    return f"{firsts[-1].parsed.split_url.origin}/", None
