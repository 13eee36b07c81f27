"""Memory first: the rule policy grounds what it can, and a model takes over each step that it cannot."""

import asyncio
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from asusual.core.constraints import Need
from asusual.core.execution import Decision, Findings, PlanStep, Situation, Takeover
from asusual.core.page import Action, Item, Page
from asusual.core.roles import Policy
from asusual.core.sites import site_of
from asusual.core.text import mentions, stems
from asusual.nodes.checks.witness import witness
from asusual.nodes.common.prompt_sections import (
    constraint_lines,
    focus_of,
    means_lines,
    note_lines,
    step_lines,
    task_lines,
)
from asusual.nodes.policy.model_page import PageView, telling
from asusual.nodes.policy.model_reply import Move, Unusable, action_of
from asusual.tools.chat.chat import Chat
from asusual.tools.chat.prompting import clip, instructions, joined, section, within

SYSTEM = instructions(__file__, "model.md")
# Characters. With the instructions and the schema this is 2,100 tokens, under a fifth of a browser-use step.
PROMPT_ROOM = 5_200
LEAST_PAGE_ROOM = 3_000  # a long request or many notes lengthen the prompt rather than crowd the page out
NOTES_ROOM = 2_400
RESULTS_ROOM = 700
MOST_RESULTS = 12
MOST_CALLS = 8  # on one page without acting, to read its parts or to mend a reply
MOST_FAULTS = 2


class ModelPolicy:
    def __init__(self, chat: Chat, base: Policy) -> None:
        self._chat, self._base = chat, base

    async def decide(self, situation: Situation) -> Decision:
        step, findings = situation.step, situation.trail.findings
        if step is None:
            return Decision(kind="finish")
        takeover = findings.takeover if findings.takeover and findings.takeover.plan_step == step.id else None
        if takeover and (decision := _continued(takeover, step, situation)):
            return decision
        ruled = None
        if takeover is None and step.kind not in ("task", "answer"):
            ruled = await self._base.decide(situation)
            if not _fell_short(ruled, step, situation):
                return ruled
        turn = _Turn(situation, step, (ruled and ruled.findings) or findings, takeover)
        turn.remark = f"Simple rules could not do this step: {clip(ruled.reason, 200)}" if ruled else ""
        if takeover and takeover.queued:
            turn.remark = "Only the actions under `Done so far` were run; the rest of your last reply was dropped."
        decision = await self._consult(turn)
        if decision is None:
            return ruled or await self._base.decide(situation)
        if ruled and decision.kind == "step_failed":
            if ruled.kind == "step_done":
                return ruled
            decision.findings = ruled.findings
        return decision.model_copy(update={"revised": ruled.revised if ruled else []})

    async def _consult(self, turn: "_Turn") -> Decision | None:
        faults = 0
        for _ in range(MOST_CALLS):
            await asyncio.to_thread(turn.look)
            move = await self._chat.attempt(SYSTEM, turn.prompt, Move, image=turn.situation.page.screenshot)
            if move is None:
                return None
            try:
                if decision := turn.take(move):
                    return decision
            except Unusable as fault:
                faults += 1
                if faults > MOST_FAULTS:
                    return turn.decision("step_failed", reason=f"The model gave no usable action: {fault}.")
                turn.remark = f"Your last reply was not carried out: {fault}."
        return turn.decision("step_failed", reason="The model read this page at length and found no way on.")


