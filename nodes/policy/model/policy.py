"""The policy that asks a chat model.

Only exact replays run before the model takes over. After that no rule overrides or undoes its steps.
"""

from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any, get_args

from asusual.core.constraints import Need
from asusual.core.execution import Decision, Findings, Situation, StepKind
from asusual.core.failures import FailureCause
from asusual.core.page import Page
from asusual.core.roles import Policy
from asusual.core.runs.task_checks import REQUEST_CHECK_ID
from asusual.core.runs.trails import is_met
from asusual.core.text.matching import contains_phrase
from asusual.core.utils.logs import get_logger
from asusual.core.web.outline import render_outline
from asusual.core.web.sites import site_of
from asusual.nodes.common.prompts.task import MAX_REPLY_STRING_CHARS, page_focus_query, truncate_to_sentences
from asusual.nodes.policy.model.batch import ActionBatch, next_in_batch, resolve_target
from asusual.nodes.policy.model.prompt import build_policy_prompt
from asusual.nodes.policy.model.reply import (
    PolicyReply,
    RequestedAction,
    UnusableActionError,
    build_action,
    parse_skill_call,
)
from asusual.nodes.policy.model.shortcuts import decide_without_call
from asusual.nodes.policy.skills.replay import replay_skill
from asusual.tools.chat.chat import Chat
from asusual.tools.chat.prompting import join_lines, load_prompt

POLICY_PROMPT = load_prompt(__file__, "policy.md")
# Calls that lead to no action, because the model reads more of the page or corrects an invalid reply.
MAX_CALLS_PER_PAGE = 10
MAX_INVALID_REPLIES = 2

log = get_logger(__name__)


class ModelPolicy:
    step_kinds: tuple[str, ...] = get_args(StepKind)

    def __init__(self, chat: Chat, fallback: Policy, *, page_chars: int, sees_trails: bool = True) -> None:
        """`fallback` carries out the plan if the model fails to answer before it has taken over."""
        self._chat = chat
        self._fallback = fallback
        self._page_chars = page_chars
        self._sees_trails = sees_trails

    async def decide(self, situation: Situation) -> Decision:
        if situation.step is None:
            return Decision(kind="finish")
        if decision := _decide_from_skill(situation):
            return decision

        findings = situation.trail.findings.model_dump()
        stored_batch = findings.pop("batch", None)
        turn = ModelTurn(situation, self._page_chars, self._sees_trails, findings)
        if stored_batch is None:
            decision = decide_without_call(situation.step, situation)
        else:
            decision = turn.continue_batch(ActionBatch.model_validate(stored_batch))
        if decision := decision or await self._consult(turn):
            return decision

        if stored_batch is None and not situation.job.setback:
            return await self._fallback.decide(situation)
        return turn.failure("The model stopped answering before the task was done.", "model_failed")

    async def _consult(self, turn: "ModelTurn") -> Decision | None:
        """Asks the model until a reply yields a decision. Returns None if the model does not answer."""
        invalid_replies = 0
        for _ in range(MAX_CALLS_PER_PAGE):
            reply = await self._ask_model(turn)
            if reply is None:
                return None
            try:
                if decision := turn.handle_reply(reply):
                    return decision
            except UnusableActionError as error:
                invalid_replies += 1
                if invalid_replies > MAX_INVALID_REPLIES:
                    log.info("no usable action", fault=str(error))
                    return turn.failure(
                        "The model kept choosing actions that this page does not offer.", "model_failed"
                    )
                turn.feedback = f"Your last reply was not carried out: {error}."
        return turn.failure("The model read this page at length and found no way on.", "stuck")

    async def _ask_model(self, turn: "ModelTurn") -> PolicyReply | None:
        return await self._chat.try_ask(POLICY_PROMPT, turn.prompt, PolicyReply, image=turn.situation.page.screenshot)


def _decide_from_skill(situation: Situation) -> Decision | None:
    """Replays the job's skill. Returns None if there is none, it has broken, or it has ended with work left."""
    call, step = situation.job.skill, situation.step
    if call is None or call.broke or step is None:
        return None
    if step.kind == "answer" and is_met(situation.trail, REQUEST_CHECK_ID):
        return Decision(kind="step_done")  # the page is as it was when the answer was verified
    decision = replay_skill(call, situation)
    is_planned_skill = step.kind == "skill" and not call.after_step
    return None if decision.kind == "step_done" and not is_planned_skill else decision


