"""Asks a model about the constraints that the offline checker left `unverified`.

A "yes" counts only if its quotes pass `QuoteValidator`. The model can refute what code proved, but it cannot prove what
code refuted.
"""

import asyncio
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from asusual.core.constraints import Constraint
from asusual.core.execution import Check, Situation
from asusual.core.roles import Checker
from asusual.core.runs.task_checks import (
    ITEM_CHECK_ID,
    REFERENCE_CHECK_PREFIX,
    REQUEST_CHECK_ID,
    SKILL_CHECK_ID,
    SUBJECT_CHECK_ID,
    TASK_CHECK_PREFIX,
    implied_constraints,
)
from asusual.core.text.formatting import format_claim
from asusual.core.text.strings import truncate_line
from asusual.nodes.checker.model.prompt import build_checker_prompt
from asusual.nodes.checker.model.quote_validator import QuoteValidator
from asusual.tools.chat.chat import Chat
from asusual.tools.chat.prompting import join_lines, load_prompt
from asusual.tools.embedder import Embedder

CHECKER_PROMPT = load_prompt(__file__, "checker.md")
NO_PROOF_MESSAGE = "I found no proof of it on the site"
MAX_ATTEMPTS = 2  # the second one tells the model what was wrong with its quotes


class ProposedCheck(BaseModel):
    id: str = Field(max_length=60)
    quotes: list[Annotated[str, Field(max_length=300)]] = Field(default_factory=list, max_length=3)
    reason: str = Field(default="", max_length=600)
    holds: Literal["yes", "no", "unknown"]


class CheckerReply(BaseModel):
    verdicts: list[ProposedCheck] = Field(max_length=30)


class ModelChecker:
    """Wraps the `base` checker, and asks the model before an action on an item and before the run ends.

    With `sees_trails=False`, the prompt leaves out how the user has done such tasks before.
    """

    def __init__(
        self, chat: Chat, base: Checker, embedder: Embedder, *, page_chars: int, sees_trails: bool = True
    ) -> None:
        self._chat, self._base, self._embedder, self._page_chars = chat, base, embedder, page_chars
        self._sees_trails = sees_trails

    async def check(self, situation: Situation) -> list[Check]:
        code_checks = await self._run_base_checker(situation)
        checks = _with_earlier_model_checks(code_checks, situation)
        if (
            situation.moment == "step"
            or _is_proved_by_skill(situation, code_checks)
            or not _should_ask_model(situation, checks)
        ):
            return list(checks.values())
        if not self._sees_trails:
            situation = situation.model_copy(update={"job": situation.job.model_copy(update={"trails": []})})
        model_checks = await self._ask(situation, checks, _ids_to_ask_about(situation, checks))
        if model_checks is not None:
            return list((checks | model_checks).values())
        # The model gave no answer. `checks` includes the check of the request as a whole, which keeps the run from
        # being reported as done unless it is met.
        return list((checks if _needs_model(situation, code_checks) else code_checks).values())

    async def _run_base_checker(self, situation: Situation) -> dict[str, Check]:
        """Runs the base checker without the model's earlier checks, so that it builds only on its own."""
        trail = situation.trail.model_copy(update={"checks": [c for c in situation.trail.checks if c.by == "code"]})
        checks = await self._base.check(situation.model_copy(update={"trail": trail}))
        return {check.constraint_id: check for check in checks}

    async def _ask(self, situation: Situation, checks: dict[str, Check], asked: list[str]) -> dict[str, Check] | None:
        """Returns the model's checks, or None if it gives no answer. If a "yes" fails validation, it is asked again."""
        validator = await asyncio.to_thread(QuoteValidator, situation, self._embedder)
        model_checks: dict[str, Check] | None = None
        remark = ""
        for _ in range(MAX_ATTEMPTS):

            def build_prompt(share: float, remark: str = remark) -> str:
                return join_lines(build_checker_prompt(situation, checks, asked, self._page_chars, share), remark)

            reply = await self._chat.try_ask(
                CHECKER_PROMPT, build_prompt, CheckerReply, image=situation.page.screenshot
            )
            if reply is None:
                break
            model_checks, faults = await asyncio.to_thread(
                _checks_from_reply, reply, situation, checks, asked, validator
            )
            # Better quotes cannot help if the model itself doubts the item or the request as a whole.
            doubts_whole = any(
                proposal.holds != "yes"
                for proposal in reply.verdicts
                if proposal.id in (ITEM_CHECK_ID, REQUEST_CHECK_ID)
            )
            if not faults or doubts_whole:
                break
            remark = (
                f"Your last reply did not stand. {' '.join(faults)} Reply in full again, with other quotes or unknown."
            )
        return model_checks


