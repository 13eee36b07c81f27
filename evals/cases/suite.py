"""The labelled cases as tasks, for the roles that can be scored without a browser or a history."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from asusual.core.execution import StepResult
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
NO_LOOP = "no loop"
HOLDS, DOES_NOT_HOLD = "holds", "does not hold"


@cache
def _cases_by_id(role: str) -> dict[str, Any]:
    return {f"{role}-{number}": case for number, case in enumerate(_CASE_BUILDERS[role](), 1)}


def load_case_suite(role: str) -> Suite:
    """A case's label is its task's kind."""
    tasks = [
        EvalTask(id=id, request=case.name, kind=_expected_label(role, case)) for id, case in _cases_by_id(role).items()
    ]
    return Suite(tasks, lambda _: None, [f"The {role} alone is scored on its own labelled cases, whatever the suite."])


def _expected_label(role: str, case: Any) -> str:
    """A checker is held to the truth, so one that can confirm more than code can scores higher."""
    if role == "checker":
        return HOLDS if case.truth else DOES_NOT_HOLD
    return str(case.label or NO_LOOP)


async def run_case(role: str, task: EvalTask, roles: Roles) -> str:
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
