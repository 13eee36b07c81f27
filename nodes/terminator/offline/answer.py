"""Says what a finished run did, to what, at what price and why, from its met checks and its steps alone."""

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
    """`shaped` collects the passages that were written for constraints, with their ids."""

    def __init__(self, situation: Situation) -> None:
        self._situation, self._intent, self._steps = situation, situation.job.intent, situation.trail.steps
        self._met_ids = {check.constraint_id for check in situation.trail.checks if check.status == "met"}
        self._met = [each for each in situation.job.constraints if each.id in self._met_ids]
        self._chosen = _find_chosen_item(situation)
        self.shaped: dict[str, str] = {}

    def answer(self) -> str | None:
        """The whole outcome in a sentence or two. None for a task of another shape than a list, a form or one item."""
        goal, page, site = self._intent.goal, self._situation.page, self._site()
        if self._chosen:
            why = self._why_chosen(self._chosen)
            return f"I {self._what_was_done(self._with_price(self._chosen))}{site}{f': {why}' * bool(why)}."
        if goal == "revisit" and (episode := next(iter(self._of("episode")), None)):
            title = self._mark(episode, format_constraint_value(episode))
            done = f" and {self._what_was_done('it')}" if self._of("terminal_action") else ""
            return f'I went back to "{title}"{site}{done}.'
        choices = "".join(f", {each}" for each in self._qualifiers("location", "mode", "filter", "attribute", "sort"))
        if goal == "form":
            return f"I filled in the form{site}{choices}."
        if goal == "list":
            subject = f'the results for "{self._intent.subject}"' if self._intent.subject else "the list"
            first = f" The first is {_title_with_price(page.items[0])}." if page.items else ""
            return f"I opened {subject}{site}{choices}.{first}"
        return None

    def explanation(self) -> str:
        """To follow an answer in someone else's words: which item it is about and why, or what the run went by."""
        if self._chosen:
            why = self._why_chosen(self._chosen)
            return f"I chose {self._with_price(self._chosen)}{self._site()}{f': {why}' * bool(why)}."
        said = self._qualifiers("site", "episode", "location", "mode", "filter", "attribute", "sort", "terminal_action")
        verb = "found" if self._intent.question or self._intent.report else "did"
        return f"I {verb} this {', '.join(said)}." if said else ""

    def _of(self, *kinds: str) -> list[Constraint]:
        return [each for kind in kinds for each in self._met if each.kind == kind]

    def _mark(self, constraint: Constraint, passage: str) -> str:
        self.shaped[passage] = constraint.id
        return passage

    def _qualifiers(self, *kinds: str) -> list[str]:
        return [self._mark(each, format_qualifier(each)) for each in self._of(*kinds)]

    def _site(self) -> str:
        return "".join(f" {each}" for each in self._qualifiers("site"))

    def _what_was_done(self, thing: str) -> str:
        phrases = []
        for number, action in enumerate(self._of("terminal_action")):
            label, target = action.texts[0], "it" if number else thing
            if (place := parse_keep_destination(label)) and (destination := _DESTINATION.fullmatch(label)):
                where = self._mark(action, f"to your {destination[1].lower()}")
                phrases.append(f"{'added' if place == 'cart' else 'saved'} {target} {where}")
            else:
                phrases.append(f'used "{self._mark(action, label)}" for {target}')
        return join_with_and(phrases) or f"opened {thing}"

    def _with_price(self, chosen: _ChosenItem) -> str:
        """The price is the list's. A variant that was chosen afterwards may have another, so it is then called that."""
        several = QUANTITY_CHECK_ID in self._met_ids
        name = f"{self._intent.quantity} × {chosen.title}" if several else chosen.title
        if not (chosen.step and chosen.step.item and (price := _format_price(chosen.step.item))):
            return name
        actions = {each.id for each in self._of("terminal_action")}
        between = takewhile(lambda step: not step.changes_state, self._steps[chosen.step.number :])
        may_differ = any(step.action.serves not in actions and step.action.kind != "wait" for step in between)
        return f"{name} ({'listed at ' * may_differ}{price}{' each' * several})"

    def _why_chosen(self, chosen: _ChosenItem) -> str:
        features = ", ".join(self._qualifiers("filter", "attribute", "mode", "location"))
        sort, pick, call = next(iter(self._of("sort")), None), self._intent.pick, self._situation.job.skill
        # A named item, or one that a skill finds by its words, was not chosen for its place in the list.
        by_words = self._intent.named or (call and not call.broke and not call.is_repeat and call.skill.changes_site)
        if not (sort and chosen.step) or by_words or pick not in _ORDINALS:
            return f"one {features}" * bool(features)
        listing = page_before(chosen.step, self._situation)
        place = listing.items.index(chosen.step.item) + 1 if listing and chosen.step.item in listing.items else pick
        if pick > 0 and place != pick:  # some were passed over, so it is not the cheapest or the newest
            return f"number {place} {f'of those {features} ' * bool(features)}when {self._mark(sort, format_qualifier(sort))}"
        if pick > 0 and (superlative := _SUPERLATIVES.get(parse_sort_order(sort.texts[0]))):
            rank = self._mark(sort, f"the {f'{_ORDINALS[pick]} ' * (pick > 1)}{superlative}")
            return f"{rank} one {features}".strip()
        one = f"the {_ORDINALS[pick]} one {features}".strip()
        return f"{one} when {self._mark(sort, format_qualifier(sort))}"


def _find_chosen_item(situation: Situation) -> _ChosenItem | None:
    """By what the last change was done to, or else by the page that is open. Other items may have been looked at."""
    intent, steps, page = situation.job.intent, situation.trail.steps, situation.page
    if intent.goal not in ("open", "act") or intent.items or intent.count > 1:
        return None
    changed = {step.change.item for step in steps if step.change and step.change.item}
    if len(changed) > 1:
        return None
    title = next(iter(changed), None)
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
