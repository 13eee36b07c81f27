"""Text that is shown on a terminal or typed into one."""

import re
import shlex

from asusual.core.users import DEFAULT_USER

_CONTROL_CHARS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def sanitise(text: object) -> str:
    """Without the control characters by which a page's text could drive the terminal."""
    return _CONTROL_CHARS.sub("", str(text))


def format_user_flag(user: str) -> str:
    """What a suggested command needs in order to be about this user."""
    return "" if user == DEFAULT_USER else f" --user {shlex.quote(user)}"
