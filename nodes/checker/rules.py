"""The offline checker. It proves constraints from the structure of the page, and leaves the rest `unverified`."""

from asusual.core.constraints import Constraint
from asusual.core.execution import Check, Situation
from asusual.core.runs.task_checks import (
    ITEM_CHECK_ID,
    QUANTITY_CHECK_ID,
    SUBJECT_CHECK_ID,
    TASK_CHECK_PREFIX,
    implied_constraints,
)
from asusual.core.text.formatting import format_claim
from asusual.core.text.matching import contains_phrase
from asusual.core.text.quantities import parse_numbers
from asusual.core.web.exchanges import without_beacons
from asusual.nodes.checker.offline.controls import check_controls, check_sent_values
from asusual.nodes.checker.offline.current_item import check_current_item, check_current_item_subject, find_current_item
from asusual.nodes.checker.offline.lists import check_list, listing_digest
from asusual.nodes.checker.offline.policy_quotes import check_policy_quote
from asusual.nodes.checker.offline.signal import CheckSignal, doubted, proved
from asusual.nodes.checker.offline.site_and_page import check_page, check_site, is_on_reference_site
from asusual.nodes.checker.offline.skills import with_skill_checks
from asusual.nodes.checker.offline.subject import check_list_subject
from asusual.nodes.checker.offline.submission import was_accepted, was_intercepted
from asusual.nodes.checker.offline.terminal_actions import check_terminal_action


class RuleChecker:
    async def check(self, situation: Situation) -> list[Check]:
        return check_constraints(situation)


def check_constraints(situation: Situation) -> list[Check]:
    """Returns a check for each of the job's constraints and for each one that its intent implies.

    Before an action there is also a check of the item as a whole, and a job that replays a skill gets the skill's.
    """
    return with_skill_checks(_CheckPass(situation).checks(), situation)


def _is_page_evidence(situation: Situation) -> bool:
    """Returns False for a blank or broken page, a sign-in or bot wall, and a site that is only consulted."""
    page = situation.page
    walls = {(step.url, step.title) for step in situation.trail.steps if was_intercepted(step)}
    is_wall = page.wall or (page.url, page.title) in walls
    is_irrelevant = page.is_broken or is_wall or is_on_reference_site(situation)
    return page.url.startswith("http") and not is_irrelevant


