"""From the form under a paused run to the reply that it stands for."""

from hashlib import sha256

from asusual.core.constraints import Constraint
from asusual.core.errors import InputError
from asusual.core.execution import Plan, PlanStep
from asusual.core.results import Reply, RunResult
from asusual.ui.form_values import format_form_value, is_field_edited, parse_form_value

FormFields = dict[str, str]


def pause_id(result: RunResult) -> str:
    """Names this very pause, so that a yes from a stale tab cannot approve something that it never showed."""
    asked = result.model_dump_json(include={"questions", "steps", "plan", "plan_edit"})
    return sha256(asked.encode()).hexdigest()[:16]


def parse_reply_form(result: RunResult, form: FormFields) -> Reply | None:
    """None picks up a run that was cut off."""
    if form.get("pause") != pause_id(result):
        raise InputError("The run has moved on since this was shown. Look at it again.")
    if not result.questions:
        return None
    kind = result.questions[0].kind
    if kind == "clarify":
        return Reply(
            answers={
                question.id: form.get(f"own.{n}", "").strip() or form.get(f"option.{n}", "")
                for n, question in enumerate(result.questions)
            }
        )
    if form.get("approve") not in ("yes", "no"):
        raise InputError("The run is waiting for a yes or a no.")
    if kind == "review" and form["approve"] == "yes":
        plan, constraints = _edited_plan(result.plan or Plan(), form), _edited_constraints(result.constraints, form)
        for number, step in enumerate(plan.steps, 1):
            if form.get(f"text.{number - 1}", "").strip() and any(it.id in step.constraint_ids for it in constraints):
                raise InputError(f"Step {number} has both a new value and words of your own. Keep one of them.")
        return Reply(plan=plan, constraints=constraints, confirm_reading=True)
    return Reply(approve=form["approve"] == "yes")


def _edited_plan(plan: Plan, form: FormFields) -> Plan:
    steps = []
    for n, step in enumerate(plan.steps):
        edited = step.model_copy(update={"enabled": f"on.{n}" in form})
        if own_words := form.get(f"text.{n}", "").strip():
            edited.text = own_words
        if step.value and is_field_edited(typed := form.get(f"value.{n}", step.value), step.value):
            if not typed.strip():
                raise InputError(f"Step {n + 1} has been left empty. Fill it in, or untick it.")
            edited.value = typed.strip()
        steps.append(edited)
    added = [text.strip() for name, text in form.items() if name.startswith("add.") and text.strip()]
    steps += [PlanStep(id=f"own-{number}", text=text) for number, text in enumerate(added, len(steps) + 1)]
    if not any(step.enabled for step in steps):
        raise InputError("No step is ticked. Tick one, or turn the plan down.")
    return Plan(steps=steps)


def _edited_constraints(constraints: list[Constraint], form: FormFields) -> list[Constraint]:
    """What the history said, and how the site took it, was about the old value."""
    return [
        Constraint(
            id=old.id, kind=old.kind, key=old.key, op=old.op, unit=old.unit, value=parse_form_value(typed, old.op)
        )
        for n, old in enumerate(constraints)
        if (typed := form.get(f"constraint.{n}")) is not None
        and is_field_edited(typed, format_form_value(old.value, old.op))
    ]
