"""Asks the person at the terminal the questions of a paused run."""

import re

from rich.prompt import Confirm, Prompt
from rich.text import Text

from asusual.cli.common import err, print_line
from asusual.cli.display.run import show_plan
from asusual.core.constraints import Question
from asusual.core.execution import Plan, PlanStep
from asusual.core.results import PlanEdit, Reply, RunResult
from asusual.presentation.terminal import sanitise

REVIEW_HELP = (
    "Enter runs it.  “2” ticks or unticks step 2.  “2 WORDS” rewrites it.  “+ WORDS” adds a step.  “no” stops."
)


def ask_for_plan_review(result: RunResult) -> Reply:
    """Lets the user edit the plan until they accept or decline it.

    If an earlier edit was refused, or was sent back to confirm how it was read, editing continues from that version.
    """
    edit = result.plan_edit or PlanEdit(plan=result.plan or Plan())
    plan = edit.plan.model_copy(deep=True)
    print_line(err, ("Run this plan?", "bold"))
    while True:
        show_plan(err, plan, result.constraints)
        for number, (step, sent) in enumerate(zip(plan.steps, edit.plan.steps, strict=False), 1):
            if step == sent and step.id in edit.readings:
                print_line(err, (f"Step {number} was read as: ", "cyan"), edit.readings[step.id])
        if edit.refusal and plan == edit.plan:
            print_line(err, (f"{edit.refusal} Nothing has been run, and your edits are kept.", "yellow"))
        print_line(err, (REVIEW_HELP, "dim"))
        typed = Prompt.ask("Plan", console=err).strip()
        if typed.lower() in ("", "y", "yes"):
            return Reply(approve=True, plan=plan, constraints=edit.constraints, confirm_reading=True)
        if typed.lower() in ("n", "no", "q"):
            return Reply(approve=False)
        if not _apply_plan_edit(plan, typed):
            print_line(err, (f"{typed!r} names no step of this plan.", "yellow"))


def _apply_plan_edit(plan: Plan, typed: str) -> bool:
    """Applies one typed command (see `REVIEW_HELP`) to the plan in place. Returns False if it names no step."""
    if typed.startswith("+") and (words := typed[1:].strip()):
        plan.steps.append(PlanStep(id=f"own-{len(plan.steps) + 1}", text=words))
        return True
    steps = {str(number): step for number, step in enumerate(plan.steps, 1)}
    numbers = re.split(r"[\s,]+", typed)
    if all(number in steps for number in numbers):
        for number in numbers:
            steps[number].enabled = not steps[number].enabled
        return True
    number, _, words = typed.partition(" ")
    if number not in steps:
        return False
    step = steps[number]
    label, colon, _ = step.text.partition(": ")
    # For a step such as "Apply sort: Price", the user may type only the new value, and the label is kept.
    keeps_label = colon and len(step.constraint_ids) == 1 and ": " not in words
    step.text, step.enabled = (f"{label}: " if keeps_label else "") + words.strip(), True
    return True


def ask_for_reply(result: RunResult) -> Reply:
    first = result.questions[0]
    if first.kind == "clarify":
        return Reply(answers={question.id: _ask_question(question) for question in result.questions})
    if first.kind == "review":
        return ask_for_plan_review(result)
    return Reply(approve=Confirm.ask(Text(sanitise(first.text)), console=err))


def _ask_question(question: Question) -> str:
    print_line(err, (question.text, "bold"))
    # The options are labelled with letters because they are often numbers themselves.
    lettered = dict(zip("abcdefghij", question.options, strict=False))
    for letter, option in lettered.items():
        print_line(err, f"  {letter}) {option}")
    hint = "A letter, your own words" if lettered else "Your answer"
    typed = Prompt.ask(f"{hint}, or Enter for no preference", console=err).strip()
    return lettered.get(typed, typed)
