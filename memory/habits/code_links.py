"""Finds on a page the link or option that sets a code, whose text is the code's label."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from urllib.parse import urljoin

from asusual.core.events import Event
from asusual.core.page import Element, Page
from asusual.core.sites import site_of
from asusual.core.text import mentions, words
from asusual.memory.habits.codes import Code, CodeLabel
from asusual.memory.habits.controls import MAX_LABEL_WORDS, Control
from asusual.memory.urls.parts import Parsed
from asusual.memory.urls.read import parse
from asusual.memory.urls.values import unindexed


def labels_on(page: Page, wanted: set[Code], choices: set[Code]) -> list[CodeLabel]:
    """`choices` are all that the site is known to take. A code that differently named controls set gets no label."""
    here = parse(page.url)
    elements = [each for each in page.elements if each.item is None and each.region != "advert"]
    effects = [effect for each in elements for effect in _effects(each, page.url, here, wanted) if effect[0] & choices]
    setters = Counter(code for changed, _ in effects for code in changed)
    found: defaultdict[Code, list[tuple[int, Control]]] = defaultdict(list)
    for changed, control in effects:
        # A control is for the choice that the fewest others make too. The rest come along with it.
        code, *others = sorted(changed & choices, key=setters.__getitem__)
        if code in wanted and all(setters[other] > setters[code] for other in others) and _is_label(control):
            found[code].append((len(changed), control))
    labels = []
    for (param, raw), controls in found.items():
        # The control that changes least else is the one that is there for this code.
        least = min(size for size, _ in controls)
        own = [control.without_count(raw) for size, control in controls if size == least]
        if len({words(control.label) for control in own}) == 1:
            labels.append(_label(param, raw, own[0]))
    return labels


def _effects(element: Element, url: str, here: Parsed, wanted: set[Code]) -> Iterator[tuple[set[Code], Control]]:
    """What each use of the element would set."""
    held = _codes(here)
    if element.href and (there := _same_list(element.href, url, here)) is not None:
        # The link of a filter that is ticked takes it off again.
        yield held - there if element.checked else there - held, _control(element)
    elif element.input_type in ("checkbox", "radio"):
        yield {code for code in wanted if all(mentions(element.hint, text) for text in code)}, _control(element)
    for option in element.options:
        if option.value.startswith(("?", "/", "http")):
            there = _same_list(option.value, url, here) or set()
            changed = there & wanted if option.selected else there - held
        else:
            changed = {(param, raw) for param, raw in wanted if raw == option.value and mentions(element.hint, param)}
        yield changed, _control(element, option.label)


def _same_list(href: str, url: str, here: Parsed) -> set[Code] | None:
    try:
        address = urljoin(url, href)
    except ValueError:
        return None
    if site_of(address) != site_of(url) or (there := parse(address)).page != here.page:
        return None
    return _codes(there)


def _codes(parsed: Parsed) -> set[Code]:
    return {(unindexed(part.param), part.raw) for part in parsed.parts}


def _control(element: Element, option: str | None = None) -> Control:
    action = "click" if option is None else "select"
    return Control.of(Event(time=datetime.now(UTC), action=action, target=element.target, value=option))


def _is_label(control: Control) -> bool:
    return 0 < len(words(control.label)) <= MAX_LABEL_WORDS and not (control.plumbing or control.undoes)


def _label(param: str, raw: str, control: Control) -> CodeLabel:
    kind, key, _, _ = control.meaning()
    is_told = kind == "sort" or not control.generic
    return CodeLabel(
        param=param,
        raw=raw,
        source="site",
        label=control.label,
        kind=kind if is_told else None,
        key=key if is_told else None,
        control=control.via(),
    )
