"""A model plans what the rules have no pattern for, and plans again after a setback."""

from itertools import pairwise
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from asusual.core.execution import Job, Plan, PlanStep
from asusual.core.roles import Planner
from asusual.core.sites import site_of
from asusual.nodes.common.prompt_sections import constraint_lines, means_lines, task_lines
from asusual.tools.chat.chat import Chat
from asusual.tools.chat.prompting import clip, instructions, joined, section

SYSTEM = instructions(__file__, "model.md")
_SERVED_BY = {"site": "open", "episode": "open", "terminal_action": "act"}


class Line(BaseModel):
    kind: Literal["open", "search", "refine", "pick", "act", "task"]
    text: str = Field(default="", max_length=300)
    value: str = Field(default="", max_length=500)
    serves: list[Annotated[str, Field(max_length=60)]] = Field(default_factory=list, max_length=10)


class Outline(BaseModel):
    steps: list[Line] = Field(max_length=12)
    obstacle: str = Field(default="", max_length=200)


class ModelPlanner:
    def __init__(self, chat: Chat, base: Planner) -> None:
        self._chat, self._base = chat, base

    async def plan(self, job: Job) -> Plan:
        usual = await self._base.plan(job)
        if usual.steps and job.intent.goal != "other" and not job.setback:
            return usual
        outline = await self._chat.attempt(SYSTEM, lambda share: _prompt(job, usual, share), Outline)
        if outline is None:
            # The rules' plan has been tried already, and may have changed the site.
            return Plan(obstacle=job.setback) if job.setback else usual
        if not outline.steps:
            return Plan(obstacle=outline.obstacle) if outline.obstacle or job.setback else usual
        return Plan(steps=_completed([_step(n, line, job) for n, line in enumerate(outline.steps, 1)], job, usual))


def _prompt(job: Job, usual: Plan, share: float) -> str:
    start = next((step.value for step in usual.steps if step.kind == "open"), None)
    placed = job.request.start_url or any(each.kind in ("site", "episode") for each in job.constraints)
    return joined(
        task_lines(job, share),
        job.intent.subject and f"Subject: {job.intent.subject}",
        "The result is to be a report, so read several pages in one task." if job.intent.report else None,
        section("Constraints", constraint_lines(job, [])),
        f"Start at: {start}" if start and placed else None,
        section("Known sites", (clip(f"{notes.home_url} {notes.title or ''}", 160) for notes in job.sites)),
        means_lines(job, share),
        section("The last plan", (f"{step.kind}: {clip(step.text, 120)}" for step in job.plan.steps)),
        job.setback
        and f"Setback: {clip(job.setback, 600)}\nThe browser is still where it stopped: `open` is optional.",
    )


def _step(number: int, line: Line, job: Job) -> PlanStep:
    served = [each for each in job.constraints if each.id in line.serves]
    value = line.value.strip()
    if line.kind == "open" and "://" not in value:
        known = (notes.home_url for notes in job.sites if notes.site == value.rstrip("/"))
        value = next(known, f"https://{value}" if " " not in value and site_of(value) else "")
    lacking = (line.kind in ("open", "search") and not value) or (line.kind in ("refine", "act") and not served)
    return PlanStep(
        # Steps taken under an earlier plan name that plan's ids.
        id=f"{job.plan.steps[-1].id if job.plan.steps else 'step'}-{number}",
        kind="task" if lacking else line.kind,
        text=line.text or f"{line.kind.capitalize()} {value}".strip(),
        value=value or None,
        constraint_ids=[each.id for each in served],
        personal=bool(served) and all(each.source != "request" for each in served),
    )


def _completed(steps: list[PlanStep], job: Job, usual: Plan) -> list[PlanStep]:
    """A first plan starts somewhere, and no constraint is left without a step."""
    opening = [step for step in usual.steps[:1] if step.kind == "open"]
    if opening and not job.setback and steps[0].kind != "open":
        steps = [*opening, *steps]
    # The rules keep one subject in mind, so a second search is the model's to do.
    begun = False
    for earlier, step in pairwise(steps):
        begun = (
            begun
            or earlier.kind in ("pick", "task")
            or (earlier.kind in ("search", "refine") and step.kind in ("search", "open"))
        )
        if begun and step.kind in ("search", "refine", "pick"):
            step.kind = "task"
    for constraint in job.constraints:
        if all(constraint.id not in step.constraint_ids for step in steps):
            kind = _SERVED_BY.get(constraint.kind, "task")
            next((step for step in steps if step.kind == kind), steps[-1]).constraint_ids.append(constraint.id)
    return steps
