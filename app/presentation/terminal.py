"""Helpers for text that is printed to a terminal."""

import re
import shlex

from asusual.core.users import DEFAULT_USER

_CONTROL_CHARS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def sanitise(text: object) -> str:
    """Removes control and text-direction characters, with which text from a web page could manipulate the terminal."""
    return _CONTROL_CHARS.sub("", str(text))


def format_user_flag(user: str) -> str:
    """Returns the " --user NAME" to append to a suggested command, or "" for the default user."""
    return "" if user == DEFAULT_USER else f" --user {shlex.quote(user)}"
