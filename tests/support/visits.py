"""Small histories of visits: a start time, then the pages seen a minute apart."""

from datetime import UTC, datetime, timedelta
from urllib.parse import quote_plus

from asusual.core.events import Event, Target


def visits(start, *pages, zone=UTC):
    """A page is `(url, title)`, or `(url, title, name of a button that was clicked there)`."""
    time, events = datetime.fromisoformat(start).replace(tzinfo=zone) + timedelta(seconds=7), []
    for url, title, *buttons in pages:
        events.append(Event(time=time, action="visit", url=url, title=title))
        for button in buttons:
            target = Target(role="button", name=button)
            events.append(Event(time=time + timedelta(seconds=9), action="click", url=url, title=title, target=target))
        time += timedelta(minutes=1)
    return events


def results(query, more="", site="wares.example"):
    return f"https://{site}/find?q={quote_plus(query)}{more}", f"{query} | Wares"


def item(name, *buttons, site="wares.example"):
    return f"https://{site}/p/{name.lower().replace(' ', '-')}", f"{name} | Wares", *buttons


def shopping(site="wares.example", things=("lamp", "rug", "mirror", "clock", "vase"), month=3):
    """Enough searches, each sorted the same way, to make a habit."""
    return [
        event
        for day, thing in enumerate(things, 1)
        for event in visits(
            f"2025-{month:02}-{day * 3:02}T10:00",
            results(thing, site=site),
            results(thing, "&sort=price_asc", site=site),
            item(f"Plain Oak {thing.title()}", site=site),
        )
    ]
