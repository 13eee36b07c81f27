"""How long an event's fields may be. Every later step costs time and memory in step with their length."""

from asusual.core.events import Event, Target

# Web servers refuse longer addresses by default.
MAX_EVENT_URL_CHARS = 8192
# Chrome's own limit on a title.
MAX_EVENT_TEXT_CHARS = 4096
# A host name has at most 253 characters.
MAX_EVENT_NAME_CHARS = 300
MAX_EVENT_ATTRIBUTES = 32

_MAX_CHARS_BY_FIELD = {
    "url": MAX_EVENT_URL_CHARS,
    **dict.fromkeys(("title", "text", "value", "previous"), MAX_EVENT_TEXT_CHARS),
    **dict.fromkeys(("site", "currency", "origin", "order"), MAX_EVENT_NAME_CHARS),
}


def truncate_event(event: Event) -> Event:
    """The same object if nothing had to be cut."""
    fields = vars(event)
    cut: dict[str, object] = {
        name: text[:longest]
        for name, longest in _MAX_CHARS_BY_FIELD.items()
        if (text := fields[name]) and len(text) > longest
    }
    if target := event.target:
        short = {name: text and text[:MAX_EVENT_TEXT_CHARS] for name, text in vars(target).items()}
        if short != vars(target):
            cut["target"] = Target(**short)
    if event.attributes:
        first = list(event.attributes.items())[:MAX_EVENT_ATTRIBUTES]
        attributes = {key[:MAX_EVENT_NAME_CHARS]: value[:MAX_EVENT_NAME_CHARS] for key, value in first}
        if attributes != event.attributes:
            cut["attributes"] = attributes
    return event.model_copy(update=cut) if cut else event
