"""Converts key names and chords to CDP key events."""

from asusual.tools.browser.cdp.channel import Json
from asusual.tools.browser.errors import ActionRefused

_KEY_CODES = {
    "Enter": 13,
    "Tab": 9,
    "Escape": 27,
    "Backspace": 8,
    "Delete": 46,
    "Space": 32,
    "PageUp": 33,
    "PageDown": 34,
    "End": 35,
    "Home": 36,
    "ArrowLeft": 37,
    "ArrowUp": 38,
    "ArrowRight": 39,
    "ArrowDown": 40,
}
_KEY_ALIASES = {
    spelling: name for name in _KEY_CODES for spelling in (name.lower(), name.lower().removeprefix("arrow"))
} | {
    "return": "Enter",
    "esc": "Escape",
    "del": "Delete",
    " ": "Space",
}
_KEY_TEXTS = {"Enter": "\r", "Space": " "}
_MODIFIER_BITS = {"alt": 1, "ctrl": 2, "control": 2, "meta": 4, "cmd": 4, "shift": 8}
_SHIFT_BIT = 8


def build_key_events(chord: str) -> list[Json]:
    """Returns the events that press and release a character, a named key or a chord such as `Shift+Tab`."""
    *modifier_names, key = [chord] if len(chord) == 1 else [part.strip() for part in chord.split("+")]
    name = _KEY_ALIASES.get(key.lower() if len(key) == 1 else key.lower().replace("_", "").replace(" ", ""))
    if (name is None and len(key) != 1) or any(modifier.lower() not in _MODIFIER_BITS for modifier in modifier_names):
        raise ActionRefused("no_such_option", f"{chord!r} is not a key, such as Enter, Escape or ArrowDown")
    modifiers = sum({_MODIFIER_BITS[modifier.lower()] for modifier in modifier_names})
    event: Json = {"key": key, "modifiers": modifiers}
    if name:
        event |= {"key": " " if name == "Space" else name, "code": name, "windowsVirtualKeyCode": _KEY_CODES[name]}
    elif key.isascii() and key.isalnum():
        code = f"Digit{key}" if key.isdigit() else f"Key{key.upper()}"
        event |= {"code": code, "windowsVirtualKeyCode": ord(key.upper())}
    text = _KEY_TEXTS.get(name, "") if name else key
    is_shortcut = modifiers & ~_SHIFT_BIT
    key_down = {"type": "keyDown", "text": text} if text and not is_shortcut else {"type": "rawKeyDown"}
    return [event | key_down, event | {"type": "keyUp"}]
