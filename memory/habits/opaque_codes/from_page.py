"""Finds on a page the link or option that sets a code, whose text is the code's label."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from urllib.parse import urljoin

from asusual.core.events import Event
from asusual.core.page import Element, Page
from asusual.core.text.matching import contains_phrase, split_words
from asusual.core.web.sites import site_of
from asusual.memory.habits.choices.controls import MAX_LABEL_WORDS, ControlUse
from asusual.memory.habits.opaque_codes.store import CodeLabel, OpaqueCode
from asusual.memory.urls.parsing import parse_url
from asusual.memory.urls.parts import ParsedUrl
from asusual.memory.urls.readable_values import strip_param_index


def find_code_labels(page: Page, wanted: set[OpaqueCode], choices: set[OpaqueCode]) -> list[CodeLabel]:
    """`choices` are all that the site is known to take. A code that differently named controls set gets no label."""
    here = parse_url(page.url)
    elements = [each for each in page.elements if each.item is None and each.region != "advert"]
    effects = [
        effect for each in elements for effect in _codes_set_by(each, page.url, here, wanted) if effect[0] & choices
    ]
    setters = Counter(code for changed, _ in effects for code in changed)
    found: defaultdict[OpaqueCode, list[tuple[int, ControlUse]]] = defaultdict(list)
    for changed, control in effects:
        # A control is for the choice that the fewest others make too. The rest come along with it.
        code, *others = sorted(changed & choices, key=setters.__getitem__)
        if code in wanted and all(setters[other] > setters[code] for other in others) and _has_usable_label(control):
            found[code].append((len(changed), control))
    labels = []
    for (param, raw), controls in found.items():
        # The control that changes least else is the one that is there for this code.
        least = min(size for size, _ in controls)
        own = [control.without_count(raw) for size, control in controls if size == least]
        if len({split_words(control.label) for control in own}) == 1:
            labels.append(_build_label(param, raw, own[0]))
    return labels


def _codes_set_by(
    element: Element, url: str, here: ParsedUrl, wanted: set[OpaqueCode]
) -> Iterator[tuple[set[OpaqueCode], ControlUse]]:
    """What each use of the element would set."""
    held = _codes_in_url(here)
    if element.href and (there := _codes_of_link(element.href, url, here)) is not None:
        # The link of a filter that is ticked takes it off again.
        yield held - there if element.checked else there - held, _as_control_use(element)
    elif element.input_type in ("checkbox", "radio"):
        yield (
            {code for code in wanted if all(contains_phrase(element.hint, text) for text in code)},
            _as_control_use(element),
        )
    for option in element.options:
        if option.value.startswith(("?", "/", "http")):
            there = _codes_of_link(option.value, url, here) or set()
            changed = there & wanted if option.selected else there - held
        else:
            changed = {
                (param, raw) for param, raw in wanted if raw == option.value and contains_phrase(element.hint, param)
            }
        yield changed, _as_control_use(element, option.label)


def _codes_of_link(href: str, url: str, here: ParsedUrl) -> set[OpaqueCode] | None:
    try:
        address = urljoin(url, href)
    except ValueError:
        return None
    if site_of(address) != site_of(url) or (there := parse_url(address)).page_path != here.page_path:
        return None
    return _codes_in_url(there)


def _codes_in_url(parsed: ParsedUrl) -> set[OpaqueCode]:
    return {(strip_param_index(part.param), part.raw) for part in parsed.parts}


def _as_control_use(element: Element, option: str | None = None) -> ControlUse:
    action = "click" if option is None else "select"
    return ControlUse.from_event(Event(time=datetime.now(UTC), action=action, target=element.target, value=option))


def _has_usable_label(control: ControlUse) -> bool:
    return 0 < len(split_words(control.label)) <= MAX_LABEL_WORDS and not (control.is_plumbing or control.is_undo)


def _build_label(param: str, raw: str, control: ControlUse) -> CodeLabel:
    kind, key, _, _ = control.infer_choice()
    is_told = kind == "sort" or not control.has_generic_heading
    return CodeLabel(
        param=param,
        raw=raw,
        source="site",
        label=control.label,
        kind=kind if is_told else None,
        key=key if is_told else None,
        control=control.to_via(),
    )