def _needs_model(situation: Situation, code_checks: dict[str, Check]) -> bool:
    """Returns whether the task is of a kind that the offline checker cannot confirm alone."""
    intent, call = situation.job.intent, situation.job.skill
    if call and call.is_repeat and SKILL_CHECK_ID in code_checks:
        return False
    return bool(intent.goal == "other" or intent.question or intent.condition or intent.count > 1)


def _constraints_by_id(situation: Situation) -> dict[str, Constraint]:
    job = situation.job
    return {constraint.id: constraint for constraint in (*job.constraints, *implied_constraints(job.intent))}


def _is_about_item(constraint: Constraint) -> bool:
    if constraint.id.startswith(TASK_CHECK_PREFIX):
        return constraint.id == SUBJECT_CHECK_ID or constraint.id.startswith(REFERENCE_CHECK_PREFIX)
    return constraint.kind != "terminal_action"


def _with_earlier_model_checks(code_checks: dict[str, Check], situation: Situation) -> dict[str, Check]:
    """Adds the model's earlier proofs about the item, whose page is often gone once it has been acted on.

    Every constraint, and the request as a whole, has a check in the result.
    """
    constraints = _constraints_by_id(situation)
    checks = {
        check_id: code_checks.get(check_id) or Check(constraint_id=check_id)
        for check_id in (*constraints, REQUEST_CHECK_ID, *code_checks)
    }
    if situation.moment != "before_action" and any(
        constraint.kind == "terminal_action" for constraint in constraints.values()
    ):
        for check in situation.trail.checks:
            check_id = check.constraint_id
            is_kept = check.by == "model" and check_id in constraints and _is_about_item(constraints[check_id])
            if is_kept and check.status == "met" and checks[check_id].status == "unverified":
                checks[check_id] = check
    return checks


def _is_proved_by_skill(situation: Situation, code_checks: dict[str, Check]) -> bool:
    """Returns whether a skill's replay has already proved the item or, at the end, the whole request."""
    overall_check = code_checks.get(ITEM_CHECK_ID if situation.moment == "before_action" else REQUEST_CHECK_ID)
    return (
        SKILL_CHECK_ID in code_checks
        and overall_check is not None
        and overall_check.status == "met"
        and (situation.action is None or situation.action.replays is not None)
    )


def _should_ask_model(situation: Situation, checks: dict[str, Check]) -> bool:
    """Returns False if no reply could help: code has refuted the item, or the run did not reach its end."""
    if situation.moment == "before_action":
        hard_ids = [
            check_id
            for check_id, constraint in _constraints_by_id(situation).items()
            if constraint.hard and _is_about_item(constraint)
        ]
        return all(checks[check_id].status != "unmet" for check_id in hard_ids)
    soft_ids = {constraint.id for constraint in situation.job.constraints if not constraint.hard}
    optional_step_ids = {
        step.id for step in situation.job.plan.steps if step.constraint_ids and soft_ids >= {*step.constraint_ids}
    }
    results = [result for result in situation.trail.results if result.done or result.plan_step not in optional_step_ids]
    return situation.step is None and bool(results) and results[-1].done and situation.page.url.startswith("http")


