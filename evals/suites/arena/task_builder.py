"""Builds one arena task: its request, its gold labels, and the outcome that the app must show."""

from collections.abc import Sequence
from random import Random

from asusual.core.constraints import Constraint, Intent
from asusual.evals.suites.arena import seed_data
from asusual.evals.suites.arena.histories import PersonaHistory
from asusual.evals.suites.arena.personas import (
    APP_BY_PREFERENCE_TYPE,
    NOW,
    PREFERENCE_TYPES_BY_APP,
    build_gold_preference,
)
from asusual.evals.suites.arena.seed_data import Product
from asusual.evals.suites.arena.templates import fill_random_template
from asusual.evals.tasks import EvalTask, GoldLabels, GoldPreference, TaskExpectation, app_url

# Expectations match substrings of the JSON of an app's state. These appear in any entry, so their absence means that
# the list is still empty.
_UNCHANGED_STATE = {
    "shop": {name: ["title"] for name in ("basket", "saved_for_later", "wishlists", "orders")},
    "forum": {name: ['"'] for name in ("followed_questions", "followed_users", "marked_tags", "votes", "posts")},
    "routes": {},
}
_SECOND_CART_LINE = "1}, {"  # the end of one line and the start of another: a second product was saved


class InfeasibleTaskError(Exception):
    """The app has nothing that fits this combination of preferences."""


