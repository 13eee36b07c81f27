"""The planner that uses a chat model, for research and for tasks whose site is unknown."""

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
    """Uses the plan of `base` unless that plan is empty or the job asks for a report."""

    def __init__(self, chat: Chat, base: Planner) -> None:
        self._chat, self._base = chat, base
        self.step_kinds = getattr(base, "step_kinds", ())

    async def plan(self, job: Job) -> Plan:
        if job.setback and job.plan.steps:
            # The policy is told about the setback and continues from the current page, so the plan can stay.
            return job.plan
        base_plan = await self._base.plan(job)
        if base_plan.steps and not job.intent.report:
            return base_plan

        reply = await self._chat.try_ask(
            SYSTEM_PROMPT, lambda share: _build_prompt(job, base_plan, share), PlannerReply
        )
        if reply is None:
            return base_plan
        if reply.obstacle and not reply.steps:
            return Plan(obstacle=reply.obstacle)
        opening = base_plan.steps[0] if base_plan.steps else _open_step(reply.start.strip())
        if not (reply.steps and opening):
            return base_plan

        steps = [_plan_step_from(number, proposed, job) for number, proposed in enumerate(reply.steps, 1)]
        # Constraints that the model assigned to no step go to the last one.
        served = {constraint_id for step in (opening, *steps) for constraint_id in step.constraint_ids}
        steps[-1].constraint_ids += [constraint.id for constraint in job.constraints if constraint.id not in served]
        return Plan(steps=[opening, *steps])


def _build_prompt(job: Job, base_plan: Plan, share: float) -> str:
    return join_lines(
        format_task(job, share),
        "The result is to be a report, from several pages." if job.intent.report else None,
        format_section("Constraints", map(format_constraint, job.constraints)),
        f"Start at: {base_plan.steps[0].value}" if base_plan.steps else None,
        format_section(
            "Known sites", (truncate_line(f"{notes.home_url} {notes.title or ''}", 160) for notes in job.sites)
        ),
        format_resources(job, share),
    )


def _open_step(start: str) -> PlanStep | None:
    """Returns the step that opens `start`, or None if it is not an HTTP(S) URL."""
    url = with_scheme(start)
    is_web = url.startswith(("http://", "https://")) and " " not in url and site_of(url)
    return PlanStep(id="open", kind="open", text=f"Open {url}", value=url) if is_web else None


def _plan_step_from(number: int, proposed: ProposedStep, job: Job) -> PlanStep:
    served = [constraint for constraint in job.constraints if constraint.id in proposed.serves]
    return PlanStep(
        id=f"task-{number}",
        text=proposed.text,
        constraint_ids=[constraint.id for constraint in served],
        personal=bool(served) and all(constraint.source != "request" for constraint in served),
    )
