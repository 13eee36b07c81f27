"""Labels an opaque code with the text of the link or option that sets it on a page."""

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
    """Returns labels for the `wanted` codes. A code that is set by differently named controls gets none.

    `choices` are all the codes that the site is known to accept.
    """
    current = parse_url(page.url)
    elements = [element for element in page.elements if element.item is None and element.region != "advert"]
    effects = [
        (changed, control)
        for element in elements
        for changed, control in _codes_set_by(element, page.url, current, wanted)
        if changed & choices
    ]
    setters = Counter(code for changed, _ in effects for code in changed)
    controls_by_code: defaultdict[OpaqueCode, list[tuple[int, ControlUse]]] = defaultdict(list)
    for changed, control in effects:
        # A control stands for the code that the fewest other controls set. Its other codes are side effects.
        code, *others = sorted(changed & choices, key=setters.__getitem__)
        if code in wanted and all(setters[other] > setters[code] for other in others) and _has_usable_label(control):
            controls_by_code[code].append((len(changed), control))
    labels = []
    for (param, raw), controls in controls_by_code.items():
        # The control that changes the fewest codes is the one meant for this code.
        least = min(size for size, _ in controls)
        best = [control.without_count(raw) for size, control in controls if size == least]
        if len({split_words(control.label) for control in best}) == 1:
            labels.append(_build_label(param, raw, best[0]))
    return labels


def _codes_set_by(
    element: Element, url: str, current: ParsedUrl, wanted: set[OpaqueCode]
) -> Iterator[tuple[set[OpaqueCode], ControlUse]]:
    """Yields, for each way to use the element, the codes that it would set."""
    current_codes = _codes_in_url(current)
    if element.href and (linked := _codes_of_link(element.href, url, current)) is not None:
        # The link of a ticked filter removes its code instead of adding it.
        yield current_codes - linked if element.checked else linked - current_codes, _as_control_use(element)
    elif element.input_type in ("checkbox", "radio"):
        yield (
            {code for code in wanted if all(contains_phrase(element.hint, text) for text in code)},
            _as_control_use(element),
        )
    for option in element.options:
        if option.value.startswith(("?", "/", "http")):
            linked = _codes_of_link(option.value, url, current) or set()
            changed = linked & wanted if option.selected else linked - current_codes
        else:
            changed = {
                (param, raw) for param, raw in wanted if raw == option.value and contains_phrase(element.hint, param)
            }
        yield changed, _as_control_use(element, option.label)


def _codes_of_link(href: str, url: str, current: ParsedUrl) -> set[OpaqueCode] | None:
    """Returns the codes in a link's URL, or None if it leads to another page."""
    try:
        link_url = urljoin(url, href)
    except ValueError:
        return None
    if site_of(link_url) != site_of(url) or (linked := parse_url(link_url)).page_path != current.page_path:
        return None
    return _codes_in_url(linked)


def _codes_in_url(parsed: ParsedUrl) -> set[OpaqueCode]:
    return {(strip_param_index(part.param), part.raw) for part in parsed.parts}


def _as_control_use(element: Element, option: str | None = None) -> ControlUse:
    action = "click" if option is None else "select"
    return ControlUse.from_event(Event(time=datetime.now(UTC), action=action, target=element.target, value=option))


def _has_usable_label(control: ControlUse) -> bool:
    return 0 < len(split_words(control.label)) <= MAX_LABEL_WORDS and not (control.is_plumbing or control.is_undo)


def _build_label(param: str, raw: str, control: ControlUse) -> CodeLabel:
    kind, key, _, _ = control.infer_choice()
    is_informative = kind == "sort" or not control.has_generic_heading
    return CodeLabel(
        param=param,
        raw=raw,
        source="site",
        label=control.label,
        kind=kind if is_informative else None,
        key=key if is_informative else None,
        control=control.to_via(),
    )
