"""A user's history. As in AdaptArena, a trail shows one preference, so most trails say nothing of the one needed."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from random import Random

from asusual.core.events import Event
from asusual.evals.suites.arena import seed_data
from asusual.evals.suites.arena.personas import (
    APP_BY_PREFERENCE_TYPE,
    NOW,
    PREFERENCE_TYPES_BY_APP,
    Persona,
    build_gold_preference,
)
from asusual.evals.suites.arena.seed_data import ForumThread, Product
from asusual.evals.suites.arena.sessions import SyntheticSession
from asusual.evals.suites.arena.templates import TEMPLATES
from asusual.evals.tasks import GoldPreference

TRAILS_PER_PREFERENCE = 4  # for each preference: one would be a one-off, which an agent must not take for a habit
TRAILS_PER_FORMER_PREFERENCE = 5  # more than the recent ones, so that counting alone gives the wrong answer
NOISE_VISITS = 60
# In days before NOW. The last week and a half is kept for the sittings that episodic tasks point back to.
RECENT_DAYS_AGO, FORMER_DAYS_AGO = range(12, 130), range(190, 330)


@dataclass(frozen=True)
class RecallTarget:
    """A page that a task will point back to."""

    page: Product | ForumThread
    time: datetime
    cue: str = ""
    """For two hops: what the user did that day on another site, or just before."""


class PersonaHistory:
    def __init__(self, person: Persona) -> None:
        self.persona = person
        self._random = random = Random(person.name)
        self._sittings: list[SyntheticSession] = []
        self._evidence: dict[str, list[datetime]] = defaultdict(list)
        self._days = iter(random.sample(RECENT_DAYS_AGO, len(RECENT_DAYS_AGO)))
        for type in APP_BY_PREFERENCE_TYPE:
            for _ in range(TRAILS_PER_PREFERENCE):
                self._trail(type, next(self._days), person.preferences)
        for type, value in person.former_preferences.items():
            for day in random.sample(FORMER_DAYS_AGO, TRAILS_PER_FORMER_PREFERENCE):
                self._trail(type, day, person.preferences | {type: value})
        self._one_offs()
        self.recall_targets = dict(self._memorable())
        for day in random.choices(range(1, FORMER_DAYS_AGO.stop), k=NOISE_VISITS):
            url, title = random.choice(TEMPLATES["noise"])
            self._sit(day, hours=range(5, 8)).visit(url, title)

    @property
    def events(self) -> list[Event]:
        return sorted((event for sitting in self._sittings for event in sitting.events), key=lambda event: event.time)

    def preference(self, type: str) -> GoldPreference:
        evidence = sorted(self._evidence[type])
        sittings = sum(sitting.events[0].site == f"{APP_BY_PREFERENCE_TYPE[type]}.test" for sitting in self._sittings)
        share = 1.0 if type == "keep" else round(len(evidence) / sittings, 2)
        return build_gold_preference(type, self.persona.preferences[type]).model_copy(
            update={"evidence": evidence, "share": share}
        )

    def _sit(self, days_ago: int, hours: range = range(9, 21)) -> SyntheticSession:
        day = (NOW - timedelta(days=days_ago)).replace(hour=self._random.choice(hours))
        self._sittings.append(SyntheticSession(day + timedelta(seconds=self._random.randrange(3000)), self._random))
        return self._sittings[-1]

    def _trail(self, type: str, day: int, likes: dict[str, str]) -> None:
        random, sitting, chosen = self._random, self._sit(day), {type: likes[type]}
        if APP_BY_PREFERENCE_TYPE[type] == "shop":
            department = random.choice(
                [name for name in seed_data.DEPARTMENTS if seed_data.find_products(name, chosen)]
            )
            sitting.browse_shop(department, chosen)
            sitting.open_product(random.choice(seed_data.find_products(department, chosen)[:4]), chosen.get("keep"))
        elif APP_BY_PREFERENCE_TYPE[type] == "forum":
            unanswered = type == "thread filter"
            others = [
                t for t in seed_data.TOPICS if t != likes["topic"] and seed_data.find_threads(t, unanswered=unanswered)
            ]
            topic = chosen.get("topic") or random.choice(others)
            sitting.browse_forum(topic, chosen)
            sitting.open_thread(random.choice(seed_data.find_threads(topic, unanswered=unanswered)))
        else:
            # Every route has a mode and a start, so these two show in most trails, whatever the trail is for.
            start, end = random.sample(self.neutral_places, 2)
            start = start if type == "travel mode" and random.random() < 0.5 else likes["starting point"]
            end = likes["regular place"] if type == "regular place" else end
            sitting.plan_route(start, end, likes["travel mode"])
            chosen = {"starting point": start, "regular place": end, "travel mode": likes["travel mode"]}
        for shown, value in chosen.items():
            if value == self.persona.preferences[shown]:
                self._evidence[shown].append(sitting.choice_times[shown])

    @property
    def neutral_places(self) -> list[str]:
        """Places that mean nothing special to the user."""
        own = (self.persona.preferences["starting point"], self.persona.former_preferences.get("starting point"))
        haunts = ("Cafe", "Museum", "Mall", "Hotel")
        return [name for name in seed_data.places() if name not in own and not name.endswith(haunts)]

    def _one_offs(self) -> None:
        """Choices that go against a preference, made once each."""
        random, likes = self._random, self.persona.preferences
        rivals = {
            "sort": list(seed_data.SHOP_SORT_ORDERS),
            "colour": sorted({product.colour for product in seed_data.products()}),
            "brand": sorted({product.brand for product in seed_data.products()}),
            "thread order": list(seed_data.THREAD_SORT_ORDERS),
        }
        for type, values in rivals.items():
            others = [
                value for value in values if value not in (likes[type], self.persona.former_preferences.get(type))
            ]
            self._trail(type, next(self._days), likes | {type: random.choice(others)})
        kin = [name for name in seed_data.places() if name.lower().endswith(self.persona.regular_place_kind)]
        other = random.choice([name for name in kin if name != likes["regular place"]])
        self._trail("regular place", next(self._days), likes | {"regular place": other})
        sitting = self._sit(next(self._days))
        start, end = random.sample(self.neutral_places, 2)
        sitting.plan_route(start, end, "car")

    def _memorable(self) -> Iterator[tuple[str, RecallTarget]]:
        random = self._random
        days = random.sample(range(2, 7), 3)
        first, second, third = random.sample(list(seed_data.DEPARTMENTS), 3)
        # Beside each page to go back to lies a decoy: the same day but another thing, or the same thing on another day.
        yield "product", self._browse(days[0], first, range(9, 13))
        self._browse(days[0], second, range(15, 20))
        topic, other = random.sample(
            [each for each in seed_data.TOPICS if each != self.persona.preferences["topic"]], 2
        )
        thread = random.choice(seed_data.find_threads(topic))
        sitting = self._sit(days[1])
        sitting.browse_forum(topic, {})
        sitting.open_thread(thread)
        yield "thread", RecallTarget(thread, sitting.events[-1].time)

        day = next(self._days)
        seen = {event.target.name for sitting in self._sittings for event in sitting.events if event.target}
        unvisited = [name for name in self.neutral_places if f"{name} {seed_data.places()[name].address}" not in seen]
        place = random.choice(unvisited)
        self._sit(day, range(9, 12)).plan_route(self.persona.preferences["starting point"], place, self._mode)
        for type in PREFERENCE_TYPES_BY_APP["routes"][:2]:
            self._evidence[type].append(self._sittings[-1].choice_times[type])
        browsed = self._browse(day, third, range(14, 20))
        yield "same day", RecallTarget(browsed.page, browsed.time, cue=place)
        self._browse(days[2], third, range(9, 20), but=browsed.page)

        unread = [each for each in seed_data.threads() if each.title not in seen and each != thread]
        anchor = random.choice([each for each in unread if each.title in TEMPLATES["gists"]])
        following = random.choice([each for each in seed_data.find_threads(other) if each != anchor])
        sitting = self._sit(next(self._days))
        sitting.visit(f"{seed_data.FORUM_URL}/questions/", "Questions - Hobby Exchange")
        sitting.open_thread(anchor)
        sitting.browse_forum(other, {})
        sitting.open_thread(following)
        yield "right after", RecallTarget(following, sitting.events[-1].time, cue=TEMPLATES["gists"][anchor.title])

    @property
    def _mode(self) -> str:
        return self.persona.preferences["travel mode"]

    def _browse(self, day: int, department: str, hours: range, but: object = None) -> RecallTarget:
        product = self._random.choice([each for each in seed_data.find_products(department, {}) if each != but])
        sitting = self._sit(day, hours)
        sitting.browse_shop(department, {})
        sitting.open_product(product)
        return RecallTarget(product, sitting.events[-1].time)
