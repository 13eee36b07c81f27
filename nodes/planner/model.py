"""A model plans research, and a task for which no site is known. Other plans follow from the intent."""

from typing import Annotated

from pydantic import BaseModel, Field

from asusual.core.execution import Job, Plan, PlanStep
from asusual.core.roles import Planner
from asusual.core.text.strings import truncate_line
from asusual.core.web.sites import site_of, with_scheme
from asusual.nodes.common.prompts.task import format_constraint, format_resources, format_task
from asusual.tools.chat.chat import Chat
from asusual.tools.chat.prompting import format_section, join_lines, load_prompt

SYSTEM_PROMPT = load_prompt(__file__, "model.md")


class ProposedStep(BaseModel):
    text: str = Field(max_length=300)
    serves: list[Annotated[str, Field(max_length=60)]] = Field(default_factory=list, max_length=10)


class PlannerReply(BaseModel):
    start: str = Field(default="", max_length=500)
    steps: list[ProposedStep] = Field(max_length=8)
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
        outline = await self._chat.try_ask(SYSTEM_PROMPT, lambda share: _build_prompt(job, usual, share), PlannerReply)
        if outline and outline.obstacle and not outline.steps:
            return Plan(obstacle=outline.obstacle)
        opening = usual.steps[0] if usual.steps else outline and _open_step(outline.start.strip())
        if not (outline and outline.steps and opening):
            return usual
        steps = [_plan_step_from(number, line, job) for number, line in enumerate(outline.steps, 1)]
        served = {id for step in (opening, *steps) for id in step.constraint_ids}
        steps[-1].constraint_ids += [each.id for each in job.constraints if each.id not in served]
        return Plan(steps=[opening, *steps])


def _build_prompt(job: Job, usual: Plan, share: float) -> str:
    return join_lines(
        format_task(job, share),
        "The result is to be a report, from several pages." if job.intent.report else None,
        format_section("Constraints", map(format_constraint, job.constraints)),
        f"Start at: {usual.steps[0].value}" if usual.steps else None,
        format_section(
            "Known sites", (truncate_line(f"{notes.home_url} {notes.title or ''}", 160) for notes in job.sites)
        ),
        format_resources(job, share),
    )


def _open_step(start: str) -> PlanStep | None:
    url = with_scheme(start)
    is_web = url.startswith(("http://", "https://")) and " " not in url and site_of(url)
    return PlanStep(id="open", kind="open", text=f"Open {url}", value=url) if is_web else None


def _plan_step_from(number: int, line: ProposedStep, job: Job) -> PlanStep:
    served = [each for each in job.constraints if each.id in line.serves]
    return PlanStep(
        id=f"task-{number}",
        text=line.text,
        constraint_ids=[each.id for each in served],
        personal=bool(served) and all(each.source != "request" for each in served),
    )