@dataclass
class _Turn:
    """The calls made on one observation of the page."""

    situation: Situation
    step: PlanStep
    findings: Findings
    takeover: Takeover | None
    remark: str = ""
    finding: str = ""
    part: int = 1
    notes: list[str] = field(default_factory=list)
    quotes: dict[str, str] = field(default_factory=dict)
    view: PageView = field(init=False)

    def look(self) -> None:
        self.view = PageView(self.situation.page, focus_of(self.situation), finding=self.finding)

    def prompt(self, share: float) -> str:
        job, trail = self.situation.job, self.situation.trail
        steps = [each for each in job.plan.steps if each.enabled]
        later = "; ".join(clip(each.text, 80) for each in steps[steps.index(self.step) + 1 :])
        page, visited = self.situation.page, {each.url for each in trail.steps}
        passed = visited | {item.href for item in page.items}
        unopened = [item for item in (self.takeover.results if self.takeover else []) if item.href not in passed]
        earlier = (clip(f"{clip(item.title, 60)} {_near(item.href or '', page)}", 260) for item in unopened)
        head = joined(
            task_lines(job, share),
            job.setback and f"The first try fell short: {clip(job.setback, 300)}",
            section("Constraints", constraint_lines(job, trail.checks)),
            means_lines(job, share),
            section("Done so far", step_lines(trail, share)),
            section("Notes", [*note_lines(trail.notes, NOTES_ROOM * share), *(f"- here: {n}" for n in self.notes)]),
            section("Earlier results, to `open`", within(earlier, RESULTS_ROOM * share)),
            f"Current step: {clip(self.step.text, 300)}",
            f"Later steps: {later}" if later else "It is the last step.",
            trail.loop and f"You are stuck: {clip(trail.loop.reason, 160)} Try: {trail.loop.recovery}.",
            self.remark,
        )
        # Parts must be cut alike from call to call, so only what they all share counts against the room.
        fixed = len(head) - len(self.remark) - sum(len(note) + 9 for note in self.notes)
        return joined(head, self.view.part(self.part, max(PROMPT_ROOM - fixed, LEAST_PAGE_ROOM) * share))

    def take(self, move: Move) -> Decision | None:
        """None if the model wants to see more of the page first."""
        if move.note and (note := clip(move.note, 900)) not in self.notes:
            self.notes.append(note)
        self.quotes |= {quote.id: quote.words for quote in move.quotes}
        if move.actions and move.actions[0].do == "read":
            wanted = move.actions[0].value.strip()
            self.finding, self.part = (self.finding, self.part + 1) if wanted in ("", self.finding) else (wanted, 1)
            self.remark = ""
            return None
        if actions := [action_of(order, self.situation) for order in move.actions if order.do != "read"]:
            return self._acting(actions, move)
        if move.then == "look":
            raise Unusable("it had no action, and `then` was look")
        if move.then == "need":
            if not move.say.strip():
                raise Unusable("`say` must name the field that is needed")
            return self.decision("need", need=_need(move.say.strip(), self.situation.page))
        if move.then in ("fail", "hand_over"):
            return self.decision("step_failed" if move.then == "fail" else "hand_over", reason=move.say)
        return self.decision(move.then, answer=self._answer(move))

    def decision(self, kind: str, takeover: Takeover | None = None, **fields: object) -> Decision:
        takeover = takeover or Takeover(plan_step=self.step.id)
        if not takeover.results and self.takeover:
            takeover.results = self.takeover.results
        # What the rules gave up on is the model's to try.
        waived = {id: why for id, why in self.findings.waived.items() if id not in self.step.constraint_ids}
        findings = self.findings.model_copy(update={"takeover": takeover, "waived": waived})
        kept = {"note": " ".join(self.notes) or None, "quotes": self.quotes, "findings": findings}
        return Decision.model_validate({"kind": kind, **kept, **fields})

    def _acting(self, actions: list[Action], move: Move) -> Decision:
        page, steps = self.situation.page, self.situation.trail.steps
        served = [each for each in self.situation.job.constraints if each.id in self.step.constraint_ids]
        for action in actions:
            action.why = served[0].describe() if len(served) == 1 and self.step.kind != "task" else self.step.text
        if steps and steps[-1].verdict.outcome != "worked" and _alike(steps[-1].action, actions[0]):
            raise Unusable(f"{actions[0].describe()} has just failed, so take another way")
        then = move.then if move.then in ("step_done", "finish") else "look"
        takeover = Takeover(plan_step=self.step.id, queued=actions[1:], then=then)
        opened = next((i for i in page.items for a in actions if a.kind == "click" and a.element == i.element), None)
        if opened and self.step.kind in ("pick", "task", "act", "answer"):
            self.findings = self.findings.model_copy(update={"picked": opened})
            wanted = " ".join([focus_of(self.situation), *self.notes])
            takeover.results = _likeliest(page.items, wanted) if self.step.kind == "task" else []
        return self.decision("act", takeover, action=actions[0], answer=self._answer(move) if then != "look" else None)

    def _answer(self, move: Move) -> str | None:
        return move.say.strip() or None if self.step.kind in ("task", "answer") or move.then == "finish" else None


