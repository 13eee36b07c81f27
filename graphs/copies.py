"""What passes between the run and its roles is copied, so that no role can rewrite the run's record."""

from asusual.core.execution import Job, Step, Trail
from asusual.core.skills import SkillCall

_RECORDED_BY_PIPELINE = {"item", "line", "entered", "writes", "stored", "appeared", "vanished", "recovered"}


def copy_job(job: Job) -> Job:
    own: dict[str, object] = {"intent": job.intent.model_copy(deep=True), "plan": job.plan.model_copy(deep=True)}
    if job.skill:  # several times as fast as a deep copy, and it is done twice a step
        own["skill"] = SkillCall.model_validate(job.skill.model_dump())
    constraints = [each.model_copy(deep=True) for each in job.constraints]
    return job.model_copy(update={**own, "constraints": constraints, "request": job.request.model_copy()})


def copy_trail(trail: Trail) -> Trail:
    return Trail.model_validate(trail.model_dump())


def reported_step(step: Step, number: int) -> Step:
    """An executor's own account of a step, without the facts that only the action pipeline may record."""
    return Step.model_validate(step.model_dump(exclude=_RECORDED_BY_PIPELINE) | {"number": number, "risk": None})
