"""An event as the words that it gives as evidence."""

from asusual.core.events import Event


def passage(event: Event) -> str:
    name = event.target.name if event.target else None
    own = [event.text, name, event.value] if event.text or name or event.value else [event.title]
    if event.action in ("visit", "purchase", "book", "cancel"):
        own.insert(0, event.title)
    return ", ".join(dict.fromkeys(filter(None, own)))
