"""The things of the request's kind that the user bought, and their favourites among the works on its subject."""

from asusual.core.constraints import Evidence, Request
from asusual.core.habits import Habit
from asusual.core.history import History
from asusual.memory.habits.orders import favourites, is_of_things, kept_things
from asusual.memory.things.kinds import products_like, works_like
from asusual.nodes.common.habits import from_habit
from asusual.nodes.common.vetoes import is_vetoed
from asusual.tools.embedder import Embedder

LATEST_THINGS = 10_000
MOST_SAME, MOST_PERHAPS = 40, 12


def add_things(evidence: Evidence, request: Request, subject: str, history: History, embedder: Embedder) -> None:
    if not (things := history.things(LATEST_THINGS)):
        return
    # A model that reads another language than the rules do gives its subject in a search.
    subject = next((each.text for each in reversed(request.searches) if each.text), subject)
    same, perhaps = products_like(subject, things, embedder)
    evidence.things = sorted([*same[-MOST_SAME:], *perhaps[-MOST_PERHAPS:]], key=lambda event: event.time)
    works = works_like(subject, kept_things(things), evidence.events, embedder)
    site = next((notes.site for notes in evidence.sites), None)
    # The channel watched most is not the one watched most for cooking, so favourites are counted again.
    others = [habit for habit in evidence.habits if not _is_favourite(habit)]
    counted = favourites(site, works) if site else []
    evidence.habits = others + [it for it in counted if not is_vetoed(from_habit(it, hard=True), others)]


def _is_favourite(habit: Habit) -> bool:
    return is_of_things(habit) and habit.scope == "site" and habit.enabled