@dataclass
class ModelTurn:
    """The state of the model calls that are made on one observation of the page."""

    situation: Situation
    page_chars: int
    sees_trails: bool
    extra_findings: dict[str, Any]
    """A subclass's own findings, which each decision passes on."""
    since: int = 0
    """How many steps the run had taken at the model's last reply."""
    feedback: str = ""
    """Tells the model why its last reply was not carried out in full."""
    find: str = ""
    """If set, the outline shows only the rows that contain these words."""
    part: int = 1
    """Which part of a long page the outline shows."""
    notes: list[str] = field(default_factory=list)

    def prompt(self, share: float) -> str:
        situation, size = self.situation, round(self.page_chars * share)
        return join_lines(
            build_policy_prompt(situation, share, since=self.since, with_trails=self.sees_trails),
            *(f"Noted on this page: {note}" for note in self.notes),
            self.feedback,
            render_outline(situation.page, size, part=self.part, find=self.find, focus=page_focus_query(situation)),
        )

    def continue_batch(self, batch: ActionBatch) -> Decision | None:
        """Returns the next decision from the model's last reply, or None if the model has to be asked again."""
        if batch.then == "fail":  # The whole task has failed, and not only the step that was current.
            return self.failure(batch.said or "")
        self.since = batch.chosen_after
        try:
            action = next_in_batch(batch, self.situation)
        except UnusableActionError as error:
            self.feedback = f"The rest of your last reply was dropped, because {error}." if batch.queued else ""
            return None
        if action:
            batch.queued = batch.queued[1:]
            return self.decision("act", batch, action=action)
        return self.decision("finish", answer=batch.said) if batch.then == "finish" else None

    def handle_reply(self, reply: PolicyReply) -> Decision | None:
        """Turns a reply into a decision, or returns None if the model wants to see more of the page first."""
        # A note that reached the length limit was cut off, so its incomplete last sentence is dropped.
        note = truncate_to_sentences(reply.note, MAX_REPLY_STRING_CHARS - 1)
        if note and note not in self.notes:
            self.notes.append(note)

        first = reply.actions[0] if reply.actions else None
        if first and first.do in ("find", "more"):
            self._change_view(first)
            return None
        if first and first.do == "skill":
            skill, values = parse_skill_call(first, self.situation)
            return self.decision("skill", skill_id=skill.id, values=values)
        return self._start_batch(reply) or self._end_without_action(reply)

    def _change_view(self, requested: RequestedAction) -> None:
        if requested.do == "find":
            self.find, self.part = requested.value.strip(), 1
        else:
            self.part += 1
        self.feedback = ""

    def _start_batch(self, reply: PolicyReply) -> Decision | None:
        """Returns the reply's first action and queues the others. A skill call and anything after it are dropped."""
        before_skill = list(takewhile(lambda requested: requested.do != "skill", reply.actions))
        actions = [
            build_action(requested, self.situation)
            for requested in before_skill
            if requested.do not in ("find", "more")
        ]
        if not actions:
            return None
        finishes = reply.then == "finish" and len(before_skill) == len(reply.actions)
        batch = ActionBatch(
            queued=actions[1:],
            then="finish" if finishes else "look",
            said=reply.say.strip() or None,
            chosen_after=len(self.situation.trail.steps),
        )
        page = self.situation.page
        return self.decision("act", batch, action=resolve_target(actions[0], page, page))

    def _end_without_action(self, reply: PolicyReply) -> Decision:
        message = reply.say.strip()
        if reply.then == "look":
            raise UnusableActionError("it had no action, and `then` was look")
        if reply.then == "need":
            if not message:
                raise UnusableActionError("`say` must name the field that is needed")
            return self.decision("need", need=_build_need(message, self.situation.page))
        if reply.then == "finish":
            return self.decision("finish", answer=message or None)
        if reply.then == "fail":
            return self.failure(message)
        return self.decision("hand_over", reason=message)

    def failure(self, reason: str, cause: FailureCause | None = None) -> Decision:
        return self.decision("step_failed", ActionBatch(then="fail", said=reason), reason=reason, cause=cause)

    def decision(self, kind: str, batch: ActionBatch | None = None, **fields: Any) -> Decision:
        """Builds a decision that carries this turn's notes, and stores the batch in its findings."""
        batch = batch or ActionBatch(chosen_after=len(self.situation.trail.steps))
        findings = Findings.model_validate(self.extra_findings | {"batch": batch.model_dump(mode="json")})
        return Decision.model_validate(
            {"kind": kind, "note": " ".join(self.notes) or None, "findings": findings} | fields
        )


def _build_need(key: str, page: Page) -> Need:
    """Returns the need for a field, with the options of the select or radio group that has that name."""
    menu = next((element for element in page.elements if element.options and contains_phrase(element.name, key)), None)
    options = [option.label for option in menu.options if option.value and not option.disabled] if menu else []
    radios = [
        radio.name for radio in page.elements if radio.role == "radio" and contains_phrase(radio.group or "", key)
    ]
    return Need(key=key[:80], options=options or radios, site=site_of(page.url))