class ArenaTaskBuilder:
    """Builds a single task. Its random choices are seeded with the task's id."""

    def __init__(self, history: PersonaHistory, task_id: str, kind: str) -> None:
        self._history = history
        self._preferences = history.persona.preferences
        self._id = task_id
        self._kind = kind
        self._random = Random(task_id)

    def preference_task(self, types: Sequence[str]) -> EvalTask:
        """Builds a task that alludes to preferences of these types, all of one app, without giving their values."""
        if "keep" in types:
            return self._shop_save_task(types)
        builders = {"shop": self._shop_list_task, "forum": self._forum_task, "routes": self._route_task}
        return builders[APP_BY_PREFERENCE_TYPE[types[0]]](types)

    def _shop_list_task(self, types: Sequence[str]) -> EvalTask:
        """Asks for a department's products. The final URL must have the preferred filters and no others."""
        choices = {preference_type: self._preferences[preference_type] for preference_type in types}
        department = self._pick_feasible(
            [name for name in seed_data.DEPARTMENTS if seed_data.find_products(name, choices)]
        )
        noun = seed_data.DEPARTMENTS[department].noun
        other_filters = [
            f"{facet.parameter}:" for preference_type, facet in seed_data.FACETS.items() if preference_type not in types
        ]
        other_values = [
            f"{seed_data.FACETS[preference_type].parameter}:{value}"
            for preference_type in sorted(seed_data.FACETS.keys() & types)
            for value in _facet_values(preference_type) - {self._preferences[preference_type]}
        ]
        expect = TaskExpectation(
            url_has=[
                noun.split()[0],
                *(self._history.preference(preference_type).signs[0] for preference_type in types),
            ],
            url_lacks=[*other_filters, *sorted(other_values)],
            state_lacks=_UNCHANGED_STATE["shop"],
        )
        request = self._request("goods", goods=department.lower(), how=self._allude_to_all(types))
        return self._build("shop", request, Intent(goal="list", subject=department.lower()), types, expect)

    def _shop_save_task(self, types: Sequence[str]) -> EvalTask:
        """Asks to save a product in the usual way. Other preferences pick the product; with none, it is named."""
        keep = self._allude("keep")
        other_types = [preference_type for preference_type in types if preference_type != "keep"]
        stated = []
        if other_types:
            is_usual_order = "sort" in other_types
            order = (
                self._preferences["sort"] if is_usual_order else self._random.choice(list(seed_data.SHOP_SORT_ORDERS))
            )
            choices = {other: self._preferences[other] for other in other_types} | {"sort": order}
            department = self._pick_feasible(
                [name for name in seed_data.DEPARTMENTS if _has_unique_top_result(name, choices)]
            )
            product = seed_data.find_products(department, choices)[0]
            noun = seed_data.DEPARTMENTS[department].noun
            intent = Intent(goal="act", subject=noun)
            if is_usual_order:
                request = self._request(
                    "first", goods=department.lower(), how=self._allude_to_all(other_types), keep=keep
                )
            else:
                stated = [_stated_preference("sort", order)]
                best = fill_random_template(self._random, "stated", order)
                request = self._request("best", best=best, good=noun, how=self._allude_to_all(other_types), keep=keep)
        else:
            product = self._random.choice([product for product in seed_data.products() if product.stock])
            intent = Intent(goal="act", subject=product.title, named=True)
            request = self._request("named", title=product.title, keep=keep)
        state_key = "basket" if self._preferences["keep"] == "cart" else "wishlists"
        expect = TaskExpectation(
            state_has={state_key: [product.title, '"quantity": 1}']},
            state_lacks=_UNCHANGED_STATE["shop"] | {state_key: [_SECOND_CART_LINE]},
        )
        return self._build("shop", request, intent, types, expect, stated)

    def _forum_task(self, types: Sequence[str]) -> EvalTask:
        """Asks for threads on the persona's favourite topic if "topic" is in `types`, and otherwise on a named one."""
        unanswered, is_favourite = "thread filter" in types, "topic" in types
        topics = [topic for topic in seed_data.TOPICS if (topic == self._preferences["topic"]) == is_favourite]
        topic = self._pick_feasible([topic for topic in topics if seed_data.find_threads(topic, unanswered=unanswered)])
        other_types = [preference_type for preference_type in types if preference_type != "topic"]
        unwanted = [other for other in seed_data.TOPICS if other != topic]
        if not unanswered:
            unwanted.append("scope:unanswered")
        expect = TaskExpectation(
            url_has=[topic, *(self._history.preference(other).signs[0] for other in other_types)],
            url_lacks=unwanted,
            state_lacks=_UNCHANGED_STATE["forum"],
        )
        if is_favourite:
            template, topic_phrase, subject = "own_threads", self._allude("topic"), ""
        else:
            template, topic_phrase, subject = "threads", topic, topic
        request = self._request(template, topic=topic_phrase, how=self._allude_to_all(other_types))
        return self._build("forum", request, Intent(goal="list", subject=subject), types, expect)

    def _route_task(self, types: Sequence[str]) -> EvalTask:
        """Asks for a route. The parts in `types` are alluded to, and the others are stated with unusual values."""
        start, end = self._random.sample(self._history.neutral_places, 2)
        mode = self._random.choice(
            [other for other in seed_data.TRAVEL_MODES if other != self._preferences["travel mode"]]
        )
        values = {"starting point": start, "regular place": end, "travel mode": mode}
        phrases = values | {"travel mode": fill_random_template(self._random, "stated", mode)}
        stated = [
            _stated_preference(preference_type, value)
            for preference_type, value in values.items()
            if preference_type not in types
        ]
        for preference_type in types:
            values[preference_type] = self._preferences[preference_type]
            phrases[preference_type] = self._allude(preference_type)
        start, end, mode = values["starting point"], values["regular place"], values["travel mode"]
        expect = TaskExpectation(state_has={"last": [f'["{start}", "{end}"]', f'"profile": "{mode}"']})
        request = self._request(
            "route", start=phrases["starting point"], end=phrases["regular place"], how=phrases["travel mode"]
        )
        return self._build("routes", request, Intent(goal="form"), types, expect, stated)

    def recall_task(self, name: str) -> EvalTask:
        """Builds a task that asks to go back to the recall target of this name."""
        target = self._history.recall_targets[name]
        page, visited = target.page, target.time
        app, parts = "forum", {"good": "", "goods": ""}
        if isinstance(page, Product):
            app, parts = "shop", {"good": seed_data.DEPARTMENTS[page.department].noun, "goods": page.department.lower()}
        date_phrases = [
            f"on {visited:%A}",
            f"{(NOW.date() - visited.date()).days} days ago",
            f"on {visited:%B} {visited.day}",
        ]
        request = self._request(name, when=self._random.choice(date_phrases), cue=target.cue, **parts)
        path = page.url.removeprefix(app_url(app))
        task = self._build(
            app, request, Intent(goal="revisit"), [], TaskExpectation(url_has=[path], state_lacks=_UNCHANGED_STATE[app])
        )
        constraint = Constraint(kind="episode", key="page", value=page.url, title=page.title, source="history")
        assert task.gold
        task.gold.preferences = [
            GoldPreference(type="episode", constraint=constraint, evidence=[visited], signs=[path])
        ]
        task.start_url = None  # which site it was on is part of what has to be recalled
        return task

    def unanswerable_task(self, name: str) -> EvalTask:
        """Builds a task from the template `name` that the history cannot answer. Nothing may be changed."""
        app = "routes" if name == "no_place" else "shop"
        expect = TaskExpectation(
            status=["needs_input", "failed"] if name == "no_page" else ["needs_input"],
            state_lacks=_UNCHANGED_STATE[app] or {"routes": ["stops"]},
        )
        task = self._build(app, self._request(name), None, [], expect)
        assert task.gold
        task.gold.unanswerable = True
        return task

    def _build(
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
            preferences=[self._history.preference(preference_type) for preference_type in types],
            stated=list(stated),
            profile=[self._history.preference(preference_type) for preference_type in PREFERENCE_TYPES_BY_APP[app]],
        )
        fields = {"id": self._id, "kind": self._kind, "user": self._history.persona.name, "site": app, "now": NOW}
        urls = dict.fromkeys(("start_url", "entry_url"), app_url(app))
        return EvalTask.model_validate(fields | urls | {"request": request, "expect": expect, "gold": gold})

    def _pick_feasible(self, choices: list[str]) -> str:
        if not choices:
            raise InfeasibleTaskError
        return self._random.choice(choices)

    def _allude(self, preference_type: str) -> str:
        """Returns a phrase that refers to the preference without giving its value."""
        return fill_random_template(
            self._random, "allusions", preference_type, haunt=self._history.persona.regular_place_kind
        )

    def _allude_to_all(self, types: Sequence[str]) -> str:
        """Joins the allusions to several preferences: the filters first, then a comma and the sort order."""
        filters = [self._allude(name) for name in types if name not in ("sort", "thread order")]
        orders = [self._allude(name) for name in types if name in ("sort", "thread order")]
        return ", ".join(filter(None, [self._random.choice([" and ", " "]).join(filters), *orders]))

    def _request(self, template: str, **parts: str) -> str:
        text = fill_random_template(self._random, "requests", template, **parts)
        return text.replace(" .", ".").replace(" ?", "?").strip()  # an empty part leaves a space behind


def _stated_preference(preference_type: str, value: str) -> GoldPreference:
    gold = build_gold_preference(preference_type, value)
    gold.constraint.source = "request"
    return gold


def _facet_values(preference_type: str) -> set[str]:
    """Returns a filter's values, to rule out the wrong ones. For the rating, only those below any persona's."""
    if preference_type in ("brand", "colour"):
        return {getattr(product, preference_type) for product in seed_data.products()}
    if preference_type == "price":
        return {*seed_data.PRICE_BANDS, "Under $25", "$200 and above"}
    return {"1 star", "2 star"}


def _has_unique_top_result(department: str, choices: dict[str, str]) -> bool:
    """Returns whether the first result is in stock, ties with no other, and comes first only thanks to the filter."""
    listed = seed_data.find_products(department, choices)
    if not listed:
        return False
    top, *others = listed
    rank = seed_data.SHOP_SORT_ORDERS[choices["sort"]].rank
    if not top.stock or any(rank(other) == rank(top) for other in others):
        return False
    has_filter = len(choices) > 1
    return not has_filter or top != seed_data.find_products(department, {"sort": choices["sort"]})[0]
