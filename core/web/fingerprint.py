"""Digests of pages that ignore what changes by itself: clocks, viewer counts, adverts and tracking parameters.

Steps and skills store fingerprints, so a change to what goes into one stops saved skills from matching their pages.
"""

import hashlib
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from asusual.core.execution import Step
from asusual.core.page import Element, Page
from asusual.core.text.matching import split_words
from asusual.core.vocabulary import word_list

_TIME_UNIT = r"(?:ms|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)"
_DURATION = rf"(?:(?:\d[\d.,]*|\ban?|\ba few) ?{_TIME_UNIT}\b[ ,]*)+"
# Matches "14:05", "3 minutes ago", "took 0.2 s", a Unix timestamp and "12 people".
_VOLATILE_TEXT = re.compile(
    r"\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m\b)?"
    rf"|{_DURATION}(?:ago|left|remaining)|\b(?:in|within|took) {_DURATION}|\bjust now|\b\d[\d.,]* ?(?:ms|seconds?)\b"
    r"|\b\d{10,13}\b|\b\d[\d,]* (?:people|users?|others|visitors?|viewing|watching|online|views)\b",
    re.IGNORECASE,
)
_CACHE_SIZE = 20_000  # lines and names; a step changes few of them, and its pages are compared several times
# The separator after the label in "Ad: ...", "Sponsored · ..." or "Promoted by ...".
_LABEL_END = re.compile(r"\s*[:·|•–—]\s*|\s+-\s+|\s+by\s+")
_MAX_LABEL_CHARS = 24  # enough for an advert label and its separator


def page_fingerprint(page: Page) -> str:
    """Returns a digest of the page's URL and content, which stays the same until something that matters changes."""
    return _digest((normalise_url(page.url), content_fingerprint(page)))


def stable_fingerprint(page: Page, steps: Sequence[Step], fingerprint: str | None = None) -> str:
    """Returns the page's fingerprint without the messages that the steps' changes brought up, or their buttons.

    Such messages fade after a while. Pass `fingerprint` if `page_fingerprint(page)` is known, to save computing it.
    """
    appeared = [line for step in steps if step.writes or step.stored for line in step.appeared]
    messages = {alert for alert in page.alerts if any(alert in line for line in appeared)}
    if not messages:
        return fingerprint or page_fingerprint(page)
    lines = [line.parts for line in page.outline if messages.intersection(str(part).strip() for part in line.parts)]
    buttons = {part for parts in lines for part in parts if isinstance(part, int)}
    elements = [element for element in page.elements if element.id not in buttons]
    any_message = "|".join(map(re.escape, messages))
    # Removes the line of each message, and a following line of symbols such as the "×" that closes it.
    text = re.sub(rf"^\W*?(?:{any_message})\W*?$(?:\n[^\w\n]+$)?", "", page.text, flags=re.MULTILINE)
    alerts = [alert for alert in page.alerts if alert not in messages]
    return page_fingerprint(page.model_copy(update={"alerts": alerts, "elements": elements, "text": text}))


def normalise_url(url: str) -> str:
    """Returns a form of the URL for comparing, not for opening.

    "https://www.Shop.example/a/?q=x&b=1&utm_source=y" becomes "shop.example/a?b=1&q=x".
    """
    try:
        parts = urlsplit(url)
    except ValueError:
        return url
    pairs = sorted(pair for pair in parse_qsl(parts.query) if not _is_tracking_parameter(pair[0]))
    host_and_path = f"{parts.netloc.lower().removeprefix('www.')}{unquote(parts.path).rstrip('/')}"
    return f"{host_and_path}?{urlencode(pairs)}#{unquote(parts.fragment)}".rstrip("#").rstrip("?")


def content_fingerprint(page: Page) -> str:
    """Returns a digest of what the page shows, whatever its URL."""
    adverts = [
        element
        for element in page.elements
        if _is_advert(element.role, element.name, element.group, element.hint, element.region)
    ]
    advert_ids = {element.id for element in adverts}
    controls = [element for element in page.elements if element.id not in advert_ids]
    prose = _text_digest(page.text, frozenset(element.name for element in adverts))
    names = "\n".join([_strip_volatile_text(element.name) for element in controls])
    items = [(item.title, item.price) for item in page.items if not _has_advert_label(item.title)]
    states = [
        (index, state) for index, state in enumerate(map(_element_state, controls)) if state != _DEFAULT_ELEMENT_STATE
    ]
    title_and_alerts = [_strip_volatile_text(text) for text in (page.title, *page.alerts)]
    return _digest((page.error, title_and_alerts, prose, names, items, states))


@lru_cache(maxsize=8)
def _text_digest(text: str, advert_names: frozenset[str]) -> str:
    return _digest("\n".join(map(_strip_volatile_text, _lines_without_adverts(text, advert_names))))


@lru_cache(maxsize=_CACHE_SIZE)
def _strip_volatile_text(text: str) -> str:
    return _VOLATILE_TEXT.sub("", text)


def _element_state(element: Element) -> tuple[object, ...]:
    chosen = [option.label for option in element.options if option.selected] if element.options else None
    flags = element.checked, element.current, element.expanded, element.disabled, element.hidden
    return element.value, chosen, flags, element.marks


_DEFAULT_ELEMENT_STATE = _element_state(Element(id=0, role="link"))


def _lines_without_adverts(text: str, advert_names: frozenset[str]) -> Iterator[str]:
    """Yields the lines that are not an advert's link, an advert label, or the line below a bare label."""
    under_label, labels = False, word_list("adverts.labels")
    for line in filter(None, map(str.strip, text.splitlines())):
        if not (under_label or line in advert_names or _has_advert_label(line)):
            yield line
        under_label = line.casefold() in labels


@lru_cache(maxsize=_CACHE_SIZE)
def _has_advert_label(text: str) -> bool:
    """Returns True for "Sponsored" or "Ad: ...", but not for "Ad blockers compared"."""
    start = text[:_MAX_LABEL_CHARS].casefold()
    labels = word_list("adverts.labels")
    return start.startswith(labels) and _LABEL_END.split(start, maxsplit=1)[0] in labels


@lru_cache(maxsize=_CACHE_SIZE)
def _is_advert(role: str, name: str, group: str | None, hint: str, region: str | None) -> bool:
    hinted = not set(split_words(hint)).isdisjoint(word_list("adverts.hints"))
    labelled = _has_advert_label(name) or _has_advert_label(group or "")
    return region == "advert" or (role == "link" and (hinted or labelled))


def _is_tracking_parameter(parameter: str) -> bool:
    return parameter == "_" or parameter.lower().split("_")[0] in word_list("url.tracking.volatile")


def _digest(value: object) -> str:
    return hashlib.blake2b(ascii(value).encode(), digest_size=8).hexdigest()