def _ids_to_ask_about(situation: Situation, checks: dict[str, Check]) -> list[str]:
    """Returns the ids of the `unverified` checks, and of the overall check. Only code may judge the site."""
    unproven = [
        c
        for check_id, c in _constraints_by_id(situation).items()
        if checks[check_id].status == "unverified" and c.kind != "site"
    ]
    if situation.moment == "before_action":
        return [*(constraint.id for constraint in unproven if _is_about_item(constraint)), ITEM_CHECK_ID]
    return [*(constraint.id for constraint in unproven), REQUEST_CHECK_ID]


def _checks_from_reply(
    reply: CheckerReply, situation: Situation, checks: dict[str, Check], asked: list[str], validator: QuoteValidator
) -> tuple[dict[str, Check], list[str]]:
    """Returns the checks that follow from the reply, and the faults that the model could fix in a second one."""
    proposals = {proposal.id.strip(): proposal for proposal in reply.verdicts}
    constraints = _constraints_by_id(situation)
    model_checks: dict[str, Check] = {}
    faults: list[str] = []

    def record(check_id: str, status: Literal["met", "unmet", "unverified"], seen: str, remark: str = "") -> None:
        model_checks[check_id] = Check(
            constraint_id=check_id, status=status, seen=seen, remark=remark, url=situation.page.url, by="model"
        )

    def record_proof(check_id: str, proof: str, fault: str | None) -> None:
        if fault:
            record(check_id, "unverified", NO_PROOF_MESSAGE, fault)
        else:
            record(check_id, "met", proof)

    # The model may refute a check that was met, even though it was not asked about it.
    for check_id, unasked in proposals.items():
        if check_id not in asked and check_id in checks and unasked.holds == "no" and checks[check_id].status == "met":
            record(check_id, "unmet", unasked.reason)

    # The overall check is last in `asked`, so it sees the results of all the others.
    for check_id in asked:
        proposal = proposals.get(check_id)
        if proposal is None:
            record(check_id, "unverified", "the model did not check it")
            faults.append(f"{check_id} had no verdict.")
        elif proposal.holds != "yes":
            record(check_id, "unmet" if proposal.holds == "no" else "unverified", proposal.reason)
        elif check_id in constraints and (step_fault := validator.find_fault_in_steps(constraints[check_id])):
            record(check_id, "unverified", step_fault)
        elif check_id in constraints:
            quote, fault = validator.first_valid_quote(proposal.quotes, constraints[check_id])
            record_proof(check_id, f'the site shows "{truncate_line(quote, 200)}"', fault)
            if fault:
                faults.append(f"{check_id}: {fault}.")
        elif check_id == ITEM_CHECK_ID:
            record(check_id, *_item_status(proposal, situation, checks | model_checks))
        else:  # the request as a whole
            latest = checks | model_checks
            proven = [constraint for constraint in constraints.values() if latest[constraint.id].status == "met"]
            fault = validator.find_request_fault(proposal.quotes, proven)
            record_proof(check_id, proposal.reason, fault)
            others_are_met = all(check.status == "met" for other, check in model_checks.items() if other != check_id)
            if fault and others_are_met:
                faults.append(f"{check_id}: {fault}.")
    return model_checks, faults


def _item_status(
    proposal: ProposedCheck, situation: Situation, checks: dict[str, Check]
) -> tuple[Literal["met", "unverified"], str]:
    """Returns the status and message for a "yes" to the item as a whole.

    The "yes" is not enough alone. Each reference has to be met too and, in a task on one item, each hard constraint.
    """
    intent = situation.job.intent
    is_one_item = intent.goal == "act" and not intent.items
    for constraint in _constraints_by_id(situation).values():
        if not (constraint.hard and _is_about_item(constraint)):
            continue
        check = checks[constraint.id]
        if (is_one_item or constraint.id.startswith(REFERENCE_CHECK_PREFIX)) and check.status != "met":
            seen = check.seen or NO_PROOF_MESSAGE
            return "unverified", f"I could not confirm that {format_claim(constraint)} ({seen})"
    return "met", proposal.reason
