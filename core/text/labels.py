"""Takes apart what a site adds to a name: its own name in a page title, and the count beside a control's label.

The checker strips counts with a pattern of its own, since it shares no matcher with a policy.
"""

import re

from asusual.core.text.strings import collapse_whitespace

_TITLE_MARKS = "|-–—·•»"

_BRACKETED_COUNT = r"[(\[]\s*\d[\d,.]*[kK+]?\s*[)\]]"  # "(12)", "[1.2k]", "(9+)"
_ENDS_IN_BRACKETED_COUNT = re.compile(r"\s*[(\[]\d[\d,. ]*[kK+]?(?: \w+)?[)\]]$")
_ENDS_IN_COUNT = re.compile(rf"\s*(?:{_BRACKETED_COUNT}|(?:×|\bx)\s*\d+|(?<=\s)\d[\d,]*)\s*$")

_BADGE = r"\d[\d,.]*\+?"  # "3", "1,200", "99+"
_BADGE_AFTER_NAME = re.compile(rf"{_BRACKETED_COUNT}|(?<=\D)\s{_BADGE}$")
_BADGE_BEFORE_NAME = re.compile(rf"^{_BADGE}\s")


def split_title(title: str, *, marks: str = _TITLE_MARKS, at_colon: bool = False) -> list[str]:
    """Splits a page title at its separators: "Kettles | Acme Shop" gives "Kettles" and "Acme Shop".

    A mark separates only with space around it, so "e-mail" stays whole. `at_colon` also splits "Acme: Kettles".
    The result has at least one piece. Callers whose pieces end up in stored ids or index terms fix their own `marks`.
    """
    separator = rf"\s+[{re.escape(marks)}]+(?:\s+|$)"
    if at_colon:
        separator += r"|:\s+"
    return [piece for piece in re.split(separator, title) if piece] or [title]


def strip_bracketed_count(label: str) -> str:
    """Turns "Oak (12)" and "Oak (12 items)" into "Oak", but leaves "Size 12". The ids of habits depend on this."""
    return _ENDS_IN_BRACKETED_COUNT.sub("", label)


def strip_trailing_count(label: str) -> str:
    """Turns "Oak (12)", "Oak 12" and "Oak ×12" into "Oak". A label that is only a count stays as it is.

    A bare number may belong to the name, as in "Size 12", so callers should try the whole label too.
    """
    return _ENDS_IN_COUNT.sub("", label).strip() or label


def strip_badges(name: str, *, leading: bool = False) -> str:
    """Removes the counts that change while a control stays the same, as in "Cart (3) total" or "Inbox 99+".

    `leading` also turns "2 Comments" into "Comments", at the price of confusing "3 stars" with "4 stars".
    """
    if leading:
        name = _BADGE_BEFORE_NAME.sub("", name)
    return collapse_whitespace(_BADGE_AFTER_NAME.sub(" ", name))
