"""The things of the request's kind that the user bought, and their favourites among the works on its subject."""

from collections.abc import Sequence

from asusual.core.constraints import Evidence, Request
from asusual.core.events import Event
from asusual.core.text import singular, stems
from asusual.memory.habits.orders import favourites, kept_things
from asusual.memory.things.kinds import CREATORS, products_like, works_like
from asusual.nodes.common.habits import from_habit
from asusual.nodes.common.vetoes import is_vetoed
from asusual.nodes.reading.read import Reading
from asusual.tools.embedder import Embedder

MOST_SAME, MOST_PERHAPS = 40, 12


def add_things(
    evidence: Evidence, request: Request, reading: Reading, things: Sequence[Event], embedder: Embedder
) -> None:
    if not things:
        return
    # A model gives the subject in a search where the rules misread it, as they do in another language.
    subjects = [reading.intent.subject, *(each.text for each in request.searches if each.text)]
    found = [products_like(each, things, embedder) for each in subjects]
    products = {it.id: it for same, perhaps in found for it in (*same[-MOST_SAME:], *perhaps[-MOST_PERHAPS:])}
    evidence.things = sorted(products.values(), key=lambda event: event.time)
    # The channel watched most is not the one watched most for cooking.
    if evidence.sites:
        site = evidence.sites[0].site
        creators = [slot.name for slot in reading.slots if set(stems(slot.name)) & set(map(singular, CREATORS))]
        topic = " ".join([subjects[-1], *creators])
        counted = favourites(site, works_like(topic, kept_things(things), evidence.events, embedder))
        evidence.favourites = [it for it in counted if not is_vetoed(from_habit(it, hard=True), evidence.habits)]