class _CheckPass:
    """Checks every constraint against the current page, taking the earlier checks into account."""

    def __init__(self, situation: Situation) -> None:
        self.situation = situation
        self.intent = situation.job.intent
        self.page = situation.page
        self.earlier_checks = {check.constraint_id: check for check in situation.trail.checks if check.by == "code"}
        self.page_is_evidence = _is_page_evidence(situation)
        self.current_item = find_current_item(situation) if self.page_is_evidence else None
        self.changed_site = any(step.changes_state for step in situation.trail.steps)
        self.terminal_ids = {c.id for c in situation.job.constraints if c.kind == "terminal_action"}
        self.item_checks_are_final = self._are_item_checks_final()

    def checks(self) -> list[Check]:
        constraints = [*self.situation.job.constraints, *implied_constraints(self.intent)]
        item_constraints = [c for c in constraints if c.id not in self.terminal_ids]
        checks = {constraint.id: self._check(constraint) for constraint in item_constraints}
        item_check = self._check_item(item_constraints, checks)

        # Terminal actions come last, because "Following" on a page proves something only for the right item.
        at_item = item_check.status == "met" and (self.current_item is not None or self.intent.goal == "revisit")
        for constraint in constraints:
            if constraint.id in self.terminal_ids:
                checks[constraint.id] = self._check_terminal_action(constraint, at_item=at_item)

        ordered = [checks[constraint.id] for constraint in constraints]
        if self.situation.moment == "before_action":
            ordered.append(item_check)
        return ordered

    def _check_terminal_action(self, constraint: Constraint, *, at_item: bool) -> Check:
        signal = None
        if constraint.texts:
            signal = check_terminal_action(constraint, self._earlier_check(constraint), self.situation, at_item=at_item)
        return self._build_check(constraint, signal)

    def _earlier_check(self, constraint: Constraint) -> Check:
        return self.earlier_checks.get(constraint.id) or Check(constraint_id=constraint.id)

    def _build_check(self, constraint: Constraint, signal: CheckSignal | None) -> Check:
        check = Check(constraint_id=constraint.id, url=self.page.url, listing=listing_digest(self.page))
        if signal:
            if signal.holds:
                check.status = "met"
            else:
                check.status = "unmet" if signal.is_conclusive else "unverified"
            check.seen = signal.seen
        return check

    def _check(self, constraint: Constraint) -> Check:
        earlier = self._earlier_check(constraint)
        if not self.page_is_evidence or not constraint.texts:
            return earlier
        if constraint.id == QUANTITY_CHECK_ID:
            return self._build_check(constraint, self._check_quantity())
        if constraint.id.startswith(TASK_CHECK_PREFIX) and constraint.id != SUBJECT_CHECK_ID:
            return self._build_check(constraint, None)
        if self.item_checks_are_final and constraint.id in self.earlier_checks:
            # A checkout's form may still send what the item's page did not show.
            sent_signal = check_sent_values(constraint, self.situation) if earlier.status == "unverified" else None
            return (
                self._build_check(constraint, sent_signal)
                if sent_signal and constraint.id != SUBJECT_CHECK_ID
                else earlier
            )
        signal = self._find_signal(constraint, earlier)
        if signal is None and earlier.status == "met" and self._is_still_valid(constraint, earlier):
            return earlier
        return self._build_check(constraint, signal)

    def _are_item_checks_final(self) -> bool:
        """Returns whether the item has been acted on, so that its checks are kept as they were.

        The pages that follow, such as the cart, are about other things.
        """
        has_acted = any(
            step.changes_state
            and step.verdict.outcome != "blocked"
            and (step.action.serves in self.terminal_ids or step.risk in ("keep", "pay"))
            for step in self.situation.trail.steps
        )
        if not (has_acted and self.terminal_ids and self.intent.goal in ("act", "open", "revisit")):
            return False
        action, current = self.situation.action, self.current_item
        if action is None or current is None:
            return True
        # An action on another item needs new checks, unless it only takes a wrong item out of a cart's rows.
        if current.in_row:
            return action.serves not in self.terminal_ids
        return not (current.list_url or self.intent.subject)

    def _find_signal(self, constraint: Constraint, earlier: Check) -> CheckSignal | None:
        """Returns what the current page and the steps say about the constraint, or None if they say nothing."""
        situation, goal = self.situation, self.intent.goal
        if constraint.kind == "site":
            return check_site(constraint, situation)
        if constraint.kind == "episode":
            return check_page(constraint, situation)
        if constraint.id == SUBJECT_CHECK_ID:
            return self._check_subject(earlier)
        if goal == "form" and constraint.kind != "sort":
            signal = check_controls(constraint, situation) or check_list(constraint, earlier, situation)
        elif self.current_item:
            signal = check_current_item(constraint, earlier, self.current_item, situation)
        else:
            signal = check_list(constraint, earlier, situation)
        if not (signal and signal.holds) and goal != "list":
            signal = check_sent_values(constraint, situation) or signal
        if signal is None and (quote := situation.quotes.get(constraint.id)):
            signal = check_policy_quote(constraint, quote, self.page)
        if signal is None or self._is_goal_page():
            return signal
        # The run only passes through this page, so the page cannot refute anything.
        return signal._replace(is_conclusive=False)

    def _is_goal_page(self) -> bool:
        """Returns whether the page is of the kind that the run is meant to end on: an item's page, or a list."""
        if self.current_item:
            return self.intent.goal in ("open", "act")
        return self.intent.goal == "list" and not self.intent.container

    def _check_subject(self, earlier: Check) -> CheckSignal:
        container = self.intent.container
        recent_titles = [step.title for step in self.situation.trail.steps[-2:]]
        titles = " | ".join([self.page.title, self.page.heading, *recent_titles])
        if container and not contains_phrase(titles, container):
            return doubted(f'the page does not say that it belongs to "{container}"')
        if self.current_item and (self.intent.goal != "list" or self.intent.question):
            return check_current_item_subject(earlier, self.current_item, self.situation)
        if self.intent.goal == "list":
            return check_list_subject(self.intent, self.page)
        return doubted("no result is open")

    def _is_still_valid(self, constraint: Constraint, earlier: Check) -> bool:
        """Returns whether a check that was met is still valid on a page that says nothing about it."""
        if (earlier.url, earlier.listing) == (self.page.url, listing_digest(self.page)):
            return self.current_item is None or not self.current_item.in_row
        if constraint.kind in ("site", "episode"):
            return self.changed_site or self.intent.goal in ("other", "form") or bool(self.intent.question)
        return self.intent.goal == "other" and constraint.kind != "attribute" and not self.page.items

    def _check_quantity(self) -> CheckSignal | None:
        """Proves the quantity if the site accepted exactly one change, and that change carried the quantity."""
        changes = [step for step in self.situation.trail.steps if step.changes_state and was_accepted(step)]
        if len(changes) != 1:
            return None
        request_fields = [field for write in without_beacons(changes[0].writes) for field in write.fields.items()]
        fields = request_fields or list(changes[0].entered.items())
        quantities = [parse_numbers(value) for name, value in fields if contains_phrase(name, "quantity")]
        if quantities == [[self.intent.quantity]]:
            return proved(f"the site took a quantity of {self.intent.quantity}")
        return None

    def _check_item(self, constraints: list[Constraint], checks: dict[str, Check]) -> Check:
        """Returns the check of the item as a whole: met if it is the subject and meets every hard constraint."""
        item, intent = Check(constraint_id=ITEM_CHECK_ID, status="met", url=self.page.url), self.intent
        if intent.references:
            item.status, item.seen = "unverified", f"only a model can confirm {intent.references[0].what}"
        if intent.goal in ("other", "form"):
            return item
        required = [
            c for c in constraints if c.hard and (c.id == SUBJECT_CHECK_ID or not c.id.startswith(TASK_CHECK_PREFIX))
        ]
        # "unmet" sorts before "unverified", so a refuted constraint is the one that is reported.
        missed = sorted((c for c in required if checks[c.id].status != "met"), key=lambda c: checks[c.id].status)
        if missed:
            check = checks[missed[0].id]
            item.status, item.seen = check.status, f"I could not confirm that {format_claim(missed[0])}"
            if check.seen:
                item.seen += f" ({check.seen})"
        elif intent.condition or intent.items:
            item.status, item.seen = "unverified", f"only a model can confirm {intent.condition or 'which item it is'}"
        elif intent.goal == "revisit" and self.current_item and self.current_item.in_row:
            item.status, item.seen = "unverified", f'the control belongs to "{self.current_item.item.title}"'
        return item
