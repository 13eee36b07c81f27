"""A model plans research, and a task for which no site is known. Other plans follow from the intent."""

from typing import Annotated

from pydantic import BaseModel, Field

from asusual.core.execution import Job, Plan, PlanStep
from asusual.core.roles import Planner
from asusual.core.sites import site_of
from asusual.nodes.common.prompt_sections import constraint_line, means_lines, task_lines
from asusual.tools.chat.chat import Chat
from asusual.tools.chat.prompting import clip, instructions, joined, section

SYSTEM = instructions(__file__, "model.md")


class Line(BaseModel):
    text: str = Field(max_length=300)
    serves: list[Annotated[str, Field(max_length=60)]] = Field(default_factory=list, max_length=10)


class Outline(BaseModel):
    start: str = Field(default="", max_length=500)
    steps: list[Line] = Field(max_length=8)
    obstacle: str = Field(default="", max_length=200)


class ModelPlanner:
    def __init__(self, chat: Chat, base: Planner) -> None:
        self._chat, self._base = chat, base
        self.step_kinds = getattr(base, "step_kinds", ())

    async def plan(self, job: Job) -> Plan:
        if job.setback and job.plan.steps:  # the policy is told the setback, and goes on from where it is
            return job.plan
        usual = await self._base.plan(job)
        if usual.steps and not job.intent.report:
            return usual
        outline = await self._chat.attempt(SYSTEM, lambda share: _prompt(job, usual, share), Outline)
        if outline and outline.obstacle and not outline.steps:
            return Plan(obstacle=outline.obstacle)
        opening = usual.steps[0] if usual.steps else outline and _opening(outline.start.strip())
        if not (outline and outline.steps and opening):
            return usual
        steps = [_step(number, line, job) for number, line in enumerate(outline.steps, 1)]
        served = {id for step in (opening, *steps) for id in step.constraint_ids}
        steps[-1].constraint_ids += [each.id for each in job.constraints if each.id not in served]
        return Plan(steps=[opening, *steps])


def _prompt(job: Job, usual: Plan, share: float) -> str:
    return joined(
        task_lines(job, share),
        "The result is to be a report, from several pages." if job.intent.report else None,
        section("Constraints", map(constraint_line, job.constraints)),
        f"Start at: {usual.steps[0].value}" if usual.steps else None,
        section("Known sites", (clip(f"{notes.home_url} {notes.title or ''}", 160) for notes in job.sites)),
        means_lines(job, share),
    )


def _opening(start: str) -> PlanStep | None:
    url = start if "://" in start else f"https://{start}"
    is_web = url.startswith(("http://", "https://")) and " " not in url and site_of(url)
    return PlanStep(id="open", kind="open", text=f"Open {url}", value=url) if is_web else None


def _step(number: int, line: Line, job: Job) -> PlanStep:
    served = [each for each in job.constraints if each.id in line.serves]
    return PlanStep(
        id=f"task-{number}",
        text=line.text,
        constraint_ids=[each.id for each in served],
        personal=bool(served) and all(each.source != "request" for each in served),
    )