def _fell_short(ruled: Decision, step: PlanStep, situation: Situation) -> bool:
    """The rules may pass over a filter and sift the results instead. That serves a pick, but not a list."""
    job = situation.job
    if ruled.kind == "step_done" and step.kind == "refine" and job.intent.goal == "list" and ruled.findings:
        hard = {each.id for each in job.constraints if each.hard and each.id in step.constraint_ids}
        return not hard.isdisjoint(ruled.findings.waived)
    return ruled.kind == "step_failed" or (ruled.kind == "hand_over" and bool(job.secrets))


def _continued(takeover: Takeover, step: PlanStep, situation: Situation) -> Decision | None:
    """The rest of the model's last reply, for as long as things go as it expected."""
    trail, page = situation.trail, situation.page
    last = trail.steps[-1] if trail.steps else None
    if last is None or last.verdict.outcome != "worked" or trail.loop:
        return None
    if takeover.queued:
        action = _on_this_page(takeover.queued[0], page, last.url_before)
        rest = takeover.model_copy(update={"queued": takeover.queued[1:]})
        findings = trail.findings.model_copy(update={"takeover": rest})
        return Decision(kind="act", action=action, findings=findings) if action else None
    if takeover.then == "look":
        met = {check.constraint_id for check in trail.checks if check.status == "met"}
        applied = step.kind == "refine" and bool(step.constraint_ids) and met.issuperset(step.constraint_ids)
        return Decision(kind="step_done") if applied else None
    # The page that proves a constraint may be gone after this step, so the model has to quote it now.
    hard = {each.id for each in situation.job.constraints if each.hard and each.id in step.constraint_ids}
    unproven = any(check.constraint_id in hard and check.status != "met" for check in witness(situation))
    return None if unproven and takeover.then == "step_done" else Decision(kind=takeover.then)


def _on_this_page(action: Action, page: Page, url_before: str) -> Action | None:
    if action.element is None:
        return action
    if urlsplit(url_before)[1:3] != urlsplit(page.url)[1:3]:
        return None
    twins = [element for element in page.elements if element.target == action.target]
    reloaded = url_before != page.url or bool(page.effect.exchanges)
    # A field that was hidden may only now have a name.
    if (
        url_before == page.url
        and not (action.target and action.target.name)
        and (same_id := page.element(action.element))
    ):
        twins = twins or ([same_id] if action.kind == "type" and same_id.role == "textbox" and not reloaded else [])
    # Ids start afresh with each document, so after a reload only a name that is unique says which is meant.
    same = [element for element in twins if element.id == action.element and not reloaded] or twins
    return action.model_copy(update={"element": same[0].id}) if len(same) == 1 else None


def _likeliest(items: list[Item], wanted: str) -> list[Item]:
    sought = telling(wanted)
    linked = [item for item in items if item.href]
    return sorted(linked, key=lambda item: -len(sought.intersection(stems(item.title))))[:MOST_RESULTS]


def _alike(one: Action, other: Action) -> bool:
    fields = {"kind", "element", "target", "value", "submit", "arguments"}
    return one.model_dump(include=fields) == other.model_dump(include=fields)


def _need(key: str, page: Page) -> Need:
    field = next((element for element in page.elements if element.options and mentions(element.name, key)), None)
    options = [option.label for option in field.options if option.value and not option.disabled] if field else []
    radios = [each.name for each in page.elements if each.role == "radio" and mentions(each.group or "", key)]
    return Need(key=clip(key, 80), options=options or radios, site=site_of(page.url))


def _near(url: str, page: Page) -> str:
    parts = urlsplit(url)
    return parts._replace(scheme="", netloc="").geturl() if parts.netloc == urlsplit(page.url).netloc else url
