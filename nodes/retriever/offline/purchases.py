"""The things of the request's kind that the user bought, and their favourites among the works on its subject."""

from collections.abc import Sequence

from asusual.core.constraints import Evidence, Request
from asusual.core.events import Event
from asusual.core.text.matching import singular_words, singularise
from asusual.memory.habits.purchases import chosen_item_events, learn_favourites
from asusual.memory.things.matching import CREATOR_ATTRIBUTES, find_media_on_subject, find_similar_products
from asusual.nodes.common.disabled_habits import repeats_disabled_habit
from asusual.nodes.common.habits import constraint_from_habit
from asusual.nodes.parsing.request import ParsedRequest
from asusual.tools.embedder import Embedder

MAX_SAME_KIND_PRODUCTS, MAX_SIMILAR_PRODUCTS = 40, 12


def add_purchases_and_favourites(
    evidence: Evidence, request: Request, reading: ParsedRequest, things: Sequence[Event], embedder: Embedder
) -> None:
    if not things:
        return
    # A model gives the subject in a search where the rules misread it, as they do in another language.
    subjects = [reading.intent.subject, *(each.text for each in request.searches if each.text)]
    found = [find_similar_products(each, things, embedder) for each in subjects]
    products = {
        it.id: it
        for same, perhaps in found
        for it in (*same[-MAX_SAME_KIND_PRODUCTS:], *perhaps[-MAX_SIMILAR_PRODUCTS:])
    }
    evidence.things = sorted(products.values(), key=lambda event: event.time)
    # The channel watched most is not the one watched most for cooking.
    if evidence.sites:
        site = evidence.sites[0].site
        creators = [
            slot.name
            for slot in reading.slots
            if set(singular_words(slot.name)) & set(map(singularise, CREATOR_ATTRIBUTES))
        ]
        topic = " ".join([subjects[-1], *creators])
        counted = learn_favourites(
            site, find_media_on_subject(topic, chosen_item_events(things), evidence.events, embedder)
        )
        evidence.favourites = [
            it for it in counted if not repeats_disabled_habit(constraint_from_habit(it, hard=True), evidence.habits)
        ]
