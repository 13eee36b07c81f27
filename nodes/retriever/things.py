"""The things of the request's kind that the user bought, and their favourites among the works on its subject."""

from asusual.core.constraints import Evidence, Request
from asusual.core.history import History
from asusual.memory.habits.orders import favourites, kept_things
from asusual.memory.things.kinds import products_like, works_like
from asusual.nodes.common.habits import from_habit
from asusual.nodes.common.vetoes import is_vetoed
from asusual.tools.embedder import Embedder

LATEST_THINGS = 10_000
MOST_SAME, MOST_PERHAPS = 40, 12


def add_things(evidence: Evidence, request: Request, subject: str, history: History, embedder: Embedder) -> None:
    if not (things := history.things(LATEST_THINGS)):
        return
    # A model gives the subject in a search where the rules misread it, as they do in another language.
    subjects = [subject, *(each.text for each in request.searches if each.text)]
    found = [products_like(each, things, embedder) for each in subjects]
    products = {it.id: it for same, perhaps in found for it in (*same[-MOST_SAME:], *perhaps[-MOST_PERHAPS:])}
    evidence.things = sorted(products.values(), key=lambda event: event.time)
    # The channel watched most is not the one watched most for cooking.
    if evidence.sites:
        site = evidence.sites[0].site
        counted = favourites(site, works_like(subjects[-1], kept_things(things), evidence.events, embedder))
        evidence.favourites = [it for it in counted if not is_vetoed(from_habit(it, hard=True), evidence.habits)]
