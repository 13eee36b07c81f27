"""Builds made-up runs for the checker's cases: the pages, the steps between them, and the resulting situation."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal

from asusual.core.constraints import Constraint, Intent, Request
from asusual.core.execution import Check, Job, Situation, Step, Trail, Verdict
from asusual.core.page import Action, Element, HttpExchange, Item, Page, SelectOption
from asusual.evals.cases.page_builder import make_control

SHOP_ORIGIN = "https://market.example"
CONSTRAINT_ID = "c"
"""The id of the constraint that a case is about."""
CheckLabel = Literal["met", "unmet", "unverified"]


@dataclass(frozen=True)
class CheckerCase:
    name: str
    label: CheckLabel
    """The status that a correct offline checker gives."""
    situation: Situation
    truth: bool
    """Whether the constraint really holds."""
    constraint_id: str = CONSTRAINT_ID


def make_constraint(kind: str, key: str, value: Any, op: str = "eq", **fields: Any) -> Constraint:
    return Constraint.model_validate({"id": CONSTRAINT_ID, "kind": kind, "key": key, "value": value, "op": op} | fields)


def make_page(path: str, heading: str, *controls: Element, lines: tuple[str, ...] = (), **fields: Any) -> Page:
    """Returns a shop page whose text lists its heading, lines, alerts, controls and items."""
    listed = [item.text for item in fields.get("items", [])]
    text = "\n".join([heading, *lines, *fields.get("alerts", []), *(control.name for control in controls), *listed])
    elements = [element.model_copy(update={"id": number}) for number, element in enumerate(controls, 1)]
    defaults = {"url": SHOP_ORIGIN + path, "title": heading, "heading": heading, "status": 200, "text": text}
    return Page(elements=elements, **defaults | fields)


def make_items(*entries: tuple[str, float]) -> list[Item]:
    """Returns a list's items from (title, price) pairs."""
    return [
        Item(title=title, text=f"{title} ${price:.2f}", price=price, href=f"{SHOP_ORIGIN}/p/{number}")
        for number, (title, price) in enumerate(entries)
    ]


def make_rugs(*prices: float) -> list[Item]:
    return make_items(*((f"{chr(ord('A') + index)}line Rug", price) for index, price in enumerate(prices)))


def make_select(name: str, chosen: str, *others: str, **fields: Any) -> Element:
    options = [SelectOption(label=label, value=label, selected=label == chosen) for label in (chosen, *others)]
    return Element(id=0, role="combobox", name=name, value=chosen, options=options, **fields)


def post_exchanges(path: str, status: int = 200, **fields: str) -> list[HttpExchange]:
    return [HttpExchange(method="POST", url=SHOP_ORIGIN + path, status=status, fields=fields)]


ADD_BUTTON = make_control("button", "Add to cart")
PRICE_CAP = make_constraint("filter", "price", 50, "lte")


class RunBuilder:
    """Builds a run step by step, up to the `Situation` that the graph would pass to the checker.

    Keyword arguments of the constructor are fields of `Intent`, and `step_fields` are fields of `Step`.
    """

    def __init__(self, first: Page, constraint: Constraint | None = None, **intent: Any) -> None:
        self._pages, self._intent = [first], Intent.model_validate({"goal": "list"} | intent)
        self._constraints = [constraint] if constraint else []
        self._trail = Trail()

    def with_constraint(self, constraint: Constraint) -> "RunBuilder":
        """Adds a second constraint, which the case is not about."""
        self._constraints.append(constraint.model_copy(update={"id": "other"}))
        return self

    def with_check(self, status: CheckLabel, listing: str = "") -> "RunBuilder":
        """Records the checker's earlier result for the constraint, on the current page."""
        self._trail.checks = [
            Check(constraint_id=CONSTRAINT_ID, status=status, url=self._pages[-1].url, listing=listing)
        ]
        return self

    def add_step(self, action: Action, after: Page, outcome: str = "worked", **step_fields: Any) -> "RunBuilder":
        before = self._pages[-1]
        step = Step(
            number=len(self._pages),
            action=action,
            verdict=Verdict.model_validate({"outcome": outcome}),
            url_before=before.url,
            url=after.url,
            title=after.title,
            **{"appeared": [alert for alert in after.alerts if alert not in before.alerts]} | step_fields,
        )
        self._trail.steps.append(step)
        self._pages.append(after)
        return self

    def action_on(self, name: str, kind: str = "click", **fields: Any) -> Action:
        element = next(element for element in self._pages[-1].elements if element.name == name)
        return Action.model_validate({"kind": kind, "element": element.id, "target": element.target} | fields)

    def click(self, name: str, after: Page, outcome: str = "worked", **step_fields: Any) -> "RunBuilder":
        return self.add_step(self.action_on(name, serves=CONSTRAINT_ID), after, outcome, **step_fields)

    def enter(self, name: str, kind: str, value: str | None, after: Page) -> "RunBuilder":
        """Types into, ticks or selects in the control of this name. `kind` is the action's kind."""
        return self.add_step(self.action_on(name, kind, value=value, serves=CONSTRAINT_ID), after)

    def navigate(self, after: Page, url: str | None = None) -> "RunBuilder":
        return self.add_step(Action(kind="navigate", value=url or after.url), after)

    def open_item(self, index: int, *controls: Element, lines: tuple[str, ...] = ()) -> "RunBuilder":
        item = self._pages[-1].items[index]
        after = make_page((item.href or "").removeprefix(SHOP_ORIGIN), item.title, *controls, lines=lines)
        return self.add_step(Action(kind="navigate", value=item.href), after, item=item)

    def situation_before(self, name: str) -> Situation:
        """Returns the situation in which the checker is asked before the click on this control."""
        return self.final_situation().model_copy(update={"moment": "before_action", "action": self.action_on(name)})

    def final_situation(self, quote: str | None = None) -> Situation:
        """Returns the situation at the end of the run. `quote` is page text offered as proof."""
        request = Request(text="", now=datetime(2030, 1, 1, tzinfo=UTC))
        return Situation(
            job=Job(request=request, intent=self._intent, constraints=self._constraints),
            trail=self._trail,
            page=self._pages[-1],
            earlier=self._pages[:-1],
            moment="final",
            quotes={CONSTRAINT_ID: quote} if quote else {},
        )
