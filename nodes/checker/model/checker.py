"""A model judges what code cannot prove. Code confirms its quotes, and what code has refuted stays refuted."""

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


class ProposedCheck(BaseModel):
    id: str = Field(max_length=60)
    quotes: list[Annotated[str, Field(max_length=300)]] = Field(default_factory=list, max_length=3)
    reason: str = Field(default="", max_length=600)
    holds: Literal["yes", "no", "unknown"]


class CheckerReply(BaseModel):
    verdicts: list[ProposedCheck] = Field(max_length=30)


class ModelChecker:
    """It asks its model before an action on an item, and before the run ends. After other steps only code checks."""

    def __init__(
        self, chat: Chat, base: Checker, embedder: Embedder, *, page_chars: int, sees_trails: bool = True
    ) -> None:
        self._chat, self._base, self._embedder, self._page_chars = chat, base, embedder, page_chars
        self._sees_trails = sees_trails

    async def check(self, situation: Situation) -> list[Check]:
        by_code = await self._by_code(situation)
        checks = _with_earlier_model_checks(by_code, situation)
        if (
            situation.moment == "step"
            or _is_proved_by_skill(situation, by_code)
            or not _should_ask_model(situation, checks)
        ):
            return list(checks.values())
        if not self._sees_trails:
            situation.job.trails = []
        asked = _ids_to_ask_about(situation, checks)
        verdicts = await self._ask(situation, checks, asked)
        if verdicts is not None:
            return list((checks | verdicts).values())
        # With no answer, code's word is enough only for what code could have done alone.
        intent = situation.job.intent
        needs_model = intent.goal == "other" or intent.question or intent.condition or intent.count > 1
        needs_model = needs_model and not (
            situation.job.skill and situation.job.skill.is_repeat and SKILL_CHECK_ID in by_code
        )
        return list((checks if needs_model else by_code).values())

    async def _by_code(self, situation: Situation) -> dict[str, Check]:
        trail = situation.trail.model_copy(update={"checks": [c for c in situation.trail.checks if c.by == "code"]})
        written = await self._base.check(situation.model_copy(update={"trail": trail}))
        return {check.constraint_id: check for check in written}

    async def _ask(self, situation: Situation, checks: dict[str, Check], asked: list[str]) -> dict[str, Check] | None:
        """A yes whose quotes do not stand is asked about once more, with the cause."""
        judge = await asyncio.to_thread(QuoteValidator, situation, self._embedder)
        verdicts: dict[str, Check] | None = None
        remark = ""
        for _ in ("first try", "try with the faults pointed out"):

            def write(share: float, remark: str = remark) -> str:
                return join_lines(build_checker_prompt(situation, checks, asked, self._page_chars, share), remark)

            reply = await self._chat.try_ask(CHECKER_PROMPT, write, CheckerReply, image=situation.page.screenshot)
            if reply is None:
                break
            verdicts, faults = await asyncio.to_thread(_checks_from_reply, reply, situation, checks, asked, judge)
            if not faults or any(
                ruling.holds != "yes" for ruling in reply.verdicts if ruling.id in (ITEM_CHECK_ID, REQUEST_CHECK_ID)
            ):
                break
            remark = (
                f"Your last reply did not stand. {' '.join(faults)} Reply in full again, with other quotes or unknown."
            )
        return verdicts


def _constraints_by_id(situation: Situation) -> dict[str, Constraint]:
    job = situation.job
    return {each.id: each for each in (*job.constraints, *implied_constraints(job.intent))}


def _is_about_item(constraint: Constraint) -> bool:
    if constraint.id.startswith(TASK_CHECK_PREFIX):
        return constraint.id == SUBJECT_CHECK_ID or constraint.id.startswith(REFERENCE_CHECK_PREFIX)
    return constraint.kind != "terminal_action"


def _with_earlier_model_checks(by_code: dict[str, Check], situation: Situation) -> dict[str, Check]:
    """An item's page is often gone once it has been acted on, so what was confirmed before the action stands."""
    constraints = _constraints_by_id(situation)
    checks = {id: by_code.get(id) or Check(constraint_id=id) for id in (*constraints, REQUEST_CHECK_ID, *by_code)}
    if situation.moment != "before_action" and any(each.kind == "terminal_action" for each in constraints.values()):
        for check in situation.trail.checks:
            id = check.constraint_id
            is_kept = check.by == "model" and id in constraints and _is_about_item(constraints[id])
            if is_kept and check.status == "met" and checks[id].status == "unverified":
                checks[id] = check
    return checks


