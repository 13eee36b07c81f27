"""Look-ups in a run's `Trail` that several roles share."""

from asusual.core.execution import Check, Step, Trail
from asusual.core.skills import SkillCall


def last_non_wait_step(trail: Trail) -> Step | None:
    """Returns the latest step that is not a wait. A wait only lets the site finish answering the action before it."""
    return next((step for step in reversed(trail.steps) if step.action.kind != "wait"), None)


def check_for(trail: Trail, constraint_id: str) -> Check:
    """Returns the latest check of a constraint, or an `unverified` one if there is none."""
    checks = (check for check in trail.checks if check.constraint_id == constraint_id)
    return next(checks, None) or Check(constraint_id=constraint_id)


def is_met(trail: Trail, constraint_id: str) -> bool:
    """Returns whether the latest check of a constraint is `met`."""
    return check_for(trail, constraint_id).status == "met"


def replayed_steps(trail: Trail, call: SkillCall) -> list[Step]:
    """Returns the steps that have carried out a step of the skill, without those that were blocked."""
    steps = trail.steps[call.after_step :]
    return [step for step in steps if step.action.replays is not None and step.verdict.outcome != "blocked"]
