"""Proves what is structural, with no model. What it cannot prove is `unverified`."""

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
    """One check for each of the job's constraints and each that its intent implies; before an action, the item's."""
    return with_skill_checks(_CheckPass(situation).checks(), situation)


class _CheckPass:
    """One look at the page, with the checks so far."""

    def __init__(self, situation: Situation) -> None:
        self.situation, self.intent, self.page = situation, situation.job.intent, situation.page
        self.earlier = {check.constraint_id: check for check in situation.trail.checks if check.by == "code"}
        walls = {(step.url, step.title) for step in situation.trail.steps if was_intercepted(step)}
        at_wall = self.page.wall or (self.page.url, self.page.title) in walls
        is_aside = self.page.is_broken or at_wall or is_on_reference_site(situation)
        self.readable = self.page.url.startswith("http") and not is_aside
        self.hand = find_current_item(situation) if self.readable else None
        self.changed_site = any(step.changes_state for step in situation.trail.steps)
        self.terminal = {c.id for c in situation.job.constraints if c.kind == "terminal_action"}
        self.settled = self._is_settled()

    def checks(self) -> list[Check]:
        constraints = [*self.situation.job.constraints, *implied_constraints(self.intent)]
        of_item = [each for each in constraints if each.id not in self.terminal]
        checks = {each.id: self._check(each) for each in of_item}
        item = self._check_item(of_item, checks)
        at_item = item.status == "met" and (self.hand is not None or self.intent.goal == "revisit")
        for each in (each for each in constraints if each.id in self.terminal):
            earlier = self._earlier(each)
            finding = check_terminal_action(each, earlier, self.situation, at_item=at_item) if each.texts else None
            checks[each.id] = self._written(each, finding)
        return [
            *(checks[each.id] for each in constraints),
            *([item] if self.situation.moment == "before_action" else []),
        ]

    def _earlier(self, constraint: Constraint) -> Check:
        return self.earlier.get(constraint.id) or Check(constraint_id=constraint.id)

    def _written(self, constraint: Constraint, finding: CheckSignal | None) -> Check:
        check = Check(constraint_id=constraint.id, url=self.page.url, listing=listing_digest(self.page))
        if finding:
            check.status = "met" if finding.holds else "unmet" if finding.is_conclusive else "unverified"
            check.seen = finding.seen
        return check

    def _check(self, constraint: Constraint) -> Check:
        earlier = self._earlier(constraint)
        if not self.readable or not constraint.texts:
            return earlier
        if constraint.id == QUANTITY_CHECK_ID:
            return self._written(constraint, self._check_quantity())
        if constraint.id.startswith(TASK_CHECK_PREFIX) and constraint.id != SUBJECT_CHECK_ID:
            return self._written(constraint, None)
        if self.settled and constraint.id in self.earlier:
            # A checkout's form may still send what the item's page did not show.
            sent = check_sent_values(constraint, self.situation) if earlier.status == "unverified" else None
            return self._written(constraint, sent) if sent and constraint.id != SUBJECT_CHECK_ID else earlier
        finding = self._find(constraint, earlier)
        if finding is None and earlier.status == "met" and self._still_stands(constraint, earlier):
            return earlier
        return self._written(constraint, finding)

    def _is_settled(self) -> bool:
        """Once an item was acted on, its checks stand as they were: the pages that follow are about other things."""
        acted = any(
            step.changes_state
            and step.verdict.outcome != "blocked"
            and (step.action.serves in self.terminal or step.risk in ("keep", "pay"))
            for step in self.situation.trail.steps
        )
        if not (acted and self.terminal and self.intent.goal in ("act", "open", "revisit")):
            return False
        action, hand = self.situation.action, self.hand
        if action is None or hand is None:
            return True
        # Another item is checked afresh. A row may also be a cart's, whose control takes a wrong item out.
        return action.serves not in self.terminal if hand.in_row else not (hand.list_url or self.intent.subject)

    def _find(self, constraint: Constraint, earlier: Check) -> CheckSignal | None:
        situation, goal = self.situation, self.intent.goal
        if constraint.kind == "site":
            return check_site(constraint, situation)
        if constraint.kind == "episode":
            return check_page(constraint, situation)
        if constraint.id == SUBJECT_CHECK_ID:
            return self._check_subject(earlier)
        if goal == "form" and constraint.kind != "sort":
            finding = check_controls(constraint, situation) or check_list(constraint, earlier, situation)
        elif self.hand:
            finding = check_current_item(constraint, earlier, self.hand, situation)
        else:
            finding = check_list(constraint, earlier, situation)
        if not (finding and finding.holds) and goal != "list":
            finding = check_sent_values(constraint, situation) or finding
        if finding is None and (quote := situation.quotes.get(constraint.id)):
            finding = check_policy_quote(constraint, quote, self.page)
        # A list is final only if it is the goal, and an item only if one item is. Other pages are on the way.
        is_goal = goal in ("open", "act") if self.hand else goal == "list" and not self.intent.container
        return finding if finding is None or is_goal else finding._replace(is_conclusive=False)

    def _check_subject(self, earlier: Check) -> CheckSignal:
        container = self.intent.container
        shown = " | ".join(
            [self.page.title, self.page.heading, *(step.title for step in self.situation.trail.steps[-2:])]
        )
        if container and not contains_phrase(shown, container):
            return doubted(f'the page does not say that it belongs to "{container}"')
        if self.hand and (self.intent.goal != "list" or self.intent.question):
            return check_current_item_subject(earlier, self.hand, self.situation)
        if self.intent.goal == "list":
            return check_list_subject(self.intent, self.page)
        return doubted("no result is open")

    def _still_stands(self, constraint: Constraint, earlier: Check) -> bool:
        """Whether a check that was met outlasts a page that says nothing of it."""
        if (earlier.url, earlier.listing) == (self.page.url, listing_digest(self.page)):
            return self.hand is None or not self.hand.in_row
        if constraint.kind in ("site", "episode"):
            return self.changed_site or self.intent.goal in ("other", "form") or bool(self.intent.question)
        return self.intent.goal == "other" and constraint.kind != "attribute" and not self.page.items

    def _check_quantity(self) -> CheckSignal | None:
        """By the quantity that the one accepted add carried."""
        adds = [step for step in self.situation.trail.steps if step.changes_state and was_accepted(step)]
        if len(adds) != 1:
            return None
        sent = [pair for write in without_beacons(adds[0].writes) for pair in write.fields.items()] or adds[
            0
        ].entered.items()
        figures = [parse_numbers(value) for name, value in sent if contains_phrase(name, "quantity")]
        return (
            proved(f"the site took a quantity of {self.intent.quantity}")
            if figures == [[self.intent.quantity]]
            else None
        )

    def _check_item(self, constraints: list[Constraint], checks: dict[str, Check]) -> Check:
        """Met if the item in hand is the subject and meets every hard constraint."""
        item, intent = Check(constraint_id=ITEM_CHECK_ID, status="met", url=self.page.url), self.intent
        if intent.references:
            item.status, item.seen = "unverified", f"only a model can confirm {intent.references[0].what}"
        if intent.goal in ("other", "form"):
            return item
        needed = [
            c for c in constraints if c.hard and (c.id == SUBJECT_CHECK_ID or not c.id.startswith(TASK_CHECK_PREFIX))
        ]
        missed = sorted((c for c in needed if checks[c.id].status != "met"), key=lambda c: checks[c.id].status)
        if missed:
            check = checks[missed[0].id]
            item.status, item.seen = check.status, f"I could not confirm that {format_claim(missed[0])}"
            item.seen += f" ({check.seen})" if check.seen else ""
        elif intent.condition or intent.items:
            item.status, item.seen = "unverified", f"only a model can confirm {intent.condition or 'which item it is'}"
        elif intent.goal == "revisit" and self.hand and self.hand.in_row:
            item.status, item.seen = "unverified", f'the control belongs to "{self.hand.item.title}"'
        return item
