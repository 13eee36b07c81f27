"""Keys, as CDP's input events."""

from asusual.tools.browser.refusal import Refusal
from asusual.tools.browser.wire import Json

_CODES = {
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
_NAMES = {spelling: name for name in _CODES for spelling in (name.lower(), name.lower().removeprefix("arrow"))} | {
    "return": "Enter",
    "esc": "Escape",
    "del": "Delete",
    " ": "Space",
}
_TEXTS = {"Enter": "\r", "Space": " "}
_MODIFIERS = {"alt": 1, "ctrl": 2, "control": 2, "meta": 4, "cmd": 4, "shift": 8}
_SHIFT = 8


def stroke(chord: str) -> list[Json]:
    """The events for pressing and releasing a character, a named key or a chord such as `Shift+Tab`."""
    *held, key = [chord] if len(chord) == 1 else [part.strip() for part in chord.split("+")]
    name = _NAMES.get(key.lower() if len(key) == 1 else key.lower().replace("_", "").replace(" ", ""))
    if (name is None and len(key) != 1) or any(each.lower() not in _MODIFIERS for each in held):
        raise Refusal("no_such_option", f"{chord!r} is not a key, such as Enter, Escape or ArrowDown")
    modifiers = sum({_MODIFIERS[each.lower()] for each in held})
    event: Json = {"key": key, "modifiers": modifiers}
    if name:
        event |= {"key": " " if name == "Space" else name, "code": name, "windowsVirtualKeyCode": _CODES[name]}
    elif key.isascii() and key.isalnum():
        code = f"Digit{key}" if key.isdigit() else f"Key{key.upper()}"
        event |= {"code": code, "windowsVirtualKeyCode": ord(key.upper())}
    text = "" if modifiers & ~_SHIFT else _TEXTS.get(name, "") if name else key
    return [event | ({"type": "keyDown", "text": text} if text else {"type": "rawKeyDown"}), event | {"type": "keyUp"}]
