"""Writes what a finished run did, to which item, at what price and why, using only its met checks and its steps."""

import re
from itertools import takewhile
from typing import NamedTuple

from asusual.core.constraints import Constraint
from asusual.core.execution import Situation, Step
from asusual.core.page import Item
from asusual.core.runs.task_checks import QUANTITY_CHECK_ID
from asusual.core.text.formatting import format_constraint_value, format_qualifier
from asusual.core.text.matching import contains_phrase
from asusual.core.text.strings import join_with_and
from asusual.core.vocabulary.meanings import parse_keep_destination, parse_sort_order
from asusual.core.web.step_facts import page_before
from asusual.nodes.common.prices import format_price_as_shown

_SUPERLATIVES: dict[tuple[str | None, str | None], str] = {
    ("price", "asc"): "cheapest",
    ("price", "desc"): "most expensive",
    ("rating", "desc"): "best-rated",
    ("reviews", "desc"): "most reviewed",
    ("popularity", "desc"): "most popular",
    ("date", "desc"): "newest",
    ("date", "asc"): "oldest",
    ("distance", "asc"): "nearest",
}
_ORDINALS = {1: "first", 2: "second", 3: "third", 4: "fourth", 5: "fifth", -1: "last"}
_DESTINATION = re.compile(r"(?:add|save) to (?:my |your |the )?(.+)", re.IGNORECASE)


class _ChosenItem(NamedTuple):
    """The one item that the run opened or acted on."""

    title: str
    step: Step | None = None
    """The step that took it from a list, if one did."""


