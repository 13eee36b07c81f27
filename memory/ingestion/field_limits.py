"""Limits on the length of an event's fields, which bound the time and memory that later steps need."""

from asusual.core.events import Event, Target

# Web servers refuse longer URLs by default.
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
    """Returns a copy with overlong fields truncated, or the same object if none is too long."""
    fields = vars(event)
    changes: dict[str, object] = {
        name: text[:limit]
        for name, limit in _MAX_CHARS_BY_FIELD.items()
        if (text := fields[name]) and len(text) > limit
    }
    if target := event.target:
        target_fields = {name: text and text[:MAX_EVENT_TEXT_CHARS] for name, text in vars(target).items()}
        if target_fields != vars(target):
            changes["target"] = Target(**target_fields)
    if event.attributes:
        kept = list(event.attributes.items())[:MAX_EVENT_ATTRIBUTES]
        attributes = {key[:MAX_EVENT_NAME_CHARS]: value[:MAX_EVENT_NAME_CHARS] for key, value in kept}
        if attributes != event.attributes:
            changes["attributes"] = attributes
    return event.model_copy(update=changes) if changes else event
