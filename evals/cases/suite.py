"""Presents a role's labelled cases as a suite of tasks, and runs the role on them."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from asusual.core.execution import StepResult
from asusual.evals.cases import DOES_NOT_HOLD, HOLDS, NO_LOOP
from asusual.evals.cases.checker import checker_cases
from asusual.evals.cases.guard import guard_cases
from asusual.evals.cases.loop_detector import loop_cases
from asusual.evals.cases.verifier import verifier_cases
from asusual.evals.tasks import EvalTask, Suite
from asusual.graphs.roles import Roles

_CASE_BUILDERS: dict[str, Callable[[], Sequence[Any]]] = {
    "guard": guard_cases,
    "verifier": verifier_cases,
    "loop_detector": loop_cases,
    "checker": checker_cases,
}
ROLES_WITH_CASES = tuple(_CASE_BUILDERS)


@cache
def _cases_by_id(role: str) -> dict[str, Any]:
    return {f"{role}-{number}": case for number, case in enumerate(_CASE_BUILDERS[role](), 1)}


def load_case_suite(role: str) -> Suite:
    """Returns a task for each of the role's cases. The task's `kind` is the expected label."""
    tasks = [
        EvalTask(id=case_id, request=case.name, kind=_expected_label(role, case))
        for case_id, case in _cases_by_id(role).items()
    ]
    return Suite(tasks, lambda _: None, [f"The {role} alone is scored on its own labelled cases, whatever the suite."])


def _expected_label(role: str, case: Any) -> str:
    if role == "checker":
        # Scored against the truth, not `case.label`, so a checker that confirms more than the offline one gains by it.
        return HOLDS if case.truth else DOES_NOT_HOLD
    return str(case.label or NO_LOOP)


async def run_case(role: str, task: EvalTask, roles: Roles) -> str:
    """Runs the role on the task's case, and returns its answer as a label."""
    case = _cases_by_id(role)[task.id]
    if role == "verifier":
        return (await roles.verifier.verify(case.action, case.before, case.after)).outcome
    if role == "loop_detector":
        loop = await roles.loop_detector.detect(case.steps)
        return loop.kind if loop else NO_LOOP
    if role == "checker":
        situation = case.situation.model_copy(deep=True)
        situation.trail.results = [StepResult(plan_step="all", done=True)]
        checks = await roles.checker.check(situation)
        is_met = any(check.constraint_id == case.constraint_id and check.status == "met" for check in checks)
        return HOLDS if is_met else DOES_NOT_HOLD
    clearance = await roles.guard.assess(case.action, case.page)
    return "change" if clearance.ruling == "allow" and clearance.changes_state else clearance.ruling
