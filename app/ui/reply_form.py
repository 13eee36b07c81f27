"""Converts the form of a paused run to a `Reply`.

The fields come from question.html, review.html and research_review.html. N is an index, counted from 0:

- `pause`: the `pause_id` of the result that the form was rendered from.
- `option.N`, `own.N`: the option chosen for question N, and a typed answer, which takes precedence.
- `approve`: "yes" or "no".
- `on.N`, `text.N`, `value.N`: whether step N is ticked, the text that replaces it, and its value.
- `constraint.N`: the value of constraint N.
- `add.*`: the steps that the user added.
"""

from hashlib import sha256

from asusual.core.constraints import Constraint
from asusual.core.errors import InputError
from asusual.core.execution import Plan, PlanStep
from asusual.core.results import Reply, RunResult
from asusual.ui.form_values import format_form_value, is_field_edited, parse_form_value

FormFields = dict[str, str]


def pause_id(result: RunResult) -> str:
    """Returns a digest of what the run is asking, so that a stale tab cannot approve something it never showed."""
    pause_json = result.model_dump_json(include={"questions", "steps", "plan", "plan_edit"})
    return sha256(pause_json.encode()).hexdigest()[:16]


def parse_reply_form(result: RunResult, form: FormFields) -> Reply | None:
    """Returns the reply, or None if the run was interrupted and is to be resumed without one."""
    if form.get("pause") != pause_id(result):
        raise InputError("The run has moved on since this was shown. Look at it again.")
    if not result.questions:
        return None
    kind = result.questions[0].kind
    if kind == "clarify":
        answers = {
            question.id: form.get(f"own.{index}", "").strip() or form.get(f"option.{index}", "")
            for index, question in enumerate(result.questions)
        }
        return Reply(answers=answers)
    if form.get("approve") not in ("yes", "no"):
        raise InputError("The run is waiting for a yes or a no.")
    if kind == "review" and form["approve"] == "yes":
        return _parse_review(result, form)
    return Reply(approve=form["approve"] == "yes")


def _parse_review(result: RunResult, form: FormFields) -> Reply:
    plan = _edited_plan(result.plan or Plan(), form)
    constraints = _edited_constraints(result.constraints, form)
    for index, step in enumerate(plan.steps):
        is_reworded = bool(form.get(f"text.{index}", "").strip())
        if is_reworded and any(constraint.id in step.constraint_ids for constraint in constraints):
            raise InputError(f"Step {index + 1} has both a new value and words of your own. Keep one of them.")
    return Reply(plan=plan, constraints=constraints, confirm_reading=True)


def _edited_step(step: PlanStep, index: int, form: FormFields) -> PlanStep:
    edited = step.model_copy(update={"enabled": f"on.{index}" in form})
    if new_text := form.get(f"text.{index}", "").strip():
        edited.text = new_text
    if step.value:
        typed = form.get(f"value.{index}", step.value)
        if is_field_edited(typed, step.value):
            if not typed.strip():
                raise InputError(f"Step {index + 1} has been left empty. Fill it in, or untick it.")
            edited.value = typed.strip()
    return edited


def _edited_plan(plan: Plan, form: FormFields) -> Plan:
    steps = [_edited_step(step, index, form) for index, step in enumerate(plan.steps)]
    added = [text.strip() for name, text in form.items() if name.startswith("add.") and text.strip()]
    steps += [PlanStep(id=f"own-{number}", text=text) for number, text in enumerate(added, len(steps) + 1)]
    if not any(step.enabled for step in steps):
        raise InputError("No step is ticked. Tick one, or turn the plan down.")
    return Plan(steps=steps)


def _edited_constraints(constraints: list[Constraint], form: FormFields) -> list[Constraint]:
    """Returns a new constraint for each one whose value the user changed.

    The evidence and the hints for applying it on a site are not copied, because they describe the old value.
    """
    edited = []
    for index, old in enumerate(constraints):
        typed = form.get(f"constraint.{index}")
        if typed is not None and is_field_edited(typed, format_form_value(old.value, old.op)):
            value = parse_form_value(typed, old.op)
            edited.append(Constraint(id=old.id, kind=old.kind, key=old.key, op=old.op, unit=old.unit, value=value))
    return edited
