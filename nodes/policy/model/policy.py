"""The policy that a model leads. Only exact replays come before it, and nothing undoes its steps."""

from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any, get_args

from asusual.core.constraints import Need
from asusual.core.execution import Decision, Findings, Situation, StepKind
from asusual.core.failures import FailureCause
from asusual.core.page import Page
from asusual.core.roles import Policy
from asusual.core.runs.task_checks import REQUEST_CHECK_ID
from asusual.core.text.matching import contains_phrase
from asusual.core.utils.logs import get_logger
from asusual.core.web.outline import render_outline
from asusual.core.web.sites import site_of
from asusual.nodes.common.prompts.task import MAX_REPLY_STRING_CHARS, page_focus_query, truncate_to_sentences
from asusual.nodes.policy.model.batch import ActionBatch, next_in_batch, resolve_target
from asusual.nodes.policy.model.prompt import build_policy_prompt
from asusual.nodes.policy.model.reply import PolicyReply, UnusableActionError, build_action, parse_skill_call
from asusual.nodes.policy.model.shortcuts import decide_without_call
from asusual.nodes.policy.skills.replay import replay_skill
from asusual.tools.chat.chat import Chat
from asusual.tools.chat.prompting import join_lines, load_prompt

POLICY_PROMPT = load_prompt(__file__, "policy.md")
MAX_CALLS_PER_PAGE = 10  # on one page without acting, to read its parts or to mend a reply
MAX_INVALID_REPLIES = 2

log = get_logger(__name__)


class ModelPolicy:
    step_kinds: tuple[str, ...] = get_args(StepKind)

    def __init__(self, chat: Chat, fallback: Policy, *, page_chars: int, sees_trails: bool = True) -> None:
        """`fallback` works the plan if the model gives no answer before it has taken the lead."""
        self._chat, self._fallback, self._page_chars, self._sees_trails = chat, fallback, page_chars, sees_trails

    async def decide(self, situation: Situation) -> Decision:
        if situation.step is None:
            return Decision(kind="finish")
        if replayed := _decide_from_skill(situation):
            return replayed
        kept = situation.trail.findings.model_dump()
        stored = kept.pop("batch", None)
        turn = ModelTurn(situation, self._page_chars, self._sees_trails, kept)
        if stored is None:
            if replayed := decide_without_call(situation.step, situation):
                return replayed
        else:
            batch = ActionBatch.model_validate(stored)
            if batch.then == "fail":  # the whole task has failed, and not only the step that was current
                return turn.failure(batch.said or "")
            turn.since = batch.chosen_after
            try:
                if action := next_in_batch(batch, situation):
                    batch.queued = batch.queued[1:]
                    return turn.decision("act", batch, action=action)
                if batch.then == "finish":
                    return turn.decision("finish", answer=batch.said)
            except UnusableActionError as fault:
                turn.remark = f"The rest of your last reply was dropped, because {fault}." if batch.queued else ""
        if decision := await self._consult(turn):
            return decision
        if stored is None and not situation.job.setback:
            return await self._fallback.decide(situation)
        return turn.failure("The model stopped answering before the task was done.", "model_failed")

    async def _consult(self, turn: "ModelTurn") -> Decision | None:
        faults = 0
        for _ in range(MAX_CALLS_PER_PAGE):
            move = await self._next_move(turn)
            if move is None:
                return None
            try:
                if decision := turn.take(move):
                    return decision
            except UnusableActionError as fault:
                faults += 1
                if faults > MAX_INVALID_REPLIES:
                    log.info("no usable action", fault=str(fault))
                    return turn.failure(
                        "The model kept choosing actions that this page does not offer.", "model_failed"
                    )
                turn.remark = f"Your last reply was not carried out: {fault}."
        return turn.failure("The model read this page at length and found no way on.", "stuck")

    async def _next_move(self, turn: "ModelTurn") -> PolicyReply | None:
        return await self._chat.try_ask(POLICY_PROMPT, turn.prompt, PolicyReply, image=turn.situation.page.screenshot)


