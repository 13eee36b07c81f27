"""How long an event's fields may be. Every later step costs time and memory in step with their length."""

from asusual.core.events import Event, Target

# Web servers refuse longer addresses by default.
LONGEST_URL = 8192
# Chrome's own limit on a title.
LONGEST_TEXT = 4096
# A host name has at most 253 characters.
LONGEST_NAME = 300
MOST_ATTRIBUTES = 32

_LONGEST = {
    "url": LONGEST_URL,
    **dict.fromkeys(("title", "text", "value", "previous"), LONGEST_TEXT),
    **dict.fromkeys(("site", "currency", "origin", "order"), LONGEST_NAME),
}


def within_limits(event: Event) -> Event:
    """The same object if nothing had to be cut."""
    fields = vars(event)
    cut: dict[str, object] = {
        name: text[:longest] for name, longest in _LONGEST.items() if (text := fields[name]) and len(text) > longest
    }
    if target := event.target:
        short = {name: text and text[:LONGEST_TEXT] for name, text in vars(target).items()}
        if short != vars(target):
            cut["target"] = Target(**short)
    if event.attributes:
        first = list(event.attributes.items())[:MOST_ATTRIBUTES]
        attributes = {key[:LONGEST_NAME]: value[:LONGEST_NAME] for key, value in first}
        if attributes != event.attributes:
            cut["attributes"] = attributes
    return event.model_copy(update=cut) if cut else event
