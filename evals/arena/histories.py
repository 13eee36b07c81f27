"""A user's history. As in AdaptArena, a trail shows one preference, so most trails say nothing of the one needed."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from random import Random

from asusual.core.events import Event
from asusual.evals.arena import world
from asusual.evals.arena.diary import Sitting
from asusual.evals.arena.people import APP_OF, NOW, TYPES, Person, preference
from asusual.evals.arena.wording import WORDING
from asusual.evals.arena.world import Product, Thread
from asusual.evals.tasks import Preference

TRAILS = 4  # for each preference: one would be a one-off, which an agent must not take for a habit
FORMER_TRAILS = 5  # more than the recent ones, so that counting alone gives the wrong answer
NOISE = 60
# In days before NOW. The last week and a half is kept for the sittings that episodic tasks point back to.
RECENT, FORMER = range(12, 130), range(190, 330)


@dataclass(frozen=True)
class Memory:
    """A page that a task will point back to."""

    page: Product | Thread
    time: datetime
    cue: str = ""
    """For two hops: what the user did that day on another site, or just before."""


class Life:
    def __init__(self, person: Person) -> None:
        self.person = person
        self._random = random = Random(person.name)
        self._sittings: list[Sitting] = []
        self._evidence: dict[str, list[datetime]] = defaultdict(list)
        self._days = iter(random.sample(RECENT, len(RECENT)))
        for type in APP_OF:
            for _ in range(TRAILS):
                self._trail(type, next(self._days), person.likes)
        for type, value in person.former.items():
            for day in random.sample(FORMER, FORMER_TRAILS):
                self._trail(type, day, person.likes | {type: value})
        self._one_offs()
        self.memories = dict(self._memorable())
        for day in random.choices(range(1, FORMER.stop), k=NOISE):
            url, title = random.choice(WORDING["noise"])
            self._sit(day, hours=range(5, 8)).visit(url, title)

    @property
    def events(self) -> list[Event]:
        return sorted((event for sitting in self._sittings for event in sitting.events), key=lambda event: event.time)

    def preference(self, type: str) -> Preference:
        evidence = sorted(self._evidence[type])
        sittings = sum(sitting.events[0].site == f"{APP_OF[type]}.test" for sitting in self._sittings)
        share = 1.0 if type == "keep" else round(len(evidence) / sittings, 2)
        return preference(type, self.person.likes[type]).model_copy(update={"evidence": evidence, "share": share})

    def _sit(self, days_ago: int, hours: range = range(9, 21)) -> Sitting:
        day = (NOW - timedelta(days=days_ago)).replace(hour=self._random.choice(hours))
        self._sittings.append(Sitting(day + timedelta(seconds=self._random.randrange(3000)), self._random))
        return self._sittings[-1]

    def _trail(self, type: str, day: int, likes: dict[str, str]) -> None:
        random, sitting, chosen = self._random, self._sit(day), {type: likes[type]}
        if APP_OF[type] == "shop":
            department = random.choice([name for name in world.DEPARTMENTS if world.on_sale(name, chosen)])
            sitting.shop(department, chosen)
            sitting.look_at(random.choice(world.on_sale(department, chosen)[:4]), chosen.get("keep"))
        elif APP_OF[type] == "forum":
            unanswered = type == "thread filter"
            others = [t for t in world.TOPICS if t != likes["topic"] and world.asked_about(t, unanswered=unanswered)]
            topic = chosen.get("topic") or random.choice(others)
            sitting.forum(topic, chosen)
            sitting.read(random.choice(world.asked_about(topic, unanswered=unanswered)))
        else:
            # Every route has a mode and a start, so these two show in most trails, whatever the trail is for.
            start, end = random.sample(self.errands, 2)
            start = start if type == "travel mode" and random.random() < 0.5 else likes["starting point"]
            end = likes["regular place"] if type == "regular place" else end
            sitting.plan_route(start, end, likes["travel mode"])
            chosen = {"starting point": start, "regular place": end, "travel mode": likes["travel mode"]}
        for shown, value in chosen.items():
            if value == self.person.likes[shown]:
                self._evidence[shown].append(sitting.shown[shown])

    @property
    def errands(self) -> list[str]:
        """Places that mean nothing special to the user."""
        own = (self.person.likes["starting point"], self.person.former.get("starting point"))
        haunts = ("Cafe", "Museum", "Mall", "Hotel")
        return [name for name in world.places() if name not in own and not name.endswith(haunts)]

    def _one_offs(self) -> None:
        """Choices that go against a preference, made once each."""
        random, likes = self._random, self.person.likes
        rivals = {
            "sort": list(world.SHOP_ORDERS),
            "colour": sorted({product.colour for product in world.products()}),
            "brand": sorted({product.brand for product in world.products()}),
            "thread order": list(world.THREAD_ORDERS),
        }
        for type, values in rivals.items():
            others = [value for value in values if value not in (likes[type], self.person.former.get(type))]
            self._trail(type, next(self._days), likes | {type: random.choice(others)})
        kin = [name for name in world.places() if name.lower().endswith(self.person.haunt)]
        other = random.choice([name for name in kin if name != likes["regular place"]])
        self._trail("regular place", next(self._days), likes | {"regular place": other})
        sitting = self._sit(next(self._days))
        start, end = random.sample(self.errands, 2)
        sitting.plan_route(start, end, "car")

    def _memorable(self) -> Iterator[tuple[str, Memory]]:
        random = self._random
        days = random.sample(range(2, 7), 3)
        first, second, third = random.sample(list(world.DEPARTMENTS), 3)
        # Beside each page to go back to lies a decoy: the same day but another thing, or the same thing on another day.
        yield "product", self._browse(days[0], first, range(9, 13))
        self._browse(days[0], second, range(15, 20))
        topic, other = random.sample([each for each in world.TOPICS if each != self.person.likes["topic"]], 2)
        thread = random.choice(world.asked_about(topic))
        sitting = self._sit(days[1])
        sitting.forum(topic, {})
        sitting.read(thread)
        yield "thread", Memory(thread, sitting.events[-1].time)

        day = next(self._days)
        seen = {event.target.name for sitting in self._sittings for event in sitting.events if event.target}
        unvisited = [name for name in self.errands if f"{name} {world.places()[name].address}" not in seen]
        place = random.choice(unvisited)
        self._sit(day, range(9, 12)).plan_route(self.person.likes["starting point"], place, self._mode)
        for type in TYPES["routes"][:2]:
            self._evidence[type].append(self._sittings[-1].shown[type])
        browsed = self._browse(day, third, range(14, 20))
        yield "same day", Memory(browsed.page, browsed.time, cue=place)
        self._browse(days[2], third, range(9, 20), but=browsed.page)

        unread = [each for each in world.threads() if each.title not in seen and each != thread]
        anchor = random.choice([each for each in unread if each.title in WORDING["gists"]])
        following = random.choice([each for each in world.asked_about(other) if each != anchor])
        sitting = self._sit(next(self._days))
        sitting.visit(f"{world.FORUM}/questions/", "Questions - Hobby Exchange")
        sitting.read(anchor)
        sitting.forum(other, {})
        sitting.read(following)
        yield "right after", Memory(following, sitting.events[-1].time, cue=WORDING["gists"][anchor.title])

    @property
    def _mode(self) -> str:
        return self.person.likes["travel mode"]

    def _browse(self, day: int, department: str, hours: range, but: object = None) -> Memory:
        product = self._random.choice([each for each in world.on_sale(department, {}) if each != but])
        sitting = self._sit(day, hours)
        sitting.shop(department, {})
        sitting.look_at(product)
        return Memory(product, sitting.events[-1].time)