class AnswerWriter:
    """Builds the answer from templates.

    While it does, `shaped` maps each passage that was written for a constraint to that constraint's id.
    """

    def __init__(self, situation: Situation) -> None:
        self._situation = situation
        self._intent = situation.job.intent
        self._steps = situation.trail.steps
        self._met_ids = {check.constraint_id for check in situation.trail.checks if check.status == "met"}
        self._met = [constraint for constraint in situation.job.constraints if constraint.id in self._met_ids]
        self._chosen = _find_chosen_item(situation)
        self.shaped: dict[str, str] = {}

    def answer(self) -> str | None:
        """Returns the outcome in a sentence or two, for a task about one item, a page, a form or a list."""
        goal, page, site = self._intent.goal, self._situation.page, self._site_phrase()
        if self._chosen:
            why = self._why_chosen(self._chosen)
            return _with_reason(f"I {self._what_was_done(self._name_with_price(self._chosen))}{site}", why)
        if goal == "revisit" and (episode := next(iter(self._met_of_kind("episode")), None)):
            title = self._mark(episode, format_constraint_value(episode))
            done = f" and {self._what_was_done('it')}" if self._met_of_kind("terminal_action") else ""
            return f'I went back to "{title}"{site}{done}.'
        choices = "".join(
            f", {qualifier}" for qualifier in self._qualifiers("location", "mode", "filter", "attribute", "sort")
        )
        if goal == "form":
            return f"I filled in the form{site}{choices}."
        if goal == "list":
            subject = f'the results for "{self._intent.subject}"' if self._intent.subject else "the list"
            first = f" The first is {_title_with_price(page.items[0])}." if page.items else ""
            return f"I opened {subject}{site}{choices}.{first}"
        return None

    def explanation(self) -> str:
        """Returns a sentence to follow a model's or a skill's answer: which item was chosen, or what was applied."""
        if self._chosen:
            why = self._why_chosen(self._chosen)
            return _with_reason(f"I chose {self._name_with_price(self._chosen)}{self._site_phrase()}", why)
        qualifiers = self._qualifiers(
            "site", "episode", "location", "mode", "filter", "attribute", "sort", "terminal_action"
        )
        verb = "found" if self._intent.question or self._intent.report else "did"
        return f"I {verb} this {', '.join(qualifiers)}." if qualifiers else ""

    def _met_of_kind(self, *kinds: str) -> list[Constraint]:
        return [constraint for kind in kinds for constraint in self._met if constraint.kind == kind]

    def _mark(self, constraint: Constraint, passage: str) -> str:
        """Records that the passage was written for the constraint, and returns the passage."""
        self.shaped[passage] = constraint.id
        return passage

    def _qualifiers(self, *kinds: str) -> list[str]:
        return [self._mark(constraint, format_qualifier(constraint)) for constraint in self._met_of_kind(*kinds)]

    def _site_phrase(self) -> str:
        return "".join(f" {qualifier}" for qualifier in self._qualifiers("site"))

    def _what_was_done(self, item_name: str) -> str:
        """Returns a phrase such as "added Desk lamp to your cart"."""
        phrases = []
        for index, action in enumerate(self._met_of_kind("terminal_action")):
            label, target = action.texts[0], "it" if index else item_name
            if (place := parse_keep_destination(label)) and (destination := _DESTINATION.fullmatch(label)):
                where = self._mark(action, f"to your {destination[1].lower()}")
                phrases.append(f"{'added' if place == 'cart' else 'saved'} {target} {where}")
            else:
                phrases.append(f'used "{self._mark(action, label)}" for {target}')
        return join_with_and(phrases) or f"opened {item_name}"

    def _name_with_price(self, chosen: _ChosenItem) -> str:
        """Returns the item's title with its price from the list.

        The price is called "listed at" if a later step may have chosen a variant with another price.
        """
        has_quantity = QUANTITY_CHECK_ID in self._met_ids
        name = f"{self._intent.quantity} × {chosen.title}" if has_quantity else chosen.title
        if not (chosen.step and chosen.step.item and (price := _format_price(chosen.step.item))):
            return name
        action_ids = {constraint.id for constraint in self._met_of_kind("terminal_action")}
        steps_before_change = takewhile(lambda step: not step.changes_state, self._steps[chosen.step.number :])
        may_differ = any(
            step.action.serves not in action_ids and step.action.kind != "wait" for step in steps_before_change
        )
        prefix = "listed at " if may_differ else ""
        suffix = " each" if has_quantity else ""
        return f"{name} ({prefix}{price}{suffix})"

    def _why_chosen(self, chosen: _ChosenItem) -> str:
        """Returns a phrase such as "the cheapest one with 4 stars or more", or "" if there is nothing to say."""
        features = ", ".join(self._qualifiers("filter", "attribute", "mode", "location"))
        sort = next(iter(self._met_of_kind("sort")), None)
        pick, call = self._intent.pick, self._situation.job.skill
        # A named item, or one that a skill finds by its words, was not chosen for its position in the list.
        by_words = self._intent.named or (call and not call.broke and not call.is_repeat and call.skill.changes_site)
        if not (sort and chosen.step) or by_words or pick not in _ORDINALS:
            return f"one {features}" if features else ""

        listing = page_before(chosen.step, self._situation)
        position = pick
        if listing and chosen.step.item in listing.items:
            position = listing.items.index(chosen.step.item) + 1
        if pick > 0 and position != pick:  # some were passed over, so it is not the cheapest or the newest
            among = f"of those {features} " if features else ""
            return f"number {position} {among}when {self._mark(sort, format_qualifier(sort))}"
        if pick > 0 and (superlative := _SUPERLATIVES.get(parse_sort_order(sort.texts[0]))):
            rank = f"the {_ORDINALS[pick]} {superlative}" if pick > 1 else f"the {superlative}"
            return f"{self._mark(sort, rank)} one {features}".strip()
        description = f"the {_ORDINALS[pick]} one {features}".strip()
        return f"{description} when {self._mark(sort, format_qualifier(sort))}"


def _with_reason(statement: str, reason: str) -> str:
    return f"{statement}: {reason}." if reason else f"{statement}."


def _find_chosen_item(situation: Situation) -> _ChosenItem | None:
    """Returns the item that the run changed or else the one that is open, not others that it looked at.

    None if the task is not about exactly one item.
    """
    intent, steps, page = situation.job.intent, situation.trail.steps, situation.page
    if intent.goal not in ("open", "act") or intent.items or intent.count > 1:
        return None
    changed_titles = {step.change.item for step in steps if step.change and step.change.item}
    if len(changed_titles) > 1:
        return None
    title = next(iter(changed_titles), None)
    for step in reversed(steps):
        if step.item is None:
            continue
        if title and contains_phrase(title, step.item.title.rstrip(".…")):
            return _ChosenItem(title, step)
        if not title and intent.goal == "open" and contains_phrase(page.heading, step.item.title.rstrip(".…")):
            return _ChosenItem(page.heading, step)
        if not title and step.verdict.outcome == "worked" and (step.changes_state or step.url == page.url):
            return _ChosenItem(step.item.title, step)
    if intent.goal == "open":
        title = page.heading or page.title
    return _ChosenItem(title) if title else None


def _format_price(item: Item) -> str | None:
    return None if item.price is None else format_price_as_shown(item.price, item.text)


def _title_with_price(item: Item) -> str:
    return f"{item.title} ({price})" if (price := _format_price(item)) else item.title
