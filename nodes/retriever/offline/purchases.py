"""Finds the user's purchases of the requested kind of product, and their favourite creators on the subject."""

from collections.abc import Sequence

from asusual.core.constraints import Evidence, Request
from asusual.core.events import Event
from asusual.core.habits import Habit
from asusual.core.text.matching import singular_words, singularise
from asusual.memory.habits.purchases import chosen_item_events, learn_favourites
from asusual.memory.things.matching import CREATOR_ATTRIBUTES, find_media_on_subject, find_similar_products
from asusual.nodes.common.disabled_habits import repeats_disabled_habit
from asusual.nodes.common.habits import constraint_from_habit
from asusual.nodes.parsing.request import ParsedRequest
from asusual.tools.embedder import Embedder

MAX_SAME_KIND_PRODUCTS = 40
MAX_SIMILAR_PRODUCTS = 12


def add_purchases_and_favourites(
    evidence: Evidence, request: Request, parsed: ParsedRequest, things: Sequence[Event], embedder: Embedder
) -> None:
    """Sets `evidence.things` and, if a site is known, `evidence.favourites`."""
    if not things:
        return
    # Where the rules misread the subject, as they do in other languages, a model's search supplies it.
    subjects = [parsed.intent.subject, *(search.text for search in request.searches if search.text)]
    products: dict[str, Event] = {}
    for subject in subjects:
        same_kind, similar = find_similar_products(subject, things, embedder)
        for event in (*same_kind[-MAX_SAME_KIND_PRODUCTS:], *similar[-MAX_SIMILAR_PRODUCTS:]):
            products[event.id] = event
    evidence.things = sorted(products.values(), key=lambda event: event.time)
    if evidence.sites:
        evidence.favourites = _favourites_on_subject(subjects[-1], parsed, evidence, things, embedder)


def _favourites_on_subject(
    subject: str, parsed: ParsedRequest, evidence: Evidence, things: Sequence[Event], embedder: Embedder
) -> list[Habit]:
    """Counts the favourites on the likeliest site again, among the media on this subject only.

    The channel that the user watches most need not be the one that they watch most for cooking.
    """
    creator_words = set(map(singularise, CREATOR_ATTRIBUTES))
    creator_slots = [slot.name for slot in parsed.slots if creator_words.intersection(singular_words(slot.name))]
    topic = " ".join([subject, *creator_slots])
    media = find_media_on_subject(topic, chosen_item_events(things), evidence.events, embedder)
    return [
        habit
        for habit in learn_favourites(evidence.sites[0].site, media)
        if not repeats_disabled_habit(constraint_from_habit(habit, hard=True), evidence.habits)
    ]
