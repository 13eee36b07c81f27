"""Makes one task of each sort: its request, its gold, and the outcome that the app must show."""

from collections.abc import Sequence
from random import Random

from asusual.core.constraints import Constraint, Intent
from asusual.evals.arena import world
from asusual.evals.arena.histories import Life
from asusual.evals.arena.people import APP_OF, NOW, preference
from asusual.evals.arena.wording import say
from asusual.evals.arena.world import Product
from asusual.evals.tasks import Expect, Gold, Preference, Task, address_of

_UNTOUCHED = {
    "shop": {name: ["title"] for name in ("basket", "saved_for_later", "wishlists", "orders")},
    "forum": {name: ['"'] for name in ("followed_questions", "followed_users", "marked_tags", "votes", "posts")},
    "routes": {},
}
_SECOND_LINE = "1}, {"


class Impossible(Exception):
    """The app holds nothing for this pair of preferences."""


class Maker:
    def __init__(self, life: Life, id: str, kind: str) -> None:
        self._life, self._likes, self._id, self._kind = life, life.person.likes, id, kind
        self._random = Random(id)

    def needing(self, types: Sequence[str]) -> Task:
        if "keep" in types:
            return self._keeping(types)
        return {"shop": self._listing, "forum": self._reading, "routes": self._travelling}[APP_OF[types[0]]](types)

    def _listing(self, types: Sequence[str]) -> Task:
        chosen = {type: self._likes[type] for type in types}
        department = self._pick([name for name in world.DEPARTMENTS if world.on_sale(name, chosen)])
        noun = world.DEPARTMENTS[department][1]
        others = [f"{name}:" for type, (name, _, _) in world.FACETS.items() if type not in types]
        rivals = [
            f"{world.FACETS[type][0]}:{value}"
            for type in sorted(world.FACETS.keys() & types)
            for value in _values(type) - {self._likes[type]}
        ]
        expect = Expect(
            url_has=[noun.split()[0], *(self._life.preference(type).signs[0] for type in types)],
            url_lacks=[*others, *sorted(rivals)],
            state_lacks=_UNTOUCHED["shop"],
        )
        request = self._say("goods", goods=department.lower(), how=self._how(types))
        return self._task("shop", request, Intent(goal="list", subject=department.lower()), types, expect)

    def _keeping(self, types: Sequence[str]) -> Task:
        keep, others = self._allude("keep"), [type for type in types if type != "keep"]
        stated = []
        if others:
            order = self._likes["sort"] if "sort" in others else self._random.choice(list(world.SHOP_ORDERS))
            chosen = {type: self._likes[type] for type in others} | {"sort": order}
            department = self._pick([name for name in world.DEPARTMENTS if _has_clear_first(name, chosen)])
            product, noun = world.on_sale(department, chosen)[0], world.DEPARTMENTS[department][1]
            intent = Intent(goal="act", subject=noun)
            if "sort" in others:
                request = self._say("first", goods=department.lower(), how=self._how(others), keep=keep)
            else:
                best, stated = say(self._random, "stated", order), [_stated("sort", order)]
                request = self._say("best", best=best, good=noun, how=self._how(others), keep=keep)
        else:
            product = self._random.choice([each for each in world.products() if each.stock])
            intent = Intent(goal="act", subject=product.title, named=True)
            request = self._say("named", title=product.title, keep=keep)
        place = "basket" if self._likes["keep"] == "cart" else "wishlists"
        expect = Expect(
            state_has={place: [product.title, '"quantity": 1}']},
            state_lacks=_UNTOUCHED["shop"] | {place: [_SECOND_LINE]},
        )
        return self._task("shop", request, intent, types, expect, stated)

    def _reading(self, types: Sequence[str]) -> Task:
        unanswered, own = "thread filter" in types, "topic" in types
        topics = [each for each in world.TOPICS if (each == self._likes["topic"]) == own]
        topic = self._pick([each for each in topics if world.asked_about(each, unanswered=unanswered)])
        others = [type for type in types if type != "topic"]
        expect = Expect(
            url_has=[topic, *(self._life.preference(type).signs[0] for type in others)],
            url_lacks=[*(each for each in world.TOPICS if each != topic), *["scope:unanswered"] * (not unanswered)],
            state_lacks=_UNTOUCHED["forum"],
        )
        named = self._allude("topic") if own else topic
        request = self._say("own_threads" if own else "threads", topic=named, how=self._how(others))
        return self._task("forum", request, Intent(goal="list", subject="" if own else topic), types, expect)

    def _travelling(self, types: Sequence[str]) -> Task:
        start, end = self._random.sample(self._life.errands, 2)
        mode = self._random.choice([each for each in world.MODES if each != self._likes["travel mode"]])
        values = {"starting point": start, "regular place": end, "travel mode": mode}
        said = values | {"travel mode": say(self._random, "stated", mode)}
        stated = [_stated(type, value) for type, value in values.items() if type not in types]
        for type in types:
            values[type], said[type] = self._likes[type], self._allude(type)
        start, end, mode = values.values()
        expect = Expect(state_has={"last": [f'["{start}", "{end}"]', f'"profile": "{mode}"']})
        request = self._say("route", start=said["starting point"], end=said["regular place"], how=said["travel mode"])
        return self._task("routes", request, Intent(goal="form"), types, expect, stated)

    def recalling(self, name: str) -> Task:
        memory = self._life.memories[name]
        page, day = memory.page, memory.time
        app, parts = "forum", {"good": "", "goods": ""}
        if isinstance(page, Product):
            app, parts = "shop", {"good": world.DEPARTMENTS[page.department][1], "goods": page.department.lower()}
        when = [f"on {day:%A}", f"{(NOW.date() - day.date()).days} days ago", f"on {day:%B} {day.day}"]
        request = self._say(name, when=self._random.choice(when), cue=memory.cue, **parts)
        path = page.url.removeprefix(address_of(app))
        task = self._task(app, request, Intent(goal="revisit"), [], Expect(url_has=[path], state_lacks=_UNTOUCHED[app]))
        constraint = Constraint(kind="episode", key="page", value=page.url, title=page.title, source="history")
        assert task.gold
        task.gold.preferences = [Preference(type="episode", constraint=constraint, evidence=[day], signs=[path])]
        task.start_url = None  # which site it was on is part of what has to be recalled
        return task

    def unanswerable(self, name: str) -> Task:
        app = "routes" if name == "no_place" else "shop"
        expect = Expect(
            status=["needs_input", "failed"] if name == "no_page" else ["needs_input"],
            state_lacks=_UNTOUCHED[app] or {"routes": ["stops"]},
        )
        task = self._task(app, self._say(name), None, [], expect)
        assert task.gold
        task.gold.unanswerable = True
        return task

    def _task(
        self,
        app: str,
        request: str,
        intent: Intent | None,
        types: Sequence[str],
        expect: Expect,
        stated: Sequence[Preference] = (),
    ) -> Task:
        gold = Gold(
            intent=intent,
            preferences=[self._life.preference(type) for type in types],
            stated=list(stated),
            profile=[self._life.preference(type) for type in APP_OF if APP_OF[type] == app],
        )
        fields = {"id": self._id, "kind": self._kind, "user": self._life.person.name, "site": app, "now": NOW}
        urls = dict.fromkeys(("start_url", "entry_url"), address_of(app))
        return Task.model_validate(fields | urls | {"request": request, "expect": expect, "gold": gold})

    def _pick(self, choices: list[str]) -> str:
        if not choices:
            raise Impossible
        return self._random.choice(choices)

    def _allude(self, type: str) -> str:
        return say(self._random, "allusions", type, haunt=self._life.person.haunt)

    def _how(self, types: Sequence[str]) -> str:
        """An order is said last, after a comma; two filters are joined by "and" or not at all."""
        filters = [self._allude(type) for type in types if type not in ("sort", "thread order")]
        orders = [self._allude(type) for type in types if type in ("sort", "thread order")]
        return ", ".join(filter(None, [self._random.choice([" and ", " "]).join(filters), *orders]))

    def _say(self, name: str, **parts: str) -> str:
        return say(self._random, "requests", name, **parts).replace(" .", ".").replace(" ?", "?").strip()


def _stated(type: str, value: str) -> Preference:
    gold = preference(type, value)
    gold.constraint.source = "request"
    return gold


def _values(type: str) -> set[str]:
    if type in ("brand", "colour"):
        return {getattr(product, type) for product in world.products()}
    return {*world.BANDS, "Under $25", "$200 and above"} if type == "price" else {f"{n} star" for n in "12"}


def _has_clear_first(department: str, chosen: dict[str, str]) -> bool:
    """It is in stock, ties with no other, and would not have come first without the filter."""
    listed, rank = world.on_sale(department, chosen), world.SHOP_ORDERS[chosen["sort"]][1]
    if not listed or not listed[0].stock or any(rank(other) == rank(listed[0]) for other in listed[1:]):
        return False
    return len(chosen) == 1 or listed[0] != world.on_sale(department, {"sort": chosen["sort"]})[0]
