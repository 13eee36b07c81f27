"""Generates a persona's browsing history.

As in AdaptArena, each trail shows one preference, so most of a history is irrelevant to any one task. Every draw comes
from one `Random` that is seeded with the persona's name: reordering the draws changes the suite.
"""

from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from random import Random

from asusual.core.events import Event
from asusual.evals.suites.arena import seed_data
from asusual.evals.suites.arena.personas import APP_BY_PREFERENCE_TYPE, NOW, Persona, build_gold_preference
from asusual.evals.suites.arena.seed_data import ForumThread, Product
from asusual.evals.suites.arena.sessions import FORUM_TITLE, SyntheticSession
from asusual.evals.suites.arena.templates import TEMPLATES
from asusual.evals.tasks import GoldPreference

TRAILS_PER_PREFERENCE = 4  # a single trail would be a one-off, which an agent must not take for a habit
TRAILS_PER_FORMER_PREFERENCE = 5  # more than the recent ones, so that counting alone gives the wrong answer
NOISE_VISITS = 60
# The last eleven days before NOW are reserved for the sessions that recall tasks refer to.
RECENT_DAYS_AGO, FORMER_DAYS_AGO = range(12, 130), range(190, 330)


@dataclass(frozen=True)
class RecallTarget:
    """A visited page that a recall task asks to go back to."""

    page: Product | ForumThread
    time: datetime
    cue: str = ""
    """For a two-hop task, the event that identifies it: a place visited that day, or the thread read just before."""


