"""What the history teaches about working a site: where to begin, how to search, and the choices that it takes."""

from collections import Counter
from collections.abc import Sequence

from asusual.core.events import Event
from asusual.core.habits import SiteNotes, Via
from asusual.memory.habits.controls import Control
from asusual.memory.habits.labels import Labels
from asusual.memory.habits.steps import Step, Token, token
from asusual.memory.habits.tally import MIN_SHARE, MIN_SUPPORT
from asusual.memory.urls.parts import Part
from asusual.memory.urls.write import remove, search_template

# Far more than a site has controls; the rest are values typed once.
MAX_CHOICES = 300
# Only the latest searches show how the site spells one today.
RECENT_SEARCHES = 20


def notes_of(
    site: str, events: Sequence[Event], trails: Sequence[Sequence[Step | Control]], labels: Labels, defaults: set[Token]
) -> SiteNotes:
    visits = [[item for item in trail if isinstance(item, Step)] for trail in trails]
    home_url, title = _home(site, [steps[0] for steps in visits if steps], defaults)
    notes = SiteNotes(site=site, home_url=home_url, title=title, events=len(events))
    notes.last_seen = max((event.time for event in events), default=None)
    searches = [step for steps in visits for step in steps if step.search][-RECENT_SEARCHES:]
    boxes = [item for trail in trails for item in trail if isinstance(item, Control) and item.searches]
    boxes += [step.search_box for steps in visits for step in steps if step.search_box]
    if boxes:
        notes.search = Via(role=boxes[-1].role or None, name=boxes[-1].name or None)
    if searches:
        # The search with the least in it is the likeliest to be the site's main one, as it first comes up.
        unneeded = [_dispensable(step, defaults) + _varying(step, searches) for step in searches]
        plainest, dispensable = min(
            reversed(list(zip(searches, unneeded, strict=True))),
            key=lambda it: (len(_chosen(it[0], defaults)), len(it[0].parsed.page), len(it[1])),
        )
        notes.search = notes.search or Via()
        notes.search.param = plainest.parsed.search.param if plainest.parsed.search else None
        notes.search_url = search_template(remove(plainest.parsed, dispensable), notes.search.param)
    notes.list_url = _usual_list(visits, defaults)
    latest = sorted(labels.best.values(), key=lambda pick: pick.event.time)[-MAX_CHOICES:]
    for pick in latest:
        choice = labels.choice(pick.token)
        choice.default = pick.token in defaults or bool(pick.part and pick.part.neutral and not pick.control)
        notes.choices.append(choice)
    return notes


def _chosen(step: Step, defaults: set[Token]) -> list[Part]:
    return [part for part in step.parsed.choices if not part.neutral and token(part) not in defaults]


def _dispensable(step: Step, defaults: set[Token]) -> list[Part]:
    noise = [p for p in step.parsed.parts if p.use == "tracking" or (p.use == "paging" and p.raw not in ("0", "1"))]
    return _chosen(step, defaults) + noise


def _varying(step: Step, searches: Sequence[Step]) -> list[Part]:
    """The unknown parts that the site does not need: it has answered a search on this page without them."""
    others = [it for it in searches if it.parsed.page == step.parsed.page and it.search != step.search]
    unknown = {(part.param, part.raw): part for part in step.parsed.parts if part.use == "unsure"}
    always = set(unknown).intersection(*({(it.param, it.raw) for it in other.parsed.parts} for other in others))
    return [part for pair, part in unknown.items() if not others or pair not in always]


def _usual_list(visits: Sequence[Sequence[Step]], defaults: set[Token]) -> str | None:
    """A page that is only ever seen as the answer to a search is no list to begin on."""
    pages = [{step.parsed.page for step in steps if _chosen(step, defaults)} for steps in visits]
    for page, times in Counter(page for each in pages for page in each).most_common(1):
        bare = [step for steps in visits for step in steps if step.parsed.page == page and not step.search]
        # One path may serve a form and its results, told apart by a parameter that only the form has.
        known = {part.param for step in bare if _chosen(step, defaults) for part in step.parsed.parts}
        bare = [step for step in bare if not known or known.issuperset(part.param for part in step.parsed.parts)]
        if bare and times >= max(MIN_SUPPORT, MIN_SHARE * sum(map(bool, pages))):
            # A list that is given one filter drops those that it would have set by itself, such as "not closed".
            plainest = min(reversed(bare), key=lambda step: (-_preset(step, defaults), len(step.parsed.parts)))
            dispensable = _dispensable(plainest, defaults)
            return remove(plainest.parsed, [p for p in dispensable if p.use != "paging" or "size" not in p.key])
    return None


def _preset(step: Step, defaults: set[Token]) -> int:
    filters = (part for part in step.written.choices if part.use == "filter" and not part.neutral)
    return sum(token(part) in defaults or part not in step.parsed.choices for part in filters)


def _home(site: str, firsts: Sequence[Step], defaults: set[Token]) -> tuple[str, str | None]:
    """The page that segments most often begin on. One that began a single segment is just a page."""
    if not firsts:
        return f"https://{site}/", None
    plain = [step for step in firsts if not step.search]
    urls = [
        remove(step.parsed, _dispensable(step, defaults)) if step.parsed.parts else step.event.url for step in plain
    ]
    for url, times in Counter(reversed(urls)).most_common(1):
        if url and (times > 1 or len(plain[urls.index(url)].parsed.page) <= 1):
            return url, plain[urls.index(url)].event.title
    return f"{firsts[-1].parsed.address.origin}/", None
