"""Makes one task of each sort: its request, its gold, and the outcome that the app must show."""

from collections.abc import Sequence
from random import Random

from asusual.core.constraints import Constraint, Intent
from asusual.evals.suites.arena import seed_data
from asusual.evals.suites.arena.histories import PersonaHistory
from asusual.evals.suites.arena.personas import APP_BY_PREFERENCE_TYPE, NOW, build_gold_preference
from asusual.evals.suites.arena.seed_data import Product
from asusual.evals.suites.arena.templates import fill_random_template
from asusual.evals.tasks import EvalTask, GoldLabels, GoldPreference, TaskExpectation, app_url

_UNCHANGED_STATE = {
    "shop": {name: ["title"] for name in ("basket", "saved_for_later", "wishlists", "orders")},
    "forum": {name: ['"'] for name in ("followed_questions", "followed_users", "marked_tags", "votes", "posts")},
    "routes": {},
}
_SECOND_CART_LINE = "1}, {"


class InfeasibleTaskError(Exception):
    """The app holds nothing for this pair of preferences."""


class ArenaTaskBuilder:
    def __init__(self, life: PersonaHistory, id: str, kind: str) -> None:
        self._life, self._likes, self._id, self._kind = life, life.persona.preferences, id, kind
        self._random = Random(id)

    def preference_task(self, types: Sequence[str]) -> EvalTask:
        if "keep" in types:
            return self._keeping(types)
        return {"shop": self._listing, "forum": self._reading, "routes": self._travelling}[
            APP_BY_PREFERENCE_TYPE[types[0]]
        ](types)

    def _listing(self, types: Sequence[str]) -> EvalTask:
        chosen = {type: self._likes[type] for type in types}
        department = self._pick([name for name in seed_data.DEPARTMENTS if seed_data.find_products(name, chosen)])
        noun = seed_data.DEPARTMENTS[department][1]
        others = [f"{name}:" for type, (name, _, _) in seed_data.FACETS.items() if type not in types]
        rivals = [
            f"{seed_data.FACETS[type][0]}:{value}"
            for type in sorted(seed_data.FACETS.keys() & types)
            for value in _facet_values(type) - {self._likes[type]}
        ]
        expect = TaskExpectation(
            url_has=[noun.split()[0], *(self._life.preference(type).signs[0] for type in types)],
            url_lacks=[*others, *sorted(rivals)],
            state_lacks=_UNCHANGED_STATE["shop"],
        )
        request = self._say("goods", goods=department.lower(), how=self._how(types))
        return self._task("shop", request, Intent(goal="list", subject=department.lower()), types, expect)

    def _keeping(self, types: Sequence[str]) -> EvalTask:
        keep, others = self._allude("keep"), [type for type in types if type != "keep"]
        stated = []
        if others:
            order = self._likes["sort"] if "sort" in others else self._random.choice(list(seed_data.SHOP_SORT_ORDERS))
            chosen = {type: self._likes[type] for type in others} | {"sort": order}
            department = self._pick([name for name in seed_data.DEPARTMENTS if _has_unique_top_result(name, chosen)])
            product, noun = seed_data.find_products(department, chosen)[0], seed_data.DEPARTMENTS[department][1]
            intent = Intent(goal="act", subject=noun)
            if "sort" in others:
                request = self._say("first", goods=department.lower(), how=self._how(others), keep=keep)
            else:
                best, stated = fill_random_template(self._random, "stated", order), [_stated_preference("sort", order)]
                request = self._say("best", best=best, good=noun, how=self._how(others), keep=keep)
        else:
            product = self._random.choice([each for each in seed_data.products() if each.stock])
            intent = Intent(goal="act", subject=product.title, named=True)
            request = self._say("named", title=product.title, keep=keep)
        place = "basket" if self._likes["keep"] == "cart" else "wishlists"
        expect = TaskExpectation(
            state_has={place: [product.title, '"quantity": 1}']},
            state_lacks=_UNCHANGED_STATE["shop"] | {place: [_SECOND_CART_LINE]},
        )
        return self._task("shop", request, intent, types, expect, stated)

    def _reading(self, types: Sequence[str]) -> EvalTask:
        unanswered, own = "thread filter" in types, "topic" in types
        topics = [each for each in seed_data.TOPICS if (each == self._likes["topic"]) == own]
        topic = self._pick([each for each in topics if seed_data.find_threads(each, unanswered=unanswered)])
        others = [type for type in types if type != "topic"]
        expect = TaskExpectation(
            url_has=[topic, *(self._life.preference(type).signs[0] for type in others)],
            url_lacks=[*(each for each in seed_data.TOPICS if each != topic), *["scope:unanswered"] * (not unanswered)],
            state_lacks=_UNCHANGED_STATE["forum"],
        )
        named = self._allude("topic") if own else topic
        request = self._say("own_threads" if own else "threads", topic=named, how=self._how(others))
        return self._task("forum", request, Intent(goal="list", subject="" if own else topic), types, expect)

    def _travelling(self, types: Sequence[str]) -> EvalTask:
        start, end = self._random.sample(self._life.neutral_places, 2)
        mode = self._random.choice([each for each in seed_data.TRAVEL_MODES if each != self._likes["travel mode"]])
        values = {"starting point": start, "regular place": end, "travel mode": mode}
        said = values | {"travel mode": fill_random_template(self._random, "stated", mode)}
        stated = [_stated_preference(type, value) for type, value in values.items() if type not in types]
        for type in types:
            values[type], said[type] = self._likes[type], self._allude(type)
        start, end, mode = values.values()
        expect = TaskExpectation(state_has={"last": [f'["{start}", "{end}"]', f'"profile": "{mode}"']})
        request = self._say("route", start=said["starting point"], end=said["regular place"], how=said["travel mode"])
        return self._task("routes", request, Intent(goal="form"), types, expect, stated)

    def recall_task(self, name: str) -> EvalTask:
        memory = self._life.recall_targets[name]
        page, day = memory.page, memory.time
        app, parts = "forum", {"good": "", "goods": ""}
        if isinstance(page, Product):
            app, parts = "shop", {"good": seed_data.DEPARTMENTS[page.department][1], "goods": page.department.lower()}
        when = [f"on {day:%A}", f"{(NOW.date() - day.date()).days} days ago", f"on {day:%B} {day.day}"]
        request = self._say(name, when=self._random.choice(when), cue=memory.cue, **parts)
        path = page.url.removeprefix(app_url(app))
        task = self._task(
            app, request, Intent(goal="revisit"), [], TaskExpectation(url_has=[path], state_lacks=_UNCHANGED_STATE[app])
        )
        constraint = Constraint(kind="episode", key="page", value=page.url, title=page.title, source="history")
        assert task.gold
        task.gold.preferences = [GoldPreference(type="episode", constraint=constraint, evidence=[day], signs=[path])]
        task.start_url = None  # which site it was on is part of what has to be recalled
        return task

    def unanswerable_task(self, name: str) -> EvalTask:
        app = "routes" if name == "no_place" else "shop"
        expect = TaskExpectation(
            status=["needs_input", "failed"] if name == "no_page" else ["needs_input"],
            state_lacks=_UNCHANGED_STATE[app] or {"routes": ["stops"]},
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
        expect: TaskExpectation,
        stated: Sequence[GoldPreference] = (),
    ) -> EvalTask:
        gold = GoldLabels(
            intent=intent,
            preferences=[self._life.preference(type) for type in types],
            stated=list(stated),
            profile=[
                self._life.preference(type) for type in APP_BY_PREFERENCE_TYPE if APP_BY_PREFERENCE_TYPE[type] == app
            ],
        )
        fields = {"id": self._id, "kind": self._kind, "user": self._life.persona.name, "site": app, "now": NOW}
        urls = dict.fromkeys(("start_url", "entry_url"), app_url(app))
        return EvalTask.model_validate(fields | urls | {"request": request, "expect": expect, "gold": gold})

    def _pick(self, choices: list[str]) -> str:
        if not choices:
            raise InfeasibleTaskError
        return self._random.choice(choices)

    def _allude(self, type: str) -> str:
        return fill_random_template(self._random, "allusions", type, haunt=self._life.persona.regular_place_kind)

    def _how(self, types: Sequence[str]) -> str:
        """An order is said last, after a comma; two filters are joined by "and" or not at all."""
        filters = [self._allude(type) for type in types if type not in ("sort", "thread order")]
        orders = [self._allude(type) for type in types if type in ("sort", "thread order")]
        return ", ".join(filter(None, [self._random.choice([" and ", " "]).join(filters), *orders]))

    def _say(self, name: str, **parts: str) -> str:
        return (
            fill_random_template(self._random, "requests", name, **parts).replace(" .", ".").replace(" ?", "?").strip()
        )


def _stated_preference(type: str, value: str) -> GoldPreference:
    gold = build_gold_preference(type, value)
    gold.constraint.source = "request"
    return gold


def _facet_values(type: str) -> set[str]:
    if type in ("brand", "colour"):
        return {getattr(product, type) for product in seed_data.products()}
    return {*seed_data.PRICE_BANDS, "Under $25", "$200 and above"} if type == "price" else {f"{n} star" for n in "12"}


def _has_unique_top_result(department: str, chosen: dict[str, str]) -> bool:
    """It is in stock, ties with no other, and would not have come first without the filter."""
    listed, rank = seed_data.find_products(department, chosen), seed_data.SHOP_SORT_ORDERS[chosen["sort"]][1]
    if not listed or not listed[0].stock or any(rank(other) == rank(listed[0]) for other in listed[1:]):
        return False
    return len(chosen) == 1 or listed[0] != seed_data.find_products(department, {"sort": chosen["sort"]})[0]