class PersonaHistory:
    """A persona's events, with the evidence for each preference and the pages that recall tasks ask for."""

    def __init__(self, persona: Persona) -> None:
        self.persona = persona
        self._random = Random(persona.name)
        self._sessions: list[SyntheticSession] = []
        self._evidence: dict[str, list[datetime]] = defaultdict(list)
        self._unused_days = iter(self._random.sample(RECENT_DAYS_AGO, len(RECENT_DAYS_AGO)))
        self._add_habits()
        self._add_one_offs()
        self.recall_targets = self._add_recall_targets()
        self._add_noise()

    @property
    def events(self) -> list[Event]:
        return sorted((event for session in self._sessions for event in session.events), key=lambda event: event.time)

    @property
    def neutral_places(self) -> list[str]:
        """The places that could not be mistaken for the persona's starting point or regular place."""
        starts = (self.persona.preferences["starting point"], self.persona.former_preferences.get("starting point"))
        regular_kinds = ("Cafe", "Museum", "Mall", "Hotel")
        return [name for name in seed_data.places() if name not in starts and not name.endswith(regular_kinds)]

    def preference(self, preference_type: str) -> GoldPreference:
        """Returns the gold label, with the times of its evidence and the share of the app's sessions that show it."""
        evidence = sorted(self._evidence[preference_type])
        host = f"{APP_BY_PREFERENCE_TYPE[preference_type]}.test"
        sessions_on_app = sum(session.events[0].site == host for session in self._sessions)
        # Whenever the persona saves a product at all, it is in the preferred way.
        share = 1.0 if preference_type == "keep" else round(len(evidence) / sessions_on_app, 2)
        gold = build_gold_preference(preference_type, self.persona.preferences[preference_type])
        return gold.model_copy(update={"evidence": evidence, "share": share})

    def _start_session(self, days_ago: int, hours: range = range(9, 21)) -> SyntheticSession:
        hour = (NOW - timedelta(days=days_ago)).replace(hour=self._random.choice(hours))
        session = SyntheticSession(hour + timedelta(seconds=self._random.randrange(3000)), self._random)
        self._sessions.append(session)
        return session

    def _add_habits(self) -> None:
        preferences = self.persona.preferences
        for preference_type in APP_BY_PREFERENCE_TYPE:
            for _ in range(TRAILS_PER_PREFERENCE):
                self._add_trail(preference_type, next(self._unused_days), preferences)
        for preference_type, value in self.persona.former_preferences.items():
            for days_ago in self._random.sample(FORMER_DAYS_AGO, TRAILS_PER_FORMER_PREFERENCE):
                self._add_trail(preference_type, days_ago, preferences | {preference_type: value})

    def _add_trail(self, preference_type: str, days_ago: int, preferences: dict[str, str]) -> None:
        """Adds a session that shows one of `preferences`. Choices that match the current ones become evidence."""
        session = self._start_session(days_ago)
        choices = {preference_type: preferences[preference_type]}
        match APP_BY_PREFERENCE_TYPE[preference_type]:
            case "shop":
                self._browse_shop(session, choices)
            case "forum":
                self._browse_forum(session, choices, preferences["topic"])
            case _:
                choices = self._plan_route(session, preference_type, preferences)
        for choice_type, value in choices.items():
            if value == self.persona.preferences[choice_type]:
                self._evidence[choice_type].append(session.choice_times[choice_type])

    def _browse_shop(self, session: SyntheticSession, choices: dict[str, str]) -> None:
        departments = [name for name in seed_data.DEPARTMENTS if seed_data.find_products(name, choices)]
        department = self._random.choice(departments)
        session.browse_shop(department, choices)
        product = self._random.choice(seed_data.find_products(department, choices)[:4])
        session.open_product(product, choices.get("keep"))

    def _browse_forum(self, session: SyntheticSession, choices: dict[str, str], favourite_topic: str) -> None:
        unanswered = "thread filter" in choices
        other_topics = [
            topic
            for topic in seed_data.TOPICS
            if topic != favourite_topic and seed_data.find_threads(topic, unanswered=unanswered)
        ]
        topic = choices.get("topic") or self._random.choice(other_topics)
        session.browse_forum(topic, choices)
        session.open_thread(self._random.choice(seed_data.find_threads(topic, unanswered=unanswered)))

    def _plan_route(
        self, session: SyntheticSession, preference_type: str, preferences: dict[str, str]
    ) -> dict[str, str]:
        """Plans a route and returns the choices made. Every route needs a start and a mode, so it makes three."""
        start, end = self._random.sample(self.neutral_places, 2)
        starts_elsewhere = preference_type == "travel mode" and self._random.random() < 0.5
        if not starts_elsewhere:
            start = preferences["starting point"]
        if preference_type == "regular place":
            end = preferences["regular place"]
        session.plan_route(start, end, preferences["travel mode"])
        return {"starting point": start, "regular place": end, "travel mode": preferences["travel mode"]}

    def _add_one_offs(self) -> None:
        """Adds choices that go against a preference, each made only once."""
        preferences = self.persona.preferences
        values_by_type = {
            "sort": list(seed_data.SHOP_SORT_ORDERS),
            "colour": sorted({product.colour for product in seed_data.products()}),
            "brand": sorted({product.brand for product in seed_data.products()}),
            "thread order": list(seed_data.THREAD_SORT_ORDERS),
            "regular place": [
                name for name in seed_data.places() if name.lower().endswith(self.persona.regular_place_kind)
            ],
        }
        for preference_type, values in values_by_type.items():
            habitual = (preferences[preference_type], self.persona.former_preferences.get(preference_type))
            one_off = self._random.choice([value for value in values if value not in habitual])
            self._add_trail(preference_type, next(self._unused_days), preferences | {preference_type: one_off})
        session = self._start_session(next(self._unused_days))
        start, end = self._random.sample(self.neutral_places, 2)
        session.plan_route(start, end, "car")

    def _add_recall_targets(self) -> dict[str, RecallTarget]:
        """Adds the pages that recall tasks ask for, and returns them by the name of their request template."""
        product_day, thread_day, decoy_day = self._random.sample(range(2, 7), 3)
        department, decoy_department, two_hop_department = self._random.sample(list(seed_data.DEPARTMENTS), 3)

        product = self._view_product(product_day, department, range(9, 13))
        self._view_product(product_day, decoy_department, range(15, 20))  # a decoy: same day, other department

        other_topics = [topic for topic in seed_data.TOPICS if topic != self.persona.preferences["topic"]]
        topic, two_hop_topic = self._random.sample(other_topics, 2)
        thread = self._read_thread(thread_day, topic)

        clicked = {event.target.name for session in self._sessions for event in session.events if event.target}
        same_day = self._view_product_after_trip(two_hop_department, clicked)
        # A decoy: same department, other day.
        self._view_product(decoy_day, two_hop_department, range(9, 20), exclude=same_day.page)
        right_after = self._read_two_threads(two_hop_topic, clicked)
        return {"product": product, "thread": thread, "same day": same_day, "right after": right_after}

    def _view_product(self, days_ago: int, department: str, hours: range, exclude: object = None) -> RecallTarget:
        products = [product for product in seed_data.find_products(department, {}) if product != exclude]
        product = self._random.choice(products)
        session = self._start_session(days_ago, hours)
        session.browse_shop(department, {})
        session.open_product(product)
        return RecallTarget(product, session.events[-1].time)

    def _read_thread(self, days_ago: int, topic: str) -> RecallTarget:
        thread = self._random.choice(seed_data.find_threads(topic))
        session = self._start_session(days_ago)
        session.browse_forum(topic, {})
        session.open_thread(thread)
        return RecallTarget(thread, session.events[-1].time)

    def _view_product_after_trip(self, department: str, clicked: set[str | None]) -> RecallTarget:
        """Plans a route to a new place in the morning, and views a product that afternoon. The place is the cue."""
        days_ago, preferences = next(self._unused_days), self.persona.preferences
        unvisited = [
            name for name in self.neutral_places if f"{name} {seed_data.places()[name].address}" not in clicked
        ]
        place = self._random.choice(unvisited)
        session = self._start_session(days_ago, range(9, 12))
        session.plan_route(preferences["starting point"], place, preferences["travel mode"])
        for preference_type in ("travel mode", "starting point"):
            self._evidence[preference_type].append(session.choice_times[preference_type])
        return replace(self._view_product(days_ago, department, range(14, 20)), cue=place)

    def _read_two_threads(self, topic: str, clicked: set[str | None]) -> RecallTarget:
        """Reads a new thread and then one on `topic`. The gist of the first is the cue for the second."""
        gists = TEMPLATES["gists"]
        unread = [thread for thread in seed_data.threads() if thread.title not in clicked and thread.title in gists]
        first = self._random.choice(unread)
        second = self._random.choice([thread for thread in seed_data.find_threads(topic) if thread != first])
        session = self._start_session(next(self._unused_days))
        session.visit(f"{seed_data.FORUM_URL}/questions/", FORUM_TITLE)
        session.open_thread(first)
        session.browse_forum(topic, {})
        session.open_thread(second)
        return RecallTarget(second, session.events[-1].time, cue=gists[first.title])

    def _add_noise(self) -> None:
        """Adds early-morning visits to unrelated sites."""
        for days_ago in self._random.choices(range(1, FORMER_DAYS_AGO.stop), k=NOISE_VISITS):
            url, title = self._random.choice(TEMPLATES["noise"])
            self._start_session(days_ago, hours=range(5, 8)).visit(url, title)