def _is_proved_by_skill(situation: Situation, by_code: dict[str, Check]) -> bool:
    """A clean replay needs no look on the way, and none at the end if it met the very pages that were verified."""
    wanted = by_code.get(ITEM_CHECK_ID if situation.moment == "before_action" else REQUEST_CHECK_ID)
    return (
        SKILL_CHECK_ID in by_code
        and wanted is not None
        and wanted.status == "met"
        and (situation.action is None or situation.action.replays is not None)
    )


def _should_ask_model(situation: Situation, checks: dict[str, Check]) -> bool:
    """No verdict can save an item that code has refuted, or a run that did not get to its end."""
    if situation.moment == "before_action":
        hard = [id for id, each in _constraints_by_id(situation).items() if each.hard and _is_about_item(each)]
        return all(checks[id].status != "unmet" for id in hard)
    soft = {each.id for each in situation.job.constraints if not each.hard}
    optional = {step.id for step in situation.job.plan.steps if step.constraint_ids and soft >= {*step.constraint_ids}}
    ended = [each for each in situation.trail.results if each.done or each.plan_step not in optional]
    return situation.step is None and bool(ended) and ended[-1].done and situation.page.url.startswith("http")


def _ids_to_ask_about(situation: Situation, checks: dict[str, Check]) -> list[str]:
    """The host and the page's address are code's alone to judge."""
    unproven = [
        c for id, c in _constraints_by_id(situation).items() if checks[id].status == "unverified" and c.kind != "site"
    ]
    if situation.moment == "before_action":
        return [*(each.id for each in unproven if _is_about_item(each)), ITEM_CHECK_ID]
    return [*(each.id for each in unproven), REQUEST_CHECK_ID]


def _checks_from_reply(
    reply: CheckerReply, situation: Situation, checks: dict[str, Check], asked: list[str], judge: QuoteValidator
) -> tuple[dict[str, Check], list[str]]:
    """The checks that the reply gives, and what is wrong with those of its yeses that do not stand."""
    rulings, constraints = {each.id.strip(): each for each in reply.verdicts}, _constraints_by_id(situation)
    verdicts, faults = dict[str, Check](), []

    def write(id: str, status: Literal["met", "unmet", "unverified"], seen: str, remark: str = "") -> None:
        url = situation.page.url
        verdicts[id] = Check(constraint_id=id, status=status, seen=seen, remark=remark, url=url, by="model")

    def write_proof(id: str, proof: str, fault: str | None) -> None:
        if fault:
            write(id, "unverified", NO_PROOF_MESSAGE, fault)
        else:
            write(id, "met", proof)

    for id, ruling in rulings.items():
        if id not in asked and id in checks and ruling.holds == "no" and checks[id].status == "met":
            write(id, "unmet", ruling.reason)
    for id in asked:
        found = rulings.get(id)
        if found is None:
            write(id, "unverified", "the model did not check it")
            faults.append(f"{id} had no verdict.")
        elif found.holds != "yes":
            write(id, "unmet" if found.holds == "no" else "unverified", found.reason)
        elif id in constraints and (refuted := judge.find_fault_in_steps(constraints[id])):
            write(id, "unverified", refuted)
        elif id in constraints:
            quote, fault = judge.first_valid_quote(found.quotes, constraints[id])
            write_proof(id, f'the site shows "{truncate_line(quote, 200)}"', fault)
            faults += [f"{id}: {fault}."] if fault else []
        elif id == ITEM_CHECK_ID:
            write(id, *_item_status(found, situation, checks | verdicts))
        else:
            proven = [c for c in constraints.values() if (checks | verdicts)[c.id].status == "met"]
            fault = judge.find_request_fault(found.quotes, proven)
            write_proof(id, found.reason, fault)
            is_alone = all(each.status == "met" for other, each in verdicts.items() if other != id)
            faults += [f"{id}: {fault}."] if fault and is_alone else []
    return verdicts, faults


def _item_status(
    ruling: ProposedCheck, situation: Situation, checks: dict[str, Check]
) -> tuple[Literal["met", "unverified"], str]:
    """In a task on one item, each hard constraint has to be met by itself. A yes to the whole is not enough."""
    intent = situation.job.intent
    hard = [each for each in _constraints_by_id(situation).values() if each.hard and _is_about_item(each)]
    is_one_item = intent.goal == "act" and not intent.items
    for constraint in (each for each in hard if is_one_item or each.id.startswith(REFERENCE_CHECK_PREFIX)):
        if (check := checks[constraint.id]).status != "met":
            return (
                "unverified",
                f"I could not confirm that {format_claim(constraint)} ({check.seen or NO_PROOF_MESSAGE})",
            )
    return "met", ruling.reason
