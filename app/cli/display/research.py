"""Prints a research plan and a research report. Each of the plan's actions has its own colour in the report."""

from rich.console import Console

from asusual.cli.common import print_line
from asusual.core.execution import Plan, PlanStep
from asusual.core.report import ACTION_GROUP_LABELS, Report
from asusual.nodes.research.plan_steps import BROWSE_STEP_ID

# These are readable on both light and dark terminals. An action's number is always shown too.
_COLOURS = tuple(f"color({number})" for number in (37, 168, 136, 69, 34, 166, 134, 31, 100, 161, 29, 98))


def show_research_plan(console: Console, plan: Plan) -> None:
    heading = None
    for number, step in enumerate(plan.steps, 1):
        if _step_heading(step) != heading:
            heading = _step_heading(step)
            print_line(console, (heading, "bold"))
        print_line(
            console, (f"{number:3} [{'x' if step.enabled else ' '}] ", ""), (step.text, "" if step.enabled else "dim")
        )
        if step.basis:
            print_line(console, (f"        From your profile: {step.basis}", "green" if step.enabled else "dim"))
        if step.group and step.value:
            print_line(console, (f"        Also searches for: {step.value}", "dim"))


def _step_heading(step: PlanStep) -> str:
    if step.group:
        return ACTION_GROUP_LABELS[step.group]
    return "Your own" if step.kind == "task" and step.id != BROWSE_STEP_ID else "Sources"


def show_research_report(console: Console, report: Report) -> None:
    # Imported here because it loads Jinja, which listing runs does not need.
    from asusual.nodes.research.rendering import citation_marks, methodology_lines, source_details

    print_line(console, (f"\n{report.title or report.question}", "bold underline"))
    for section in report.sections:
        print_line(console, (f"\n{section.heading}", "bold"))
        for paragraph in section.paragraphs:
            parts = [("• " if paragraph.bullet else "", "")]
            for sentence in paragraph.sentences:
                parts.append((sentence.text, _action_colour(sentence.actions[0]) if sentence.actions else ""))
                parts += [(f" A{number}", f"bold {_action_colour(number)}") for number in sentence.actions]
                parts.append((f" {citation_marks(sentence)}".rstrip() + " ", "dim"))
            print_line(console, *parts)
    print_line(console, ("\nActions" if report.actions else "", "bold"))
    for number, action in enumerate(report.actions, 1):
        if action.carried_out:
            print_line(console, ("  ✓ ", "green"), (f"A{number} {action.text}", _action_colour(number)))
        else:
            print_line(console, ("  ✗ ", "red"), (f"A{number} {action.text}", ""))
            print_line(console, (f"       Not carried out: {action.reason}", "yellow"))
    print_line(console, ("\nSources", "bold"))
    for number, source in enumerate(report.sources, 1):
        print_line(
            console, (f"  [{number}] {source.title} ", ""), (f"{source_details(source)} {source.url}".strip(), "dim")
        )
    print_line(console, ("\nHow it was made", "bold"))
    for text in (*methodology_lines(report), *(f"Saved as {path}" for path in report.files)):
        print_line(console, (f"  {text}", "dim"))


def _action_colour(number: int) -> str:
    return _COLOURS[(number - 1) % len(_COLOURS)]