def _decide_from_skill(situation: Situation) -> Decision | None:
    """None once the skill has broken, or is over and has left something for the model to do."""
    call, step = situation.job.skill, situation.step
    if call is None or call.broke or step is None:
        return None
    if step.kind == "answer" and situation.trail.is_met(REQUEST_CHECK_ID):
        return Decision(kind="step_done")  # the page is as it was when the answer was verified
    decision = replay_skill(call, situation)
    return decision if decision.kind != "step_done" or (step.kind == "skill" and not call.after_step) else None


@dataclass
class ModelTurn:
    """The calls made on one observation of the page."""

    situation: Situation
    page_chars: int
    sees_trails: bool
    extra_findings: dict[str, Any]
    """A subclass's own findings, which each decision passes on."""
    since: int = 0
    """How many steps the run had taken at the model's last reply."""
    remark: str = ""
    find: str = ""
    part: int = 1
    notes: list[str] = field(default_factory=list)

    def prompt(self, share: float) -> str:
        situation, size = self.situation, round(self.page_chars * share)
        return join_lines(
            build_policy_prompt(situation, share, since=self.since, with_trails=self.sees_trails),
            *(f"Noted on this page: {note}" for note in self.notes),
            self.remark,
            render_outline(situation.page, size, part=self.part, find=self.find, focus=page_focus_query(situation)),
        )

    def take(self, move: PolicyReply) -> Decision | None:
        """None if the model wants to see more of the page first."""
        # A note that reached the limit was cut there, so its last, broken sentence goes.
        if (note := truncate_to_sentences(move.note, MAX_REPLY_STRING_CHARS - 1)) and note not in self.notes:
            self.notes.append(note)
        if move.actions and (first := move.actions[0]).do in ("find", "more"):
            self.find, self.part = (first.value.strip(), 1) if first.do == "find" else (self.find, self.part + 1)
            self.remark = ""
            return None
        if move.actions and move.actions[0].do == "skill":
            skill, values = parse_skill_call(move.actions[0], self.situation)
            return self.decision("skill", skill_id=skill.id, values=values)
        said = move.say.strip() or None
        orders = takewhile(lambda order: order.do != "skill", move.actions)
        if actions := [build_action(order, self.situation) for order in orders if order.do not in ("find", "more")]:
            is_last = move.then == "finish" and all(order.do != "skill" for order in move.actions)
            batch = ActionBatch(queued=actions[1:], then="finish" if is_last else "look", said=said)
            batch.chosen_after = len(self.situation.trail.steps)
            return self.decision(
                "act", batch, action=resolve_target(actions[0], self.situation.page, self.situation.page)
            )
        if move.then == "look":
            raise UnusableActionError("it had no action, and `then` was look")
        if move.then == "need":
            if not said:
                raise UnusableActionError("`say` must name the field that is needed")
            return self.decision("need", need=_build_need(said, self.situation.page))
        if move.then == "finish":
            return self.decision("finish", answer=said)
        return self.failure(said or "") if move.then == "fail" else self.decision("hand_over", reason=said or "")

    def failure(self, reason: str, cause: FailureCause | None = None) -> Decision:
        return self.decision("step_failed", ActionBatch(then="fail", said=reason), reason=reason, cause=cause)

    def decision(self, kind: str, batch: ActionBatch | None = None, **fields: Any) -> Decision:
        batch = batch or ActionBatch(chosen_after=len(self.situation.trail.steps))
        findings = Findings.model_validate(self.extra_findings | {"batch": batch.model_dump(mode="json")})
        return Decision.model_validate(
            {"kind": kind, "note": " ".join(self.notes) or None, "findings": findings} | fields
        )


def _build_need(key: str, page: Page) -> Need:
    field = next((element for element in page.elements if element.options and contains_phrase(element.name, key)), None)
    options = [option.label for option in field.options if option.value and not option.disabled] if field else []
    radios = [each.name for each in page.elements if each.role == "radio" and contains_phrase(each.group or "", key)]
    return Need(key=key[:80], options=options or radios, site=site_of(page.url))
